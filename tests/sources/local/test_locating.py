"""A register's points, and what it says of a building's purpose."""

import pytest

import etazh
from tests.drawing import box


@pytest.fixture
def points(tula):
    """The text of a register with these houses of Тула, each at an x and y in metres."""

    def write(houses):
        lines = ("Тула, {};{};{}".format(address, *tula.lat_lon(*at)) for address, at in houses.items())
        return "\n".join(["Адрес;Широта;Долгота", *lines])

    return write


def test_a_house_that_the_map_lacks_is_matched_at_the_registers_point(run, tula, points):
    (row,) = run(["Тула, улица Мира, дом 7"], points({"ул. Мира, 7": (200, 0)}))
    assert (row["status"], row["point_source"], row["point_error_m"], row["osm_id"]) == ("matched", "register", 0, None)
    assert ((row["lat"], row["lon"]), row["settlement"], row["note"]) == (tula.lat_lon(200, 0), "Тула", None)


def test_the_maps_own_match_keeps_its_point(run, tula, points):
    (row,) = run(["Тула, ул. Мира, 1"], points({"ул. Мира, 1": (200, 0)}))
    assert (row["point_source"], row["floors"]) == ("osm", 5)


def test_the_outline_under_the_point_is_taken_unless_it_has_another_address(run, tula, points):
    bare = tula.house(200, 0, levels=9)
    tula.house(300, 0, levels=1, building="garages")
    houses = {"ул. Мира, 7": (203, 2), "ул. Мира, 1Б": (2, 2), "ул. Мира, 9": (300, 0), "ул. Мира, 11": (215, 0)}
    rows = run([f"Тула, {address}" for address in houses], points(houses))
    assert {(row["status"], row["point_source"]) for row in rows} == {("matched", "register")}
    assert [(row["osm_id"], row["floors"], row["floors_source"]) for row in rows] == [
        (bare, 9, "osm"),
        *[(None, None, None)] * 3,
    ]


def test_a_point_settles_which_of_two_buildings_has_the_address(run, tula, points):
    twin = tula.house(900, 0, "улица Мира", "1", levels=12)
    assert run(["Тула, ул. Мира, 1"])[0]["status"] == "ambiguous"
    (row,) = run(["Тула, ул. Мира, 1"], points({"ул. Мира, 1": (900, 0)}))
    assert (row["status"], row["osm_id"], row["floors"]) == ("matched", twin, 12)


def test_a_shared_or_distant_point_is_not_the_houses_own(run, points):
    exact = {f"ул. Новая, {number}": (number * 40, 500) for number in range(1, 9)}
    exact |= {"ул. Угловая, 2": (0, 900), "ул. Поперечная, 14": (0, 900)}
    doubtful = {"ул. Дальняя, 1": (60_000, 0), "ул. Новая, 20": (5, 700), "ул. Новая, 20к2": (5, 700)}
    doubtful |= dict.fromkeys(("ул. Южная, 1", "ул. Северная, 2", "ул. Западная, 3"), (0, 800))
    houses = exact | doubtful
    rows = run([f"Тула, {address}" for address in houses], points(houses))
    assert [address for address, row in zip(houses, rows, strict=True) if row["status"] == "matched"] == list(exact)


def test_a_demolished_house_says_nothing_of_the_building_there_now(run):
    register = "Адрес;Этажность;Состояние дома\nТула, ул. Мира, 3;2;Снесён\nТула, ул. Мира, 5;4;Исправный"
    assert [row["floors"] for row in run(["Тула, ул. Мира, 3", "Тула, ул. Мира, 5"], register)] == [None, 4]


@pytest.mark.parametrize(
    ("tags", "house_type", "purpose"),
    [
        ({}, None, ("residential", "register")),
        ({"building": "school"}, None, ("school", "osm")),
        ({"building": "apartments"}, None, ("apartments", "osm")),
        ({"building": "apartments"}, "Жилой дом", ("apartments", "osm")),
        ({"building": "retail"}, "Многоквартирный дом", ("apartments", "register")),
        ({}, "Жилой дом блокированной застройки", ("house", "register")),
        ({}, "Нежилое здание", ("retail", "osm")),
    ],
)
def test_a_housing_register_outranks_tenants(run, tula, tags, house_type, purpose):
    tula.outline(box(200, 0, 20), {"building": "yes", "addr:street": "улица Мира", "addr:housenumber": "7"} | tags)
    tula.node(200, 0, shop="bakery")
    header, cell = (";Тип дома", f";{house_type}") if house_type else ("", "")
    (row,) = run(["Тула, ул. Мира, 7"], f"Адрес;Этажность{header}\nТула, ул. Мира, 7;17{cell}")
    assert (row["purpose"], row["purpose_source"]) == purpose


def test_a_registers_only_village_of_a_name_does_not_settle_which_one_is_meant(run, tula):
    tula.boundary("Тульская область", 4, 0, 0, 200_000, {"ISO3166-2": "RU-TUL"})
    for name, x in (("Белёвский район", -40_000), ("Венёвский район", 40_000)):
        tula.boundary(name, 6, x, 0, 30_000)
        tula.place("Ивановка", x, 0)
        tula.house(x, 0, "улица Мира", "1")
    named = "Тульская обл., Белёвский р-н, д. Ивановка, ул. Мира, 3"
    rows = run([named, "Тульская обл., д. Ивановка, ул. Мира, 3"], f"Адрес;Этажность\n{named};3")
    assert [row["floors"] for row in rows] == [3, None]


def test_a_town_that_the_map_has_gets_nothing_from_its_namesake_in_another_region(run, tula):
    tula.boundary("Тульская область", 4, 0, 0, 200_000, {"ISO3166-2": "RU-TUL"})
    tula.place("Советск", 40_000, 0, "town")
    tula.house(40_000, 0, "улица Мира", "1", levels=2)
    register = "Адрес;Этажность\nКалининградская обл., г. Советск, ул. Мира, 1;9"
    assert run(["г. Советск, ул. Мира, 1"], register)[0]["floors"] == 2


@pytest.mark.parametrize("lang", ["en", "ru"])
@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".geojson", ".parquet"])
def test_an_earlier_result_gives_only_its_stated_floors_and_exact_points(run, lang, suffix):
    addresses = ["Тула, ул. Мира, 1", "Тула, ул. Мира, 1к2", "Тула, ул. Садовая, 8"]
    assert [row["floors_best"] for row in run(addresses, name="first")][:2] == [5, 5]
    etazh.export(f"result{suffix}", lang=lang)
    again = etazh.enrich(addresses, no_osm=True, register=f"result{suffix}")
    assert again["floors"].to_list() == [5, None, None]
    assert (again["status"] == "matched").to_list() == [True, False, False]


def test_an_entry_with_no_town_does_not_hide_another_from_other_spellings(run):
    register = "Адрес;Этажность\nул. Южная, 2;3\nг. Тула, ул. Невская, д. 5;14"
    assert run(["Тула, Невская 5"], register)[0]["floors"] == 14
