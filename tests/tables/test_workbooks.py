import datetime
import gzip
from pathlib import Path

import openpyxl
import polars as pl
import pytest
import xlwt

from etazh.errors import BadInput
from etazh.tables import limits, workbooks
from etazh.tables.options import ReadOptions
from etazh.tables.reading import read_list
from tests.tables.saving import described, problems_of, text_file, through_libreoffice, workbook, zipped

HEADER, FIRST, SECOND = ("id", "Адрес"), ("007", "Тула, ул. Мира, 4"), ("008", "Тула, ул. Мира, 6")


def test_xls_is_read():
    book = xlwt.Workbook()
    sheet = book.add_sheet("Лист")
    for row, cells in enumerate([HEADER, FIRST]):
        for column, cell in enumerate(cells):
            sheet.write(row, column, cell)
    book.save("list.xls")
    assert read_list(Path("list.xls")).own.rows() == [FIRST]


def test_ods_is_read():
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    rows = "".join(f"<table:table-row>{''.join(map(cell.format, row))}</table:table-row>" for row in (HEADER, FIRST))
    content = f'<office:document-content><table:table table:name="Лист">{rows}</table:table></office:document-content>'
    kind = "application/vnd.oasis.opendocument.spreadsheet"
    path = zipped({"mimetype": kind, "META-INF/manifest.xml": "<manifest/>", "content.xml": content}, "list.ods")
    assert read_list(path).own.rows() == [FIRST]


def test_parquet_is_read():
    pl.DataFrame([FIRST], HEADER, orient="row").write_parquet("list[1].parquet")
    assert read_list(Path("list[1].parquet")).own.rows() == [FIRST]


def test_content_outranks_the_name():
    assert read_list(workbook(HEADER, FIRST, name="list.csv")).own.rows() == [FIRST]
    assert read_list(text_file("id\tАдрес\n007\tТула, ул. Мира, 4", name="list.xls")).own.rows() == [FIRST]


def test_sheets_with_one_header_are_all_read():
    path = workbook(
        Справка=[("Составила Анна",), ("в мае",)],
        Север=[HEADER, FIRST],
        Пусто=[],
        Юг=[("Юг",), ("адрес ", "ID"), SECOND[::-1]],
        Старое=[HEADER, FIRST],
        hidden=["Старое"],
    )
    table = read_list(path)
    assert table.own.rows() == [(*FIRST, "Север"), (*SECOND, "Юг")]
    assert table.layout.sheets == ("Север", "Юг")
    assert 'not read: "Справка", "Старое"' in described(table)
    assert read_list(path, ReadOptions(sheet="4")).ids.to_list() == ["008"]
    assert read_list(path, ReadOptions(sheet="Старое")).ids.to_list() == ["007"]


def test_sheets_with_different_headers_need_a_choice():
    path = workbook(Дома=[HEADER, FIRST], Склады=[("Улица", "Дом"), ("Мира", 4)])
    with pytest.raises(BadInput, match=r'"Дома", "Склады" hold addresses .* --sheet'):
        read_list(path)
    with pytest.raises(BadInput, match='no sheet "Офисы"; the sheets are "Дома", "Склады"'):
        read_list(path, ReadOptions(sheet="Офисы"))


def test_a_house_number_turned_into_a_date_is_flagged_and_a_decimal_is_whole():
    table = read_list(workbook(("Улица", "Дом"), ("Мира", datetime.date(2024, 5, 12)), ("Мира", 7.0)))
    assert problems_of(table)[0].endswith("probably 12/5")
    assert (table.addresses[1], table.problems[1]) == ("Мира, д. 7", None)


@pytest.mark.parametrize("cells_at_once", [8, 1000])
def test_numbers_and_dates_keep_their_types(monkeypatch, cells_at_once):
    monkeypatch.setattr(workbooks, "CELLS_AT_ONCE", cells_at_once)
    day, moment = datetime.date(2024, 5, 12), datetime.datetime.fromisoformat("2024-05-12 10:30")
    rows = [(FIRST[1], 1, 55.123456789012, day, day, True, 7, 7), (SECOND[1], None, 2, day, moment, False, "7а", day)]
    assert read_list(workbook((2024,), ("Адрес", *"abcdefg"), *rows)).own.rows() == [
        (FIRST[1], 1, 55.123456789012, day, moment.replace(hour=0, minute=0), True, "7", "7"),
        (SECOND[1], None, 2.0, day, moment, False, "7а", "2024-05-12"),
    ]


