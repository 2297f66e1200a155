"""Floors from a stated height."""

import polars as pl

from etazh.atlas.tags import MAX_FLOORS

# One floor of these can be as tall as several of a block of flats.
_HALLS = ("religious", "industrial", "warehouse", "sport", "culture", "transport", "retail", "agricultural")
# A roof and a plinth weigh more in a low building's height, so each band has its own height per floor.
_BANDS_M = (7, 12, 20, 40)
_MIN_EXAMPLES = 30
# For each result: the quantile of metres per floor to divide by, then what stands in for it in a hall and elsewhere.
_METRES_PER_FLOOR = {"floors_estimate": (0.5, 6, 3.2), "floors_low": (0.9, 15, 4.2), "floors_high": (0.1, 4, 2.8)}


def floors_from_height(buildings: pl.DataFrame, examples: pl.DataFrame) -> pl.DataFrame:
    """An estimate and its range for buildings with `height_m`, going by the examples that state both."""
    height = pl.col("height_m")
    groups = {
        "hall": pl.col("purpose").cast(pl.String).is_in(_HALLS).fill_null(False),
        "band": pl.sum_horizontal(height >= edge for edge in _BANDS_M),
    }
    quantiles = {name: (height / pl.col("floors")).quantile(share) for name, (share, *_) in _METRES_PER_FLOOR.items()}
    learnt = examples.drop_nulls("height_m").with_columns(**groups).group_by(list(groups)).agg(pl.len(), **quantiles)
    learnt = learnt.filter(pl.col("len") >= _MIN_EXAMPLES)
    floors = {
        name: height / pl.coalesce(name, pl.when("hall").then(in_hall).otherwise(elsewhere))
        for name, (_, in_hall, elsewhere) in _METRES_PER_FLOOR.items()
    }
    buildings = buildings.with_columns(**groups).join(learnt, on=list(groups), how="left", maintain_order="left")
    return buildings.select("building", **floors).with_columns(
        pl.col(list(floors)).round().clip(1, MAX_FLOORS).cast(pl.Int32)
    )
