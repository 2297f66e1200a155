"""Saving a list with its result, in one transaction, and loading it again."""

import io
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import polars as pl
import sqlalchemy as sa

from etazh.store.database import writing
from etazh.store.durable import chunks, read_clock, retried, statements
from etazh.store.list_tables import lists, pages, results

PAGE_ROWS = 100_000
_COLUMNS = [column.name for column in results.columns]


class Outdated(Exception):
    """Someone else saved the list in the meantime."""


@dataclass(frozen=True)
class Change:
    name: str
    revision: int  # that the change was worked out from; 0 for a new list
    frames: Mapping[str, pl.DataFrame]  # the parts to replace
    rows: pl.DataFrame  # the rows of `results` that differ
    count: int  # of all rows
    summary: dict[str, Any]
    about: dict[str, Any] | None = None  # given by a run


@statements
def load_parts(connection: sa.Connection, name: str, *parts: str) -> tuple[int, dict[str, pl.DataFrame]]:
    """A list's revision and these parts of it, read at one moment; 0 and nothing for an unknown list."""
    query = (
        sa.select(lists.c.revision, pages.c.part, pages.c.parquet)
        .join_from(lists, pages)
        .where(lists.c.name == name, pages.c.part.in_(parts))
        .order_by(pages.c.part, pages.c.page)
    )
    revision = 0
    found: dict[str, list[pl.DataFrame]] = {}
    for revision, part, parquet in connection.execute(query):  # noqa: B007
        found.setdefault(part, []).append(pl.read_parquet(io.BytesIO(parquet)))
    return revision, {part: pl.concat(frames) for part, frames in found.items()}


def save(engine: sa.Engine, change: Change) -> None:
    with ThreadPoolExecutor(1) as pool:
        # The pages are encoded on another core while the rows go in.
        encoded = [
            (part, page, pool.submit(_parquet, frame.slice(start, PAGE_ROWS)))
            for part, frame in change.frames.items()
            for page, start in enumerate(range(0, max(frame.height, 1), PAGE_ROWS))
        ]

        def attempt() -> None:
            with writing(engine) as connection:
                list_id = _claim(connection, change)
                _replace_rows(connection, list_id, change)
                connection.execute(pages.delete().where(pages.c.list_id == list_id, pages.c.part.in_(change.frames)))
                for part, page, parquet in encoded:
                    values = {"list_id": list_id, "part": part, "page": page, "parquet": parquet.result()}
                    connection.execute(pages.insert(), values)

        retried(attempt)


def _parquet(frame: pl.DataFrame) -> bytes:
    buffer = io.BytesIO()
    frame.write_parquet(buffer, compression_level=1, statistics=False)
    return buffer.getvalue()


def _claim(connection: sa.Connection, change: Change) -> int:
    """Move the list to its next revision, which also locks it until the commit."""
    values: dict[str, Any] = {"revision": change.revision + 1, "summary": change.summary}
    if change.about is not None:
        values |= {"about": change.about, "run_at": read_clock(connection)}
    update = lists.update().where(lists.c.name == change.name, lists.c.revision == change.revision)
    statement = update.values(values) if change.revision else lists.insert().values(name=change.name, **values)
    try:
        list_id: int | None = connection.scalar(statement.returning(lists.c.id))
    except sa.exc.IntegrityError:
        list_id = None
    if list_id is None:
        raise Outdated
    return list_id


def _replace_rows(connection: sa.Connection, list_id: int, change: Change) -> None:
    delete = results.delete().where(results.c.list_id == list_id)
    if change.rows.height == change.count:
        connection.execute(delete)
    else:
        connection.execute(delete.where(results.c.position > change.count))
        for positions in chunks(change.rows["position"].to_list()):
            connection.execute(delete.where(results.c.position.in_(positions)))
    rows = change.rows.with_columns(list_id=list_id).select(_COLUMNS)
    # An empty column costs as much to send as a full one.
    rows = rows.select(column for column in rows if column.null_count() < rows.height)
    if rows.is_empty():
        return
    target = f"results ({', '.join(map(connection.dialect.identifier_preparer.quote, rows.columns))})"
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
    for page in rows.iter_slices(PAGE_ROWS):
        for piece in page.with_columns(filled).iter_slices(2000):
            values = zip(*(column.to_list() for column in piece), strict=True)
            driver.executemany(f"INSERT INTO {target} VALUES ({marks})", values)


def _copy(driver: Any, target: str, rows: pl.DataFrame) -> None:
    with driver.cursor() as cursor, cursor.copy(f"COPY {target} FROM STDIN (FORMAT csv)") as copy:
        for piece in rows.iter_slices(20_000):
            text = io.BytesIO()
            piece.write_csv(text, include_header=False)
            copy.write(text.getvalue().replace(b"\0", b""))
