"""The layouts that registers are published in."""

import io

import polars as pl
import pytest

from etazh.errors import BadInput
from etazh.tables.registers import read_register
from tests.tables.saving import text_file, workbook, zipped

GUID = "0b1c2d3e-1111-4222-8333-444455556666"
NATIONWIDE = pl.DataFrame(
    {
        "region_name": "Тульская область",
        "full_address": [f"обл Тульская, г Тула, ул Мира, д. {number}" for number in (1, 2, 3, 4)],
        "latitude": [54.1, 54.2, 54.3, 54.4],
        "longitude": 37.6,
        "qc_geo": ["Точные координаты", "Ближайший дом", "Улица", "Точные координаты"],
        "fias_id": [GUID.upper(), None, None, None],
        "life_cycle_stage": ["Эксплуатация", "Эксплуатация", None, "Снос"],
        "flats": [60, 0, 8, 12],
        "total_area": [3120.5, 1.0, 0.0, 500.0],
        "building_year": ["2001, 2002", "1917", "0", "1950"],
        "management_company": "unread",
    }
)


def known(path):
    rows = read_register(path).rows.drop("address", "area").to_dicts()
    return [{name: value for name, value in row.items() if value is not None} for row in rows]


def as_parquet(frame):
    frame.write_parquet(buffer := io.BytesIO())
    return buffer.getvalue()


@pytest.mark.parametrize(
    "save",
    [
        lambda: zipped({"__MACOSX/._data.parquet": "junk", "data.parquet": as_parquet(NATIONWIDE)}),
        lambda: zipped({"data.csv": NATIONWIDE.write_csv(separator=";")}),
        lambda: text_file(NATIONWIDE.write_csv(separator=";"), "utf-8-sig"),
        lambda: text_file(NATIONWIDE.write_csv(separator=";", decimal_comma=True), "cp1251"),
        lambda: text_file(NATIONWIDE.rename({"fias_id": "address_id"}).write_csv()),
        lambda: workbook(NATIONWIDE.columns, *NATIONWIDE.rows()),
    ],
)
def test_the_nationwide_table_keeps_only_exact_points_real_values_and_standing_houses(save):
    assert known(save()) == [
        {"lat": 54.1, "lon": 37.6, "year_built": 2002, "flats": 60, "fias_id": GUID, "total_area": 3120.5},
        {"year_built": 1917},
        {"flats": 8},
    ]


def test_both_exports_of_the_housing_fund():
    houses = (
        "address;houseguid;built_year;exploitation_start_year;floor_count_max;entrance_count;elevators_count;"
        f"living_quarters_count;area_total;wall_material\nг. Тула, ул. Мира, д. 4;{GUID};;1972;9;2;0;72;3781,32;"
        "Не заполнено"
    )
    repairs = (
        "address;houseguid;number_floors_max;commission_year;living_rooms_amount;total_sq\n"
        f"г. Тула, ул. Мира, д. 4;{GUID};9;1972;72;3781,32"
    )
    both = {"floors": 9, "year_built": 1972, "flats": 72, "fias_id": GUID, "total_area": 3781.32}
    assert known(text_file(houses)) == [both | {"entrances": 2, "lifts": 0}]
    assert known(text_file(repairs)) == [both]


@pytest.mark.parametrize(
    ("columns", "cells", "floors"),
    [
        ("Количество этажей (в том числе подземных)", "10", None),
        ("Количество этажей, включая подземные", "1", None),
        ("Количество этажей (в том числе подземных);Количество подземных этажей", "10;1", 9),
        ("Количество этажей (в том числе подземных);Количество подземных этажей", "10;0", 10),
        ("Количество этажей (в том числе подземных);Количество подземных этажей", "10;", None),
        ("Количество этажей (в том числе подземных)", "3, в том числе подземных 1", 2),
        ("Этажность с учетом подвала", "6", None),
    ],
)
def test_a_count_that_includes_basements_is_never_floors_as_it_stands(columns, cells, floors):
    path = text_file(f"Кадастровый номер;Адрес (текст);{columns}\n64:48:010101:15;г. Саратов, ул. Мира, д. 4;{cells}")
    (entry,) = known(path)
    assert (entry.get("floors"), entry["cadastral_number"]) == (floors, "64:48:010101:15")


