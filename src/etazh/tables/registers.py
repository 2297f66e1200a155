"""Housing registers: any table with an address and a number of floors."""

from pathlib import Path

import polars as pl

from etazh.errors import BadInput
from etazh.tables.grid import as_text
from etazh.tables.opening import naming
from etazh.tables.options import AUTOMATIC, ReadOptions
from etazh.tables.reading import read_list
from etazh.tables.roles import ranked
from etazh.tables.vocabulary import listed, pick

MOST_FLOORS = 120
# "9", "9,0", "9 эт.", and "5-9" for a house of several heights.
FLOORS = r"(?i)^\s*\d{1,3}([.,]0+)?(\s*(-|–|—|;|/|, )\s*\d{1,3})*\s*(-?эт\w*\.?)?\s*$"


def read_register(path: Path, options: ReadOptions = AUTOMATIC) -> pl.DataFrame:
    """The `address` and `floors` of each row that states both."""
    table = read_list(path, options, keep_result=True)
    names = table.own.columns
    with naming(path):
        if options.floors_column is None:
            places = [place for _, place in ranked(names, "floors")]
        else:
            places = [pick(options.floors_column, names, "column")]
        if not places:
            raise BadInput(f'no floors column was found among {listed(names)}; head it "Этажность" or "floors"')
        stated = pl.DataFrame([as_text(table.own.to_series(place)).alias(str(place)) for place in places])
        floors = stated.select(pl.coalesce(_floors(pl.all()))).to_series()
        rows = (
            pl.DataFrame({"address": table.addresses, "floors": floors}).filter(table.problems.is_null()).drop_nulls()
        )
        if rows.is_empty():
            raise BadInput(f"no row has both an address and a number in {listed([names[place] for place in places])}")
    return rows


def _floors(cell: pl.Expr) -> pl.Expr:
    tallest = cell.str.extract_all("[0-9]+").cast(pl.List(pl.Int32), strict=False).list.max()
    return pl.when(cell.str.contains(FLOORS) & tallest.is_between(1, MOST_FLOORS)).then(tallest)
