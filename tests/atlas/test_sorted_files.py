import os
from pathlib import Path

import polars as pl
import pytest

from etazh.atlas.sorted_files import FEW_NUMBERS, rows_of


@pytest.mark.parametrize("count", [0, 7, FEW_NUMBERS + 1])
@pytest.mark.parametrize(("first", "end"), [(0, 1 << 62), (3000, 8000), (20_000, 30_000)])
def test_a_few_numbers_and_many_get_the_same_rows(count, first, end):
    numbers = pl.int_range(10_000, dtype=pl.UInt32, eager=True)
    table = numbers.sample(15_000, with_replacement=True, seed=1).sort().to_frame("street").with_row_index()
    table.write_parquet(file := Path("streets.parquet").absolute())
    wanted = numbers.sample(count, with_replacement=True, seed=2).extend_constant(None, 1)
    own = {number - first for number in wanted.drop_nulls() if first <= number < end}
    assert rows_of(file, "street", wanted, first, end).rows() == [row for row in table.rows() if row[1] in own]


def test_a_file_that_was_built_again_is_read_again():
    file = Path("streets.parquet").absolute()
    for name in ("Мира", "Ленина"):
        pl.DataFrame({"street": [0], "name": [name]}).write_parquet(file)
        os.utime(file, (len(name), len(name)))
        assert rows_of(file, "street", pl.Series([0]), 0, 1)["name"].to_list() == [name]
