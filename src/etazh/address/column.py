"""Parsing a column of addresses: each distinct "where" text once, and each distinct house text once."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import polars as pl

from etazh.address.cleaning import clean
from etazh.address.cutting import MAX_LENGTH, cut_tail, split_head
from etazh.address.house_number import House
from etazh.address.points import LAT, LON, point_text, read_points
from etazh.address.where import Where, read_where
from etazh.model.columns import for_each_distinct

_KEY = pl.concat_str("street", pl.col("house").fill_null(""), separator="|")
_HALVES = pl.Schema({"names": pl.String(), "context": pl.String()})
_CUTS = pl.Schema({"rest": pl.String(), "house": pl.UInt32(), "unused": pl.String()})
_READINGS = pl.Schema({"where": pl.UInt32(), "supplied": pl.Boolean(), "unread": pl.String()})
_HOUSE_TEXTS = pl.Schema(dict.fromkeys(("code", "base", "key"), pl.String()))


@dataclass(frozen=True)
class ParsedColumn:
    """`rows` has address, where, house and unused; `where` and `house` index the two lists, or are null.

    If any row has a point, in place of its address or beside it, `rows` also has `points.LAT` and `points.LON`.
    """

    rows: pl.DataFrame
    wheres: list[Where]
    houses: list[House]
    house_texts: pl.DataFrame  # the code, base and key of each house

    @property
    def has_points(self) -> bool:
        return LAT in self.rows

    def with_points(self, points: pl.DataFrame) -> "ParsedColumn":
        """Give each row its point, unless its text is one."""
        if not points[LAT].count():
            return self
        own = self.rows if self.has_points else points
        return replace(self, rows=self.rows.with_columns(own[name].fill_null(points[name]) for name in (LAT, LON)))

    def without_points(self) -> "ParsedColumn":
        return replace(self, rows=self.rows.drop(LAT, LON))

    def by_where(self, values: list[str | None]) -> pl.Series:
        return pl.Series(values, dtype=pl.String).gather(self.rows["where"])

    def by_house(self, values: list[str]) -> pl.Series:
        return pl.Series(values, dtype=pl.String).gather(self.rows["house"])

    def with_rows(self, rows: pl.DataFrame) -> "ParsedColumn":
        """Some of the rows, with just their own wheres."""
        numbers = rows["where"].drop_nulls().unique().sort()
        rows = rows.with_columns(where=pl.col("where").rank("dense") - 1)
        return replace(self, rows=rows, wheres=[self.wheres[number] for number in numbers.to_list()])

    def pieces(self, size: int) -> Iterator[tuple[pl.Series, "ParsedColumn"]]:
        """The rows in parts of about `size`, each with its rows' numbers. A town's rows mostly stay together."""
        if self.rows.height <= size:
            yield pl.int_range(self.rows.height, dtype=pl.UInt32, eager=True), self
            return
        towns = [
            f"{where.best.region}{where.best.places[-1].key if where.best.places else ''}" for where in self.wheres
        ]
        rank = pl.Series(towns, dtype=pl.String).rank("ordinal").gather(self.rows["where"]).rank("ordinal").fill_null(1)
        count = -(-self.rows.height // size)
        part = (rank - 1) // -(-self.rows.height // count)
        for number in part.unique().sort():
            yield (part == number).arg_true(), self.with_rows(self.rows.filter(part == number))

    def regions(self) -> pl.Series:
        return self.by_where([where.region for where in self.wheres])

    def possible_regions(self) -> pl.Series:
        """A list for each row: its region, else every region with a large town of its name, else null."""
        possible = [list(where.possible_regions) or None for where in self.wheres]
        return pl.Series(possible, dtype=pl.List(pl.String)).gather(self.rows["where"])

    def street_keys(self) -> pl.Series:
        """The identity of each row's place and street, whatever their spelling."""
        return self.by_where([where.key for where in self.wheres])

    def keys(self) -> pl.Series:
        """The identity of each address, whatever its spelling, or else of the row's point; null if it has neither."""
        parts = pl.DataFrame({"street": self.street_keys(), "house": self.house_texts["key"][self.rows["house"]]})
        keys = parts.select(_KEY).to_series()
        return keys.fill_null(self.rows.select("@" + point_text()).to_series()) if self.has_points else keys


def parse_column(addresses: pl.Series, city: str | None = None) -> ParsedColumn:
    """Parse every address. `city` goes in front of those that name no town.

    `Тула, ул. Мира, д. 5, кв. 7` is cleaned, and split at its first digit into a head and a tail. The end of the head
    (`, д. `) goes with the tail, from which the house is cut. What is left of both is the "where" text.
    """
    addresses = addresses.cast(pl.String).alias("address")
    too_long = addresses.str.len_chars() > MAX_LENGTH
    texts = addresses.set(too_long, None) if too_long.any() else addresses
    points = read_points(texts)
    texts = clean(texts if points is None else texts.set(points[LAT].is_not_null(), None))
    heads = texts.str.extract("^[^0-9]*", 0)
    names, context = for_each_distinct(heads, split_head, _HALVES)

    houses: dict[House, int] = {}

    def cut(tail: str) -> tuple[str, int | None, str | None]:
        where, house, unused = cut_tail(tail)
        return where, houses.setdefault(house, len(houses)) if house else None, unused or None

    rest, house, unused = for_each_distinct(context + texts.str.strip_prefix(heads), cut, _CUTS)

    wheres: list[Where] = []

    def read(text: str) -> tuple[int | None, bool, str | None]:
        where, supplied = read_where(text, city)
        if where is None:
            return None, False, None
        wheres.append(where)
        return len(wheres) - 1, supplied, where.unread or None

    where, supplied, unread = for_each_distinct(names + rest, read, _READINGS)
    if unread.null_count() < len(unread):
        house = _doubt_houses(house, unread, houses)
    if supplied.any():
        addresses = (f"{city}, " + addresses).zip_with(supplied.fill_null(False), addresses).alias("address")
    house_texts = pl.DataFrame([(house.code, house.base, house.key) for house in houses], _HOUSE_TEXTS, orient="row")
    parsed = ParsedColumn(pl.DataFrame([addresses, where, house, unused]), wheres, list(houses), house_texts)
    return parsed if points is None else parsed.with_points(points)


def _doubt_houses(numbers: pl.Series, unread: pl.Series, houses: dict[House, int]) -> pl.Series:
    """Give each row with something unread among its names a doubted copy of its house: `Тула, 12, ул. Мира, д. 5`."""
    plain = list(houses)
    rows = (unread.is_not_null() & numbers.is_not_null()).arg_true()
    doubted = (plain[number].with_doubt(words) for number, words in zip(numbers[rows], unread[rows], strict=True))
    return numbers.scatter(rows, pl.Series([houses.setdefault(one, len(houses)) for one in doubted], dtype=pl.UInt32))
