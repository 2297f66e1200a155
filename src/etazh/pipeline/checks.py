"""A list's own coordinates and floors, compared with what was found."""

import polars as pl

from etazh.address.column import ParsedColumn
from etazh.address.points import LAT, LON
from etazh.atlas.geography import great_circle_metres
from etazh.model.columns import by_status
from etazh.model.fields import CHECKS, FLOORS_DISAGREE
from etazh.model.frames import schema_of
from etazh.model.status import USUAL_POINT_ERROR_M, Mismatch
from etazh.tables.given import FLOORS

POINTS_DISAGREE_M = 100  # two honest points on one long block of flats may be this far apart
ERROR_RADII = 2  # of `point_error_m`, which are allowed on top of that


def given_to_check(parsed: ParsedColumn, given: pl.DataFrame) -> list[pl.Series]:
    """The columns to keep with the local stage. A point that stands in for the address leaves nothing to check."""
    beside_addresses = pl.when(pl.col("where").is_not_null()).then(pl.col(LAT, LON))
    points = parsed.rows.select(beside_addresses).get_columns() if parsed.has_points else []
    return [column for column in (*points, given[FLOORS]) if column.count()]


def compare_with_given(local: pl.DataFrame, result: pl.DataFrame) -> pl.DataFrame:
    """The fields of CHECKS for each row. Estimated floors are not held against the list's."""
    if not any(name in local for name in (LAT, FLOORS)):
        return schema_of(CHECKS).to_frame().clear(result.height)
    lat, lon, floors = (
        pl.lit(local[name]) if name in local else pl.lit(None, pl.Float64) for name in (LAT, LON, FLOORS)
    )
    distance, difference = great_circle_metres(pl.col("lat"), pl.col("lon"), lat, lon), pl.col("floors") - floors
    # A house placed between its neighbours may be far off, and the list should not get the blame for that.
    usual_error = by_status(USUAL_POINT_ERROR_M)
    far = distance > POINTS_DISAGREE_M + ERROR_RADII * pl.max_horizontal("point_error_m", usual_error)
    differs = difference.abs() >= FLOORS_DISAGREE
    return result.select(
        distance_m=distance.round().cast(pl.Int32),
        floors_difference=difference.cast(pl.Int32),
        mismatch=pl.when(far & differs)
        .then(pl.lit(Mismatch.BOTH))
        .when(far)
        .then(pl.lit(Mismatch.POINT))
        .when(differs)
        .then(pl.lit(Mismatch.FLOORS)),
    )
