"""Distances and containment for many points at once."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Points = NDArray[np.complex128]
METRES_PER_DEGREE = 111_320.0
_EARTH_RADIUS_M = METRES_PER_DEGREE * 180 / np.pi


def metres(lat: Any, lon: Any, other_lat: Any, other_lon: Any) -> Any:
    """The distance between nearby points: numbers, arrays or Polars expressions."""
    east = (lon - other_lon) * (lat.radians().cos() if isinstance(lat, pl.Expr) else np.cos(np.radians(lat)))
    return ((lat - other_lat) ** 2 + east**2) ** 0.5 * METRES_PER_DEGREE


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

    spots: Any = shapely.points(points.select("lon", "lat").to_numpy().reshape(-1, 2))
    # Degrees of longitude are the shorter, so this reach takes in too much; the true distance is checked below.
    narrowing = np.cos(np.radians(points["lat"].to_numpy()))
    at, found = shapely.STRtree(outlines).query(spots, "dwithin", reach_m / METRES_PER_DEGREE / narrowing)
    ends = shapely.get_coordinates(shapely.shortest_line(spots[at], outlines[found])).reshape(-1, 2, 2)
    distance = metres(ends[:, 0, 1], ends[:, 0, 0], ends[:, 1, 1], ends[:, 1, 0])
    pairs = pl.DataFrame({"key": points["key"].gather(at), "outline": found, "contains": distance == 0})
    return pairs.filter(distance <= reach_m)
