"""What a stored list keeps, what a run changed in it, and renaming, deleting and forgetting."""

import json
import shutil
from pathlib import Path

import polars as pl
import pytest
import sqlalchemy as sa

import etazh as library
from etazh.errors import BadInput, Locked
from etazh.lanes.locks import lane_lock
from etazh.lanes.stopping import Stop
from etazh.messages import ENGLISH
from etazh.pipeline.export import export
from etazh.pipeline.job import Job, repeat
from etazh.pipeline.lists import delete_list, forget, rename_list
from etazh.pipeline.results import catch_up
from etazh.pipeline.run import run_list
from etazh.reporting import Reporter
from etazh.settings import load_settings
from etazh.store.answers import count_answers
from etazh.store.database import open_store, writing
from etazh.store.lists import all_lists, find_list
from etazh.store.remote_tables import answers
from etazh.store.results import changing_results
from etazh.store.schema import metadata
from etazh.tables.options import ReadOptions
from tests.remote import processes, services
from tests.review.test_decisions import Reviewer
from tests.review.town import AT, ROWS, draw_town, run, write_list, write_register, write_rows
from tests.servers import wait_until


def everything(engine):
    with engine.connect() as connection:
        return {name: connection.execute(table.select()).all() for name, table in metadata.tables.items()}


def ask(name, addresses):
    return run_list(Job(write_list(name, dict(enumerate(addresses))), no_osm=True), load_settings())


def add_answers(engine, keys, **fields):
    with writing(engine) as connection:
        connection.execute(
            answers.insert(), [{"key": key, "source": "2gis", "status": "matched", **fields} for key in keys]
        )


def test_an_export_under_other_settings_gives_the_same_result_and_writes_nothing(database):
    houses = services.town(6)
    write_rows("register.csv", [("адрес", "этажей"), (houses[0].address, 30)])
    with services.TwoGis(houses) as twogis:
        processes.write_settings(twogis, limits={"budget": "3/month"})
        ask("first.csv", [houses[0].address])
        settings = load_settings().model_copy(update={"merge_order": ("correction", "2gis", "register", "osm")})
        job = Job(
            write_list(rows={house.id: house.address for house in houses}),
            no_osm=True,
            registers=[Path("register.csv")],
        )
        ran = run_list(job, settings).published.table()
    assert (ran["floors_source"][0], (ran["status"] == "pending").sum()) == ("2gis", 3)
    Path("etazh.toml").unlink()
    engine = open_store(load_settings())
    before = everything(engine)
    assert export(engine, settings.home, None, Path("out.csv")).result.equals(ran)
    assert everything(engine) == before
    Reviewer().decide(2, floors=4)
    assert find_list(engine).summary["status"]["pending"] == 3


def test_a_list_is_repeated_with_its_own_sources_order_and_options(monkeypatch):
    town = draw_town("town.osm")
    source = write_rows("list.csv", [("адрес", "другой"), ("ул. Мира, 1", "ул. Мира, 7")])
    options = ReadOptions(address_columns=("другой",))
    job = Job(source, osm=[town.map], registers=[write_register()], city="Тула", options=options)
    first = run_list(job, load_settings()).published.result
    monkeypatch.setenv("ETAZH_MERGE_ORDER", '["osm"]')
    again = run_list(*repeat(find_list(open_store(load_settings())), load_settings()))
    assert first["floors"].to_list() == [10] and again.published.result.equals(first)

    class Warnings(list, Reporter):
        warn = list.append

    run_list(Job(source, osm=[town.map]), load_settings(), warnings := Warnings())
    assert "register.csv" in ENGLISH.word(warnings[0])


