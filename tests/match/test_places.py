import pytest

import etazh
from tests.drawing import Drawing, box

KM = 1000


@pytest.fixture(scope="module")
def region(mapped):
    d, ids = Drawing(), {}
    d.boundary("Тульская область", 4, 0, 0, 300 * KM)
    d.place("Тула", 0, 0, "city", size=20 * KM)
    ids["city Кирова"] = d.house(0, 0, "улица Кирова", "3")
    ids["city Школьная"] = d.house(0, 100, "Школьная улица", "3")
    ids["мкр 12"] = d.house(500, 0, None, "6", addr_place="12-й микрорайон")
    ids["мкр 6"] = d.house(600, 0, None, "12", addr_place="6-й микрорайон")
    d.house(700, 0, None, "16")
    d.place("Кремль", 0, 900, "neighbourhood")
    d.street("Кремль", (0, 880), (90, 880))
    ids["Кремль"] = d.house(0, 900, None, "2", addr_place="Кремль")
    d.place("Скуратово", 7 * KM, 7 * KM)
    ids["inner Школьная"] = d.house(7 * KM, 7 * KM, "Школьная улица", "3")
    ids["inner Школьная 5"] = d.house(7 * KM + 50, 7 * KM, "Школьная улица", "5")
    ids["inner Шахтёрская"] = d.house(7 * KM, 7 * KM + 90, "Шахтёрская улица", "1")
    d.place("Заречье", -7 * KM, 0, "suburb")
    ids["suburb Дачная"] = d.house(-7 * KM, 0, "Дачная улица", "1")
    d.house(6 * KM, -6 * KM, "Дачная улица", "1")
    d.outline(box(20 * KM, 0, 600), landuse="allotments", name="СНТ «Ромашка»")
    ids["СНТ"] = d.house(20 * KM, 0, "Вишнёвая улица", "4")
    d.house(20 * KM + 50, 0, "Вишнёвая улица", "118")
    d.place("имени Кирова", -30 * KM, 0)
    ids["посёлок"] = d.house(-30 * KM, 0, "Школьная улица", "3")
    d.place("Ольховка", 30 * KM, 30 * KM, "hamlet", {"old_name": "Негодяево"})
    ids["Ольховка"] = d.house(30 * KM, 30 * KM, None, "9", addr_place="Ольховка")
    d.place("Сосновка", 32 * KM, 30 * KM)
    ids["Сосновка"] = d.house(32 * KM, 30 * KM, "Лесная улица", "9")
    for x, district in ((-80, "Белёвский район"), (80, "муниципальный округ Венёв")):
        d.boundary(district, 6, x * KM, 0, 40 * KM)
        d.place("Ивановка", x * KM, 0)
        ids[district] = d.house(x * KM, 0, "Центральная улица", "1")
    ids["only one"] = d.house(80 * KM + 50, 0, "Центральная улица", "2")
    d.boundary("Одоевский район", 6, 0, -80 * KM, 40 * KM)
    d.place("Одоев", 0, -80 * KM, "town")
    ids["tagged"] = d.house(0, 90 * KM, "Полевая улица", "1", addr_city="Красная Слобода")
    return mapped(d), ids


@pytest.mark.parametrize(
    ("address", "status", "house"),
    [
        ("г. Тула, мкр. 12, д. 6", "matched", "мкр 12"),
        ("Тула 6 мкр 12", "matched", "мкр 6"),
        ("Тула, Кремль, 2", "matched", "Кремль"),
        ("Тула, тер. Кремль, д. 2", "matched", "Кремль"),
        ("г. Тула, д. 16", "settlement", None),
        ("Тульская обл., д. Ольховка, д. 9", "matched", "Ольховка"),
        ("Ольховка, 9", "matched", "Ольховка"),
        ("Негодяево д, дом № 9", "matched", "Ольховка"),
        ("с. Сосновка, д. 9", "settlement", None),
        ("д. Ольховка, ул. Лесная, 9", "settlement", None),
        ("Тульская обл Сосновка Лесная 9", "matched", "Сосновка"),
        ("с. Сасновка, ул. Лесная, 9", "matched", "Сосновка"),
        ("с. Сосновское, ул. Лесная, 9", "not_found", None),
        ("Тверская обл., с. Сосновка, ул. Лесная, 9", "not_found", None),
        ("СНТ Ромашка, Вишнёвая ул., дом 4, уч. 118", "matched", "СНТ"),
        ("д. Ромашка, Вишнёвая ул., 4", "not_found", None),
        ("пос. им. Кирова, ул. Школьная, 3", "matched", "посёлок"),
        ("Тула, ул. Школьная, 3", "matched", "city Школьная"),
        ("Тула, ул. Школьная, 5", "street", None),
        ("г. Тула, с. Скуратово, ул. Школьная, 3", "matched", "inner Школьная"),
        ("с. Скуратово, ул. Школьная, 3", "matched", "inner Школьная"),
        ("ул. Школьная, 3, Скуратово, Тула", "matched", "inner Школьная"),
        ("Тула, ул. Школьная (Скуратово), 3", "matched", "inner Школьная"),
        ("Тула, ул. Шахтерская, 1", "matched", "inner Шахтёрская"),
        ("с. Скуратово, ул. Кирова, 3", "settlement", None),
        ("г. Тула, п. Ленинский, ул. Кирова, 3", "settlement", None),
        ("Тула, Ленинский, ул. Кирова, 3", "probable", "city Кирова"),
        ("Тула, мкр. Южный, ул. Кирова, 3", "matched", "city Кирова"),
        ("Тула, ул. Дачная, 1", "ambiguous", None),
        ("Тула, мкр. Заречье, ул. Дачная, 1", "matched", "suburb Дачная"),
        ("Тульская обл., с. Ивановка, ул. Центральная, 1", "ambiguous", None),
        ("Тульская обл., с. Ивановка, ул. Центральная, 2", "probable", "only one"),
        ("Белевский р-н, с. Ивановка, ул. Центральная, 1", "matched", "Белёвский район"),
        ("Белевский м.о., с. Ивановка, ул. Центральная, 1", "matched", "Белёвский район"),
        ("Веневский р-н, с. Ивановка, ул. Центральная, 1", "matched", "муниципальный округ Венёв"),
        ("Белевский р-н, с. Ивановка, ул. Центральная, 2", "street", None),
        ("Одоевский р-н, с. Ивановка, ул. Центральная, 1", "not_found", None),
        ("с. Красная Слобода, ул. Полевая, 1", "matched", "tagged"),
        ("Красная Слобода, ул. Полевая, 1", "matched", "tagged"),
        ("ул. Кирова, 3", "not_found", None),
    ],
)
def test_region(region, address, status, house):
    find, ids = region
    row = find(address)
    assert (row["status"], row["osm_id"]) == (status, ids.get(house)), row["note"]


