"""`etazh run --no-osm` against a real Nominatim on loopback.

    python -m benchmarks.nominatim SET SCORER --nominatim VENV/bin/nominatim --city NAME --region NAME

SET holds addresses.csv and map.osm.pbf. SCORER is called as `SCORER SET RESULT.csv` and prints a line of JSON with
`found` and `wrong`. It needs osm2pgsql, PostGIS, and a virtual environment with nominatim-db, nominatim-api, falcon
and uvicorn. The exit code is 1 if a target is missed.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import osmium
import psycopg

from benchmarks.remote import scratch
from tests.servers import Postgres, free_port, listening, wait_until

LEAST_FOUND, MOST_WRONG = 93, 0.5
FIRST_ID = 10**11  # above any in OpenStreetMap


def outlines_named(city, region):
    outlines = [{"name": city, "admin_level": "8", "place": "city"}] if city else []
    return outlines + ([{"name": region, "admin_level": "4"}] if region else [])


def with_outlines(extract, out, outlines):
    """A city extract cuts its boundaries open, and Nominatim drops those. Boxes around the map stand in for them."""
    spots = [(node.lon, node.lat) for node in osmium.FileProcessor(extract, osmium.osm.NODE)]
    (west, east), (south, north) = ((min(axis), max(axis)) for axis in zip(*spots, strict=True))
    added = {osmium.osm.NODE: [], osmium.osm.WAY: [], osmium.osm.RELATION: []}
    for index, tags in enumerate(outlines, 1):
        first, margin = FIRST_ID + 4 * index, 0.02 * index
        west, east, south, north = west - margin, east + margin, south - margin, north + margin
        corners = dict(enumerate(((west, south), (east, south), (east, north), (west, north)), first))
        added[osmium.osm.NODE] += [osmium.osm.mutable.Node(id=ref, location=spot) for ref, spot in corners.items()]
        added[osmium.osm.WAY].append(osmium.osm.mutable.Way(id=first, nodes=[*corners, first]))
        boundary = {"type": "boundary", "boundary": "administrative", **tags}
        added[osmium.osm.RELATION].append(
            osmium.osm.mutable.Relation(id=first, members=[("w", first, "outer")], tags=boundary)
        )
    with osmium.SimpleWriter(out) as writer:
        for kind, objects in added.items():
            for each in osmium.FileProcessor(extract, kind):
                writer.add(each)
            for each in objects:
                writer.add(each)
    return out


@contextmanager
def nominatim(program, extract, workers=1):
    """Import `extract` into a private PostgreSQL, serve it, and give the URL."""
    postgres, port = Postgres(), free_port()
    try:
        with psycopg.connect(postgres.new_database(), autocommit=True) as connection:
            connection.execute('CREATE USER "www-data"')
        variables = os.environ | {
            "NOMINATIM_DATABASE_DSN": f"pgsql:dbname=nominatim;host=127.0.0.1;port={postgres.port};user=etazh",
            "NOMINATIM_IMPORT_STYLE": "extratags",
        }
        importing = [program, "import", "--offline", "--no-updates", "--osm-file", extract]
        done = subprocess.run(importing, env=variables, capture_output=True, text=True)
        if done.returncode:
            raise SystemExit(done.stdout + done.stderr)
        with Path("nominatim.log").open("w") as log:
            serving = [Path(program).with_name("uvicorn"), "--factory", "nominatim_api.server.falcon.server:run_wsgi"]
            serving += ["--port", str(port), "--workers", str(workers), "--log-level", "warning"]
            server = subprocess.Popen(serving, env=variables, stdout=log, stderr=log)
        try:
            wait_until(lambda: listening(port), what="Nominatim")
            yield f"http://127.0.0.1:{port}"
        finally:
            server.terminate()
            server.wait()
    finally:
        postgres.close()


def main():
    def path(text):
        return Path(text).absolute()

    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("set", type=path)
    parser.add_argument("scorer", type=path)
    parser.add_argument("--nominatim", type=path, required=True, help="the program")
    parser.add_argument("--city", help="add an outline of this name around the map")
    parser.add_argument("--region", help="and a wider one of this name")
    parser.add_argument("--out", type=path, default=Path("out.csv"), help="keep the result in this file")
    given = parser.parse_args()
    outlines = outlines_named(given.city, given.region)

    with scratch() as commands:
        with nominatim(given.nominatim, with_outlines(given.set / "map.osm.pbf", "map.osm.pbf", outlines)) as url:
            Path("etazh.toml").write_text(f'[sources.nominatim]\nurl = "{url}"\nconnections = 4\n', encoding="utf-8")
            started = time.monotonic()
            print(commands.run(file=given.set / "addresses.csv", out=given.out).ends(seconds=3600))
            seconds = time.monotonic() - started
        scoring = [sys.executable, given.scorer, given.set, given.out]
        scores = json.loads(subprocess.run(scoring, capture_output=True, check=True).stdout)
    print(json.dumps(scores | {"seconds": round(seconds)}))
    if scores["found"] < LEAST_FOUND or (scores["wrong"] or 0) > MOST_WRONG:
        raise SystemExit(f"`found` should be at least {LEAST_FOUND}, and `wrong` at most {MOST_WRONG}")


if __name__ == "__main__":
    main()
