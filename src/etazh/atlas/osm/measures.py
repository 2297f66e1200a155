"""A footprint's size and shape in metres."""

import numpy as np
from numpy.typing import NDArray

from etazh.atlas.geography import METRES_PER_DEGREE
from etazh.atlas.osm.opl import Lines

# Length and width are taken along the walls, not along the meridian.
MEASURES = ("perimeter_m", "corners", "length_m", "width_m")
# A bend of less than about 20 degrees is a node on a wall, not a corner.
_CORNER_SINE = 0.35


def square_metres(square_degrees: NDArray[np.float64], lat: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.asarray(square_degrees * METRES_PER_DEGREE**2 * np.cos(np.radians(lat)))


def measure(rings: Lines) -> NDArray[np.float32]:
    """A row for each of MEASURES and a column for each ring."""
    xy, starts, counts = rings.xy, rings.starts, rings.counts
    east = METRES_PER_DEGREE * np.cos(np.radians(xy[starts, 1]))
    points = np.empty(len(xy), np.complex64)
    points.real = (xy[:, 0] - np.repeat(xy[starts, 0], counts)) * np.repeat(east, counts)
    points.imag = (xy[:, 1] - np.repeat(xy[starts, 1], counts)) * METRES_PER_DEGREE

    # Every ring starts and ends at zero, so the step from one ring to the next has no length.
    walls = np.diff(points, append=np.complex64(0))
    lengths = np.abs(walls)
    headings = walls * (1 / np.maximum(lengths, 1e-6))
    before = np.roll(headings, 1)
    before[starts] = headings[starts + counts - 2]
    corners = np.add.reduceat(np.abs((headings * before.conj()).imag) > _CORNER_SINE, starts, dtype=np.int32)

    # Walls at right angles agree once their headings are multiplied by four.
    bearing = np.angle(np.add.reduceat(np.square(np.square(headings)) * lengths, starts)) / 4
    turned = points * np.repeat(np.exp(-1j * bearing), counts)
    sides = [
        np.maximum.reduceat(along, starts) - np.minimum.reduceat(along, starts) for along in (turned.real, turned.imag)
    ]
    sizes = np.add.reduceat(lengths, starts), corners, np.maximum(*sides), np.minimum(*sides)
    return np.array(sizes, np.float32).round(1)
