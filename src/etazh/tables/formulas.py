"""Keeping a spreadsheet from running the text of a CSV file, and undoing that when the file is read back."""

from collections.abc import Callable

import polars as pl

from etazh.tables.grid import by_position, with_names

# A spreadsheet runs these as formulas, unless the cell is a plain number or a lone dash.
FORMULA, HARMLESS = r"^'*(\s*[=+\-@]|[\t\r])", r"^'*\s*([+-]?\d+([.,]\d+)?(e[+-]?\d+)?|[+-]+)$"
# One that expects another delimiter ignores the file's quotes, and starts a cell in the middle of `a;=1+1;b`.
BREAKS, FORMULA_AFTER_BREAK = ",;\t\r\n", """'*(?:"*[+\\-@]|[ "]*=)"""


def escape(frame: pl.DataFrame, delimiter: str) -> pl.DataFrame:
    """Put an apostrophe wherever a spreadsheet would start a formula, in a cell or in the header."""
    inner = f"([{BREAKS.replace(delimiter, '')}])({FORMULA_AFTER_BREAK})"

    def change(cells: pl.Series) -> pl.Series:
        cells = cells.str.replace_all("\0", "", literal=True)  # a spreadsheet skips it, and runs what follows
        return ("'" + cells).zip_with(_is_formula(cells), cells).str.replace_all(inner, "${1}'${2}")

    return _rewrite(frame, rf"{FORMULA}|{inner}|\x00", change)


def unescape(frame: pl.DataFrame, delimiter: str) -> pl.DataFrame:
    inner = f"([{BREAKS.replace(delimiter, '')}])'({FORMULA_AFTER_BREAK})"

    def change(cells: pl.Series) -> pl.Series:
        cells = cells.str.replace_all(inner, "${1}${2}")
        return cells.str.strip_prefix("'").zip_with(_is_formula(cells), cells)

    return _rewrite(frame, "'", change)


def _is_formula(cells: pl.Series) -> pl.Series:
    return cells.str.contains(FORMULA) & ~cells.str.contains(HARMLESS)


def _rewrite(frame: pl.DataFrame, pattern: str, change: Callable[[pl.Series], pl.Series]) -> pl.DataFrame:
    """Change only the cells that hold `pattern`, which few do."""

    def rewrite(column: pl.Series) -> pl.Series:
        if column.dtype != pl.String or not len(rows := column.str.contains(pattern).arg_true()):
            return column
        return column.clone().scatter(rows, change(column.gather(rows)))

    names = rewrite(pl.Series(frame.columns, dtype=pl.String)).to_list()
    cells = pl.DataFrame([rewrite(column) for column in by_position(frame)])
    return with_names(cells, names if len(set(names)) == len(names) else frame.columns)