def test_same_named_villages_are_listed_with_their_districts(region):
    note = region[0]("с. Ивановка, ул. Центральная, 1")["note"]
    assert "Белёвский район" in note and "Венёв" in note


def test_city_is_for_rows_that_name_no_town(region):
    find, ids = region
    rows = find(["ул. Школьная, 3", "Школьная 3", "пос. им. Кирова, ул. Школьная, 3", None], city="Тула")
    assert [row["osm_id"] for row in rows] == [ids["city Школьная"], ids["city Школьная"], ids["посёлок"], None]
    assert (rows[0]["region"], rows[0]["settlement"]) == ("Тульская область", "Тула")


def test_zelenograd_is_known_by_the_korpus(mapped):
    d = Drawing()
    d.boundary("Москва", 4, 0, 0, 60 * KM)
    d.place("Москва", 0, 0, "city")
    d.place("Зеленоград", -20 * KM, 20 * KM, "city")
    house = d.house(-20 * KM, 20 * KM, None, "к815")
    on_street = d.house(-20 * KM + 90, 20 * KM, "Центральный проспект", "к405")
    rows = mapped(d)(
        [
            "Москва, г. Зеленоград, корп. 815, кв. 12",
            "Зеленоград к815",
            "Москва, Зеленоград, корпус 405",
            "Зеленоград, Центральный пр-т, к. 405",
            "Москва, Зеленоград, Панфиловский проспект, корп. 815",
            "Зеленоград, корп. 816",
        ]
    )
    assert [row["osm_id"] for row in rows] == [house, house, on_street, on_street, house, None]
    assert {row["status"] for row in rows[:5]} == {"matched"}


def test_a_city_cut_open_keeps_a_street_that_runs_through_a_village(mapped):
    d = Drawing()
    centre = d.place("Тула", 0, 0, "city")
    d.boundary("Тульская область", 4, 0, 0, 200 * KM, cut_open=True)
    d.boundary("городской округ Тула", 6, 0, 0, 30 * KM, centre=centre, cut_open=True)
    d.address(2500, 40, "Московское шоссе", "90", addr_city="Калужск")  # a stray tag claims no neighbours
    d.place("Горелки", 3 * KM, 0, size=600)
    houses = [d.house(2400 + 100 * number, 0, "Московское шоссе", number) for number in range(1, 9)]
    find = mapped(d)
    rows = find([f"Тульская обл., Тула, Московское ш., {number}" for number in range(1, 9)])
    assert [(row["status"], row["osm_id"]) for row in rows] == [("matched", house) for house in houses]
    assert find("с. Горелки, Московское ш., 6")["osm_id"] == houses[5]
    assert find("Тверская обл., Тула, Московское ш., 6")["status"] == "not_found"


def test_a_map_that_names_no_town_is_never_sure_of_one(mapped):
    d = Drawing()
    d.house(0, 0, "улица Мира", "1", levels=5)
    named, unnamed = mapped(d)(["Тула, ул. Мира, 1", "ул. Мира, 1"])
    assert (named["status"], named["floors"], unnamed["status"]) == ("probable", None, "matched")


def test_overlapping_extracts_give_one_building(mapped):
    def cut(*extras):
        d = Drawing()
        d.place("Тула", 0, 0, "city")
        shared = d.house(0, 0, "улица Мира", "1", levels=5)
        d.next_id = extras[0] * 100
        return d, shared, d.house(100 * extras[0], 0, "улица Мира", extras[0], levels=9)

    (west, shared, second), (east, _, third) = cut(2), cut(3)
    rows = mapped(west, east)([f"Тула, ул. Мира, {number}" for number in (1, 2, 3)])
    assert [(row["status"], row["osm_id"], row["note"]) for row in rows] == [
        ("matched", house, None) for house in (shared, second, third)
    ]


def test_a_korpus_in_one_part_of_moscow_is_not_that_of_another():
    d = Drawing()
    d.place("Москва", 0, 0, "city")
    d.place("Зеленоград", -20 * KM, 20 * KM, "suburb")
    d.house(-20 * KM, 20 * KM, None, "к810", levels=14, addr_city="Москва")
    addresses = ["Москва, Зеленоград, к. 810", "Москва, Северное Чертаново микрорайон, к. 810"]
    assert etazh.enrich(addresses, osm=d.save("moscow.osm"))["floors"].to_list() == [14, None]
