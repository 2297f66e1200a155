"""Saving a list with its result, and loading it again.

Whatever changes a result does so inside `changing_results`, together with its cause, such as a decision. So the
dashboard, `etazh stats` and the `buildings` view agree at every moment, also after a crash.
"""

import io
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from enum import StrEnum
from typing import Any, TypeVar

import polars as pl
import sqlalchemy as sa

from etazh.messages import ENGLISH
from etazh.messages.notes import word_notes
from etazh.model.fields import CHECKS
from etazh.model.frames import RESULT, schema_of
from etazh.store.bulk import add_rows
from etazh.store.database import writing
from etazh.store.durable import call_with_retries, chunks, read_clock
from etazh.store.list_tables import lists, pages, results
from etazh.store.lists import Setup

PAGE_ROWS = 50_000  # part of the stored format: `save_changes` finds a row's page by it, so a change needs a migration
RESULTS_LOCK = 0x6574617A72
# `conflict` is whether sources disagree on the floors and nobody has decided the row.
STORED_RESULT = pl.Schema(
    {
        "id": pl.String(),
        "address": pl.String(),
        **RESULT,
        **schema_of(CHECKS),
        "conflict": pl.Boolean(),
        "decided": pl.Boolean(),
    }
)
T = TypeVar("T")


class ListPart(StrEnum):
    OWN = "own"  # the list's own columns
    LOCAL = "local"  # the local stage's answers
    RESULT = "result"  # STORED_RESULT
    BEFORE = "before"  # the result as it was before the last run
    CHOSEN = "chosen"  # what the list's sources say of the buildings that users chose, as KEYED_ANSWERS by OSM id


def changing_results(engine: sa.Engine, work: Callable[[sa.Connection], T]) -> T:
    """Do `work` in a transaction during which nobody else changes a list, a result or a decision."""

    def attempt() -> T:
        with writing(engine) as connection:
            if engine.dialect.name == "postgresql":
                connection.execute(sa.select(sa.func.pg_advisory_xact_lock(RESULTS_LOCK)))
            return work(connection)

    return call_with_retries(attempt)


def load_part(
    connection: sa.Connection,
    list_id: int,
    part: ListPart,
    pick: Callable[[pl.LazyFrame], pl.LazyFrame] = lambda all_: all_,
) -> pl.DataFrame:
    """Only what `pick` selects and filters is decoded. A part that the list lacks gives a frame with no columns."""
    query = sa.select(pages.c.parquet).where(pages.c.list_id == list_id, pages.c.part == part).order_by(pages.c.page)
    parquets: list[bytes] = list(connection.scalars(query))
    if not parquets:
        return pl.DataFrame()
    schema = (
        STORED_RESULT if part in (ListPart.RESULT, ListPart.BEFORE) else None
    )  # so that a new field needs no new pages
    scan = pl.scan_parquet(parquets, schema=schema, missing_columns="insert")
    return pick(scan).collect()


def record_run(connection: sa.Connection, name: str, token: str, setup: Setup, about: dict[str, Any]) -> int:
    """Record a run of the list, keep its result so far as `ListPart.BEFORE`, and give the list's id."""
    values = {"token": token, "setup": asdict(setup), "about": about, "run_at": read_clock(connection)}
    list_id: int | None = connection.scalar(
        lists.update().where(lists.c.name == name).values(values).returning(lists.c.id)
    )
    if list_id is None:
        insert = lists.insert().values(name=name, revision=0, summary={}, **values)
        return int(connection.execute(insert.returning(lists.c.id)).scalar_one())
    own = pages.c.list_id == list_id
    connection.execute(pages.delete().where(own, pages.c.part == ListPart.BEFORE))
    connection.execute(pages.update().where(own, pages.c.part == ListPart.RESULT).values(part=ListPart.BEFORE))
    return list_id


def save_whole(
    connection: sa.Connection,
    list_id: int,
    parts: Mapping[ListPart, pl.DataFrame],
    changed: pl.Series,
    summary: dict[str, Any],
) -> None:
    """Replace these parts, among them the result. `changed` says which of its rows differ from the stored ones."""
    connection.execute(pages.delete().where(pages.c.list_id == list_id, pages.c.part.in_(parts)))
    rows = _clear_rows(connection, list_id, parts[ListPart.RESULT], changed, summary)

    def encode(number: int) -> list[dict[str, Any]]:
        reaching = {part: frame for part, frame in parts.items() if number in _numbers(frame)}
        return [page for part, frame in reaching.items() for page in _pages(list_id, part, frame, [number])]

    with ThreadPoolExecutor(1) as pool:
        for number in max(map(_numbers, parts.values()), key=len):
            encoded = pool.submit(encode, number)  # on another core, while the page's share of the rows goes in
            add_rows(connection, results, rows.slice(number * PAGE_ROWS, PAGE_ROWS))
            connection.execute(pages.insert(), encoded.result())


def save_changes(
    connection: sa.Connection, list_id: int, result: pl.DataFrame, changed: pl.Series, summary: dict[str, Any]
) -> None:
    """Store a result that has the same rows as the stored one, writing only the pages that hold a change."""
    numbers = (changed.arg_true() // PAGE_ROWS).unique().to_list()
    connection.execute(
        pages.delete().where(pages.c.list_id == list_id, pages.c.part == ListPart.RESULT, pages.c.page.in_(numbers))
    )
    for page in _pages(list_id, ListPart.RESULT, result, numbers):
        connection.execute(pages.insert(), page)
    add_rows(connection, results, _clear_rows(connection, list_id, result, changed, summary))


def add_part(connection: sa.Connection, list_id: int, part: ListPart, frame: pl.DataFrame) -> None:
    for page in _pages(list_id, part, frame, _numbers(frame)):
        connection.execute(pages.insert(), page)


def _numbers(frame: pl.DataFrame) -> range:
    return range(max(frame.height - 1, 0) // PAGE_ROWS + 1)


def _pages(list_id: int, part: ListPart, frame: pl.DataFrame, numbers: Iterable[int]) -> Iterator[dict[str, Any]]:
    for number in numbers:
        parquet = io.BytesIO()
        frame.slice(number * PAGE_ROWS, PAGE_ROWS).write_parquet(parquet, compression_level=1, statistics=False)
        yield {"list_id": list_id, "part": part, "page": number, "parquet": parquet.getvalue()}


def _clear_rows(
    connection: sa.Connection, list_id: int, result: pl.DataFrame, changed: pl.Series, summary: dict[str, Any]
) -> pl.DataFrame:
    """Move the list to its next revision and delete its outdated rows. Gives the rows to add in their place."""
    rows = result.with_row_index("position", 1)
    delete = results.delete().where(results.c.list_id == list_id)
    if changed.all():
        connection.execute(delete)
    else:
        rows = rows.filter(changed)
        connection.execute(delete.where(results.c.position > result.height))
        for positions in chunks(rows["position"].to_list()):
            connection.execute(delete.where(results.c.position.in_(positions)))
    update = lists.update().where(lists.c.id == list_id)
    connection.execute(update.values(revision=lists.c.revision + 1, summary=summary))
    return rows.with_columns(list_id=list_id, note=word_notes(rows["note"], ENGLISH))


def drop_earlier_results(connection: sa.Connection) -> None:
    connection.execute(pages.delete().where(pages.c.part == ListPart.BEFORE))
