"""The tag rules applied to columns: once for each distinct combination of tags."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import astuple
from functools import lru_cache
from typing import Any

import polars as pl

from etazh.atlas.purposes import ORGANISATION_KEYS, organisation_purpose
from etazh.atlas.tags import FACT_KEYS, describe
from etazh.model.fields import MAX_FLOORS

FACTS = pl.Schema(
    {"floors": pl.Int32, "height_m": pl.Float64, "purpose": pl.String, "standing": pl.Boolean, "note": pl.String}
)
# Tags that only the estimate reads.
HINT_KEYS = ("building:flats", "start_date", "roof:shape", "building:material", "design:ref", "name")


def facts(tags: pl.DataFrame) -> pl.DataFrame:
    """What `describe` says of each row of tag columns."""
    return _apply(_building_facts, tags, FACT_KEYS, FACTS)


def organisation_purposes(tags: pl.DataFrame) -> pl.Series:
    return _apply(_organisation, tags, ORGANISATION_KEYS, pl.Schema({"purpose": pl.String})).to_series()


def hints() -> list[pl.Expr]:
    year = pl.col("start_date").str.extract(r"\b(1\d{3}|20\d\d)").cast(pl.Int16, strict=False)
    levels = pl.col("building:levels").cast(pl.Int16, strict=False)
    return [
        pl.col("building:flats").cast(pl.Int16, strict=False).alias("flats"),
        year.alias("year"),
        pl.when(pl.col("building") == "construction", levels.is_between(1, MAX_FLOORS))
        .then(levels)
        .alias("planned_floors"),
        pl.col("roof:shape").alias("roof"),
        pl.col("building:material").alias("material"),
        pl.col("design:ref").alias("series"),
        pl.col("name").is_not_null().alias("named"),
    ]


def _building_facts(tags: Mapping[str, str]) -> tuple[Any, ...]:
    return astuple(describe(tags))


def _organisation(tags: Mapping[str, str]) -> tuple[Any, ...]:
    return (organisation_purpose(tags),)


_Rule = Callable[[Mapping[str, str]], tuple[Any, ...]]


@lru_cache(maxsize=50_000)
def _apply_once(rule: _Rule, keys: tuple[str, ...], values: tuple[str | None, ...]) -> tuple[Any, ...]:
    return rule({key: value for key, value in zip(keys, values, strict=True) if value is not None})


def _apply(rule: _Rule, tags: pl.DataFrame, keys: Sequence[str], schema: pl.Schema) -> pl.DataFrame:
    keys = tuple(keys)
    distinct = tags.select(keys).with_row_index("row").group_by(keys).agg("row")
    results = [_apply_once(rule, keys, values) for values in distinct.drop("row").iter_rows()]
    answers = pl.DataFrame(results, schema=schema, orient="row").with_columns(distinct["row"])
    return answers.explode("row").sort("row").drop("row")
