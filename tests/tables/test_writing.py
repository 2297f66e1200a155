import csv
import datetime
import json
from decimal import Decimal
from pathlib import Path

import openpyxl
import polars as pl
import pyogrio
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from etazh.errors import BadInput, EtazhError
from etazh.messages import Message, encode_note
from etazh.model.frames import RESULT
from etazh.model.sources import OSM_CREDIT
from etazh.tables import xlsx
from etazh.tables.formulas import escape, unescape
from etazh.tables.presentation import combine
from etazh.tables.reading import read_cells, read_list
from etazh.tables.writing import check_output, default_output, write_result, write_sheet
from tests.tables.saving import read_text, text_file, through_libreoffice, workbook

OWN = pl.DataFrame(
    {
        "id": ["007", "-8", "'=9"],
        "Адрес": ["Тула, ул. Мира, 4", "Тула, ул. Мира, 6", None],
        "status": ["=1+1", "+7 900 000", "@SUM(A1)"],
        "=имя": ['a "b"\nc', "http://example.org", "-"],
    }
)
FOUND = pl.DataFrame(
    [
        {
            "status": "matched",
            "lat": 54.2,
            "lon": 37.6,
            "floors": 9,
            "region": "Тульская область",
            "settlement": "Тула",
        },
        {"status": "probable", "lat": 54.3, "lon": 37.7, "note": encode_note(Message("common.verbatim", text="=2+2"))},
        {"status": "invalid"},
    ],
    RESULT,
)


def written(suffix, own=OWN, found=FOUND, summary=()):
    write_result(own, found, Path(f"out.{suffix}"), summary)
    return Path(f"out.{suffix}")


def test_our_column_gives_way_to_the_lists_own():
    assert combine(OWN, FOUND).columns[:6] == [*OWN.columns, "etazh_status", "lat"]
    assert combine(OWN.rename({"id": "etazh_status"}), FOUND).columns[4] == "etazh_etazh_status"


def test_csv_has_a_bom_and_no_formulas():
    path = written("csv")
    assert path.read_bytes().startswith(b"\xef\xbb\xbfid,")
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["status"] for row in rows] == ["'=1+1", "'+7 900 000", "'@SUM(A1)"]
    assert [rows[1][name] for name in ("id", "note", "'=имя", "lat")] == ["-8", "'=2+2", "http://example.org", "54.3"]


@settings(max_examples=300)
@given(st.lists(st.text("'=+-@\t\n 1а;,\"", max_size=7), max_size=20), st.sampled_from(",;"))
def test_escaping_can_be_undone(cells, delimiter):
    frame = pl.DataFrame({"a": cells}, {"a": pl.String})
    assert unescape(escape(frame, delimiter), delimiter).equals(frame)


def test_a_null_character_hides_no_formula():
    assert escape(pl.DataFrame({"a": ["\0=1", "a;\0=1"]}), ",")["a"].to_list() == ["'=1", "a;'=1"]


@pytest.mark.parametrize("delimiter", ";,\t")
def test_libreoffice_runs_no_cell_whichever_delimiter_it_expects(delimiter):
    cells = ["a;=1+1;b", "a,=1+1,b", "a\t=1+1\tb", "a\n=1+1\nb", 'a;"=1+1";b', "=1+1", "a; =1+1;b"]
    own = pl.DataFrame({"Адрес": ["ул. Мира, 4"] * len(cells), "x;=1+1;y": cells})
    path = written("csv", own, FOUND.clear(len(cells)))
    assert read_list(path).own.equals(own)
    unguarded = text_file(f"a{delimiter}=1+1\n")
    saved = through_libreoffice([path, unguarded], "xlsx", f"--infilter=CSV:{ord(delimiter)},34,76")
    books = map(openpyxl.load_workbook, saved)
    assert [sum(cell.data_type == "f" for row in book.active for cell in row) for book in books] == [0, 1]


