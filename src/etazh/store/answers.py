"""Remote sources' answers and failures, kept by the row's key."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

import sqlalchemy as sa

from etazh.model.fields import Answer
from etazh.model.sources import GEOCODERS
from etazh.model.status import Status
from etazh.sources.remote.protocol import Question
from etazh.store.durable import chunks, read_clock, rows_with_keys, statements, transaction, upsert
from etazh.store.remote_tables import answers, failures, sources

if TYPE_CHECKING:
    import polars as pl

    from etazh.store.durable import Keys

ROWS_AT_ONCE = 50_000


class AnswerSummary(NamedTuple):
    """As much of an answer as decides what to ask next."""

    status: str
    lat: float | None
    lon: float | None
    floors: int | None
    region: str | None
    settlement: str | None
    via: str | None
    stale: bool


@statements
def load_answers(connection: sa.Connection, keys: "Keys") -> "pl.DataFrame":
    """What the sources found for these keys, as `frames.KEYED_ANSWERS`."""
    import polars as pl

    from etazh.model.frames import KEYED_ANSWERS

    query = sa.select(*answers.c[tuple(KEYED_ANSWERS)]).where(answers.c.status != Status.NOT_FOUND)
    rows = map(tuple, rows_with_keys(connection, query, answers.c.key, keys))
    pages = iter(lambda: list(islice(rows, ROWS_AT_ONCE)), [])
    return pl.concat([KEYED_ANSWERS.to_frame(), *(pl.DataFrame(page, KEYED_ANSWERS, orient="row") for page in pages)])


@statements
def has_answers(connection: sa.Connection) -> bool:
    return connection.scalar(sa.select(answers.c.key).limit(1)) is not None


@statements
def count_answers(connection: sa.Connection, source: str) -> int:
    return connection.execute(sa.select(sa.func.count()).where(answers.c.source == source)).scalar_one()


@statements
def answered_since(connection: sa.Connection, moment: float) -> set[tuple[str, float]]:
    """The key and time of each answer that came after a moment on the database's clock."""
    query = sa.select(answers.c.key, answers.c.answered_at).where(answers.c.answered_at > moment)
    return {(key, at) for key, at in connection.execute(query)}


@statements
def load_answer_summaries(connection: sa.Connection, keys: "Keys") -> dict[str, dict[str, AnswerSummary]]:
    """The answers for these keys, by key and source."""
    query = sa.select(answers.c.key, answers.c.source, *answers.c[AnswerSummary._fields])
    summaries: dict[str, dict[str, AnswerSummary]] = defaultdict(dict)
    for key, source, *facts in rows_with_keys(connection, query, answers.c.key, keys):
        summaries[key][source] = AnswerSummary._make(facts)
    return dict(summaries)


@statements
def load_failures(connection: sa.Connection, keys: "Keys") -> dict[tuple[str, str], str]:
    """The last error of each question on these keys that used up its attempts, by key and source."""
    rows = rows_with_keys(connection, failures.select(), failures.c.key, keys)
    return {(row.key, row.source): row.error for row in rows}


def save_answers(connection: sa.Connection, source: str, answered: Sequence[tuple[Question, Answer]]) -> None:
    """Store answers. Where a geocoder's point has moved, what was found around the old one goes."""
    fresh = {question.key: answer for question, answer in answered}
    for keys in chunks(list(fresh)):
        connection.execute(failures.delete().where(failures.c.source == source, failures.c.key.in_(keys)))
        if source not in GEOCODERS:
            continue
        earlier = sa.select(*answers.c["key", "status", "lat", "lon"]).where(
            answers.c.source == source, answers.c.key.in_(keys)
        )
        moved = [
            key
            for key, *place in connection.execute(earlier)
            if place != [fresh[key].status, fresh[key].lat, fresh[key].lon]
        ]
        if moved:
            connection.execute(answers.delete().where(answers.c.via == source, answers.c.key.in_(moved)))
    common = {"source": source, "stale": False, "answered_at": read_clock(connection)}
    rows = [
        {"key": question.key, "via": question.point and question.point.via, **common, **asdict(answer)}
        for question, answer in answered
    ]
    upsert(connection, answers, rows)


def save_failures(connection: sa.Connection, source: str, errors: Mapping[str, str]) -> None:
    upsert(connection, failures, [{"key": key, "source": source, "error": error} for key, error in errors.items()])


@transaction
def replace_answers(
    connection: sa.Connection, source: str, keys: Sequence[str], answered: Sequence[tuple[Question, Answer]]
) -> None:
    """Make `answered` all that `source` says of `keys`."""
    for chunk in chunks(keys):
        connection.execute(answers.delete().where(answers.c.source == source, answers.c.key.in_(chunk)))
    save_answers(connection, source, answered)


@transaction
def clear_failures(connection: sa.Connection, keys: Sequence[str]) -> None:
    for chunk in chunks(keys):
        connection.execute(failures.delete().where(failures.c.key.in_(chunk)))


@transaction
def mark_stale(connection: sa.Connection, source: str, keys: Sequence[str]) -> None:
    """Have `source` asked again about `keys`. Its old answers serve until the new ones come."""
    for chunk in chunks(keys):
        connection.execute(
            answers.update().where(answers.c.source == source, answers.c.key.in_(chunk)), {"stale": True}
        )
    _forget_floors_trial(connection, source)


@transaction
def forget_source(connection: sa.Connection, source: str) -> int:
    """Remove a source's answers and what was found around its points. Its spent budget stays counted."""
    connection.execute(answers.delete().where(answers.c.via == source))
    connection.execute(failures.delete().where(failures.c.source == source))
    _forget_floors_trial(connection, source)
    return connection.execute(answers.delete().where(answers.c.source == source)).rowcount


def remove_answers_ending(connection: sa.Connection, scope: str) -> None:
    """Remove the answers and failures whose keys have this scope."""
    for table in (answers, failures):
        connection.execute(table.delete().where(table.c.key.endswith(scope)))


def _forget_floors_trial(connection: sa.Connection, source: str) -> None:
    connection.execute(sources.update().where(sources.c.source == source).values(buildings_seen=0, floors_seen=0))
