"""The floors of a house that the map lacks, from the nearest numbers on its street.

The ranges are calibrated on the user's own map: houses with known floors are hidden and estimated in the same way.
"""

from collections.abc import Iterator

import numpy as np
import polars as pl

from etazh.estimate.ranges import RANGE, weighted_quantiles
from etazh.match.placing import NUMBER
from etazh.model.status import EstimateFrom

# By what a range's ends have to be divided and multiplied, for each kind of estimate.
_KINDS = {"estimate_from": pl.String(), "far": pl.Boolean(), "alike": pl.Boolean(), "band": pl.UInt32()}
WIDENING = pl.Schema({**_KINDS, "down": pl.Float64(), "up": pl.Float64()})

_EACH_WAY = 5  # houses that are looked at below the number, and above it
_OTHER_SIDE, _ESTIMATED = 0.4, 0.5  # the weight of a house across the street, and of one whose floors are an estimate
_BAND_EDGES = (2, 3, 6)
_FAR = 6  # house numbers; with no nearer neighbour a house may well stand in another kind of quarter
_USUAL_NEAR, _USUAL_FAR = (1.2, 1.4), (1.7, 2.2)  # `down` and `up` for a kind that has too few trials
_MIN_TRIALS, _MAX_TRIALS = 40, 30_000
_HIDDEN_RUN = 8  # house numbers; a map lacks houses in runs more often than singly
_TAIL = 0.1


def street_houses(addresses: pl.DataFrame, buildings: pl.DataFrame) -> pl.DataFrame:
    """The addresses whose building has floors or an estimate, in the order of `street` and `number`."""
    floors = pl.col("floors")
    buildings = buildings.select(
        "building", "area_m2", *(pl.coalesce(floors, end).alias(end) for end in RANGE), stated=floors.is_not_null()
    )
    houses = addresses.select("street", "building", number=NUMBER.fill_null(0))
    return houses.join(buildings.drop_nulls(RANGE), on="building").sort("street", "number", "building")


def neighbours_floors(asked: pl.DataFrame, houses: pl.DataFrame) -> pl.DataFrame:
    """RANGE before widening for each `street` and `number`, if the street has houses, and whether they are all `far`.

    Nearer numbers count for more, and so do footprints like `area_m2`, where that is given.
    """
    if houses.is_empty():
        return pl.DataFrame(schema=dict.fromkeys(RANGE, pl.Float32)).clear(asked.height).with_columns(far=True)
    position = pl.col("street").cast(pl.Int64).fill_null(-1) * 2**20 + pl.col("number")
    at = np.searchsorted(houses.select(position).to_series(), asked.select(position).to_series())
    window = at[:, None] + np.arange(-_EACH_WAY, _EACH_WAY)
    near = window.clip(0, houses.height - 1)

    def theirs(column: str) -> np.ndarray:
        return np.asarray(houses[column].to_numpy()[near])

    def own(column: str) -> np.ndarray:
        return asked[column].to_numpy()[:, None]

    apart = np.abs(theirs("number") - own("number"))
    unlike = np.nan_to_num(np.log(theirs("area_m2").clip(1) / own("area_m2").clip(1)), nan=0.0)
    weights = ((window == near) & (theirs("street") == own("street"))) / (apart + 4) / (0.2 + unlike**2)
    weights *= np.where(apart % 2, _OTHER_SIDE, 1) * np.where(theirs("stated"), 1, _ESTIMATED)
    ends = [
        weighted_quantiles(theirs(end).astype(np.float32), weights, share)[0]
        for end, share in zip(RANGE, (0.5, 0.15, 0.85), strict=True)
    ]
    found = pl.DataFrame(ends, RANGE, orient="col").select(pl.when(pl.Series(weights.any(axis=1))).then(pl.all()))
    return found.with_columns(far=~((weights > 0) & (apart <= _FAR)).any(axis=1))


