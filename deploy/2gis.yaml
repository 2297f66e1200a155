# Adds secrets/2gis_key to stack.yaml or compose.yaml. etazh.toml then needs [sources.2gis] with a budget.
version: "3.9"

services:
  worker: &with-key
    environment:
      ETAZH_SOURCES__2GIS__KEY_FILE: /run/secrets/2gis_key
    secrets: [2gis_key]
  scheduler: *with-key
  dashboard: *with-key

secrets:
  2gis_key: { file: ./secrets/2gis_key, name: "etazh_2gis_key_${REVISION:-1}" }