def test_xlsx_opens_ready_to_use():
    book = openpyxl.load_workbook(written("xlsx", summary=[("Rows", 3), ("List", "=cmd"), ("File", Path("a.csv"))]))
    sheet, summary = book.worksheets
    assert (sheet.freeze_panes, sheet.auto_filter.ref) == (
        "A2",
        f"A1:{sheet.cell(4, OWN.width + FOUND.width).coordinate}",
    )
    assert [cell.value for cell in sheet[2][:7]] == [*OWN.row(0), "matched", 54.2, 37.6]
    assert not any(cell.data_type == "f" or cell.hyperlink for page in book for row in page for cell in row)
    assert [sheet.cell(row, 1).fill.fgColor.rgb[2:] for row in (2, 3, 4)] == ["000000", "FFF2CC", "F8D7DA"]
    assert sheet.column_dimensions["B"].width > len(OWN["Адрес"][0])
    assert {("Rows", 3), ("List", "=cmd"), ("File", "a.csv"), ("Map data", OSM_CREDIT)} <= set(summary.values)


def test_a_row_with_floors_and_no_point_is_not_red():
    found = pl.DataFrame([{"status": "not_found", "floors": 5}, {"status": "not_found"}, {"status": "street"}], RESULT)
    sheet = openpyxl.load_workbook(written("xlsx", found=found)).active
    assert [sheet.cell(row, 1).fill.fgColor.rgb[2:] for row in (2, 3, 4)] == ["EDEDED", "F8D7DA", "EDEDED"]


def test_rows_beyond_excels_limit_go_on_further_sheets_and_are_read_back(monkeypatch):
    monkeypatch.setattr(xlsx, "SHEET_ROWS", 2)
    path = written("xlsx")
    assert openpyxl.load_workbook(path).sheetnames == ["etazh", "etazh 2", "etazh summary"]
    assert read_list(path).own.equals(OWN)


def test_geojson_has_a_feature_for_every_row():
    collection = json.loads(written("geojson").read_bytes())
    first, _, last = collection["features"]
    assert first["geometry"] == {"type": "Point", "coordinates": [37.6, 54.2]}
    assert first["properties"] == combine(OWN, FOUND).row(0, named=True)
    assert (last["geometry"], collection["attribution"]) == (None, OSM_CREDIT)


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
def test_an_earlier_result_reads_as_the_list_it_came_from(suffix):
    table = read_list(written(suffix, summary=[("address", "Тула, ул. Мира, 4")]))
    assert table.own.equals(OWN)
    assert table.addresses.equals(OWN["Адрес"])


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_the_result_of_a_list_with_no_header_reads_the_same_again(suffix):
    first = read_text("Тула;ул. Мира;4\nТула;ул. Мира;6\nТула;ул. Щорса;1")
    assert read_list(written(suffix, first.own)).addresses.equals(first.addresses)


def test_a_list_with_its_own_coordinates_is_no_earlier_result():
    assert read_text("адрес;status;lat;lon;floors;note\nул. Мира, 4;a;1;2;3;b").own.width == 6


@pytest.mark.parametrize(
    "header",
    [
        "адрес;note;purpose;floors_low;floors_high;floors_basis",
        "адрес;floors_source;floors_low;floors_high;floors_best;purpose;note",
        "адрес;status;floors_source;floors_low;floors_basis;note;purpose;score",
    ],
)
def test_a_list_with_a_few_result_columns_keeps_its_own(header):
    names = header.split(";")
    table = read_text(f"{header}\nул. Мира, 4" + ";'=1" * (len(names) - 1))
    assert table.own.columns == [name for name in names if not name.startswith("floors_")]
    assert set(table.own.row(0)[1:]) == {"'=1"}


def test_a_users_column_that_took_the_place_of_ours_is_kept():
    edited = combine(OWN, FOUND).drop("note", "purpose").with_columns(note=pl.lit("моя"), year_built=1970)
    write_sheet(edited.select(pl.lit("склад").alias("purpose"), pl.all()), Path("edited.csv"))
    assert read_list(Path("edited.csv")).own.columns == ["purpose", *OWN.columns, "note", "year_built"]


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet", "geojson", "gpkg"])
@pytest.mark.parametrize("rows", [0, 3])
def test_any_kind_of_column_can_be_written(suffix, rows):
    moment = datetime.datetime(2024, 5, 12, tzinfo=datetime.UTC)
    cells = [2**62 + 1, Decimal("1.5"), moment, datetime.date(1850, 1, 1), [1], {"a": 1}, b"\xff", None, float("nan")]
    cells += [moment.time(), moment - moment, "я" * 40_000, True]
    own = pl.DataFrame({f"^{place}$": [cell] * 3 for place, cell in enumerate(cells)})
    path = written(suffix, own.head(rows), FOUND.head(rows))
    if suffix == "geojson":
        assert len(json.loads(path.read_bytes())["features"]) == rows
    elif suffix == "gpkg":
        assert pyogrio.read_info(path)["features"] == rows
    elif suffix == "xlsx":
        assert read_cells(path).to_series().to_list() == [str(2**62 + 1)] * rows
    else:
        read = pl.read_csv if suffix == "csv" else pl.read_parquet
        assert read(path).height == rows


