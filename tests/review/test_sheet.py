"""The review sheet, through the command line."""

import csv
from pathlib import Path

import openpyxl
import pytest
import sqlalchemy as sa
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from etazh.cli.app import app
from etazh.errors import BadInput
from etazh.pipeline.job import Job
from etazh.pipeline.run import run_list
from etazh.review.verdicts import Verdict, read_verdict
from etazh.settings import load_settings
from etazh.store.database import open_store
from tests.drawing import Drawing
from tests.remote import processes, services
from tests.review.town import ROWS, draw_town, run, write_rows

HEADER = ("address", "decision", "floors")


def review(*arguments):
    return CliRunner().invoke(app, ["review", *map(str, arguments)], catch_exceptions=False).output


def exported():
    review("export", "-o", "sheet.csv")
    with Path("sheet.csv").open(encoding="utf-8-sig", newline="") as file:
        return {line["id"]: line for line in csv.DictReader(file)}


def fill(*lines):
    return review("import", write_rows("filled.csv", [HEADER, *lines]))


def stored(name="list.csv"):
    """What someone who queries the database sees."""
    engine = open_store(load_settings())
    with engine.connect() as connection:
        rows = connection.execute(sa.text("SELECT * FROM buildings")).mappings().all()
    engine.dispose()
    return {row["id"]: row for row in rows if Path(row["list"]).name == name}


def brief(row):
    return row["status"], row["floors"], row["floors_source"], row["point_source"]


def test_the_queue_has_each_doubtful_address_once(town):
    sheet = exported()
    assert list(sheet) == ["probable", "ambiguous", "conflict"]
    assert set(sheet["ambiguous"]["candidate_ids"].split()) == {town.ids["near five"], town.ids["far five"]}
    assert sheet["probable"]["candidates"] == "1) Тула, улица Мира, 3 (floors: 9)"


@pytest.mark.parametrize("name", ["sheet.csv", "sheet.xlsx"])
def test_an_untouched_sheet_decides_nothing(town, name):
    before = stored()
    review("export", "-o", name)
    assert "Imported 0 decisions" in review("import", name)
    assert stored() == before


def test_a_workbook_is_filled_in_and_imported(database, town, etazh):
    far = exported()["ambiguous"]["candidate_ids"].split().index(town.ids["far five"]) + 1
    etazh("review", "export", "-o", "sheet.xlsx")
    book = openpyxl.load_workbook("sheet.xlsx")
    book.active["D2"], book.active["D3"], book.active["E4"] = " Да ", far, 6
    book.save("sheet.xlsx")
    assert "Imported 3 decisions" in etazh("review", "import", "sheet.xlsx").stdout
    rows = stored()
    assert brief(rows["probable"]) == brief(rows["twin"]) == ("matched", 9, "osm", "correction")
    assert brief(rows["ambiguous"]) == ("matched", 12, "osm", "correction")
    assert brief(rows["conflict"]) == ("matched", 6, "correction", "osm")
    assert "Imported 0 decisions; 3 more were in force already" in review("import", "sheet.xlsx")
    assert exported() == {}
    assert "Imported 0 decisions" in review("import", "sheet.csv")


def test_a_sorted_sheet_saved_by_russian_excel(town):
    sheet = exported()
    sheet["probable"]["decision"], sheet["conflict"]["floors"] = "нет", "8,0"
    with Path("saved.csv").open("w", encoding="cp1251", newline="") as file:
        writer = csv.DictWriter(file, sheet["probable"], delimiter=";")
        writer.writeheader()
        writer.writerows(reversed(sheet.values()))
    review("import", "saved.csv")
    assert brief(stored()["probable"]) == ("not_found", None, None, None)
    assert stored()["probable"]["floors_best"] is None
    assert stored()["conflict"]["floors"] == 8


def test_any_row_can_get_any_building_and_a_conflict_can_be_accepted(town):
    link = f"https://www.openstreetmap.org/{town.ids['unnumbered']}#map=19/54.2/37.6"
    fill((ROWS["street"], link, ""), (ROWS["conflict"], "accept", ""))
    rows = stored()
    assert (rows["street"]["osm_id"], rows["street"]["floors"]) == (town.ids["unnumbered"], 16)
    assert brief(rows["conflict"])[:3] == ("matched", 10, "correction")


