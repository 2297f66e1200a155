"""One batch of building outlines, with what lies inside each."""

from dataclasses import dataclass

import numpy as np
import polars as pl
import shapely

from etazh.atlas.geography import BOUNDS
from etazh.atlas.osm import opl
from etazh.atlas.osm.addresses import addresses, has_address
from etazh.atlas.osm.facts import HINT_KEYS, facts, hints
from etazh.atlas.osm.measures import MEASURES
from etazh.atlas.osm.shapes import Geometries, geometries, outlines, points_of
from etazh.atlas.osm.surroundings import Surroundings, is_building
from etazh.atlas.purposes import ANCILLARY, INSTITUTIONS
from etazh.atlas.tags import FACT_KEYS

BUILDINGS = pl.Schema(
    {
        "osm_id": pl.String,
        **dict.fromkeys(("lat", "lon", "area_m2"), pl.Float64),
        "kind": pl.String,
        "standing": pl.Boolean,
        "floors": pl.Int32,
        "height_m": pl.Float64,
        **dict.fromkeys(("purpose", "note", "osm_tags"), pl.String),
        "footprint": pl.Binary,
        **dict.fromkeys(BOUNDS, pl.Float64),
        # For the estimate:
        **dict.fromkeys(MEASURES, pl.Float32),
        **dict.fromkeys(("flats", "entrances", "entrance_flats", "organisations", "year", "planned_floors"), pl.Int16),
        "attached": pl.Int32,
        **dict.fromkeys(("roof", "material", "series"), pl.String),
        "named": pl.Boolean,
    }
)
# The share of a part that has to lie within an outline to belong to it.
_PART_INSIDE = 0.8
# Parts this low that cover less than half of an outline are a porch or an annex, and say nothing of the rest.
_ANNEX_FLOORS = 2
# Above this, a shop or an office inside is as likely to be a tenant of a block of flats.
_TENANT_FLOORS = 3
# The sections of a tall block are often drawn as separate outlines, each at least this large.
_SECTION_M2 = 150


@dataclass(frozen=True)
class BuildingBatch:
    """`building` counts from the start of the batch."""

    buildings: pl.DataFrame
    carriers: pl.DataFrame  # the outlines' own addresses
    hosts: pl.DataFrame  # building, point, standing, area_m2: the outlines around each addressed occupant
    on_plots: pl.DataFrame  # building, point, area_m2: the buildings that could be each plot's main one


def read_buildings(text: bytes, around: Surroundings) -> BuildingBatch:
    objects = opl.read_objects(text).filter(is_building(), pl.col("id").is_first_distinct())
    objects = objects.drop("refs").hstack(outlines(objects, around.ways)).drop_nulls("lat")
    # Neighbours go into the same row groups, so that a search by bounds can skip the others.
    objects = objects.sort((pl.col("lat") * 10).floor() * 360 + pl.col("lon"), maintain_order=True)
    buildings = with_tag_facts(objects.with_columns(opl.tags_as_json(objects["tags"]))).with_row_index("building")

    shapes = geometries(buildings["outline"])
    buildings = buildings.join(_count_attached(buildings, shapes), on="building", how="left", maintain_order="left")
    host, guest = around.occupants_tree.query(shapes, "intersects").astype(np.uint32)
    inside = drop_overhanging(around.occupants[guest].with_columns(building=host), buildings)
    on_grounds = _pair_with_grounds(buildings, around)
    buildings = _with_occupants(with_parts(buildings, inside.filter("part")), inside, on_grounds)

    addressed = buildings.select("building", "id", "tags", "osm_tags").filter(has_address())
    hosts = inside.filter(pl.col("carrier").is_not_null()).select("building", "point")
    return BuildingBatch(
        to_layer_schema(buildings),
        addresses(addressed, "building", around.associated).with_columns(carrier=pl.lit("outline")),
        hosts.hstack(buildings.select("standing", "area_m2")[hosts["building"]]),
        on_grounds.filter(pl.col("carrier").is_not_null()).select("building", "point", "area_m2"),
    )


def with_tag_facts(objects: pl.DataFrame) -> pl.DataFrame:
    """The objects with the columns that their own `tags` give."""
    # Without their addresses, most buildings' tags are the same as many others'.
    kinds = objects["tags"].str.replace_all("(?:^|,)addr[^,]*", "").str.strip_prefix(",")
    distinct = opl.with_tags(kinds.unique().to_frame(), (*FACT_KEYS, *HINT_KEYS))
    own = distinct.select("tags", *hints(), kind="building").hstack(facts(distinct))
    own = kinds.to_frame().join(own, on="tags", how="left", maintain_order="left").drop("tags")
    return objects.with_columns(*own, osm_id=opl.osm_id(pl.col("id")))


def to_layer_schema(buildings: pl.DataFrame) -> pl.DataFrame:
    """The layer's columns. Without a footprint, the bounds are the point."""
    buildings = buildings.rename({"outline": "footprint"}, strict=False)
    buildings = pl.concat([pl.DataFrame(schema=BUILDINGS), buildings], how="diagonal_relaxed")
    bounds = pl.col("west", "east").fill_null(pl.col("lon")), pl.col("south", "north").fill_null(pl.col("lat"))
    return (
        buildings.with_columns(*bounds, pl.col("lat", "lon").round(7), pl.col("area_m2").round(1))
        .select(BUILDINGS.names())
        .cast(BUILDINGS)
    )


