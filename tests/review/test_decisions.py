"""Which lists a decision holds for, and that none overwrites another unseen. On SQLite and on PostgreSQL."""

import json
import random
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import openpyxl
import pytest

from etazh.atlas.cache import open_atlas
from etazh.errors import BadInput, Stale
from etazh.messages import ENGLISH, Language
from etazh.pipeline import corrections
from etazh.pipeline.corrections import export_queue, import_sheet, record_verdict, take_back, take_back_import
from etazh.pipeline.export import export
from etazh.pipeline.job import Job
from etazh.pipeline.run import run_list
from etazh.review.cases import buildings, load_cases
from etazh.review.listing import DOUBTFUL, load_listing
from etazh.review.verdicts import read_verdict
from etazh.settings import load_settings
from etazh.store.database import open_store
from etazh.store.lists import find_list
from tests.drawing import Drawing
from tests.review.town import AT, ROWS, draw_town, run, write_list, write_rows

ANSWER = ("status", "lat", "floors", "floors_source", "floors_estimate", "floors_low", "region", "settlement", "osm_id")


class Reviewer:
    """One window on a list."""

    def __init__(self, name="list.csv"):
        self.settings = load_settings()
        self.engine, self.name = open_store(self.settings), name

    @property
    def listing(self):
        return load_listing(self.engine, find_list(self.engine, self.name))

    def row(self, position=1):
        return self.listing.rows.row(position - 1, named=True)

    def version(self, position):
        return load_cases(self.engine, self.listing, [position], None)[0].version

    def decide(self, position=1, choice="", floors="", version=None):
        verdict = read_verdict(choice, str(floors))
        return record_verdict(self.engine, self.settings.home, self.listing, position, verdict, version)

    def undo(self, position, decision):
        take_back(self.engine, self.listing, position, decision.id)

    def export(self, out="sheet.xlsx", language=ENGLISH, **options):
        export_queue(self.engine, self.listing, None, Path(out), language, **options)
        return out

    def load(self, sheet="sheet.xlsx"):
        return import_sheet(self.engine, self.settings.home, self.listing, Path(sheet))


def edit(path="sheet.xlsx", **cells):
    """The sheet's rows 2 to 4 are the probable, the ambiguous and the conflicting one; D is decision, E floors."""
    book = openpyxl.load_workbook(path)
    for cell, value in cells.items():
        book.active[cell] = value
    book.save(path)


def run_on(map_file, name, *addresses):
    run_list(Job(write_list(name, dict(enumerate(addresses))), osm=[map_file]), load_settings())
    return Reviewer(name)


def draw_place(name, kind, x, floors):
    town = Drawing()
    town.place(name, x, 0, kind, size=2000)
    town.house(x, 0, "улица Мира", "5", levels=floors)
    return town.save(f"{name}{x}.osm")


@pytest.mark.parametrize("text", ["ул. Мира, 5", "д. Ольховка, ул. Мира, 5", "Ольховка, ул. Мира, 5"])
def test_a_decision_does_not_reach_a_namesake_on_another_map(database, text):
    here, far = draw_place("Ольховка", "village", 0, 2), draw_place("Ольховка", "village", 300_000, 3)
    first, second = run_on(here, "first.csv", text), run_on(far, "second.csv", text)
    first.decide(floors=9)
    assert (first.row()["floors"], second.row()["decided"]) == (9, False)
    assert not run_on(far, "third.csv", text).row()["decided"]
    assert run_on(here, "first.csv", text).row()["floors"] == 9


@pytest.mark.parametrize(
    ("text", "crosses"),
    [
        ("д. Ольховка, ул. Мира, 5", True),
        ("Тульская обл., Венёвский р-н, д. Берёзовка, 9", True),
        ("Тульская обл., д. Берёзовка, 9", False),
        ("ул. Мира, 5", False),
        ("г. Тула, ул. Мира, школа", False),
    ],
)
def test_a_decision_crosses_lists_only_for_one_house_in_one_place(text, crosses):
    village = draw_place("Ольховка", "village", 0, 2)
    first, second = run_on(village, "first.csv", text), run_on(village, "second.csv", text)
    first.decide(floors=9)
    assert (first.row()["floors"], second.row()["decided"]) == (9, crosses)


