"""The rows that a search and the filters leave."""

import re
from collections.abc import Callable, Iterator
from typing import Annotated
from urllib.parse import urlencode

import polars as pl
from pydantic import BaseModel, BeforeValidator, Field, field_validator
from pydantic_core import PydanticKnownError

from etazh.address.column import parse_column
from etazh.address.reading import Reading
from etazh.address.vocabulary import TYPE_TOKENS
from etazh.model.status import Mismatch, RemoteState, Status
from etazh.pipeline.filters import RowFilter, read_filter
from etazh.pipeline.summary import rough_points
from etazh.review.listing import DOUBTFUL, Listing

MAX_WORDS = 12
IN_WORDS = "(?i)[а-я]"  # a row given by a point, an id or in Latin letters is better known by the address found
SHOWN = {
    "stated": pl.col("floors").is_not_null(),
    "estimated": pl.col("floors_estimate").is_not_null(),
    "unknown": pl.col("floors_best").is_null(),
    "unplaced": pl.col("lat").is_null(),
    **rough_points(),
    "doubtful": DOUBTFUL,
    "conflict": pl.col("conflict"),
    "decided": pl.col("decided"),
}
BLANK_IS_NONE = BeforeValidator(lambda value: None if value == "" else value)  # as a form sends an empty field


class Filters(BaseModel):
    q: str = Field(default="", max_length=300, description="An address in any spelling, words of one, or a row's id")
    status: Annotated[Status | None, BLANK_IS_NONE] = None
    region: str = ""
    remote: Annotated[RemoteState | None, BLANK_IS_NONE] = None
    only: str = Field(default="", json_schema_extra={"enum": ["", *SHOWN]})
    mismatch: Annotated[Mismatch | None, BLANK_IS_NONE] = None
    floors: str = Field(default="", pattern=r"^[0-9]{0,3}(-[0-9]{0,3})?$", description="5, 6-9, 17- or -3")
    floors_from: Annotated[int | None, Field(ge=0, le=999), BLANK_IS_NONE] = None
    floors_to: Annotated[int | None, Field(ge=0, le=999), BLANK_IS_NONE] = None
    point: str = Field(default="", pattern=r"^(-?\d+(\.\d+)?,-?\d+(\.\d+)?)?$", description="Latitude,longitude")

    @field_validator("only")
    @classmethod
    def _is_known(cls, only: str) -> str:
        if only not in ("", *SHOWN):
            raise PydanticKnownError("literal_error", {"expected": ", ".join(SHOWN)})
        return only

    @property
    def floors_range(self) -> str | None:
        if self.floors or not (self.floors_from or self.floors_to):
            return self.floors or None
        if self.floors_from and self.floors_to:
            return "{}-{}".format(*sorted((self.floors_from, self.floors_to)))
        return f"{self.floors_from or ''}-{self.floors_to or ''}"

    @property
    def row_filter(self) -> RowFilter:
        """The filters that an export has too."""
        return read_filter(self.status or (), floors=self.floors_range, mismatch=self.mismatch or ())

    def as_export_query(self) -> str | None:
        """What downloads these rows, if an export can tell them from the rest."""
        shared = {"status": self.status, "floors": self.floors_range, "place": self.region, "mismatch": self.mismatch}
        if self.q or self.only or self.remote or self.point or not any(shared.values()):
            return None
        return urlencode({name: value for name, value in shared.items() if value})


class AddressQuery(BaseModel):
    q: str = Field(min_length=1, max_length=1000, description="An address, or latitude and longitude")
    city: str = Field(default="", max_length=300, description="For an address that names no town")
    add: str = ""
    explain: bool = False


class Paging(Filters):
    page: int = Field(default=1, ge=1, le=10**7)
    size: int = Field(default=50, ge=1, le=10_000)


def search_index(rows: pl.DataFrame) -> pl.DataFrame:
    """For each row, its `text` with its names as the parser spells them, and its `street_type`, `house` and `base`."""
    written, found = rows["address"], rows["matched_address"]
    parsed = parse_column(written.zip_with(written.str.contains(IN_WORDS) | found.is_null(), found))
    names = parsed.by_where([" ".join(_name_words(where.best)) for where in parsed.wheres])
    text = pl.concat_str("address", "matched_address", pl.lit(names), separator=" ", ignore_nulls=True)
    return rows.select(
        text=" " + _tokens(text).list.join(" ") + " ",
        street_type=parsed.by_where([where.best.street.type if where.best.street else None for where in parsed.wheres]),
        house=parsed.by_house([str(house) for house in parsed.houses]),
        base=parsed.by_house([house.base for house in parsed.houses]),
    )


def matching(filters: Filters, listing: Listing, rows_at: Callable[[str], pl.Series]) -> pl.Expr:
    """`rows_at` searches the list for an address."""
    conditions = [pl.col("position").is_not_null(), filters.row_filter.passes()]
    if query := filters.q.strip():
        conditions.append(pl.lit(rows_at(query)) | (pl.col("id") == query) | (pl.col("osm_id") == query))
    conditions += [pl.col(name) == value for name in ("region", "remote") if (value := getattr(filters, name))]
    if filters.only:
        conditions.append(SHOWN[filters.only])
    if filters.only == "doubtful":  # as in the queue, one row stands for all that spell its address
        conditions.append(pl.col("position").is_in(listing.queue.implode()))
    if filters.point:
        lat, lon = map(float, filters.point.split(","))
        conditions += [pl.col("lat") == lat, pl.col("lon") == lon]
    return pl.all_horizontal(conditions)


def search(index: pl.DataFrame, query: str) -> pl.Series:
    """The rows that pass the strictest test which any row passes."""
    for test in _tests_of(query):
        if (found := index.select(test).to_series()).any():
            break
    return found


def _tests_of(query: str) -> Iterator[pl.Expr]:
    """The address that the query spells; the same in any type of street; and all its words, wherever they stand."""
    parsed = parse_column(pl.Series([query]))
    if parsed.wheres and (words := _name_words(parsed.wheres[0].best)):
        at_address, street = _has_words(words), parsed.wheres[0].best.street
        for house in parsed.houses:
            at_address &= pl.col("base" if str(house) == house.base else "house") == str(house)  # 7 finds 7 к2 too
        if street and street.type:
            yield at_address & (pl.col("street_type") == street.type)
        yield at_address
    words = re.findall(r"\w+", query.lower())
    yield _has_words([word for word in words if word not in TYPE_TOKENS] or words)


def _name_words(reading: Reading) -> list[str]:
    names = (*reading.districts, *reading.places, *reading.hints, reading.street)
    return [word for name in names if name for word in name.words]


def _tokens(text: pl.Expr) -> pl.Expr:
    """Runs of letters and runs of digits."""
    return text.str.to_lowercase().str.replace_all("ё", "е", literal=True).str.extract_all(r"\p{L}+|[0-9]+")


def _has_words(words: list[str]) -> pl.Expr:
    """A word must start one of the text's, and a number must stand whole: 4 is not in 14."""
    tokens = pl.select(_tokens(pl.lit(" ".join(words)))).item().head(MAX_WORDS)
    wanted = [pl.col("text").str.contains(f" {token}" + " " * token.isdecimal(), literal=True) for token in tokens]
    return pl.all_horizontal(wanted) if wanted else pl.col("text").is_null()
