"""The rows that a search and the filters leave."""

import math
import re
from typing import Literal

import polars as pl
from pydantic import BaseModel, Field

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
    q: str = Field(default="", max_length=300, description="Words of the address, or the row's id")
    status: str = ""
    region: str = ""
    only: Literal["", "stated", "estimated", "unknown", "doubtful", "conflict", "decided"] = ""
    floors: str = Field(default="", pattern=r"^([0-9]{1,3}(-[0-9]{0,3})?)?$", description="5, 6-9 or 17-")


class Paging(Filters):
    page: int = Field(default=1, ge=1, le=10**7)
    size: int = Field(default=50, ge=1, le=10_000)


def searchable(local: pl.DataFrame) -> pl.Series:
    """Each row's text, for `matching`."""
    text = pl.concat_str("address", "matched_address", separator=" ", ignore_nulls=True)
    return local.select(text.str.to_lowercase().str.replace_all("ё", "е", literal=True)).to_series()


def matching(filters: Filters, text: pl.Series | None) -> pl.Expr:
    """`text` is needed only with a search."""
    conditions = [pl.col("position").is_not_null()]
    if text is not None and (query := filters.q.strip()):
        conditions.append(pl.lit(_found(text, query)) | (pl.col("id") == query) | (pl.col("osm_id") == query))
    conditions += [pl.col(name) == value for name in ("status", "region") if (value := getattr(filters, name))]
    if filters.only:
        conditions.append(SHOWN[filters.only])
    if filters.floors:
        low, high = Band.read(filters.floors)
        conditions.append(pl.col("floors_best").is_between(low, math.inf if high is None else high))
    return pl.all_horizontal(conditions)


def _found(text: pl.Series, query: str) -> pl.Series:
    """Every word must be there, and a number as a whole: house 4 is not house 14."""
    words = re.findall(r"\w+", query.lower().replace("ё", "е"))[:MAX_WORDS] or [query]
    patterns = (f"(^|[^0-9]){word}($|[^0-9])" if word.isdecimal() else pl.escape_regex(word) for word in words)
    found = pl.all_horizontal(pl.first().str.contains(pattern) for pattern in patterns)
    return text.to_frame().select(found).to_series()
