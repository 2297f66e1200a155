"""Saving a list with its result, in one transaction, and loading it again."""

import io
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import polars as pl
import sqlalchemy as sa

from etazh.store.bulk import add_rows
from etazh.store.database import writing
from etazh.store.durable import chunks, read_clock, retried, statements
from etazh.store.list_tables import lists, pages, results

PAGE_ROWS = 100_000


class Outdated(Exception):
    """Someone else saved the list in the meantime."""


@dataclass(frozen=True)
class Change:
    name: str
    revision: int  # that the change was worked out from; 0 for a new list
    frames: Mapping[str, pl.DataFrame]  # the parts to replace, each with all rows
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
    def attempt() -> None:
        with writing(engine) as connection, ThreadPoolExecutor(1) as pool:
            list_id = _claim(connection, change)
            _drop_replaced(connection, list_id, change)
            for page, start in enumerate(range(0, max(change.count, 1), PAGE_ROWS)):
                # A page is encoded on another core while its share of the rows goes in.
                parquets = pool.map(_parquet, [frame.slice(start, PAGE_ROWS) for frame in change.frames.values()])
                add_rows(connection, results, change.rows.slice(start, PAGE_ROWS).with_columns(list_id=list_id))
                for part, parquet in zip(change.frames, parquets, strict=True):
                    connection.execute(pages.insert().values(list_id=list_id, part=part, page=page, parquet=parquet))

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


def _drop_replaced(connection: sa.Connection, list_id: int, change: Change) -> None:
    connection.execute(pages.delete().where(pages.c.list_id == list_id, pages.c.part.in_(change.frames)))
    delete = results.delete().where(results.c.list_id == list_id)
    if change.rows.height == change.count:
        connection.execute(delete)
    else:
        connection.execute(delete.where(results.c.position > change.count))
        for positions in chunks(change.rows["position"].to_list()):
            connection.execute(delete.where(results.c.position.in_(positions)))
