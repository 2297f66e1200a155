# Stand-ins for the public images, made of Debian's packages so that the tests pull nothing.
# The tests put a bare Debian system (debian.tar) and this machine's trusted certificates beside this file.
FROM scratch AS python
# All that is built on this, and every container of it, inherits the label by which the tests remove it.
ARG OWNER
LABEL etazh-test=$OWNER
ADD debian.tar /
COPY certificates.crt /etc/ssl/certs/ca-certificates.crt
RUN ln -s /usr/bin/python3 /usr/local/bin/python \
    && printf '[global]\ncert = /etc/ssl/certs/ca-certificates.crt\n' > /etc/pip.conf \
    && printf '#!/bin/sh\nexit 101\n' > /usr/sbin/policy-rc.d && chmod +x /usr/sbin/policy-rc.d

FROM python AS redis
RUN apt-get update && apt-get install -y --no-install-recommends redis-server && rm -rf /var/lib/apt/lists/*

FROM python AS postgres
# PostgreSQL's compiler of queries is most of its size, and is not needed.
RUN printf 'path-exclude=%s\n' '*/libLLVM*' '*/libz3*' '*/bitcode/*' '*/llvmjit*' > /etc/dpkg/dpkg.cfg.d/no-jit \
    && mkdir /etc/postgresql-common && echo 'create_main_cluster = false' > /etc/postgresql-common/createcluster.conf \
    && apt-get update && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends postgresql-15 \
    && rm -rf /var/lib/apt/lists/* \
    && install -d -o postgres -m 700 /var/lib/postgresql/data
COPY start-postgres.sh /usr/local/bin/
ENV PATH=/usr/lib/postgresql/15/bin:$PATH PGDATA=/var/lib/postgresql/data
USER postgres
STOPSIGNAL SIGINT
ENTRYPOINT ["start-postgres.sh"]

# The private registry, and a firewall with which to cut a container off.
FROM python AS tools
RUN apt-get update \
    && apt-get install -y --no-install-recommends docker-registry apache2-utils iproute2 iptables \
    && rm -rf /var/lib/apt/lists/*
