"""The dashboard as its users meet it, in Chromium."""

import re

import openpyxl
import pytest
from playwright.sync_api import expect

from tests.review.town import AT, ROWS, SCRIPT, write_rows
from tests.web.serving import EXAMPLES, chromium, map_at_rest, serving

PIXEL = '<svg xmlns="http://www.w3.org/2000/svg" width="1" height="1"/>'
expect.set_options(timeout=60_000)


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


def downloaded(page):
    with page.expect_download() as download:
        page.get_by_role("link", name="Download XLSX").click()
    download.value.save_as("result.xlsx")
    header, *rows = openpyxl.load_workbook("result.xlsx").worksheets[0].values
    return {row[0]: dict(zip(header, row, strict=True)) for row in rows}


def test_the_example_is_uploaded_run_corrected_and_downloaded(page):
    with serving("--osm", EXAMPLES / "town.osm") as url:
        page.goto(url)
        page.set_input_files("input[type=file]", EXAMPLES / "addresses.csv")
        expect(page.get_by_label("Адрес", exact=True)).to_be_checked()
        page.wait_for_load_state()
        page.get_by_role("button", name="Start").click()
        page.get_by_role("link", name="Open the result").click()
        with page.expect_navigation():
            page.locator("nav").get_by_role("link", name="Review").click()
        address = page.locator("h1").inner_text()
        press(page, "f", "7", "Enter")
        expect(page.locator(".saved")).to_contain_text(address)
        corrected = [row for row in downloaded(page).values() if row["floors_source"] == "correction"]
    assert [(row["Адрес"], row["floors"]) for row in corrected] == [(address, 7)]


def test_a_wrong_column_is_corrected_by_its_tick(town, page):
    write_rows("two.csv", [("id", "адрес", "где"), ("a", ROWS["matched"], "ул. Мира, 7")])
    with serving("--osm", town.map) as url:
        page.goto(url)
        page.set_input_files("input[type=file]", "two.csv")
        page.wait_for_url("**/uploads/*")
        for column in ("где", "адрес"):
            with page.expect_navigation():
                page.get_by_label(column, exact=True).click()
        page.get_by_label("Town, for addresses").fill("Тула")
        page.get_by_role("button", name="Start").click()
        page.wait_for_selector("#open")
        assert downloaded(page)["a"]["osm_id"] == town.ids["conflict"]


def test_the_queue_is_worked_by_keyboard(town, page):
    with serving() as url:
        page.goto(f"{url}/lists/1/review")
        heading = page.locator("h1")
        for key, shown in (("n", "ambiguous"), ("p", "probable"), ("r", "ambiguous"), ("u", "probable")):
            press(page, key)
            expect(heading).to_have_text(ROWS[shown])
        map_at_rest(page)
        for key in ("b", "ArrowUp", "ArrowUp", "ArrowUp", "ArrowUp", "ArrowUp"):
            page.keyboard.press(key)
        page.keyboard.press("ArrowDown")
        map_at_rest(page)
        page.keyboard.press("Enter")
        expect(page.locator("[name=decision]")).to_have_value(town.ids["unnumbered"])
        press(page, "Enter")
        second = page.locator(".candidate .floors").nth(1).inner_text()
        press(page, "2")
        with page.expect_navigation():  # the key of A in the Russian layout
            page.dispatch_event("body", "keydown", {"key": "ф", "code": "KeyA"})
        expect(heading).to_have_text("Nothing is left to review")
        rows = downloaded(page)
    assert [rows[name]["floors"] for name in ("probable", "ambiguous", "conflict")] == [16, int(second), 10]


def test_the_map_moves_opens_a_row_and_draws_tiles(town, page, monkeypatch):
    monkeypatch.setenv("ETAZH_WEB__TILES", "https://tiles.invalid/{z}/{x}/{y}.png")
    page.route("https://tiles.invalid/**", lambda route: route.fulfill(body=PIXEL, content_type="image/svg+xml"))
    with serving() as url:
        with page.expect_response("https://tiles.invalid/17/79225/*"):
            page.goto(f"{url}/lists/1/rows?q=matched")
        box = page.locator("#map").bounding_box()
        x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        page.mouse.move(x, y)
        page.mouse.wheel(0, 180)
        page.mouse.down()
        page.mouse.move(x + 100, y + 50, steps=4)
        page.mouse.up()
        map_at_rest(page)
        with page.expect_navigation():
            page.mouse.click(x + 100, y + 50)
        expect(page.locator("h1")).to_have_text(ROWS["matched"])


def test_addresses_and_tags_stay_text_and_every_page_fits_a_phone(town, page):
    page.set_viewport_size({"width": 360, "height": 740})
    with serving() as url:
        for path in ("/", "/lists/1", "/lists/1/review?at=3", "/lists/1/rows", f"/lists/1/rows/{AT['marked']}"):
            page.goto(url + path)
            assert page.evaluate("document.documentElement.scrollWidth") <= 360, path
            assert page.locator("main script, main img").count() == 0, path
        expect(page.locator("h1")).to_have_text(ROWS["marked"])
        expect(page.get_by_text(SCRIPT, exact=True)).to_be_visible()
        map_at_rest(page)
        page.hover("#map")
        expect(page.locator(".tip")).to_contain_text(SCRIPT)


def test_behind_a_password_two_fingers_zoom_the_map(town, page, monkeypatch):
    monkeypatch.setenv("ETAZH_WEB__PASSWORD", "secret")
    phone = page.context.browser.new_page(has_touch=True, http_credentials={"username": "a", "password": "secret"})
    with serving() as url:
        phone.goto(f"{url}/lists/1/rows?q=matched")
        map_at_rest(phone)
        box, screen = phone.locator("#map").bounding_box(), phone.context.new_cdp_session(phone)
        x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        with phone.expect_request(re.compile(r"/map\?.*zoom=18\.[23]")):
            for kind, reach in (("touchStart", 50), ("touchMove", 100)):
                fingers = [{"x": x + side * reach, "y": y, "id": side + 1} for side in (-1, 1)]
                screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
        assert phone.url.endswith("q=matched")
