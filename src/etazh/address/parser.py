"""Single addresses, read as a short column."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from etazh.address.column import parse_column
from etazh.address.house_number import House
from etazh.address.where import Where

REMEMBERED = 1 << 14


@dataclass(frozen=True)
class Address:
    where: Where
    house: House | None
    unused: str  # flats, offices and remarks
    key: str | None  # the same for every spelling; None where the text holds no address


_recent: dict[tuple[str, str | None], Address] = {}


def parse(text: str, city: str | None = None) -> Address:
    return _recent.get((text, city)) or parse_many([text], city)[0]


def parse_many(texts: Sequence[str], city: str | None = None) -> list[Address]:
    """A column costs about as much as one address, so read a batch here first: `parse` then remembers each."""
    parsed = parse_column(pl.Series(texts, dtype=pl.String), city)
    addresses = [
        Address(
            Where("") if where is None else parsed.wheres[where],
            None if house is None else parsed.houses[house],
            unused or "",
            key,
        )
        for (_, where, house, unused, *_), key in zip(parsed.rows.iter_rows(), parsed.keys(), strict=True)
    ]
    if len(_recent) > REMEMBERED:
        _recent.clear()
    _recent.update({(text, city): address for text, address in zip(texts, addresses, strict=True)})
    return addresses
