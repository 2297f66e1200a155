"""A sheet's cells as text, before anything is known of its header."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import polars as pl

from etazh.errors import BadInput
from etazh.messages import Message
from etazh.tables import limits

Row = tuple[str | None, ...]


@dataclass(frozen=True)
class TypedRange:
    """From row `start` down, a workbook's column holds nothing but values of `dtype`."""

    start: int
    dtype: pl.DataType


@dataclass(frozen=True)
class MergedRange:
    """Rows `top` to `bottom` of a column show the value of the first."""

    column: int
    top: int
    bottom: int


@dataclass(frozen=True)
class Dialect:
    """How a text file was read."""

    encoding: str
    delimiter: str | None  # None where each line is one cell
    widths: pl.Series  # the number of cells written in each row


@dataclass(frozen=True)
class Grid:
    cells: pl.DataFrame  # text; columns are named by position, so no header is ever taken for a pattern
    sheet: str | None = None
    dialect: Dialect | None = None
    typed: Mapping[int, TypedRange] = field(default_factory=dict)
    merged: tuple[MergedRange, ...] = ()
    remarks: tuple[Message, ...] = ()
    hidden: bool = False  # the sheet is hidden, so its cells were left unread

    def __post_init__(self) -> None:
        for place, column in enumerate(self.cells):
            if not (column.str.len_bytes() > limits.CELL_CHARACTERS).any():
                continue
            for row in (column.str.len_chars() > limits.CELL_CHARACTERS).arg_true().head(1):
                raise BadInput("tables.long_cell", row=row + 1, column=place + 1, limit=limits.CELL_CHARACTERS)


def positions(width: int) -> list[str]:
    return [str(place) for place in range(width)]


def with_names(frame: pl.DataFrame, names: list[str]) -> pl.DataFrame:
    frame = frame.clone()
    frame.columns = names
    return frame


def by_position(frame: pl.DataFrame) -> pl.DataFrame:
    return with_names(frame, positions(frame.width))


def is_filled(text: pl.Expr) -> pl.Expr:
    return text.str.contains(r"\S").fill_null(False)


def as_text(column: pl.Series) -> pl.Series:
    """Any column as a spreadsheet would show it."""
    if column.dtype.is_float():
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if column.dtype == pl.Datetime:
        return column.cast(pl.String).str.replace(r"\.0+(\+|-|$)", "$1")
    if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary, pl.Duration):
        return pl.Series(column.name, [None if value is None else str(value) for value in column.to_list()], pl.String)
    return column.cast(pl.String)
