"""Outlines from ways and multipolygons, many at a time."""

from typing import Any

import numpy as np
import polars as pl
import shapely
from numpy.typing import NDArray

from etazh.atlas.osm import opl

Geometries = NDArray[Any]


def outlines(objects: pl.DataFrame, ways: pl.DataFrame) -> tuple[Geometries, NDArray[np.float64]]:
    """Each object's valid outline, None if it is open, and a point in it or else on it, NaN if it has no node.

    The objects are all ways, or all relations whose members are among `ways`.
    """
    if objects.height and objects["id"][0].startswith("r"):
        shapes, points = _multipolygons(objects, ways)
    else:
        shapes, points = _polygons(objects)
    drawn = np.flatnonzero(~shapely.is_missing(shapes))
    off = drawn[~shapely.contains_xy(shapes[drawn], points[drawn, 0], points[drawn, 1])]
    points[off] = shapely.get_coordinates(shapely.point_on_surface(shapes[off]))
    return shapes, points


def middle_vertices(lines: opl.Lines) -> NDArray[np.float64]:
    points = np.full((len(lines.counts), 2), np.nan)
    known = lines.counts > 0
    points[known] = lines.xy[(lines.starts + lines.counts // 2)[known]]
    return points


def _polygons(ways: pl.DataFrame) -> tuple[Geometries, NDArray[np.float64]]:
    lines = opl.vertices(ways["refs"])
    points, shapes = middle_vertices(lines), np.full(ways.height, None)
    ringed = lines.whole & (lines.counts >= 4)
    starts = lines.starts[ringed]
    ringed[ringed] = (lines.xy[starts] == lines.xy[starts + lines.counts[ringed] - 1]).all(axis=1)
    rings = lines.take(ringed)
    if not ringed.any():
        return shapes, points
    offsets = np.append(rings.starts, len(rings.xy)), np.arange(len(rings.counts) + 1)
    polygons = shapely.from_ragged_array(shapely.GeometryType.POLYGON, rings.xy, offsets)
    shapes[ringed] = _repaired(polygons)
    points[ringed] = (np.add.reduceat(rings.xy, rings.starts) - rings.xy[rings.starts]) / (rings.counts[:, None] - 1)
    return shapes, points


def _multipolygons(relations: pl.DataFrame, ways: pl.DataFrame) -> tuple[Geometries, NDArray[np.float64]]:
    listed = opl.members(relations).filter(pl.col("member").str.starts_with("w")).unique(maintain_order=True)
    listed = listed.filter(pl.col("role").is_in(["outer", "inner", "", "exclave", "enclave"]))
    listed = listed.join(ways.select("id", "refs"), left_on="member", right_on="id", maintain_order="left")
    lines = opl.vertices(listed["refs"])
    rows = listed["row"].to_numpy()
    outer = ~listed["role"].is_in(["inner", "enclave"]).to_numpy()
    points, shapes = np.full((relations.height, 2), np.nan), np.full(relations.height, None)
    seen = outer & (lines.counts > 0)
    points[rows[seen]] = middle_vertices(lines)[seen]

    # The outer ways close into rings if each end meets another. A hole that is cut open is merely left out.
    usable = lines.whole & (lines.counts >= 2)
    sound = np.zeros(relations.height, bool)
    sound[rows[outer]] = True
    sound[rows[outer & ~usable]] = False
    first, last = lines.starts[outer & usable], (lines.starts + lines.counts - 1)[outer & usable]
    ends = pl.DataFrame(lines.xy[np.append(first, last)], schema=["x", "y"], orient="row")
    ends = ends.with_columns(row=pl.Series(np.tile(rows[outer & usable], 2))).group_by("row", "x", "y").len()
    sound[ends.filter(pl.col("len") % 2 == 1)["row"].to_numpy()] = False
    if not sound.any():
        return shapes, points

    kept = usable & sound[rows]
    lines = lines.take(kept)
    offsets = (
        np.append(lines.starts, len(lines.xy)),
        np.append(0, np.cumsum(np.bincount(rows[kept])[sound[: rows[kept].max() + 1]])),
    )
    borders = shapely.from_ragged_array(shapely.GeometryType.MULTILINESTRING, lines.xy, offsets)
    areas = np.full(len(borders), None)
    simple = shapely.is_simple(borders)
    areas[simple] = shapely.build_area(borders[simple])
    # Ways that cross or touch away from their ends have to be cut there first.
    areas[~simple] = shapely.build_area(shapely.union_all(borders[~simple, None], axis=1))
    shapes[sound] = _repaired(areas)
    return shapes, points


def _repaired(polygons: Geometries) -> Geometries:
    broken = ~shapely.is_valid(polygons)
    polygons[broken] = shapely.make_valid(polygons[broken], method="structure", keep_collapsed=False)
    polygons[shapely.area(polygons) == 0] = None
    return polygons


def as_wkb(shapes: Geometries) -> pl.Series:
    return pl.Series(shapely.to_wkb(shapes).tolist(), dtype=pl.Binary)


class PointIndex:
    """Points sorted into strips of latitude, to find those within outlines without making a geometry of each."""

    _STRIPS_PER_DEGREE = 2000

    def __init__(self, points: pl.DataFrame) -> None:
        self._lon, self._lat = points["lon"].to_numpy(), points["lat"].to_numpy()
        keys = self._keys(self._strips(self._lat), self._lon)
        self._order = np.argsort(keys, kind="stable")
        self._sorted = keys[self._order]

    def within(self, shapes: Geometries) -> pl.DataFrame:
        """Every pair of an outline (`shape`) and a point (`point`) in it or on its edge, as row numbers."""
        drawn = np.flatnonzero(~shapely.is_missing(shapes))
        west, south, east, north = shapely.bounds(shapes[drawn]).T
        box, strip = _ranges(self._strips(south), self._strips(north) + 1)
        begin = np.searchsorted(self._sorted, self._keys(strip, west[box]), "left")
        run, at = _ranges(begin, np.searchsorted(self._sorted, self._keys(strip, east[box]), "right"))
        box, point = box[run], self._order[at]
        boxed = (south[box] <= self._lat[point]) & (self._lat[point] <= north[box])
        shape, point = drawn[box[boxed]], point[boxed]
        hit = shapely.intersects_xy(shapes[shape], self._lon[point], self._lat[point])
        return pl.DataFrame({"shape": shape[hit], "point": point[hit]}).cast(pl.UInt32)

    def _strips(self, lat: NDArray[np.float64]) -> NDArray[np.int64]:
        return np.floor(lat * self._STRIPS_PER_DEGREE).astype(np.int64)

    def _keys(self, strips: NDArray[np.int64], lon: NDArray[np.float64]) -> NDArray[np.int64]:
        return strips * 2**32 + np.rint((lon + 180) * 1e7).astype(np.int64)


def _ranges(begin: NDArray[np.int64], end: NDArray[np.int64]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Every value of every range, and the range that each belongs to."""
    sizes = end - begin
    owner = np.repeat(np.arange(len(sizes)), sizes)
    return owner, np.arange(len(owner)) + (end - np.cumsum(sizes))[owner]
