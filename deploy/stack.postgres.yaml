# PostgreSQL inside the stack: docker stack deploy -c stack.yaml -c stack.postgres.yaml etazh
version: "3.9"

services:
  postgres:
    image: ${REGISTRY}/postgres:15
    # Each etazh process may open 12 connections.
    command: [postgres, -c, max_connections=300, -c, tcp_keepalives_idle=60]
    environment:
      POSTGRES_USER: etazh
      POSTGRES_PASSWORD_FILE: /run/secrets/postgres_password
    secrets: [postgres_password]
    networks: [inside]
    volumes:
      - database:/var/lib/postgresql/data
    logging:
      driver: json-file
      options: { max-size: 10m, max-file: "5" }
    stop_grace_period: 1m
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, etazh]
      interval: 10s
      start_period: 5m
    deploy:
      endpoint_mode: dnsrr
      placement:
        constraints: [node.role == manager, node.labels.etazh == home]

volumes:
  database:

secrets:
  postgres_password: { file: ./secrets/postgres_password, name: "etazh_postgres_password_${REVISION:-1}" }