def test_a_count_with_basements_bounds_the_estimate(run):
    (row,) = run(["Тула, ул. Мира, 3"], "Адрес;Количество этажей (в том числе подземных)\nТула, ул. Мира, 3;10")
    assert [row[f"floors{part}"] for part in ("", "_estimate", "_low", "_high")] == [None, 9, 9, 10]
    assert row["estimate_from"] == "floors_with_basements"


def test_one_known_field_is_enough_and_none_is_refused():
    assert known(text_file("Адрес;Год постройки\nТула, ул. Мира, 4;1961")) == [{"year_built": 1961}]
    with pytest.raises(BadInput, match=r'nor any other field.*"Телефон"'):
        read_register(text_file("Адрес;Телефон\nТула, ул. Мира, 4;12"))


def test_a_result_used_as_a_register_gives_only_the_points_of_matched_rows():
    text = "address,status,lat,lon,point_source,floors\nТула Мира 1,matched,54,37,osm,5\nТула Мира 2,street,55,38,osm,4"
    assert known(text_file(text)) == [{"floors": 5, "lat": 54, "lon": 37}, {"floors": 4}]


def test_a_run_indexes_only_its_own_regions_of_a_nationwide_table(run, home):
    elsewhere = NATIONWIDE.with_columns(
        region_name=pl.lit("Омская область"), full_address=pl.col("full_address").str.replace("^.*Тула", "г Омск")
    )
    table = zipped({"data.parquet": as_parquet(pl.concat([NATIONWIDE, elsewhere]))})
    assert run(["Тула, ул. Мира, 1"], table)[0]["attribution"].endswith("CC BY 4.0")
    assert len(list(home.glob("registers/*/entries-*/region*"))) == 1
    assert run(["Омск, ул. Мира, 1"], table)[0]["point_source"] == "register"
    assert len(list(home.glob("registers/*/entries-*/region*"))) == 2


@pytest.mark.parametrize(
    ("header", "cells", "floors"),
    [
        ("Количество этажей", "6, в том числе подземных 1", 5),
        ("Количество этажей;в том числе подземных", "6;1", 5),
        ("Количество этажей;Количество подземных этажей", "6;", 6),
        ("Этажность;Количество подземных этажей", "6;1", 6),
    ],
)
def test_basements_are_subtracted_from_a_count_that_includes_them(header, cells, floors):
    assert known(text_file(f"Адрес;{header}\nТула, ул. Мира, 1;{cells}")) == [{"floors": floors}]


@pytest.mark.parametrize(
    ("header", "left_out", "kept"),
    [
        ("Статус", "расселён и снесён", "не снесён"),
        ("Снесён", "да", "нет"),
        ("Вид объекта недвижимости", "Земельный участок", "Здание"),
        ("Тип объекта", "Помещение", "Многоквартирный дом"),
        ("Вид объекта", "Объект незавершённого строительства", ""),
    ],
)
def test_only_a_standing_building_is_an_entry(header, left_out, kept):
    text = f"Адрес;Этажность;{header}\nТула, ул. Мира, 1;1;{left_out}\nТула, ул. Мира, 3;9;{kept}"
    assert known(text_file(text)) == [{"floors": 9}]


def test_a_point_may_be_in_one_column():
    assert known(text_file("Адрес;Координаты\nТула, ул. Мира, 1;54.201, 37.601")) == [{"lat": 54.201, "lon": 37.601}]


def test_a_registers_swapped_points_locate_nothing(run):
    (row,) = run(["Тула, ул. Мира, 7"], "Адрес;Этажность;Широта;Долгота\nТула, ул. Мира, 7;4;37.601;54.201")
    assert (row["status"], row["floors"], round(row["lat"])) == ("street", 4, 54)


@pytest.mark.parametrize("area", ["10 301,5", "10,301.5", "10.301,5", "10301.5 м²", "10301,5 кв. м"])
def test_numbers_may_be_formatted(area):
    text = f"Адрес;Общая площадь;Год постройки\nТула, ул. Мира, 1;{area};1 951"
    assert known(text_file(text)) == [{"total_area": 10301.5, "year_built": 1951}]
