"""A store written by the first release, which is taken from the project's history and run, opens whole."""

import io
import json
import os
import subprocess
import sys
import tarfile
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from etazh.errors import BadInput
from etazh.pipeline.corrections import take_back_by_address
from etazh.pipeline.export import export
from etazh.pipeline.job import Job, repeat
from etazh.pipeline.lists import delete_list
from etazh.pipeline.run import run_list
from etazh.review.cases import load_cases
from etazh.review.listing import load_listing
from etazh.settings import load_settings
from etazh.store.database import connect, open_store
from etazh.store.lists import find_list
from etazh.web.starting import SourceChanges, run_again
from etazh.web.state import AppState
from tests.remote import processes, services
from tests.review.town import AT, ROWS, draw_town, write_list, write_register, write_rows
from tests.servers import wait_until

FIRST_RELEASE = "e76a158"
SCHOOL, NO_NUMBER, TOWNLESS = "г. Тула, ул. Мира, школа", "г. Тула, ул. Мира, б/н", "ул. Мира, 1"


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    """Runs commands of the first release, all in one process."""
    archive = subprocess.run(
        ["git", "archive", FIRST_RELEASE, "src"], cwd=Path(__file__).parents[2], capture_output=True
    )
    if archive.returncode:
        pytest.skip("the checkout has no history")
    folder = tmp_path_factory.mktemp("released")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")

    def call(*commands):
        program = f"""
import etazh
from etazh.cli.app import app
assert etazh.__file__.startswith({str(folder)!r})
for command in {commands!r}:
    try:
        app(command.split(), standalone_mode=False)
    except etazh.EtazhError as error:
        assert error.exit_code != 2, error
"""
        subprocess.run(
            [sys.executable, "-c", program], env=os.environ | {"PYTHONPATH": str(folder / "src")}, check=True
        )

    return call


def view(engine):
    with engine.connect() as connection:
        return connection.exec_driver_sql("SELECT * FROM buildings ORDER BY list, position").all()


def migrated():
    """The store, once it is seen that opening it leaves the view's released columns as they were."""
    before = view(connect(load_settings()))
    engine = open_store(load_settings())
    assert [row[: len(before[0])] for row in view(engine)] == list(map(tuple, before))
    return engine


def exported(engine, name):
    export(engine, load_settings().home, name, Path("new.csv"))
    return pl.read_csv("new.csv", infer_schema=False)


def test_lists_and_decisions_are_kept(database, released):
    town = draw_town("town.osm")
    write_list(
        rows=ROWS | {"marked": "г. Тула, ул. Мира, 14", "school": SCHOOL, "no number": NO_NUMBER, "townless": TOWNLESS}
    )
    write_list("gone.csv", {"a": "г. Тула, ул. Мира, 77"})
    write_register()
    header = ("address", "decision", "floors")
    write_rows("first.csv", [header, (ROWS["probable"], "accept", ""), (SCHOOL, "", 3), (TOWNLESS, "", 6)])
    write_rows("second.csv", [header, (ROWS["probable"], "", 10), (ROWS["street"], town.ids["unnumbered"], "")])
    write_rows("third.csv", [header, ("г. Тула, ул. Мира, 77", "", 17)])
    Path("order.toml").write_text('merge_order = ["osm", "register"]', encoding="utf-8")
    released(
        "run gone.csv --name gone --osm town.osm -o gone.out.csv",
        "review import third.csv",
        "run register.csv --name gone --osm town.osm -o gone.out.csv",
        "run list.csv --osm town.osm --register register.csv -o old.csv --config order.toml",
        "review import first.csv --config order.toml",
        "review import second.csv --config order.toml",
        "export -o old.csv --config order.toml",
    )
    engine, old = migrated(), pl.read_csv("old.csv", infer_schema=False)
    own_rows = pl.col("id") != "no number"  # it had the school's correction
    assert_frame_equal(exported(engine, "list.csv").select(old.columns).filter(own_rows), old.filter(own_rows))

    stored = find_list(engine, "list.csv")
    listing = load_listing(engine, stored)
    assert listing.queue.to_list() == [AT["ambiguous"], AT["conflict"]]
    (case,) = load_cases(engine, listing, [AT["ambiguous"]], None)
    assert [one["matched_address"] for one in case.candidates] == ["Тула, улица Мира, 5"] * 2

    again = run_list(*repeat(stored, load_settings())).published.result
    assert again["floors"].to_list() == [5, 10, None, 5, 16, 10, None, 3, 3, None, 6]
    assert "register 10" in again["note"][AT["conflict"] - 1]
    take_back_by_address(engine, ROWS["twin"], None)
    assert exported(engine, "list.csv")["floors"][AT["probable"] - 1] == "9"
    job, settings = repeat(find_list(engine, "gone"), load_settings())
    write_list("register.csv", {"a": "Тула, Мира ул., д. 77"})
    assert run_list(job, settings).published.result["floors"].to_list() == [17]


