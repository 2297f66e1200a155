from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import polars as pl
import pytest

import etazh
from tests.drawing import Drawing


def test_a_file_or_a_polars_frame_comes_back_as_a_polars_frame(example, town, sql):
    frame = pl.DataFrame({"адрес": ["ул. Горького, 5 к2", None], "floors": [1.5, 2.5]})
    result = etazh.enrich(frame, osm=town, city="Липоборск")
    assert result.select(frame.columns).equals(frame)
    assert result.select("status", "etazh_floors").rows() == [("matched", 9), ("invalid", None)]
    assert sql("SELECT count(*) FROM buildings") == [(0,)]
    assert etazh.enrich(example, osm=[town]).height == 32


def test_a_pandas_frame_keeps_its_index_and_types(example, town):
    frame = pd.DataFrame(
        {"city": "Липоборск", "street": "ул. Горького", "house": [5, None], 7: [[1], [2]]}, index=[9, 9]
    )
    result = etazh.enrich(frame, osm=town)
    pd.testing.assert_frame_equal(result[frame.columns], frame)
    assert result["status"].tolist() == ["matched", "street"]
    assert result["floors"].tolist() == [5, pd.NA]


def test_lookup_gives_what_a_run_gives(example, town):
    for row in etazh.enrich(example, osm=town).drop_nulls("Адрес").to_dicts():
        found = etazh.lookup(row["Адрес"], osm=town, explain=True)
        assert found.pop("explanation")["why"] and found.pop("address") == row["Адрес"]
        assert found.items() <= row.items()


def test_frames_can_be_enriched_side_by_side(example, town):
    frame = pl.DataFrame({"address": ["Липоборск, ул. Горького, 5"] * 5000})
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(lambda _: etazh.enrich(frame, osm=town), range(3)))
    assert [result["floors"].sum() for result in results] == [25_000] * 3


def test_an_endless_address_spoils_only_its_row(example, town):
    address = "Липоборск, ул. Горького, 5"
    result = etazh.enrich(pl.DataFrame({"address": [address + ", кв. 1" * 300, address]}), osm=town)
    assert result.select("status", "note").rows() == [
        ("invalid", "the address is over 1,000 characters long"),
        ("matched", None),
    ]


def test_bad_input_raises():
    with pytest.raises(etazh.BadInput, match="path"):
        etazh.enrich([5])


def test_the_atlas_follows_an_extracts_content_and_is_built_once(home):
    def floors(levels, name):
        drawing = Drawing()
        drawing.house(0, 0, "улица Мира", "1", levels=levels, addr_city="Тула")
        return etazh.lookup("Тула, ул. Мира, 1", osm=drawing.save(name))["floors"]

    def built():
        return {file: file.stat().st_mtime_ns for file in home.rglob("buildings.parquet")}

    assert floors(5, "a.osm") == 5
    first = built()
    assert floors(5, "a.osm") == floors(5, "copy.osm") == 5 and built() == first
    assert floors(7, "b.osm") == 7 and first.items() < built().items()
    assert floors(9, "b.osm") == 9 and len(built()) == 2


def test_a_map_without_addresses_finds_nothing():
    drawing = Drawing()
    drawing.house(0, 0)
    assert etazh.lookup("Тула, ул. Мира, 1", osm=drawing.save("bare.osm"))["status"] == "not_found"
