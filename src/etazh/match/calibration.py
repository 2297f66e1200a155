"""How far off an interpolated point is, learnt from a map by hiding some of its addresses and placing them again."""

import numpy as np
import polars as pl

from etazh.atlas.geography import to_plane
from etazh.match.interpolation import Method, Pick, Positions, cell_of, follow_lines, interpolate, pick_outlines

COVERAGE = 0.8
MIN_ERROR_M, MAX_ERROR_M = 5, 5000  # 0 is for a building's own point
MAX_HOUSES = 60_000  # of a map's, in whole streets
MAX_RUN, HIDDEN_SHARE = 12, 0.25  # maps lack runs of neighbouring numbers, not single ones
OUTLINE_KEPT_SHARE = 0.5
PRIOR_WEIGHT = 20  # hidden houses; with fewer, the built-in figures count for more than the map's own

# The error in units of `Positions.spread_m`, and the share of picked outlines that are the house.
_USUAL_ERROR = {
    Method.SAME_NUMBER: 5.0,
    Method.BETWEEN: 0.6,
    Method.PAST_END: 0.7,
    Method.LONE_NEIGHBOUR: 1.5,
    Method.OTHER_SIDE: 3.0,
}
_USUALLY_RIGHT = {Pick.NONE: 0.0, Pick.FURTHER: 0.25, Pick.NEXT_DOOR: 0.5, Pick.COUNTED: 0.7}
UNCALIBRATED = pl.DataFrame(
    [(int(method), int(pick), _USUAL_ERROR[method], _USUALLY_RIGHT[pick]) for method in Method for pick in Pick],
    ["method", "pick", "error", "right"],
    orient="row",
)


def calibrate(known: pl.DataFrame, outlines: pl.DataFrame, lines: pl.DataFrame) -> pl.DataFrame:
    """A table like UNCALIBRATED, for the map with these known houses, unaddressed outlines and street lines."""
    houses = _with_hidden_runs(known)
    kept = houses.filter(~pl.col("hidden"))
    hidden = houses.filter("hidden").join(kept, "street", "semi", maintain_order="left")
    if hidden.is_empty():
        return UNCALIBRATED
    truth = to_plane(hidden["lat"].to_numpy(), hidden["lon"].to_numpy())
    bared = hidden.with_columns(cell=cell_of(truth)).filter("outline_kept", pl.col("area_m2") > 0).unique("building")
    outlines = pl.concat([outlines, bared.drop_nulls("building").select(outlines.columns)])

    positions = interpolate(hidden, kept)
    pick_outlines(positions, lambda cells: outlines.filter(pl.col("cell").is_in(cells.implode())))
    follow_lines(positions, hidden["street"], lambda streets: lines.filter(pl.col("street").is_in(streets.implode())))

    to_wall_m = np.abs(positions.point - truth) * positions.scale - hidden["area_m2"].fill_null(0).sqrt().to_numpy() / 2
    trials = _kinds(positions).with_columns(
        own_error=to_wall_m.clip(0) / positions.spread_m,
        own_right=positions.building == hidden["building"].cast(pl.Int64).fill_null(-2).to_numpy(),
    )
    measured = trials.group_by("method", "pick").agg(
        pl.len(), pl.col("own_error").quantile(COVERAGE), pl.col("own_right").mean()
    )
    weight = (pl.col("len") / (pl.col("len") + PRIOR_WEIGHT)).fill_null(0)
    return UNCALIBRATED.join(measured, ["method", "pick"], "left", maintain_order="left").select(
        "method",
        "pick",
        *(pl.col(name) * (1 - weight) + pl.col(f"own_{name}").fill_null(0) * weight for name in ("error", "right")),
    )


def _with_hidden_runs(known: pl.DataFrame) -> pl.DataFrame:
    """A sample of streets, in which some runs of numbers are `hidden`, with their `outline_kept` or not."""
    every = -(-known.height // MAX_HOUSES) or 1
    houses = known.filter(pl.col("street") % every == 0).sort("street", pl.col("number") % 2, "number")
    random = np.random.default_rng(0)
    run = np.repeat(np.arange(houses.height), random.integers(1, MAX_RUN + 1, houses.height))[: houses.height]
    return houses.with_columns(
        hidden=(random.random(houses.height) < HIDDEN_SHARE)[run],
        outline_kept=(random.random(houses.height) < OUTLINE_KEPT_SHARE)[run],
    )


def _kinds(positions: Positions) -> pl.DataFrame:
    return pl.DataFrame({"method": positions.method, "pick": positions.pick})


def errors_of(positions: Positions, calibration: pl.DataFrame) -> pl.DataFrame:
    """Each position's `point_error_m`, and its `likely_building` where that is more often right than not."""
    rows = _kinds(positions).join(calibration, ["method", "pick"], "left", maintain_order="left")
    return rows.with_columns(spread=positions.spread_m, building=positions.building).select(
        point_error_m=(pl.col("error") * pl.col("spread")).clip(MIN_ERROR_M, MAX_ERROR_M),
        likely_building=pl.when(pl.col("right") > 0.5, pl.col("building") >= 0).then("building").cast(pl.UInt32),
    )
