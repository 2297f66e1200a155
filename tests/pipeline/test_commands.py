import json
import re
from pathlib import Path

import openpyxl
import polars as pl
import pytest
from typer.main import get_command

from etazh.cli.app import app
from etazh.model.frames import RESULT

ROOT = Path(__file__).parents[2]


def test_the_main_job(etazh, example, town, read, database, sql):
    done = etazh("run", example, "--osm", town, "-o", "out.csv")
    result, own = read("out.csv"), read(example)
    assert result.columns == [*own.columns, *RESULT]
    assert result.select("id", "Адрес").equals(own.select("id", "Адрес"))
    by_id = {row["id"]: row for row in result.to_dicts()}
    statuses = [by_id[f"{number:03}"]["status"] for number in (2, 10, 15, 16, 17, 19, 20)]
    assert statuses == ["matched", "ambiguous", "probable", "settlement", "street", "not_found", "invalid"]
    assert [by_id["002"][name] for name in ("floors", "floors_source", "floors_basis")] == ["9", "osm", "stated"]
    assert (by_id["008"]["floors"], by_id["008"]["height_m"], by_id["008"]["floors_basis"]) == (
        None,
        "7.0",
        "from_height",
    )
    assert result.filter(pl.col("status") == "matched")["floors_best"].null_count() == 0
    assert result.filter(pl.col("status") != "matched")["floors"].count() == 0
    assert by_id["021"]["Примечание"] == "'=1+1" and "OpenStreetMap" in by_id["001"]["attribution"]
    assert re.search(r"matched +25 +78.1%", done.stdout) and "with floors" in done.stdout and "out.csv" in done.stdout
    assert sql("SELECT id, floors FROM buildings WHERE position = 2") == [("002", 9)]

    etazh("export", "-o", "again.csv")
    assert Path("again.csv").read_bytes() == Path("out.csv").read_bytes()
    assert json.loads(etazh("status", "--json").stdout)["status"]["matched"] == 25
    stats = json.loads(etazh("stats", "--json").stdout)
    assert stats["floors_source"] == {"osm": result["floors"].count()} and stats["models"][0]["bands"]
    assert "Ярославская область" in etazh("stats").stdout


def test_the_default_result_is_a_workbook_beside_the_list(etazh, example, town):
    etazh("run", example, "--osm", town)
    sheet = openpyxl.load_workbook("addresses.etazh.xlsx").worksheets[0]
    assert (sheet.max_row, sheet["A2"].value, sheet["C22"].value, sheet["C22"].data_type) == (33, "001", "=1+1", "s")


def test_a_result_runs_again_as_a_list(etazh, example, town, read):
    etazh("run", example, "--osm", town, "-o", "first.csv")
    etazh("run", "first.csv", "--osm", town, "-o", "second.csv")
    assert read("second.csv").drop("updated_at").equals(read("first.csv").drop("updated_at"))


def test_lookup_explains_itself_on_the_maps_indexed_before(etazh, town):
    etazh("lookup", "Липоборск, Горького 5", code=2)
    etazh("index", town)
    text = etazh("lookup", "Липоборск ул им. М.Горького 5к2 кв 17", "--explain").stdout
    assert re.search(r"house +5 к2", text) and re.search(r"unused +кв 17", text)
    assert re.search(r"Горького, 5 \(way/\d+, floors: 5\)\n.*5 к2 .* <- chosen", text)
    assert json.loads(etazh("lookup", "Горького 5", "--city", "Липоборск", "--json").stdout)["floors"] == 5


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("missing.csv --osm {town}", "missing.csv"),
        ("empty.csv --osm {town}", "empty"),
        ("prices.csv --osm {town}", "address"),
        ("addresses.csv --osm missing.pbf", "missing.pbf"),
        ("addresses.csv --osm cut.osm", "cut.osm"),
        ("addresses.csv --osm {town} -o nowhere/out.csv", "nowhere"),
        ("addresses.csv --osm {town} -o addresses.csv", "replace an input"),
        ("addresses.csv --osm {town} -o out.pdf", ".csv"),
        ("addresses.csv --osm {town} --register missing.csv", "missing.csv"),
        ("addresses.csv --osm {town} --no-osm", "contradict"),
        ("addresses.csv --osm {town} --config typo.toml", "contcat: no such setting"),
    ],
)
def test_bad_input_gets_one_line_and_loses_nothing(etazh, example, town, arguments, cause):
    Path("empty.csv").touch()
    Path("prices.csv").write_text("item,price\ntea,5\n")
    Path("cut.osm").write_bytes(town.read_bytes()[:5000])
    Path("typo.toml").write_text('contcat = "ops@example.org"')
    before = {file: file.read_bytes() for file in Path().glob("*.*")}
    done = etazh("run", *(word.format(town=town) for word in arguments.split()), code=2)
    complaints = [line for line in done.stderr.splitlines() if not line[:4].isdigit()]
    assert len(complaints) == 1 and cause in complaints[0]
    assert {file: file.read_bytes() for file in Path().glob("*.*")} == before


def test_variables_outrank_the_file_and_unknown_ones_are_refused(etazh, monkeypatch, home):
    Path("etazh.toml").write_text('home = "elsewhere"')
    etazh("status")
    assert (home / "etazh.db").exists() and not Path("elsewhere").exists()
    monkeypatch.setenv("ETAZH_DATABSE_URL", "postgresql://user:secret@127.0.0.1/etazh")
    complaint = etazh("status", code=2).stderr
    assert "ETAZH_DATABSE_URL" in complaint and "secret" not in complaint


def test_every_command_and_flag_has_help_and_is_in_the_docs():
    docs = "\n".join(page.read_text(encoding="utf-8") for page in (ROOT / "docs").glob("*.md"))
    missing = []
    for name, command in get_command(app).commands.items():
        flags = [option for option in command.params if option.opts[0].startswith("-")]
        assert command.help and all(flag.help for flag in flags), name
        missing += [f"etazh {name}"] * (f"etazh {name}" not in docs)
        missing += [f"{name} {flag.opts[0]}" for flag in flags if not any(opt in docs for opt in flag.opts)]
    assert missing == []


def test_json_is_utf8_in_any_code_page(etazh, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    found = etazh("lookup", "Липоборск, Максима Горького 3", "--osm", ROOT / "examples/town.osm", "--json")
    assert json.loads(found.stdout)["address"] == "Липоборск, Максима Горького 3"
