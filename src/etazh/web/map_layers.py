"""What the map draws in one view: groups of rows from afar, points closer in, then streets and footprints."""

import json
import math
from typing import Any

import polars as pl
import shapely
from pydantic import Field

from etazh.address.column import parse_column
from etazh.atlas.atlas import Atlas
from etazh.match.matcher import match
from etazh.model.status import Status
from etazh.pipeline.summary import rough_points
from etazh.sources.local.map import map_answers
from etazh.web.search import Filters

MAX_POINTS, MAX_FOOTPRINTS, MAX_STREETS = 1500, 4000, 3000
MAX_CENTRES = 40
STREETS_FROM_ZOOM, FOOTPRINTS_FROM_ZOOM = 12, 13
STREET_REACH = 0.02  # degrees from its middle, beyond which few ways run
CELL_PIXELS, MAX_CELLS_ACROSS = 56, 64
STRAYS = 0.002  # of the rows on each side are left out of the first view


class Viewport(Filters):
    west: float = Field(ge=-180, le=180)
    south: float = Field(ge=-90, le=90)
    east: float = Field(ge=-180, le=180)
    north: float = Field(ge=-90, le=90)
    zoom: float = Field(ge=0, le=22, description="As in tile URLs")

    def holds_point(self, margin: float = 0) -> pl.Expr:
        across = pl.col("lon").is_between(self.west - margin, self.east + margin)
        return across & pl.col("lat").is_between(self.south - margin, self.north + margin)


def bounds(rows: pl.LazyFrame) -> list[float] | None:
    """West, south, east and north of nearly all the rows."""
    sides = [
        pl.col(name).quantile(share, "nearest").alias(f"{name} {share}")
        for share in (STRAYS, 1 - STRAYS)
        for name in ("lon", "lat")
    ]
    box = rows.select(sides).collect().row(0)
    return None if box[0] is None else list(box)


def row_layers(rows: pl.LazyFrame, view: Viewport) -> dict[str, Any]:
    """A point stands for all the rows that share it, since no zoom would part them, and has their `count`."""
    seen = rows.filter(view.holds_point()).select(
        *("position", "address", "lat", "lon", "osm_id", "settlement", "point_error_m"),
        floors="floors_best",
        stated=pl.col("floors").is_not_null(),
        building=pl.col("status").is_in([Status.MATCHED, Status.PROBABLE]),
        town=rough_points()["at_town_centre"],
    )
    found = seen.collect()
    points, grouped = _points(found), found.clear()
    if points.height > MAX_POINTS:
        # Towns' centres stay apart if there is room, so that their rows do not pass for a crowd of houses.
        apart = pl.col("town") & (points["town"].sum() <= MAX_CENTRES)
        points, grouped = points.filter(apart), found.filter(~apart)
    return {"rows": found.height, "groups": _groups(grouped, view), "points": points.to_dicts()}


def _points(rows: pl.DataFrame) -> pl.DataFrame:
    points = rows.group_by("lat", "lon", "building", maintain_order=True)
    return points.agg(pl.all().first(), count=pl.len())


def ground_layers(atlas: Atlas | None, view: Viewport) -> dict[str, Any]:
    return {
        "footprints": _footprints(atlas, view) if atlas and view.zoom >= FOOTPRINTS_FROM_ZOOM else [],
        "streets": _streets(atlas, view) if atlas and view.zoom >= STREETS_FROM_ZOOM else [],
    }


def find_on_map(atlas: Atlas, address: str, town: str | None) -> list[dict[str, Any]]:
    """The buildings that an address may mean, else the point of its street or town."""
    parsed = parse_column(pl.Series([address]), town)
    for answer in map_answers(match(parsed, atlas.index), atlas).iter_rows(named=True):
        if rivals := {one["osm_id"]: one["address"] for one in json.loads(answer["candidates"] or "[]")}:
            found = atlas.by_osm_id(list(rivals)).select("osm_id", "lat", "lon").to_dicts()
            return [one | {"address": rivals[one["osm_id"]]} for one in found]
        if answer["lat"] is not None:
            return [{"address": answer["matched_address"], **{name: answer[name] for name in ("osm_id", "lat", "lon")}}]
    return []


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
    found = atlas.within(view.west, view.south, view.east, view.north, MAX_FOOTPRINTS + 1)
    if found.height > MAX_FOOTPRINTS:
        return []
    found = found.drop_nulls("footprint")
    parts, owners = shapely.get_parts(shapely.from_wkb(found["footprint"].to_numpy()), return_index=True)
    rings, part_of = shapely.get_rings(parts, return_index=True)
    house = pl.col("osm_tags").str.json_path_match("$['addr:housenumber']")
    buildings = found.select("osm_id", "lat", "lon", "floors", house=house).to_dicts()
    for owner, ring in zip(owners[part_of].tolist(), _flat_coordinates(rings), strict=True):
        buildings[owner].setdefault("rings", []).append(ring)
    return [building for building in buildings if "rings" in building]


def _streets(atlas: Atlas, view: Viewport) -> list[dict[str, Any]]:
    """Named ways with their `line`, the longest first, by which to find one's way with no background tiles."""
    scans = (pl.scan_parquet(part.layers / "streets.parquet") for part in atlas.parts)
    near = pl.concat(scan.filter(view.holds_point(STREET_REACH)).select("name", "lat", "lon", "line") for scan in scans)
    ways = near.drop_nulls("line").collect()
    lines = shapely.from_wkb(ways["line"].to_numpy())
    seen = shapely.intersects(lines, shapely.box(view.west, view.south, view.east, view.north)).nonzero()[0]
    longest = seen[(-shapely.length(lines[seen])).argsort()[:MAX_STREETS]]
    courses = _flat_coordinates(shapely.simplify(lines[longest], 1 / 2**view.zoom))  # to under a pixel
    return [way | {"line": line} for way, line in zip(ways[longest].drop("line").to_dicts(), courses, strict=True)]


def _flat_coordinates(lines: Any) -> list[list[float]]:
    """Each line as longitude, latitude, longitude and so on."""
    numbers = shapely.get_coordinates(lines).round(6).ravel().tolist()
    ends = (2 * shapely.get_num_coordinates(lines)).cumsum().tolist()
    return [numbers[start:end] for start, end in zip([0, *ends], ends, strict=False)]
