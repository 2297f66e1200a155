# etazh on one machine; see docs/deploy.md.
name: etazh

x-service: &service
  restart: unless-stopped
  logging:
    driver: json-file
    options: { max-size: 10m, max-file: "5" }

x-etazh: &etazh
  <<: *service
  build:
    context: ..
    dockerfile: deploy/Dockerfile
    args: [PYTHON_IMAGE]
  init: true
  configs:
    - { source: settings, target: /srv/etazh/etazh.toml }
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_healthy }

x-urls: &urls
  ETAZH_DATABASE_URL_FILE: /run/secrets/database_url
  ETAZH_BROKER_URL_FILE: /run/secrets/broker_url

x-files: &files
  - state:/var/lib/etazh
  - ${DATA:-/srv/etazh/data}:/srv/etazh/data

services:
  worker:
    <<: *etazh
    command: [etazh, worker]
    environment: *urls
    secrets: [database_url, broker_url]
    stop_grace_period: 2m

  scheduler:
    <<: *etazh
    command: [etazh, schedule]
    environment: *urls
    secrets: [database_url, broker_url]
    volumes: *files
    stop_grace_period: 5m
    healthcheck:
      test: find "$$ETAZH_HOME/schedule.alive" -mmin -2 | grep -q .

  dashboard:
    <<: *etazh
    command: [etazh, serve, --host, 0.0.0.0, --port, "8000"]
    environment:
      <<: *urls
      ETAZH_WEB__PASSWORD_FILE: /run/secrets/dashboard_password
    secrets: [database_url, broker_url, dashboard_password]
    volumes: *files
    ports: ["${LISTEN:-127.0.0.1}:${DASHBOARD_PORT:-8000}:8000"]
    stop_grace_period: 5m
    healthcheck:
      test: [CMD, python, -c, "import httpx; httpx.get('http://127.0.0.1:8000/healthz', trust_env=False).raise_for_status()"]

  redis:
    <<: *service
    image: ${REDIS_IMAGE:-redis:7}
    user: redis
    command:
      - sh
      - -ec
      - |
        exec redis-server - <<END
        requirepass $$(cat /run/secrets/redis_password)
        port 6379
        maxmemory-policy noeviction
        save ""
        END
    secrets: [redis_password]
    healthcheck:
      test: REDISCLI_AUTH=$$(cat /run/secrets/redis_password) redis-cli -p 6379 ping | grep -q PONG
      interval: 10s

  postgres:
    <<: *service
    image: ${POSTGRES_IMAGE:-postgres:15}
    command: [postgres, -c, max_connections=300]
    environment:
      POSTGRES_USER: etazh
      POSTGRES_PASSWORD_FILE: /run/secrets/postgres_password
    secrets: [postgres_password]
    volumes:
      - database:/var/lib/postgresql/data
    stop_grace_period: 1m
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, etazh]
      interval: 10s
      start_period: 5m

volumes:
  state:
  database:

configs:
  settings: { file: ./etazh.toml }

secrets:
  database_url: { file: ./secrets/database_url }
  broker_url: { file: ./secrets/broker_url }
  postgres_password: { file: ./secrets/postgres_password }
  redis_password: { file: ./secrets/redis_password }
  dashboard_password: { file: ./secrets/dashboard_password }