def test_floors_typed_for_one_building_do_not_pass_to_another(town):
    fill((ROWS["ambiguous"], town.ids["near five"], 3))
    assert stored()["ambiguous"]["floors"] == 3
    fill((ROWS["ambiguous"], town.ids["far five"], ""))
    assert stored()["ambiguous"]["floors"] == 12
    fill((ROWS["matched"], "", 4))
    fill((ROWS["matched"], "reject", ""))
    assert stored()["matched"]["floors"] is None


def test_bad_cells_are_refused_by_row_and_nothing_is_applied(town):
    before = stored()
    with pytest.raises(BadInput) as refusal:
        fill(
            (ROWS["probable"], "accept", ""),
            (),
            (ROWS["conflict"], "", "5.5"),
            (ROWS["ambiguous"], "accept", ""),
            (ROWS["ambiguous"], "3", ""),
            (ROWS["street"], "way/999999", ""),
            (ROWS["matched"], "maybe", ""),
            ("г. Тула, ул. Мира, 1000", "", "5"),
            (ROWS["twin"], "reject", ""),
            ("", "", "5"),
        )
    message = str(refusal.value)
    assert message.startswith("filled.csv: nothing was imported; row 4: floors must be a whole number")
    for fault in ("5: there is no one", "6: there is no candidate 3", "7: way/999999 is not", "8: the decision must"):
        assert f"row {fault}" in message
    for fault in ("9: the list has no such", "10: it contradicts row 2", "11: the list has no such"):
        assert f"row {fault}" in message
    assert stored() == before
    assert len(exported()) == 3


def test_another_table_is_refused(town, etazh):
    assert "this is not a review sheet" in etazh("review", "import", "list.csv", code=2).stderr
    assert "would replace an input" in etazh("review", "export", "-o", "list.csv", code=2).stderr


def test_a_sheet_goes_only_into_its_own_list_where_the_same_text_may_mean_another_house(town):
    rows = {"townless": "ул. Мира, 5"}
    run(town, "first.csv", rows)
    line = exported()["townless"] | {"floors": "4"}
    sheet = write_rows("filled.csv", [line.keys(), line.values()])
    run(town, "second.csv", rows)
    with pytest.raises(BadInput, match=r"exported from the list .*first\.csv"):
        review("import", sheet)
    with pytest.raises(BadInput, match="not been imported"):
        review("export", "-o", sheet)
    review("import", sheet, "--name", "first.csv")
    assert "Wrote" in review("export", "-o", sheet)
    assert [stored(name)["townless"]["floors"] for name in ("first.csv", "second.csv")] == [4, None]


@pytest.mark.parametrize("decision", ["1", "reject"])
def test_a_number_or_a_rejection_is_refused_once_the_candidates_have_changed(town, decision):
    line = exported()["ambiguous"] | {"decision": decision}
    run(draw_town("town.osm", second_five=False))
    with pytest.raises(BadInput, match="row 2: its candidates have changed"):
        review("import", write_rows("filled.csv", [line.keys(), line.values()]))


def test_a_decision_reaches_every_list_and_outlives_runs_and_maps(town):
    run(town, "other.csv", {"same": "г. Тула, Мира ул., д. 3 Б"})
    review("import", "--name", "list.csv", write_rows("filled.csv", [HEADER, (ROWS["probable"], "accept", "")]))
    assert brief(stored("other.csv")["same"]) == ("matched", 9, "osm", "correction")
    assert brief(run(draw_town("town.osm", probable_floors=10))["probable"]) == ("matched", 10, "osm", "correction")


def test_a_changed_address_reopens_its_row(town):
    fill((ROWS["probable"], "accept", "4"))
    rows = run(town, rows=ROWS | {"probable": "г. Тула, ул. Мира, 3В"})
    assert (rows["probable"]["status"], rows["probable"]["floors"], rows["twin"]["floors"]) == ("probable", None, 4)
    assert "probable" in exported()


