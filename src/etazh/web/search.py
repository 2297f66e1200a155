"""The rows that a search and the filters leave."""

import math
import re
from itertools import islice
from typing import Annotated, Literal

import polars as pl
from pydantic import BaseModel, BeforeValidator, Field

from etazh.address.column import parse_column
from etazh.address.reading import Reading
from etazh.model.status import Status
from etazh.review.listing import DOUBTFUL
from etazh.web.charts import Band

MAX_WORDS = 12
SHOWN = {
    "stated": pl.col("floors").is_not_null(),
    "estimated": pl.col("floors_estimate").is_not_null(),
    "unknown": pl.col("floors_best").is_null(),
    "doubtful": DOUBTFUL,
    "conflict": pl.col("conflict"),
    "decided": pl.col("decided"),
}


class Filters(BaseModel):
    q: str = Field(default="", max_length=300, description="An address in any spelling, words of one, or a row's id")
    status: Annotated[Status | None, BeforeValidator(lambda value: value or None)] = None
    region: str = ""
    only: Literal["", "stated", "estimated", "unknown", "doubtful", "conflict", "decided"] = ""
    floors: str = Field(default="", pattern=r"^([0-9]{1,3}(-[0-9]{0,3})?)?$", description="5, 6-9 or 17-")


class Paging(Filters):
    page: int = Field(default=1, ge=1, le=10**7)
    size: int = Field(default=50, ge=1, le=10_000)


def search_index(rows: pl.DataFrame) -> pl.DataFrame:
    """For each row, its `text` with the parser's spelling of its names, its `house` and that house's `base` number."""
    parsed = parse_column(rows["address"])
    names = parsed.by_where([" ".join(_name_words(where.best)) for where in parsed.wheres])
    text = pl.concat_str("address", "matched_address", pl.lit(names), separator=" ", ignore_nulls=True)
    return rows.select(
        text=text.str.to_lowercase().str.replace_all("ё", "е", literal=True),
        house=parsed.by_house([str(house) for house in parsed.houses]),
        base=parsed.by_house([house.base for house in parsed.houses]),
    )


def matching(filters: Filters, index: pl.DataFrame | None) -> pl.Expr:
    """`index` is needed only with a search."""
    conditions = [pl.col("position").is_not_null()]
    if index is not None and (query := filters.q.strip()):
        conditions.append(pl.lit(_search(index, query)) | (pl.col("id") == query) | (pl.col("osm_id") == query))
    conditions += [pl.col(name) == value for name in ("status", "region") if (value := getattr(filters, name))]
    if filters.only:
        conditions.append(SHOWN[filters.only])
    if filters.floors:
        low, high = Band.read(filters.floors)
        conditions.append(pl.col("floors_best").is_between(low, math.inf if high is None else high))
    return pl.all_horizontal(conditions)


def _search(index: pl.DataFrame, query: str) -> pl.Series:
    """The rows at the address that the query spells or, if there are none, those that hold all its words."""
    parsed = parse_column(pl.Series([query]))
    if parsed.wheres and (words := _name_words(parsed.wheres[0].best)):
        wanted = _has_words(words)
        for house in parsed.houses:
            wanted &= pl.col("base" if str(house) == house.base else "house") == str(house)  # 7 finds 7 к2 too
        if (found := index.select(wanted).to_series()).any():
            return found
    return index.select(_has_words(re.findall(r"\w+", query.lower().replace("ё", "е")) or [query])).to_series()


def _name_words(reading: Reading) -> list[str]:
    names = (*reading.districts, *reading.places, *reading.hints, reading.street)
    return [word for name in names if name for word in name.words]


def _has_words(words: list[str]) -> pl.Expr:
    """A number must stand whole: 4 is not in 14."""
    patterns = (f"(^|[^0-9]){word}($|[^0-9])" if word.isdecimal() else pl.escape_regex(word) for word in words)
    return pl.all_horizontal(pl.col("text").str.contains(pattern) for pattern in islice(patterns, MAX_WORDS))
