"""A house that the map lacks gets a point between its neighbours, and a radius."""

import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from etazh.atlas.geography import metres
from tests.drawing import Drawing

MIRA, SIZE = "улица Мира", (10, 10)


def off(drawing, row, x, y):
    return metres(row["lat"], row["lon"], *drawing.lat_lon(x, y))


def town():
    d = Drawing()
    d.place("Тула", 0, 3000, "city")
    return d


def draw(d, street, numbers, y=0):
    """Odd numbers north of the street and even ones south, ten metres along for each."""
    for number in numbers:
        d.house(10 * number, y + (15 if number % 2 else -15), street, number, levels=2, size=SIZE)


@pytest.fixture(scope="module")
def streets(mapped):
    d = town()
    draw(d, MIRA, [5, 7, 9, 19, 21, 23, 2, 4, 30, 32])
    # Three outlines for 3, 5 and 7, unevenly spaced, with a garage in line and a barn behind.
    draw(d, "Лесная улица", [1, 9], y=500)
    for x in (22, 35, 48):
        d.house(x, 515, size=SIZE, levels=9)
    d.house(70, 515, size=SIZE, building="garage")
    d.house(60, 560, size=SIZE)
    draw(d, "Речная улица", [1, 3, 11], y=1000)
    # A street with a right angle between its two known houses.
    d.street("Кривая улица", (0, 1500), (300, 1500))
    d.street("Кривая улица", (300, 1500), (300, 1800))
    d.house(0, 1515, "Кривая улица", 1, size=SIZE)
    d.house(285, 1800, "Кривая улица", 41, size=SIZE)
    d.street("Пустая улица", (0, 2000), (100, 2000), (200, 2000))
    ends = [d.address(x, y, "Новая улица", number) for x, y, number in ((0, 2300, 1), (200, 2500, 9))]
    d.way([ends[0], (200, 2300), ends[1]], addr_interpolation="odd")
    d.house(0, -500, "Двойная улица", "1 к1")
    d.house(60, -500, "Двойная улица", "1 к2")
    d.house(0, -600, "Двойная улица", "2")
    d.house(900, -600, "Двойная улица", "2")
    return d, mapped(d, city="Тула")


@pytest.mark.parametrize(
    ("address", "x", "y", "within"),
    [
        ("ул. Мира, 13", 130, 15, 1),
        ("ул. Мира, 13А", 130, 15, 1),
        ("ул. Мира, 16", 160, -15, 1),
        ("ул. Мира, 27", 270, 15, 3),
        ("ул. Мира, 1", 10, 15, 3),
        ("ул. Лесная, 3", 22, 515, 1),
        ("ул. Лесная, 5", 35, 515, 1),
        ("ул. Лесная, 7", 48, 515, 1),
        ("ул. Речная, 6", 60, 1000, 16),
        ("ул. Кривая, 21", 290, 1510, 15),
        ("ул. Новая, 5", 200, 2300, 45),
        ("ул. Двойная, 1 к3", 30, -500, 31),
    ],
)
def test_a_missing_house_is_placed_but_never_claimed(streets, address, x, y, within):
    d, find = streets
    row = find(address)
    assert (row["status"], row["point_source"], row["floors"], row["osm_id"]) == ("street", "interpolated", None, None)
    assert off(d, row, x, y) <= within
    assert row["point_error_m"] > 0


@pytest.mark.parametrize("address", ["ул. Мира", "ул. Мира, 9999", "ул. Пустая, 3"])
def test_with_nothing_to_go_by_the_point_is_the_streets(streets, address):
    row = streets[1](address)
    assert (row["status"], row["point_source"]) == ("street", "osm")
    assert row["point_error_m"] >= 150


