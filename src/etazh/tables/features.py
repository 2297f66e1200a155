"""The features of a GeoPackage, Shapefile, GeoParquet or the like: their columns, and their shapes in WGS 84."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from etazh.errors import BadInput

WGS84 = "OGC:CRS84"
_FEATURES_AT_ONCE = 200_000

Chooser = Callable[[Sequence[str]], list[str]]  # picks the columns to read


def read_features(path: Path, choose: Chooser) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The cells, and for each feature its `footprint` (WKB), its bounds, and the `lat` and `lon` of a point on it."""
    metadata = geoparquet_metadata(path)
    cells, shapes, crs = _read_geoparquet(path, metadata, choose) if metadata else _read_with_gdal(path, choose)
    places = pl.concat(_places(part, crs) for part in shapes.to_frame().iter_slices(_FEATURES_AT_ONCE))
    if not places.select((pl.col("lat").abs() <= 90) & (pl.col("lon").abs() <= 180)).to_series().all():
        raise BadInput("registers.no_projection")
    return cells, places


def geoparquet_metadata(path: Path) -> dict[str, Any] | None:
    try:
        return dict(json.loads(pl.read_parquet_metadata(path)["geo"])) if "parquet" in path.suffix.lower() else None
    except (KeyError, OSError, ValueError, pl.exceptions.PolarsError):
        return None


def _read_geoparquet(path: Path, metadata: dict[str, Any], choose: Chooser) -> tuple[pl.DataFrame, pl.Series, Any]:
    geometry, scan = metadata["primary_column"], pl.scan_parquet(path, glob=False)
    about = metadata["columns"][geometry]
    if about.get("encoding", "WKB").upper() != "WKB":
        raise BadInput("registers.not_wkb")
    cells = scan.select(*map(pl.col, choose(scan.drop(geometry).collect_schema().names())), geometry).collect()
    shapes = cells[geometry]
    shapes = shapes if shapes.dtype == pl.Binary else shapes.ext.storage()
    return cells.drop(geometry), shapes, about.get("crs")


def _read_with_gdal(path: Path, choose: Chooser) -> tuple[pl.DataFrame, pl.Series, Any]:
    try:
        import pyogrio
    except ImportError:
        raise BadInput("registers.needs_gis") from None
    try:
        layers = [
            pyogrio.read_info(path, name, force_feature_count=True) for name, kind in pyogrio.list_layers(path) if kind
        ]
        layers = [layer for layer in layers if layer["features"]]
        if not layers:
            raise BadInput("registers.no_features")
        # Of a GeoPackage's several layers, the buildings are the one with the most columns that are wanted.
        layer = max(layers, key=lambda layer: (len(choose(list(layer["fields"]))), layer["features"]))
        wanted = choose(list(layer["fields"])) or list(layer["fields"])
        about, _, shapes, values = pyogrio.raw.read(path, layer["layer_name"], columns=wanted, force_2d=True)
    except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError) as error:
        raise BadInput("registers.unreadable_layer", cause=str(error)) from None
    columns = [
        pl.Series(name, column.tolist() if column.dtype == object else column, strict=False)
        for name, column in zip(about["fields"], values, strict=True)
    ]
    return pl.DataFrame(columns), pl.Series(shapes.tolist(), dtype=pl.Binary), about["crs"]


def _places(wkb: pl.DataFrame, crs: Any) -> pl.DataFrame:
    import shapely

    shapes = shapely.from_wkb(wkb.to_series().to_numpy(), on_invalid="ignore")
    if crs and crs not in (WGS84, "EPSG:4326"):
        shapes = shapely.transform(shapes, _projection_to_wgs84(crs), interleaved=False)
    shapes = shapely.make_valid(shapes)
    shapes[shapely.is_empty(shapes)] = None
    points = shapely.point_on_surface(shapes)
    places = pl.DataFrame(shapely.bounds(shapes), ["west", "south", "east", "north"], orient="row").with_columns(
        lat=shapely.get_y(points).round(7), lon=shapely.get_x(points).round(7)
    )
    return places.fill_nan(None).with_columns(footprint=pl.Series(shapely.to_wkb(shapes).tolist(), dtype=pl.Binary))


def _projection_to_wgs84(crs: Any) -> Any:
    try:
        import pyproj
    except ImportError:
        raise BadInput("registers.needs_gis") from None
    try:
        return pyproj.Transformer.from_crs(crs, WGS84, always_xy=True).transform
    except pyproj.exceptions.ProjError:
        raise BadInput("registers.no_projection") from None
