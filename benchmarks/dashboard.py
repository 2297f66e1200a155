"""Pages, map moves and decisions in Chromium, on the list that was run last: python -m benchmarks.dashboard [FILE]

Each is timed until the page has loaded and its map is drawn. The decisions that it makes are undone.
With a FILE, its upload and preview are timed too.
"""

import random
import statistics
import sys
import time
from collections import defaultdict
from contextlib import contextmanager

import httpx

from tests.web.serving import chromium, map_at_rest, serving

TARGET = 1
seconds = defaultdict(list)


@contextmanager
def timed(page, what):
    start = time.perf_counter()
    yield
    if page.query_selector("#map"):
        map_at_rest(page)
    seconds[what].append(time.perf_counter() - start)


def visit(page, what, path):
    with timed(page, what):
        assert page.goto(path).ok, path


def pages(page, home, rows):
    for row in rows:
        visit(page, "lists", "/")
        visit(page, "overview", home)
        visit(page, "map and table", f"{home}/rows?page={row['position'] // 50 + 1}")
        visit(page, "filter", f"{home}/rows?only=estimated&status={row['status']}")
        visit(page, "search", str(httpx.URL(f"{home}/rows", params={"q": row["address"]})))
        visit(page, "row", f"{home}/rows/{row['position']}")
        visit(page, "review", f"{home}/review?at={row['position']}")


def map_moves(page, home, rows):
    """From a house out to the whole country, and aside at each zoom."""
    for row in rows:
        visit(page, "row", f"{home}/rows/{row['position']}")
        page.focus("#map")
        for key in ["-", "Shift+ArrowRight", "Shift+ArrowLeft"] * 14:
            with timed(page, "map move"):
                page.keyboard.press(key)


def decisions(page, home, rows):
    for row in rows:
        visit(page, "review", f"{home}/review?at={row['position']}")
        if not page.query_selector("[data-key=KeyR]"):
            continue
        for what, key in (("decision, to the next row", "r"), ("undo", "u")):
            with timed(page, what), page.expect_navigation():
                page.keyboard.press(key)


def previews(page, file):
    page.goto("/")
    with timed(page, "upload, to its preview"), page.expect_navigation():
        page.set_input_files("input[type=file]", file)
    for _ in range(4):
        visit(page, "preview", page.url)


def main():
    with serving() as url, chromium() as browser, httpx.Client(base_url=f"{url}/api", trust_env=False) as api:
        latest = api.get("/lists", timeout=None).json()[0]
        home = f"/lists/{latest['id']}"
        positions = random.Random(1).sample(range(1, latest["rows"] + 1), 8)
        rows = [api.get(f"{home}/rows", params={"size": 1, "page": at}).json()["rows"][0] for at in positions]
        page = browser.new_page(base_url=url, viewport={"width": 1920, "height": 1080})
        page.goto("/healthz")
        pages(page, home, rows)
        map_moves(page, home, rows[:3])
        decisions(page, home, rows)
        for file in sys.argv[1:2]:
            previews(page, file)
    print(f"{latest['rows']:,} rows; the target is {TARGET} s")
    for what, taken in seconds.items():
        print(f"{what:<26}{len(taken):>4} times  median {statistics.median(taken):.2f} s  worst {max(taken):.2f} s")


if __name__ == "__main__":
    main()
