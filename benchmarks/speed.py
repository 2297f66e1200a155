"""Time every local command against the yardstick Y: python -m benchmarks.speed SET [options]

A set is a folder with addresses.csv (id, address), key.csv (id, lat, lon, floors) and map.osm.pbf.
Y is the time that osmium-tool takes to export the map's polygons.
Memory is the peak of the resident sizes of all of a command's processes, added up.
"""

import argparse
import os
import shutil
import statistics
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import polars as pl
import psutil

from benchmarks.registers import write_registers
from etazh.tables.reading import read_list
from etazh.tables.writing import write_sheet
from tests.servers import Postgres

ETAZH = [sys.executable, "-m", "etazh"]
ENRICH = "import sys, etazh, polars; etazh.enrich(polars.read_csv(sys.argv[1]), osm=sys.argv[2])"
INDEX_REGISTER = (
    "import sys, pathlib, etazh.reporting, etazh.sources.local.register as register; "
    "file, home = map(pathlib.Path, sys.argv[1:]); "
    "register.open_registers([file], home, None, {None}, etazh.reporting.SILENT)"
)


def measure(command, environment):
    """Seconds and gigabytes of one command."""
    start, peak = time.perf_counter(), 0
    with tempfile.TemporaryFile() as log:
        process = psutil.Popen(list(map(str, command)), env=environment, stdout=log, stderr=log)
        while True:
            with suppress(psutil.Error):
                peak = max(peak, sum(one.memory_info().rss for one in [process, *process.children(recursive=True)]))
            with suppress(psutil.TimeoutExpired):
                code = process.wait(0.1)
                break
        if code:
            log.seek(0)
            raise SystemExit(log.read().decode())
    return time.perf_counter() - start, peak / 1e9


class Bench:
    def __init__(self, scratch, repeats):
        self.scratch, self.repeats, self.yardstick = scratch, repeats, None
        self.home = scratch / "home"
        self.environment = {name: value for name, value in os.environ.items() if not name.startswith("ETAZH_")}
        self.environment["ETAZH_HOME"] = str(self.home)

    def time(self, label, *command, before=lambda: None, once=False):
        """The median of several runs. `before` prepares each, and may return more variables for it."""
        runs = [measure(command, self.environment | (before() or {})) for _ in range(1 if once else self.repeats)]
        seconds, memory = statistics.median(run[0] for run in runs), max(run[1] for run in runs)
        self.yardstick = self.yardstick or seconds
        print(f"| {label} | {seconds:.2f} s | {seconds / self.yardstick:.2f} Y | {memory:.2f} GB |", flush=True)

    def empty_home(self):
        shutil.rmtree(self.home, ignore_errors=True)

    def empty_database(self):
        for file in self.home.glob("etazh.db*"):
            file.unlink()

    def run(self, label, listing, extract, *flags, out="out.csv", **how):
        command = [*ETAZH, "run", listing, "--osm", extract, "-o", self.scratch / out, *flags]
        self.time(label, *command, **{"before": self.empty_database} | how)


