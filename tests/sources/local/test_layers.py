"""Building layers as registers."""

import json
import zipfile
from pathlib import Path

import numpy as np
import polars as pl
import pyogrio
import pyproj
import pytest
import shapely

import etazh
from tests.drawing import box

ADDRESSES = ["Тула, ул. Мира, 1", "Тула, ул. Мира, 3"]


@pytest.fixture
def layer(tula):
    """Writes footprints, given by their corners in metres, with these columns."""

    def write(name, footprints, crs="EPSG:4326", **columns):
        path = Path(name)
        shapes = [shapely.Polygon([tula.lat_lon(*corner)[::-1] for corner in corners]) for corners in footprints]
        project = pyproj.Transformer.from_crs("EPSG:4326", crs, always_xy=True).transform
        wkb = shapely.to_wkb(shapely.transform(shapes, project, interleaved=False))
        if path.suffix == ".parquet":
            about = {"encoding": "WKB", "crs": pyproj.CRS(crs).to_json_dict()}
            geo = json.dumps({"version": "1.1.0", "primary_column": "geometry", "columns": {"geometry": about}})
            pl.DataFrame({**columns, "geometry": list(wkb)}).write_parquet(path, metadata={"geo": geo})
        else:
            values = [np.array(one, dtype=object if isinstance(one[0], str) else None) for one in columns.values()]
            pyogrio.raw.write(str(path), wkb, values, list(columns), geometry_type="Polygon", crs=crs, encoding="utf-8")
        return path

    return write


@pytest.mark.parametrize("crs", ["EPSG:4326", "EPSG:3857", "EPSG:28407"])
@pytest.mark.parametrize("name", ["layer.gpkg", "layer.geojson", "layer.shp", "layer.parquet"])
def test_a_layer_joins_by_footprint_and_ranks_after_the_map(run, layer, name, crs):
    rows = run(ADDRESSES, layer(name, [box(1, 1, 20, 12), box(51, 0, 21, 13)], crs, num_floors=[4, 2]))
    assert [(row["floors"], row["floors_source"]) for row in rows] == [(5, "osm"), (2, "layer")]


def test_a_zipped_shapefile_is_a_layer(run, layer):
    layer("layer.shp", [box(50, 0, 20, 12)], floors=[2])
    with zipfile.ZipFile("layer.zip", "w") as archive:
        for part in Path().glob("layer.[sdp][hbr]?"):
            archive.write(part)
    assert run(ADDRESSES, Path("layer.zip"))[1]["floors"] == 2


@pytest.mark.parametrize("footprint", [box(50, 0, 6), box(50, 0, 60), box(62, 0, 20, 12)])
def test_a_footprint_that_is_not_mostly_the_buildings_gives_it_nothing(run, layer, footprint):
    assert run(ADDRESSES, layer("layer.gpkg", [footprint], floors=[16]))[1]["floors"] is None


def test_a_layer_joins_by_address_and_locates_what_the_map_lacks(run, tula, layer):
    columns = {"r_adress": ["улица Мира, дом 3", "улица Мира, дом 8"], "city_russian": ["Тула (центр)"] * 2}
    path = layer("old.gpkg", [box(50, 90, 10), box(400, 0, 10)], r_floors=[3.0, 0.0], r_year_int=[0, 1905], **columns)
    on_map, off_map = run(["Тула, ул. Мира, 3", "Тула, ул. Мира, 8"], path)
    assert (on_map["floors"], on_map["point_source"]) == (3, "osm")
    assert (off_map["status"], off_map["point_source"], off_map["floors"]) == ("matched", "layer", None)
    assert (off_map["lat"], off_map["lon"]) == pytest.approx(tula.lat_lon(400, 0))
    assert "Кон-Тики" in off_map["attribution"]


def test_a_layer_that_cannot_be_used_is_refused_with_the_cause(run, layer):
    unplaced = layer("metres.shp", [box(0, 0, 10)], "EPSG:3857", floors=[2])
    unplaced.with_suffix(".prj").unlink()
    Path("broken.gpkg").write_bytes(b"SQLite format 3\0 and no more")
    causes = {
        unplaced: "names no projection",
        Path("broken.gpkg"): "cannot be read as a layer",
        layer("names.gpkg", [box(0, 0, 10)], owner=["a"]): "nor any other field",
    }
    for path, cause in causes.items():
        with pytest.raises(etazh.BadInput, match=f"{path}: .*{cause}"):
            run(ADDRESSES, path)


def test_a_real_layer_gives_floors_with_no_map(real_data):
    (path,) = (real_data / "layers").glob("*.geojson")
    addresses = pl.DataFrame({"address": ["Москва, Большая Пироговская ул., 2 стр. 7"]})
    row = etazh.enrich(addresses, no_osm=True, register=path).row(0, named=True)
    assert (row["status"], row["floors"], row["floors_source"]) == ("matched", 2, "layer")


def test_a_feature_takes_the_outline_under_it_only_if_their_footprints_overlap(run, tula, layer):
    tula.house(300, 0, levels=9, size=(100, 30))
    own = tula.house(500, 0, levels=3)
    addresses = ["Тула, ул. Мира, 5", "Тула, ул. Мира, 7"]
    rows = run(addresses, layer("layer.gpkg", [box(310, 0, 6), box(501, 0, 20, 12)], address=addresses, floors=[1, 2]))
    assert [(row["osm_id"], row["floors"]) for row in rows] == [(None, 1), (own, 3)]
