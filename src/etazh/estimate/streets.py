"""An estimate for a house that is not on the map, from the houses of its street."""

import polars as pl

MIN_HOUSES, FEW_HOUSES = 3, 10


def street_estimates(addresses: pl.DataFrame) -> pl.DataFrame:
    """The median of each street's stated floors, and the range of its middle 80%, widened where there are few."""
    floors, few = pl.col("floors").cast(pl.Int32), (pl.len() < FEW_HOUSES).cast(pl.Int32)
    return (
        addresses.lazy()
        .drop_nulls("floors")
        .unique(["street", "building"])
        .group_by("street")
        .agg(
            houses=pl.len(),
            street_estimate=floors.quantile(0.5, "lower").cast(pl.Int32),
            street_low=(floors.quantile(0.1, "lower").cast(pl.Int32) - few).clip(1),
            street_high=floors.quantile(0.9, "higher").cast(pl.Int32) + few,
        )
        .filter(pl.col("houses") >= MIN_HOUSES)
        .drop("houses")
        .collect()
    )
