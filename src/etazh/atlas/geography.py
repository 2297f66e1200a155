"""Distances and containment for many points at once."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Points = NDArray[np.complex128]
BOUNDS = ("west", "south", "east", "north")
METRES_PER_DEGREE = 111_320.0
_EARTH_RADIUS_M = METRES_PER_DEGREE * 180 / np.pi


def metres(lat: Any, lon: Any, other_lat: Any, other_lon: Any) -> Any:
    """The distance between nearby points: numbers, arrays or Polars expressions."""
    east = (lon - other_lon) * (lat.radians().cos() if isinstance(lat, pl.Expr) else np.cos(np.radians(lat)))
    return ((lat - other_lat) ** 2 + east**2) ** 0.5 * METRES_PER_DEGREE


def great_circle_metres(lat: pl.Expr, lon: pl.Expr, other_lat: pl.Expr, other_lon: pl.Expr) -> pl.Expr:
    """The distance between points that may be far apart."""

    def haversine(degrees: pl.Expr) -> pl.Expr:
        return (degrees.radians() / 2).sin() ** 2

    across = lat.radians().cos() * other_lat.radians().cos() * haversine(lon - other_lon)
    return 2 * _EARTH_RADIUS_M * (haversine(lat - other_lat) + across).clip(0, 1).sqrt().arcsin()


def in_space(lat: Floats, lon: Floats) -> Floats:
    """Coordinates in metres from the Earth's centre, in which straight distances are true."""
    north, east = np.radians(lat), np.radians(lon)
    space: Floats = np.column_stack([np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)])
    return space * _EARTH_RADIUS_M


def to_plane(lat: Floats, lon: Floats) -> Points:
    """Mercator's coordinates, east + north * 1j. A length there, times the cosine of the latitude, is in metres."""
    return np.asarray((np.radians(lon) + 1j * np.arcsinh(np.tan(np.radians(lat)))) * _EARTH_RADIUS_M)


def from_plane(points: Points) -> tuple[Floats, Floats]:
    return np.degrees(np.arctan(np.sinh(points.imag / _EARTH_RADIUS_M))), np.degrees(points.real / _EARTH_RADIUS_M)


def inside(shapes: Sequence[Any], lat: Floats, lon: Floats) -> Iterator[NDArray[np.intp]]:
    """For each shape, the indexes of the points in it."""
    import shapely

    if not shapes:
        return
    order = np.argsort(lon)
    lat, lon = lat[order], lon[order]
    for shape in shapes:
        west, south, east, north = shape.bounds
        first, last = np.searchsorted(lon, (west, east))
        near = first + np.flatnonzero((lat[first:last] >= south) & (lat[first:last] <= north))
        shapely.prepare(shape)
        yield order[near[shapely.contains_xy(shape, lon[near], lat[near])]]
        shapely.destroy_prepared(shape)


def outlines_near(points: pl.DataFrame, outlines: NDArray[Any], reach_m: float) -> pl.DataFrame:
    """Pairs of a point (`key`) and the index of an `outline` within reach of it, and whether that `contains` it."""
    import shapely

    boxes = shapely.box(*reach_of(points, reach_m).to_numpy().reshape(-1, 4).T)
    at, found = shapely.STRtree(outlines).query(boxes)
    return within_reach(points[at].with_columns(outline=found), outlines[found], reach_m)


def reach_of(points: pl.DataFrame, reach_m: float) -> pl.DataFrame:
    """The bounds of the ground within reach of each point."""
    lat, lon, up = pl.col("lat"), pl.col("lon"), reach_m / METRES_PER_DEGREE
    across = up / lat.radians().cos()
    return points.select(west=lon - across, south=lat - up, east=lon + across, north=lat + up)


def within_reach(pairs: pl.DataFrame, outlines: NDArray[Any], reach_m: float) -> pl.DataFrame:
    """The rows whose `lat` and `lon` are within reach of that row's outline, with whether it `contains` them."""
    import shapely

    lat, lon = pairs["lat"].to_numpy(), pairs["lon"].to_numpy()
    contains = shapely.intersects_xy(outlines, lon, lat)
    near, beside = contains.copy(), ~contains
    lines = shapely.shortest_line(shapely.points(lon[beside], lat[beside]), outlines[beside])
    (lon, lat), (outline_lon, outline_lat) = shapely.get_coordinates(lines).reshape(-1, 2, 2).transpose(1, 2, 0)
    near[beside] = metres(lat, lon, outline_lat, outline_lon) <= reach_m
    return pairs.drop("lat", "lon").with_columns(contains=contains).filter(near)
