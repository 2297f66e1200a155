import pytest
import shapely

from tests.drawing import box


def test_streets_and_squares_have_their_names_and_a_point_on_them(town, extract):
    names = {"old_name": "улица Свердлова;Большая улица", "name:ru": "Покровская улица"}
    town.street("Покровская улица", (0, 0), (100, 0), (100, 300), tags=names)
    town.place("площадь Минина", 500, 0, "square", size=100)
    town.way([(0, 9), (9, 9)], highway="service")
    town.way([(0, 9), (9, 9)], highway="platform", name="Рынок")
    town.way(["node/998", "node/999"], highway="primary", name="Дальняя улица")
    layers = extract(town)
    street, square = layers.streets.rows(named=True)
    assert (street["name"], sorted(street["other_names"])) == ("Покровская улица", ["Большая улица", "улица Свердлова"])
    assert (street["lat"], street["lon"]) == town.lat_lon(100, 0)
    assert (square["name"], square["other_names"]) == ("площадь Минина", [])
    assert layers.places.is_empty()


def test_places_are_nodes_outlines_and_allotments(town, extract):
    town.place("Казан", 0, 0, "city", {"name:ru": "Казань", "addr:region": "Татарстан", "admin_level": "4"})
    town.place("Ольховка", 5000, 0, size=400)
    town.outline(box(9000, 0, 300), landuse="allotments", name="СНТ Ромашка")
    town.node(0, 900, place="hamlet")
    layers = extract(town)
    city, village = layers.place("Казань"), layers.place("Ольховка")
    assert (city["other_names"], city["region"], city["outline"], city["admin_level"]) == (
        ["Казан"],
        "Татарстан",
        None,
        None,
    )
    assert (village["lat"], village["lon"]) == pytest.approx(town.lat_lon(5000, 0), abs=1e-6)
    assert shapely.contains_xy(shapely.from_wkb(village["outline"]), village["lon"], village["lat"])
    assert layers.place("СНТ Ромашка")["place"] == "allotments"
    assert layers.places.height == 3


def test_a_boundary_that_is_cut_open_keeps_its_name_but_has_no_outline(town, extract):
    capital = town.place("Тула", 100, 100, "city")
    town.boundary("Тульская область", 4, 0, 0, 90_000, {"ISO3166-2": "RU-TUL"}, centre=capital, cut_open=True)
    town.boundary("Соседний район", 6, 9000, 0, 9000, cut_open=True)
    town.boundary("Центральный район", 9, 0, 0, 2000)
    town.boundary("Россия", 2, 0, 0, 200_000)
    town.way([(0, 0), (9, 9)], boundary="administrative", admin_level=6, name="Река")
    layers = extract(town)
    region, cut = layers.place("Тульская область"), layers.place("Соседний район")
    assert (region["admin_level"], region["iso"], region["outline"], region["centre"]) == (4, "RU-TUL", None, capital)
    assert (region["lat"], region["lon"]) == town.lat_lon(100, 100)
    assert (cut["outline"], cut["lat"]) == (None, None)
    assert shapely.from_wkb(layers.place("Центральный район")["outline"]).is_valid
    assert layers.places.height == 4


def test_a_hole_alone_is_not_an_outline(town, extract):
    hole = town.outline(box(0, 0, 1000), boundary="administrative", admin_level=4, name="Область")
    tags = {"type": "boundary", "boundary": "administrative", "admin_level": 4, "name": "Область"}
    town.relation([("way/999", "outer"), (hole, "inner")], tags)
    assert extract(town).place("Область")["outline"] is None
