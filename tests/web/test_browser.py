"""The dashboard as its users meet it, in Chromium."""

import re

from playwright.sync_api import expect

from tests.review.town import AT, ROWS, SCRIPT
from tests.web.browsing import downloaded, press
from tests.web.serving import EXAMPLES, map_at_rest, serving

PIXEL = '<svg xmlns="http://www.w3.org/2000/svg" width="1" height="1"/>'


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


def test_floors_are_filtered_by_any_range_and_a_shared_point_opens_its_rows(town, page):
    with serving() as url:
        page.goto(f"{url}/lists/1/rows?status=probable")
        page.get_by_label("Floors from").fill("7")
        page.get_by_label("Floors to").fill("11")
        press(page, "Enter")
        expect(page.locator(".pager")).to_contain_text("of 2")
        map_at_rest(page)
        page.hover("#map")
        expect(page.locator(".tip")).to_contain_text("Rows: 2")
        with page.expect_navigation():
            page.click("#map")
        expect(page.get_by_label("Rows at one point")).to_be_checked()
        expect(page.locator(".pager")).to_contain_text("of 2")


def test_one_address_is_looked_up_from_the_first_page(town, page):
    with serving() as url:
        page.goto(url)
        page.get_by_role("searchbox").fill("Тула Мира 1")
        press(page, "Enter")
        expect(page.locator("#floors")).to_contain_text("5")
        map_at_rest(page)


def test_a_result_is_downloaded_in_russian_with_its_passport(town, page):
    with serving() as url:
        page.goto(f"{url}/lists/1")
        page.get_by_label("Language of the file").select_option("ru")
        page.get_by_label("Add the year").check()
        with page.expect_download() as download:
            page.get_by_role("button", name="CSV").click()
        assert ";Год постройки;" in download.value.path().read_text(encoding="utf-8")


def test_addresses_and_tags_stay_text_and_every_page_fits_a_phone(town, page):
    page.set_viewport_size({"width": 360, "height": 740})
    with serving() as url:
        for path in (
            "/",
            "/lists/1",
            "/lists/1/review?at=3",
            "/lists/1/rows",
            "/lists/1/sources",
            f"/lists/1/rows/{AT['marked']}",
        ):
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
