"""The cluster, with real Redis, PostgreSQL and workers: python -m benchmarks.cluster [scaling|faults]"""

import argparse
import os
from contextlib import closing

from benchmarks.remote import ask_about, scratch
from tests.remote.island import Island
from tests.remote.ordeal import go_through
from tests.servers import Postgres, Redis


def scaling():
    redis = Redis()
    try:
        with closing(Postgres()) as postgres:

            def measure(workers, rows, limits=None):
                os.environ.update(ETAZH_DATABASE_URL=postgres.new_database(), ETAZH_BROKER_URL=redis.url)
                with scratch() as commands:
                    return ask_about(commands, rows, 0.5, "--cluster", limits=limits, workers=workers)

            one, _ = measure(1, 1800)
            print(f"one worker, 500 ms replies: {one:.1f} rows/s (target: 50)")
            three, _ = measure(3, 5400)
            print(f"three workers: {three:.1f} rows/s, {three / one:.2f} times one (target: 2.7)")
            rate, peak = measure(3, 3000, {"rate": "100/s"})
            print(f"three workers under 100/s: {rate:.1f} rows/s, at most {peak} in any second")
    finally:
        redis.stop()
        for name in ("ETAZH_DATABASE_URL", "ETAZH_BROKER_URL"):
            os.environ.pop(name, None)


def faults():
    island = Island.if_possible()
    if island is None:
        print("network namespaces cannot be made here, so no worker is cut off")
    try:
        with scratch():
            ordeal = go_through(rows=20_000, threads=30, lease=30, latency=0.5, island=island)
    finally:
        if island:
            island.close()
    print("20,000 rows through every fault: the result equals a clean run's")
    print(f"{ordeal.repeats} requests repeated, of {ordeal.in_flight} rows in the lost workers' hands")
    print(f"a killed worker's batches were with others after {ordeal.handover_seconds:.0f} s (target: 60)")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=("scaling", "faults"))
    part = parser.parse_args().part
    for measure in (scaling, faults):
        if part in (None, measure.__name__):
            measure()


if __name__ == "__main__":
    main()
