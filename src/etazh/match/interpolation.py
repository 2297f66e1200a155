"""Where a missing house number stands, going by the known numbers of its street and the outlines with no address.

Points are complex numbers in Mercator's plane, in which shapes are true and a length times `scale` is in metres.
Every function works on many houses at once.
"""

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
import polars as pl
from numpy.typing import NDArray

from etazh.atlas.geography import Floats, Points, from_plane, to_plane

Indexes = NDArray[np.int64]

NUMBERS = 100_000  # more than any house number
MIN_HOUSE_M2 = 50  # what a smaller neighbour, or a mere point, counts as

# Past the last known number, houses go on as the last few did, but at a spacing nearer to the usual one.
STEPS_FOR_DIRECTION = 7
USUAL_SPACING, PULL_TO_USUAL = 2.0, 0.4  # the spacing is in widths of a house
MAX_HOUSES_PAST_END = 12

# An outline is the more likely, the fewer of these tolerances it is off the expected house.
ACROSS_TOLERANCE, ACROSS_PER_METRE = 0.7, 0.03  # in widths of a house; and more, further from a known one
ALONG_TOLERANCE, ALONG_PER_ROOT_HOUSE = 0.45, 0.15  # in spacings; and more, with the root of the houses between
AREA_TOLERANCE = 0.8  # in the logarithm of the ratio to the neighbours' areas
MAX_MISFIT, SURPLUS_MISFIT = 6.25, 1.5  # squared tolerances, across and in area
MISFIT_WEIGHT, MAX_COST = 0.3, 5.0
CLEARANCE = 0.4  # in widths; an outline closer than this to a known house, along the street, stands behind it
# How far the order of the outlines overrides their distances, between known houses and past the last.
ORDER_BETWEEN, ORDER_PAST_END = 0.6, 0.8
CROSS_STREET = 0.7  # of a spacing; what a wider space between outlines may waste without holding a house

MAX_SEARCH_M = 600
CELL = 128  # of the grid in which outlines are looked up
_CELLS_IN_ROW = 1 << 20

MIN_BEND_M = 40  # nearer than this to a known house, a street is as good as straight
MAX_SETBACK_M = 150
MAX_DETOUR = 2.5  # times the straight line


class Method(IntEnum):
    """What a house's position rests on. Each has its own error."""

    SAME_NUMBER = 0  # 15 к3 by 15 к2, or a number on an addr:interpolation way
    BETWEEN = 1
    PAST_END = 2
    LONE_NEIGHBOUR = 3  # one known house, so the street's direction is a guess
    OTHER_SIDE = 4


class Pick(IntEnum):
    """Whether an outline was found for the house."""

    NONE = 0
    FURTHER = 1
    NEXT_DOOR = 2  # to a known house
    COUNTED = 3  # the gap has just as many outlines as missing numbers


@dataclass
class Positions:
    """Each house as so many `houses` of one `step` from the known house at `origin`."""

    method: Indexes
    origin: Points
    step: Points
    houses: Floats
    gap: Floats  # the steps from `origin` to the known house on the far side; infinite past the end
    width: Floats  # of the neighbours
    scale: Floats
    point: Points
    pick: Indexes
    building: Indexes  # -1 where no outline was picked

    @property
    def from_known(self) -> Floats:
        """The houses between this one and the nearer known one."""
        return np.minimum(self.houses, self.gap - self.houses)

    @property
    def spread_m(self) -> Floats:
        """A length to which the error is about proportional, for any one method."""
        steps = np.sqrt(self.from_known * np.where(np.isfinite(self.gap), self.gap / 2, self.houses))
        spread: Floats = (np.maximum(np.abs(self.step), self.width) * steps + self.width) * self.scale
        return spread