def test_the_radius_grows_as_less_is_known(streets):
    addresses = ["ул. Мира, 5", "ул. Мира, 25", "ул. Мира, 45", "ул. Несуществующая, 1"]
    own, next_door, far_along, centre = (row["point_error_m"] for row in streets[1](addresses))
    assert 0 == own < next_door < far_along < centre
    assert streets[1]("г. Орёл, ул. Мира, 5")["point_error_m"] is None


def test_an_ambiguous_row_gets_a_point_only_if_its_candidates_stand_together(streets):
    d, find = streets
    together, apart = find(["ул. Двойная, 1", "ул. Двойная, 2"])
    assert (together["status"], apart["status"], apart["lat"]) == ("ambiguous", "ambiguous", None)
    assert off(d, together, 30, -500) < 1 and together["point_error_m"] in (30, 31)


def test_a_village_with_no_streets_is_numbered_along_itself(mapped):
    d = Drawing()
    d.place("Ольховка", 0, 300, "hamlet")
    for number in (1, 3, 9):
        d.house(10 * number, 0, None, number, addr_place="Ольховка")
    row = mapped(d)("д. Ольховка, д. 5")
    assert (row["status"], row["point_source"]) == ("settlement", "interpolated") and off(d, row, 50, 0) < 1


def test_each_extract_places_its_own_streets(mapped):
    drawings = {"Тула": Drawing(), "Орёл": Drawing(53, 36, first_id=1000)}
    for name, d in drawings.items():
        d.place(name, 0, 0, "city")
        draw(d, MIRA, [1, 5])
        d.house(33, 15, size=SIZE)
    rows = mapped(*drawings.values())([f"{name}, ул. Мира, 3" for name in drawings])
    assert all(off(d, row, 33, 15) < 1 for d, row in zip(drawings.values(), rows, strict=True))


@pytest.mark.parametrize("on_map", [[1, 21], []], ids=["a mapped street", "a street that only the register has"])
def test_a_registers_points_are_neighbours_too(mapped, tmp_path, on_map):
    d = town()
    draw(d, MIRA, on_map)
    draw(d, "Лесная улица", [1], y=900)
    lines = [f'"Тула, ул. Мира, {n}",5,{",".join(map(str, d.lat_lon(10 * n, 200)))}' for n in (9, 13)]
    (tmp_path / "register.csv").write_text("\n".join(["address,floors,lat,lon", *lines]), encoding="utf-8")
    row = mapped(d, registers=[tmp_path / "register.csv"])("Тула, ул. Мира, 11")
    assert (row["status"], row["point_source"], row["floors"]) == ("street", "interpolated", None)
    assert off(d, row, 110, 200) < 1


def test_the_radius_is_learnt_from_the_map(mapped):
    def radius(scatter_m):
        d = town()
        for street in range(12):
            for number in range(1, 80, 2):
                if (street, number) not in ((0, 39), (0, 41), (0, 43)):
                    y = 200 * street + scatter_m * math.sin(number * number + street)
                    d.address(10 * number, y, f"{street + 1}-я Парковая улица", number)
        return mapped(d)("Тула, 1-я Парковая ул., 41")["point_error_m"]

    assert radius(0) * 2 < radius(40)


@settings(max_examples=10)
@given(known=st.sets(st.integers(1, 60), min_size=1, max_size=12), bare=st.sets(st.integers(1, 60), max_size=12))
def test_any_street_places_every_number_alike_in_any_list(mapped, known, bare):
    d = town()
    draw(d, MIRA, known)
    for number in bare - known:
        d.house(10 * number, 15 if number % 2 else -15, size=SIZE, levels=3)
    find = mapped(d, city="Тула")
    missing = [number for number in range(1, 51) if number not in known]
    rows = find([f"ул. Мира, {number}" for number in missing])
    for number, row in zip(missing, rows, strict=True):
        assert (row["status"], row["point_source"], row["floors"]) == ("street", "interpolated", None)
        assert off(d, row, 10 * number, 0) < 700 and 0 < row["point_error_m"] <= 5000
    assert find(f"ул. Мира, {missing[7]}") == rows[7]
