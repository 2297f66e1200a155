"""A footprint's size and shape in metres."""

import numpy as np
import polars as pl
import shapely

from etazh.atlas.osm.shapes import Geometries

METRES_PER_DEGREE = 111_320
# A bend of less than about 20 degrees is a node on a wall, not a corner.
_CORNER_SINE = 0.35


def square_metres(shapes: Geometries, lat: pl.Series) -> pl.Series:
    scale = METRES_PER_DEGREE**2 * np.cos(np.radians(lat.to_numpy()))
    return pl.Series("area_m2", shapely.area(shapes) * scale, nan_to_null=True)


def measure(shapes: Geometries, lat: pl.Series) -> pl.DataFrame:
    """perimeter_m, corners, and length_m and width_m along the walls; null where there is no outline."""
    sizes = np.full((4, len(shapes)), np.nan, np.float32)
    drawn = np.flatnonzero(~shapely.is_missing(shapes))
    if len(drawn):
        rings = _outer_rings(shapes[drawn])
        counts = shapely.get_num_coordinates(rings)
        starts = np.cumsum(counts) - counts
        xy = shapely.get_coordinates(rings)
        east = METRES_PER_DEGREE * np.cos(np.radians(lat.to_numpy()[drawn]))
        points = np.empty(len(xy), np.complex64)
        points.real = (xy[:, 0] - np.repeat(xy[starts, 0], counts)) * np.repeat(east, counts)
        points.imag = (xy[:, 1] - np.repeat(xy[starts, 1], counts)) * METRES_PER_DEGREE

        # Every ring starts and ends at zero, so the step from one ring to the next has no length.
        walls = np.diff(points, append=np.complex64(0))
        lengths = np.abs(walls)
        headings = walls / np.maximum(lengths, 1e-6)
        before = np.roll(headings, 1)
        before[starts] = headings[starts + counts - 2]
        corners = np.add.reduceat(np.abs((headings * before.conj()).imag) > _CORNER_SINE, starts, dtype=np.int32)

        # Walls at right angles agree once their headings are multiplied by four.
        bearing = np.angle(np.add.reduceat(np.square(np.square(headings)) * lengths, starts)) / 4
        turned = points * np.repeat(np.exp(-1j * bearing), counts)
        sides = [
            np.maximum.reduceat(axis, starts) - np.minimum.reduceat(axis, starts) for axis in (turned.real, turned.imag)
        ]
        sizes[:, drawn] = np.add.reduceat(lengths, starts), corners, np.maximum(*sides), np.minimum(*sides)
    names = ("perimeter_m", "corners", "length_m", "width_m")
    return pl.DataFrame(dict(zip(names, sizes.round(1), strict=True)), nan_to_null=True)


def _outer_rings(shapes: Geometries) -> Geometries:
    """Geometries whose coordinates are just the outer ring of each shape's largest piece."""
    rings = shapes.copy()
    several = shapely.get_type_id(shapes) != shapely.GeometryType.POLYGON
    complex_ = np.flatnonzero(several | (shapely.get_num_interior_rings(shapes) > 0))
    pieces, owner = shapely.get_parts(shapes[complex_], return_index=True)
    order = np.argsort(shapely.area(pieces), kind="stable")
    rings[complex_[owner[order]]] = shapely.get_exterior_ring(pieces[order])
    return rings