def _count_attached(buildings: pl.DataFrame, shapes: Geometries) -> pl.DataFrame:
    """How many blocks share a corner with each block. Those drawn together have close ids, and so one batch."""
    blocks = (buildings["area_m2"] > _SECTION_M2).arg_true()
    points, owners = shapely.get_coordinates(shapes[blocks.to_numpy()], return_index=True)
    east, north = (points * 1e7).round().astype(np.int64).T
    corners = pl.DataFrame({"building": blocks.gather(owners), "corner": east * 2**31 + north})
    corners = corners.filter(pl.col("building") == pl.col("building").shift())  # a ring's first corner is also its last
    shared = corners.filter(pl.col("corner").is_duplicated())
    return shared.join(shared, on="corner").group_by("building").agg(attached=pl.n_unique("building_right") - 1)


def drop_overhanging(inside: pl.DataFrame, buildings: pl.DataFrame) -> pl.DataFrame:
    """Drop the parts and plots whose point is in an outline while much of their area is not."""
    areas = np.flatnonzero(inside["outline"].is_not_null().to_numpy())
    needed, which = np.unique(inside["building"].to_numpy()[areas], return_inverse=True)
    theirs, hosts = geometries(inside["outline"].gather(areas)), geometries(buildings["outline"].gather(needed))[which]
    belongs = np.ones(inside.height, bool)
    doubtful = ~shapely.covers(hosts, theirs)
    shared = shapely.area(shapely.intersection(hosts[doubtful], theirs[doubtful]))
    belongs[areas[doubtful]] = shared >= _PART_INSIDE * shapely.area(theirs[doubtful])
    return inside.filter(belongs)


def _pair_with_grounds(buildings: pl.DataFrame, around: Surroundings) -> pl.DataFrame:
    """Pairs of a plot and a building on it that is more than a shed."""
    main = buildings.select("building", "lon", "lat", "area_m2", "standing", "purpose")
    main = main.filter("standing", ~pl.col("purpose").is_in(ANCILLARY).fill_null(False)).drop("purpose")
    building, plot = map(pl.Series, around.grounds_tree.query(points_of(main), "intersects"))
    plots = around.grounds.select("point", "carrier", "purpose", "grounds", plot_m2="area_m2")[plot]
    return plots.hstack(main[building]).filter(pl.col("plot_m2") >= _PART_INSIDE * pl.col("area_m2"))


def with_parts(buildings: pl.DataFrame, parts: pl.DataFrame) -> pl.DataFrame:
    """Where the outline states no floors or height, take those of its tallest part."""
    floors, height = pl.col("floors"), pl.col("height_m")
    tallest = parts.group_by("building").agg(
        part_floors=floors.max(),
        part_height=height.max(),
        part_note=pl.col("note").sort_by("floors", "id", descending=True, nulls_last=True).first(),
        with_floors_m2=pl.col("area_m2").filter(floors.is_not_null()).sum(),
        with_height_m2=pl.col("area_m2").filter(height.is_not_null()).sum(),
    )
    half = pl.col("area_m2") / 2
    floors_tell = (pl.col("part_floors") > _ANNEX_FLOORS) | (pl.col("with_floors_m2") >= half)
    height_tells = (pl.col("part_height") > 4 * _ANNEX_FLOORS) | (pl.col("with_height_m2") >= half)
    take = pl.col("standing") & floors.is_null() & floors_tell
    return buildings.join(tallest, on="building", how="left", maintain_order="left").with_columns(
        floors=pl.when(take).then("part_floors").otherwise(floors),
        note=pl.when(take).then("part_note").otherwise("note"),
        height_m=pl.coalesce(height, pl.when(pl.col("standing") & height_tells).then("part_height")),
    )


def _with_occupants(buildings: pl.DataFrame, inside: pl.DataFrame, on_grounds: pl.DataFrame) -> pl.DataFrame:
    """Count entrances, flats and organisations, and let them give the purpose that the tags leave open."""
    purpose = pl.col("purpose")
    counts = inside.group_by("building").agg(
        entrances=pl.col("entrance").sum().clip(0, 999),
        organisations=purpose.count().clip(0, 999),
        last_flat=pl.col("last_flat").max(),
        entrance_flats=pl.col("flats").max(),
    )
    tenants = inside.drop_nulls("purpose").group_by("building", "purpose").len()
    tenants = tenants.sort("len", "purpose", descending=[True, False]).unique("building", keep="first")
    sites = on_grounds.filter("grounds").sort("plot_m2", "point").unique("building", keep="first")
    for found in (counts, tenants.select("building", tenant=purpose), sites.select("building", site=purpose)):
        buildings = buildings.join(found, on="building", how="left", maintain_order="left")

    flats = pl.coalesce("flats", "last_flat")
    low = (pl.col("floors") <= _TENANT_FLOORS).fill_null(True)
    tenant = pl.when(low | (pl.col("tenant").is_in(INSTITUTIONS) & (pl.col("floors") <= 4))).then("tenant")
    homes = pl.when(flats > 2, purpose.is_null() | (purpose == "residential")).then(pl.lit("apartments"))
    return buildings.with_columns(flats=flats, purpose=pl.coalesce(homes, purpose, "site", tenant))
