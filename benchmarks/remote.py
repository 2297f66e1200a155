"""The remote stage against local sources: python -m benchmarks.remote [--set FOLDER]

FOLDER holds a list and its map, as addresses.csv and map.osm.pbf. Set ETAZH_DATABASE_URL to time PostgreSQL.
"""

import argparse
import os
import tempfile
import uuid
from contextlib import chdir, contextmanager
from pathlib import Path

from tests.remote.processes import Commands, assert_complete, read_result, write_list, write_settings
from tests.remote.services import House, Nominatim, Overpass, busiest, town


@contextmanager
def scratch():
    """A working folder with a home of its own, and the commands started in it."""
    with tempfile.TemporaryDirectory() as folder, chdir(folder), Commands() as commands:
        os.environ["ETAZH_HOME"] = str(Path(folder, "home"))
        yield commands


def ask_about(commands, rows, latency, *options, limits=None, workers=0):
    """Requests a second from the first request to the last reply, and the most in any one second."""
    houses = town(rows)
    write_list(houses)
    with Nominatim(houses, latency=latency) as server:
        write_settings(server, limits=limits)
        for _ in range(workers):
            commands.worker()
        commands.run("--name", uuid.uuid4().hex, "--refresh", "nominatim", *options).ends(seconds=900)
    assert_complete(read_result(), houses)
    times = sorted(request.at for request in server.requests)
    return len(times) / (times[-1] + latency - times[0]), busiest(times)


class Obliging(Nominatim):
    """Finds every house, without floors, at a building of its town. So each answer needs a look around."""

    def __init__(self, mapped):
        super().__init__()
        self.towns = {row["settlement"]: row for row in mapped if row["status"] == "matched"}

    def answer(self, parameters):
        *places, street, number = parameters["q"].split(", ")
        rows = [self.towns[place] for place in places if place in self.towns]
        return [
            self.place(
                House(street, number, float(row["lat"]), float(row["lon"]), None, row["settlement"], row["region"])
            )
            for row in rows[:1]
        ]


def count_requests(folder):
    with scratch() as commands:
        run = ("run", folder / "addresses.csv", "--osm", folder / "map.osm.pbf", "-o", "out.csv")
        commands.start(*run).ends(seconds=900)
        with Obliging(read_result()) as nominatim, Overpass() as overpass:
            write_settings(nominatim, overpass)
            commands.start(*run).ends(seconds=1800)
        rows = read_result()
    found = sum(row["point_source"] in ("nominatim", "atlas") and row["status"] == "matched" for row in rows)
    print(
        f"{len(rows):,} rows with their map: {len(nominatim.requests):,} requests to Nominatim (target: 40,000)", end=""
    )
    print(f", which located {found:,}; {len(overpass.requests):,} to Overpass (target: 0)")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--set", type=Path, help="count the requests that this set needs, instead of timing")
    if folder := parser.parse_args().set:
        count_requests(folder.resolve())
        return
    for limit in (10, 50):
        with scratch() as commands:
            rate, peak = ask_about(commands, limit * 30, 0.05, limits={"rate": f"{limit}/s"})
        print(f"rate {limit}/s: {rate / limit:.1%} of it (target: 95%), at most {peak} in any second")
    with scratch() as commands:
        rate, _ = ask_about(commands, 1800, 0.5)
    print(f"30 threads, 500 ms replies: {rate:.1f} requests/s, {rate / 60:.1%} of threads / latency (target: 90%)")


if __name__ == "__main__":
    main()
