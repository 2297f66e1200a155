"""A sheet under its header: named columns, and the rows of data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import polars as pl

from etazh.messages import Message
from etazh.tables import limits
from etazh.tables.formulas import unescape
from etazh.tables.grid import Dialect, Grid, MergedRange, Row, as_text, by_position, is_filled, with_names
from etazh.tables.headers import find_header
from etazh.tables.options import ReadOptions
from etazh.tables.results import is_result
from etazh.tables.vocabulary import header_role


@dataclass(frozen=True)
class Sheet:
    name: str | None
    header_row: int | None  # from 1; 0 if there is no header; None for a frame, whose columns have names
    header: Row  # as written
    names: list[str]  # distinct, and none blank
    cells: pl.DataFrame  # named by position; text, unless it came from a frame
    dtypes: Mapping[int, pl.DataType] = field(default_factory=dict)  # what a workbook's columns held
    merged: tuple[MergedRange, ...] = ()
    dialect: Dialect | None = None
    overflow: pl.Series | None = None  # true for rows with cells beyond the header
    remarks: tuple[Message, ...] = ()

    def used(self) -> list[int]:
        """The columns that have a name or a value."""
        return [place for place, column in enumerate(self.cells) if self.header[place] is not None or column.count()]

    def text(self, place: int) -> pl.Series:
        """A column as the user sees it, where a merged cell stands in each of its rows."""
        column = as_text(self.cells.to_series(place))
        spans = [span for span in self.merged if span.column == place and 0 <= span.top < len(column) - 1]
        pairs = [(row, span.top) for span in spans for row in range(span.top + 1, min(span.bottom + 1, len(column)))]
        if pairs:
            rows, tops = zip(*pairs, strict=True)
            column = column.clone().scatter(rows, column.gather(list(tops)))
        return column


def sheet_of_frame(frame: pl.DataFrame) -> Sheet:
    limits.check_shape(frame.height, frame.width)
    return Sheet(None, None, tuple(frame.columns), frame.columns, by_position(frame))


def sheet_of_grid(grid: Grid, options: ReadOptions) -> Sheet:
    header = find_header(grid, options.header_row)
    cells = _without_blank_end(grid.cells.slice(header.start))
    written = tuple(name if name and name.strip() else None for name in header.names)
    sheet = Sheet(
        name=grid.sheet,
        header_row=0 if header.row is None else header.row + 1,
        header=written,
        names=_distinct_names(written),
        cells=cells,
        dtypes={place: typed.dtype for place, typed in grid.typed.items() if typed.start <= header.start},
        merged=tuple(
            MergedRange(span.column, span.top - header.start, span.bottom - header.start) for span in grid.merged
        ),
        dialect=grid.dialect,
        remarks=(*grid.remarks, *header.remarks),
    )
    if grid.dialect is None or cells.is_empty():
        return sheet
    widths = grid.dialect.widths
    width = _usual_width(grid.cells, grid.dialect) if header.row is None else widths[header.row]
    if width < cells.width:
        sheet = _fit_to_width(sheet, width, widths.slice(header.start, cells.height))
    return unescape_sheet(sheet) if is_result(sheet.names) else sheet


def unescape_sheet(sheet: Sheet) -> Sheet:
    if sheet.dialect is None:
        return sheet
    frame = unescape(with_names(sheet.cells, sheet.names), sheet.dialect.delimiter or ",")
    return replace(sheet, names=frame.columns, cells=by_position(frame))


def _without_blank_end(cells: pl.DataFrame) -> pl.DataFrame:
    if cells.is_empty() or any(cell and cell.strip() for cell in cells.row(-1)):
        return cells
    filled = cells.select(pl.any_horizontal(is_filled(pl.all()))).to_series().arg_true()
    return cells.head(filled[-1] + 1 if len(filled) else 0)


def _distinct_names(header: Row) -> list[str]:
    taken, names = set(header), []
    for place, written in enumerate(header, 1):
        name = written or f"column_{place}"
        if written is None or written in names:
            while name in taken:
                name += f"_{place}"
            taken.add(name)
        names.append(name)
    return names


def _usual_width(cells: pl.DataFrame, dialect: Dialect) -> int:
    """The width of a table with no header, where a comma before a space parts no cells."""
    widths = dialect.widths
    if dialect.delimiter == "," and cells.width > 1:
        widths = widths - cells.select(pl.sum_horizontal(pl.exclude("0").str.starts_with(" "))).to_series()
    return int(widths.mode().sort()[-1])


def _fit_to_width(sheet: Sheet, width: int, widths: pl.Series) -> Sheet:
    """Put back together the cells that an unquoted comma tore apart, where there is one way to do it."""
    beyond = pl.any_horizontal(is_filled(pl.nth(range(width, sheet.cells.width))))
    overflow = sheet.cells.select(beyond).to_series()
    if sheet.dialect is None or sheet.dialect.delimiter != "," or not overflow.any():
        return replace(sheet, overflow=overflow)
    last = header_role(sheet.header[width - 1])
    ends_in_address = width == 1 or (last is not None and last.name == "address")
    rows = overflow.arg_true()
    mended = {
        at: fitted
        for at, row, written in zip(rows, sheet.cells[rows].iter_rows(), widths.gather(rows), strict=True)
        if (fitted := _rejoin_cells([cell or "" for cell in row[:written]], width, ends_in_address=ends_in_address))
    }
    if not mended:
        return replace(sheet, overflow=overflow)
    rows = pl.Series(list(mended))
    columns = [
        column.clone().scatter(
            rows, pl.Series([row[place] or None if place < width else None for row in mended.values()], dtype=pl.String)
        )
        for place, column in enumerate(sheet.cells)
    ]
    remark = Message("tables.rejoined_rows", rows=len(mended))
    return replace(
        sheet, cells=pl.DataFrame(columns), overflow=overflow.scatter(rows, False), remarks=(*sheet.remarks, remark)
    )


def _rejoin_cells(cells: Sequence[str], width: int, *, ends_in_address: bool) -> list[str] | None:
    joined = [cells[0]]
    for cell in cells[1:]:
        if cell.startswith(" "):
            joined[-1] += f",{cell}"
        else:
            joined.append(cell)
    if len(joined) == width:
        return joined
    if ends_in_address and "," not in cells[width - 1]:
        return [*cells[: width - 1], ",".join(cells[width - 1 :])]
    return None
