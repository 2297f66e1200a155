"""An estimate of floors, with its 80% range, for every addressed building that states none."""

from __future__ import annotations

import json
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from etazh.atlas.tags import MAX_FLOORS
from etazh.estimate.heights import floors_from_height

if TYPE_CHECKING:
    from etazh.estimate.features import Blocks, Matrix
    from etazh.estimate.model import Model

ESTIMATES = pl.Schema(
    {"building": pl.UInt32, **dict.fromkeys(("floors_estimate", "floors_low", "floors_high"), pl.Int32)}
)
MIN_EXAMPLES = 100
BANDS = {"1-2": (1, 2), "3-5": (3, 5), "6-9": (6, 9), "10-16": (10, 16), "17+": (17, MAX_FLOORS)}

# On a large map the trees learn from whole squares drawn from all over it. Every example still serves as a neighbour.
_POOL, _POOL_SQUARE_M = 50_000, 3000
_HELD_OUT, _HELD_OUT_SQUARE_M = 0.2, 1000
# With fewer examples than this, those held out are missed, so the final model is trained again on all.
_PLENTY = 25_000
_ROWS_AT_ONCE, _SLICES_AHEAD = 25_000, 12
_THREADS = min(4, os.cpu_count() or 1)


def estimates_for(layers: Path, known: pl.DataFrame | None, out: Path) -> None:
    """Write estimates.parquet and report.json into `out`. `known` has a register's `building` and `floors`."""
    examples, wanted, blocks = _read(layers, known)
    planned = pl.col("planned_floors").cast(pl.Int32)
    listed, wanted = wanted.drop_nulls("floors"), wanted.filter(pl.col("floors").is_null())
    estimates = [
        # A register's floors are the estimate for a row that is only probably this building.
        listed.select("building", floors_estimate="floors", floors_low="floors", floors_high="floors").cast(ESTIMATES),
        floors_from_height(wanted.drop_nulls("height_m"), examples),
        # A list that names a building site usually means the building finished since.
        wanted.drop_nulls("planned_floors").select(
            "building", floors_estimate=planned, floors_low=(planned - 1).clip(1), floors_high=planned + 1
        ),
    ]
    wanted = wanted.filter(pl.col("height_m").is_null(), planned.is_null())
    report: dict[str, Any] = {"trained_on": 0, "reason": None, "bands": []}
    if examples.height < MIN_EXAMPLES:
        report["reason"] = (
            f"too little to learn from: {examples.height} addressed buildings have floors, of {MIN_EXAMPLES} needed"
        )
    else:
        modelled, bands = _modelled(examples, wanted, blocks)
        estimates.append(modelled)
        report |= {"trained_on": examples.height, "bands": bands}
    pl.concat(estimates).cast(ESTIMATES).sort("building").write_parquet(out / "estimates.parquet")
    (out / "report.json").write_text(json.dumps(report), encoding="utf-8")


def _read(layers: Path, known: pl.DataFrame | None) -> tuple[pl.DataFrame, pl.DataFrame, Blocks]:
    """The buildings to learn from, those whose floors the map lacks, and the blocks among both."""
    from etazh.estimate.features import Blocks, addressed_buildings

    buildings = addressed_buildings(layers)
    unmapped = buildings["floors"].is_null()
    if known is not None:
        listed = known.filter(pl.col("floors").is_between(1, MAX_FLOORS)).cast({"building": pl.UInt32})
        listed = listed.group_by("building").agg(listed=pl.col("floors").max().cast(pl.Int32))
        buildings = buildings.join(listed, on="building", how="left", maintain_order="left")
        buildings = buildings.with_columns(floors=pl.coalesce("listed", "floors"))
    return buildings.drop_nulls("floors"), buildings.filter(unmapped), Blocks(buildings)


def _modelled(
    examples: pl.DataFrame, wanted: pl.DataFrame, blocks: Blocks
) -> tuple[pl.DataFrame, list[dict[str, Any]]]:
    from etazh.estimate.features import Examples

    with ThreadPoolExecutor(_THREADS) as pool:
        # Training takes one core; meanwhile the others describe the buildings to estimate.
        neighbours = pool.submit(Examples, examples, blocks)
        slices = list(wanted.iter_slices(_ROWS_AT_ONCE))

        def describe(rows: pl.DataFrame) -> Matrix:
            return neighbours.result().features(rows)

        described = pool.map(describe, slices[:_SLICES_AHEAD])
        model, bands = _train_and_try(examples, blocks)
        early = pool.map(model.predict, described)
        late = pool.map(lambda rows: model.predict(describe(rows)), slices[_SLICES_AHEAD:])
        predicted = pl.concat([pl.DataFrame(schema=ESTIMATES).drop("building"), *early, *late])
    return wanted.select("building").hstack(predicted), bands


def _train_and_try(examples: pl.DataFrame, blocks: Blocks) -> tuple[Model, list[dict[str, Any]]]:
    """The model, and its error in squares of the map of which it saw no floors, even as neighbours."""
    from etazh.estimate.features import Examples
    from etazh.estimate.model import by_squares, train

    if examples.height > _POOL:
        examples = examples[by_squares(examples, _POOL_SQUARE_M, seed=1).argsort(kind="stable")[:_POOL]]
    held = by_squares(examples, _HELD_OUT_SQUARE_M, seed=2) < _HELD_OUT
    seen, unseen = examples.filter(~held), examples.filter(held)
    if seen.height < MIN_EXAMPLES / 2:
        return train(examples, blocks), []
    model = train(seen, blocks)
    tried = model.predict(Examples(seen, blocks).features(unseen)).with_columns(unseen["floors"])
    return model if seen.height >= _PLENTY else train(examples, blocks), _bands(tried)


def _bands(tried: pl.DataFrame) -> list[dict[str, Any]]:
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
