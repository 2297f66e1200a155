"""Running, searching and deciding through the JSON API."""

import io
import os
import re
import threading
from html import unescape
from pathlib import Path

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from prometheus_client.parser import text_string_to_metric_families

from etazh.messages import ENGLISH
from etazh.messages.notes import word_notes
from etazh.pipeline import draft
from etazh.review.listing import load_listing
from etazh.settings import load_settings
from etazh.store.database import open_store
from etazh.store.lists import find_list
from etazh.web import map_layers
from etazh.web.search import search, search_index
from tests.remote import processes, services
from tests.review.town import AT, ROWS, run, write_list, write_rows
from tests.servers import wait_until
from tests.web.calls import decide, download, ended, on_the_map, start, upload

QUERY_PARTS = ["ул.", "Мира", "7", "к", "2", ",", "(", "\\", "дом", "54.2"]
TOWN = {"west": 37.59, "south": 54.19, "east": 37.62, "north": 54.21}


def test_the_columns_can_be_corrected_before_a_run(town, dashboard):
    client = dashboard()
    table = write_rows("two.csv", [("id", "x", "y"), ("a", ROWS["matched"], ROWS["conflict"])])
    url = f"/api/uploads/{(upload_id := upload(client, table))}"
    undecided = client.get(url).json()
    assert undecided["problem"].startswith("two.csv: ")
    assert undecided["columns"] == ["id", "x", "y"]
    assert 'value="y"' in client.get(url.removeprefix("/api")).text
    assert client.get(url, params={"address_columns": "y"}).json()["parsed"][0]["house"] == "7"
    state = ended(client, start(client, upload_id, address_columns=["y"], maps=on_the_map(client)))
    assert state["state"] == "finished"
    assert download(client, state["list"])["a"]["osm_id"] == town.ids["conflict"]


def test_a_file_of_the_same_name_replaces_a_list_only_when_told_to(town, dashboard):
    client = dashboard()
    short = upload(client, write_list("short.csv", {"a": ROWS["matched"]}), "list.csv")
    names = [ended(client, start(client, short, maps=on_the_map(client)))["name"] for _ in range(2)]
    assert names == ["list.csv (2)", "list.csv (3)"]
    assert client.get("/api/lists/1").json()["rows"] == len(ROWS)
    assert ended(client, start(client, short, maps=on_the_map(client), replace=1))["list"] == 1
    assert client.get("/api/lists/1").json()["rows"] == 1


def test_a_failed_run_says_why_without_the_servers_path(dashboard):
    client = dashboard()
    state = ended(client, start(client, upload(client, write_rows("blank.csv", []))))
    assert (state["state"], state["message"], state["list"]) == ("failed", "blank.csv: the file is empty", None)
    assert "the file is empty" in client.get("/runs/1").text


def test_a_run_that_is_stopped_before_matching_stores_nothing(town, dashboard, monkeypatch):
    asked, read_list = threading.Event(), draft.read_list
    monkeypatch.setattr(draft, "read_list", lambda *given: asked.wait(60) and read_list(*given))
    client = dashboard()
    url = start(client, upload(client, Path("list.csv")), maps=on_the_map(client))
    client.post(f"{url}/stop")
    asked.set()
    assert ended(client, url)["state"] == "stopped"
    assert len(client.get("/api/lists").json()) == 1


def test_old_uploads_go_unless_a_list_was_run_from_them(town, dashboard, home):
    client = dashboard()
    used, unused = (upload(client, Path("list.csv")) for _ in range(2))
    ended(client, start(client, used, maps=on_the_map(client)))
    for folder in (home / "uploads").iterdir():
        os.utime(folder, (0, 0))
    upload(client, Path("list.csv"))
    assert [client.get(f"/uploads/{one}").status_code for one in (used, unused)] == [200, 404]


def test_remote_work_is_shown_stopped_softly_and_carried_on(town, dashboard):
    houses = services.town(60)
    processes.write_list(houses)
    with services.Nominatim(houses, latency=0.02) as nominatim:
        processes.write_settings(nominatim, limits={"rate": "20/s"}, remote={"threads": 1, "batch_size": 2})
        client = dashboard()
        upload_id = upload(client, Path("list.csv"), "remote.csv")
        url = start(client, upload_id, maps=on_the_map(client))
        wait_until(lambda: nominatim.requests)
        assert client.post(f"/api/uploads/{upload_id}/run").status_code == 409
        wait_until(lambda: "Batches:" in client.get(url.removeprefix("/api")).text)
        assert client.post(f"{url}/stop").json()["state"] == "stopping"
        stopped = ended(client, url)
        assert stopped["state"] == "stopped"
        assert client.get(f"/api/lists/{stopped['list']}").json()["remote"]["pending"] > 0
        again = re.search(r'href="(/uploads/[^"]*)"', client.get(url.removeprefix("/api")).text)[1]
        assert f'value="{stopped["list"]}" selected' in client.get(unescape(again)).text
        carried = ended(client, start(client, upload_id, maps=on_the_map(client), replace=stopped["list"]))
    assert (carried["state"], nominatim.repeats) == ("finished", 0)
    assert client.get("/api/remote").json()["reply_seconds_by_hour"]["nominatim"]
    assert "Reply time by hour" in client.get(f"/lists/{carried['list']}").text
    assert 'etazh_batches{lane="default",source="nominatim",state="done"}' in client.get("/metrics").text