def test_without_the_map_only_its_buildings_cannot_be_chosen(town):
    town.map.unlink()
    assert "улица Мира, 5" in exported()["ambiguous"]["candidates"]
    with pytest.raises(BadInput, match="the maps are not on this machine"):
        fill((ROWS["ambiguous"], "1", ""))
    assert "Imported 2" in fill((ROWS["ambiguous"], "", "4"), (ROWS["probable"], "accept", ""))


@given(st.text(max_size=12) | st.from_regex(r"\A-?\d{1,7}([.,]\d)?\Z"), st.text("0123456789.,- ²٣e", max_size=5))
def test_any_cell_is_a_sound_verdict_or_is_refused(choice, floors):
    try:
        verdict = read_verdict(choice, floors)
    except BadInput:
        assert choice.strip() or floors.strip()
        return
    verdict = verdict or Verdict(None, None)
    assert (verdict.choice is None) == (not choice.strip())
    assert 1 <= verdict.floors <= 110 if floors.strip() else verdict.floors is None


def test_a_register_follows_the_address_and_not_a_rejected_building():
    town = Drawing()
    town.place("Тула", 0, 0, "city", size=4000)
    town.house(0, 0, "улица Мира", "14/9", addr_street2="улица Труда")
    town.house(90, 0, "улица Мира", "7")
    corner, exact = "г. Тула, ул. Труда, 9/14", ROWS["conflict"]
    register = write_rows("register.csv", [("адрес", "этажей"), ("г. Тула, ул. Мира, 14/9", 8), (exact, 10)])
    source = write_rows("list.csv", [("id", "адрес"), ("corner", corner), ("exact", exact)])
    run_list(Job(source, osm=[town.save("town.osm")], registers=[register]), load_settings())
    assert [row["floors"] for row in stored().values()] == [8, 10]
    fill((corner, "reject", ""), (exact, "reject", ""))
    assert (stored()["corner"]["floors"], stored()["exact"]["floors"]) == (None, 10)


def test_an_accepted_answer_of_2gis_is_not_credited_to_the_map():
    house = services.town(1)[0]
    with services.TwoGis([house]) as twogis:
        processes.write_settings(twogis)
        source = write_rows("list.csv", [("id", "адрес"), ("a", f"{house.address}Б")])
        run_list(Job(source, no_osm=True), load_settings())
    assert exported()["a"]["status"] == "probable"
    fill((f"{house.address}Б", "accept", ""))
    assert brief(stored()["a"]) == ("matched", house.floors, "correction", "correction")


def test_forgetting_2gis_takes_its_data_out_of_decisions_and_keeps_typed_floors(database, etazh):
    addresses = [f"{house.address}Б" for house in services.town(3)]
    with services.TwoGis(services.town(3)) as twogis:
        processes.write_settings(twogis)
        source = write_rows("list.csv", [("id", "адрес"), *zip("abc", addresses, strict=True)])
        run_list(Job(source, no_osm=True), load_settings())
    fill((addresses[0], "", 40), (addresses[2], "reject", ""))
    fill((addresses[0], "", 41), (addresses[1], "accept", ""))
    fill((addresses[0], "accept", ""), (addresses[2], "1", ""))
    assert [row["status"] for row in stored().values()] == ["matched"] * 3
    assert "decisions on 3 addresses" in etazh("forget", "2gis", "--yes").stdout
    assert {name: brief(row) for name, row in stored().items()} == {
        "a": ("pending", 41, "correction", None),
        "b": ("pending", None, None, None),
        "c": ("pending", None, None, None),
    }


def test_a_picked_building_ranks_as_the_map_does_and_settles_the_conflict(town):
    fill((ROWS["conflict"], "1", ""))
    assert brief(stored()["conflict"]) == brief(run(town)["conflict"]) == ("matched", 10, "register", "correction")
    assert "conflict" not in exported()


def test_a_decision_is_undone_by_its_address(town):
    fill((ROWS["probable"], "accept", ""))
    review("undo", ROWS["twin"])
    assert brief(stored()["probable"]) == ("probable", None, None, "osm")
    with pytest.raises(BadInput, match="no decision on this address"):
        review("undo", ROWS["twin"])
