"""The same tests on SQLite and on PostgreSQL."""

import random
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import polars as pl
import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

import etazh
from etazh.errors import BadInput
from etazh.pipeline import local
from etazh.pipeline.export import export
from etazh.settings import load_settings
from etazh.store import bulk, database, results
from etazh.store.database import connect, migrate, open_store, revision, writing
from etazh.store.schema import HEAD, metadata, version

pytestmark = pytest.mark.usefixtures("database")


def save(path, rows):
    Path(path).parent.mkdir(exist_ok=True)
    addresses = [f"Липоборск, ул. Горького, {house}" for _, house in rows]
    pl.DataFrame({"id": [row_id for row_id, _ in rows], "address": addresses}).write_csv(path)
    return path


def test_a_second_run_updates_drops_and_never_doubles(example, town, sql):
    first = etazh.enrich(save("list.csv", [("a", 1), ("b", 2), ("b", 3), ("c", 4), ("d", 5)]), osm=town)
    while time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()) == first["updated_at"][0]:
        time.sleep(0.05)
    second = etazh.enrich(save("list.csv", [("new", 6), ("a", 1), ("b", 2), ("b", "5к2")]), osm=town)
    assert sql("SELECT position, id, floors FROM buildings ORDER BY position") == [
        (1, "new", 5),
        (2, "a", 5),
        (3, "b", 5),
        (4, "b", 9),
    ]
    assert (second["updated_at"] == first["updated_at"][0]).to_list() == [False, True, True, False]


def test_lists_with_the_same_file_name_and_ids_stay_apart(example, town, sql):
    etazh.enrich(save("one/list.csv", [("1", 5)]), osm=town)
    etazh.enrich(save("two/list.csv", [("1", "5к2")]), osm=town)
    assert [
        (Path(name).parent.name, floors) for name, floors in sql("SELECT list, floors FROM buildings ORDER BY list")
    ] == [
        ("one", 5),
        ("two", 9),
    ]


def test_any_text_is_stored_as_text(example, town, sql):
    texts = ["'); DROP TABLE results; --", 'a "b",\\.\n\\N', "nul\0byte", ""]
    etazh.enrich(pl.DataFrame({"address": ["Липоборск, Речная ул., 1"] * 4, "id": texts}), osm=town, name="odd")
    stored = [text for (text,) in sql("SELECT id FROM buildings ORDER BY position")]
    assert stored[:2] == texts[:2] and len(stored) == 4


def test_the_migrations_build_the_declared_schema():
    engine = connect(load_settings())
    with writing(engine) as connection:
        migrate(connection)
        context = MigrationContext.configure(connection, opts={"version_table": version.name})
        differences = [one for one in compare_metadata(context, metadata) if version.name not in str(one)]
        assert (differences, revision(connection)) == ([], HEAD)
        assert sa.inspect(connection).get_view_names() == ["buildings"]


def test_a_newer_store_is_refused_and_left_alone():
    with writing(open_store(load_settings())) as connection:
        connection.execute(version.update().values(version_num="9999"))
    with pytest.raises(BadInput, match="newer etazh"):
        open_store(load_settings())


def test_several_processes_may_create_the_tables_at_once(etazh):
    with ThreadPoolExecutor(4) as pool:
        assert all("No list" in done.stdout for done in pool.map(etazh, ["status"] * 4))


def test_a_new_sqlite_file_may_be_opened_from_many_threads_at_once(tmp_path, monkeypatch):
    together = threading.Barrier(4)

    def opened(settings):
        engine = connect(settings)
        together.wait()
        with engine.connect() as connection:
            mode = connection.exec_driver_sql("PRAGMA journal_mode").scalar()
        engine.dispose()
        return mode

    with ThreadPoolExecutor(4) as pool:
        for attempt in range(20):
            monkeypatch.setenv("ETAZH_DATABASE_URL", f"sqlite:///{tmp_path / str(attempt)}.db")
            assert list(pool.map(opened, [load_settings()] * 4)) == ["wal"] * 4


def test_a_full_sqlite_database_is_reported_as_such_and_keeps_its_list(town, monkeypatch, tmp_path, sql):
    monkeypatch.setenv("ETAZH_DATABASE_URL", f"sqlite:///{tmp_path / 'small.db'}")
    etazh.enrich(save("list.csv", [("a", 1)]), osm=town)
    monkeypatch.setattr(database, "_tune_sqlite", lambda connection, _: connection.execute("PRAGMA max_page_count=60"))
    with pytest.raises(sa.exc.OperationalError, match="disk is full"):
        etazh.enrich(save("list.csv", [(str(row), 1) for row in range(20_000)]), osm=town)
    assert sql("SELECT id FROM buildings") == [("a",)]


def test_kill_at_any_moment_and_the_same_command_finishes(etazh, town, read, sql):
    chance = random.Random(1)
    save("list.csv", [(str(number), number % 30 + 1) for number in range(30_000)])
    arguments = ["run", "list.csv", "--osm", str(town), "-o", "out.csv"]
    for step in ("Reading town", "Placing", "Learning", "Matching", "Saving", "Saving"):
        with subprocess.Popen([sys.executable, "-m", "etazh", *arguments], stderr=subprocess.PIPE, text=True) as run:
            next((line for line in run.stderr if step in line), None)
            time.sleep(chance.uniform(0, 0.25 if step == "Saving" else 0.02))
            run.kill()
        assert sql("SELECT count(*) FROM buildings") in ([(0,)], [(30_000,)])
        assert not Path("out.csv").exists() or read("out.csv").height == 30_000
    etazh(*arguments)
    assert read("out.csv")["id"].to_list() == [str(number) for number in range(30_000)]
    assert sql("SELECT count(*), count(DISTINCT id) FROM buildings WHERE status = 'matched'") == [(20_000, 20_000)]
    assert [file.name for file in Path().glob("*out.csv*")] == ["out.csv"]


@pytest.mark.parametrize("count", [1, 49, 50, 51, 137])
def test_a_list_of_several_pages_is_stored_whole_and_in_order(example, town, sql, monkeypatch, count):
    monkeypatch.setattr(results, "PAGE_ROWS", 50)
    monkeypatch.setattr(bulk, "ROWS_AT_ONCE", 40)
    monkeypatch.setattr(local, "PIECE_ROWS", 30)
    chance = random.Random(count)
    for rows in (200, count):
        ran = etazh.enrich(save("list.csv", [(str(row), chance.randint(1, 30)) for row in range(rows)]), osm=town)
    columns = ["id", "address", "status", "lat", "floors", "note"]
    assert sql(f"SELECT {', '.join(columns)} FROM buildings ORDER BY position") == ran.select(columns).rows()
    export(open_store(load_settings()), load_settings().home, None, Path("out.parquet"))
    assert pl.read_parquet("out.parquet").drop("geometry").equals(ran)
    assert all(row["address"].endswith(row["matched_address"].split()[-1]) for row in ran.filter(score=1).to_dicts())
