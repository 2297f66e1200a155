# Build from the project's root: docker build -f deploy/Dockerfile -t etazh .
FROM python:3.11-slim-bookworm AS build
WORKDIR /build
COPY pyproject.toml requirements.txt README.md LICENSE ./
COPY src src
RUN python -m venv /opt/etazh && /opt/etazh/bin/pip install --no-cache-dir -c requirements.txt ".[cluster,web]"

FROM python:3.11-slim-bookworm
# osmium's wheel links to the system's Expat.
RUN apt-get update \
    && apt-get install -y --no-install-recommends libexpat1 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --home-dir /var/lib/etazh etazh \
    && install -d -o etazh -g etazh /var/lib/etazh /srv/etazh /srv/etazh/data
COPY --from=build /opt/etazh /opt/etazh
ENV PATH=/opt/etazh/bin:$PATH ETAZH_HOME=/var/lib/etazh PYTHONUNBUFFERED=1
USER 10001:10001
WORKDIR /srv/etazh
# A worker touches this file while it reaches the database. The other services set checks of their own.
HEALTHCHECK --interval=30s --timeout=10s --start-period=2m CMD find "$ETAZH_HOME/worker.alive" -mmin -2 | grep -q .
CMD ["etazh", "worker"]
