"""What the estimate knows of a building: its own shape and tags, and the floors of those near it or like it."""

from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.spatial import KDTree

from etazh.atlas.geography import METRES_PER_DEGREE

Matrix = NDArray[np.float32]

# Blocks of one standard series share these, wherever they stand.
SHAPE = ("length_m", "width_m", "depth_m")
FOOTPRINT = (*SHAPE, "area_m2", "perimeter_m", "corners")
_SHARED_TAGS = ("purpose", "roof", "material", "series")
_OWN = ("building", "floors", "planned_floors", "height_m", "flats", "entrances", "entrance_flats")

# Ways to be alike, as weights on x and y (per metre) and on the logarithms of SHAPE.
_LIKENESSES = (
    (1, 1, 0, 0, 0),  # next door
    (1 / 600, 1 / 600, 1, 2, 1),  # a similar footprint in the same quarter
    (1 / 50_000, 1 / 50_000, 2, 2, 1),  # the same footprint anywhere in the city: a standard series
)
_NEIGHBOURS = 8
# Tall blocks stand far apart; sheds and cottages between them say nothing of that.
_BLOCK_M2 = 200
_UNKNOWN = -1


def addressed_buildings(layers: Path) -> pl.DataFrame:
    """Buildings with an address. They are the ones that lists ask about, so only they are learnt from."""
    addressed = pl.scan_parquet(layers / "carriers.parquet").select("building")
    return (
        pl.scan_parquet(layers / "buildings.parquet")
        .select(
            *_OWN,
            *("organisations", "year", "named", "length_m", "width_m", "perimeter_m", "corners"),
            pl.col(_SHARED_TAGS).cast(pl.Categorical),
            pl.col("area_m2").cast(pl.Float32),
            depth_m=(4 * pl.col("area_m2") / pl.col("perimeter_m").clip(1)).cast(pl.Float32),
            # The scale changes in steps of latitude, so that north stays straight up within a town.
            x=pl.col("lon") * METRES_PER_DEGREE * pl.col("lat").round().radians().cos(),
            y=pl.col("lat") * METRES_PER_DEGREE,
        )
        .join(addressed, on="building", how="semi", maintain_order="left")
        .collect(engine="streaming")
    )


class Blocks:
    """How closely the larger buildings stand, whether or not their floors are known."""

    def __init__(self, buildings: pl.DataFrame) -> None:
        blocks = buildings.filter(pl.col("area_m2") > _BLOCK_M2)
        self._sizes = blocks.select("area_m2", "length_m", "width_m").to_numpy()
        self._tree = _tree(blocks.select("x", "y").to_numpy())

    def features(self, buildings: pl.DataFrame) -> Matrix:
        if self._tree.n <= _NEIGHBOURS:
            return np.full((buildings.height, 6), _UNKNOWN, np.float32)
        metres, found = self._tree.query(buildings.select("x", "y").to_numpy(), _NEIGHBOURS + 1)
        ranks = (metres[:, :1] == 0) + np.arange(_NEIGHBOURS)  # skip the building itself
        metres, found = np.take_along_axis(metres, ranks, 1), np.take_along_axis(found, ranks, 1)
        sizes = np.sort(self._sizes[found], axis=1)[:, _NEIGHBOURS // 2]
        return np.hstack([metres[:, [0, 2, -1]], sizes], dtype=np.float32)


class Examples:
    """Buildings with known floors, searchable by likeness."""

    def __init__(self, examples: pl.DataFrame, blocks: Blocks) -> None:
        self._blocks = blocks
        self._by_tag = {
            tag: examples.group_by(tag).agg(pl.col("floors").median().alias(f"by_{tag}")) for tag in _SHARED_TAGS
        }
        drawn = examples.drop_nulls(SHAPE)
        self._floors = drawn["floors"].cast(pl.Float32).to_numpy()
        places = _coordinates(drawn)
        self._trees = [_tree(_weighted(places, weights)) for weights in _LIKENESSES]

    def features(self, buildings: pl.DataFrame) -> Matrix:
        for tag, medians in self._by_tag.items():
            buildings = buildings.join(medians, on=tag, how="left", maintain_order="left")
        area, length, width, perimeter = map(pl.col, ("area_m2", "length_m", "width_m", "perimeter_m"))
        own = buildings.select(
            *FOOTPRINT,
            *("entrance_flats", "organisations", "year", "named"),
            *(f"by_{tag}" for tag in _SHARED_TAGS),
            filled=area / (length * width).clip(1),
            elongation=length / width.clip(1),
            compactness=perimeter / area.clip(1).sqrt(),
            indentation=perimeter / (length + width).clip(1),
            flat_density=pl.col("flats") / area.clip(1),
            section_m2=pl.when(pl.col("entrances") > 0).then(area / pl.col("entrances")),
        )
        columns = [own.cast(pl.Float32).fill_null(_UNKNOWN).to_numpy(), self._blocks.features(buildings)]
        places = _coordinates(buildings)
        for tree, weights in zip(self._trees, _LIKENESSES, strict=True):
            columns.append(self._floors_around(tree, _weighted(places, weights)))
        return np.hstack(columns, dtype=np.float32)

    def _floors_around(self, tree: KDTree, places: NDArray[np.float64]) -> Matrix:
        """The nearest example's distance and floors, then a weighted mean and three quantiles of several."""
        summary = np.full((len(places), 6), _UNKNOWN, np.float32)
        asked = ~np.isnan(places).any(axis=1)
        if tree.n < _NEIGHBOURS:
            return summary
        distances, found = tree.query(places[asked], _NEIGHBOURS, eps=0.5)
        floors = self._floors[found]
        weights = 1 / np.square(distances + 0.3 * distances.mean(axis=1, keepdims=True) + 1e-6)
        weights /= weights.sum(axis=1, keepdims=True)
        order = np.argsort(floors, axis=1, kind="stable")
        ranked, shares = np.take_along_axis(floors, order, 1), np.take_along_axis(weights, order, 1).cumsum(axis=1)
        quantiles = [ranked[np.arange(len(ranked)), (shares < share).sum(axis=1)] for share in (0.15, 0.5, 0.85)]
        mean = (np.log(floors) * weights).sum(axis=1)
        summary[asked] = np.column_stack([distances[:, 0], floors[:, 0], mean, *quantiles])
        return summary


def _coordinates(buildings: pl.DataFrame) -> NDArray[np.float64]:
    return buildings.select("x", "y", pl.col(SHAPE).clip(0.1).log().cast(pl.Float64)).to_numpy()


def _weighted(coordinates: NDArray[np.float64], weights: tuple[float, ...]) -> NDArray[np.float64]:
    used = np.flatnonzero(weights)
    return np.ascontiguousarray(coordinates[:, used] * np.take(weights, used))


def _tree(points: NDArray[np.float64]) -> KDTree:
    return KDTree(points, leafsize=24, balanced_tree=False, compact_nodes=False)