def test_a_merged_town_holds_for_all_its_rows():
    table = read_list(workbook(("Город", "Адрес"), ("Тула", "ул. Мира, 4"), (None, "ул. Мира, 6"), merge=["A2:A3"]))
    assert table.addresses.to_list() == ["Тула, ул. Мира, 4", "Тула, ул. Мира, 6"]
    assert table.own["Город"].to_list() == ["Тула", None]


def test_a_table_may_start_anywhere_and_columns_are_numbered_as_in_the_sheet():
    path = workbook((), (None, None, *HEADER), (None, None, *FIRST))
    assert read_list(path, ReadOptions(header_row=2, address_columns=(4,))).own.rows() == [FIRST]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"\xef\xbb\xbf\r\n", "no rows"),
        (b"PK\x03\x04 cut short", "damaged"),
        (b"\xd0\xcf\x11\xe0 cut short", "damaged"),
        (b"PAR1 cut short", "damaged"),
        (b"<html><table><tr><td>1", "HTML"),
        (gzip.compress(b"address\n" * 9, mtime=0), "not a table"),
    ],
)
def test_what_is_no_table_is_refused(content, cause):
    Path("list.xlsx").write_bytes(content)
    with pytest.raises(BadInput, match=f"list.xlsx: .*{cause}"):
        read_list(Path("list.xlsx"))


def test_a_missing_file_and_a_folder_are_refused():
    with pytest.raises(BadInput, match="no such file"):
        read_list(Path("absent.csv"))
    with pytest.raises(BadInput, match="cannot read"):
        read_list(Path())


def test_a_zip_bomb_is_refused_unopened():
    with pytest.raises(BadInput, match="unpacks to 60 MB"):
        read_list(zipped({"[Content_Types].xml": "", "xl/sharedStrings.xml": b" " * 60_000_000}, "list.xlsx"))


@pytest.mark.parametrize("cell", ["XFD1048576", "CP1048576", "A1048576", "BXA9000"])
def test_a_stray_cell_far_away_is_refused_before_the_sheet_is_loaded(monkeypatch, cell):
    book = openpyxl.load_workbook(workbook(HEADER, FIRST))
    book.active[cell] = "x"
    book.save("list.xlsx")
    monkeypatch.delattr(workbooks.calamine.CalamineWorkbook, "get_sheet_by_name")
    with pytest.raises(BadInput, match="stray cells stretch the table"):
        read_list(Path("list.xlsx"))


def test_a_far_cell_that_is_only_formatted_does_no_harm():
    book = openpyxl.load_workbook(workbook(HEADER, FIRST))
    book.active["CP1048576"].number_format = "0.00"
    book.save("list.xlsx")
    assert read_list(Path("list.xlsx")).own.rows() == [FIRST]


def test_ods_from_libreoffice_keeps_its_merged_cells_and_has_the_same_limits():
    rows = [(), (None, None, "Город", "Адрес"), (None, None, "Тула", "ул. Мира, 4"), (None, None, None, "ул. Мира, 6")]
    rows += [(None, None, None, "ул. Мира, 8")]
    book = openpyxl.load_workbook(workbook(HEADER, FIRST, name="far.xlsx"))
    book.active["CP1048576"] = "x"
    book.save("far.xlsx")
    merged, far = through_libreoffice([workbook(*rows, merge=["C3:C4"]), Path("far.xlsx")], "ods")
    assert read_list(merged).addresses.to_list() == ["Тула, ул. Мира, 4", "Тула, ул. Мира, 6", "ул. Мира, 8"]
    with pytest.raises(BadInput, match="row 1,048,576 and column 94"):
        read_list(far)


@pytest.mark.parametrize("limit", ["FILE_BYTES", "ROWS", "COLUMNS", "CELLS", "CELL_CHARACTERS"])
def test_each_limit_is_enforced(monkeypatch, limit):
    paths = [workbook(HEADER, FIRST, SECOND), text_file("\n".join(map(";".join, (HEADER, FIRST, SECOND))))]
    monkeypatch.setattr(limits, limit, 1)
    for path in paths:
        with pytest.raises(BadInput, match="over the limit"):
            read_list(path)
