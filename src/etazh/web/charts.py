"""The figures behind the charts and the colours of floors. The templates draw them as SVG."""

from collections.abc import Sequence
from typing import Any, NamedTuple

TALLEST_SHOWN = 26  # taller buildings share the last column
REGIONS_SHOWN = 20


class Band(NamedTuple):
    """A range of floors that has one colour."""

    low: int
    high: int | None

    @property
    def range(self) -> str:
        """As the `floors` filter takes it."""
        return str(self.low) if self.low == self.high else f"{self.low}-{self.high or ''}"

    @property
    def label(self) -> str:
        return self.range.replace("-", "–" if self.high else "+")


BANDS = (Band(1, 1), Band(2, 2), Band(3, 4), Band(5, 5), Band(6, 9), Band(10, 16), Band(17, None))


def band_of(floors: int | None) -> int:
    """From 1; 0 where the floors are unknown."""
    return sum(band.low <= (floors or 0) for band in BANDS)


def floor_columns(by_floors: Sequence[dict[str, int]]) -> list[dict[str, Any]]:
    """A column for each count of floors, from one to the highest."""
    columns = []
    for floors in range(1, min(max((row["floors"] for row in by_floors), default=0), TALLEST_SHOWN) + 1):
        band = Band(floors, floors if floors < TALLEST_SHOWN else None)
        rows = [row for row in by_floors if min(row["floors"], TALLEST_SHOWN) == floors]
        counts = {basis: sum(row[basis] for row in rows) for basis in ("stated", "estimated")}
        columns.append({"band": band, "total": sum(counts.values()), **counts})
    return columns
