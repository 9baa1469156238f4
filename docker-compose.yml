# POSTGRES_PASSWORD has no default. docs/deployment.md says what goes in .env.
name: rejoinder

x-service: &service
  restart: unless-stopped
  logging:
    driver: local  # It rotates, which the default does not.

x-rejoinder: &rejoinder
  <<: *service
  build: .
  init: true
  stop_grace_period: 20s
  env_file:
    - {path: .env, required: false}  # for REJOINDER_ENDPOINT_…
  environment:
    DATABASE_URL: postgres://rejoinder:${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD in .env}@postgres/rejoinder
    REDIS_URL: redis://redis/0
    REJOINDER_URL: ${DOMAIN:+https://}${DOMAIN:-http://localhost:8000}
    REJOINDER_LOG: json
  volumes:
    - data:/data
  depends_on:
    postgres: {condition: service_healthy}
    redis: {condition: service_healthy}
  healthcheck:
    test: [CMD, rejoinder, worker, --check]
    interval: 60s
    start_period: 60s

services:
  web:
    <<: *rejoinder
    command: [serve, --host, 0.0.0.0]
    ports:
      - 127.0.0.1:8000:8000
    healthcheck:
      test: [CMD, python, -c, "from urllib.request import urlopen; urlopen('http://localhost:8000/healthz')"]
      interval: 10s
      start_period: 30s

  proxy:
    <<: *service
    profiles: [https]
    build: deploy
    environment:
      DOMAIN: ${DOMAIN:-localhost}
      UPSTREAM: web:8000
    ports:
      - "80:80"
      - "443:443"
    volumes:
      - certificates:/data
    depends_on:
      web: {condition: service_healthy}
    healthcheck:
      test: [CMD, nc, -z, 127.0.0.1, "443"]
      interval: 30s

  # With no GPU worker it must also train and generate. With one, set SECOND_QUEUE=cpu.
  worker:
    <<: *rejoinder
    command: [worker, --queue, cpu, --queue, live, --queue, "${SECOND_QUEUE:-gpu}"]

  gpu-worker:
    <<: *rejoinder
    profiles: [gpu]
    build:
      context: .
      args:
        TORCH_INDEX: https://pypi.org/simple
    command: [worker, --queue, gpu]
    deploy:
      resources:
        reservations:
          devices:
            - {driver: nvidia, count: 1, capabilities: [gpu]}

  postgres:
    <<: *service
    image: postgres:17
    user: postgres
    # By default it logs each statement that fails, and those may quote an annotator's link.
    command: [postgres, -c, log_min_error_statement=panic, -c, log_error_verbosity=terse]
    environment:
      POSTGRES_USER: rejoinder
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD in .env}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, -h, localhost, -U, rejoinder]
      interval: 5s

  # It keeps nothing that matters: the job table is the truth, and lost messages are sent again.
  # With snapshots on, one that failed would make it refuse every write.
  redis:
    <<: *service
    image: redis:7
    user: redis
    command: [redis-server, --save, ""]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s

volumes:
  certificates:
  data:
  postgres:
