# Build from the project's root: docker build -f deploy/Dockerfile -t etazh .
# The base may be any Debian image with Python 3.11 or later, such as a mirror's copy of this one.
ARG PYTHON_IMAGE=python:3.11-slim-bookworm

FROM $PYTHON_IMAGE AS wheel
WORKDIR /build
COPY pyproject.toml README.md LICENSE ./
COPY src src
RUN python -m venv /opt/builder && /opt/builder/bin/pip wheel --no-cache-dir --no-deps --wheel-dir /wheel .

FROM $PYTHON_IMAGE
# osmium's wheel links to the system's Expat.
RUN apt-get update \
    && apt-get install -y --no-install-recommends libexpat1 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --home-dir /var/lib/etazh etazh \
    && install -d -o etazh -g etazh /var/lib/etazh /srv/etazh /srv/etazh/data
# The libraries have a layer of their own, so an upgrade of etazh alone sends each node a few megabytes.
COPY pyproject.toml requirements.txt /tmp/
RUN python -c "import tomllib; project = tomllib.load(open('/tmp/pyproject.toml', 'rb'))['project']; \
extras = project['optional-dependencies']; \
print(*project['dependencies'], *extras['cluster'], *extras['gis'], *extras['web'], sep='\n')" > /tmp/libraries.txt \
    && python -m venv /opt/etazh \
    && /opt/etazh/bin/pip install --no-cache-dir -c /tmp/requirements.txt -r /tmp/libraries.txt
COPY --from=wheel /wheel /tmp/wheel
RUN /opt/etazh/bin/pip install --no-cache-dir --no-deps /tmp/wheel/*.whl
ENV PATH=/opt/etazh/bin:$PATH ETAZH_HOME=/var/lib/etazh PYTHONUNBUFFERED=1
USER 10001:10001
WORKDIR /srv/etazh
# A worker touches this file while it reaches the database. The other services set checks of their own.
HEALTHCHECK --interval=10s --timeout=10s --retries=9 --start-period=2m \
    CMD find "$ETAZH_HOME/worker.alive" -mmin -2 | grep -q .
CMD ["etazh", "worker"]
