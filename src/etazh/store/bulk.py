"""Adding a whole frame to a table, by each database's fastest way."""

import io
import math
from itertools import chain
from typing import Any

import polars as pl
import sqlalchemy as sa

ROWS_AT_ONCE = 500  # so few that Python reuses their memory, and does not ask the system for more
ROWS_A_STATEMENT = 20


def add_rows(connection: sa.Connection, table: sa.Table, rows: pl.DataFrame) -> None:
    """Columns that the table lacks are left out, and so are empty ones, which cost as much to send as full ones."""
    rows = rows.select(column for column in rows if column.name in table.c and column.null_count() < rows.height)
    if rows.is_empty():
        return
    target = f"{table.name} ({', '.join(map(connection.dialect.identifier_preparer.quote, rows.columns))})"
    send = _insert if connection.dialect.name == "sqlite" else _copy
    try:
        send(connection.connection.driver_connection, target, rows)
    except connection.dialect.loaded_dbapi.OperationalError as error:
        raise sa.exc.OperationalError(None, None, error) from None


def _insert(driver: Any, target: str, rows: pl.DataFrame) -> None:
    """None is the slowest value to bind, so empty text and NaN, which SQLite stores as NULL, stand in for it."""
    gappy = [column for column in rows if column.null_count()]
    texts = [column.name for column in gappy if column.dtype == pl.String]
    numbers = [column.name for column in gappy if column.dtype != pl.String]
    marks = ", ".join("NULLIF(?, '')" if name in texts else "?" for name in rows.columns)
    filled = pl.col(texts).fill_null(""), pl.col(numbers).cast(pl.Float64).fill_null(float("nan"))
    for piece in rows.with_columns(filled).iter_slices(ROWS_AT_ONCE):
        together = math.gcd(piece.height, ROWS_A_STATEMENT)
        values = chain.from_iterable(zip(*(column.to_list() for column in piece), strict=True))
        statement = f"INSERT INTO {target} VALUES {', '.join([f'({marks})'] * together)}"
        driver.executemany(statement, zip(*[values] * (together * piece.width), strict=True))


def _copy(driver: Any, target: str, rows: pl.DataFrame) -> None:
    with driver.cursor() as cursor, cursor.copy(f"COPY {target} FROM STDIN (FORMAT csv)") as copy:
        for piece in rows.iter_slices(20_000):
            text = io.BytesIO()
            piece.write_csv(text, include_header=False)
            copy.write(text.getvalue().replace(b"\0", b""))
