"""One address, read as a column of one."""

from dataclasses import dataclass
from functools import lru_cache

import polars as pl

from etazh.address.column import parse_column
from etazh.address.house_number import House
from etazh.address.where import Where


@dataclass(frozen=True)
class Address:
    where: Where
    house: House | None
    unused: str  # flats, offices and remarks
    key: str | None  # the same for every spelling; None where the text holds no address


@lru_cache(maxsize=1 << 12)
def parse(text: str, city: str | None = None) -> Address:
    parsed = parse_column(pl.Series([text], dtype=pl.String), city)
    _, where, house, unused = parsed.rows.row(0)[:4]
    return Address(
        Where("") if where is None else parsed.wheres[where],
        None if house is None else parsed.houses[house],
        unused or "",
        parsed.keys().item(),
    )
