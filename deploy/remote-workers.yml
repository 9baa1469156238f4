# Lets an SSH tunnel reach the database and Redis. They stay closed to the network.
services:
  postgres:
    ports:
      - 127.0.0.1:5432:5432
  redis:
    ports:
      - 127.0.0.1:6379:6379