def widen(estimates: pl.DataFrame, widening: pl.DataFrame) -> pl.DataFrame:
    """The frame with its ranges widened as their `estimate_from` needs; `widening` may have further keys."""
    keys = [name for name in widening.columns if name not in ("down", "up")]
    factors = estimates.with_columns(**_traits()).join(widening, on=keys, how="left", maintain_order="left")
    down, up = (
        pl.coalesce(factors[name], pl.when("far").then(far).otherwise(near))
        for name, near, far in zip(("down", "up"), _USUAL_NEAR, _USUAL_FAR, strict=True)
    )
    return estimates.with_columns(
        pl.min_horizontal("floors_low", _widened_from("floors_low") / down),
        pl.max_horizontal("floors_high", _widened_from("floors_high") * up),
    )


def calibrate(houses: pl.DataFrame) -> pl.DataFrame:
    """The WIDENING with which ranges miss a tenth of the hidden houses each way."""
    trials = pl.concat([*_hide_stretches(houses), _hide_siblings(houses)])
    floors = pl.col("floors")
    return (
        trials.drop_nulls(RANGE)
        .with_columns(**_traits())
        .group_by(list(_KINDS))
        .agg(
            pl.len(),
            down=(_widened_from("floors_low") / floors).quantile(1 - _TAIL).clip(1),
            up=(floors / _widened_from("floors_high")).quantile(1 - _TAIL).clip(1),
        )
        .filter(pl.col("len") >= _MIN_TRIALS)
        .select(WIDENING.names())
        .cast(WIDENING)
    )


def _traits() -> dict[str, pl.Expr]:
    """Ranges are calibrated apart by their band of floors, and by whether the neighbours are all `alike`."""
    return {
        "alike": pl.col("floors_low") == pl.col("floors_high"),
        "band": pl.sum_horizontal(pl.col("floors_estimate") >= edge for edge in _BAND_EDGES),
    }


def _widened_from(end: str) -> pl.Expr:
    """A likely building's floors are widened by themselves, since its neighbours may be just as wrong a guide."""
    return pl.when(pl.col("estimate_from") == EstimateFrom.LIKELY_BUILDING).then("floors_estimate").otherwise(end)


def _hide_stretches(houses: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """Trials of a missing house: every third run of numbers is hidden, then the end of each street, then its start."""
    number = pl.col("number")
    along = (number / number.max()).over("street")
    for hidden in ((pl.col("street") + number // _HIDDEN_RUN) % 3 == 0, along > 0.25, along < 0.75):
        trials = _try(houses.filter(hidden), houses.filter(~hidden))
        yield trials.with_columns(estimate_from=pl.lit(EstimateFrom.STREET))


def _hide_siblings(houses: pl.DataFrame) -> pl.DataFrame:
    """Trials of a `probable` row: of houses with one number, such as 7 and 7к8, one is taken for another."""
    family = pl.struct("street", "number")
    hidden = family.is_last_distinct() & (pl.col("building") != pl.col("building").first().over(family))
    likely = houses.with_columns(likely=pl.col("floors_estimate").first().over(family))
    trials = _try(likely.filter(hidden), houses.filter(~hidden), "likely")
    return trials.select(
        "floors",
        floors_estimate=pl.col("likely").cast(pl.Float32),
        floors_low=pl.min_horizontal("floors_low", "likely").cast(pl.Float32),
        floors_high=pl.max_horizontal("floors_high", "likely").cast(pl.Float32),
        far="far",
        estimate_from=pl.lit(EstimateFrom.LIKELY_BUILDING),
    )


def _try(hidden: pl.DataFrame, rest: pl.DataFrame, *kept: str) -> pl.DataFrame:
    hidden = hidden.filter("stated")
    hidden = hidden.gather_every(hidden.height // _MAX_TRIALS + 1).with_columns(area_m2=pl.lit(None, pl.Float32))
    return hidden.select(*kept, floors="floors_estimate").hstack(neighbours_floors(hidden, rest))
