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
# A blank cell takes no room in a file, but as much memory as any other. Small tables may be as blank as they like.
BLANK_RATIO, SMALL_CELLS, SMALL_ROWS = 50, 5_000_000, 100_000


def check_size(size: int) -> None:
    if size > FILE_BYTES:
        raise BadInput("tables.file_too_large", limit=FILE_BYTES // 10**6)


def check_packing(packed: int, unpacked: int) -> None:
    if unpacked > min(UNPACKED_BYTES, max(SMALL_BYTES, packed * PACKING_RATIO)):
        raise BadInput(
            "tables.unpacks_too_large", size=unpacked // 10**6, limit=UNPACKED_BYTES // 10**6, ratio=PACKING_RATIO
        )


def check_shape(rows: int, columns: int) -> None:
    for count, limit, what in ((rows, ROWS, "rows"), (columns, COLUMNS, "columns"), (rows * columns, CELLS, "cells")):
        if count > limit:
            raise BadInput(f"tables.too_many_{what}", found=count, limit=limit)


def check_extent(rows: int, columns: int, written: int) -> None:
    """`written` is the number of cells that the file spells out."""
    if rows * columns > max(SMALL_CELLS, written * BLANK_RATIO) or rows > max(SMALL_ROWS, written * BLANK_RATIO):
        raise BadInput("tables.mostly_blank", rows=rows, columns=columns)
    check_shape(rows, columns)
