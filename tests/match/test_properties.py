"""Respelling an address never changes its building, and changing its number always does."""

import random

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from etazh.address.column import parse_column
from etazh.address.house_number import House, house_of
from etazh.address.parser import parse
from tests.drawing import Drawing

TYPES = {
    "улица": ["ул.", "ул", "улица"],
    "проспект": ["пр-кт", "просп.", "пр-т", "проспект"],
    "переулок": ["пер.", "переулок"],
    "шоссе": ["ш.", "шоссе"],
}
STREETS = {
    "Берёзовая улица": ("улица", ["Берёзовая", "Березовая"]),
    "3-я Парковая улица": ("улица", ["3-я Парковая", "Парковая 3-я", "Третья Парковая", "3 Парковая"]),
    "13-я Парковая улица": ("улица", ["13-я Парковая", "Парковая 13-я", "Тринадцатая Парковая"]),
    "Большая Полянская улица": ("улица", ["Большая Полянская", "Б. Полянская", "Полянская Б."]),
    "Малая Полянская улица": ("улица", ["Малая Полянская", "М.Полянская", "Полянская Мал."]),
    "проспект Маршала Жукова": ("проспект", ["Маршала Жукова", "Жукова", "им. Маршала Г.К. Жукова"]),
    "улица 9 Мая": ("улица", ["9 Мая", "9-го Мая", "Девятого Мая"]),
    "переулок 9 Мая": ("переулок", ["9 Мая", "9-го Мая"]),
    "Калужское шоссе": ("шоссе", ["Калужское"]),
}
NUMBERS = [(1, "", "", ""), (1, "А", "", ""), (1, "", "2", ""), (1, "", "", "2"), (9, "В", "1", "3"), (13, "", "", "")]
TOWNS = ["г. Тула", "Тула", "Тула г", "город Тула", "Тульская обл., г. Тула", "300001, Россия, Тульская область, Тула"]


def spell(chance, street, number, letter, korpus, stroenie):
    pick = chance.choice
    kind, names = STREETS[street]
    words = [pick(TYPES[kind]), pick(names)]
    house = pick(["", "д. ", "д.", "дом ", "дом № "]) + f"{number}{letter and pick(['', ' ', '-']) + letter.lower()}"
    house += korpus and pick(["к", " к", " корп. ", ", корпус ", ", к. ", " кор."]) + korpus
    house += stroenie and pick(["с", " с", " стр. ", ", строение ", ", стр."]) + stroenie
    parts = [" ".join(words[:: pick([1, -1])]), house + pick(["", ", кв. 7", " оф 3", ", 2 этаж"])]
    town = pick(TOWNS)
    text = pick([", ", ","]).join([*parts, town]) if chance.random() < 0.2 else pick([", ", " "]).join([town, *parts])
    text = text.replace("о", "o", 1) if chance.random() < 0.2 else text
    return pick([str, str, str.lower, str.upper])(text)


@pytest.fixture(scope="module")
def town(mapped):
    drawing, ids = Drawing(), {}
    drawing.place("Тула", 0, 0, "city")
    for row, street in enumerate(STREETS):
        for column, parts in enumerate(NUMBERS):
            house = House(str(parts[0]), parts[1], "", parts[2], parts[3])
            ids[street, parts] = drawing.house(50 * column, 60 * row, street, str(house), levels=5)
    return mapped(drawing), ids


def test_respelling_never_changes_the_building(town):
    find, ids = town
    chance = random.Random(1)
    cases = [(spell(chance, street, *parts), house) for (street, parts), house in ids.items() for _ in range(60)]
    rows = find([address for address, _ in cases])
    wrong = [(text, row["note"]) for (text, house), row in zip(cases, rows, strict=True) if row["osm_id"] != house]
    assert wrong == []
    assert {row["status"] for row in rows} == {"matched"}


def test_a_list_matched_in_pieces_gives_the_same_rows(town, monkeypatch):
    find, ids = town
    chance = random.Random(3)
    addresses = [spell(chance, street, *parts) for street, parts in ids] + [None, "Орёл, ул. Мира, 1", "1"]
    chance.shuffle(addresses)
    whole = find(addresses)
    monkeypatch.setattr("etazh.pipeline.local.PIECE_ROWS", 10)
    assert find(addresses) == whole


def test_changing_any_number_always_loses_the_match(town):
    find, ids = town
    chance, addresses = random.Random(2), []
    for street, parts in list(ids) * 40:
        at = chance.randrange(4)
        other = [chance.randrange(2, 400), chance.choice("БГЕЖ"), chance.choice("456"), chance.choice("456")][at]
        changed = (*parts[:at], other, *parts[at + 1 :])
        if changed not in NUMBERS:
            addresses.append(spell(chance, street, *changed))
    rows = find(addresses)
    assert [
        text for text, row in zip(addresses, rows, strict=True) if row["status"] == "matched" or row["floors"]
    ] == []


digits = st.integers(1, 999).map(str)
maybe = st.just("") | digits


@given(digits, st.sampled_from(["", *"абвгдеж"]), maybe, maybe, maybe, st.sampled_from(["", *"абвк"]))
def test_a_house_reads_back_from_its_own_spelling(number, letter, second, korpus, stroenie, litera):
    house = House(number, letter, second and f"/{second}", korpus, stroenie, litera=litera)
    assert house_of(str(house)) == house == House.from_code(house.code)


PIECES = [
    *"(),.;/|~-№\n\0İ²",
    " ",
    "д",
    "ул",
    "к",
    "5",
    "007",
    "Тула",
    "обл",
    "мкр",
    "км",
    "В.О.",
    "лит",
    "Парковая",
    "3-я",
]


@given(
    st.lists(
        st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=12).map(" ".join), min_size=1, max_size=30
    )
)
def test_any_text_gets_a_row(town, addresses):
    rows = town[0](addresses)
    assert len(rows) == len(addresses) and all(row["status"] for row in rows)
    assert [parse(address).key for address in addresses] == parse_column(pl.Series(addresses)).keys().to_list()
