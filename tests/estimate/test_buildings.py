import random
from pathlib import Path
from tempfile import mkdtemp

import polars as pl
import pytest

from etazh.atlas.osm.layers import extract_layers
from etazh.estimate import model
from etazh.estimate.buildings import estimate_buildings, read_buildings
from etazh.estimate.ranges import RANGE
from tests.drawing import Drawing

ENTRIES = pl.Schema(
    dict.fromkeys(("floors", "flats", "entrances", "lifts", "year_built"), pl.Int32)
    | {"total_area": pl.Float64, "living_area": pl.Float64, "series": pl.String}
)
# Standard series: a footprint and its floors.
SERIES = {(9, 8): 1, (64, 11): 5, (90, 14): 9, (26, 24): 16}


def city(houses=400, stated=lambda number: number % 4):
    """A drawing, and the true floors of the houses that state none."""
    town, chance, hidden = Drawing(), random.Random(1), {}
    for number in range(houses):
        size, floors = chance.choice(list(SERIES.items()))
        size = [side + chance.uniform(-0.5, 0.5) for side in size]
        levels = floors if stated(number) else None
        house = town.house(number % 20 * 200, number // 20 * 200, "улица Мира", number, levels=levels, size=size)
        if not levels:
            hidden[house] = floors
    return town, hidden


def estimated(town, register=None):
    """(estimate, low, high) by OSM id, and the report."""
    folder = Path(mkdtemp(dir="."))
    extract_layers(town.save("map.osm"), folder)
    buildings = pl.read_parquet(folder / "buildings.parquet", columns=["building", "osm_id"])
    known = register and buildings.join(
        pl.DataFrame([{"osm_id": id} | facts for id, facts in register.items()]), "osm_id"
    )
    known = register and pl.concat([ENTRIES.to_frame(), known], how="diagonal_relaxed")
    found, _, report = estimate_buildings(read_buildings(folder, known), None)
    assert found.select(pl.col("floors_estimate").is_between("floors_low", "floors_high").all()).item()
    rows = buildings.join(found.drop_nulls("floors_estimate"), on="building").select("osm_id", *RANGE).rows()
    return {osm_id: tuple(floors) for osm_id, *floors in rows}, report


def share_right(estimates, truth):
    return sum(estimates[house][0] == floors for house, floors in truth.items()) / len(truth)


def test_buildings_of_a_series_get_its_floors_and_the_same_every_time():
    town, hidden = city()
    bare = town.address(-500, 0, "улица Мира", "999")
    town.house(-900, 0)
    estimates, report = estimated(town)
    assert set(estimates) == {*hidden, bare}
    assert share_right(estimates, hidden) > 0.95
    assert estimates[bare][2] - estimates[bare][1] >= 4
    assert (report["trained_on"], report["reason"]) == (300, None)
    assert [band["band"] for band in report["bands"]] == ["1-2", "3-5", "6-9", "10-16"]
    assert all(band["error"] < 1 for band in report["bands"])
    assert estimated(town) == (estimates, report)


def test_the_held_out_error_shows_when_floors_cannot_be_told():
    town, chance = Drawing(), random.Random(2)
    for number in range(400):
        town.house(number % 20 * 200, number // 20 * 200, "улица Мира", number, levels=chance.choice([2, 16]))
    estimates, report = estimated(town)
    held = sum(band["buildings"] for band in report["bands"])
    assert estimates == {}
    assert 40 < held < 140
    assert sum(band["error"] * band["buildings"] for band in report["bands"]) / held > 4


def test_a_large_map_is_learnt_from_a_sample(monkeypatch):
    for name, value in {"_POOL": 250, "_PLENTY": 100, "_ROWS_AT_ONCE": 7}.items():
        monkeypatch.setattr(model, name, value)
    town, hidden = city()
    assert share_right(estimated(town)[0], hidden) > 0.95


def test_too_little_to_learn_from_gives_typical_figures_and_says_so():
    town, hidden = city(houses=40)
    estimates, report = estimated(town)
    assert (report["trained_on"], report["bands"]) == (0, [])
    assert "too little to learn from" in report["reason"]
    assert {estimates[house] for house, floors in hidden.items() if floors == 1} == {(1, 1, 2)}
    assert all(estimates[house][1] <= floors <= estimates[house][2] for house, floors in hidden.items() if floors < 10)


def test_a_register_teaches_where_the_map_has_no_floors():
    town, hidden = city(stated=lambda number: False)
    register, rest = dict(list(hidden.items())[::2]), dict(list(hidden.items())[1::2])
    estimates, report = estimated(town, {house: {"floors": floors} for house, floors in register.items()})
    assert report["trained_on"] == 200
    assert share_right(estimates, rest) > 0.95


@pytest.mark.parametrize("houses", [12, 400], ids=["by the built-in ratio", "by the model"])
def test_floor_area_tells_apart_blocks_with_one_footprint(houses):
    town, chance, hidden, register = Drawing(), random.Random(3), {}, {}
    for number in range(houses):
        floors = chance.choice([2, 5, 9, 16])
        levels = floors if number % 4 else None
        house = town.house(number % 20 * 200, number // 20 * 200, "улица Мира", number, levels=levels, size=(40, 14))
        register[house] = {"total_area": 40 * 14 * 0.82 * floors * chance.uniform(0.98, 1.02), "flats": 8 * floors}
        if not levels:
            hidden[house] = floors
    assert share_right(estimated(town, register)[0], hidden) > 0.95


def test_sections_that_share_walls_are_told_from_houses_of_their_size():
    town, chance, hidden = Drawing(), random.Random(5), {}
    for number in range(200):
        x, y, attached = number % 20 * 200, number // 20 * 200, chance.random() < 0.5
        floors = 9 if attached else 2
        house = town.house(x, y, "улица Мира", number, levels=floors if number % 4 else None)
        town.house(x + (20 if attached else 22), y)
        if not number % 4:
            hidden[house] = floors
    assert share_right(estimated(town)[0], hidden) > 0.95


def test_a_village_of_one_storey_is_estimated_at_one():
    town = Drawing()
    houses = [town.house(number * 30, 0, "улица Мира", number, levels=1 if number else None) for number in range(120)]
    assert estimated(town)[0] == {houses[0]: (1, 1, 1)}


def test_a_stated_height_or_plan_needs_no_model():
    town = Drawing()
    block, church = (
        town.house(0, 0, "улица Мира", 1, height=29),
        town.house(50, 0, "улица Мира", 2, building="church", height=12),
    )
    site = town.house(100, 0, "улица Мира", 3, building="construction", levels=25)
    assert estimated(town)[0] == {block: (9, 7, 10), church: (2, 1, 3), site: (25, 24, 26)}


@pytest.mark.parametrize(("metres_per_floor", "floors"), [(3, 12), (4, 9)])
def test_the_height_of_a_floor_is_learnt_from_the_map(metres_per_floor, floors):
    town = Drawing()
    for number in range(40):
        town.house(number * 50, 0, "улица Мира", number, levels=8, height=8 * metres_per_floor)
    house = town.house(0, 90, "улица Мира", 99, height=36)
    assert estimated(town)[0][house][0] == floors
