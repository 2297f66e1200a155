"""How fast each source has answered runs and probes, and how far each probe has got."""

import statistics
from collections.abc import Sequence
from typing import Literal, NamedTuple

import sqlalchemy as sa

from etazh.store.durable import now, statements, upsert
from etazh.store.remote_tables import probes, queues, reply_times, runs
from etazh.store.runs import is_alive

ASSUMED_REPLY_SECONDS = 0.25  # of a source that was never asked


class ReplyTime(NamedTuple):
    at: float
    origin: str
    replies: int
    median_seconds: float


@statements
def record_replies(
    connection: sa.Connection,
    source: str,
    origin: Literal["run", "probe"],
    seconds: Sequence[float],
    at: float | None = None,
) -> None:
    """Keep the median of some reply times."""
    if seconds:
        spell = {"replies": len(seconds), "median_seconds": statistics.median(seconds)}
        when = now(connection) if at is None else at
        connection.execute(reply_times.insert().values(source=source, origin=origin, at=when, **spell))


@statements
def load_reply_times(
    connection: sa.Connection, source: str, since: float = 0, latest: int | None = None
) -> list[ReplyTime]:
    """Oldest first."""
    query = sa.select(*reply_times.c[ReplyTime._fields]).where(
        reply_times.c.source == source, reply_times.c.at >= since
    )
    rows = connection.execute(query.order_by(reply_times.c.at.desc()).limit(latest)).all()
    return [ReplyTime._make(row) for row in reversed(rows)]


def usual_reply_seconds(engine: sa.Engine, source: str) -> float:
    latest = load_reply_times(engine, source, latest=30)
    return statistics.median(spell.median_seconds for spell in latest) if latest else ASSUMED_REPLY_SECONDS


class ProbeProgress(NamedTuple):
    started_at: float
    every: float
    rounds: int
    done: list[int]  # the rounds' numbers, from 0


@statements
def load_progress(connection: sa.Connection, source: str) -> ProbeProgress | None:
    row = connection.execute(sa.select(*probes.c[ProbeProgress._fields]).where(probes.c.source == source)).first()
    return None if row is None else ProbeProgress._make(row)


@statements
def save_progress(connection: sa.Connection, source: str, progress: ProbeProgress) -> None:
    upsert(connection, probes, [{"source": source, **progress._asdict()}])


@statements
def is_being_asked(connection: sa.Connection, source: str, lease: float) -> bool:
    """Whether a live run has work for the source."""
    live = sa.select(runs.c.id).where(is_alive(connection, lease))
    working = queues.select().where(queues.c.source == source, queues.c.rows_waiting > 0, queues.c.run.in_(live))
    return connection.execute(working).first() is not None
