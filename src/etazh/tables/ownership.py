"""Whether an existing file is etazh's own output, which may be replaced unasked. None is read whole to tell."""

import csv
import re
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from etazh.messages import LANGUAGES, Language
from etazh.tables.geojson import OPENING
from etazh.tables.opening import ROWS_SHEET, note_sheets
from etazh.tables.results import fields_named

HEADER_BYTES = 1_000_000
WRITER_VERSION = "12.0000"  # the version of Excel that the writer gives as its own
UNREADABLE = (OSError, UnicodeError, csv.Error, pl.exceptions.PolarsError)


def is_untouched_result(path: Path) -> bool:
    try:
        match path.suffix.lower():
            case ".xlsx":
                return _is_untouched_workbook(path)
            case ".parquet":
                with path.open("rb") as file:
                    return _ends_in_result(list(pl.read_parquet_schema(file)))
            case ".geojson":
                with path.open("rb") as file:
                    return file.read(len(OPENING)) == OPENING
            case _:
                with path.open("rb") as file:
                    lines = file.read(HEADER_BYTES).decode("utf-8-sig", "replace").splitlines(keepends=True)
                return any(_ends_in_result(next(csv.reader(lines, delimiter=one), [])) for one in ",;")
    except UNREADABLE:
        return False


def list_of_workbook(path: Path) -> str | None:
    """The name of the file whose result a workbook holds, where its summary says so."""
    if not path.is_file():
        return None
    import python_calamine as calamine

    labels = {Language(code).text("output.list_file") for code in LANGUAGES}
    try:
        with calamine.CalamineWorkbook.from_path(path) as book:
            sheets = [
                book.get_sheet_by_name(name, load_merged_cells=False) for name in note_sheets() & {*book.sheet_names}
            ]
            return next(
                (str(row[1]) for sheet in sheets for row in sheet.to_python() if row[1:] and row[0] in labels), None
            )
    except (OSError, calamine.CalamineError):
        return None


def _ends_in_result(names: Sequence[str]) -> bool:
    """Every result has its status and its credit, and no column of the user's follows ours."""
    for code in LANGUAGES:
        named, ours = fields_named(names, Language(code)), []
        while (place := len(names) - len(ours) - 1) in named:
            ours.append(named[place])
        if {"status", "attribution"} <= set(ours):
            return True
    return False


def _is_untouched_workbook(path: Path) -> bool:
    """A spreadsheet that saves a workbook records when it did, or its own version."""
    import python_calamine as calamine

    try:
        with calamine.CalamineWorkbook.from_path(path) as book:
            sheets, properties = set(book.sheet_names), book.workbook_properties
    except calamine.CalamineError:
        return False
    as_written = properties.created == properties.modified and properties.app_version == WRITER_VERSION
    only_ours = all(re.fullmatch(rf"{ROWS_SHEET}( \d+)?", name) for name in sheets - note_sheets())
    return only_ours and bool(sheets & note_sheets()) and as_written
