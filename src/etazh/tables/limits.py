"""How large a table may be."""

from etazh.errors import BadInput

FILE_BYTES = 1_000_000_000
UNPACKED_BYTES = 2_000_000_000
# Real workbooks pack 5 to 30 times. Small ones may pack any better.
PACKING_RATIO, SMALL_BYTES = 200, 50_000_000
ROWS = 5_000_000
COLUMNS = 2_000
CELLS = 100_000_000
CELL_CHARACTERS = 32_767  # Excel's own limit


def check_size(size: int) -> None:
    if size > FILE_BYTES:
        raise BadInput(f"the file is over the limit of {FILE_BYTES // 10**6:,} MB; split it")


def check_packing(packed: int, unpacked: int) -> None:
    if unpacked > min(UNPACKED_BYTES, max(SMALL_BYTES, packed * PACKING_RATIO)):
        raise BadInput(
            f"it unpacks to {unpacked // 10**6:,} MB, over the limit of {UNPACKED_BYTES // 10**6:,} MB "
            f"or {PACKING_RATIO} times its size"
        )


def check_shape(rows: int, columns: int) -> None:
    for count, limit, what in ((rows, ROWS, "rows"), (columns, COLUMNS, "columns"), (rows * columns, CELLS, "cells")):
        if count > limit:
            raise BadInput(f"it has {count:,} {what}, over the limit of {limit:,}; split it or delete what is spare")
