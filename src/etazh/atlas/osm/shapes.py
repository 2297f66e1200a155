"""Outlines from ways and multipolygons, many at a time."""

from typing import Any

import numpy as np
import polars as pl
import shapely
from numpy.typing import NDArray

from etazh.atlas.geography import BOUNDS
from etazh.atlas.osm import opl
from etazh.atlas.osm.measures import MEASURES, measure, square_metres

Geometries = NDArray[Any]

_OUTLINES = pl.Schema(
    {
        "row": pl.Int64,
        "outline": pl.Binary,
        **dict.fromkeys(("lon", "lat", *BOUNDS, "area_m2"), pl.Float64),
        **dict.fromkeys(MEASURES, pl.Float32),
    }
)


def outlines(objects: pl.DataFrame, ways: opl.Ways) -> pl.DataFrame:
    """For each object its `outline` (valid WKB), a point inside (`lon`, `lat`), BOUNDS, `area_m2` and MEASURES.

    An object that does not close has only the point, which is then one of its nodes, if the extract has any.
    The objects are all ways, or all relations whose members are among `ways`.
    """
    if objects.height and objects["id"][0].startswith("r"):
        return _multipolygons(objects, ways)
    return _polygons(opl.vertices(objects["refs"]))


def geometries(outline: pl.Series) -> Geometries:
    return np.asarray(shapely.from_wkb(outline.to_numpy()))


def points_of(rows: pl.DataFrame) -> Geometries:
    return np.asarray(shapely.points(rows["lon"].to_numpy(), rows["lat"].to_numpy()))


def linestrings(lines: opl.Lines) -> Geometries:
    """None for a way of which the extract has fewer than two nodes."""
    shapes = np.full(len(lines.counts), None)
    if (drawn := lines.counts >= 2).any():
        lines = lines.take(drawn)
        offsets = np.append(lines.starts, len(lines.xy))
        shapes[drawn] = shapely.from_ragged_array(shapely.GeometryType.LINESTRING, lines.xy, (offsets,))
    return shapes


def middle_vertices(lines: opl.Lines) -> NDArray[np.float64]:
    points = np.full((len(lines.counts), 2), np.nan)
    known = lines.counts > 0
    points[known] = lines.xy[(lines.starts + lines.counts // 2)[known]]
    return points


def _polygons(lines: opl.Lines) -> pl.DataFrame:
    ringed = lines.whole & (lines.counts >= 4)
    starts = lines.starts[ringed]
    ringed[ringed] = (lines.xy[starts] == lines.xy[starts + lines.counts[ringed] - 1]).all(axis=1)
    if not ringed.any():
        return _with_fallback_points(middle_vertices(lines), [])
    rings = lines.take(ringed)
    offsets = np.append(rings.starts, len(rings.xy)), np.arange(len(rings.counts) + 1)
    polygons = shapely.from_ragged_array(shapely.GeometryType.POLYGON, rings.xy, offsets)
    return _with_fallback_points(middle_vertices(lines), [_from_shapes(np.flatnonzero(ringed), polygons)])


def _multipolygons(relations: pl.DataFrame, ways: opl.Ways) -> pl.DataFrame:
    listed = opl.members(relations).unique(["row", "member"], keep="first", maintain_order=True)
    listed = listed.filter(pl.col("role").is_in(["outer", "inner", "", "exclave", "enclave"]))
    listed = listed.with_columns(ways.refs(listed["member"])).drop_nulls("refs")
    lines = opl.vertices(listed["refs"])
    rows = listed["row"].to_numpy()
    outer = ~listed["role"].is_in(["inner", "enclave"]).to_numpy()
    points = np.full((relations.height, 2), np.nan)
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
        return _with_fallback_points(points, [])

    kept = usable & sound[rows]
    lines = lines.take(kept)
    ways_before = np.searchsorted(rows[kept], np.flatnonzero(sound))
    offsets = np.append(lines.starts, len(lines.xy)), np.append(ways_before, kept.sum())
    borders = shapely.from_ragged_array(shapely.GeometryType.MULTILINESTRING, lines.xy, offsets)
    # Ways that cross or touch away from their ends have to be cut there first.
    tangled = ~shapely.is_simple(borders)
    borders[tangled] = shapely.union_all(borders[tangled, None], axis=1)
    return _with_fallback_points(points, [_from_shapes(np.flatnonzero(sound), shapely.build_area(borders))])


def _from_shapes(rows: NDArray[np.int64], shapes: Geometries) -> pl.DataFrame:
    broken = ~shapely.is_valid(shapes)
    shapes[broken] = shapely.make_valid(shapes[broken], method="structure", keep_collapsed=False)
    areas = shapely.area(shapes)
    rows, shapes, areas = rows[areas > 0], shapes[areas > 0], areas[areas > 0]
    if not len(rows):
        return pl.DataFrame(schema=_OUTLINES)
    wkb = pl.Series(shapely.to_wkb(shapes).tolist(), dtype=pl.Binary)
    points = shapely.get_coordinates(shapely.point_on_surface(shapes))
    sizes = square_metres(areas, points[:, 1]), *measure(_outer_rings(shapes))
    columns = [rows, wkb, *points.T, *shapely.bounds(shapes).T, *sizes]
    return pl.DataFrame(dict(zip(_OUTLINES, columns, strict=True))).cast(_OUTLINES)


def _outer_rings(shapes: Geometries) -> opl.Lines:
    """The outer ring of each shape's largest piece."""
    rings = shapes.copy()
    several = shapely.get_type_id(shapes) != shapely.GeometryType.POLYGON
    intricate = np.flatnonzero(several | (shapely.get_num_interior_rings(shapes) > 0))
    pieces, owner = shapely.get_parts(shapes[intricate], return_index=True)
    order = np.argsort(shapely.area(pieces), kind="stable")
    rings[intricate[owner[order]]] = shapely.get_exterior_ring(pieces[order])
    return opl.Lines(shapely.get_coordinates(rings), shapely.get_num_coordinates(rings), np.ones(len(rings), bool))


def _with_fallback_points(fallback: NDArray[np.float64], found: list[pl.DataFrame]) -> pl.DataFrame:
    """A row for every object, in order, with the `fallback` point for those that got no outline."""
    closed = pl.concat([pl.DataFrame(schema=_OUTLINES), *found])
    rows = np.delete(np.arange(len(fallback)), closed["row"].to_numpy())
    rest = pl.DataFrame({"row": rows, "lon": fallback[rows, 0], "lat": fallback[rows, 1]}, nan_to_null=True)
    return pl.concat([closed, rest], how="diagonal").sort("row").drop("row")
