import json
import math

import polars as pl
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from etazh.atlas.osm import opl
from etazh.atlas.osm.shapes import outlines
from etazh.messages import ENGLISH
from tests.drawing import box

U_SHAPE = [(0, 0), (60, 0), (60, 50), (50, 50), (50, 10), (10, 10), (10, 50), (0, 50)]


def holds_its_point(building):
    footprint = shapely.from_wkb(building["footprint"])
    return footprint.is_valid and footprint.contains(shapely.Point(building["lon"], building["lat"]))


def test_a_building_has_its_facts_size_and_raw_tags(town, extract):
    tags = {"building": "apartments", "building:levels": "5;9", "height": "28 m", "name": 'Дом "№1", a=b\\ 20% ,}\n🏠'}
    turn = complex(math.cos(0.5), math.sin(0.5))
    corners = [complex(*corner) * turn for corner in box(0, 0, 60, 12)]
    house = town.outline([(corner.real, corner.imag) for corner in corners], tags)
    found = extract(town).building(house)
    assert (found["floors"], found["height_m"], found["purpose"], found["standing"]) == (9, 28, "apartments", True)
    assert "5 to 9" in ENGLISH.note(found["note"])
    assert json.loads(found["osm_tags"]) == tags
    assert [found[name] for name in ("area_m2", "length_m", "width_m", "corners")] == pytest.approx(
        [720, 60, 12, 4], 0.01
    )
    assert (found["lat"], found["lon"]) == pytest.approx(town.lat_lon(0, 0), abs=1e-6)


def test_the_point_is_inside_whatever_the_shape(town, extract):
    town.outline(U_SHAPE, building="yes")
    town.outline([(100, 0), (120, 20), (120, 0), (100, 20)], building="yes")
    a, b, c, d = (town.node(*corner) for corner in box(200, 0, 50))
    ring = [(town.way([a, b, c]), "outer"), (town.way([a, d, c]), "outer"), (town.outline(box(200, 0, 30)), "inner")]
    courtyard = town.relation(ring, type="multipolygon", building="yes", building_levels=4)
    layers = extract(town)
    assert [holds_its_point(building) for building in layers.buildings.rows(named=True)] == [True] * 3
    assert layers.building(courtyard)["area_m2"] == pytest.approx(50**2 - 30**2, rel=0.01)
    assert layers.buildings["building"].to_list() == [0, 1, 2]


def test_a_broken_outline_keeps_its_address_and_floors(town, extract):
    tags = {"building": "yes", "building:levels": "3", "addr:housenumber": "1"}
    corners = [town.node(*corner) for corner in box(0, 0, 20)]
    clipped = town.outline(corners, tags)
    town.remove(corners[2])
    unclosed = town.way([(50, 0), (60, 0), (60, 10)], tags)
    flat = town.outline([(100, 0), (110, 0), (120, 0)], tags)
    cut = town.relation(
        [(town.way([(150, 0), (160, 0), (160, 9)]), "outer"), ("way/999", "outer")], tags, type="multipolygon"
    )
    town.way(["node/998", "node/997"], tags)
    town.relation([("way/996", "outer")], tags, type="multipolygon")
    town.outline(box(300, 0, 10), building="no")
    layers = extract(town)
    assert set(layers.buildings["osm_id"]) == {clipped, unclosed, flat, cut}
    assert layers.buildings.select("footprint", "floors").unique().rows() == [(None, 3)]
    assert layers.buildings.select("lat", "west").null_count().row(0) == (0, 0)
    assert layers.carriers.height == 4


def test_the_tallest_part_gives_floors_only_where_the_outline_has_none(town, extract):
    bare, porched, beside = (town.house(x, 0, size=(40, 20)) for x in (0, 200, 40))
    stated = town.house(100, 0, levels=12, size=(40, 20))
    for x in (0, 100):
        town.outline(box(x - 10, 0, 20), building_part="yes", building_levels=2)
        tower = town.outline(box(x + 10, 0, 20))
        town.relation([(tower, "outer")], type="multipolygon", building_part="yes", building_levels=17, height=54)
    town.outline(box(200, 0, 4), building_part="yes", building_levels=1)
    town.outline(box(40, 0, 10, 200), building_part="yes", building_levels=30)
    layers = extract(town)
    assert [layers.building(house)["floors"] for house in (bare, stated, porched, beside)] == [17, 12, None, None]
    assert layers.building(bare)["height_m"] == 54
    assert layers.buildings.height == 4


def test_organisations_give_the_purpose_that_tags_leave_open(town, extract):
    shop, tower = town.house(0, 0, levels=1), town.house(50, 0, levels=9)
    flats, tagged = town.house(100, 0), town.house(150, 0, building="industrial")
    for x in (0, 50, 100, 150):
        town.node(x, 0, shop="bakery")
    town.node(100, 3, entrance="staircase", addr_flats="1-40")
    school, shed = town.house(300, 0), town.house(330, 0, building="shed")
    town.outline(box(300, 0, 100), amenity="school")
    layers = extract(town)
    purposes = [layers.building(house)["purpose"] for house in (shop, tower, flats, tagged, school, shed)]
    assert purposes == ["retail", None, "apartments", "industrial", "school", "outbuilding"]


def test_batches_change_nothing(town, extract, monkeypatch):
    for number in range(12):
        town.house(number * 50, 0, "улица Мира", number, levels=number + 1)
        town.address(number * 50, 0, "Новая улица", number + 100)
    whole = extract(town)
    monkeypatch.setattr(opl, "BATCH_BYTES", 700)
    pieces = extract(town)
    assert pieces.buildings.equals(whole.buildings)
    assert pieces.carriers.equals(whole.carriers)


GRID = st.tuples(st.integers(0, 8), st.integers(0, 8))


@given(st.lists(st.lists(GRID, min_size=3, max_size=7), min_size=1, max_size=5))
def test_any_ring_gives_a_valid_outline_that_holds_its_point_or_none(rings):
    def degrees(x, y):
        return 37 + x / 128, 54 + y / 128

    refs = [",".join("n1x{}y{}".format(*degrees(*corner)) for corner in [*ring, ring[0]]) for ring in rings]
    found = outlines(pl.DataFrame({"id": "w1", "refs": refs}), ways=None)
    for ring, outline in zip(rings, found.rename({"outline": "footprint"}).rows(named=True), strict=True):
        drawn, shape = shapely.Polygon([degrees(*corner) for corner in ring]), shapely.from_wkb(outline["footprint"])
        assert shape is None or holds_its_point(outline)
        if drawn.is_valid and drawn.area:
            assert shape.equals(drawn)
            assert (outline["west"], outline["south"], outline["east"], outline["north"]) == drawn.bounds
