"""A page in Chromium, and what the browser tests do on it."""

import openpyxl
import pytest
from playwright.sync_api import expect

from tests.web.serving import chromium

expect.set_options(timeout=30_000)


@pytest.fixture
def page():
    """Fails the test on a script's error or a breach of the content policy. Nothing leaves loopback."""
    faults = []
    with chromium() as browser:
        page = browser.new_page(locale="en-GB")
        page.set_default_timeout(60_000)
        page.on("pageerror", faults.append)
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        page.route(lambda url: not url.startswith("http://127.0.0.1:"), lambda route: faults.append(route.request.url))
        yield page
    assert faults == []


def press(page, *keys):
    """Keys of which the last leads to another page."""
    with page.expect_navigation():
        for key in keys:
            page.keyboard.press(key)


def drop(page, url, file):
    page.goto(url)
    page.set_input_files("input[type=file]", file)
    page.wait_for_url("**/uploads/*?*")  # the page's script adds the query


def start(page):
    page.wait_for_load_state()
    page.get_by_role("button", name="Start").click()
    page.wait_for_selector("#open")


def downloaded(page):
    with page.expect_download() as download:
        page.get_by_role("link", name="Download XLSX").click()
    download.value.save_as("result.xlsx")
    header, *rows = openpyxl.load_workbook("result.xlsx").worksheets[0].values
    return {row[0]: dict(zip(header, row, strict=True)) for row in rows}
