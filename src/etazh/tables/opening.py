"""From a path to sheets. The kind of a file is told by its content, since names often lie."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

import polars as pl

from etazh.errors import BadInput
from etazh.messages import LANGUAGES, Language, Message
from etazh.tables import limits
from etazh.tables.delimited import read_delimited
from etazh.tables.grid import Grid
from etazh.tables.options import ReadOptions
from etazh.tables.vocabulary import pick

ZIP, OLE, PARQUET = b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1"
GEOJSON = re.compile(rb'(?s)(?:\xef\xbb\xbf)?\s*\{.*?"type"\s*:\s*"Feature')
GEOPACKAGE_OR_SHAPEFILE = re.compile(rb"(?s)SQLite format 3\0.{52}GP|\0\0\x27\x0a\0{20}")
PACKED_TABLES = {".csv", ".tsv", ".xlsx", ".xls", ".ods"}
ROWS_SHEET = "etazh"


def is_rows_sheet(name: str) -> bool:
    """Whether a sheet has the name of a result's, or of one that goes on with its rows."""
    return re.fullmatch(rf"{ROWS_SHEET}( \d+)?", name) is not None


def note_sheets() -> set[str]:
    """The names of the sheets that a result has beside its rows."""
    sheets = Message("output.summary_sheet"), Message("output.legend_sheet")
    return {Language(code).word(sheet) for code in LANGUAGES for sheet in sheets}


def open_sheets(path: Path, options: ReadOptions) -> Iterator[Grid | pl.DataFrame]:
    """The sheets that `options` asks for, else the visible ones. Parquet and GIS layers give a frame."""
    try:
        limits.check_size(path.stat().st_size)
        with path.open("rb") as file:
            data = file.read() if path.is_file() else file.read(limits.FILE_BYTES + 1)
    except FileNotFoundError:
        raise BadInput("tables.no_file") from None
    except OSError as error:
        raise BadInput("tables.unreadable", reason=error.strerror) from None
    limits.check_size(len(data))
    if not data or data.isspace():
        raise BadInput("tables.empty_file")
    if data.startswith(PARQUET):
        return iter([_parquet(data)])
    if GEOJSON.match(data):
        from etazh.tables.given import read_geojson

        return iter([read_geojson(data)])
    if GEOPACKAGE_OR_SHAPEFILE.match(data):
        from etazh.tables.given import read_feature_list

        return iter([read_feature_list(path)])
    return _sheets(data, options, None)


def sheet_names(path: Path) -> list[str]:
    """A workbook's sheets, without reading them; none for any other file."""
    import python_calamine as calamine

    try:
        with path.open("rb") as file:
            is_workbook = file.read(len(ZIP)) in (ZIP, OLE)
        return calamine.CalamineWorkbook.from_path(path).sheet_names if is_workbook else []
    except (OSError, calamine.CalamineError):
        return []


def _sheets(data: bytes, options: ReadOptions, member: str | None) -> Iterator[Grid]:
    if data.startswith(OLE):
        yield from _workbook(data, options, None)
    elif not data.startswith(ZIP):
        yield read_delimited(data, options, member)
    else:
        try:
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                limits.check_packing(len(data), sum(entry.file_size for entry in archive.infolist()))
                names = archive.namelist()
                if "content.xml" in names or "[Content_Types].xml" in names:
                    yield from _workbook(data, options, archive)
                    return
                name = _packed_table(names, nested=member is not None)
                limits.check_size(archive.getinfo(name).file_size)
                data = archive.read(name)
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
            raise BadInput("tables.damaged_archive", reason=str(error)) from None
        yield from _sheets(data, options, name)


def _packed_table(names: Sequence[str], *, nested: bool) -> str:
    paths = map(PurePosixPath, names)
    tables = [str(path) for path in paths if path.suffix.lower() in PACKED_TABLES and not path.name.startswith(".")]
    if nested or len(tables) != 1:
        raise BadInput("tables.not_one_table", tables=len(tables))
    return tables[0]


def _workbook(data: bytes, options: ReadOptions, archive: zipfile.ZipFile | None) -> Iterator[Grid]:
    from etazh.tables.workbooks import Workbook

    book = Workbook(data, archive)
    if options.sheet is not None:
        yield book.grid(book.sheets[pick(options.sheet, book.sheets, "sheet")])
        return
    for name in book.sheets:
        if name not in note_sheets():
            yield Grid(pl.DataFrame(), name, hidden=True) if name in book.hidden else book.grid(name)


def _parquet(data: bytes) -> pl.DataFrame:
    try:
        scan = pl.scan_parquet(io.BytesIO(data))
        limits.check_shape(scan.select(pl.len()).collect().item(), scan.collect_schema().len())
        return scan.collect()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise BadInput("tables.damaged_parquet", reason=" ".join(str(error).split())) from None