@pytest.mark.parametrize(
    ("filters", "ids"),
    [
        ({"q": "МИРА 1"}, ["matched"]),
        ({"q": "Мира дом 7"}, ["conflict"]),
        ({"q": "улица Мира 3-б"}, ["probable", "twin"]),
        ({"q": "Тула, Мира ул., д.3"}, ["probable", "twin"]),
        ({"q": "onerror"}, ["marked"]),
        ({"floors_from": 3, "floors_to": 5, "only": "stated", "status": ""}, ["matched", "marked"]),
        ({"floors_from": "", "floors_to": 3, "only": "stated"}, ["marked"]),
        ({"only": "unplaced", "status": "invalid"}, ["invalid"]),
        ({"q": "мира, 9"}, []),
        ({"q": "conflict"}, ["conflict"]),
        ({"q": "[*"}, []),
        ({"status": "probable"}, ["probable", "twin"]),
        ({"only": "conflict"}, ["conflict"]),
        ({"only": "stated", "floors": "4-"}, ["matched", "conflict"]),
        ({"size": 3, "page": 3}, ["invalid", "marked"]),
        ({"page": 9}, []),
    ],
)
def test_search_and_filters(town, dashboard, filters, ids):
    client = dashboard()
    assert [row["id"] for row in client.get("/api/lists/1/rows", params=filters).json()["rows"]] == ids
    assert client.get("/lists/1/rows", params=filters).status_code == 200


def test_a_search_takes_the_closest_reading_that_finds_anything(town, dashboard):
    streets = {
        "avenue": "Бор, пр-кт. Ленина, д. 7",
        "street": "Бор, ул. Ленина, 7 к2",
        "square": "Тула, пл. Соборная, 7",
    }
    run(town, rows={name: f"обл. Тульская, г. {address}" for name, address in streets.items()})
    client = dashboard()
    expected = {
        "проспект Ленина 7": ["avenue"],
        "переулок Ленина 7": ["avenue", "street"],
        "Ленина дом 7 корпус 2": ["street"],
        "Бор": ["avenue", "street"],
        "Собор": ["square"],
        "Тульская область": list(streets),
    }
    for query, ids in expected.items():
        assert [row["id"] for row in client.get("/api/lists/1/rows", params={"q": query}).json()["rows"]] == ids, query


@given(st.text(max_size=40) | st.lists(st.sampled_from(QUERY_PARTS)).map(" ".join))
def test_any_text_can_be_searched_for(query):
    rows = pl.DataFrame(
        {"address": list(ROWS.values()), "matched_address": pl.Series([None] * len(ROWS), dtype=pl.String)}
    )
    assert search(search_index(rows), query).len() == len(ROWS)


@pytest.mark.parametrize("filters", [{"status": "notfound"}, {"only": "all"}, {"floors_to": "x"}, {"point": "54"}])
def test_a_mistyped_filter_is_an_error(town, dashboard, filters):
    reply = dashboard().get("/api/lists/1/rows", params=filters)
    assert (reply.status_code, *filters) == (422, reply.json()["error"].split("“")[1].partition("”")[0])


def test_rows_at_one_point_are_counted_and_those_with_none_are_mentioned(town, dashboard, monkeypatch):
    run(town, rows={"none": "", **{str(number): f"г. Тула, ул. Садовая, {number}" for number in range(1, 31)}})
    client = dashboard()
    layers = client.get("/api/lists/1/map", params=TOWN | {"zoom": 16}).json()
    [point] = layers["points"]
    assert (point["count"], point["town"], point["building"]) == (30, True, False)
    assert client.get("/api/lists/1/rows", params={"point": f"{point['lat']},{point['lon']}"}).json()["total"] == 30
    assert "1 row has no point" in client.get("/lists/1/rows").text
    monkeypatch.setattr(map_layers, "MAX_POINTS", 0)
    assert client.get("/api/lists/1/map", params=TOWN | {"zoom": 5}).json()["points"] == [point]
    assert [(street["name"], len(street["line"])) for street in layers["streets"]] == [("улица Мира", 4)]


@pytest.mark.parametrize(
    ("address", "houses"), [("Мира 7", ["conflict"]), ("ул. Мира д 5", ["far five", "near five"]), ("?", [])]
)
def test_the_map_is_searched_by_address(town, dashboard, address, houses):
    found = dashboard().get("/api/lists/1/find", params={"q": address, "city": "Тула"}).json()
    assert {place["osm_id"] for place in found} == {town.ids[house] for house in houses}


