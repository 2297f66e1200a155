"""A building belongs to no place whose border it lies beyond, and one object's tag says nothing of the others."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.drawing import Drawing

KM = 1000
PLACED = ("matched", "probable")


def outcome(row):
    return row["status"], row["osm_id"]


@pytest.fixture(scope="module")
def oblast(mapped):
    """An oblast's extract, which reaches west of x = 0 into two neighbours that it cuts open."""
    d, ids = Drawing(), {}
    d.boundary("Московская область", 4, 100 * KM, 0, 200 * KM)
    d.boundary("Москва", 4, -20 * KM, 0, 40 * KM, cut_open=True)
    d.boundary("Тверская область", 4, 0, 200 * KM, 200 * KM, cut_open=True)
    d.place("Реутов", 1 * KM, 0, "town")
    ids["Реутов"] = d.house(900, 0, "Первомайская улица", "7")
    d.house(-100, 0, "Первомайская улица", "5")
    d.house(-100, 90, "улица Сталеваров", "8", addr_city="Реутов")
    d.place("Черкизово", -2 * KM, 30 * KM)
    ids["Черкизово"] = d.house(-2 * KM, 30 * KM, "Школьная улица", "1")

    d.place("Руза", 50 * KM, 0, "town", size=2 * KM)
    ids["Руза"] = d.house(50 * KM, 0, "улица Мира", "1")
    ids["fringe"] = d.house(51 * KM + 50, 0, "улица Мира", "3")
    d.house(52 * KM, 0, "улица Мира", "5")
    ids["tagged"] = d.house(52 * KM, 500, "улица Мира", "7", addr_city="Руза")
    d.place("Дальняя", 55 * KM, 0)

    d.boundary("Шатурский район", 6, 100 * KM, 0, 10 * KM)
    d.place("Кривандино", 104.5 * KM, 0)
    ids["Кривандино"] = d.house(104.9 * KM, 0, "Лесная улица", "1")
    d.house(105.1 * KM, 0, "Лесная улица", "3")

    d.boundary("городское поселение Куровское", 8, 150 * KM, 0, 2 * KM)
    d.place("Куровское", 150 * KM, 0, "town")
    d.house(151.5 * KM, 0, "Лесная улица", "1")

    d.place("Коломна", 50 * KM, -50 * KM, "city", size=20 * KM)
    d.place("Щурово", 50 * KM, -50 * KM, size=600)
    ids["Щурово"] = d.house(50 * KM, -50 * KM, "Окская улица", "1")
    d.house(50.5 * KM, -50 * KM, "улица Ленина", "1")
    return mapped(d), ids


@pytest.mark.parametrize(
    ("address", "status", "house"),
    [
        ("Московская обл., г. Реутов, ул. Первомайская, 7", "matched", "Реутов"),
        ("Московская обл., г. Реутов, ул. Первомайская, 5", "street", None),
        ("г. Реутов, ул. Сталеваров, 8", "settlement", None),
        ("Московская обл., г. Балашиха, ул. Первомайская, 5", "not_found", None),
        ("Московская обл., д. Черкизово, ул. Школьная, 1", "not_found", None),
        ("д. Черкизово, ул. Школьная, 1", "matched", "Черкизово"),
        ("Руза, ул. Мира, 1", "matched", "Руза"),
        ("Руза, ул. Мира, 3", "probable", "fringe"),
        ("Руза, ул. Мира, 5", "street", None),
        ("Руза, ул. Мира, 7", "probable", "tagged"),
        ("д. Дальняя, ул. Мира, 3", "settlement", None),
        ("с. Кривандино, ул. Лесная, 1", "matched", "Кривандино"),
        ("с. Кривандино, ул. Лесная, 3", "street", None),
        ("г. Куровское, ул. Лесная, 1", "settlement", None),
        ("Коломна, с. Щурово, ул. Окская, 1", "matched", "Щурово"),
        ("Коломна, с. Щурово, ул. Ленина, 1", "settlement", None),
        ("г. Руза, с. Щурово, ул. Окская, 1", "settlement", None),
    ],
)
def test_borders(oblast, address, status, house):
    find, ids = oblast
    row = find(address)
    assert outcome(row) == (status, ids.get(house)), row["note"]


def test_a_city_does_not_reach_beyond_its_own_border(mapped):
    d = Drawing()
    d.boundary("Москва", 4, 0, 0, 30 * KM)
    d.boundary("Московская область", 4, 0, 0, 300 * KM, cut_open=True)
    d.place("Москва", 0, 0, "city")
    own, beyond = d.house(14 * KM, 0, "улица Мира", "8"), d.house(15.1 * KM, 0, "улица Мира", "10")
    d.house(15.1 * KM, 900, "улица Мира", "8")
    rows = mapped(d)(["Москва, ул. Мира, 8", "Москва, ул. Мира, 10", "Московская обл., Мытищи, ул. Мира, 10"])
    assert list(map(outcome, rows)) == [("matched", own), ("street", None), ("probable", beyond)]


def test_an_okrug_answers_to_its_oblast_but_not_the_other_way_round(mapped):
    d = Drawing()
    d.boundary("Ханты-Мансийский автономный округ — Югра", 4, 0, 0, 100 * KM)
    d.boundary("Тюменская область", 4, 100 * KM, 0, 100 * KM)
    d.place("Лямина", 0, 0)
    d.place("Каскара", 100 * KM, 0)
    house = d.house(0, 0, "улица Мира", "1")
    d.house(100 * KM, 0, "улица Мира", "1")
    rows = mapped(d)(["Тюменская обл., д. Лямина, ул. Мира, 1", "ХМАО, с. Каскара, ул. Мира, 1"])
    assert list(map(outcome, rows)) == [("matched", house), ("not_found", None)]