def test_with_no_house_number_a_decision_belongs_to_its_text(database, town):
    texts = ["г. Тула, ул. Мира, школа", "г. Тула, ул. Мира, б/н", "г. Тула, ул. Мира", "г. Тула, ул. Мира,  школа "]
    reviewer = run_on(town.map, "other.csv", *texts)
    reviewer.decide(floors=3)
    assert reviewer.listing.rows["floors"].to_list() == [3, None, None, 3]


@pytest.mark.parametrize("name", ["Октябрьский", "Пушкино"])
def test_a_decision_does_not_reach_another_village_named_like_a_large_town(name):
    text, here, far = f"{name}, ул. Мира, 5", draw_place(name, "village", 0, 2), draw_place(name, "village", 300_000, 3)
    first, second, third = (run_on(one, f"{at}.csv", text) for at, one in enumerate([here, far, here]))
    first.decide(floors=9)
    assert [reviewer.row()["floors"] for reviewer in (first, second, third)] == [9, 3, 9]


@pytest.mark.parametrize(
    ("text", "other", "shared"),
    [
        ("300000, ул. Мира, 5", "644000, ул. Мира, 5", False),
        ("301320, д. Ольховка, 9", "д. Ольховка, 9, 646000", False),
        ("г. Тула, Центральный р-н, д. 5", "г. Тула, Советский р-н, д. 5", False),
        ("г. Тула, Центральный р-н, ул. Мира, 5", "г. Тула, Советский р-н, ул. Мира, 5", False),
        ("300001, г. Тула, ул. Мира, 5", "300041, г. Тула, ул. Мира, 5", False),
        ("г. Тула, Центральный р-н, ул. Мира, 5", "Тула, Мира ул., 5", True),
        ("г. Тула, Центральный р-н, ул. Мира, 1", "г. Тула, Советский р-н, ул. Мира, 1", True),
        ("300000, ул. Мира, 5", "улица Мира дом 5, 300000", True),
        ("300000, г. Тула, ул. Мира, 1", "Тула, ул. Мира, 1", True),
        ("Зеленоград, корп. 1205", "г. Зеленоград, к. 1205", True),
    ],
)
def test_rows_of_a_list_share_a_decision_only_if_they_must_mean_one_house(town, text, other, shared):
    reviewer = run_on(town.map, "other.csv", text, other)
    reviewer.load(write_rows("typed.csv", [("address", "decision", "floors"), (text, "", 3)]))
    assert reviewer.listing.rows["decided"].to_list() == [True, shared]


def test_a_choice_among_several_buildings_stays_in_its_list_through_new_maps(town):
    other = run_on(town.map, "other.csv", ROWS["ambiguous"])
    Reviewer().decide(AT["ambiguous"], town.ids["far five"])
    assert other.row()["status"] == "ambiguous"
    assert run(draw_town("town.osm", second_five=False))["ambiguous"]["osm_id"] == town.ids["far five"]


def test_a_row_with_a_postcode_is_found_in_another_spelling(town):
    reviewer = run_on(town.map, "other.csv", "644000, ул. Мира, 1", "300000, ул. Мира, 1")
    reviewer.load(write_rows("typed.csv", [("address", "decision", "floors"), ("улица Мира, д. 1, 300000", "", 3)]))
    assert reviewer.listing.rows["decided"].to_list() == [False, True]


def test_a_list_keeps_its_own_decision_when_a_new_map_finds_its_village(town):
    text = "д. Ольховка, ул. Мира, 5"
    run_on(town.map, "other.csv", text).decide(floors=9)
    assert run_on(draw_place("Ольховка", "village", 0, 2), "other.csv", text).row()["floors"] == 9