def test_a_row_has_its_sources_tags_and_explanation(town, dashboard):
    client = dashboard()
    row = client.get(f"/api/lists/1/rows/{AT['conflict']}").json()
    assert [(said["source"], said["floors"]) for said in row["sources"]] == [("osm", 5), ("register", 10)]
    assert (row["own"]["адрес"], row["explanation"]["streets"]) == (ROWS["conflict"], ["улица Мира"])
    assert "building:levels" in client.get(f"/lists/1/rows/{AT['conflict']}").text
    assert [client.get(f"/lists/1/rows/{at}").status_code for at in range(10)] == [404, *[200] * len(ROWS), 404]


def test_the_map_groups_rows_from_afar_and_has_footprints_near_by(town, dashboard, monkeypatch):
    client = dashboard()
    near = client.get("/api/lists/1/map", params=TOWN | {"zoom": 16}).json()
    assert {building["osm_id"] for building in near["footprints"]} == set(town.ids.values())
    points = {point["position"]: (point["floors"], point["stated"]) for point in near["points"]}
    assert (points[AT["matched"]], points[AT["probable"]]) == ((5, True), (9, False))
    monkeypatch.setattr(map_layers, "MAX_POINTS", 2)
    far = client.get("/api/lists/1/map", params=TOWN | {"zoom": 5}).json()
    assert (far["points"], far["footprints"]) == ([], [])
    assert sum(group["count"] for group in far["groups"]) == near["rows"] == len(points) + 1  # the twins share one


def test_pages_do_without_a_map_that_is_gone(town, dashboard):
    client = dashboard()
    town.map.unlink()
    assert "not on this machine" in client.get(f"/lists/1/review?at={AT['ambiguous']}").text
    assert client.get("/api/lists/1/map", params=TOWN | {"zoom": 16}).json()["points"]


def test_decisions_are_undone_one_at_a_time(database, town, dashboard):
    client = dashboard()
    original = download(client)["probable"]
    assert decide(client, "probable", decision="accept").json()["floors"] == 9
    assert decide(client, "twin", floors=7).json()["floors_source"] == "correction"
    assert client.get("/api/lists/1/review").json()["positions"] == [AT["ambiguous"], AT["conflict"]]
    assert download(client)["probable"]["floors"] == 7
    undo = f"/api/lists/1/rows/{AT['probable']}/undo"
    assert [client.post(undo).json().get("floors") for _ in range(2)] == [9, None]
    assert client.post(undo).status_code == 409
    assert download(client)["probable"] | {"updated_at": None} == original | {"updated_at": None}


def test_the_list_in_memory_and_every_stored_list_follow_decisions(town, dashboard):
    run(town, "other.csv", {"same": ROWS["street"]})
    client, settings = dashboard(), load_settings()
    decide(client, "street", decision=town.ids["unnumbered"])
    decide(client, "ambiguous", decision=2, floors="4")
    decide(client, "matched", decision="reject")
    engine = open_store(settings)
    fresh = load_listing(engine, find_list(engine, "list.csv")).rows.drop("key")
    fresh = fresh.with_columns(note=word_notes(fresh["note"], ENGLISH)).to_dicts()
    assert client.get("/api/lists/1/rows").json()["rows"] == fresh
    wait_until(lambda: find_list(engine, "other.csv").summary["status"] == {"matched": 1})


def test_bad_decisions_are_refused(town, dashboard):
    client = dashboard()
    assert decide(client, "invalid", floors=5).status_code == 400
    assert decide(client, "probable").status_code == 400
    assert decide(client, "probable", floors=0).status_code == 400
    assert decide(client, "probable", floors=True).status_code == 422
    assert decide(client, "probable", floors=5, address=ROWS["matched"]).status_code == 409
    assert len(client.get("/api/lists/1/review").json()["positions"]) == 3


def test_what_the_command_line_does_shows_at_once(town, dashboard, etazh):
    client = dashboard()
    etazh("review", "import", write_rows("s.csv", [("address", "decision", "floors"), (ROWS["conflict"], "", 6)]))
    assert client.get(f"/api/lists/1/rows/{AT['conflict']}").json()["result"]["floors"] == 6
    run(town, rows={"only": ROWS["matched"]})
    assert client.get("/api/lists/1").json()["rows"] == 1


def test_the_sheet_goes_out_and_comes_back(town, dashboard):
    client = dashboard()
    sheet = pl.read_csv(io.BytesIO(client.get("/api/lists/1/review.csv").content))

    def send(floors):
        filled = sheet.with_columns(floors=pl.lit(floors)).write_csv().encode()
        return client.post("/api/lists/1/review", files={"file": ("sheet.csv", filled)}).json()

    assert send("many")["error"].startswith("sheet.csv: nothing was imported:\nrow 2: ")
    assert send(4).items() >= {"imported": 3, "repeated": 0}.items()
    assert client.get("/api/lists/1/review").json()["positions"] == [AT["probable"], AT["ambiguous"]]


def test_metrics_count_the_rows(town, dashboard):
    families = {family.name: family for family in text_string_to_metric_families(dashboard().get("/metrics").text)}
    by_status = {sample.labels["status"]: sample.value for sample in families["etazh_rows"].samples}
    assert (by_status["probable"], sum(by_status.values())) == (2, len(ROWS))