def test_answers_that_a_killed_run_left_behind_reach_the_export_and_then_the_store(database):
    houses = services.town(3)
    with services.TwoGis(houses) as twogis:
        processes.write_settings(twogis, limits={"budget": "1/month"})
        ask("list.csv", [house.address for house in houses])
    engine = open_store(load_settings())
    pending = Reviewer().listing.rows.filter(status="pending")["key"]
    add_answers(engine, pending, lat=54.0, lon=37.0, floors=7)
    assert library.export()["status"].to_list() == ["matched"] * 3
    changing_results(engine, catch_up)
    assert find_list(engine).summary["status"] == {"matched": 3}


def test_the_stored_result_follows_a_remote_run_and_outlasts_a_kill(database):
    houses = services.town(400)
    processes.write_list(houses)
    engine = open_store(load_settings())

    def matched():
        return sum(stored.summary["status"].get("matched", 0) for stored in all_lists(engine))

    with services.TwoGis(houses) as twogis, processes.Commands() as commands:
        processes.write_settings(twogis, limits={"rate": "4/s"}, remote={"batch_size": 2})
        running = commands.run()
        wait_until(matched, 120, "the first answers")
        running.kill()
        running.wait()
    changing_results(engine, catch_up)
    with engine.connect() as connection:
        in_view = connection.exec_driver_sql("SELECT count(*) FROM buildings WHERE status = 'matched'").scalar()
    assert matched() == in_view == count_answers(engine, "2gis") < len(houses)


def test_answers_reach_other_lists_only_for_one_house_in_one_place(database):
    houses = [*services.town(1), services.House("Садовая улица", "9", 54.5, 37.5, 2, town="Ольховка")]
    addresses = [house.address for house in houses]
    town = draw_town("town.osm")
    run(town, "offline.csv", dict(enumerate(addresses)))
    with services.TwoGis(houses) as twogis:
        processes.write_settings(twogis)
        for name, requests in (("first.csv", 2), ("first.csv", 2), ("second.csv", 3)):
            ask(name, addresses)
            assert len(twogis.requests) == requests
    assert Reviewer("offline.csv").listing.rows["floors_source"].to_list() == ["2gis", None]


def test_a_small_list_reads_only_its_own_answers(tmp_path):
    """Counted in steps of SQLite's virtual machine, which do not depend on the load."""
    town = draw_town("town.osm")
    run(town)
    steps = []

    def count(connection, _):
        connection.set_progress_handler(lambda: steps.append(100), 100)

    add_answers(open_store(load_settings()), (f"other {number}" for number in range(20_000)))
    sa.event.listen(sa.Engine, "connect", count)
    try:
        with services.TwoGis([]) as twogis:
            processes.write_settings(twogis)
            run(town)
    finally:
        sa.event.remove(sa.Engine, "connect", count)
    assert 0 < sum(steps) < 20_000


def files_of(database, home, request):
    if database == "sqlite":
        return list(home.glob("etazh.db*"))
    with open_store(load_settings()).connect() as connection:
        connection.exec_driver_sql("CHECKPOINT")
        oid = connection.exec_driver_sql("SELECT oid FROM pg_database WHERE datname = current_database()").scalar()
    return list((request.getfixturevalue("postgres").folder / f"data/base/{oid}").iterdir())


def test_forgetting_asks_first_and_leaves_nothing_readable(database, home, request, etazh):
    houses = [services.House("Садовая улица", str(at), 54, 37 + at / 100) for at in range(1, 5)]
    with services.TwoGis(houses) as twogis:
        processes.write_settings(twogis)
        for _ in range(2):
            ask("list.csv", [f"г. Тула, ул. Садовая, {number}" for number in (1, 2, 3, "4Б")])
    reviewer = Reviewer()
    reviewer.decide(4, "accept")
    mark = reviewer.row()["matched_address"].encode()
    assert mark not in Path("list.csv").read_bytes()

    def readable():
        return any(mark in file.read_bytes() for file in files_of(database, home, request))

    assert "--yes" in etazh("forget", "2gis", code=2).stderr
    assert readable() and reviewer.row()["floors"] == 5
    assert forget(reviewer.engine, "2gis").answers == 4
    assert not readable() and reviewer.listing.rows["lat"].count() == 0
    with pytest.raises(BadInput, match="no earlier result"):
        library.changes()


