"""How result columns sit beside a list's own, on the way out and when a result comes back as input."""

from collections.abc import Callable, Sequence

import polars as pl

from etazh.model.frames import RESULT
from etazh.tables.grid import by_position, renamed

PREFIX = "etazh_"
# Names that no list has by chance.
TELLTALES = ("point_source", "floors_source", "floors_low", "floors_high", "floors_best", "floors_basis", "osm_tags")
# A spreadsheet runs these as formulas, unless the cell is a plain number or a lone dash.
FORMULA, HARMLESS = r"^'*(\s*[=+\-@]|[\t\r])", r"^'*\s*([+-]?\d+([.,]\d+)?(e[+-]?\d+)?|[+-]+)$"


def result_name(name: str, own: Sequence[str]) -> str:
    while name in own:
        name = PREFIX + name
    return name


def earlier_result(names: Sequence[str]) -> set[int]:
    """The places of the columns that an earlier run added."""
    ours = {}
    for name in RESULT:
        if found := [(len(column), place) for place, column in enumerate(names) if _unprefixed(column) == name]:
            ours[name] = max(found)[1]
    telltales = [name for name in TELLTALES if name in ours]
    if len(telltales) < 3:
        return set()
    # A `status` far to the left is the list's own, left alone after ours was deleted.
    first = min(ours[name] - RESULT.names().index(name) for name in telltales)
    return {place for place in ours.values() if place >= first}


def _unprefixed(name: str) -> str:
    while name.startswith(PREFIX):
        name = name.removeprefix(PREFIX)
    return name


def escape(frame: pl.DataFrame) -> pl.DataFrame:
    """Put an apostrophe before each cell and header that a spreadsheet would run."""
    return _rewritten(frame, lambda formulas: "'" + formulas)


def unescape(frame: pl.DataFrame) -> pl.DataFrame:
    return _rewritten(frame, lambda formulas: formulas.str.strip_prefix("'"))


def _rewritten(frame: pl.DataFrame, change: Callable[[pl.Series], pl.Series]) -> pl.DataFrame:
    def rewrite(column: pl.Series) -> pl.Series:
        if column.dtype != pl.String or not len(rows := column.str.contains(FORMULA).arg_true()):
            return column
        rows = rows.filter(~column.gather(rows).str.contains(HARMLESS))
        return column.clone().scatter(rows, change(column.gather(rows)))

    names = rewrite(pl.Series(frame.columns, dtype=pl.String)).to_list()
    cells = pl.DataFrame([rewrite(column) for column in by_position(frame)])
    return renamed(cells, names if len(set(names)) == len(names) else frame.columns)
