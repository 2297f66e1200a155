"""Results out, whole or not at all, in the format that the file's name asks for."""

import os
import secrets
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

import polars as pl

from etazh.atomic import atomic_file, remove_partials
from etazh.errors import BadInput, EtazhError, naming
from etazh.messages import ENGLISH, Language, Message
from etazh.model.fields import Group
from etazh.tables.formulas import escape
from etazh.tables.gis import Geometry, write_geojson, write_geopackage, write_geoparquet
from etazh.tables.grid import as_text, by_position, with_names
from etazh.tables.options import PLAIN, WriteOptions
from etazh.tables.ownership import is_untouched_result, list_of_workbook
from etazh.tables.presentation import STYLES, Style, combine

CSV_ROWS_AT_ONCE = 100_000
LAYER_WRITERS = {
    ".parquet": write_geoparquet,
    ".geoparquet": write_geoparquet,
    ".geojson": write_geojson,
    ".gpkg": write_geopackage,
}
SHEET_FORMATS = (".csv", ".xlsx")
FORMATS = (*SHEET_FORMATS, *LAYER_WRITERS)


def default_output(input_path: Path) -> Path:
    """`houses.etazh.xlsx`, or `houses.txt.etazh.xlsx` where the first holds the result of `houses.csv`."""
    short, full = (input_path.with_name(f"{name}.etazh.xlsx") for name in (input_path.stem, input_path.name))
    return full if full.exists() or list_of_workbook(short) not in (None, input_path.name) else short


def check_output(
    out: Path,
    inputs: Iterable[Path] = (),
    formats: Sequence[str] = FORMATS,
    *,
    overwrite: bool = False,
    replaceable: Callable[[Path], bool] = is_untouched_result,
) -> None:
    """Refuse, before the long work, an output that could not be written or would replace something of the user's."""
    with naming(out):
        try:
            _check_writable(out, inputs, formats)
        except OSError as error:
            code = "output.cannot_write_open" if os.name == "nt" else "output.cannot_write"
            raise BadInput(code, reason=error.strerror) from None
        if not overwrite and out.exists() and out.stat().st_size and not replaceable(out):
            raise BadInput("output.exists")


def _check_writable(out: Path, inputs: Iterable[Path], formats: Sequence[str]) -> None:
    if out.is_dir():
        raise BadInput("output.is_folder")
    if out.exists() and any(path.exists() and out.samefile(path) for path in inputs):
        raise BadInput("output.is_input")
    if out.suffix.lower() not in formats:
        raise BadInput("output.unknown_format", formats=formats[:-1], last=formats[-1])
    if out.suffix.lower() == ".gpkg" and not find_spec("pyogrio"):
        raise BadInput("registers.needs_gis")
    if not out.parent.is_dir():
        raise BadInput("output.no_folder", folder=out.parent)
    if out.exists():
        if not out.is_file():
            raise BadInput("output.not_regular")
        out.open("rb+").close()  # fails while Excel has it open
    # Not `tempfile`, which on Windows takes a refusal for a clash of names, and tries others for hours.
    trial = out.resolve().with_name(f".etazh.{secrets.token_hex(4)}.trial")
    trial.open("xb").close()
    trial.unlink()


def check_result(out: Path, inputs: Iterable[Path] = (), options: WriteOptions = PLAIN) -> None:
    """`check_output`, and that the format can hold what is asked for."""
    check_output(out, inputs, overwrite=options.overwrite)
    if Group.FOOTPRINT in options.groups and out.suffix.lower() not in LAYER_WRITERS:
        raise BadInput("output.no_outlines", formats=list(LAYER_WRITERS))


def write_result(
    own: pl.DataFrame,
    result: pl.DataFrame,
    out: Path,
    summary: Sequence[tuple[Message, object]] = (),
    options: WriteOptions = PLAIN,
    list_file: str | None = None,
    outlines: pl.Series | None = None,
) -> None:
    """`summary` and the name of the list's file go on a sheet of their own in XLSX. `outlines` are WKB."""
    check_output(out, overwrite=options.overwrite)  # again, since a run may take a night
    frame = combine(own, result, options.language, options.columns)
    with _output_file(out, FORMATS) as partial:
        if write_layer := LAYER_WRITERS.get(out.suffix.lower()):
            write_layer(frame, Geometry(result["lat"], result["lon"], outlines), partial)
        elif out.suffix.lower() == ".csv":
            _write_csv(frame, partial, options.language)
        else:
            from etazh.tables.xlsx import write_xlsx

            lines = [*([(Message("output.list_file"), list_file)] if list_file else []), *summary]
            write_xlsx(
                frame,
                partial,
                options.language,
                result.select("status", "floors") if "status" in result else None,
                lines,
            )


def write_sheet(frame: pl.DataFrame, out: Path, language: Language = ENGLISH) -> None:
    """Any frame as CSV or XLSX in which no cell is a formula, with the language's numbers and dates."""
    with _output_file(out, SHEET_FORMATS) as partial:
        if out.suffix.lower() == ".csv":
            _write_csv(frame, partial, language)
        else:
            from etazh.tables.xlsx import write_xlsx

            write_xlsx(frame, partial, language)


@contextmanager
def _output_file(out: Path, formats: Sequence[str]) -> Iterator[Path]:
    check_output(out, (), formats, overwrite=True)
    remove_partials(out.resolve())
    try:
        with atomic_file(out.resolve()) as partial:
            yield partial
    except BaseException as error:
        # On a full disk the Parquet writer raises its own error, and the XLSX writer a Rust panic.
        if not isinstance(error, OSError | pl.exceptions.ComputeError) and type(error).__name__ != "PanicException":
            raise
        reason = Message("output.cannot_write", reason=getattr(error, "strerror", None) or str(error))
        raise EtazhError("common.about", subject=out, message=reason) from None


def _write_csv(frame: pl.DataFrame, path: Path, language: Language) -> None:
    style = STYLES[language.code]
    cells = with_names(pl.DataFrame([_for_csv(column, style) for column in by_position(frame)]), frame.columns)
    with path.open("wb") as file:
        for start in range(0, max(cells.height, 1), CSV_ROWS_AT_ONCE):
            escape(cells.slice(start, CSV_ROWS_AT_ONCE), style.delimiter).write_csv(
                file,
                include_bom=not start,
                include_header=not start,
                separator=style.delimiter,
                decimal_comma=style.decimal_comma,
            )


def _for_csv(column: pl.Series, style: Style) -> pl.Series:
    if column.dtype in (pl.Date, pl.Datetime) and not getattr(column.dtype, "time_zone", None):
        return column.dt.to_string(style.date if column.dtype == pl.Date else f"{style.date} %H:%M:%S%.f")
    return column if column.dtype.is_numeric() else as_text(column)
