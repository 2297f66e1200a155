"""Everything that has to be at hand while buildings are read: what may lie in them, and what they may lie in."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import polars as pl
from shapely import STRtree

from etazh.atlas.osm import opl
from etazh.atlas.osm.addresses import has_address
from etazh.atlas.osm.dump import GROUNDS, NOT_BUILDINGS
from etazh.atlas.osm.facts import facts, organisation_purposes
from etazh.atlas.osm.shapes import geometries, outlines, points_of
from etazh.atlas.tags import FACT_KEYS

# A relation's line is short, but stands for all the nodes of its members.
RELATION_BATCH_BYTES = 2 * 2**20


@dataclass(frozen=True)
class Surroundings:
    ways: opl.Ways  # the members of multipolygons
    associated: pl.DataFrame  # id, street
    # Tagged nodes, building parts and addressed plots, each as a point. `carrier` is null for those with no address.
    occupants: pl.DataFrame
    occupants_tree: STRtree
    grounds: pl.DataFrame  # the occupants that may hold buildings: plots, and the grounds of schools and hospitals
    grounds_tree: STRtree


def has_tag(key: str, value: str = "[^,]*") -> pl.Expr:
    """A test on tags that are still OPL text."""
    return pl.col("tags").str.contains(f"(?:^|,){key}=(?:{value})(?:,|$)")


def is_building() -> pl.Expr:
    return has_tag("building") & ~has_tag("building", "|".join(NOT_BUILDINGS))


def area_batches(dumps: Path) -> Iterator[pl.DataFrame]:
    """Closed ways, then relations, that the dump took for anything but a building."""
    for text in opl.batches(dumps / "areas.opl"):
        yield opl.read_objects(text).filter(opl.closed())
    for text in opl.batches(dumps / "relations.opl", RELATION_BATCH_BYTES):
        yield opl.read_objects(text)


def read_surroundings(dumps: Path) -> Surroundings:
    ways = opl.Ways(dumps / "members.opl")
    nodes = [_nodes(opl.read_nodes(text)) for text in opl.batches(dumps / "nodes.opl")]
    areas = [_areas(batch, ways) for batch in area_batches(dumps)]
    occupants = pl.concat([*nodes, *areas], how="diagonal").unique("id", keep="first", maintain_order=True)
    occupants = occupants.with_row_index("point").rechunk()
    grounds = occupants.filter(pl.col("outline").is_not_null(), ~pl.col("part"))
    occupants_tree, grounds_tree = STRtree(points_of(occupants)), STRtree(geometries(grounds["outline"]))
    return Surroundings(ways, _read_associated_streets(dumps), occupants, occupants_tree, grounds, grounds_tree)


def _nodes(nodes: pl.DataFrame) -> pl.DataFrame:
    nodes = opl.with_tags(nodes, (*FACT_KEYS, "entrance", "addr:flats", "name"))
    nodes = nodes.with_columns(organisation_purposes(nodes))
    entrance = pl.any_horizontal(pl.col("entrance", "addr:flats").is_not_null(), pl.col("building") == "entrance")
    business = pl.any_horizontal(pl.col("purpose", "amenity", "tourism", "leisure", "name").is_not_null())
    carrier = (
        pl.when(business).then(pl.lit("business")).when(entrance).then(pl.lit("entrance")).otherwise(pl.lit("node"))
    )
    flats = pl.col("addr:flats").str.extract_all(r"\d+").cast(pl.List(pl.Int16), strict=False)
    nodes = nodes.select(
        *("id", "lon", "lat", "purpose"),
        tags=pl.when(has_address()).then("tags"),
        carrier=pl.when(has_address()).then(carrier),
        entrance=(
            entrance & (pl.col("entrance").is_in(["service", "emergency", "garage", "shop"]).not_().fill_null(True))
        ).fill_null(False),
        last_flat=flats.list.max(),
        flats=(flats.list.max() - flats.list.min() + 1),
        part=False,
    )
    return nodes.filter(pl.col("entrance") | pl.col("purpose").is_not_null() | pl.col("carrier").is_not_null())


def _areas(areas: pl.DataFrame, ways: opl.Ways) -> pl.DataFrame:
    part = has_tag("building:part") & ~has_tag("building:part", "no")
    grounds = has_tag("amenity", "|".join(GROUNDS))
    addressed = has_tag(r"addr\d?:housenumber") & ~has_tag("boundary")
    areas = areas.filter(~is_building(), part | grounds | addressed).with_columns(part=part, grounds=grounds)
    areas = opl.with_tags(areas, FACT_KEYS).hstack(outlines(areas, ways)).drop_nulls("lat")
    own = facts(areas)
    return areas.select(
        *("id", "lon", "lat", "part", "grounds", "outline", "area_m2"),
        organisation_purposes(areas),
        *own.select("floors", "height_m", "note"),
        tags=pl.when(has_address()).then("tags"),
        carrier=pl.when(has_address()).then(pl.when("part").then(pl.lit("part")).otherwise(pl.lit("plot"))),
        entrance=False,
    )


def _read_associated_streets(dumps: Path) -> pl.DataFrame:
    relations = opl.with_tags(opl.read_objects((dumps / "associations.opl").read_bytes()), ("name", "addr:street"))
    streets = relations.select(street=pl.coalesce("name", "addr:street")).with_row_index("row")
    houses = opl.members(relations).filter(pl.col("role").is_in(["house", "address", "building", ""]))
    houses = houses.join(streets.drop_nulls(), on="row", maintain_order="left")
    return houses.select("street", id="member").unique("id", keep="first")
