"""An estimate with its range as columns, and the steps that every way of estimating shares."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from etazh.model.fields import MAX_FLOORS
from etazh.model.status import EstimateFrom

RANGE = ("floors_estimate", "floors_low", "floors_high")
ESTIMATE = pl.Schema({**dict.fromkeys(RANGE, pl.Int32()), "estimate_from": pl.String()})


def estimate(basis: EstimateFrom | pl.Expr, floors: pl.Expr, low: pl.Expr, high: pl.Expr) -> pl.Expr:
    """The fields of ESTIMATE as one value, null where `floors` is, so that the first of several can be taken whole."""
    ends = floors, pl.min_horizontal(low, floors), pl.max_horizontal(high, floors)
    whole = [end.round().clip(1, MAX_FLOORS).cast(pl.Int32).alias(name) for name, end in zip(RANGE, ends, strict=True)]
    return pl.when(floors.is_not_null()).then(
        pl.struct(*whole, estimate_from=basis if isinstance(basis, pl.Expr) else pl.lit(str(basis)))
    )


def first_estimate(*estimates: pl.Expr) -> pl.Expr:
    """The columns of ESTIMATE, from the first that has a value."""
    return pl.coalesce(estimates).struct.unnest()


def weighted_quantiles(
    values: NDArray[np.float32], weights: NDArray[np.float64], *shares: float
) -> list[NDArray[np.float32]]:
    """For each share, that quantile of every row of `values`."""
    order = np.argsort(values, axis=1, kind="stable")
    ranked, up_to = np.take_along_axis(values, order, 1), np.take_along_axis(weights, order, 1).cumsum(axis=1)
    return [ranked[np.arange(len(ranked)), (up_to < share * up_to[:, -1:]).sum(axis=1)] for share in shares]
