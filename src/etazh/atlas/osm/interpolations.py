"""The house numbers that `addr:interpolation` ways imply between their numbered nodes."""

from pathlib import Path

import numpy as np
import polars as pl
import shapely

from etazh.atlas.osm import opl
from etazh.atlas.osm.addresses import addresses
from etazh.atlas.osm.shapes import linestrings, points_of
from etazh.atlas.osm.surroundings import Surroundings

_STEPS = {"all": "1", "odd": "2", "even": "2"}  # a number is the step itself; "alphabetic" implies no numbers
_MAX_SPAN = 500  # a wider one is a slip in one of the two numbers
_LOCALITY = ("street", "place", "city", "suburb", "district", "region")


def read_interpolations(dumps: Path, around: Surroundings) -> pl.DataFrame:
    """A row for each implied `housenumber`, with its `lat` and `lon`, and the street and locality of its ends."""
    ways = opl.read_objects((dumps / "interpolations.opl").read_bytes())
    ways = opl.with_tags(ways, ("addr:interpolation", "addr:street"))
    lines = linestrings(opl.vertices(ways["refs"]))
    ends = _numbered_nodes(ways, around).filter(pl.col("way").is_in(np.flatnonzero(shapely.is_geometry(lines))))
    ends = ends.with_columns(along=shapely.line_locate_point(lines[ends["way"].to_numpy()], points_of(ends)))

    number, along, step = pl.col("number"), pl.col("along"), pl.col("step")
    spans = ends.with_columns(
        pl.col(_LOCALITY).forward_fill().backward_fill().over("way"),
        span=(number.shift(-1) - number).over("way"),
        length=(along.shift(-1) - along).over("way"),
    ).filter(step > 0, pl.col("span").abs().is_between(step + 1, _MAX_SPAN), pl.col("span") % step == 0)
    implied = spans.with_columns(offset=pl.int_ranges(step, pl.col("span").abs(), step)).explode("offset")
    implied = implied.with_columns(along=along + pl.col("length") * pl.col("offset") / pl.col("span").abs())
    points = shapely.line_interpolate_point(lines[implied["way"].to_numpy()], implied["along"].to_numpy())
    return implied.select(
        *_LOCALITY,
        housenumber=(number + pl.col("offset") * pl.col("span").sign()).cast(pl.String),
        lat=pl.Series(shapely.get_y(points)),
        lon=pl.Series(shapely.get_x(points)),
    )


def _numbered_nodes(ways: pl.DataFrame, around: Surroundings) -> pl.DataFrame:
    """The nodes of each `way` that have a plain house `number`, in the way's order."""
    nodes = ways.with_row_index("way").select(
        "way",
        "addr:street",
        step=pl.col("addr:interpolation").replace(_STEPS).cast(pl.Int64, strict=False),
        id=pl.col("refs").str.extract_all(r"n-?\d+"),
    )
    tagged = around.occupants.select("id", "lat", "lon", "tags").drop_nulls()
    nodes = nodes.explode("id").join(tagged, on="id", maintain_order="left").with_row_index("node")
    found = addresses(nodes.with_columns(opl.tags_as_json(nodes["tags"])), "node", around.associated)
    return (
        nodes.join(found.filter(~pl.col("second")), on="node", maintain_order="left")
        .with_columns(pl.coalesce("street", "addr:street"), number=pl.col("housenumber").cast(pl.Int32, strict=False))
        .drop_nulls("number")
    )
