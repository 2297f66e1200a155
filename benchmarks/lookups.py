"""One address at a time, from Python and over HTTP.

    python -m benchmarks.lookups SET [--nominatim VENV/bin/nominatim --city NAME --region NAME]

SET holds addresses.csv and map.osm.pbf. Its rows are asked in a shuffled order. With --nominatim only those on the map
are, and a real Nominatim gets the same houses in the map's own spelling. The load comes from wrk, on this machine.
"""

import argparse
import os
import re
import statistics
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

import polars as pl
import psutil

import etazh
from benchmarks.nominatim import nominatim, outlines_named, with_outlines
from benchmarks.remote import scratch
from tests.servers import free_port, listening, wait_until

CLIENTS, SECONDS, CALLS = 64, 15, 1000
SCRIPT = """
local paths, at = {}, 0
function init() for line in io.lines("paths.txt") do paths[#paths + 1] = wrk.format("GET", line) end end
function request() at = at + 1; return paths[at % #paths + 1] end
"""


def from_python(addresses, extract):
    seconds = []
    for address in addresses[:CALLS]:
        start = time.perf_counter()
        etazh.lookup(address, osm=extract)
        seconds.append(time.perf_counter() - start)
    print(f"`etazh.lookup`: median {1000 * statistics.median(seconds):.1f} ms")


def over_http(label, url, path, addresses):
    Path("load.lua").write_text(SCRIPT)
    # The second half warms the server up, so that the timed addresses are new to it as far as the list reaches.
    for seconds, asked in ((5, addresses[::-1]), (SECONDS, addresses)):
        Path("paths.txt").write_text("".join(f"{path}{quote(address)}\n" for address in asked))
        load = ["wrk", "-t1", f"-c{CLIENTS}", f"-d{seconds}s", "--timeout", "30s", "--latency", "-s", "load.lua", url]
        report = subprocess.run(load, capture_output=True, text=True, check=True).stdout
    if "Non-2xx" in report or "Socket errors" in report:
        raise SystemExit(report)
    rate, slowest = (re.search(rf"{name}\s+(\S+)", report)[1] for name in ("Requests/sec:", " 99%"))
    print(f"{label}: {float(rate):,.0f} a second, 99% within {slowest}")


@contextmanager
def dashboard(extract):
    port = free_port()
    server = psutil.Popen([sys.executable, "-m", "etazh", "serve", "--osm", extract, "--port", str(port)])
    try:
        wait_until(lambda: listening(port), what="the dashboard")
        yield f"http://127.0.0.1:{port}"
        print(f"The server holds {server.memory_info().rss / 1e9:.2f} GB")
    finally:
        server.terminate()
        server.wait()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("set", type=os.path.abspath)
    parser.add_argument("--nominatim", type=os.path.abspath, help="the program")
    parser.add_argument("--city", help="add an outline of this name around Nominatim's map")
    parser.add_argument("--region", help="and a wider one of this name")
    given = parser.parse_args()
    extract = Path(given.set, "map.osm.pbf")
    with scratch():
        rows = etazh.enrich(pl.read_csv(Path(given.set, "addresses.csv")), osm=extract)
        rows = rows.sample(fraction=1, shuffle=True, seed=1)
        rows = rows.filter(status="matched") if given.nominatim else rows
        from_python(rows["address"].to_list(), extract)
        with dashboard(extract) as url:
            over_http("`/api/lookup`", url, "/api/lookup?q=", rows["address"].to_list())
            over_http("`/search`", url, "/search?format=jsonv2&q=", rows["address"].to_list())
        if given.nominatim:
            bounded = with_outlines(extract, "map.osm.pbf", outlines_named(given.city, given.region))
            with nominatim(given.nominatim, bounded, workers=os.cpu_count()) as url:
                over_http("Nominatim", url, "/search?format=jsonv2&limit=1&q=", rows["matched_address"].to_list())


if __name__ == "__main__":
    main()