@pytest.mark.parametrize("name", ["sheet.csv", "sheet.xlsx"])
def test_a_sheet_comes_back_as_it_was_written(name):
    write_sheet(OWN, Path(name))
    assert read_cells(Path(name)).equals(OWN)


def test_the_default_output_is_beside_the_input():
    assert default_output(Path("a/дома.v2.csv")) == Path("a/дома.v2.etazh.xlsx")


@pytest.mark.parametrize(
    ("out", "cause"),
    [("./list.csv", "replace an input"), ("no/out.csv", "no folder"), ("out.txt", "must end in"), (".", "a folder")],
)
def test_a_bad_output_is_refused_ahead(out, cause):
    with pytest.raises(BadInput, match=cause):
        check_output(Path(out), [text_file("адрес").resolve(), Path("absent.pbf")])


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet", "geojson", "gpkg"])
def test_only_an_empty_file_or_a_result_is_replaced_unasked(suffix):
    path = written(suffix)
    check_output(path)
    path.write_bytes(b"")
    check_output(path)
    foreign = {"xlsx": lambda: workbook(("Смета",), name=path), "parquet": lambda: OWN.write_parquet(path)}
    for save in (foreign.get(suffix, lambda: OWN.write_csv(path)), lambda: path.write_bytes(b"\xff\x00 damaged")):
        save()
        with pytest.raises(BadInput, match="--overwrite"):
            check_output(path)
        check_output(path, overwrite=True)


def test_a_parquet_result_with_no_geometry_is_ours_too():
    combine(OWN, FOUND).write_parquet("plain.parquet")
    check_output(Path("plain.parquet"))
    combine(OWN, FOUND).with_columns(проверено=True).write_parquet("plain.parquet")
    with pytest.raises(BadInput, match="--overwrite"):
        check_output(Path("plain.parquet"))


def test_a_result_that_the_user_has_worked_on_is_not_replaced():
    write_sheet(combine(OWN, FOUND).with_columns(проверено=True), Path("added.csv"))
    for path in (Path("added.csv"), *through_libreoffice([written("xlsx")], "xlsx")):
        with pytest.raises(BadInput, match="--overwrite"):
            check_output(path)


@pytest.mark.parametrize(
    ("suffix", "old", "new"),
    [("csv", b"\n", b"\r\n"), ("csv", b"\xef\xbb\xbf", b""), ("geojson", b"OpenStreetMap", b"My firm")],
)
def test_a_text_file_that_another_program_saved_is_not_replaced(suffix, old, new):
    path = written(suffix)
    path.write_bytes(path.read_bytes().replace(old, new))
    with pytest.raises(BadInput, match="--overwrite"):
        check_output(path)


def test_lists_that_differ_only_in_extension_get_different_results():
    write_result(OWN, FOUND, default_output(Path("houses.csv")), list_file="houses.csv")
    assert default_output(Path("houses.csv")) == Path("houses.etazh.xlsx")
    assert default_output(Path("houses.txt")) == Path("houses.txt.etazh.xlsx")


def test_a_folder_that_refuses_files_is_tried_once(monkeypatch):
    """As on Windows, where the folder looks writable all the same, and `tempfile` would try other names for hours."""
    tries = []

    def refuse(path, *arguments, **options):
        tries.append(path)
        raise PermissionError(13, "Permission denied")

    with monkeypatch.context() as patch, pytest.raises(BadInput, match="cannot write the output: Permission denied"):
        patch.setattr(Path, "open", refuse)
        check_output(Path("out.csv"))
    assert len(tries) == 1


def test_a_failed_write_leaves_the_old_result(monkeypatch):
    before = written("csv").read_bytes()

    def run_out_of_room(frame, file, **options):
        file.write(b"half")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(pl.DataFrame, "write_csv", run_out_of_room)
    with pytest.raises(EtazhError, match="No space left"):
        written("csv")
    assert [path.read_bytes() for path in Path().iterdir()] == [before]
