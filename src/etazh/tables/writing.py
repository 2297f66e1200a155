"""Results out, whole or not at all, in the format that the file's name asks for."""

import os
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from etazh.atomic import atomic_file, remove_partials
from etazh.errors import BadInput, EtazhError
from etazh.tables.geojson import write_geojson
from etazh.tables.grid import as_text, by_position, renamed
from etazh.tables.results import escape, result_name

CSV_ROWS_AT_ONCE = 100_000
FORMATS = (".csv", ".xlsx", ".parquet", ".geojson")


def default_output(input_path: Path) -> Path:
    return input_path.with_name(f"{input_path.stem}.etazh.xlsx")


def check_output(out: Path, inputs: Iterable[Path] = (), formats: Sequence[str] = FORMATS) -> None:
    """Refuse, before the long work, an output that could not be written or would replace an input."""
    try:
        if out.is_dir():
            raise BadInput(f"{out}: the output is a folder; name a file")
        if out.exists() and any(path.exists() and out.samefile(path) for path in inputs):
            raise BadInput(f"{out}: the output would replace an input; name another file with -o")
        if out.suffix.lower() not in formats:
            raise BadInput(f"{out}: the output's name must end in {', '.join(formats[:-1])} or {formats[-1]}")
        if not out.parent.is_dir():
            raise BadInput(f"{out}: there is no folder {out.parent}")
        if out.exists():
            if not out.is_file():
                raise BadInput(f"{out}: the output is not a regular file")
            out.open("rb+").close()  # fails while Excel has it open
        tempfile.TemporaryFile(dir=out.resolve().parent).close()
    except OSError as error:
        advice = "; close it if a spreadsheet has it open" if os.name == "nt" else ""
        raise BadInput(f"{out}: cannot write the output: {error.strerror}{advice}") from None


def combine(own: pl.DataFrame, result: pl.DataFrame) -> pl.DataFrame:
    """The list's own columns, then the result's, which give way where the names clash."""
    return own.hstack(renamed(result, [result_name(name, own.columns) for name in result.columns]))


def write_result(
    own: pl.DataFrame, result: pl.DataFrame, out: Path, summary: Sequence[tuple[str, object]] = ()
) -> None:
    """`summary` goes on a sheet of its own in XLSX."""
    frame = combine(own, result)
    with _writing(out, FORMATS) as partial:
        match out.suffix.lower():
            case ".csv":
                _write_csv(frame, partial)
            case ".parquet":
                frame.write_parquet(partial)
            case ".geojson":
                write_geojson(frame, result["lat"], result["lon"], partial)
            case _:
                from etazh.tables.xlsx import write_xlsx

                write_xlsx(frame, partial, result["status"], summary)


def write_sheet(frame: pl.DataFrame, out: Path) -> None:
    """Any frame as CSV or XLSX in which no cell is a formula."""
    with _writing(out, FORMATS[:2]) as partial:
        if out.suffix.lower() == ".csv":
            _write_csv(frame, partial)
        else:
            from etazh.tables.xlsx import write_xlsx

            write_xlsx(frame, partial)


@contextmanager
def _writing(out: Path, formats: Sequence[str]) -> Iterator[Path]:
    check_output(out, (), formats)
    remove_partials(out.resolve())
    try:
        with atomic_file(out.resolve()) as partial:
            yield partial
    except BaseException as error:
        # On a full disk the Parquet writer raises its own error, and the XLSX writer a Rust panic.
        if not isinstance(error, OSError | pl.exceptions.ComputeError) and type(error).__name__ != "PanicException":
            raise
        raise EtazhError(f"{out}: cannot write the output: {getattr(error, 'strerror', None) or error}") from None


def _write_csv(frame: pl.DataFrame, path: Path) -> None:
    flat = [column if column.dtype.is_numeric() else as_text(column) for column in by_position(frame)]
    with path.open("wb") as file:
        cells = renamed(pl.DataFrame(flat), frame.columns)
        for start in range(0, max(cells.height, 1), CSV_ROWS_AT_ONCE):
            escape(cells.slice(start, CSV_ROWS_AT_ONCE)).write_csv(
                file, include_bom=not start, include_header=not start
            )
