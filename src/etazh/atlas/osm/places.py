"""The layers of named things: streets, settlements and boundaries."""

from pathlib import Path

import polars as pl
import shapely

from etazh.atlas.osm import opl
from etazh.atlas.osm.addresses import ADDRESS_KEYS, locality
from etazh.atlas.osm.dump import ADMIN_LEVELS
from etazh.atlas.osm.shapes import linestrings, middle_vertices, outlines
from etazh.atlas.osm.surroundings import area_batches, has_tag

_OTHER_NAMES = ("name", "name:ru", "official_name", "short_name", "alt_name", "old_name", "loc_name")
_NAME_KEYS = (*_OTHER_NAMES, *(f"{key}:ru" for key in _OTHER_NAMES[2:]))
_PLACE_KEYS = (*_NAME_KEYS, *ADDRESS_KEYS, "place", "landuse", "boundary", "admin_level", "ISO3166-2")
# Named ways that are not something a house can stand on.
_NOT_STREETS = "platform|bus_stop|corridor|elevator|services|rest_area|raceway"
# A boundary's line is short, but stands for up to a hundred thousand nodes.
_OUTLINES_AT_ONCE = 500


def read_streets(dumps: Path, places: pl.DataFrame) -> pl.DataFrame:
    """A row for each named way, and for each square among `places`. `line` is a way's course, as WKB."""
    streets = []
    for text in opl.batches(dumps / "streets.opl"):
        ways = opl.read_objects(text).filter(~has_tag("highway", _NOT_STREETS))
        vertices = opl.vertices(ways["refs"])
        lon, lat = middle_vertices(vertices).T
        line = pl.Series(shapely.to_wkb(linestrings(vertices)).tolist(), dtype=pl.Binary)
        named = opl.with_tags(ways, _NAME_KEYS).select(
            *_names("name", "name:ru"), lat=pl.Series(lat), lon=pl.Series(lon), line=line
        )
        streets.append(named.filter(pl.col("lat").is_not_nan()))
    squares = places.filter(pl.col("place") == "square").select("name", "other_names", "lat", "lon")
    return pl.concat([*streets, squares], how="diagonal").drop_nulls(["name", "lat"])


def read_places(dumps: Path, ways: opl.Ways) -> pl.DataFrame:
    """Named places and boundaries, squares included. `ways` are the members of multipolygons."""
    nodes = pl.concat(opl.read_nodes(text).filter(has_tag("place")) for text in opl.batches(dumps / "nodes.opl"))
    boundary = has_tag("boundary", "administrative") & has_tag("admin_level", "|".join(map(str, ADMIN_LEVELS)))
    place = has_tag("place") | has_tag("landuse", "allotments")
    found = [nodes]
    for batch in area_batches(dumps):
        areas = batch.filter(place | boundary, has_tag("name(?::ru)?"))
        # A member way often repeats its boundary's tags, even when it is a ring.
        areas = areas.filter(place | ways.refs(areas["id"]).is_null())
        found += [_with_outlines(some, ways) for some in areas.iter_slices(_OUTLINES_AT_ONCE)]
    blank = pl.DataFrame(schema={"outline": pl.Binary, "centre": pl.String})
    places = opl.with_tags(pl.concat([*found, blank], how="diagonal"), _PLACE_KEYS)
    places = places.unique("id", keep="first", maintain_order=True)

    centres = nodes.select(centre="id", centre_lat="lat", centre_lon="lon").unique("centre")
    places = places.join(centres, on="centre", how="left", maintain_order="left")
    level = pl.col("admin_level").cast(pl.Int32, strict=False)
    is_boundary = (pl.col("boundary") == "administrative") & ~pl.col("id").str.starts_with("n")
    return places.select(
        opl.osm_id(pl.col("id")).alias("osm_id"),
        *_names("name:ru", "name"),
        pl.coalesce("place", pl.when(pl.col("landuse") == "allotments").then("landuse")),
        pl.when(is_boundary & level.is_in(ADMIN_LEVELS)).then(level).alias("admin_level"),
        pl.col("ISO3166-2").alias("iso"),
        locality("district"),
        locality("region"),
        pl.coalesce("centre_lat", "lat").alias("lat"),
        pl.coalesce("centre_lon", "lon").alias("lon"),
        "outline",
        opl.osm_id(pl.col("centre")),
    ).drop_nulls("name")


def _with_outlines(areas: pl.DataFrame, ways: opl.Ways) -> pl.DataFrame:
    centres = [pl.col("refs").str.extract(rf"(?:^|,)(n-?\d+)@{role}(?:,|$)") for role in ("label", "admin_centre")]
    areas = areas.with_columns(*outlines(areas, ways).select("lon", "lat", "outline"), centre=pl.coalesce(centres))
    # The edge of a region that is cut open says nothing of where the region is; that of a village does.
    known = pl.col("outline").is_not_null() | pl.col("id").str.starts_with("w")
    return areas.with_columns(pl.when(known).then(pl.col("lon", "lat"))).drop("refs")


def _names(*preferred: str) -> list[pl.Expr]:
    name = pl.coalesce(preferred).str.strip_chars()
    listed = pl.concat_str(_NAME_KEYS, separator=";", ignore_nulls=True).str.split(";")
    others = listed.list.eval(pl.element().str.strip_chars().filter(pl.element() != "")).list.unique(
        maintain_order=True
    )
    return [name.alias("name"), others.list.set_difference(pl.concat_list(name)).alias("other_names")]
