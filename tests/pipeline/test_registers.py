from pathlib import Path

import polars as pl
import pytest

import etazh
from tests.drawing import Drawing

REGISTER = """адрес;этажность
обл. Ярославская, г. Липоборск, ул. Максима Горького, д. 3;9
обл. Ярославская, г. Липоборск, ул. Максима Горького, д. 4;6
обл. Ярославская, г. Липоборск, ул. Максима Горького, д. 140;12
обл. Ярославская, г. Липоборск, ул. 8 Марта, д. 21/4;7
обл. Ярославская, г. Липоборск, ул. Новая, д. 16;10
обл. Ярославская, г. Липоборск, ул. Новая, д. 2;2
обл. Ярославская, г. Липоборск, ул. Новая, д. 8, к. А;3
обл. Ярославская, г. Липоборск, ул. Новая, д. 9, лит. А;3
обл. Ярославская, г. Липоборск, ул. Новая, д. 2 (дубль);14
обл. Ярославская, р-н. Мышкинский, с. Ивановка, ул. Новая, д. 1;3
обл. Ярославская, р-н. Любимский, с. Ивановка, ул. Новая, д. 1;4
"""
ROWS = {
    "Липоборск, Горького 3": ("matched", 9, "register"),
    "Липоборск, Горького 4": ("matched", 6, "register"),
    "Липоборск, Горького 2": ("matched", 5, "osm"),
    "Липоборск, Горького 3А": ("probable", None, None),
    "Липоборск, ул. М.Горького, 140": ("street", 12, "register"),
    "Липоборск, ул. 8 Марта, 21": ("matched", 7, "register"),
    "Липоборск, Новая ул., 16": ("settlement", 10, "register"),
    "Липоборск, Новая ул., 16/1": ("settlement", None, None),
    "Липоборск, Новая ул., 8А": ("settlement", 3, "register"),
    "Липоборск, Новая ул., 9А": ("settlement", None, None),
    "Липоборск, Новая ул., у дома 16": ("settlement", None, None),
    "Липоборск, Новый пер., 16": ("settlement", None, None),
    "Липоборск, Новая ул., 2": ("settlement", None, None),
    "Тула, Новая ул., 16": ("not_found", None, None),
    "Новая ул., 16": ("not_found", None, None),
    "Любимский район, Ивановка, Новая ул., 1": ("not_found", 4, "register"),
    "с. Ивановка, Новая ул., 1": ("not_found", None, None),
    "Угличский р-н, с. Ивановка, Новая ул., 1": ("not_found", None, None),
}


@pytest.fixture
def enrich(example, town):
    Path("register.csv").write_text(REGISTER, encoding="cp1251")
    return lambda **options: etazh.enrich(pl.DataFrame({"address": list(ROWS)}), register="register.csv", **options)


def test_a_register_is_matched_as_strictly_as_the_map(enrich, town):
    result = enrich(osm=town)
    assert dict(zip(ROWS, result.select("status", "floors", "floors_source").rows(), strict=True)) == ROWS
    assert result["note"][:2].to_list() == ["floors differ: register 9, osm 5", None]
    assert result.drop_nulls("floors")["floors_estimate"].count() == 0


def test_a_probable_row_is_estimated_by_what_the_register_says_of_its_building():
    drawing = Drawing()
    drawing.house(0, 0, "улица Мира", "1", addr_city="Тула")
    Path("register.csv").write_text("адрес;этажность\nТула, ул. Мира, 1;14\n", encoding="utf-8")
    row = etazh.lookup("Тула, ул. Мира, 1Б", osm=drawing.save("town.osm"), register="register.csv")
    assert (row["status"], row["floors"], row["floors_estimate"]) == ("probable", None, 14)


def test_the_order_of_sources_is_a_setting(enrich, town):
    Path("etazh.toml").write_text('merge_order = ["osm", "register"]')
    assert enrich(osm=town).select("floors", "floors_source")[[0, 4]].rows() == [(5, "osm"), (12, "register")]


def test_a_register_needs_no_map(enrich):
    assert enrich(no_osm=True)["floors"][:3].to_list() == [9, 6, None]
