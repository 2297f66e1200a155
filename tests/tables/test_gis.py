import json
import shutil
import subprocess
from pathlib import Path

import polars as pl
import pytest
import shapely

from etazh.errors import BadInput
from etazh.model.fields import Group
from etazh.model.frames import RESULT
from etazh.tables.options import WriteOptions
from etazh.tables.writing import check_result, write_result

OWN = pl.DataFrame({"fid": ["a", "a", None], "Status": ["открыт", "", None], "geom": [1, 2, 3], "geometry": [1, 2, 3]})
FOUND = pl.DataFrame(
    [
        {"status": "matched", "lat": 54.2, "lon": 37.6, "floors": 9},
        {"status": "street", "lat": 54.3, "lon": 37.7},
        {"status": "invalid"},
    ],
    RESULT,
)
OUTLINE = shapely.box(37.5, 54.1, 37.7, 54.3, ccw=False)
OUTLINES = pl.Series([OUTLINE.wkb, None, None])


def through_gdal(path):
    """The file's features, as GDAL's own command reads them."""
    if not shutil.which("ogr2ogr"):
        pytest.skip("GDAL is not installed")
    formats = subprocess.run(["ogr2ogr", "--formats"], capture_output=True, text=True, check=True).stdout
    if "parquet" in path.suffix and "Parquet" not in formats:
        pytest.skip("this GDAL has no Parquet driver")
    command = ["ogr2ogr", "-t_srs", "EPSG:4326", "-f", "GeoJSON", "/vsistdout/", path]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert done.stderr == ""
    return json.loads(done.stdout)["features"]


@pytest.mark.parametrize("suffix", ["gpkg", "geojson", "parquet", "geoparquet"])
@pytest.mark.parametrize("outlines", [None, OUTLINES])
def test_gdal_reads_every_row_with_its_place_and_its_columns(suffix, outlines):
    path = Path(f"дома.{suffix}")
    write_result(OWN, FOUND, path, outlines=outlines)
    first, second, third = through_gdal(path)
    expected = shapely.Point(37.6, 54.2) if outlines is None else OUTLINE
    assert shapely.geometry.shape(first["geometry"]).equals(expected)
    assert (second["geometry"]["coordinates"], third["geometry"]) == ([37.7, 54.3], None)
    values = first["properties"]
    assert [values[name] for name in ("fid", "Status", "geom", "floors")] == ["a", "открыт", 1, 9]
    assert second["properties"].get("floors") is None


def test_geoparquet_names_its_geometry_and_keeps_the_columns_before_it():
    write_result(OWN, FOUND, Path("out.parquet"))
    geo, frame = json.loads(pl.read_parquet_metadata("out.parquet")["geo"]), pl.read_parquet("out.parquet")
    assert frame.columns == [*OWN.columns, *FOUND.columns, geo["primary_column"]]
    assert geo["columns"] == {"etazh_geometry": {"encoding": "WKB", "geometry_types": ["Point"]}}
    assert shapely.from_wkb(frame["etazh_geometry"].to_list()).tolist()[::2] == [shapely.Point(37.6, 54.2), None]


def test_a_geopackage_of_outlines_alone_is_one_layer_of_polygons():
    write_result(OWN.head(1), FOUND.head(1), Path("out.gpkg"), outlines=OUTLINES.head(1))
    assert [feature["geometry"]["type"] for feature in through_gdal(Path("out.gpkg"))] == ["MultiPolygon"]


def test_outlines_are_refused_where_the_format_has_no_geometry():
    with pytest.raises(BadInput, match="needs a format with geometry"):
        check_result(Path("out.xlsx"), options=WriteOptions(groups=(Group.FOOTPRINT,)))