def open_city():
    """A city whose borders the extract has cut open, with a row of untagged houses."""
    d = Drawing()
    d.place("Нижний Новгород", 0, 0, "city")
    return d, [d.house(1000 + 40 * number, 0, "улица Горького", number) for number in range(1, 9)]


@settings(max_examples=12)
@given(
    town=st.sampled_from(["Гороховец", "Кемерово", "Бор"]),
    key=st.sampled_from(["addr:city", "addr:place"]),
    shop=st.booleans(),
)
def test_one_stray_tag_moves_no_other_building(mapped, town, key, shop):
    d, houses = open_city()
    d.place("Бор", 0, 6 * KM, "town")
    if shop:
        d.address(1100, 30, "улица Горького", "40", {key: town}, amenity="restaurant")
    else:
        d.house(1100, 30, "улица Горького", "40", {key: town})
    find = mapped(d)
    assert not any(row["status"] in PLACED for row in find([f"г. {town}, ул. Горького, {n}" for n in range(1, 9)]))
    rows = find([f"Нижний Новгород, ул. Горького, {number}" for number in range(1, 9)])
    assert list(map(outcome, rows)) == [("matched", house) for house in houses]
    if key == "addr:city":
        assert find(f"г. {town}, ул. Горького, 40")["status"] != "matched"
        assert find("Нижний Новгород, ул. Горького, 40")["status"] == "probable"


def test_many_tags_make_a_place_of_their_own_ground_only(mapped):
    d, _ = open_city()
    houses = [
        d.house(3 * KM + 30 * n, 0, "Полевая улица", n, addr_city="Новинки" if n % 3 else None) for n in range(1, 11)
    ]
    find = mapped(d)
    assert outcome(find("п. Новинки, ул. Полевая, 3")) == ("matched", houses[2])
    assert find("п. Новинки, ул. Горького, 3")["status"] == "settlement"


def test_a_named_town_is_never_passed_over(mapped):
    d = Drawing()
    d.place("Екатеринбург", 0, 0, "city", size=20 * KM)
    station = d.house(0, 0, "Исток станция", "8")
    d.place("СТ имени Н.А. Островского", 2 * KM, 0, "allotments", size=300)
    d.house(2 * KM, 0, None, "11")
    d.place("Косулино", 30 * KM, 0)
    village = d.house(30 * KM, 0, "улица Мира", "1")
    find = mapped(d)
    assert outcome(find("г. Екатеринбург, ст. Исток, д. 8")) == ("matched", station)
    elsewhere = ["г. Ирбит, ст. Исток, д. 8", "Кемерово, улица Николая Островского, 11", "Кемерово, СТ Островского, 11"]
    assert [row["status"] for row in find(elsewhere)] == ["not_found"] * 3
    assert find("Ирбитский р-н, ст. Исток, д. 8")["status"] != "matched"
    assert outcome(find("г. Ирбит, с. Косулино, ул. Мира, 1")) == ("probable", village)


@pytest.fixture(scope="module")
def suburbs(mapped):
    d, ids = Drawing(), {}
    d.place("Тула", 0, 0, "city")
    ids["Заречье"] = d.house(0, 0, None, "5", addr_suburb="Заречье")
    ids["Южный"] = d.house(200, 0, None, "5", addr_quarter="микрорайон Южный")
    d.house(400, 0, None, "6", addr_suburb="Советский район")
    ids["Мясново 3"] = d.house(0, 900, "Школьная улица", "3", addr_suburb="Мясново")
    ids["Мясново 5"] = d.house(40, 900, "Школьная улица", "5", addr_suburb="Мясново")
    ids["Криволучье 3"] = d.house(0, 2000, "Школьная улица", "3", addr_suburb="Криволучье")
    ids["untagged"] = d.house(0, 2500, "Школьная улица", "7")
    return mapped(d, city="Тула"), ids


@pytest.mark.parametrize(
    ("address", "status", "house"),
    [
        ("мкр. Заречье, д. 5", "matched", "Заречье"),
        ("м-н Южный, д. 5", "matched", "Южный"),
        ("Тула, д. 6", "settlement", None),
        ("ул. Школьная, 3", "ambiguous", None),
        ("мкр. Криволучье, ул. Школьная, 3", "matched", "Криволучье 3"),
        ("Тула, пос. Мясново, ул. Школьная, 3", "matched", "Мясново 3"),
        ("мкр. Криволучье, ул. Школьная, 5", "probable", "Мясново 5"),
        ("мкр. Криволучье, ул. Школьная, 7", "matched", "untagged"),
        ("Тула, пос. Криволучье, ул. Школьная, 7", "probable", "untagged"),
    ],
)
def test_addr_suburb(suburbs, address, status, house):
    find, ids = suburbs
    row = find(address)
    assert outcome(row) == (status, ids.get(house)), row["note"]


def test_a_district_with_no_town_may_be_the_only_towns(mapped):
    d, houses = open_city()
    assert outcome(mapped(d)("Советский район, ул. Горького, 1")) == ("probable", houses[0])
