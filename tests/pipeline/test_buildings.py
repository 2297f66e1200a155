import json
from pathlib import Path

import openpyxl
import polars as pl
import pytest

from etazh.downloads.fetching import SourceFiles
from etazh.errors import BadInput
from etazh.pipeline.buildings import BuildingsQuery, list_buildings
from etazh.pipeline.filters import read_filter
from etazh.settings import load_settings
from tests.drawing import Drawing
from tests.tables.saving import text_file


@pytest.fixture
def district():
    """A town with an outline, a village just beyond it, and a district that holds the town's eastern half."""
    drawing = Drawing()
    drawing.boundary("Тульская область", 4, 0, 0, 20_000)
    drawing.boundary("Заречный район", 9, 500, 0, 900)
    drawing.place("Липки", 0, 0, "town", size=2000)
    drawing.place("Ольховка", 1500, 0)
    drawing.house(-300, 0, "улица Мира", "1", levels=9)
    drawing.house(-200, 0, "улица Мира", "3", levels=5)
    drawing.house(300, 0, "улица Мира", "5")
    drawing.house(400, 0, levels=12)
    drawing.address(0, 300, "улица Мира", "7", building_levels=16)
    drawing.house(1400, 0, "Садовая улица", "2", levels=10)
    drawing.house(1450, 0, levels=1)
    return drawing.save("district.osm")


def floors_in(extracts, **tests):
    found = list_buildings(BuildingsQuery(extracts, rows=read_filter(**tests)), load_settings())
    return sorted(found.result["floors"].drop_nulls())


def test_a_place_is_its_outline_or_else_its_addresses_and_their_neighbours(district):
    assert floors_in([district], place="г. Липки") == [5, 9, 12]
    assert floors_in([district], place="Ольховка") == [1, 10]
    assert floors_in([district], place="Липки, Заречный р-н") == [12]
    assert floors_in([district], place="Тульская обл.", floors="9-") == [9, 10, 12]
    assert floors_in([], floors="-5") == [1, 5]
    assert floors_in([district], floors="50-") == []
    with pytest.raises(BadInput, match='no region, settlement or district "Берёзовка"'):
        floors_in([district], place="Берёзовка")


def test_the_tall_buildings_of_a_town_come_as_outlines_with_a_registers_floors(etazh, district):
    register = text_file('Адрес,Этажность\n"Липки, ул. Мира, 5",14\n')
    arguments = ("buildings", "--osm", district, "--register", register, "--in", "Липки", "--floors", "9-")
    assert "Wrote 3 buildings" in etazh(*arguments, "-o", "tall.geojson").stdout
    features = json.loads(Path("tall.geojson").read_bytes())["features"]
    assert {feature["geometry"]["type"] for feature in features} == {"Polygon"}
    names = ("matched_address", "settlement", "floors_best", "floors_source")
    assert {tuple(feature["properties"][name] for name in names) for feature in features} == {
        ("Липки, улица Мира, 1", "Липки", 9, "osm"),
        ("Липки, улица Мира, 5", "Липки", 14, "register"),
        (None, "Липки", 12, "osm"),
    }
    for _ in range(2):
        etazh(*arguments, "-o", "tall.xlsx", "--lang", "ru", "--columns", "matched_address,Этажей")
    assert next(openpyxl.load_workbook("tall.xlsx").active.values)[:2] == ("Найденный адрес", "Этажей")


def test_a_regions_map_is_fetched_only_if_the_users_own_lack_the_place(district, monkeypatch):
    omsk, asked = Drawing(lat=55, lon=73.4, first_id=1000), []
    omsk.place("Омск", 0, 0, "city")
    omsk.house(0, 0, "улица Мира", "1", levels=17)

    def fetch(regions, *arguments, **options):
        asked.extend(regions)
        return SourceFiles([omsk.save("omsk.osm")])

    monkeypatch.setattr("etazh.pipeline.buildings.fetch", fetch)
    assert floors_in([district]) == floors_in([], place="Тульская область")
    assert asked == []
    assert floors_in([], place="Омск") == [17]
    assert asked == ["RU-OMS"]


def test_with_no_map_it_says_how_to_get_one():
    with pytest.raises(BadInput, match="--osm"):
        floors_in([])


@pytest.mark.parametrize(
    ("floors", "kept"), [("5", [5]), (9, [9]), ("5-9", [5, 9]), ("9-", [9, 17]), ("9+", [9, 17]), ("-5", [2, 5])]
)
def test_floors_are_a_number_or_a_range(floors, kept):
    frame = pl.DataFrame({"floors_best": [2, 5, 9, 17, None]})
    assert frame.filter(read_filter(floors=floors).passes())["floors_best"].to_list() == kept


@pytest.mark.parametrize("tests", [{"floors": text} for text in ("", "-", "9-5", "девять")] + [{"status": "found"}])
def test_a_filter_that_cannot_be_read_is_refused(tests):
    with pytest.raises(BadInput):
        read_filter(**tests)