def test_a_renamed_list_keeps_its_decisions(database, etazh):
    town = draw_town("town.osm")
    run(town, rows={"a": "ул. Мира, 1"})
    run(town, "other.csv")
    Reviewer().decide(floors=8)
    etazh("rename", "list.csv", "Дома 01/2025")
    settings = load_settings()
    engine = open_store(settings)
    stored = find_list(engine, "Дома 01/2025")
    assert run_list(*repeat(stored, settings)).published.result["floors"].to_list() == [8]
    for name in (" ", "a\nb", "я" * 301, find_list(engine, "other.csv").name):
        with pytest.raises(BadInput):
            rename_list(engine, settings, stored, name)
    assert len(all_lists(engine)) == 2


def test_deleting_a_list_takes_its_upload_and_leaves_what_other_lists_share(database, home, etazh):
    town, settings = draw_town("town.osm"), load_settings()
    upload = home / "uploads" / "abc" / "file"
    upload.mkdir(parents=True)
    source = Path(shutil.copy(write_list(rows={"a": ROWS["probable"], "b": "ул. Мира, 1"}), upload))
    for name in ("one", "two"):
        run_list(Job(source, name=name, osm=[town.map]), settings)
    for position in (1, 2):
        Reviewer("one").decide(position, floors=8)
    engine = open_store(settings)
    assert "2 rows" in etazh("delete", "one", code=2).stderr
    with lane_lock(engine, settings, "default", "one", Stop()), pytest.raises(Locked):
        delete_list(engine, settings, find_list(engine, "one"))
    etazh("delete", "one", "--yes")
    assert source.exists() and Reviewer("two").listing.rows["decided"].to_list() == [True, False]
    delete_list(engine, settings, find_list(engine, "two"))
    left = {name: len(rows) for name, rows in everything(engine).items() if rows and name != "runs"}
    assert left == {"etazh_version": 1, "decisions": 1} and not upload.parent.exists()
    assert run(town)["probable"]["floors"] == 8


def test_a_run_says_what_changed_and_writes_old_and_new_values(etazh, read):
    run(draw_town("town.osm"))
    assert "no earlier result" in etazh("changes", code=2).stderr
    rows = {"new": ROWS["matched"], **ROWS, "street": "г. Тула, ул. Мира, 14"}
    del rows["conflict"]
    write_list(rows=rows)
    draw_town("town.osm", probable_floors=10)
    done = etazh("run", "list.csv", "--osm", "town.osm", "--register", "register.csv", "-o", "out.csv")
    assert "1 rows added, 1 removed, 3 changed" in done.stderr
    assert json.loads(etazh("changes", "--json", "-o", "changes.csv").stdout) == {
        "added": 1,
        "removed": 1,
        "changed": 3,
    }
    assert read("changes.csv").select("change", "id", "old_floors_best", "new_floors_best").filter(
        pl.col("id") != "street"
    ).rows() == [
        ("added", "new", None, "5"),
        ("changed", "probable", "9", "10"),
        ("changed", "twin", "9", "10"),
        ("removed", "conflict", "10", None),
    ]
    moved = library.changes().filter(id="street").row(0, named=True)
    assert (moved["row"], moved["old_address"], moved["new_status"]) == (AT["street"], ROWS["street"], "matched")
    etazh("changes", "--lang", "ru", "-o", "изменения.csv")
    russian = pl.read_csv("изменения.csv", separator=";")
    assert (russian["Изменение"][0], russian["Стало: Статус"][0]) == ("добавлена", "Найден")


def test_a_chosen_buildings_floors_stand_once_among_those_that_differ():
    town = draw_town("town.osm")
    run(town)
    Reviewer().decide(AT["conflict"], town.ids["conflict"])
    assert library.export()["note"][AT["conflict"] - 1].endswith("floors differ: register 10, osm 5")
