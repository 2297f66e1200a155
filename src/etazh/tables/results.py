"""How result columns sit beside a list's own, on the way out and when a result comes back as input."""

from collections.abc import Sequence

import polars as pl

from etazh.columns import RESULT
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


def _runs(text: pl.Expr) -> pl.Expr:
    return text.str.contains(FORMULA) & ~text.str.contains(HARMLESS)


def escape(frame: pl.DataFrame) -> pl.DataFrame:
    """Put an apostrophe before each cell and header that a spreadsheet would run."""
    text = pl.col(pl.String)
    return _rewritten(frame, pl.when(_runs(text)).then(text.str.replace("^", "'")).otherwise(text).name.keep())


def unescape(frame: pl.DataFrame) -> pl.DataFrame:
    text = pl.col(pl.String)
    return _rewritten(frame, pl.when(_runs(text)).then(text.str.strip_prefix("'")).otherwise(text).name.keep())


def _rewritten(frame: pl.DataFrame, rule: pl.Expr) -> pl.DataFrame:
    names = pl.DataFrame({"name": frame.columns}, {"name": pl.String}).select(rule).to_series().to_list()
    return renamed(by_position(frame).with_columns(rule), names if len(set(names)) == len(names) else frame.columns)
