"""Whether an existing file is etazh's own output, which may be replaced unasked. None is read whole to tell."""

import codecs
import csv
import io
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from etazh.messages import LANGUAGES, Language
from etazh.model.sources import SOURCES
from etazh.tables.gis import GEOJSON_OPENING, LAYER
from etazh.tables.opening import is_rows_sheet, note_sheets
from etazh.tables.results import SEVERAL, fields_named, origin_header, unprefixed

HEADER_BYTES = 1_000_000
WRITER_VERSION = "12.0000"  # the version of Excel that the writer gives as its own
UNREADABLE = (OSError, UnicodeError, csv.Error, pl.exceptions.PolarsError)


def is_untouched_result(path: Path) -> bool:
    try:
        match path.suffix.lower():
            case ".xlsx":
                return _is_untouched_workbook(path)
            case ".gpkg":
                return _is_untouched_geopackage(path)
            case ".parquet" | ".geoparquet":
                return _is_result_parquet(path)
            case ".geojson":
                with path.open("rb") as file:
                    return file.read(len(GEOJSON_OPENING)) == GEOJSON_OPENING
            case _:
                return _is_result_csv(path)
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
            names = note_sheets().intersection(book.sheet_names)
            rows = [row for name in names for row in book.get_sheet_by_name(name, load_merged_cells=False).to_python()]
    except (OSError, calamine.CalamineError):
        return None
    return next((str(row[1]) for row in rows if row[1:] and row[0] in labels), None)


def _last_fields(names: Sequence[str]) -> set[str]:
    """The fields of ours that no column of the user's follows."""
    fields = set()
    for language in map(Language, LANGUAGES):
        named, place = fields_named(names, language), len(names) - 1
        if names and unprefixed(names[-1]) == origin_header(language):
            place -= 1
        while place in named:
            fields.add(named[place])
            place -= 1
    return fields


def _is_result_csv(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(HEADER_BYTES)
    # A spreadsheet that saves the file drops the byte order mark or ends its lines as Windows does.
    if not start.startswith(codecs.BOM_UTF8) or start.partition(b"\n")[0].endswith(b"\r"):
        return False
    top = start.decode("utf-8-sig", "replace")
    headers = (next(csv.reader(io.StringIO(top, newline=""), delimiter=delimiter), []) for delimiter in ",;")
    fields = {field for header in headers for field in _last_fields(header)}
    # A result whose columns were chosen may have no other column of ours than the credit.
    credited = any(source.credit in top for source in SOURCES.values() if source.credit)
    return "attribution" in fields and (credited or len(fields) >= SEVERAL)


def _is_result_parquet(path: Path) -> bool:
    with path.open("rb") as file:
        if LAYER in pl.read_parquet_metadata(file):
            return True
        file.seek(0)
        return {"status", "attribution"} <= _last_fields(list(pl.read_parquet_schema(file)))


def _is_untouched_geopackage(path: Path) -> bool:
    import pyogrio

    try:
        layers = [name for name, _ in pyogrio.list_layers(path)]
        return layers == [LAYER] and "attribution" in _last_fields(list(pyogrio.read_info(path)["fields"]))
    except pyogrio.errors.DataSourceError:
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
    only_ours = all(map(is_rows_sheet, sheets - note_sheets()))
    return only_ours and bool(sheets & note_sheets()) and as_written