def test_a_stale_decision_or_undo_is_refused_and_shows_the_present_one(database, town):
    first, second, at = Reviewer(), Reviewer(), AT["probable"]
    opened = first.version(at)
    nine = first.decide(at, floors=9, version=opened)
    for verdict in ({"floors": 12}, {"choice": "accept"}):
        with pytest.raises(Stale, match="floors set to 9"):
            second.decide(AT["twin"], version=opened, **verdict)
    twelve = second.decide(at, floors=12, version=second.version(at))
    with pytest.raises(Stale, match="floors set to 12"):
        first.undo(at, nine)
    second.undo(at, twelve)
    assert first.row(at)["floors"] == 9


def test_a_verdict_on_candidates_that_a_run_has_changed_is_refused(town):
    opened = Reviewer().version(AT["ambiguous"])
    run(draw_town("town.osm", second_five=False))
    with pytest.raises(Stale):
        Reviewer().decide(AT["ambiguous"], "1", version=opened)


def test_of_decisions_made_at_once_on_one_version_exactly_one_is_stored(database, town):
    reviewer = Reviewer()
    opened = reviewer.version(1)
    with ThreadPoolExecutor(4) as pool:
        tries = [pool.submit(reviewer.decide, floors=floors, version=opened) for floors in range(10, 14)]
    (won,) = [one.result() for one in tries if not isinstance(one.exception(), Stale)]
    assert reviewer.row()["floors"] == won.floors


def test_a_decision_and_its_results_are_stored_together_or_not_at_all(database, town, monkeypatch):
    reviewer, refresh = Reviewer(), corrections.refresh

    def dying(*arguments):
        refresh(*arguments)
        raise MemoryError

    opened = reviewer.version(1)
    monkeypatch.setattr(corrections, "refresh", dying)
    with pytest.raises(MemoryError):
        reviewer.decide(floors=30)
    assert (reviewer.version(1), reviewer.row()["floors"]) == (opened, 5)


def test_after_any_decisions_the_stored_result_is_what_a_new_run_gives(database, town, monkeypatch):
    monkeypatch.setattr("etazh.store.results.PAGE_ROWS", 3)
    run(town)
    chance, reviewer = random.Random(3), Reviewer()
    choices = ["", "accept", "reject", "1", "2", town.ids["unnumbered"]]
    for _ in range(25):
        position = chance.randint(1, len(ROWS))
        try:
            if chance.random() < 0.25:
                take_back(reviewer.engine, reviewer.listing, position, None)
            else:
                choice = chance.choice(choices)
                reviewer.decide(position, choice, chance.choice(["", 7]) if choice else 4)
        except BadInput:
            continue

    def stored():
        with reviewer.engine.connect() as connection:
            view = connection.exec_driver_sql("SELECT * FROM buildings ORDER BY position").all()
        return view, reviewer.listing.rows.to_dicts(), reviewer.listing.stored.summary

    decided = stored()
    assert reviewer.listing.rows["decided"].sum() >= 4
    run(town)
    assert stored() == decided


def test_a_chosen_building_follows_the_map(database):
    def draw(floors):
        town = Drawing()
        town.place("Тула", 0, 0, "city", size=4000)
        town.house(0, 0, "улица Мира", "5", levels=2)
        return town.house(700, 0, "улица Мира", "5", levels=floors), town.save("town.osm")

    far, map_file = draw(12)
    run_on(map_file, "list.csv", ROWS["ambiguous"]).decide(choice=far)
    reviewer = run_on(draw(14)[1], "list.csv", ROWS["ambiguous"])
    assert (reviewer.row()["floors"], reviewer.row()["floors_source"]) == (14, "osm")
    map_file.unlink()
    assert export(reviewer.engine, reviewer.settings.home, None, None).result["floors"].to_list() == [14]


