"""What a row's estimate rests on, for each way in which its house may be known."""

import random
from pathlib import Path

import polars as pl
import pytest

import etazh
from etazh.model.status import EstimateFrom
from tests.drawing import Drawing


def estimate_of(row):
    assert row["floors"] is None
    return row["floors_estimate"], row["estimate_from"]


@pytest.fixture(scope="module")
def find(mapped):
    town = Drawing()
    town.place("Тула", 0, 0, "city", size=6000)
    for number in (1, 3, 5, 9, 11, 13):
        town.house(number * 30, 0, "улица Мира", number, levels=2)
    for number in (51, 53, 55, 59, 61):
        town.house(number * 30, 0, "улица Мира", number, levels=9)
    for number in (1, 3, 7, 9):
        town.house(number * 30, 500, "Садовая улица", number, levels=5)
    town.house(150, 500, levels=12)
    town.house(0, 900, "Новая улица", 7, levels=5)
    town.house(100, 900, "Новая улица", 9, size=(9, 8))
    town.house(200, 900, "Новая улица", 11, height=29)
    for number, levels in {1: (5, 5), 3: (2, 9)}.items():
        for x, floors in zip((-2000, 2000), levels, strict=True):
            town.house(x, 1500 + 50 * number, "Двойная улица", number, levels=floors)
    town.place("Ольховка", 20_000, 0)
    town.place("Дачное", 40_000, 0)
    for number in range(1, 9):
        town.house(40_000 + number * 30, 0, "Лесная улица", number, levels=2)
    return mapped(town)


@pytest.mark.parametrize(
    ("address", "floors", "basis"),
    [
        ("Тула, Новая улица, 11", 9, "height"),
        ("Тула, Новая улица, 9", 1, "typical"),
        ("Тула, Новая улица, 7к8", 5, "likely_building"),
        ("Тула, Двойная улица, 1", 5, "candidates"),
        ("Тула, Садовая улица, 5", 12, "likely_outline"),
        ("Тула, улица Мира, 7", 2, "street"),
        ("Тула, улица Мира, 57", 9, "street"),
        ("д. Дачное, Полевая улица, 4", 2, "settlement"),
        ("д. Ольховка, Полевая улица, 4", 1, "typical"),
        ("Тула, Двойная улица, 3", None, None),
        ("Тула, улица Мира", None, None),
        ("Тула, улица Мира, 9999", None, None),
        ("Тула, Полевая улица, 4", None, None),
        ("д. Ольховка", None, None),
    ],
)
def test_the_estimate_names_what_it_rests_on(find, address, floors, basis):
    assert estimate_of(find(address)) == (floors, basis)


def test_a_probable_building_never_gives_a_range_of_one_count(find):
    row = find("Тула, Новая улица, 7к8")
    assert row["floors_low"] < 5 < row["floors_high"]


def test_a_row_has_one_estimate_whatever_else_the_list_holds(find):
    addresses = [f"Тула, {street} улица, {number}" for street in ("Садовая", "Новая") for number in range(1, 14)]
    together = find(addresses)
    assert [find(address) for address in addresses[::5]] == together[::5]
    for row in together:
        assert row["floors"] or row["floors_low"] <= row["floors_estimate"] <= row["floors_high"]
        assert (row["estimate_from"] in list(EstimateFrom)) == (row["floors"] is None)


def test_each_map_calibrates_its_own_ranges(mapped):
    """In one town all houses are alike, and in the other one in three is a tower."""
    chance, drawings, hidden = random.Random(4), [], {}
    for name, lon, heights in (("Тула", 37.6, [5]), ("Калуга", 36.2, [5, 5, 17])):
        town = Drawing(lon=lon)
        town.place(name, 0, 0, "city", size=9000)
        for street in range(1, 21):
            for number in range(1, 31):
                floors = chance.choice(heights)
                if number % 7:
                    town.house(number * 60, street * 150, f"{street}-я Парковая улица", number, levels=floors)
                else:
                    hidden[f"{name}, {street}-я Парковая улица, {number}"] = floors
        drawings.append(town)
    rows = mapped(*drawings)(list(hidden))
    held = [
        row["floors_low"] <= floors <= row["floors_high"] for row, floors in zip(rows, hidden.values(), strict=True)
    ]
    assert {(row["floors_low"], row["floors_high"]) for row in rows[:80]} == {(5, 5)}
    assert sum(held[80:]) >= 0.8 * 80


@pytest.mark.parametrize(("known", "expected"), [(0, [2, 5, 12]), (300, [3, 7, 25])], ids=["built in", "learnt"])
def test_a_registers_floor_areas_give_estimates_with_no_map(known, expected):
    sizes = {3: (600, 12), 7: (3500, 70), 25: (20_000, 300)}
    floors = [3, 7, 25] * (known // 3 + 1)
    register = pl.DataFrame(
        {
            "address": [f"Тула, улица Мира, {number + 1}" for number in range(len(floors))],
            "floors": [None] * 3 + floors[3:],
            "total_area": [sizes[count][0] + number for number, count in enumerate(floors)],
            "flats": [sizes[count][1] for count in floors],
        }
    )
    register.write_csv("register.csv")
    rows = etazh.enrich(register.select("address").head(3), no_osm=True, register=[Path("register.csv")])
    assert list(map(estimate_of, rows.to_dicts())) == [(count, "floor_area") for count in expected]


def test_a_missing_korpus_on_a_street_of_equals_has_the_range_of_such_houses_elsewhere(mapped):
    town = Drawing()
    town.place("Тула", 0, 0, "city", size=9000)
    for number in range(1, 8):
        town.house(number * 60, -500, "Ровная улица", number, levels=5)
    for number in range(1, 61):
        town.house(number * 60, 0, "Пёстрая улица", number, levels=5)
        town.house(number * 60, 80, "Пёстрая улица", f"{number} к2", levels=5 if number % 3 else 22)
    row = mapped(town)("Тула, Ровная улица, 7к8")
    assert (row["floors"], row["floors_estimate"], row["floors_high"]) == (None, 5, 22)


def test_a_registers_house_is_estimated_by_the_map_that_knows_its_region_best():
    """Only the larger map shows that blocks of this size have seven floors here."""
    maps = []
    for name, houses, lon in (("Тула", 150, 37.6), ("Алексин", 3, 37.0), ("Венёв", 2, 38.2)):
        town = Drawing(lon=lon)
        town.boundary("Тульская область", 4, 0, 0, 30_000)
        town.place(name, 0, 0, "town", size=20_000)
        for number in range(1, houses + 1):
            town.house(number * 50, 0, "улица Мира", number, levels=7)
        maps.append(town.save(f"{name}.osm"))
    addresses = [f"Тульская область, Тула, улица Мира, {number}" for number in range(1, 151)]
    missing = "Тульская область, Тула, Новая улица, 1"
    pl.DataFrame({"address": [*addresses, missing], "total_area": range(3000, 3151)}).write_csv("register.csv")
    rows = etazh.enrich(pl.DataFrame({"address": [missing]}), osm=maps, register=[Path("register.csv")])
    assert estimate_of(rows.row(0, named=True)) == (7, "floor_area")
