#!/usr/bin/env bash
# Sets up what is missing and runs every test. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")"

missing=()
compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null || command -v initdb >/dev/null || missing+=(postgresql)
command -v redis-server >/dev/null || missing+=(redis-server)
[ -x /usr/sbin/pgbouncer ] || command -v pgbouncer >/dev/null || missing+=(pgbouncer)
command -v chromium >/dev/null || missing+=(chromium)
command -v soffice >/dev/null || missing+=(libreoffice-calc)
command -v ogr2ogr >/dev/null || missing+=(gdal-bin)
command -v ip >/dev/null || missing+=(iproute2)
! docker info &>/dev/null || command -v mmdebstrap >/dev/null || missing+=(mmdebstrap)
command -v openssl >/dev/null || missing+=(openssl)
python3 -c 'import ensurepip' 2>/dev/null || missing+=(python3-venv)
if ((${#missing[@]})); then
    as_root=(env DEBIAN_FRONTEND=noninteractive)
    ((EUID == 0)) || as_root=(sudo "${as_root[@]}")
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" apt-get install -y -qq --no-install-recommends "${missing[@]}"
fi

[[ -x .venv/bin/pip ]] || python3 -m venv .venv
.venv/bin/pip install -q -c requirements.txt -e '.[dev]'

# Debian 12 has only Compose 1, and the tests of deploy/compose.yaml skip without a later one.
export PATH="$PWD/.venv/compose/bin:$PATH"
clients=$(docker compose version 2>/dev/null; docker-compose version 2>/dev/null; true)
if [[ $clients != *"Docker Compose version"* ]] && command -v micromamba >/dev/null; then
    micromamba create -q -y -p "$PWD/.venv/compose" -c conda-forge docker-compose
fi

if (($#)); then
    exec .venv/bin/pytest -n 2 --dist loadgroup "$@"
fi
# The containers take both cores, which would upset the tests that watch the clock.
status=0
.venv/bin/pytest -n 2 -m "not containers" || status=$?
.venv/bin/pytest -m containers || status=$?
exit "$status"
