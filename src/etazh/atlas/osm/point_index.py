"""Which points lie in which outlines."""

import numpy as np
import polars as pl
import shapely
from numpy.typing import NDArray

from etazh.atlas.osm.shapes import BOUNDS, geometries


class PointIndex:
    """Points sorted into strips of latitude, to find those within outlines without making a geometry of each."""

    _STRIPS_PER_DEGREE = 2000

    def __init__(self, points: pl.DataFrame) -> None:
        self._lon, self._lat = points["lon"].to_numpy(), points["lat"].to_numpy()
        keys = self._keys(self._strips(self._lat), self._lon)
        self._order = np.argsort(keys, kind="stable")
        self._sorted = keys[self._order]

    def within(self, outlines: pl.DataFrame) -> pl.DataFrame:
        """Every pair of an outline (`shape`) and a point (`point`) in it or on its edge, as row numbers."""
        drawn = outlines["outline"].is_not_null().arg_true().to_numpy()
        west, south, east, north = outlines.select(BOUNDS)[drawn].to_numpy().T
        box, strip = _ranges(self._strips(south), self._strips(north) + 1)
        begin = np.searchsorted(self._sorted, self._keys(strip, west[box]), "left")
        run, at = _ranges(begin, np.searchsorted(self._sorted, self._keys(strip, east[box]), "right"))
        box, point = box[run], self._order[at]
        boxed = (south[box] <= self._lat[point]) & (self._lat[point] <= north[box])
        shape, point = drawn[box[boxed]], point[boxed]
        needed, which = np.unique(shape, return_inverse=True)
        shapes = geometries(outlines["outline"].gather(needed))
        shapely.prepare(shapes)
        hit = shapely.intersects_xy(shapes[which], self._lon[point], self._lat[point])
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