def interpolate(asked: pl.DataFrame, known: pl.DataFrame) -> Positions:
    """Place each `street` and `number`. `known` has houses of every such street, with lat, lon and area_m2 too."""
    keys = _keys(known["street"].to_numpy(), known["number"].to_numpy())
    order = np.argsort(keys)
    sides = _Sides(keys[order], *(known[name].to_numpy()[order] for name in ("number", "lat", "lon", "area_m2")))
    street, number = asked["street"].to_numpy(), asked["number"].to_numpy().astype(np.int64)

    own_first, own_end = sides.span(street, number)
    across = own_first == own_end
    side = number + across
    first, end = sides.span(street, side)
    at = np.searchsorted(sides.keys, _keys(street, side) - side + number)
    below, above = np.maximum(at - 1, first), np.minimum(at, end - 1)
    same = sides.number[above] == number
    between = ~same & (first < at) & (at < end)
    nearest = np.where(same | (at == first), above, below)

    scale = np.cos(np.radians(sides.lat[nearest]))
    width = np.sqrt(sides.usual_area(at, first, end)) / scale
    houses = np.abs(number - sides.number[nearest]) / 2
    gap = np.where(between, (sides.number[above] - sides.number[below]) / 2, np.inf)
    step = (sides.point[above] - sides.point[below]) / gap

    past = np.flatnonzero(~same & ~between)
    lone = end - first == 1
    # A side with one known house runs as the other side does.
    guide_first, guide_end = sides.span(street[past], side[past] + lone[past])
    upward = sides.step_at_end(guide_first, guide_end, high_end=(at == end)[past])
    step[past] = _at_likely_spacing(upward, width[past]) * np.sign(number - sides.number[nearest])[past]

    method = np.select(
        [across, same, between, lone],
        [Method.OTHER_SIDE, Method.SAME_NUMBER, Method.BETWEEN, Method.LONE_NEIGHBOUR],
        Method.PAST_END,
    )
    origin = sides.point[nearest]
    point = origin + step * np.where(between, houses, np.minimum(houses, MAX_HOUSES_PAST_END))
    no_pick = np.zeros(len(point), np.int64)
    return Positions(method, origin, step, houses, gap, width, scale, point, no_pick, no_pick - 1)


def _keys(street: Indexes, number: Indexes) -> Indexes:
    """Sorts houses by street, side and number."""
    return (street.astype(np.int64) * 2 + number % 2) * NUMBERS + number


class _Sides:
    """The known houses, in the order of their keys. One side of one street runs from a `first` to an `end`."""

    def __init__(self, keys: Indexes, number: Indexes, lat: Floats, lon: Floats, area_m2: Floats) -> None:
        self.keys, self.number, self.lat, self.point = keys, number.astype(np.int64), lat, to_plane(lat, lon)
        self.area_m2 = np.fmax(area_m2, MIN_HOUSE_M2)

    def span(self, street: Indexes, number: Indexes) -> tuple[Indexes, Indexes]:
        start = _keys(street, number) - number
        return np.searchsorted(self.keys, start), np.searchsorted(self.keys, start + NUMBERS)

    def usual_area(self, at: Indexes, first: Indexes, end: Indexes) -> Floats:
        """Of the two known houses on either side."""
        around = at[:, None] + np.arange(-2, 2)
        on_side = (first[:, None] <= around) & (around < end[:, None])
        return _median(self.area_m2.take(around, mode="clip"), on_side)

    def step_at_end(self, first: Indexes, end: Indexes, high_end: NDArray[np.bool_]) -> Points:
        """From one house to the next higher, at either end of a side. The median ignores a house in a courtyard."""
        start = np.where(high_end, end - 1 - STEPS_FOR_DIRECTION, first)
        houses = start[:, None] + np.arange(STEPS_FOR_DIRECTION + 1)
        on_side = (first[:, None] <= houses[:, :-1]) & (houses[:, 1:] < end[:, None])
        numbers = np.maximum(np.diff(self.number.take(houses, mode="clip")), 1)
        steps = np.diff(self.point.take(houses, mode="clip")) * 2 / numbers
        return _median(steps.real, on_side) + 1j * _median(steps.imag, on_side)


