"""The gradient-boosted model of floors, and how it is trained and tried."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sklearn.ensemble import HistGradientBoostingClassifier
from threadpoolctl import ThreadpoolController  # type: ignore[import-untyped, unused-ignore]

from etazh.estimate.features import FOOTPRINT, Blocks, Examples, Matrix

# Floors come in a few standard counts (5, 9, 16), so the model gives a chance to each class, not one number.
# These are the lowest counts of the classes.
_CLASSES = np.array([1, 2, 3, 4, 5, 6, 7, 9, 10, 12, 14, 16, 18, 23])
# Whole numbers make a range hold more than its quantiles say: cutting a sixth from each end leaves about 80%.
_QUANTILES = {"floors_estimate": 1 / 2, "floors_low": 1 / 6, "floors_high": 5 / 6}
# Floors get mapped a quarter at a time, so a building without them mostly has neighbours without them. Examples are
# therefore described with the floors of half the map hidden, their own half, in squares of each of these sizes.
_HIDDEN_SQUARES_M = (200, 600, 2000)
_ROWS_PER_HALF = 5000
_WITHOUT_PURPOSE, _WITHOUT_FOOTPRINT = 0.5, 0.04
_ROUNDS = 20
_LIBRARIES = ThreadpoolController()


@dataclass(frozen=True)
class Model:
    trees: Any  # None if every example is of one class
    counts: NDArray[np.int32]  # the floor counts seen, rising
    shares: NDArray[np.float64]  # for each class, its share of buildings up to each of those counts

    def predict(self, features: Matrix) -> pl.DataFrame:
        with _LIBRARIES.limit(limits=1, user_api="openmp"):
            chances = self.trees.predict_proba(features) if self.trees else np.ones((len(features), 1))
        up_to = np.einsum("bc,cf->bf", chances, self.shares)
        return pl.DataFrame({name: self.counts[(up_to < share).sum(axis=1)] for name, share in _QUANTILES.items()})


def train(examples: pl.DataFrame, blocks: Blocks) -> Model:
    features, floors = _training_rows(examples, blocks)
    _, classes = np.unique(np.digitize(floors, _CLASSES), return_inverse=True)
    counts, columns = np.unique(floors, return_inverse=True)
    tally = np.zeros((classes.max() + 1, len(counts)))
    np.add.at(tally, (classes, columns), 1)
    trees = None
    if classes.any():
        trees = HistGradientBoostingClassifier(
            max_iter=_ROUNDS,
            learning_rate=0.27,
            max_leaf_nodes=10,
            min_samples_leaf=40,
            l2_regularization=10,
            max_features=0.3,
            max_bins=63,
            early_stopping=False,
            random_state=0,
        )
        # One thread gives the same sums on every machine, and on trees this small it is no slower.
        with _LIBRARIES.limit(limits=1, user_api="openmp"):
            trees.fit(features, classes)
    return Model(trees, counts, tally.cumsum(axis=1) / tally.sum(axis=1, keepdims=True))


def by_squares(buildings: pl.DataFrame, side_m: float, seed: int) -> NDArray[np.float64]:
    """A number from 0 to 1 for each building: its square's place in a shuffled order of the squares."""
    random = np.random.default_rng(seed)
    cells = np.floor(buildings.select("x", "y").to_numpy() / side_m + random.random(2)).astype(np.int64)
    squares, square = np.unique(cells[:, 0] * 2**32 + cells[:, 1], return_inverse=True)
    return np.asarray(random.permutation(len(squares))[square] / len(squares))


def _training_rows(examples: pl.DataFrame, blocks: Blocks) -> tuple[Matrix, NDArray[np.int32]]:
    random = np.random.default_rng(0)
    features, floors = [], []
    for side in _HIDDEN_SQUARES_M:
        first_half = by_squares(examples, side, seed=side) < 0.5
        for hidden in (first_half, ~first_half):
            rows = _thinned(examples.filter(hidden), random)
            # Whoever maps the floors tends to give the type too; the buildings to estimate often have none.
            rows = rows.with_columns(
                pl.when(pl.Series(random.random(rows.height) >= _WITHOUT_PURPOSE)).then(pl.col("purpose")),
                pl.when(pl.Series(random.random(rows.height) >= _WITHOUT_FOOTPRINT)).then(pl.col(FOOTPRINT)),
            )
            features.append(Examples(examples.filter(~hidden), blocks).features(rows))
            floors.append(rows["floors"].to_numpy())
    return np.vstack(features), np.concatenate(floors)


def _thinned(rows: pl.DataFrame, random: np.random.Generator) -> pl.DataFrame:
    """A sample in which a region's many cottages do not crowd out its blocks. Choosing by area biases nothing."""
    if rows.height <= _ROWS_PER_HALF:
        return rows
    weights = rows["area_m2"].fill_null(0).clip(80, 400).cast(pl.Float64).to_numpy()
    return rows[np.sort(random.choice(rows.height, _ROWS_PER_HALF, replace=False, p=weights / weights.sum()))]
