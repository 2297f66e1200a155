"""Rows by number from the cache's sorted Parquet files. What small requests read stays in memory for the next."""

import threading
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import cast

import polars as pl
from cachetools import LRUCache, cached

HELD_BYTES = 500_000_000
FEW_NUMBERS = 2000  # a request for more is a list's, and reads its rows once
# How many numbers are read together, which makes some tens of thousands of rows.
_BLOCK = {"place": 32, "street": 2048, "building": 32_768, "cell": 1 << 26}

_Block = tuple[pl.DataFrame, memoryview]  # rows, and their numbers as an array


def parts_holding(wanted: pl.Series, firsts: Sequence[int]) -> range:
    """Of the parts whose numbers start at `firsts`, those that the wanted numbers span; with none wanted, the first."""
    if len(firsts) == 2 or not wanted.count():
        return range(1)
    low, high = (bisect_right(firsts, cast(int, end)) for end in (wanted.min(), wanted.max()))
    return range(low - 1, high)


def rows_of(file: Path, by: str, wanted: pl.Series, first: int, end: int, columns: Sequence[str] = ()) -> pl.DataFrame:
    """The rows that hold the wanted numbers, of a file sorted by the column `by`. The file's 0 is `first` here.

    With no `columns`, all are read.
    """
    names, written = (by, *columns) if columns else (), file.stat().st_mtime_ns
    if len(wanted) > FEW_NUMBERS:
        own = wanted.unique().sort().cast(pl.Int64)
        if len(own := own.filter(own.is_between(first, end, "left")) - first):
            listed = pl.col(by).is_in(own.cast(wanted.dtype).implode())
            return _scan(file, by, names, own[0], own[-1] + 1).filter(listed).collect()
        return _block(file, written, by, names, -1)[0]
    numbers = sorted({number - first for number in wanted.to_list() if number is not None and first <= number < end})
    parts = []
    for block, in_block in groupby(numbers, lambda number: number // _BLOCK[by]):
        rows, held = _block(file, written, by, names, block)
        places: list[int] = []
        for number in in_block:
            places += range(bisect_left(held, number), bisect_right(held, number))
        parts.append(rows[pl.Series(places, dtype=pl.UInt32)])
    return pl.concat(parts, rechunk=True) if parts else _block(file, written, by, names, -1)[0]


def _scan(file: Path, by: str, columns: Sequence[str], first: int, end: int) -> pl.LazyFrame:
    return pl.scan_parquet(file, glob=False).filter(pl.col(by).is_between(first, end, "left")).select(columns or "*")


@cached(LRUCache(HELD_BYTES, lambda block: min(block[0].estimated_size() + 1000, HELD_BYTES)), lock=threading.Lock())
def _block(file: Path, written: int, by: str, columns: tuple[str, ...], block: int) -> _Block:
    """Block -1 has no rows. The time when the file was `written` keeps a rebuilt file's blocks apart from the old."""
    rows = _scan(file, by, columns, block * _BLOCK[by], (block + 1) * _BLOCK[by]).collect().rechunk()
    return rows, rows[by].to_numpy().data