@pytest.mark.parametrize("stated_by", ["osm", "register", None])
def test_one_building_gives_one_answer_however_it_was_chosen(stated_by):
    town = Drawing()
    town.place("Тула", 0, 0, "city", size=4000)
    for number in range(11, 20):
        town.house(number * 40, 0, "улица Мира", str(number), levels=2)
    height = {} if stated_by else {"height": "29"}
    building = town.house(0, 0, "улица Мира", "3", height, levels=9 if stated_by == "osm" else None)
    texts = [f"г. Тула, ул. Мира, {house}" for house in ("3", "3А", "3Б", "3В", "99")] + ["г. Омск, ул. Труда, 1"]
    register = write_rows(
        "register.csv", [("адрес", "этажей"), (texts[0] if stated_by == "register" else texts[5] + "0", 9)]
    )
    run_list(
        Job(write_list(rows=dict(enumerate(texts))), osm=[town.save("town.osm")], registers=[register]), load_settings()
    )
    reviewer = Reviewer()
    for position, choice in enumerate(["accept", "1", building, building, building], 2):
        reviewer.decide(position, choice)
    rows = reviewer.listing.rows
    assert rows.select(ANSWER).to_dicts() == [rows.select(ANSWER).row(0, named=True)] * len(texts)
    assert (rows["floors_best"][0], rows["floors_source"][0]) == (9, stated_by)


def test_the_queue_keeps_a_row_until_its_building_is_decided_and_conflicts_only_shrink(town):
    reviewer = Reviewer()
    reviewer.decide(AT["matched"], floors=20)
    reviewer.decide(AT["ambiguous"], floors=20)
    assert reviewer.listing.queue.to_list() == [AT["probable"], AT["ambiguous"], AT["conflict"]]
    assert reviewer.listing.stored.summary["conflicts"] == 1
    reviewer.decide(AT["conflict"], floors=20)
    reviewer.decide(AT["probable"], "accept")
    settled = reviewer.listing.rows.filter("decided", ~DOUBTFUL)
    assert (len(reviewer.listing.queue), settled["key"].n_unique()) == (1, 3)
    assert reviewer.listing.stored.summary["conflicts"] == 0


@pytest.mark.parametrize("address", [ROWS["ambiguous"], None])
def test_rows_that_their_own_points_tell_apart_are_decided_apart(town, address):
    fives = Reviewer().listing.local["osm.candidates"][AT["ambiguous"] - 1]
    centres = buildings(open_atlas([town.map], load_settings().home), [one["osm_id"] for one in json.loads(fives)])
    beside = [(one["lat"] - 0.00015, one["lon"], address) for one in centres.values()]
    rows = [row if address else row[:2] for row in [("Широта", "Долгота", "Адрес"), *beside]]
    run_list(Job(write_rows("points.csv", rows), osm=[town.map]), load_settings())
    reviewer = Reviewer("points.csv")
    edit(reviewer.export(), D3="да")
    reviewer.load()
    assert reviewer.listing.rows["status"].to_list() == ["probable", "matched"]


def test_importing_a_sheet_again_leaves_the_fixes_made_since(database, town):
    reviewer = Reviewer()
    edit(reviewer.export(), E4=6)
    reviewer.load()
    reviewer.decide(AT["conflict"], floors=8)
    edit(D2="да")
    imported = reviewer.load()
    assert (len(imported.decisions), reviewer.row(AT["conflict"])["floors"]) == (1, 8)
    assert "floors set to 8" in ENGLISH.word(imported.warnings[0])


def test_a_line_is_refused_where_the_row_was_decided_after_the_export(town):
    reviewer = Reviewer()
    edit(reviewer.export("mine.xlsx"), E4=6)
    edit(reviewer.export("theirs.xlsx"), E4=7, D2="да")
    reviewer.load("mine.xlsx")
    with pytest.raises(BadInput, match=r"row 4: .*\(floors set to 6\)"):
        reviewer.load("theirs.xlsx")
    reviewer.decide(AT["matched"], floors=8)
    with pytest.raises(BadInput, match="floors set to 8"):
        reviewer.load(write_rows("typed.csv", [("address", "decision", "floors"), (ROWS["matched"], "", 3)]))
    assert reviewer.listing.rows["decided"].sum() == 2


def test_a_reviewer_may_change_their_mind_in_the_same_sheet(town):
    reviewer = Reviewer()
    edit(reviewer.export(), D2="нет", E4=6)
    reviewer.load()
    edit(D2="да", D4="да", E4=None)
    assert len(reviewer.load().decisions) == 2
    assert [reviewer.row(AT[name])["floors"] for name in ("probable", "conflict")] == [9, 10]