def _median(values: Floats, counted: NDArray[np.bool_]) -> Floats:
    """Of each row's counted values; 0 where there are none."""
    ordered, count = np.sort(np.where(counted, values, np.inf)), counted.sum(axis=1)
    rows = np.arange(len(values))
    return np.where(count > 0, (ordered[rows, (count - 1) // 2] + ordered[rows, count // 2]) / 2, 0)


def _at_likely_spacing(step: Points, width: Floats) -> Points:
    likely: Points = step * (USUAL_SPACING * width / np.maximum(np.abs(step), 1e-9)) ** PULL_TO_USUAL
    return likely


def cell_of(points: Points) -> Indexes:
    return (points.imag // CELL * _CELLS_IN_ROW + points.real // CELL).astype(np.int64)


def pick_outlines(positions: Positions, outlines_in: Callable[[pl.Series], pl.DataFrame]) -> None:
    """Move houses onto the outlines that fit them. `outlines_in` gives cells' cell, building, lat, lon and area_m2."""
    fitting = _fitting_outlines(positions, outlines_in)
    gap, houses, along, count = pl.col("gap"), pl.col("houses"), pl.col("along"), pl.len().over("row")
    between = gap.is_finite()
    # Where a gap has more outlines than numbers, those that fit clearly worse are outbuildings.
    needed = pl.when(pl.col("misfit").rank("ordinal").over("row") < gap).then("misfit").max().over("row")
    fitting = fitting.filter(~between | (pl.col("misfit") <= needed + SURPLUS_MISFIT)).sort("row", "along")

    # The house that each outline would be by its order: one each in a gap, and a few more for each empty space.
    space = along - along.shift(fill_value=0).over("row")
    past_end = pl.when(space < 1).then((1.5 * space).clip(0, 1)).otherwise((space - CROSS_STREET).clip(1))
    fitting = fitting.with_columns(past_end=past_end, count=count, counted=count == gap - 1)
    in_gap = pl.int_range(1, pl.len() + 1).over("row") * gap / (pl.col("count") + 1)
    by_order = pl.when(between).then(in_gap).otherwise(pl.col("past_end").cum_sum().over("row"))
    filled = (pl.col("count") / (gap - 1)).clip(0, 1)
    trust = pl.when("counted").then(1).when(between).then(ORDER_BETWEEN * filled**2).otherwise(ORDER_PAST_END)
    off = (by_order * trust + along * (1 - trust) - houses) / pl.col("tolerance")
    costed = fitting.select("row", "building", "lat", "lon", "counted", cost=off**2 + MISFIT_WEIGHT * pl.col("misfit"))
    best = costed.filter(pl.col("cost") < MAX_COST).sort("cost", "building").unique("row", keep="first")

    rows = best["row"].to_numpy()
    positions.point[rows] = to_plane(best["lat"].to_numpy(), best["lon"].to_numpy())
    positions.building[rows] = best["building"].to_numpy()
    next_door = np.where(positions.from_known[rows] <= 1, Pick.NEXT_DOOR, Pick.FURTHER)
    positions.pick[rows] = np.where(best["counted"].to_numpy(), Pick.COUNTED, next_door)


def _fitting_outlines(positions: Positions, outlines_in: Callable[[pl.Series], pl.DataFrame]) -> pl.DataFrame:
    """Each house's `row` with the outlines in line with its neighbours and of their size. `along` is in houses."""
    spacing, between = np.abs(positions.step), np.isfinite(positions.gap)
    doubt = np.where(between, 1, 2)
    across_tolerance = ACROSS_TOLERANCE * positions.width + doubt * ACROSS_PER_METRE * positions.from_known * spacing
    along_tolerance = ALONG_TOLERANCE + doubt * ALONG_PER_ROOT_HOUSE * np.sqrt(positions.from_known)
    reach = np.where(between, positions.gap, positions.houses + 3 * along_tolerance)
    own_side = ~np.isin(positions.method, (Method.SAME_NUMBER, Method.OTHER_SIDE))
    rows = np.flatnonzero(own_side & (spacing > 1) & (reach * spacing * positions.scale < MAX_SEARCH_M))

    ends = positions.origin[rows], (positions.origin + positions.step * reach)[rows]
    cells = _cells_around(*ends, across_tolerance[rows] * MAX_MISFIT**0.5)
    outlines = outlines_in(cells["cell"].unique())
    pairs = cells.join(outlines.select("cell").with_row_index("outline"), "cell")
    row, outline = rows[pairs["segment"].to_numpy()], pairs["outline"].to_numpy()

    points = to_plane(outlines["lat"].to_numpy(), outlines["lon"].to_numpy())
    relative = (points[outline] - positions.origin[row]) / positions.step[row]
    area_ratio = outlines["area_m2"].to_numpy()[outline] / ((positions.width * positions.scale) ** 2)[row]
    misfit = (relative.imag * spacing[row] / across_tolerance[row]) ** 2 + (np.log(area_ratio) / AREA_TOLERANCE) ** 2
    clearance = CLEARANCE * positions.width[row] / spacing[row]
    fits = (misfit < MAX_MISFIT) & (clearance < relative.real) & (relative.real < reach[row] - clearance)
    row = row[fits]
    fitting: pl.DataFrame = outlines.select("building", "lat", "lon")[outline[fits]]
    return fitting.with_columns(
        row=row,
        along=relative.real[fits],
        misfit=misfit[fits],
        houses=positions.houses[row],
        gap=positions.gap[row],
        tolerance=along_tolerance[row],
    )


def _cells_around(one: Points, other: Points, margin: Floats) -> pl.DataFrame:
    """Each `segment` with every `cell` that its bounds, widened by the margin, touch."""
    ranges = {}
    for name, ends in (("x", (one.real, other.real)), ("y", (one.imag, other.imag))):
        low, high = (np.minimum(*ends) - margin) // CELL, (np.maximum(*ends) + margin) // CELL
        ranges[name] = pl.int_ranges(pl.Series(low).cast(pl.Int64), pl.Series(high + 1).cast(pl.Int64), eager=True)
    cells = pl.DataFrame(ranges).with_row_index("segment").explode("x").explode("y")
    return cells.select("segment", cell=pl.col("y") * _CELLS_IN_ROW + pl.col("x"))


def follow_lines(positions: Positions, streets: pl.Series, lines_of: Callable[[pl.Series], pl.DataFrame]) -> None:
    """Bend the houses that got no outline along their street. `lines_of` gives each `street`'s `line`s in the plane."""
    far = np.abs(positions.step) * positions.from_known * positions.scale > MIN_BEND_M
    wanted = streets.to_frame("street").with_row_index("row").filter(far & (positions.pick == Pick.NONE))
    lines = lines_of(wanted["street"])
    if lines.is_empty():
        return
    import shapely

    pairs = wanted.join(lines.select("street").with_row_index("line"), "street")
    row, line = pairs["row"].to_numpy(), shapely.from_wkb(lines["line"].to_numpy())[pairs["line"].to_numpy()]

    def along(points: Points) -> Floats:
        return np.asarray(shapely.line_locate_point(line, shapely.points(points.real, points.imag)))

    def at(distances: Floats) -> Points:
        xy = shapely.get_coordinates(shapely.line_interpolate_point(line, distances.clip(0)))
        return np.asarray(xy[:, 0] + 1j * xy[:, 1])

    origin, step, between = positions.origin[row], positions.step[row], np.isfinite(positions.gap[row])
    # The second mark is the known house beyond the gap or, past the end, a step back towards the known houses.
    mark_at = np.where(between, positions.gap[row], -1)
    share = ((positions.point[row] - origin) / step).real / mark_at
    mark = origin + step * mark_at
    start, finish = along(origin), along(mark)
    setback, mark_setback = origin - at(start), mark - at(finish)
    target = start + (finish - start) * share
    bent = at(target) + np.where(between, setback + (mark_setback - setback) * share, setback)

    off_line = np.maximum(np.abs(setback), np.abs(mark_setback)) * positions.scale[row]
    stretch = np.abs(finish - start) / np.abs(mark - origin)
    usable = (off_line < MAX_SETBACK_M) & (stretch > 1 / MAX_DETOUR) & (stretch < MAX_DETOUR)
    usable &= (target >= 0) & (target <= shapely.length(line))
    nearest_last = np.flatnonzero(usable)[np.argsort(-off_line[usable], kind="stable")]
    positions.point[row[nearest_last]] = bent[nearest_last]


def coordinates(positions: Positions) -> dict[str, Floats]:
    lat, lon = from_plane(positions.point)
    return {"lat": lat.round(7), "lon": lon.round(7)}
