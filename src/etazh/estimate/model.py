"""The gradient-boosted model of floors, and how it is trained and tried."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sklearn.ensemble import HistGradientBoostingClassifier
from threadpoolctl import ThreadpoolController  # type: ignore[import-untyped, unused-ignore]

from etazh.estimate.features import Examples, FeatureSet, Matrix
from etazh.estimate.ranges import RANGE, estimate
from etazh.model.fields import MAX_FLOORS
from etazh.threads import COMPUTING_THREADS

BANDS = {"1-2": (1, 2), "3-5": (3, 5), "6-9": (6, 9), "10-16": (10, 16), "17+": (17, MAX_FLOORS)}

# Floors come in a few standard counts (5, 9, 16), so the model gives a chance to each class, not one number.
# These are the lowest counts of the classes.
_CLASSES = np.array([1, 2, 3, 4, 5, 6, 7, 9, 10, 12, 14, 16, 18, 23])
# Floors get mapped a quarter at a time, so a building without them often has neighbours without them. Examples are
# therefore described with the floors of half the map hidden, their own half, in squares of each of these sizes.
_HIDDEN_SQUARES_M = (200, 600, 2000)
_ROWS_PER_HALF = 5000
# Every round is paid for again by each building to estimate, so a very large map gets fewer and larger steps.
_ROUNDS, _FEWER_ROUNDS, _MANY_WANTED, _TOTAL_STEP = 50, 25, 150_000, 7.0
# On a large map the trees learn from whole squares drawn from all over it. Every example still serves as a neighbour.
_POOL, _POOL_SQUARE_M = 50_000, 3000
_HELD_OUT, _HELD_OUT_SQUARE_M, _MIN_SEEN = 0.2, 1000, 50
# With fewer examples than this, those held out are missed, so the final model is trained again on all.
_PLENTY = 25_000
_ROWS_AT_ONCE = 25_000
_LIBRARIES = ThreadpoolController()


@dataclass(frozen=True)
class Model:
    trees: Any  # None if every example is of one class
    counts: NDArray[np.int32]  # the floor counts seen, rising
    shares: NDArray[np.float64]  # for each class, its share of buildings up to each of those counts
    quantiles: tuple[float, ...]

    def predict(self, features: Matrix) -> pl.DataFrame:
        with _LIBRARIES.limit(limits=1, user_api="openmp"):
            chances = self.trees.predict_proba(features) if self.trees else np.ones((len(features), 1))
        up_to = np.einsum("bc,cf->bf", chances, self.shares)
        return pl.DataFrame([self.counts[(up_to < share).sum(axis=1)] for share in self.quantiles], RANGE, orient="col")


def fit_and_predict(
    feature_set: FeatureSet, examples: pl.DataFrame, wanted: pl.DataFrame
) -> tuple[pl.Series, list[dict[str, Any]]]:
    """The `ranges.estimate` of each wanted building, and the model's error by band of floors."""
    with ThreadPoolExecutor(COMPUTING_THREADS) as pool:
        neighbours = pool.submit(Examples, examples, feature_set)
        model, bands = _train_and_try(examples, feature_set, _FEWER_ROUNDS if wanted.height > _MANY_WANTED else _ROUNDS)
        slices = wanted.iter_slices(_ROWS_AT_ONCE)
        predicted = pool.map(lambda rows: model.predict(neighbours.result().features(rows)), slices)
        ranges = pl.concat([pl.DataFrame(schema=dict.fromkeys(RANGE, pl.Int32)), *predicted])
    return ranges.select(estimate(feature_set.basis, *map(pl.col, RANGE))).to_series(), bands


def _train_and_try(examples: pl.DataFrame, feature_set: FeatureSet, rounds: int) -> tuple[Model, list[dict[str, Any]]]:
    """The model, and its error in squares of the map of which it saw no floors, even as neighbours."""
    if examples.height > _POOL:
        examples = examples[_by_squares(examples, _POOL_SQUARE_M, seed=1).argsort(kind="stable")[:_POOL]]
    held = _by_squares(examples, _HELD_OUT_SQUARE_M, seed=2) < _HELD_OUT
    seen, unseen = examples.filter(~held), examples.filter(held)
    if seen.height < _MIN_SEEN:
        return _train(examples, feature_set, rounds), []
    model = _train(seen, feature_set, rounds)
    tried = model.predict(Examples(seen, feature_set).features(unseen)).with_columns(unseen["floors"])
    return model if seen.height >= _PLENTY else _train(examples, feature_set, rounds), _errors_by_band(tried)


