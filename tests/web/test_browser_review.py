"""Reviewing rows, in Chromium."""

from playwright.sync_api import expect

from tests.review.town import AT, ROWS, write_rows
from tests.web.browsing import downloaded, press
from tests.web.serving import map_at_rest, serving


def test_the_queue_is_worked_by_keyboard(town, page):
    with serving() as url:
        page.goto(f"{url}/lists/1/review")
        heading = page.locator("h1")
        for key, shown in (("n", "ambiguous"), ("p", "probable"), ("r", "ambiguous"), ("u", "probable")):
            press(page, key)
            expect(heading).to_have_text(ROWS[shown])
        map_at_rest(page)
        for key in ("b", "ArrowUp", "ArrowUp", "ArrowUp", "ArrowUp", "ArrowUp", "ArrowDown"):
            page.keyboard.press(key)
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


def test_accept_saves_the_building_found_by_its_address_as_it_was_previewed(town, page):
    with serving() as url:
        page.goto(f"{url}/lists/1/review")
        page.keyboard.press("s")
        page.keyboard.type("Мира 14\n")
        expect(page.locator("output")).to_contain_text("floors: 3")
        preview = page.locator("output").inner_text()
        with page.expect_navigation():
            page.get_by_role("button", name="Save the picked building").click()
        expect(page.locator("#saved")).to_contain_text(f"{ROWS['probable']}: {preview}")
        assert downloaded(page)["probable"]["osm_id"] == town.ids["marked"]


def test_a_chosen_building_replaces_the_failed_search_among_the_sources(town, page):
    with serving() as url:
        page.goto(f"{url}/lists/1/rows/{AT['street']}")
        page.locator("[name=decision]").fill(town.ids["unnumbered"])
        press(page, "Enter")
        expect(page.locator("#sources")).to_contain_text("Chosen in review")
        expect(page.locator("#sources")).not_to_contain_text("Street only")
        expect(page.locator("#floors")).to_contain_text("16")


def test_typed_floors_leave_the_row_in_the_queue_and_undo_outlasts_moving_on(town, page):
    with serving() as url:
        page.goto(f"{url}/lists/1/review")
        press(page, "f", "7", "Enter")
        expect(page.locator("h1")).to_have_text(ROWS["probable"])
        expect(page.locator("#case")).to_contain_text("stays in the queue")
        expect(page.locator("nav .count")).to_have_text("3")
        for key in "n1n":
            press(page, key)
        press(page, "u")
        expect(page.locator("h1")).to_have_text(ROWS["ambiguous"])
        page.goto(f"{url}/lists/1/rows?only=doubtful")
        expect(page.locator(".pager")).to_contain_text("of 3")
        page.goto(f"{url}/lists/1/review?at={AT['conflict']}")
        press(page, "u")
        expect(page.locator("#saved")).to_be_hidden()
        assert page.request.get(f"{url}/api/lists/1/rows?only=decided").json()["total"] == 0


def test_a_double_press_does_not_decide_the_next_row(town, page):
    second_press = """sessionStorage.getItem('press') && addEventListener('DOMContentLoaded', () =>
        document.body.dispatchEvent(new KeyboardEvent('keydown', {code: 'KeyR', bubbles: true})))"""
    page.add_init_script(second_press)
    with serving() as url:
        page.goto(f"{url}/lists/1/review")
        press(page, "r")
        page.wait_for_load_state("networkidle")
        expect(page.locator("h1")).to_have_text(ROWS["ambiguous"])
        page.wait_for_timeout(1000)  # longer than a double press takes
        press(page, "r")
        expect(page.locator("h1")).to_have_text(ROWS["conflict"])


def test_a_second_window_neither_overwrites_nor_undoes_the_first(town, page):
    other = page.context.browser.new_page(locale="en-GB")
    with serving() as url:
        for window in (page, other):
            window.goto(f"{url}/lists/1/rows/{AT['matched']}")
        press(page, "f", "9", "Enter")
        press(other, "f", "1", "2", "Enter")
        expect(other.locator("#alert")).to_contain_text("9")
        expect(other.locator("#floors")).to_contain_text("9")
        press(other, "f", "1", "2", "Enter")
        press(page, "u")
        expect(page.locator("#alert")).to_contain_text("12")
        expect(page.locator("#floors")).to_contain_text("12")


def test_an_import_is_green_only_if_it_stored_something_and_can_be_undone(town, page):
    write_rows("sheet.csv", [("address", "decision", "floors"), (ROWS["probable"], "да", "")])
    with serving() as url:
        page.goto(f"{url}/lists/1/review")

        def send_sheet():
            with page.expect_navigation():
                page.set_input_files("input[type=file]", "sheet.csv")

        send_sheet()
        expect(page.locator("#imported.good")).to_contain_text("imported: 1")
        with page.expect_navigation():
            page.locator("#imported button").click()
        expect(page.locator("nav .count")).to_have_text("3")
        send_sheet()
        send_sheet()
        expect(page.locator("#imported:not(.good)")).to_contain_text("already: 1")
