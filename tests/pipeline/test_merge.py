import polars as pl
import pytest

from etazh.merge import merge
from etazh.model.frames import ANSWER, KEYED_ANSWERS, side_by_side
from etazh.model.sources import DEFAULT_ORDER, MAP

GUESS = {"floors_estimate": 4, "floors_low": 2, "floors_high": 6}
HOUSE = {"status": "matched", "lat": 1.0, "lon": 1.0, "osm_id": "way/1", "floors": 5, "purpose": "apartments"}
STREET = {"status": "street", "lat": 2.0, "lon": 2.0, **GUESS}
FOUND = {"status": "matched", "lat": 3.0, "lon": 3.0}


@pytest.mark.parametrize(
    ("local", "answers", "expected"),
    [
        (HOUSE, {"2gis": {**FOUND, "floors": 9}}, {"floors": 9, "purpose": "apartments", "conflict": True}),
        (
            HOUSE,
            {"register": {"status": "matched", "floors": 6}, "2gis": {**FOUND, "floors": 6}},
            {"floors_source": "register", "note": None},
        ),
        (
            HOUSE,
            {"correction": {"status": "matched", "floors": 3}},
            {"floors": 3, "floors_source": "correction", "point_source": "osm"},
        ),
        (HOUSE, {"2gis": {**FOUND, "status": "probable", "floors": 9}}, {"floors": 5, "lat": 1.0, "conflict": False}),
        (STREET, {"2gis": {**FOUND, "status": "probable", "floors": 9}}, {"floors": None, "floors_estimate": 9}),
        (STREET, {"nominatim": FOUND}, {"status": "matched", "point_source": "nominatim", "floors_estimate": 4}),
        (STREET, {"nominatim": FOUND, "overpass": {**FOUND, "height_m": 30.0}}, {"floors": None, "floors_best": 9}),
        (STREET, {"2gis": FOUND, "atlas": {**HOUSE}}, {"floors": 5, "floors_source": "osm", "point_source": "2gis"}),
        ({**HOUSE, "status": "probable"}, {"nominatim": HOUSE}, {"status": "probable", "floors": None}),
        ({"status": "ambiguous"}, {"nominatim": {**FOUND, "floors": 9}}, {"status": "ambiguous", "floors": None}),
        (
            {**HOUSE, **GUESS, "status": "probable"},
            {"2gis": FOUND},
            {"status": "matched", "floors": None, "osm_id": None, "purpose": None},
        ),
        (
            {**HOUSE, "status": "probable"},
            {"chosen": {"point_source": "correction", **HOUSE, "floors": 4}},
            {"status": "matched", "floors": 5, "point_source": "correction"},
        ),
        (
            {**HOUSE, **GUESS},
            {"chosen": {"point_source": "correction", **FOUND, "osm_id": "way/2"}, "2gis": {**FOUND, "floors": 9}},
            {"osm_id": "way/2", "floors": None, "floors_estimate": None, "purpose": None},
        ),
        (
            HOUSE,
            {"chosen": {"point_source": "correction", "status": "not_found"}},
            {"status": "not_found", "lat": None, "floors_best": None},
        ),
    ],
)
def test_merge(local, answers, expected):
    summaries = pl.DataFrame(
        [{**facts, "key": "k", "source": source} for source, facts in answers.items()], KEYED_ANSWERS
    )
    row = merge(
        side_by_side(pl.DataFrame({"key": ["k"]}), {MAP: pl.DataFrame([local], ANSWER)}), summaries, DEFAULT_ORDER
    ).row(0, named=True)
    assert {name: row[name] for name in expected} == expected
