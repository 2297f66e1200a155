"""Estimates that need no model: from a height or a plan, and the built-in ones for a map with too little to learn from.

The built-in figures are rounded quantiles of the OpenStreetMap buildings of two cities and of one region's register.
"""

from collections.abc import Mapping
from functools import cache

import polars as pl

from etazh.estimate.ranges import RANGE, estimate
from etazh.model.fields import STOREY_M
from etazh.model.status import EstimateFrom

SHAPE = ("area_m2", "length_m", "width_m", "perimeter_m", "corners")  # what is known of a footprint

# One floor of these can be as tall as several of a block of flats.
_HALLS = ("religious", "industrial", "warehouse", "sport", "culture", "transport", "retail", "agricultural")
# A roof and a plinth weigh more in a low building's height, so each band has its own height per floor.
_HEIGHT_BANDS_M = (7, 12, 20, 40)
_MIN_HEIGHTS = 30
# For the estimate and each end of its range: the quantile of metres per floor to divide by, then what stands in for
# it in a hall and elsewhere.
_METRES_PER_FLOOR = ((0.5, 6, STOREY_M), (0.9, 15, 4.2), (0.1, 4, 2.8))

# Tables from a least area in square metres to the usual floors and their range.
_Table = Mapping[int, tuple[int, int, int]]
COTTAGE = (1, 1, 2)
_HOUSES: _Table = {0: COTTAGE, 300: (2, 1, 3)}
_BLOCKS: _Table = {0: (2, 1, 2), 150: (2, 2, 3), 300: (3, 2, 12), 600: (5, 4, 14)}
_NOT_HOMES: _Table = {0: COTTAGE, 300: (2, 1, 4)}
_UNKNOWN_PURPOSE: _Table = {0: COTTAGE, 220: (2, 1, 3), 400: (2, 1, 9), 600: (5, 2, 10)}
_BY_FLOOR_AREA: _Table = {
    0: COTTAGE,
    250: (2, 2, 3),
    1200: (3, 3, 5),
    2000: (5, 4, 9),
    5000: (9, 5, 14),
    9000: (10, 9, 18),
    15_000: (12, 9, 20),
}
_FLAT_M2, _LIVING_SHARE = 60, 0.75  # of a block's total area
# The share of a footprint that counts towards the total area on each floor: usually, at most and at least.
_COUNTED_SHARES = (0.82, 1.05, 0.62)


def from_height(examples: pl.DataFrame) -> pl.Expr:
    """For buildings with `height_m`, going by the examples that state both that and floors."""
    height = pl.col("height_m")
    hall = pl.col("purpose").cast(pl.String).is_in(_HALLS).fill_null(False)
    group = 2 * pl.sum_horizontal(height >= edge for edge in _HEIGHT_BANDS_M) + hall
    heights = examples.drop_nulls("height_m").group_by(group=group).agg(per_floor=height / pl.col("floors"))
    heights = heights.filter(pl.col("per_floor").list.len() >= _MIN_HEIGHTS)
    ends = []
    for share, in_hall, elsewhere in _METRES_PER_FLOOR:
        per_floor = {number: pl.Series(values).quantile(share) for number, values in heights.iter_rows()}
        usual = pl.when(hall).then(in_hall).otherwise(elsewhere)
        if per_floor:
            usual = group.replace_strict(per_floor, default=usual, return_dtype=pl.Float64)
        ends.append(height / usual)
    return estimate(EstimateFrom.HEIGHT, *ends)


def from_plan() -> pl.Expr:
    """A list that names a building site usually means the building finished since."""
    planned = pl.col("planned_floors")
    return estimate(EstimateFrom.PLAN, planned, planned - 1, planned + 1)


@cache
def usual_for_footprint() -> pl.Expr:
    """By `area_m2` and `purpose`. The tables are laid end to end, with a row for each band of area."""
    tables = (_HOUSES, _BLOCKS, _NOT_HOMES, _UNKNOWN_PURPOSE)
    edges = sorted({least for table in tables for least in table})
    rows = [table[max(least for least in table if least <= edge)] for table in tables for edge in edges]
    usual = pl.DataFrame(rows, RANGE, orient="row").select(estimate(EstimateFrom.TYPICAL, *map(pl.col, RANGE)))
    purpose = pl.col("purpose").cast(pl.String)
    table = (
        pl.when(purpose == "house")
        .then(0)
        .when(purpose.is_in(["apartments", "dormitory"]))
        .then(1)
        .when(purpose != "residential")
        .then(2)
        .otherwise(3)
    )
    band = pl.sum_horizontal((pl.col("area_m2") >= edge for edge in edges[1:]), ignore_nulls=False)
    return pl.lit(usual.to_series()).gather(table * len(edges) + band)


def floor_area() -> pl.Expr:
    """The `total_area`, or what `living_area` or `flats` suggest of it."""
    return pl.coalesce("total_area", pl.col("living_area") / _LIVING_SHARE, pl.col("flats") * _FLAT_M2)


def usual_for_floor_area() -> pl.Expr:
    """The floor area over the footprint; with no footprint, the usual floors of a block of that size."""
    ends = (
        pl.coalesce(floor_area() / (pl.col("area_m2").clip(1) * share), _look_up(_BY_FLOOR_AREA, floor_area(), end))
        for end, share in enumerate(_COUNTED_SHARES)
    )
    return estimate(EstimateFrom.FLOOR_AREA, *ends)


def _look_up(table: _Table, area: pl.Expr, end: int) -> pl.Expr:
    return pl.coalesce(pl.when(area >= least).then(ends[end]) for least, ends in reversed(list(table.items())))
