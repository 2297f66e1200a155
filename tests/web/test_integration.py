"""The dashboard with real servers behind it: a mirror, remote sources, PostgreSQL and LibreOffice."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import openpyxl
import pytest

from tests.downloads.conftest import mirror  # noqa: F401
from tests.downloads.test_registers import servers  # noqa: F401
from tests.remote import processes, services
from tests.review.town import AT, ROWS, write_list
from tests.servers import wait_until
from tests.tables.saving import through_libreoffice
from tests.web.calls import decide, download, ended, on_the_map, start, start_again, upload


@pytest.mark.usefixtures("servers")
def test_a_run_downloads_its_map_and_registers_once_it_may(dashboard, monkeypatch):
    monkeypatch.setenv("ETAZH_MAPS__ASK_ABOVE_MB", "0.1")
    client = dashboard()
    upload_id = upload(client, write_list(rows={"a": "г. Тула, ул. Мира, 4"}))
    refused = ended(client, start(client, upload_id))
    assert refused["state"] == "failed" and "--" not in refused["message"]
    assert ended(client, start(client, upload_id, yes=True))["state"] == "finished"
    row = download(client, add="passport")["a"]
    assert (row["status"], row["floors"], row["floors_source"], row["flats"]) == ("matched", 9, "register", 72)
    assert client.get("/api/lookup", params={"q": "Тула, Мира 4"}).json()["floors"] == 9
    sources = client.get("/api/lists/1/sources").json()
    assert [len(sources[kind]) for kind in ("maps", "registers", "open_registers")] == [1, 0, 2]
    assert ended(client, start_again(client))["summary"]["with_floors"] == 1


def test_a_row_that_a_remote_source_answered_is_reviewed(database, town, dashboard):
    houses = services.town(2)
    with services.TwoGis(houses) as twogis:
        processes.write_settings(twogis)
        client = dashboard()
        listed = upload(client, Path(processes.write_list(houses, "remote.csv")))
        row = f"/api/lists/{ended(client, start(client, listed, maps=on_the_map(client)))['list']}/rows/1"
    details = client.get(row).json()
    assert (details["result"]["floors"], details["result"]["floors_source"]) == (houses[0].floors, "2gis")
    assert "2GIS" in details["no_outline"] and "2GIS" in client.get(row.removeprefix("/api")).text
    rejected = client.post(f"{row}/decision", json={"decision": "reject", "version": details["version"]}).json()
    assert (rejected["status"], rejected["floors"], rejected["lat"]) == ("not_found", None, None)
    assert client.post(f"{row}/decision", json={"decision": 1}).json()["floors"] == houses[0].floors


def test_each_list_shows_its_own_failed_rows_with_their_reason(town, dashboard):
    houses = services.town(20)  # three stand in Лесная улица
    with services.Nominatim(houses, faults=services.always("html", about="Лесная")) as nominatim:
        processes.write_settings(nominatim, remote={"attempts": 2, "batch_size": 1})
        client = dashboard()

        def run(some, name):
            return ended(
                client, start(client, upload(client, Path(processes.write_list(some, name))), maps=on_the_map(client))
            )

        failed = run(houses[:19], "failing.csv")
        nominatim.faults = None
        answered = run(houses[19:], "answered.csv")
    assert (failed["state"], answered["state"]) == ("failed", "finished")
    assert [[step["failed"] for step in one["steps"]].count(True) for one in (failed, answered)] == [1, 0]
    page = client.get(f"/lists/{failed['list']}").text
    assert "remote=failed" in page and "(3 rows)" in page
    assert "remote=failed" not in client.get(f"/lists/{answered['list']}").text
    rows = client.get(f"/api/lists/{failed['list']}/rows", params={"remote": "failed"}).json()["rows"]
    assert ["nominatim" in row["note"].lower() for row in rows] == [True] * 3


def test_a_run_that_would_give_up_on_waiting_rows_asks_first(town, dashboard):
    houses = services.town(3)
    with services.TwoGis(houses) as twogis:
        processes.write_settings(twogis, limits={"budget": "1/month"})
        client = dashboard()
        listed = upload(client, Path(processes.write_list(houses, "remote.csv")))
        list_id = ended(client, start(client, listed, maps=on_the_map(client)))["list"]
    Path("etazh.toml").unlink()
    client = dashboard()
    for path, choices in ((f"lists/{list_id}", {}), (f"uploads/{listed}", {"replace": list_id})):
        reply = client.post(f"/api/{path}/run", json={"ask_first": True, **choices})
        assert reply.status_code == 409 and "2gis" in reply.json()["error"]
    assert client.get(f"/api/lists/{list_id}").json()["remote"] == {"pending": 2, "done": 1}


def test_text_that_no_database_or_codec_takes_is_refused_in_words(database, town, dashboard):
    client = dashboard()
    listed = f"/api/uploads/{upload(client, write_list())}"
    assert "no encoding" in client.get(listed, params={"encoding": "a\0"}).json()["problem"]
    assert client.post("/api/imports/a%00b/undo").status_code == 409
    half_a_character = {"content": rb'{"name": "\ud800"}', "headers": {"content-type": "application/json"}}
    assert client.post(f"{listed}/run", **half_a_character).status_code == 422


def test_a_range_of_floors_may_be_open_below(town, dashboard):
    rows = dashboard().get("/api/lists/1/rows", params={"floors": "-3", "status": "matched"}).json()["rows"]
    assert [row["position"] for row in rows] == [AT["marked"]]


def test_the_overview_follows_a_remote_run_with_one_time_left(town, dashboard):
    houses = services.town(200)
    with services.Nominatim(houses) as nominatim:
        processes.write_settings(nominatim, limits={"rate": "5/s"}, remote={"threads": 1, "batch_size": 2})
        client = dashboard()
        run = start(client, upload(client, Path(processes.write_list(houses, "slow.csv"))), maps=on_the_map(client))
        wait_until(lambda: client.get("/api/lists/2").json().get("with_floors"))
        assert "data-refresh" in client.get("/lists/2").text and "data-refresh" not in client.get("/lists/1").text
        page = wait_until(lambda: " left" in (text := client.get(run.removeprefix("/api")).text) and text)
        assert page.count(" left") == 1 and "expected to take" not in page
        assert client.delete("/api/lists/2").status_code == 409
        client.post(f"{run}/stop")
        assert ended(client, run)["state"] == "stopped"


def test_a_source_that_never_answers_is_named_by_the_first_timeout(town, dashboard):
    houses = services.town(40)
    with services.Nominatim(houses, faults=services.always("hang")) as nominatim:
        processes.write_settings(nominatim, limits={"timeout": 1}, remote={"threads": 1})
        client = dashboard()
        run = start(client, upload(client, Path(processes.write_list(houses, "hung.csv"))), maps=on_the_map(client))
        page = wait_until(
            lambda: (
                "does not answer" in (text := client.get(run.removeprefix("/api")).text.partition("<main")[2]) and text
            )
        )
        assert len(nominatim.requests) < len(houses) and " left" not in page
        client.post(f"{run}/stop")
        ended(client, run)


def test_of_decisions_made_at_once_on_one_version_only_one_is_saved(database, town, dashboard):
    clients = dashboard(), dashboard()
    row = f"/api/lists/1/rows/{AT['matched']}"
    version = clients[0].get(row).json()["version"]
    with ThreadPoolExecutor(6) as pool:
        replies = list(pool.map(lambda n: decide(clients[n % 2], "matched", floors=n, version=version), range(11, 17)))
    assert sorted(reply.status_code for reply in replies) == [200, *[409] * 5]
    saved = next(reply.json() for reply in replies if reply.is_success)
    assert all(str(saved["floors"]) in reply.json()["error"] for reply in replies if not reply.is_success)
    decide(clients[1], "matched", floors=20)
    assert clients[0].post(f"{row}/undo", json={"decision_id": saved["decision_id"]}).status_code == 409
    assert download(clients[0])["matched"]["floors"] == 20


@pytest.mark.parametrize(("language", "saved_as", "accept"), [("en", "xlsx", "accept"), ("ru", "ods", "да")])
def test_a_sheet_saved_by_libreoffice_is_imported_and_undone(town, dashboard, language, saved_as, accept):
    client = dashboard()
    Path("queue.xlsx").write_bytes(client.get("/api/lists/1/review.xlsx", params={"lang": language}).content)
    book = openpyxl.load_workbook("queue.xlsx")
    header, *lines = book.worksheets[0].rows
    column = [cell.value.lower() in ("decision", "решение") for cell in header].index(True)
    next(line for line in lines if ROWS["probable"] in [cell.value for cell in line])[column].value = accept
    book.save("queue.xlsx")
    (sheet,) = through_libreoffice([Path("queue.xlsx")], saved_as)
    imported = client.post("/api/lists/1/review", files={"file": (sheet.name, sheet.read_bytes())}).json()
    assert (imported["imported"], imported["warnings"], download(client)["probable"]["floors"]) == (1, [], 9)
    assert client.post(f"/api/imports/{imported['id']}/undo").json() == {"undone": 1}
    assert download(client)["probable"]["status"] == "probable"