def test_undoing_an_import_takes_back_only_its_own_decisions(database, town):
    reviewer = Reviewer()
    reviewer.decide(AT["matched"], floors=8)
    edit(reviewer.export(), D2="да", E4=6)
    imported = reviewer.load()
    reviewer.decide(AT["conflict"], floors=7)
    assert take_back_import(reviewer.engine, imported.id) == 2
    assert [reviewer.row(AT[name])["floors"] for name in ("matched", "probable", "conflict")] == [8, None, 7]
    with pytest.raises(Stale):
        take_back_import(reviewer.engine, imported.id)


@pytest.mark.parametrize(
    ("cells", "said"), [({"G4": 7}, "row 4: a cell outside"), ({"N1": "моё", "N2": "да"}, "the column “моё”")]
)
def test_edits_in_other_columns_are_never_passed_over_in_silence(town, cells, said):
    reviewer = Reviewer()
    edit(reviewer.export(), **cells)
    with pytest.raises(BadInput, match=said):
        reviewer.load()
    edit(D2="да")
    assert said in ENGLISH.word(reviewer.load().warnings[0])


def test_a_second_sheet_is_read_if_it_has_the_header_and_named_if_not(town):
    reviewer = Reviewer()
    book = openpyxl.load_workbook(reviewer.export())
    book.create_sheet("Заметки").append([ROWS["probable"], "да"])
    book.save("sheet.xlsx")
    with pytest.raises(BadInput, match="the sheet “Заметки” was not read"):
        reviewer.load()
    more = book.create_sheet("Ещё")
    more.append(["Этажей", "Адрес", "Решение"])
    more.append([7, ROWS["street"], None])
    book.save("sheet.xlsx")
    assert [decision.floors for decision in reviewer.load().decisions] == [7]


@pytest.mark.parametrize("out", ["sheet.xlsx", "sheet.csv"])
def test_an_export_replaces_a_sheet_only_if_nothing_in_it_would_be_lost(town, out):
    reviewer = Reviewer()
    reviewer.export(reviewer.export(out))
    if out.endswith("xlsx"):
        edit(D2="да")
    else:
        Path(out).write_text(Path(out).read_text("utf-8").replace(",,,probable", ",да,,probable"), "utf-8")
    filled = Path(out).read_bytes()
    with pytest.raises(BadInput, match="not been imported"):
        reviewer.export(out)
    assert Path(out).read_bytes() == filled
    reviewer.load(out)
    reviewer.export(out)
    with pytest.raises(BadInput, match="--overwrite"):
        reviewer.export(write_rows("mine.csv", [("a", "b"), (1, 2)]))
    reviewer.export("mine.csv", overwrite=True)


@pytest.mark.skipif(not shutil.which("soffice"), reason="needs LibreOffice")
@pytest.mark.parametrize("language", ["en", "ru"])
def test_a_sheet_saved_by_libreoffice_reads_back(town, tmp_path, language):
    reviewer = Reviewer()
    edit(reviewer.export(language=Language(language)), D2="да", D3=2, E4=6)
    assert openpyxl.load_workbook("sheet.xlsx").active["D1"].value == {"en": "decision", "ru": "Решение"}[language]
    semicolons_in_cp1251 = "csv:Text - txt - csv (StarCalc):59,34,34"
    for kind in ("ods", "xlsx", "xls", semicolons_in_cp1251) if language == "ru" else ("ods",):
        profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
        command = ["soffice", profile, "--headless", "--convert-to", kind, "--outdir", "saved", "sheet.xlsx"]
        subprocess.run(command, check=True, capture_output=True, timeout=300)
        imported = reviewer.load(f"saved/sheet.{kind.partition(':')[0]}")
        assert (len(imported.decisions), imported.warnings, len(reviewer.listing.queue)) == (3, [], 0)
        take_back_import(reviewer.engine, imported.id)
