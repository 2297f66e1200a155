"""One address, through the same steps as a column of them."""

import re
from dataclasses import dataclass
from functools import lru_cache

from etazh.address.cutting import HEAD, MAX_LENGTH, POSTCODE, cut_tail, split_head
from etazh.address.house_number import House
from etazh.address.where import Where, read_where


@dataclass(frozen=True)
class Address:
    where: Where
    house: House | None
    unused: str  # flats, offices and remarks
    key: str | None  # the same for every spelling; None where the text holds no address


@lru_cache(maxsize=1 << 12)
def parse(text: str, city: str | None = None) -> Address:
    text = re.sub(POSTCODE, r"\1,\2", text) if len(text) <= MAX_LENGTH else ""
    tail = re.sub(HEAD, "", text)
    names, context = split_head(text.removesuffix(tail))
    rest, house, unused = cut_tail(context + tail)
    where, _ = read_where(names + rest, city)
    key = f"{where.key}|{house.key if house else ''}" if where else None
    return Address(where or Where(""), house, unused, key)
