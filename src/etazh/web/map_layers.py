"""What the map draws in one view: groups of rows from afar, single rows closer in, then footprints."""

import math
from typing import Any

import polars as pl
from pydantic import Field

from etazh.atlas.atlas import Atlas
from etazh.web.search import Filters

MAX_POINTS, MAX_FOOTPRINTS, MAX_STREETS = 1500, 4000, 150
FOOTPRINTS_FROM_ZOOM = 13
CELL_PIXELS, MAX_CELLS_ACROSS = 56, 64
STRAYS = 0.002  # of the rows on each side are left out of the first view


class Viewport(Filters):
    west: float = Field(ge=-180, le=180)
    south: float = Field(ge=-90, le=90)
    east: float = Field(ge=-180, le=180)
    north: float = Field(ge=-90, le=90)
    zoom: float = Field(ge=0, le=22, description="As in tile URLs")


def _inside(view: Viewport) -> pl.Expr:
    return pl.col("lon").is_between(view.west, view.east) & pl.col("lat").is_between(view.south, view.north)


def bounds(rows: pl.LazyFrame) -> list[float] | None:
    """West, south, east and north of nearly all the rows."""
    sides = [
        pl.col(name).quantile(share, "nearest").alias(f"{name} {share}")
        for share in (STRAYS, 1 - STRAYS)
        for name in ("lon", "lat")
    ]
    box = rows.select(sides).collect().row(0)
    return None if box[0] is None else list(box)


def layers(rows: pl.LazyFrame, atlas: Atlas | None, view: Viewport) -> dict[str, Any]:
    seen = rows.filter(_inside(view)).select(
        *("position", "address", "lat", "lon", "osm_id", "settlement"),
        floors="floors_best",
        stated=pl.col("floors").is_not_null(),
        building=pl.col("status").is_in(["matched", "probable"]),
    )
    found = seen.collect()
    # Thousands of rows may share a town's point, and no zoom would part them.
    spots = found.filter(pl.struct("lat", "lon", "building").is_first_distinct())
    crowded = spots.height > MAX_POINTS
    points = spots.clear() if crowded else spots
    footprints = _footprints(atlas, view) if atlas and view.zoom >= FOOTPRINTS_FROM_ZOOM else []
    return {
        "rows": found.height,
        "groups": _groups(found, view) if crowded else [],
        "points": points.drop("settlement").to_dicts(),
        "footprints": footprints,
        "streets": _streets(atlas, view) if atlas and footprints else [],
    }


def _groups(rows: pl.DataFrame, view: Viewport) -> list[dict[str, Any]]:
    """The grid is fixed at each whole zoom, so groups stay put while the map is dragged."""
    step = 360 / 2 ** round(view.zoom) * CELL_PIXELS / 256
    step = max(step, (view.east - view.west) / MAX_CELLS_ACROSS, (view.north - view.south) / MAX_CELLS_ACROSS)
    mercator = (pl.col("lat").radians() / 2 + math.pi / 4).tan().log().degrees()
    groups = rows.group_by(x=pl.col("lon") // step, y=mercator // step).agg(
        pl.col("lat", "lon", "stated").mean(),
        pl.col("floors").median().round(),
        name=pl.col("settlement").drop_nulls().mode().min(),
        count=pl.len(),
    )
    return groups.sort("count", "x", "y").drop("x", "y").to_dicts()


def _footprints(atlas: Atlas, view: Viewport) -> list[dict[str, Any]]:
    import shapely

    found = atlas.within(view.west, view.south, view.east, view.north, MAX_FOOTPRINTS + 1)
    if found.height > MAX_FOOTPRINTS:
        return []
    found = found.drop_nulls("footprint")
    parts, owners = shapely.get_parts(shapely.from_wkb(found["footprint"].to_numpy()), return_index=True)
    rings, part_of = shapely.get_rings(parts, return_index=True)
    corners = shapely.get_coordinates(rings).round(6).ravel().tolist()
    house = pl.col("osm_tags").str.json_path_match("$['addr:housenumber']")
    buildings = found.select("osm_id", "lat", "lon", "floors", house=house).to_dicts()
    start = 0
    for owner, size in zip(owners[part_of].tolist(), shapely.get_num_coordinates(rings).tolist(), strict=True):
        buildings[owner].setdefault("rings", []).append(corners[start : start + 2 * size])
        start += 2 * size
    return [building for building in buildings if "rings" in building]


def _streets(atlas: Atlas, view: Viewport) -> list[dict[str, Any]]:
    """Street names, by which to find one's way with no background tiles."""
    scans = (pl.scan_parquet(part.layers / "streets.parquet").select("name", "lat", "lon") for part in atlas.parts)
    named = pl.concat(scans).filter(_inside(view)).unique("name", keep="first", maintain_order=True)
    return named.head(MAX_STREETS).collect().to_dicts()