def _train(examples: pl.DataFrame, feature_set: FeatureSet, rounds: int) -> Model:
    features, floors = _training_rows(examples, feature_set)
    _, classes = np.unique(np.digitize(floors, _CLASSES), return_inverse=True)
    counts, columns = np.unique(floors, return_inverse=True)
    tally = np.zeros((classes.max() + 1, len(counts)))
    np.add.at(tally, (classes, columns), 1)
    trees = None
    if classes.any():
        trees = HistGradientBoostingClassifier(
            max_iter=rounds,
            learning_rate=_TOTAL_STEP / rounds,
            max_leaf_nodes=10,
            min_samples_leaf=40,
            l2_regularization=10,
            max_features=0.25,
            max_bins=63,
            early_stopping=False,
            random_state=0,
        )
        # One thread gives the same sums on every machine, and on trees this small it is no slower.
        with _LIBRARIES.limit(limits=1, user_api="openmp"):
            trees.fit(features, classes)
    return Model(
        trees, counts.astype(np.int32), tally.cumsum(axis=1) / tally.sum(axis=1, keepdims=True), feature_set.quantiles
    )


def _by_squares(buildings: pl.DataFrame, side_m: float, seed: int) -> NDArray[np.float64]:
    """A number from 0 to 1 for each building: its square's place in a shuffled order. One with no point is alone."""
    random = np.random.default_rng(seed)
    cells = np.floor(buildings.select("x", "y").to_numpy() / side_m + random.random(2))
    numbers = np.where(np.isnan(cells[:, 0]), np.arange(len(cells)), cells[:, 0] * 2**26 + cells[:, 1])
    squares, square = np.unique(numbers, return_inverse=True)
    return np.asarray(random.permutation(len(squares))[square] / len(squares))


def _training_rows(examples: pl.DataFrame, feature_set: FeatureSet) -> tuple[Matrix, NDArray[np.int32]]:
    random = np.random.default_rng(0)
    features, floors = [], []
    for side in _HIDDEN_SQUARES_M:
        first_half = _by_squares(examples, side, seed=side) < 0.5
        for hidden in (first_half, ~first_half):
            rows = _sample_by_area(examples.filter(hidden), random)
            rows = rows.with_columns(
                pl.when(pl.Series(random.random(rows.height) >= share)).then(pl.col(columns))
                for columns, share in feature_set.hidden.items()
            )
            features.append(Examples(examples.filter(~hidden), feature_set).features(rows))
            floors.append(rows["floors"].to_numpy())
    return np.vstack(features), np.concatenate(floors)


def _sample_by_area(rows: pl.DataFrame, random: np.random.Generator) -> pl.DataFrame:
    """A sample in which a region's many cottages do not crowd out its blocks. Choosing by area biases nothing."""
    if rows.height <= _ROWS_PER_HALF:
        return rows
    weights = rows["area_m2"].fill_null(400).clip(80, 400).cast(pl.Float64).to_numpy()
    return rows[np.sort(random.choice(rows.height, _ROWS_PER_HALF, replace=False, p=weights / weights.sum()))]


def _errors_by_band(tried: pl.DataFrame) -> list[dict[str, Any]]:
    floors = pl.col("floors")
    figures = {
        "buildings": pl.len(),
        "error": (pl.col("floors_estimate") - floors).abs().mean().round(2),
        "in_range": (100 * floors.is_between("floors_low", "floors_high").mean()).round(1),
    }
    bands = [
        {"band": band} | tried.filter(floors.is_between(*ends)).select(**figures).row(0, named=True)
        for band, ends in BANDS.items()
    ]
    return [band for band in bands if band["buildings"]]