def test_answers_are_kept_and_not_asked_again(database, released):
    houses = services.town(6)
    houses[0] = services.House("Садовая улица", "9", 54.5, 37.5, 2, town="Ольховка")
    write_list(rows={at: house.address + "Б" * (at == 1) for at, house in enumerate(houses)})
    with services.TwoGis(houses) as twogis:
        processes.write_settings(twogis, limits={"budget": "4/month"})
        released("run list.csv --no-osm -o old.csv")
        settings_file = Path("etazh.toml").rename("elsewhere.toml")
        engine, old = migrated(), pl.read_csv("old.csv", infer_schema=False)
        assert old["status"].value_counts().sort("status").rows() == [("matched", 3), ("pending", 2), ("probable", 1)]
        kept = [name for name in old.columns if name != "attribution"]
        assert_frame_equal(exported(engine, None).select(kept), old.select(kept))
        settings_file.unlink()
        processes.write_settings(twogis)
        result = run_list(*repeat(find_list(engine), load_settings())).published.result
    assert (len(twogis.requests), result["remote"].to_list()) == (6, ["done"] * 6)


def test_an_uploaded_list_keeps_the_choices_that_lay_beside_its_file(released):
    draw_town("town.osm")
    Path("upload/file").mkdir(parents=True)
    write_list("upload/file/list.csv", {"a": TOWNLESS})
    choices = dict.fromkeys(("sheet", "header_row", "id_column", "encoding", "delimiter"))
    Path("upload/choices.json").write_text(json.dumps(choices | {"city": "Тула", "address_columns": ["адрес"]}))
    command = "run upload/file/list.csv --osm town.osm -o old.csv"
    released(f"{command} --name earlier --city Омск", f"{command} --city Тула")
    engine = migrated()
    job, _ = repeat(find_list(engine), load_settings())
    assert (job.city, job.options.address_columns) == ("Тула", ("адрес",))
    assert find_list(engine, "earlier").setup.city is None


def test_a_list_is_not_run_again_without_the_town_or_the_column_that_it_had(released):
    draw_town("town.osm")
    write_rows("list.csv", [("адрес", "склад"), (TOWNLESS, ROWS["conflict"])])
    flags = {"town": "--city Тула", "column": "--address-column склад", "plain": ""}
    released(*(f"run list.csv --osm town.osm -o old.csv --name {name} {flag}" for name, flag in flags.items()))
    state = AppState(load_settings())
    for name in ("town", "column"):
        with pytest.raises(BadInput, match="earlier version"):
            run_again(state, find_list(state.engine, name), SourceChanges())
    run = run_again(state, find_list(state.engine, "plain"), SourceChanges())
    wait_until(lambda: run.ended)
    assert (run.state, find_list(state.engine, "plain").setup.inferred) == ("finished", False)
    state.close()


@pytest.mark.parametrize("by_the_release", [True, False])
def test_a_deleted_lists_id_is_not_given_out_again(released, by_the_release):
    job, settings = Job(write_list(), osm=[draw_town("town.osm").map]), load_settings()
    if by_the_release:
        released("run list.csv --osm town.osm -o old.csv")
    run_list(job, settings)
    deleted = find_list(engine := open_store(settings))
    delete_list(engine, settings, deleted)
    run_list(job, settings)
    assert find_list(engine).id > deleted.id
