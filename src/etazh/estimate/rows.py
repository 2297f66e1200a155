"""The estimate for each row: its building's, else its street's."""

import polars as pl

from etazh.estimate.learning import Learnt
from etazh.estimate.streets import street_estimates
from etazh.match.matcher import Matches
from etazh.model.status import Status


def with_estimates(answers: pl.DataFrame, matches: Matches, learnt: Learnt) -> pl.DataFrame:
    """The map's answer to each query, with the estimate's fields."""
    probable = pl.col("status") == Status.PROBABLE
    estimate = pl.coalesce(pl.when(probable).then("floors"), "floors_estimate", "street_estimate")
    return (
        answers.lazy()
        .join(learnt.estimates(answers["building"]).lazy(), on="building", how="left", maintain_order="left")
        .join(street_estimates(matches.addresses).lazy(), on="street", how="left", maintain_order="left")
        .with_columns(
            floors_estimate=estimate,
            # A probable building may be the wrong one, so its range takes in the street's.
            floors_low=pl.when(probable)
            .then(pl.min_horizontal(estimate, "floors_low", "street_low"))
            .otherwise(pl.coalesce("floors_low", "street_low")),
            floors_high=pl.when(probable)
            .then(pl.max_horizontal(estimate, "floors_high", "street_high"))
            .otherwise(pl.coalesce("floors_high", "street_high")),
        )
        .collect()
    )
