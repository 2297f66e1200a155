"""Uploading, updating and removing lists, in Chromium."""

import openpyxl
from playwright.sync_api import expect

from tests.review.town import ROWS, write_list, write_rows
from tests.web.browsing import downloaded, drop, start
from tests.web.serving import serving


def test_what_was_typed_outlasts_a_new_preview_and_a_change_of_language(town, page):
    write_rows("bare.csv", [("id", "адрес"), ("a", "ул. Мира, 7")])
    with serving() as url:
        drop(page, url, "bare.csv")
        page.get_by_label("Town, for addresses").fill("Тула")
        page.get_by_label("Name of the new list").fill("")
        page.keyboard.type("Дома 01/2025", delay=60)
        expect(page.locator("#parsed")).to_contain_text("Тула")
        expect(page.get_by_label("Name of the new list")).to_have_value("Дома 01/2025")
        page.get_by_label("Where to keep").select_option("1")
        expect(page.get_by_label("register.csv")).to_be_checked()
        with page.expect_navigation():
            page.get_by_role("button", name="Русский").click()
        expect(page.get_by_label("Куда сохранить")).to_have_value("1")
        expect(page.get_by_label("Город, если")).to_have_value("Тула")
        expect(page.get_by_label("register.csv")).to_be_checked()


def test_a_wide_files_ticks_are_in_sight_and_the_only_one_can_be_cleared(town, page):
    filler = [f"столбец {number}" for number in range(40)]
    write_rows("wide.csv", [("id", *filler, "адрес", "где"), ("a", *range(40), ROWS["matched"], "ул. Мира, 7")])
    with serving("--osm", town.map) as url:
        drop(page, url, "wide.csv")
        expect(page.get_by_label("адрес", exact=True)).to_be_in_viewport()
        expect(page.locator("td.picked")).to_be_in_viewport()
        page.get_by_label("адрес", exact=True).uncheck()
        expect(page.locator("#problem")).to_contain_text("at least one column")
        expect(page.get_by_label("адрес", exact=True)).not_to_be_checked()
        page.get_by_label("где", exact=True).check()
        page.get_by_label("Town, for addresses").fill("Тула")
        start(page)
        assert downloaded(page)["a"]["osm_id"] == town.ids["conflict"]


def test_two_lists_from_one_workbook_are_each_run_again_from_their_own_sheet(town, page):
    book = openpyxl.Workbook()
    for sheet, name in ((book.active, "matched"), (book.create_sheet(), "conflict")):
        sheet.title = f"Лист {name}"
        for row in (("id", "адрес"), (name, ROWS[name])):
            sheet.append(row)
    book.save("two.xlsx")
    with serving("--osm", town.map) as url:
        drop(page, url, "two.xlsx")
        upload_page = page.url
        for name in ("matched", "conflict"):
            page.goto(upload_page)
            page.get_by_label("Sheet", exact=False).first.select_option(f"Лист {name}")
            start(page)
        page.goto(f"{url}/lists/2")
        page.get_by_role("link", name="Run again").click()
        expect(page.locator("[name=sheet]")).to_have_value("Лист matched")
        expect(page.get_by_label("Where to keep")).to_have_value("2")
        start(page)
        assert list(downloaded(page)) == ["matched"]


def test_replacing_a_list_says_what_will_be_lost_and_waits_for_consent(town, page):
    write_list("short.csv", {"a": ROWS["matched"]})
    with serving() as url:
        drop(page, url, "short.csv")
        page.get_by_label("Where to keep").select_option("1")
        expect(page.get_by_label("register.csv")).to_be_checked()
        for answer, rows in (("Cancel", len(ROWS)), ("Go ahead", 1)):
            page.get_by_role("button", name="Start").click()
            expect(page.get_by_role("dialog")).to_contain_text("has 8 rows, and this file has 1")
            page.get_by_role("button", name=answer).click()
            page.wait_for_selector("#open" if rows == 1 else "#start:enabled")
            assert page.request.get(f"{url}/api/lists/1").json()["rows"] == rows


def test_a_list_and_a_register_are_dropped_together(town, page):
    with serving("--osm", town.map) as url:
        page.goto(url)
        page.set_input_files("input[type=file]", ["register.csv", "list.csv"])
        expect(page.get_by_role("row", name="register.csv")).to_contain_text("looks like a register")
        page.get_by_role("link", name="list.csv").click()
        start(page)
        assert downloaded(page)["conflict"]["floors"] == 10


def test_registers_are_added_and_removed_and_the_list_renamed_and_deleted(town, page):
    for name, row in (("dropped.csv", "street"), ("chosen.csv", "matched")):
        write_rows(name, [("адрес", "этажей"), (ROWS[row], 4)])
    with serving() as url:
        drop(page, url, "dropped.csv")
        page.get_by_role("button", name="Add it to list.csv").click()
        page.get_by_role("link", name="Open the result").click()
        page.get_by_role("link", name="Sources and name").click()
        page.wait_for_load_state()
        page.set_input_files("input[type=file]", "chosen.csv")
        page.wait_for_selector("#open")
        page.goto(f"{url}/lists/1/sources")
        page.get_by_role("row", name="register.csv").get_by_role("button", name="Remove").click()
        page.get_by_role("button", name="Go ahead").click()
        page.wait_for_selector("#open")
        rows = downloaded(page)
        assert [rows[name]["floors"] for name in ("street", "matched", "conflict")] == [4, 4, 5]

        page.goto(f"{url}/lists/1/sources")
        page.get_by_label("Name", exact=True).fill("Дома 02/2025")
        page.get_by_role("button", name="Rename").click()
        expect(page.locator(".list-name")).to_have_text("Дома 02/2025")
        page.wait_for_load_state()
        page.get_by_role("button", name="Delete").click()
        with page.expect_navigation():
            page.get_by_role("button", name="Go ahead").click()
        assert page.request.get(f"{url}/api/lists").json() == []
