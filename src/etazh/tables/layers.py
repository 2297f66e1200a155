"""Building layers: GeoPackage, GeoJSON, Shapefile and GeoParquet, in any projection."""

import zipfile
from pathlib import Path

import polars as pl

from etazh.errors import naming
from etazh.tables.features import geoparquet_metadata, read_features
from etazh.tables.grid import as_text
from etazh.tables.registers import Entries, columns_for, entries_of, known_columns

LAYER_SUFFIXES = (".gpkg", ".geojson", ".json", ".shp", ".fgb")


def is_layer(path: Path) -> bool:
    if path.suffix.lower() == ".zip" and zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            return any(name.lower().endswith(".shp") for name in archive.namelist())
    return path.suffix.lower() in LAYER_SUFFIXES or geoparquet_metadata(path) is not None


def read_layer(path: Path) -> Entries:
    """The entries, each with a point inside its `footprint` (WKB) and the footprint's bounds. `address` may be null."""
    with naming(path):
        cells, places = read_features(path, known_columns)
        usable = pl.col("lat").is_not_null() | pl.col("address").is_not_null()
        return entries_of(cells, places.hstack(_addresses(cells)), usable)


def _addresses(cells: pl.DataFrame) -> pl.DataFrame:
    """The address of each feature, behind its town where that has a column of its own, and the `area` it lies in."""

    def text(field: str) -> pl.Expr:
        columns = [pl.lit(as_text(cells.to_series(place))) for place in columns_for(field, cells.columns)]
        return pl.coalesce(pl.repeat(None, cells.height, dtype=pl.String), *(one.replace("", None) for one in columns))

    town = text("town").str.replace(r"\s*\(.*\)", "")  # "Москва (старая)"
    street_and_house = pl.coalesce(text("address"), text("street") + ", " + text("house"))
    address = pl.concat_str(text("region"), town, street_and_house, separator=", ", ignore_nulls=True)
    return pl.select(
        address=pl.when(street_and_house.is_not_null()).then(address), area=pl.coalesce(text("region"), town)
    )
