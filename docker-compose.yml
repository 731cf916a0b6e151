# `docker compose up` starts everything, and prints the link for the first administrator.
name: tidegate

x-tidegate: &tidegate
  build: .
  init: true
  restart: unless-stopped
  environment:
    TIDEGATE_DATA_DIR: /data
    TIDEGATE_DATABASE_URL: postgres://tidegate@postgres:5432/tidegate
    TIDEGATE_BROKER_URL: redis://redis:6379/0
    TIDEGATE_PUBLIC_URL: ${TIDEGATE_PUBLIC_URL:-http://127.0.0.1:${TIDEGATE_PORT:-8000}}
    TIDEGATE_ALLOWED_NETWORKS: ${TIDEGATE_ALLOWED_NETWORKS:-}
    TIDEGATE_FILE_ROOTS: ${TIDEGATE_FILE_ROOTS:-}
    TIDEGATE_LOG_FORMAT: ${TIDEGATE_LOG_FORMAT:-}
    PGPASSFILE: /secrets/pgpass
  volumes:
    - data:/data # Holds the generated keys, so that every container has the same.
    - secrets:/secrets:ro

x-background: &background
  <<: *tidegate
  depends_on:
    web: { condition: service_healthy }
  # The flag stays true only while a worker carries out what beat sends.
  healthcheck:
    test:
      - CMD
      - python
      - -c
      - |
        import http.client, json, sys
        web = http.client.HTTPConnection("web:8000")
        web.request("GET", "/healthz", headers={"Host": "localhost"})
        sys.exit(not json.load(web.getresponse())["worker"])
    interval: 15s
    timeout: 5s
    start_period: 60s

services:
  web:
    <<: *tidegate
    command: [tidegate, serve, --web-only, --host, 0.0.0.0, --port, "8000"]
    ports:
      - ${TIDEGATE_BIND:-127.0.0.1}:${TIDEGATE_PORT:-8000}:8000
    depends_on:
      postgres: { condition: service_healthy }
      redis: { condition: service_healthy }
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - |
          import http.client, sys
          web = http.client.HTTPConnection("127.0.0.1:8000")
          web.request("GET", "/healthz")
          sys.exit(web.getresponse().status != 200)
      interval: 5s
      timeout: 5s
      start_period: 120s

  worker:
    <<: *background
    command: [tidegate, worker]

  beat:
    <<: *background
    command: [tidegate, beat]

  # Makes the database password at the first start, in the forms that server and client read.
  password:
    build: .
    network_mode: none
    command:
      - sh
      - -ec
      - |
        umask 077
        cd /secrets
        test -s password || python -c 'import secrets; print(secrets.token_hex(32))' > password
        test -s pgpass || echo "*:*:*:tidegate:$$(cat password)" > pgpass
    volumes:
      - secrets:/secrets

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: tidegate
      POSTGRES_PASSWORD_FILE: /secrets/password
    volumes:
      - postgres:/var/lib/postgresql/data
      - secrets:/secrets:ro
    depends_on:
      password: { condition: service_completed_successfully }
    healthcheck:
      # Over TCP, because the server that the image runs during its set-up has only a socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --port, "5432", --username, tidegate]
      interval: 2s
      start_period: 60s

  # Messages only wake the worker, so nothing here is worth saving.
  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --save, "", --appendonly, "no"]
    healthcheck:
      test: [CMD, redis-cli, -p, "6379", ping]
      interval: 2s
      start_period: 10s

volumes:
  data:
  postgres:
  secrets:
