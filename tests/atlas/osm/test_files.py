import bz2
import gzip
import os
from pathlib import Path

import polars as pl
import pytest
import shapely

from benchmarks.real_shaped import make
from etazh.atlas.osm.layers import check_extract, extract_layers
from etazh.errors import BadInput
from etazh.reporting import Reporter
from tests.drawing import Drawing, box


def village(first_id=1):
    town = Drawing(first_id=first_id)
    town.house(0, 0, "улица Мира", "1", levels=2)
    town.relation([(town.outline(box(50, 0, 20)), "outer")], type="multipolygon", building="yes")
    town.address(50, 0, "улица Мира", "3")
    town.street("улица Мира", (0, -20), (90, -20))
    town.boundary("Район", 6, 0, 0, 900)
    return town


def renamed(path, name, change=bytes):
    Path(name).write_bytes(change(path.read_bytes()))
    return Path(name)


def backwards(town):
    town.objects = dict(reversed(town.objects.items()))
    return town


@pytest.mark.parametrize(
    "save",
    [
        pytest.param(lambda: village().save("map.osm.pbf"), id="pbf"),
        pytest.param(lambda: renamed(village().save("a.pbf"), "карта (1)"), id="no extension"),
        pytest.param(lambda: renamed(village().save("a.osm"), "a.osm.gz", gzip.compress), id="gzip"),
        pytest.param(lambda: renamed(village().save("a.osm"), "a.osm.bz2", bz2.compress), id="bzip2"),
        pytest.param(lambda: village().save("a.osm", order=("relation", "way", "node")), id="ways first"),
        pytest.param(lambda: backwards(village()).save("a.osm"), id="ids falling"),
        pytest.param(lambda: village(first_id=-500).save("a.osm"), id="negative ids"),
        pytest.param(lambda: village(first_id=-2).save("a.osm.pbf"), id="mixed ids"),
    ],
)
def test_every_way_of_saving_a_map_gives_the_same_layers(extract, save):
    plain, layers = extract(village()), extract(save())
    assert plain.buildings["footprint"].count() == 2
    assert layers.buildings.drop("osm_id").equals(plain.buildings.drop("osm_id"))
    assert layers.carriers.equals(plain.carriers)
    assert layers.streets.equals(plain.streets)
    assert layers.places.drop("osm_id").equals(plain.places.drop("osm_id"))


@pytest.mark.parametrize("name", ["map.osm", "map.osm.pbf"])
def test_a_truncated_extract_is_refused_at_once(name):
    path = village().save(name)
    check_extract(path)
    whole = path.read_bytes()
    for size in (len(whole) - 1, len(whole) // 2, 70):
        path.write_bytes(whole[:size])
        with pytest.raises(BadInput, match="truncated"):
            check_extract(path)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "does not exist"),
        (b"", "is empty"),
        (b"<html>404</html>", "not an OpenStreetMap extract"),
        (b'<osm version="0.6"><remark> runtime error: Query timed out </remark></osm>', "truncated"),
    ],
)
def test_a_file_that_is_no_extract_is_refused(content, cause):
    if content is not None:
        Path("map.osm").write_bytes(content)
    with pytest.raises(BadInput, match=cause):
        check_extract(Path("map.osm"))


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("a.pbf", lambda whole: whole[:-30] + bytes(30)),
        ("a.osm", lambda whole: whole.replace(b"</way>", b"", 1)),
        ("a.osm", lambda whole: whole.replace(b'lat="', b'lat="north', 1)),
        ("a.osm", lambda whole: gzip.compress(whole)[:-30]),
    ],
)
def test_damage_within_is_one_clear_line(extract, name, damage):
    with pytest.raises(BadInput, match=r"^The extract \S+ is damaged.*download it again\.$"):
        extract(renamed(village().save(name), name, damage))


def test_a_map_without_buildings_gives_a_warning(town, tmp_path):
    reporter, warnings = Reporter(), []
    reporter.warn = warnings.append
    town.place("Ольховка", 0, 0)
    extract_layers(town.save("map.osm"), tmp_path, reporter)
    assert warnings[0].code == "osm.no_buildings"
    assert pl.read_parquet("buildings.parquet").is_empty()


def test_roads_forests_and_huge_ids_leave_only_what_is_needed(extract):
    make(Path("region.osm.pbf"), nodes=30_000)
    layers = extract(Path("region.osm.pbf"))
    assert (layers.buildings["footprint"].count(), layers.carriers.height) == (900, 360)
    assert (layers.places.height, layers.places["outline"].count()) == (4, 1)


def test_real_maps_give_valid_footprints_that_hold_their_points(real_data, extract):
    for path in [*(real_data / "maps").iterdir(), real_data / "sets/nizhny/map.osm.pbf"]:
        layers = extract(path)
        drawn = layers.buildings.drop_nulls("footprint")
        shapes = shapely.from_wkb(drawn["footprint"].to_numpy())
        assert drawn.height > 50
        assert shapely.is_valid(shapes).all()
        assert shapely.intersects_xy(shapes, drawn["lon"].to_numpy(), drawn["lat"].to_numpy()).all()
        assert layers.buildings["osm_id"].is_unique().all()
        assert layers.carriers["building"].max() < layers.buildings.height


def test_libosmium_is_given_only_ascii_paths(extract, tmp_path, monkeypatch):
    """On Windows it can open no others. The reader's process is made to refuse them here too."""
    refusal = """
import osmium
class AnsiFile(osmium.io.File):
    def __init__(self, path, *rest):
        super().__init__(str(path).encode("ascii").decode(), *rest)
osmium.io.File = AnsiFile
create_map = osmium.index.create_map
osmium.index.create_map = lambda name: create_map(name.encode("ascii").decode())
"""
    Path("sitecustomize.py").write_text(refusal, encoding="utf-8")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    Path("Иван").mkdir()
    layers = extract(renamed(village().save("a.pbf"), "Иван/карта.osm.pbf"))
    assert layers.buildings["footprint"].count() == 2
