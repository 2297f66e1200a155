"""A table as a GIS layer: GeoJSON, GeoPackage or GeoParquet. A row with no point has no geometry."""

import io
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from etazh.model.sources import OSM_CREDIT
from etazh.tables.grid import as_text, by_position
from etazh.tables.results import GEOMETRY, PREFIX, result_name

ROWS_AT_ONCE = 10_000
GEOJSON_OPENING = b'{"type":"FeatureCollection","attribution":%s,"features":[' % json.dumps(OSM_CREDIT).encode()
LAYER = "etazh"
MASKED = (pl.Boolean, pl.Int16, pl.Int32, pl.Int64, pl.UInt32)
GEOPACKAGE_VERSION = "1.2"  # older QGIS warns of later ones


@dataclass(frozen=True)
class Geometry:
    """Each row's outline if it has one, else its point."""

    lat: pl.Series
    lon: pl.Series
    outlines: pl.Series | None = None  # WKB

    def shapes(self) -> Any:
        import shapely

        shapes = shapely.points(self.lon.to_numpy(), self.lat.to_numpy())
        shapes[~(self.lat.is_finite() & self.lon.is_finite()).fill_null(False).to_numpy()] = None
        if self.outlines is not None:
            outlined = self.outlines.is_not_null().to_numpy()
            shapes[outlined] = shapely.orient_polygons(shapely.from_wkb(self.outlines.drop_nulls().to_numpy()))
        return shapes

    def wkb(self) -> pl.Series:
        import shapely

        return pl.Series(shapely.to_wkb(self.shapes()).tolist(), dtype=pl.Binary)

    def geojson(self) -> pl.Series:
        if self.outlines is not None:
            import shapely

            return pl.Series(shapely.to_geojson(self.shapes()).tolist(), dtype=pl.String)
        point = pl.struct(type=pl.lit("Point"), coordinates=pl.concat_list("lon", "lat")).struct.json_encode()
        located = pl.col("lat").is_finite() & pl.col("lon").is_finite()
        return pl.DataFrame({"lat": self.lat, "lon": self.lon}).select(pl.when(located).then(point)).to_series()


def with_geometry(frame: pl.DataFrame, geometry: Geometry) -> pl.DataFrame:
    return frame.hstack([geometry.wkb().alias(result_name(GEOMETRY, frame.columns))])


def write_geoparquet(frame: pl.DataFrame, geometry: Geometry, path: Path) -> None:
    frame = with_geometry(frame, geometry)
    name, kinds = frame.columns[-1], ["Point"] if geometry.outlines is None else []
    geo = {"version": "1.0.0", "primary_column": name, "columns": {name: {"encoding": "WKB", "geometry_types": kinds}}}
    frame.write_parquet(path, metadata={"geo": json.dumps(geo), LAYER: OSM_CREDIT})


def write_geojson(frame: pl.DataFrame, geometry: Geometry, path: Path) -> None:
    plain = [
        as_text(column.alias("")).alias(column.name) if column.dtype in (pl.Binary, pl.Object) else column
        for column in frame
    ]
    rows = pl.DataFrame({"shape": geometry.geojson().fill_null("null"), "properties": pl.DataFrame(plain).to_struct()})
    properties = pl.col("properties").struct.json_encode()
    feature = '{"type":"Feature","geometry":' + pl.col("shape") + ',"properties":' + properties + "}"
    with path.open("wb") as file:
        file.write(GEOJSON_OPENING)
        for page, chunk in enumerate(rows.iter_slices(ROWS_AT_ONCE)):
            file.write(b",\n" if page else b"\n")
            file.write(chunk.select(feature.str.join(",\n").cast(pl.Binary)).item())
        file.write(b"\n]}\n")


def write_geopackage(frame: pl.DataFrame, geometry: Geometry, path: Path) -> None:
    import pyogrio.raw
    import shapely

    *names, fid, geom = _distinct_in_any_case([*frame.columns, "fid", "geom"])
    shapes, kind = geometry.shapes(), "Point"
    if geometry.outlines is not None:
        kind = "Unknown"
        if geometry.outlines.count() == geometry.lat.count():  # QGIS shows a layer of several kinds as several layers
            kind = "MultiPolygon"
            single = shapely.get_type_id(shapes) == shapely.GeometryType.POLYGON
            shapes[single] = shapely.multipolygons(shapes[single].reshape(-1, 1))
    columns = list(map(_for_geopackage, by_position(frame)))
    package = io.BytesIO()  # GDAL objects to the name of a partial file
    pyogrio.raw.write(
        package,
        shapely.to_wkb(shapes),
        # NumPy would turn whole numbers with gaps into floats, so the gaps go in a mask.
        [(one.fill_null(strategy="zero") if one.dtype in MASKED else one).to_numpy() for one in columns],
        names,
        field_mask=[one.is_null().to_numpy() if one.dtype in MASKED else None for one in columns],
        layer=LAYER,
        driver="GPKG",
        geometry_type=kind,
        crs="EPSG:4326",
        dataset_options={"VERSION": GEOPACKAGE_VERSION},
        layer_options={"FID": fid, "GEOMETRY_NAME": geom, "DESCRIPTION": OSM_CREDIT},
    )
    path.write_bytes(package.getbuffer())


def _distinct_in_any_case(names: list[str]) -> list[str]:
    """To SQLite, and so to a GeoPackage, the list's `Status` and our `status` are one column."""
    distinct: dict[str, str] = {}
    for name in names:
        while name.lower() in distinct:
            name = PREFIX + name
        distinct[name.lower()] = name
    return list(distinct.values())


def _for_geopackage(column: pl.Series) -> pl.Series:
    if column.dtype == pl.Datetime and not getattr(column.dtype, "time_zone", None):
        return column.cast(pl.Datetime("ms"))
    storable = (*MASKED, pl.String, pl.Date, pl.Float32, pl.Float64)
    return column if column.dtype in storable else as_text(column)
