"""A real `etazh serve` on a free loopback port, and Chromium to look at it."""

import re
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import sync_playwright

EXAMPLES = Path(__file__).parents[2] / "examples"
OFFLINE = [
    *("--disable-gpu", "--disable-quic", "--no-first-run"),
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
]


@contextmanager
def serving(*flags):
    """Yields the dashboard's URL."""
    command = [sys.executable, "-m", "etazh", "serve", "--port", "0", *map(str, flags)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield re.search(r"http://\S+(?=/ )", process.stdout.readline())[0]
        finally:
            process.terminate()


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)
        try:
            yield browser
        finally:
            browser.close()


def map_at_rest(page):
    page.wait_for_selector("#map[aria-busy=false]")
