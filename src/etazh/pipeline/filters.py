"""Choosing some of a result's rows."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from typing import TypeVar

import polars as pl

from etazh.address.names import read_name
from etazh.errors import BadInput
from etazh.messages import LANGUAGES, Language
from etazh.model.status import Basis, Mismatch, Status
from etazh.tables.options import codes_named, split_names
from etazh.tables.results import label_of

_Code = TypeVar("_Code", bound=StrEnum)
_PLACE_KINDS = ("region", "settlement", "area")


@dataclass(frozen=True)
class RowFilter:
    """A row must pass every test that is given."""

    statuses: tuple[Status, ...] = ()
    bases: tuple[Basis, ...] = ()
    fewest_floors: int | None = None  # these two bound `floors_best`
    most_floors: int | None = None
    places: tuple[str, ...] = ()  # it lies in all of them
    mismatches: tuple[Mismatch, ...] = ()

    def passes(self) -> pl.Expr:
        """The tests other than `places`."""
        tests = [pl.col(name).is_in(list(codes)) for name, codes in self._codes().items() if codes]
        if self.fewest_floors is not None:
            tests.append(pl.col("floors_best") >= self.fewest_floors)
        if self.most_floors is not None:
            tests.append(pl.col("floors_best") <= self.most_floors)
        return pl.all_horizontal(True, *tests)

    def rows_of(self, result: pl.DataFrame) -> pl.Series:
        """The indexes of the rows that pass, where a place is a row's `region` or `settlement`."""
        tests = [_names_place(result, place) for place in self.places]
        return result.with_row_index().filter(self.passes(), *tests)["index"]

    def _codes(self) -> dict[str, tuple[str, ...]]:
        return {"status": self.statuses, "floors_basis": self.bases, "mismatch": self.mismatches}


EVERY_ROW = RowFilter()


def read_filter(
    status: str | Iterable[str] = (),
    basis: str | Iterable[str] = (),
    floors: str | int | None = None,
    place: str | None = None,
    mismatch: str | Iterable[str] = (),
) -> RowFilter:
    """From the flags' values. `floors` is "5", "6-9", "17-" or "-3"."""
    mismatches = _read_values("mismatch", Mismatch, mismatch)
    return RowFilter(
        _read_values("status", Status, status),
        _read_values("floors_basis", Basis, basis),
        *_read_range(floors),
        tuple(split_names(place or ())),
        (*mismatches, Mismatch.BOTH) if mismatches else (),
    )


def _read_values(field: str, kind: type[_Code], given: str | Iterable[str]) -> tuple[_Code, ...]:
    """They are named as a result shows them, in any language."""
    codes = {label_of(field, code, Language(language)).lower(): code for language in LANGUAGES for code in kind}
    return codes_named(kind, [codes.get(name.lower(), name) for name in split_names(given)])


def _read_range(floors: str | int | None) -> tuple[int | None, int | None]:
    if floors is None:
        return None, None
    found = re.fullmatch(r"([0-9]{1,3})?(?:([-–+])([0-9]{1,3})?)?", str(floors).replace(" ", ""))
    low, high = (int(number) if number else None for number in (found.group(1, 3) if found else ("", "")))
    if not found or low is high is None or (low is not None and high is not None and low > high):
        raise BadInput("export.bad_floors", floors=floors)
    return low, high if found[2] else low


def _names_place(result: pl.DataFrame, place: str) -> pl.Expr:
    key = read_name(place, _PLACE_KINDS).key
    names = pl.concat([result["region"], result["settlement"]]).drop_nulls().unique()
    if not (alike := [name for name in names if read_name(name, _PLACE_KINDS).key == key]):
        raise BadInput("export.no_rows_in_place", place=place)
    return pl.col("region").is_in(alike) | pl.col("settlement").is_in(alike)
