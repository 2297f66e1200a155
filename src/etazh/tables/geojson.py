"""The result as GeoJSON points. A row with no point is a feature with no geometry."""

import json
from pathlib import Path

import polars as pl

from etazh.model.sources import OSM_CREDIT
from etazh.tables.grid import as_text

ROWS_AT_ONCE = 10_000
OPENING = b'{"type":"FeatureCollection","attribution":'


def write_geojson(frame: pl.DataFrame, lat: pl.Series, lon: pl.Series, path: Path) -> None:
    plain = [
        as_text(column.alias("")).alias(column.name) if column.dtype in (pl.Binary, pl.Object) else column
        for column in frame
    ]
    rows = pl.DataFrame({"lat": lat, "lon": lon, "properties": pl.DataFrame(plain).to_struct()})
    point = pl.struct(type=pl.lit("Point"), coordinates=pl.concat_list("lon", "lat"))
    located = pl.col("lat").is_finite() & pl.col("lon").is_finite()
    feature = pl.struct(type=pl.lit("Feature"), geometry=pl.when(located).then(point), properties="properties")
    with path.open("wb") as file:
        file.write(OPENING + b'%s,"features":[' % json.dumps(OSM_CREDIT).encode())
        for page, chunk in enumerate(rows.iter_slices(ROWS_AT_ONCE)):
            file.write(b",\n" if page else b"\n")
            file.write(chunk.select(feature.struct.json_encode().str.join(",\n").cast(pl.Binary)).item())
        file.write(b"\n]}\n")
