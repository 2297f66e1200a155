"""What a column holds, judged by its cells."""

import re
from collections.abc import Callable

import polars as pl

from etazh.address.house_ids import HOUSE_ID
from etazh.address.regions import FEDERAL_CITIES, NAMES, large_towns, region_named
from etazh.tables.vocabulary import CELLS

SAMPLE_ROWS = 120
_LONGEST = 300


def looks_like(kind: str, cell: str) -> bool:
    return re.search(CELLS[kind], cell[:_LONGEST]) is not None


def is_region(cell: str) -> bool:
    return looks_like("region", cell) or region_named(cell[:_LONGEST]) in NAMES


def is_town(cell: str) -> bool:
    return _is_large_town(cell) or (looks_like("town", cell) and not re.search(r"\d[\s.]*(г\.?)?$", cell))


def _is_large_town(name: str) -> bool:
    key = region_named(name[:_LONGEST])
    return key in large_towns() or key in FEDERAL_CITIES.values()


def names_a_place(cell: str) -> bool:
    """An address with no house number, such as "Москва, Центр образования" or "ул. Мира"."""
    pieces = [piece.strip() for piece in cell[:_LONGEST].split(",")]
    return looks_like("street", cell) or is_town(cell) or any(is_town(piece) or is_region(piece) for piece in pieces)


def starts_with_town(cell: str) -> bool:
    town, comma, _ = cell.partition(",")
    return bool(comma) and _is_large_town(re.sub(CELLS["town"], " ", town).strip())


def is_address(cell: str) -> bool:
    """A house number, and a street or a town beside it."""
    if not looks_like("numbered", cell) or looks_like("house", cell) or looks_like("block", cell):
        return False
    if any(looks_like(kind, cell) for kind in ("street", "town", "unmarked")):
        return True
    words = re.findall(r"[\w-]+", cell[:_LONGEST])
    return any(_is_large_town(" ".join(words[at : at + size])) for at in range(len(words)) for size in (1, 2))


def is_value(cell: str) -> bool:
    """Something that a row of data holds and a header does not."""
    is_number = re.fullmatch(r"[-+]?\d[\d\s.,:/-]*", cell) is not None
    return is_address(cell) or looks_like("house", cell) or is_number or is_house_id(cell)


def is_house_id(cell: str) -> bool:
    return re.match(HOUSE_ID, cell) is not None


class Sample:
    """Cells from all along each column."""

    def __init__(self, column: Callable[[int], pl.Series]) -> None:
        self._column = column
        self._cells: dict[int, list[str]] = {}

    def cells(self, place: int) -> list[str]:
        if place not in self._cells:
            column = self._column(place).drop_nulls()
            taken = (cell.strip() for cell in column.gather_every(len(column) // SAMPLE_ROWS + 1))
            self._cells[place] = [cell for cell in taken if not looks_like("nothing", cell)]
        return self._cells[place]

    def share(self, place: int, test: str | Callable[[str], bool]) -> float:
        """The share of a column's filled cells that pass `test`, a function or a kind in the vocabulary."""
        cells = self.cells(place)
        passed = (looks_like(test, cell) if isinstance(test, str) else test(cell) for cell in cells)
        return sum(passed) / len(cells) if cells else 0

    def repeated(self, place: int, whole: int) -> float:
        """The share of a column's filled cells that also stand in the same row of column `whole`."""
        pairs = pl.DataFrame([self._column(place), self._column(whole)]).drop_nulls()
        found = [
            re.search(rf"(?<!\d){re.escape(first[0])}(?!\d)", text.lower()) is not None
            for cell, text in pairs.gather_every(len(pairs) // SAMPLE_ROWS + 1).iter_rows()
            if (first := re.search(r"[1-9]\d*|\b[^\W\d]$", cell.lower())) and not looks_like("nothing", cell)
        ]
        return sum(found) / len(found) if found else 1

    def fullness(self, place: int) -> float:
        column = self._column(place)
        return int((column.str.len_bytes() > 0).sum()) / max(len(column), 1)