def full_size(bench, folder):
    listing, extract, scratch = folder / "addresses.csv", folder / "map.osm.pbf", bench.scratch
    rows = pl.read_csv(listing, infer_schema=False)
    export = ["osmium", "export", extract, "--geometry-types=polygon", "-f", "geojsonseq", "-o", os.devnull, "-O"]
    bench.time("Y", *export)
    bench.time("`index`", *ETAZH, "index", extract, before=bench.empty_home)
    bench.run("`run` to CSV", listing, extract)
    bench.time("`lookup`", *ETAZH, "lookup", rows["address"][0])
    for command in ("--help", "status", "stats"):
        bench.time(f"`{command}`", *ETAZH, command)
    bench.time("`export` to CSV", *ETAZH, "export", "-o", scratch / "out.csv")

    server = Postgres()
    try:
        bench.run(
            "`run` into PostgreSQL", listing, extract, before=lambda: {"ETAZH_DATABASE_URL": server.new_database()}
        )
    finally:
        server.close()

    changed = pl.when(pl.int_range(pl.len()) % 100 == 0).then(pl.col("address").shift(-1)).otherwise("address")
    rows.with_columns(changed).write_csv(scratch / "changed.csv")

    def run_unchanged():
        measure(
            [*ETAZH, "run", listing, "--osm", extract, "--name", "again", "-o", scratch / "out.csv"], bench.environment
        )

    bench.run("`run` again, 1% changed", scratch / "changed.csv", extract, "--name", "again", before=run_unchanged)
    write_sheet(rows, scratch / "list.xlsx")
    bench.run("`run`, XLSX in and out", scratch / "list.xlsx", extract, out="out.xlsx")
    bench.run("`run`, XLSX in and out, in Russian", scratch / "list.xlsx", extract, "--lang", "ru", out="ru.xlsx")
    pl.read_csv(folder / "key.csv", columns=["id", "lat", "lon"]).write_csv(scratch / "points.csv")
    bench.run("`run` on points", scratch / "points.csv", extract)
    bench.time("`etazh.enrich` of a frame", sys.executable, "-c", ENRICH, listing, extract)

    # The list's own houses, and as many again that the map lacks.
    other = rows.with_columns(pl.col("address").str.replace(r", д\. ", ", д. 7"))
    register = pl.concat([rows, other, other.with_columns(pl.col("address") + ", корп. 9")]).head(500_000)
    register.select("address", floors=pl.col("address").hash() % 15 + 1).write_csv(scratch / "register.csv")
    flags = ("--register", scratch / "register.csv")
    bench.run(f"`run` with a new register of {register.height:,} rows", listing, extract, *flags, once=True)
    bench.run("`run` with that register again", listing, extract, *flags)


def with_registers(bench, folder):
    """Each region's export and a nationwide table, with a third of the list's houses in none of the sources."""
    extract, listing = folder / "map.osm.pbf", bench.scratch / "list.csv"
    *exports, nationwide = write_registers(folder, bench.scratch)
    bench.time("Indexing a nationwide table", sys.executable, "-c", INDEX_REGISTER, nationwide, bench.home, once=True)
    flags = ["--add", "passport", *(word for file in (*exports, nationwide) for word in ("--register", file))]
    bench.run("`run` with new registers of both kinds", listing, extract, *flags, once=True)
    bench.run("`run` with those registers again", listing, extract, *flags)


def real_lists(bench, folder, extracts):
    """All the lists in a folder as one: nearly every street different, and most rows not on the maps."""
    addresses = pl.concat(read_list(file).addresses for file in sorted(folder.iterdir()))
    addresses.to_frame("address").write_csv(bench.scratch / "real.csv")
    measure([*ETAZH, "index", *extracts], bench.environment)
    more = [word for extract in extracts[1:] for word in ("--osm", extract)]
    bench.run(f"`run` on {len(addresses):,} rows of real lists", bench.scratch / "real.csv", extracts[0], *more)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("set", type=Path)
    parser.add_argument("--tenfold", type=Path, help="a set ten times the size")
    parser.add_argument("--lists", type=Path, help="a folder of real lists")
    parser.add_argument("--maps", type=Path, nargs="+", help="the maps for those lists")
    parser.add_argument("--real-shaped", type=Path, help="an extract made by real_shaped.py")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(Path(scratch), arguments.repeats)
        print("| Work | Time | In Y | Memory |\n|---|---|---|---|")
        full_size(bench, arguments.set)
        with_registers(bench, arguments.set)
        if arguments.lists:
            real_lists(bench, arguments.lists, arguments.maps or [arguments.set / "map.osm.pbf"])
        if arguments.real_shaped:
            bench.time("`index`, real-shaped", *ETAZH, "index", arguments.real_shaped, once=True)
        if arguments.tenfold:
            extract = arguments.tenfold / "map.osm.pbf"
            bench.time("`index`, ten times", *ETAZH, "index", extract, once=True)
            bench.run("`run`, ten times", arguments.tenfold / "addresses.csv", extract, once=True)


if __name__ == "__main__":
    main()
