"""An estimate for every addressed building and every register's house whose floors nobody states."""

from pathlib import Path
from typing import Any

import polars as pl

from etazh.atlas.geography import METRES_PER_DEGREE
from etazh.estimate import MIN_EXAMPLES, TOO_FEW_EXAMPLES, rules
from etazh.estimate.ranges import first_estimate
from etazh.estimate.rules import SHAPE
from etazh.messages import ENGLISH

_REGISTERED = ("floors", "total_area", "living_area", "flats", "entrances", "lifts", "year_built", "series")
# The scale changes in steps of latitude, so that north stays straight up within a town.
_IN_METRES = {
    "x": pl.col("lon") * METRES_PER_DEGREE * pl.col("lat").round().radians().cos(),
    "y": pl.col("lat") * METRES_PER_DEGREE,
}
_NO_HOUSES = pl.DataFrame(schema={"key": pl.String, "region": pl.String})
_STATED = pl.col("floors").is_not_null()


def read_buildings(layers: Path, registered: pl.DataFrame | None) -> pl.DataFrame:
    """The buildings that have an address or a register's entry. Lists ask about these, so only they are learnt from.

    `registered` has what the registers say of each `building`, which outranks the map's tags.
    """
    addressed = pl.scan_parquet(layers / "carriers.parquet").select("building")
    if registered is not None:
        addressed = pl.concat([addressed, registered.lazy().select("building")])
    buildings = (
        pl.scan_parquet(layers / "buildings.parquet")
        .select(
            *("building", "floors", "planned_floors", "height_m", "flats", "entrances", "entrance_flats"),
            *("attached", "organisations", "year", "named", "series"),
            pl.col(SHAPE).cast(pl.Float32),
            # The models read `kind`, not `purpose`: a shop inside gives a purpose only where floors are few or unknown.
            pl.col("kind").replace("yes", None).cast(pl.Categorical),
            pl.col("purpose", "roof", "material").cast(pl.Categorical),
            **_IN_METRES,
            **dict.fromkeys(("total_area", "living_area", "lifts"), pl.lit(None, pl.Float32)),
            in_register=False,
        )
        .join(addressed, on="building", how="semi", maintain_order="left")
        .collect(engine="streaming")
    )
    if registered is None:
        return buildings
    entries = registered.select("building", *_REGISTERED, in_register=rules.floor_area().is_not_null())
    return buildings.update(entries.rename({"year_built": "year"}), on="building")


def read_houses(houses: pl.DataFrame) -> pl.DataFrame:
    """Those of the registers' houses that have a floor area or flats, in the columns of a building with no outline."""
    no_shape = dict.fromkeys(SHAPE, pl.lit(None, pl.Float32))
    houses = houses.select("key", "region", *_REGISTERED, **_IN_METRES, **no_shape).rename({"year_built": "year"})
    return houses.filter(rules.floor_area().is_not_null())


def estimate_by_floor_area(rows: pl.DataFrame) -> pl.Series:
    """The estimate of each row that has no floors. The rows are buildings, a register's houses, or both."""
    # A house that is on the map comes twice, and would be its own nearest neighbour.
    twice = pl.col("area_m2").is_null() & ~pl.struct(rules.floor_area(), "flats", "year").is_first_distinct()
    examples, wanted = rows.filter(_STATED, ~twice), rows.filter(~_STATED)
    if examples.height < MIN_EXAMPLES or wanted.is_empty():
        return wanted.select(rules.usual_for_floor_area()).to_series()
    from etazh.estimate.features import BY_FLOOR_AREA
    from etazh.estimate.model import fit_and_predict

    modelled = pl.lit(fit_and_predict(BY_FLOOR_AREA, examples, wanted)[0])
    # Examples that have no outlines teach nothing of how floor area and footprint go together.
    by_ratio = pl.col("area_m2").is_not_null() & (examples["area_m2"].count() < MIN_EXAMPLES)
    return wanted.select(pl.when(by_ratio).then(rules.usual_for_floor_area()).otherwise(modelled)).to_series()


def estimate_houses(houses: pl.DataFrame) -> pl.DataFrame:
    """The `key` and ESTIMATE of each house with no floors, where no map helps."""
    return houses.filter(~_STATED).select("key", first_estimate(pl.lit(estimate_by_floor_area(houses))))


def estimate_buildings(
    buildings: pl.DataFrame, houses: pl.DataFrame | None
) -> tuple[pl.DataFrame, pl.DataFrame, dict[str, Any]]:
    """The buildings with their ESTIMATE, the same for the houses by `key`, and a report on the footprint model."""
    sized = buildings.filter("in_register")
    sized = pl.concat([sized, _NO_HOUSES if houses is None else houses], how="diagonal_relaxed")
    by_floor_area = sized.filter(~_STATED).select(
        "building", "key", "region", by_floor_area=estimate_by_floor_area(sized)
    )
    buildings = buildings.join(by_floor_area.drop("key", "region"), on="building", how="left", maintain_order="left")

    examples = buildings.filter(_STATED)
    by_rule = pl.coalesce(rules.from_height(examples), rules.from_plan(), "by_floor_area")
    buildings = buildings.drop("by_floor_area").hstack(buildings.select(by_rule=pl.when(~_STATED).then(by_rule)))
    by_footprint, report = _estimate_by_footprint(buildings)
    buildings = buildings.join(by_footprint, on="building", how="left", maintain_order="left")
    return (
        buildings.select("building", "floors", "area_m2", first_estimate(pl.col("by_rule"), pl.col("by_footprint"))),
        by_floor_area.drop_nulls("key").select("key", "region", first_estimate(pl.col("by_floor_area"))),
        report,
    )


def _estimate_by_footprint(buildings: pl.DataFrame) -> tuple[pl.DataFrame, dict[str, Any]]:
    left = ~_STATED & pl.col("by_rule").is_null()
    count = buildings["floors"].count()
    if count < MIN_EXAMPLES:
        usual = buildings.filter(left).select("building", by_footprint=rules.usual_for_footprint())
        return usual, {"trained_on": 0, "reason": ENGLISH.word(TOO_FEW_EXAMPLES), "bands": []}
    from etazh.estimate.features import BY_FOOTPRINT, spacing
    from etazh.estimate.model import fit_and_predict

    buildings = buildings.with_columns(spacing=spacing(buildings, buildings))
    wanted = buildings.filter(left)
    modelled, bands = fit_and_predict(BY_FOOTPRINT, buildings.filter(_STATED), wanted)
    return wanted.select("building", by_footprint=modelled), {"trained_on": count, "reason": None, "bands": bands}
