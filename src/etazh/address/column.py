"""Parsing a column of addresses: each distinct "where" text once, and each distinct house text once."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import polars as pl

from etazh.address.cutting import HEAD, MAX_LENGTH, POSTCODE, cut_tail, split_head
from etazh.address.house_number import House
from etazh.address.where import Where, read_where

_HOUSE_TEXTS = pl.Schema(dict.fromkeys(("code", "base", "key"), pl.String()))


@dataclass(frozen=True)
class Parsed:
    """`rows` has address, where, house and unused; `where` and `house` index the two lists, or are null."""

    rows: pl.DataFrame
    wheres: list[Where]
    houses: list[House]
    house_texts: pl.DataFrame  # the code, base and key of each house

    def by_where(self, values: list[str | None]) -> pl.Series:
        return pl.Series(values, dtype=pl.String).gather(self.rows["where"])

    def by_house(self, values: list[str]) -> pl.Series:
        return pl.Series(values, dtype=pl.String).gather(self.rows["house"])

    def only(self, chosen: pl.Series) -> tuple["Parsed", pl.Series]:
        """The chosen rows with just their own wheres, and the number that each of those has here."""
        rows = self.rows.filter(chosen)
        numbers = rows["where"].drop_nulls().unique().sort()
        rows = rows.with_columns(where=pl.col("where").rank("dense") - 1)
        return replace(self, rows=rows, wheres=[self.wheres[number] for number in numbers]), numbers

    def pieces(self, size: int) -> Iterator[tuple[pl.Series, "Parsed"]]:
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
            yield (part == number).arg_true(), self.only(part == number)[0]

    def regions(self) -> pl.Series:
        return self.by_where([where.region for where in self.wheres])

    def keys(self) -> pl.Series:
        """The identity of each address, whatever its spelling; null where the row holds none."""
        houses = self.house_texts["key"].gather(self.rows["house"])
        return self.by_where([where.key for where in self.wheres]) + "|" + houses.fill_null("")


def parse_column(addresses: pl.Series, city: str | None = None) -> Parsed:
    """Parse every address. `city` goes in front of those that name no town."""
    address = pl.col("address")
    text = pl.when(address.str.len_chars() <= MAX_LENGTH).then(address.str.replace_all(POSTCODE, "$1,$2"))
    rows = (
        addresses.cast(pl.String)
        .to_frame("address")
        .lazy()
        .with_columns(text=text)
        .with_columns(head=pl.col("text").str.extract(HEAD, 0))
        .with_columns(tail=pl.col("text").str.strip_prefix(pl.col("head")))
        .drop("text")
        .collect()
    )
    heads = rows["head"].drop_nulls().unique()
    halves = pl.DataFrame(
        [split_head(head) for head in heads.to_list()], {"names": pl.String, "context": pl.String}, orient="row"
    )
    rows = rows.join(halves.with_columns(head=heads), on="head", how="left", maintain_order="left")
    rows = rows.select("address", "names", tail=pl.col("context") + pl.col("tail"))

    tails = rows["tail"].drop_nulls().unique(maintain_order=True)
    houses: dict[House, int] = {}
    cuts = [
        (cut.where, houses.setdefault(cut.house, len(houses)) if cut.house else None, cut.unused or None)
        for cut in map(cut_tail, tails.to_list())
    ]
    cut_frame = pl.DataFrame(cuts, {"rest": pl.String, "house": pl.UInt32, "unused": pl.String}, orient="row")
    rows = rows.join(cut_frame.with_columns(tail=tails), on="tail", how="left", maintain_order="left")
    rows = rows.select("address", "house", "unused", text=pl.col("names") + pl.col("rest"))

    texts = rows["text"].drop_nulls().unique().sort()  # so that a town's wheres lie together in memory
    wheres: list[Where] = []
    entries: list[tuple[int | None, bool]] = []
    for where, supplied in (read_where(text, city) for text in texts.to_list()):
        entries.append((len(wheres) if where else None, supplied))
        if where:
            wheres.append(where)
    index = pl.DataFrame(entries, {"where": pl.UInt32, "supplied": pl.Boolean}, orient="row")
    rows = rows.join(index.with_columns(text=texts), on="text", how="left", maintain_order="left")
    full = pl.when("supplied").then(pl.lit(f"{city}, ") + address).otherwise(address).alias("address")
    house_texts = pl.DataFrame([(house.code, house.base, house.key) for house in houses], _HOUSE_TEXTS, orient="row")
    return Parsed(rows.select(full, "where", "house", "unused"), wheres, list(houses), house_texts)
