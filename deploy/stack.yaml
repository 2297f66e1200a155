# etazh on Docker Swarm; see docs/deploy.md. Add stack.postgres.yaml unless PostgreSQL runs elsewhere.
version: "3.9"

x-etazh: &etazh
  image: ${REGISTRY}/etazh:${TAG:?set TAG to the tag of the image}
  init: true
  networks: [inside]
  configs:
    - { source: settings, target: /srv/etazh/etazh.toml }
  logging: &logging
    driver: json-file
    options: { max-size: 10m, max-file: "5" }

x-urls: &urls
  ETAZH_DATABASE_URL_FILE: /run/secrets/database_url
  ETAZH_BROKER_URL_FILE: /run/secrets/broker_url

x-files: &files
  - state:/var/lib/etazh
  - ${DATA:-/srv/etazh/data}:/srv/etazh/data

# Volumes stay on their node, so of several managers only the labelled one will do.
# No service uses Swarm's load balancer, which needs IPVS and silently drops connections that are idle for 15 minutes.
x-pinned: &pinned
  endpoint_mode: dnsrr
  # A service that starts before the database exits and is started again, which is no reason to pause an update.
  update_config: { failure_action: continue }
  placement:
    constraints: [node.role == manager, node.labels.etazh == home]

services:
  worker:
    <<: *etazh
    hostname: "{{.Node.Hostname}}"
    command: [etazh, worker]
    environment: *urls
    secrets: [database_url, broker_url]
    stop_grace_period: 2m
    deploy:
      mode: global
      endpoint_mode: dnsrr
      update_config: { parallelism: 1, failure_action: rollback }

  scheduler:
    <<: *etazh
    command: [etazh, schedule]
    environment: *urls
    secrets: [database_url, broker_url]
    volumes: *files
    stop_grace_period: 5m
    healthcheck:
      test: find "$$ETAZH_HOME/schedule.alive" -mmin -2 | grep -q .
    deploy: *pinned

  dashboard:
    <<: *etazh
    command: [etazh, serve, --host, 0.0.0.0, --port, "8000"]
    environment:
      <<: *urls
      ETAZH_WEB__PASSWORD_FILE: /run/secrets/dashboard_password
    secrets: [database_url, broker_url, dashboard_password]
    volumes: *files
    ports:
      - { target: 8000, published: "${DASHBOARD_PORT:-8000}", mode: host }
    stop_grace_period: 5m
    healthcheck:
      test: [CMD, python, -c, "import httpx; httpx.get('http://127.0.0.1:8000/healthz', trust_env=False).raise_for_status()"]
    deploy: *pinned

  flower:
    <<: *etazh
    command:
      - sh
      - -ec
      - |
        password=$$(cat /run/secrets/flower_password)
        export CELERY_BROKER_URL="$$(cat /run/secrets/broker_url)" FLOWER_BASIC_AUTH="etazh:$${password:?}"
        exec celery flower --conf=./flowerconfig.py --address=0.0.0.0 --port=5555
    configs:
      - { source: flower, target: /srv/etazh/flowerconfig.py }
    secrets: [broker_url, flower_password]
    ports:
      - { target: 5555, published: "${FLOWER_PORT:-5555}", mode: host }
    healthcheck:
      test: [CMD, python, -c, "import httpx; httpx.get('http://127.0.0.1:5555/healthcheck', trust_env=False).raise_for_status()"]
    deploy: *pinned

  redis:
    image: ${REGISTRY:?set REGISTRY to your private registry}/redis:7
    user: redis
    # It carries only batch ids, which are sent again if lost, so it keeps nothing on disk.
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
    networks: [inside]
    logging: *logging
    healthcheck:
      test: REDISCLI_AUTH=$$(cat /run/secrets/redis_password) redis-cli -p 6379 ping | grep -q PONG
      interval: 10s
    deploy: *pinned

networks:
  inside:
    driver: overlay
    driver_opts:
      encrypted: "true"
      com.docker.network.driver.mtu: "${OVERLAY_MTU:-1400}"

volumes:
  state:

# Swarm cannot change a config or a secret, only replace it with one of another name.
configs:
  settings: { file: ./etazh.toml, name: "etazh_settings_${REVISION:-1}" }
  flower: { file: ./flowerconfig.py, name: "etazh_flower_${REVISION:-1}" }

secrets:
  database_url: { file: ./secrets/database_url, name: "etazh_database_url_${REVISION:-1}" }
  broker_url: { file: ./secrets/broker_url, name: "etazh_broker_url_${REVISION:-1}" }
  redis_password: { file: ./secrets/redis_password, name: "etazh_redis_password_${REVISION:-1}" }
  dashboard_password: { file: ./secrets/dashboard_password, name: "etazh_dashboard_password_${REVISION:-1}" }
  flower_password: { file: ./secrets/flower_password, name: "etazh_flower_password_${REVISION:-1}" }
