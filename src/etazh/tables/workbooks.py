"""XLSX, XLS, XLSB and ODS."""

import datetime
import io
import zipfile
from collections.abc import Sequence
from itertools import islice

import polars as pl
import python_calamine as calamine

from etazh.errors import BadInput
from etazh.tables import limits
from etazh.tables.extents import check_xlsx_sheet, ods_merges
from etazh.tables.grid import Grid, MergedRange, TypedRange, positions

CELLS_AT_ONCE = 500_000
LEAST_CELL_BYTES = 6  # what a cell takes in an XLS or XLSB file
NUMBER, DATE, MOMENT, FLAG = pl.Float64(), pl.Date(), pl.Datetime("us"), pl.Boolean()
DTYPES: dict[type, pl.DataType] = {
    float: NUMBER,
    int: NUMBER,
    datetime.date: DATE,
    datetime.datetime: MOMENT,
    bool: FLAG,
}


class Workbook:
    def __init__(self, data: bytes, archive: zipfile.ZipFile | None) -> None:
        """`archive` is the same file, opened, in every format but XLS."""
        self._archive = archive
        size = sum(entry.file_size for entry in archive.infolist()) if archive else len(data)
        self._most_cells = size // LEAST_CELL_BYTES
        self._ods_merges = ods_merges(archive) if archive and "content.xml" in archive.namelist() else None
        try:
            self._book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(data))
        except calamine.CalamineError as error:
            raise BadInput("tables.damaged_workbook", reason=str(error)) from None
        sheets = [sheet for sheet in self._book.sheets_metadata if sheet.typ == calamine.SheetTypeEnum.WorkSheet]
        self.sheets = [sheet.name for sheet in sheets]
        self.hidden = [sheet.name for sheet in sheets if sheet.visible != calamine.SheetVisibleEnum.Visible]

    def grid(self, name: str) -> Grid:
        if self._archive:
            check_xlsx_sheet(self._archive, name)
        try:
            sheet = self._book.get_sheet_by_name(name, load_merged_cells=self._ods_merges is None)
        except calamine.CalamineError as error:
            raise BadInput("tables.damaged_sheet", sheet=name, reason=str(error)) from None
        if sheet.start is None or sheet.end is None:
            return Grid(pl.DataFrame(), name)
        height, width, margin = sheet.end[0] + 1, sheet.end[1] + 1, sheet.start[1]
        limits.check_extent(height, width, self._most_cells)

        columns = [_Column() for _ in range(margin, width)]
        rows = sheet.iter_rows(preserve_errors=True, empty_as_none=True)
        while chunk := list(islice(rows, CELLS_AT_ONCE // width)):
            for column, values in zip(columns, zip(*chunk, strict=True), strict=True):
                column.extend(values)
        blank = pl.repeat(None, len(columns[0].text), dtype=pl.String, eager=True)
        texts = [blank] * margin + [column.text.rechunk() if column.text.count() else blank for column in columns]
        if self._ods_merges is None:
            merged = [MergedRange(left, top, bottom) for (top, left), (bottom, _) in sheet.merged_cell_ranges]
        else:
            merged = self._ods_merges.get(name, [])
        return Grid(
            pl.DataFrame(dict(zip(positions(width), texts, strict=True))),
            name,
            typed={place: column.typed for place, column in enumerate(columns, margin) if column.typed},
            merged=tuple(span for span in merged if span.bottom > span.top),
        )


class _Column:
    """Gathers a column as text, and notes the run of numbers or dates that it ends in."""

    def __init__(self) -> None:
        self.text = pl.Series(dtype=pl.String)
        self.typed: TypedRange | None = None
        self._start = 0

    def extend(self, values: Sequence[object]) -> None:
        kinds = set(map(type, values)) - {type(None)}
        if kinds == {str}:
            last = next(row for row in range(len(values), 0, -1) if values[row - 1] is not None)
            self.typed, self._start = None, len(self.text) + last
        elif kinds:
            if len(kinds) > 1 or self.typed is None or DTYPES.get(kinds.pop()) != self.typed.dtype:
                self._track_type(values)
            values = [value if value is None or type(value) is str else _cell_text(value) for value in values]
        self.text.append(pl.Series(values, dtype=pl.String))

    def _track_type(self, values: Sequence[object]) -> None:
        dtype = self.typed.dtype if self.typed else None
        for row, value in enumerate(values, len(self.text)):
            if value is None:
                continue
            kind = DTYPES.get(type(value))
            if kind is None:
                dtype, self._start = None, row + 1
            elif dtype is None:
                dtype = kind
            elif kind is not dtype and {kind, dtype} == {DATE, MOMENT}:
                dtype = MOMENT
            elif kind is not dtype:
                dtype, self._start = kind, row
        self.typed = TypedRange(self._start, dtype) if dtype else None


def _cell_text(value: object) -> str:
    if isinstance(value, float):
        return str(value).removesuffix(".0")
    return value.value if isinstance(value, calamine.CellError) else str(value)


def restore(text: pl.Series, dtype: pl.DataType) -> pl.Series:
    """The numbers, dates or flags that a column of a workbook held."""
    if dtype == FLAG:
        return text == "True"
    if dtype == DATE:
        return text.str.to_date("%Y-%m-%d")
    if dtype == MOMENT:
        return text.str.replace(r"^[\d-]+$", "$0 00:00:00").str.to_datetime("%Y-%m-%d %H:%M:%S%.f", time_unit="us")
    whole = text.cast(pl.Int64, strict=False)
    return whole if whole.null_count() == text.null_count() else text.cast(pl.Float64)
