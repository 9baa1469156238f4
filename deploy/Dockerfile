FROM caddy:2

COPY Caddyfile /etc/caddy/Caddyfile
RUN chown -R nobody /data /config
USER nobody
