import pytest

from etazh.errors import BadInput
from etazh.tables.options import ReadOptions
from etazh.tables.reading import read_list
from etazh.tables.registers import read_register
from tests.tables.saving import text_file, workbook, zipped

EXPORT = """\ufeffid;shortname_city;formalname_city;shortname_street;formalname_street;house_number;\
building;block;letter;address;floor_count_max;floor_count_min;floor_type;area_total
1;г;Тула;ул;Мира;4;;2;;г. Тула, ул. Мира, д. 4, к. 2;9;5;Железобетонные;781,32
2;;;;;;;;;г Тула ул Щорса д.1;2;;Не заполнено;
3;г;Тула;ул;Мира;6;;;;г. Тула, ул. Мира, д. 6;0;;;
4;г;Тула;ул;Мира;8;;;;г. Тула, ул. Мира, д. 8;Не заполнено;;;
"""


def floors_in(path):
    return read_register(path).rows.select("address", "floors").drop_nulls().rows()


def test_the_official_export_is_read_as_csv_zip_and_xlsx():
    rows = [line.split(";") for line in EXPORT.lstrip("\ufeff").splitlines()]
    for path in (text_file(EXPORT), zipped({"export.csv": EXPORT, "__MACOSX/._export.csv": ""}), workbook(*rows)):
        assert floors_in(path) == [("г. Тула, ул. Мира, д. 4, к. 2", 9), ("г Тула ул Щорса д.1", 2)]


@pytest.mark.parametrize(
    ("cell", "floors"),
    [("9", 9), ("9,0", 9), ("9.0", 9), ("5-9", 9), ("5, 9", 9), ("9 эт.", 9)]
    + [(cell, None) for cell in ("555", "-1", "1,5", "05.сен", "2024-09-05", ">3", "")],
)
def test_floors_are_taken_only_where_they_are_plain(cell, floors):
    register = floors_in(text_file(f"Адрес;Этажность\nул. Мира, 1;2\nул. Мира, 4;{cell}"))
    assert dict(register).get("ул. Мира, 4") == floors


def test_the_greatest_number_of_floors_leads_and_basements_never_count():
    text = "Адрес;Подземных этажей;Количество этажей;Наибольшее количество этажей\nул. Мира, 1;1;5;9\nул. Мира, 2;1;5;"
    assert read_register(text_file(text)).rows["floors"].to_list() == [9, 5]


def test_a_flats_storey_is_not_the_buildings_floors():
    path = text_file("Адрес;Этаж\nул. Мира, 1;2")
    with pytest.raises(BadInput, match="no floors column"):
        read_register(path)
    assert read_register(path, ReadOptions(floors_column="Этаж")).rows["floors"].to_list() == [2]


def test_an_archive_of_several_tables_is_refused():
    with pytest.raises(BadInput, match="one CSV file or workbook, not 2"):
        read_register(zipped({"a.csv": EXPORT, "b.csv": EXPORT}))


@pytest.mark.parametrize(
    ("name", "rows"), [("reestrmkd_tyumen_oblast.xlsx", 7719), ("mingkh_furmanov_two_header_rows.xlsx", 421)]
)
def test_real_registers_need_no_flags(real_data, name, rows):
    assert len(floors_in(real_data / "lists" / name)) == rows


def test_real_lists_need_no_flags(real_data):
    for path in (real_data / "lists").iterdir():
        table = read_list(path)
        assert table.addresses.str.contains(r"\d").sum() > 0.95 * table.own.height, path
        assert table.problems.count() < 5, path
