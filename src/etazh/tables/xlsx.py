"""A workbook that opens ready to use.

XlsxWriter is the better known library, but it takes ten times as long over the cells, which would make a whole run
about three times slower. `rustpy-xlsxwriter` is young, so its version is capped.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import polars as pl
from rustpy_xlsxwriter import Format, write_worksheets

from etazh.messages import ENGLISH, Language, Message
from etazh.model.sources import OSM_CREDIT
from etazh.model.status import Status
from etazh.tables import limits
from etazh.tables.grid import as_text, by_position, with_names
from etazh.tables.opening import ROWS_SHEET
from etazh.tables.presentation import STYLES, legend

SHEET_ROWS = 1_048_575  # Excel's limit, less the header; further rows go on further sheets
EXACT_DIGITS = 15
NARROWEST, WIDEST = 8, 50
AMBER, GREY, RED = "#FFF2CC", "#EDEDED", "#F8D7DA"
TINTS = {
    Status.PROBABLE: AMBER,
    Status.AMBIGUOUS: AMBER,
    Status.STREET: GREY,
    Status.SETTLEMENT: GREY,
    Status.PENDING: GREY,
    Status.NOT_FOUND: RED,
    Status.INVALID: RED,
}
TINT_MEANINGS = {
    AMBER: (Message("output.amber_rows"), Message("output.amber_means")),
    GREY: (Message("output.grey_rows"), Message("output.grey_means")),
    RED: (Message("output.red_rows"), Message("output.red_means")),
}
NOTE_WIDTHS = (35.0, 90.0)
Lines = Sequence[tuple[object, object]]  # labels and values, which may be messages


def write_xlsx(
    frame: pl.DataFrame,
    path: Path,
    language: Language,
    answers: pl.DataFrame | None = None,
    summary: Lines | None = None,
) -> None:
    """With `answers`, each row's status and floors, doubtful rows are tinted. A `summary` follows, with the legend."""
    frame = with_names(pl.DataFrame([_storable(column) for column in by_position(frame)]), frame.columns)
    starts = {
        f"{ROWS_SHEET} {start // SHEET_ROWS + 1}" if start else ROWS_SHEET: start
        for start in range(0, max(frame.height, 1), SHEET_ROWS)
    }
    sheets: list[tuple[str, Any]] = [(name, frame.slice(start, SHEET_ROWS)) for name, start in starts.items()]
    widths = {name: list(map(_width, part)) for name, part in sheets}
    date = STYLES[language.code].workbook_date
    dates = {
        name: Format().set_num_format(date if dtype == pl.Date else f"{date} hh:mm:ss")
        for name, dtype in frame.schema.items()
        if dtype in (pl.Date, pl.Datetime)
    }
    tints = {}
    if answers is not None:
        tints = {name: _tints(answers.slice(start, SHEET_ROWS)) for name, start in starts.items()}
    if summary is not None:
        meanings = [*(TINT_MEANINGS.values() if tints else ()), *legend(frame.columns, language)]
        for name, rows in _note_sheets(summary, meanings, language).items():
            sheets.append((name, rows))
            widths[name] = list(NOTE_WIDTHS)
    texts = [name for name, dtype in frame.schema.items() if dtype == pl.String]
    write_worksheets(
        sheets,
        str(path),
        freeze_panes={name: {"row": 1, "col": 0} for name in starts},
        autofilter=dict.fromkeys(starts, True),
        header_format={"general": Format().set_bold().set_background_color("#DDE5F0")},
        column_widths=dict(widths),
        column_formats=dict.fromkeys(starts, dates),
        row_formats=tints,
        ignore_errors=dict.fromkeys(starts, texts),
    )


def _note_sheets(summary: Lines, meanings: Lines, language: Language) -> dict[str, list[dict[str, object]]]:
    def rows(label_header: str, value_header: str, lines: Lines) -> list[dict[str, object]]:
        return [
            {label_header: _note_cell(label, language), value_header: _note_cell(value, language)}
            for label, value in lines
        ]

    summary = [*summary, (Message("output.map_data"), OSM_CREDIT)]
    name, headers = (
        language.text("output.summary_sheet"),
        (language.text("output.summary"), language.text("output.value")),
    )
    if language.code == ENGLISH.code:  # scripts read the English workbook, and know it by its sheets
        return {name: rows(*headers, [*summary, *meanings])}
    explained = rows(language.text("output.legend"), language.text("output.meaning"), meanings)
    return {name: rows(*headers, summary), language.text("output.legend_sheet"): explained}


def _storable(column: pl.Series) -> pl.Series:
    """Numbers and dates stay as they are where a cell can hold them exactly. All else is text."""
    dtype = column.dtype
    if dtype.is_integer():
        exact = (column.cast(pl.Float64).abs() < 10**EXACT_DIGITS).all()
        column = column.cast(pl.Int64) if exact else column
    elif dtype.is_decimal():
        exact = (as_text(column).str.count_matches(r"\d") <= EXACT_DIGITS).all()
        column = column.cast(pl.Float64) if exact else column
    elif dtype in (pl.Date, pl.Datetime):
        exact = not getattr(dtype, "time_zone", None) and column.dt.year().is_between(1900, 9999).all()
    else:
        exact = dtype.is_float() or dtype == pl.Boolean
    if exact:
        return column
    column = as_text(column)
    too_long = (column.str.len_bytes() > limits.CELL_CHARACTERS).any()
    return column.str.slice(0, limits.CELL_CHARACTERS) if too_long else column


def _width(column: pl.Series) -> float:
    """Room for the header with its filter button, and for nearly all the cells."""
    filled = column.alias("").drop_nulls()
    lengths = as_text(filled.gather_every(len(filled) // 1000 + 1)).str.len_chars()
    return min(WIDEST, max(NARROWEST, len(column.name) + 4, (lengths.quantile(0.95) or 0) + 2))


def _tints(answers: pl.DataFrame) -> dict[int, Format]:
    colour = pl.col("status").replace_strict(list(map(str, TINTS)), list(TINTS.values()), default=None)
    # A register may state the floors of a house that nothing locates.
    colours = answers.select(
        pl.when(colour == RED, pl.col("floors").is_not_null()).then(pl.lit(GREY)).otherwise(colour)
    )
    tints: dict[int, Format] = {}
    for one in TINT_MEANINGS:
        tints |= dict.fromkeys((colours.to_series() == one).arg_true() + 1, Format().set_background_color(one))
    return tints


def _note_cell(value: object, language: Language) -> object:
    if value is None or isinstance(value, int | float):
        return value
    return language.format_field(value, "")[: limits.CELL_CHARACTERS]
