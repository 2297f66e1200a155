"""A small list beside many stored answers, and a decision on a long list: python -m benchmarks.store LIST MAP

It works in a store of its own, on SQLite. A decision is timed until it is committed with the list's summary and rows.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from etazh.pipeline.corrections import record_verdict
from etazh.review.listing import load_listing
from etazh.review.verdicts import REJECT, Verdict
from etazh.settings import load_settings
from etazh.store.database import open_store, writing
from etazh.store.lists import find_list
from etazh.store.remote_tables import answers

STORED_ANSWERS, SMALL_LIST_ROWS, REPEATS = 600_000, 20, 5


def timed(call, *arguments, **options):
    start = time.perf_counter()
    call(*arguments, **options)
    return time.perf_counter() - start


def report(what, seconds, target):
    print(f"{what}: median {statistics.median(seconds):.2f} s, worst {max(seconds):.2f} s; the target is {target} s")


def main(long_list, extract, folder):
    os.environ["ETAZH_HOME"] = str(folder)
    os.environ.pop("ETAZH_DATABASE_URL", None)

    def run(file):
        command = [sys.executable, "-m", "etazh", "run", file, "--osm", extract, "-o", folder / "out.csv"]
        return timed(subprocess.run, command, check=True, capture_output=True)

    run(long_list)
    engine = open_store(load_settings())
    listing, seconds = load_listing(engine, find_list(engine)), []
    for position in listing.queue.head(REPEATS):
        seconds.append(timed(record_verdict, engine, folder, listing, position, Verdict(REJECT, None), None))
        listing = load_listing(engine, listing.stored, listing)
    report(f"A decision on {listing.rows.height:,} rows", seconds, 1)

    answer = {"source": "2gis", "status": "matched", "lat": 55.7, "lon": 37.6, "floors": 5}
    with writing(engine) as connection:
        connection.execute(answers.insert(), [answer | {"key": f"other {number}"} for number in range(STORED_ANSWERS)])
    listing.rows.select("address").head(SMALL_LIST_ROWS).write_csv(folder / "small.csv")
    seconds = [run(folder / "small.csv") for _ in range(REPEATS)]
    report(f"{SMALL_LIST_ROWS} rows beside {STORED_ANSWERS:,} answers", seconds, 1.5)
    engine.dispose()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), Path(sys.argv[2]), Path(scratch))
