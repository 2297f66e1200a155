"""What the models know of a building: its shape, tags and floor area, and the floors of those near it or like it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.spatial import KDTree

from etazh.estimate.ranges import weighted_quantiles
from etazh.estimate.rules import SHAPE, floor_area
from etazh.model.status import EstimateFrom

Matrix = NDArray[np.float32]

_NEIGHBOURS = 8
# Tall blocks stand far apart; sheds and cottages between them say nothing of that.
_BLOCK_M2 = 200
_UNKNOWN = -1


@dataclass(frozen=True)
class FeatureSet:
    basis: EstimateFrom
    own: Sequence[pl.Expr]
    shared_tags: Sequence[str]  # each gives the median floors of the examples with the same value
    likenesses: Sequence[Sequence[pl.Expr]]  # coordinates in which the nearest examples are looked for
    hidden: Mapping[tuple[str, ...], float]  # columns that this share of the examples is trained without
    # Of the chances, for the estimate and its range. In whole floors, two thirds of the chances hold 80% of buildings.
    quantiles: tuple[float, float, float] = (1 / 2, 1 / 6, 5 / 6)


def _within(metres: float) -> list[pl.Expr]:
    return [pl.col("x") / metres, pl.col("y") / metres]


def _log(value: pl.Expr, weight: float = 1) -> pl.Expr:
    return value.clip(0.1).log() * weight


_AREA, _LENGTH, _WIDTH, _PERIMETER = (
    pl.col(name).clip(1) for name in ("area_m2", "length_m", "width_m", "perimeter_m")
)
_DEPTH = 4 * _AREA / _PERIMETER
_YEAR = pl.col("year").fill_null(1975)

BY_FOOTPRINT = FeatureSet(
    EstimateFrom.FOOTPRINT,
    own=(
        *map(pl.col, (*SHAPE, "attached", "entrance_flats", "organisations", "year", "named")),
        _DEPTH,
        _AREA / (_LENGTH * _WIDTH),
        _LENGTH / _WIDTH,
        _PERIMETER / _AREA.sqrt(),
        _PERIMETER / (_LENGTH + _WIDTH),
        pl.col("flats") / _AREA,
        pl.when(pl.col("entrances") > 0).then(_AREA / pl.col("entrances")),
    ),
    shared_tags=("kind", "roof", "material", "series"),
    likenesses=(
        _within(1),  # next door
        (*_within(600), _log(_LENGTH), _log(_WIDTH, 2), _log(_DEPTH)),  # a similar footprint in the same quarter
        (*_within(50_000), _log(_LENGTH, 2), _log(_WIDTH, 2), _log(_DEPTH)),  # the same anywhere: a standard series
    ),
    # Whoever maps the floors tends to give the type too; the buildings to estimate often have none.
    hidden={("kind",): 0.5, SHAPE: 0.04},
    # Lists name homes more often than the lower shops and works of the same footprint, so the median would be too low.
    quantiles=(0.62, 0.18, 0.87),
)

_SIZES = (floor_area(), pl.col("living_area"), pl.col("flats"))
BY_FLOOR_AREA = FeatureSet(
    EstimateFrom.FLOOR_AREA,
    own=(
        *_SIZES,
        *(size / _AREA for size in _SIZES),
        *map(pl.col, ("area_m2", "length_m", "width_m", "year", "lifts")),
        _DEPTH,
        floor_area() / pl.col("flats").clip(1),
        pl.col("living_area") / floor_area(),
        pl.when(pl.col("entrances") > 0).then(pl.col("flats") / pl.col("entrances")),
    ),
    shared_tags=("series",),
    likenesses=(
        (_log(floor_area(), 3), _log(pl.col("flats"), 6), _YEAR / 15),  # the same series
        (*_within(700), _log(floor_area()), _YEAR / 10),  # built with it
        (_log(floor_area() / _AREA, 6), _log(pl.col("flats") / _AREA, 3), _log(_DEPTH), _YEAR / 40),
    ),
    # A register has many houses that the map lacks, and some of those have no point either.
    hidden={SHAPE: 0.5, ("x", "y"): 0.1, ("entrances",): 0.5},
)


def spacing(buildings: pl.DataFrame, among: pl.DataFrame) -> Matrix:
    """How closely the larger of `among` stand around each building, and their size, whatever is known of floors."""
    blocks = among.filter(pl.col("area_m2") > _BLOCK_M2)
    if blocks.height <= _NEIGHBOURS:
        return np.full((buildings.height, 6), _UNKNOWN, np.float32)
    metres, found = _tree(_coordinates(blocks, _within(1))).query(_coordinates(buildings, _within(1)), _NEIGHBOURS + 1)
    ranks = (metres[:, :1] == 0) + np.arange(_NEIGHBOURS)  # skip the building itself
    metres, found = np.take_along_axis(metres, ranks, 1), np.take_along_axis(found, ranks, 1)
    sizes = np.sort(blocks.select("area_m2", "length_m", "width_m").to_numpy()[found], axis=1)[:, _NEIGHBOURS // 2]
    return np.hstack([metres[:, [0, 2, -1]], sizes], dtype=np.float32)


class Examples:
    """Buildings with known floors, searchable by likeness."""

    def __init__(self, examples: pl.DataFrame, feature_set: FeatureSet) -> None:
        self._feature_set = feature_set
        self._by_tag = {
            tag: examples.group_by(tag).agg(pl.col("floors").median().alias(f"by_{tag}"))
            for tag in feature_set.shared_tags
        }
        floors = examples["floors"].cast(pl.Float32).to_numpy()
        self._trees = []
        for likeness in feature_set.likenesses:
            points = _coordinates(examples, likeness)
            whole = np.isfinite(points).all(axis=1)
            self._trees.append((_tree(points[whole]), floors[whole]))

    def features(self, buildings: pl.DataFrame) -> Matrix:
        for tag, medians in self._by_tag.items():
            buildings = buildings.join(medians, on=tag, how="left", maintain_order="left")
        own = [*self._feature_set.own, *(pl.col(f"by_{tag}") for tag in self._by_tag)]
        columns: list[NDArray[np.floating]] = [np.nan_to_num(_coordinates(buildings, own), nan=_UNKNOWN)]
        if "spacing" in buildings:
            columns.append(buildings["spacing"].to_numpy())
        for (tree, floors), likeness in zip(self._trees, self._feature_set.likenesses, strict=True):
            columns.append(_floors_around(tree, floors, _coordinates(buildings, likeness)))
        return np.hstack(columns, dtype=np.float32)


def _floors_around(tree: KDTree, known_floors: Matrix, points: NDArray[np.float64]) -> Matrix:
    """The nearest example's distance and floors, then a weighted mean and three quantiles of several."""
    summary = np.full((len(points), 6), _UNKNOWN, np.float32)
    asked = np.isfinite(points).all(axis=1)
    if tree.n < _NEIGHBOURS:
        return summary
    distances, found = tree.query(points[asked], _NEIGHBOURS, eps=0.5)
    floors = known_floors[found]
    weights = 1 / np.square(distances + 0.3 * distances.mean(axis=1, keepdims=True) + 1e-6)
    mean = np.average(np.log(floors), axis=1, weights=weights)
    quantiles = weighted_quantiles(floors, weights, 0.15, 0.5, 0.85)
    summary[asked] = np.column_stack([distances[:, 0], floors[:, 0], mean, *quantiles])
    return summary


def _coordinates(buildings: pl.DataFrame, values: Sequence[pl.Expr]) -> NDArray[np.float64]:
    columns = (value.cast(pl.Float64).alias(str(at)) for at, value in enumerate(values))
    return buildings.select(columns).to_numpy(order="c")


def _tree(points: NDArray[np.float64]) -> KDTree:
    return KDTree(points, leafsize=24, balanced_tree=False, compact_nodes=False)
