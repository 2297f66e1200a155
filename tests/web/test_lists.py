"""Looking after lists through the API: their names, their sources, their runs and their removal."""

import re
from html import unescape
from pathlib import Path
from urllib.parse import unquote

import openpyxl
import pytest

from etazh.web.list_names import download_name, list_title
from tests.review.town import ROWS, write_list, write_rows
from tests.web.calls import decide, download, ended, on_the_map, start, start_again, upload


def register(floors=4):
    return write_rows("houses.csv", [("адрес", "этажей", "год постройки"), (ROWS["street"], floors, 1974)])


@pytest.mark.parametrize(
    ("name", "title", "file"),
    [
        ("Дома 01/2025", "Дома 01/2025", "Дома 01-2025.x"),
        ("Дома 01.2025", "Дома 01.2025", "Дома 01.2025.x"),
        ("/data/2025/дома.csv", "дома.csv", "дома.x"),
        ("C:\\data\\дома.XLSX", "дома.XLSX", "дома.x"),
        ("дома.csv (2)", "дома.csv (2)", "дома (2).x"),
    ],
)
def test_only_a_full_path_is_shortened(name, title, file):
    assert (list_title(name), download_name(name, "x")) == (title, file)


def test_a_renamed_list_keeps_its_decisions_and_downloads_by_its_name(database, town, dashboard):
    client = dashboard()
    decide(client, "matched", floors=6)
    assert client.patch("/api/lists/1", json={"name": "Дома 01/2025"}).json()["name"] == "Дома 01/2025"
    assert ">Дома 01/2025<" in client.get("/").text
    assert "Дома 01-2025.etazh.csv" in unquote(client.get("/api/lists/1/result.csv").headers["content-disposition"])
    assert ended(client, start_again(client))["list"] == 1
    assert download(client)["matched"]["floors"] == 6
    assert client.patch("/api/lists/1", json={"name": " "}).status_code == 400


def test_a_deleted_list_takes_its_uploads_and_runs_with_it(database, town, dashboard, home):
    client = dashboard()
    files = upload(client, Path("list.csv")), upload(client, register())
    run = start(client, files[0], maps=on_the_map(client), registers=[files[1]])
    list_id = ended(client, run)["list"]
    assert client.delete(f"/api/lists/{list_id}").status_code == 200
    assert [client.get(path).status_code for path in (f"/lists/{list_id}", run, f"/uploads/{files[0]}")] == [404] * 3
    assert list((home / "uploads").iterdir()) == []
    newer = ended(client, start(client, upload(client, Path("list.csv")), maps=on_the_map(client)))["list"]
    deletions = [client.delete(f"/api/lists/{one}").status_code for one in (list_id, newer, 1)]
    assert deletions == [404, 200, 200]  # a page left open on the old list must not reach the newer one
    assert client.get("/api/lists").json() == [] and Path("list.csv").exists()


def test_registers_are_added_seen_and_removed(town, dashboard):
    client = dashboard()
    added = upload(client, register())
    assert client.get(f"/api/uploads/{added}").json()["like_a_register"]
    ended(client, start_again(client, add=[added]))
    registers = client.get("/api/lists/1/sources").json()["registers"]
    assert [one["file"] for one in registers] == ["register.csv", "houses.csv"]
    assert (download(client)["street"]["floors"], download(client, add="passport")["street"]["year_built"]) == (4, 1974)
    assert re.search(r"1974 <[^>]*>Register", client.get("/lists/1/rows/5").text)
    ended(client, start_again(client, remove=[one["id"] for one in registers]))
    assert [download(client)[name]["floors"] for name in ("street", "conflict")] == [None, 5]
    assert client.post("/api/lists/1/run", json={"remove": ["other"]}).status_code == 400


def test_an_update_keeps_the_lists_sources_and_a_bad_register_changes_nothing(town, dashboard):
    client = dashboard()
    assert ended(client, start(client, upload(client, Path("list.csv")), replace=1))["state"] == "finished"
    assert download(client)["conflict"]["floors"] == 10
    failed = ended(client, start_again(client, add=[upload(client, write_rows("odd.csv", [("a", "b"), (1, 2)]))]))
    assert failed["state"] == "failed" and failed["message"].startswith("odd.csv: ")
    assert len(client.get("/api/lists/1/sources").json()["registers"]) == 1


def test_consent_is_asked_only_where_rows_would_be_lost(town, dashboard):
    client = dashboard()
    decide(client, "street", floors=3)
    short = upload(client, write_list("short.csv", {"a": ROWS["matched"]}))
    refusal = client.post(f"/api/uploads/{short}/run", json={"replace": 1, "ask_first": True})
    assert (refusal.status_code, refusal.json()["needs_consent"]) == (409, True)
    assert "6, of which 3 have floors and 1 are corrected" in refusal.json()["error"]
    longer = upload(client, write_list("longer.csv", ROWS | {"new": "г. Тула, ул. Мира, 2"}))
    run = ended(client, start(client, longer, replace=1, ask_first=True))
    assert run["changes"] == {"added": 1, "removed": 0, "changed": 0}
    assert "changes.xlsx" in client.get(f"/runs/{run['id']}").text
    assert client.get("/api/lists/1/changes.csv").text.splitlines()[1].startswith("added,9,new,")
    ended(client, start_again(client))
    assert "changes.xlsx" not in client.get(f"/runs/{run['id']}").text


