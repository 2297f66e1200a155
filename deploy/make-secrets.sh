#!/bin/sh
# Writes random passwords, and the URLs that hold them, into ./secrets. Files that are there already are kept.
set -eu

# The folder keeps other users out. The files are readable, since Compose mounts them as they are into containers
# that do not run as root.
mkdir -p secrets
chmod 700 secrets
cd secrets

keep() {
    [ -s "$1" ] || printf '%s' "$2" > "$1"
    chmod 644 "$1"
}

for name in postgres redis dashboard flower; do
    password=$(od -An -N24 -tx1 /dev/urandom | tr -d ' \n')
    [ ${#password} -eq 48 ]
    keep "${name}_password" "$password"
done
keep database_url "postgresql://etazh:$(cat postgres_password)@postgres:5432/etazh"
keep broker_url "redis://:$(cat redis_password)@redis:6379/0"
echo "The secrets are in $PWD"