def test_the_table_offers_its_rows_for_download_where_an_export_has_its_filters(town, dashboard):
    client = dashboard()
    page = client.get("/lists/1/rows", params={"status": "matched", "floors_from": 6}).text
    assert "result.xlsx?lang=en&amp;status=matched&amp;floors=6-" in page
    assert list(download(client, status="matched", floors="6-")) == ["conflict"]
    assert "these rows" not in client.get("/lists/1/rows", params={"status": "matched", "q": "Мира"}).text


def test_a_row_with_floors_and_no_point_is_not_shown_as_a_failure(town, dashboard):
    rows = {"a": "г. Омск, ул. Ленина, 1", "b": "г. Омск, ул. Ленина, 2"}
    client = dashboard()
    omsk = upload(client, write_rows("omsk.csv", [("адрес", "этажей"), *((address, 9) for address in rows.values())]))
    run = ended(
        client, start(client, upload(client, write_list("o.csv", rows)), maps=on_the_map(client), registers=[omsk])
    )
    for path in ("", "/rows", "/rows/1"):
        page = client.get(f"/lists/{run['list']}{path}").text.partition('id="sources"')[0]
        assert "Floors only" in page and not re.search('class="(status )?not_found', page), path


def test_a_runs_page_outlasts_a_restart_and_keeps_its_own_totals(town, dashboard):
    client = dashboard()
    first = start_again(client)
    ended(client, first)
    ended(client, start(client, upload(client, write_list("short.csv", {"a": ROWS["matched"]})), replace=1))
    restarted = dashboard()
    assert f"Rows: {len(ROWS)}." in restarted.get(first.removeprefix("/api")).text
    assert start_again(restarted) == "/api/runs/3"


def test_a_run_that_finds_nothing_says_why(town, dashboard):
    client = dashboard()
    elsewhere = write_list("omsk.csv", {"a": "г. Омск, ул. Ленина, 1", "b": "г. Омск, ул. Ленина, 2"})
    run = ended(client, start(client, upload(client, elsewhere), maps=on_the_map(client)))
    assert run["message"].startswith("No building was found") and "Омск" in run["message"]
    for path in (f"/runs/{run['id']}", f"/lists/{run['list']}"):
        page = client.get(path).text
        assert "No building was found" in page and "notice good" not in page


def test_a_list_of_points_is_previewed_run_and_shown(town, dashboard):
    client = dashboard()
    house = download(client)["matched"]
    points = upload(client, write_rows("points.csv", [("id", "Широта", "Долгота"), ("a", house["lat"], house["lon"])]))
    page = client.get(f"/uploads/{points}").text
    assert "found by its point" in page and 'id="problem"' not in page
    list_id = ended(client, start(client, points, maps=on_the_map(client)))["list"]
    assert download(client, list_id)["a"]["osm_id"] == town.ids["matched"]
    assert client.get(f"/api/lists/{list_id}/rows", params={"q": "Мира дом 1"}).json()["total"] == 1
    assert "улица Мира" in client.get(f"/lists/{list_id}/rows").text
    assert client.get(f"/lists/{list_id}/rows/1").status_code == 200
    moved = upload(client, write_rows("moved.csv", [("id", "Широта", "Долгота"), ("b", 54.5, 37.5)]))
    assert client.post(f"/api/uploads/{moved}/run", json={"replace": list_id, "ask_first": True}).status_code == 409
    assert ended(client, start_again(client, list_id, ask_first=True))["state"] == "finished"


def test_mismatches_with_a_lists_own_data_are_counted_filtered_and_shown(town, dashboard):
    client = dashboard()
    rows = [
        ("a", ROWS["matched"], 55.7512, 37.6184, 5),
        ("b", ROWS["conflict"], "", "", 2),
        ("c", ROWS["marked"], "", "", 3),
    ]
    own = upload(client, write_rows("own.csv", [("id", "адрес", "широта", "долгота", "этажей"), *rows]))
    home = f"/lists/{ended(client, start(client, own, maps=on_the_map(client)))['list']}"
    for kind, row_id in (("point", "a"), ("floors", "b")):
        assert f"?mismatch={kind}" in client.get(home).text
        assert [row["id"] for row in client.get(f"/api{home}/rows", params={"mismatch": kind}).json()["rows"]] == [
            row_id
        ]
    assert "≠ floors" in client.get(f"{home}/rows").text
    assert "Distance from your point" in client.get(f"{home}/rows/1").text


@pytest.mark.parametrize("kind", ["picture", "empty workbook", "no addresses", "empty"])
def test_a_file_that_is_no_list_is_refused_in_russian_without_flags(dashboard, kind):
    file = Path("list.xlsx")
    if kind == "empty workbook":
        openpyxl.Workbook().save(file)
    else:
        picture = (Path(__file__).parents[2] / "docs/dashboard.png").read_bytes()
        file.write_bytes({"picture": picture, "no addresses": "а,б\n1,2\n".encode(), "empty": b""}[kind])
    client = dashboard()
    page = client.get(f"/uploads/{upload(client, file)}", headers={"Accept-Language": "ru"}).text
    problem = unescape(re.search(r'id="problem">list\.xlsx: (.*)</p>', page)[1])
    assert re.search("[а-я]{3}", problem) and not re.search(r"--|[a-z]+ [a-z]+", problem), problem
