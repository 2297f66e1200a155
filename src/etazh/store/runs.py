"""The record of runs, and of each run's work for each source."""

from enum import StrEnum
from typing import Any

import sqlalchemy as sa

from etazh.messages import Message, encode_note
from etazh.store.durable import now, statements, transaction, upsert
from etazh.store.remote_tables import BatchState, batches, queues, runs

KEPT_RUNS = 1_000


class RunOutcome(StrEnum):
    RUNNING = "running"
    FINISHED = "finished"
    DEADLINE = "deadline"
    STOPPED = "stopped"
    WORK_LEFT = "work_left"
    FAILED = "failed"
    KILLED = "killed"


class Pace(StrEnum):
    """What holds a run's work for a source back."""

    RATE = "rate"
    CONNECTIONS = "connections"
    THREADS = "threads"
    WORKERS = "workers"
    PAUSE = "pause"
    SILENCE = "silence"


def is_alive(connection: sa.Connection, lease: float) -> sa.ColumnElement[bool]:
    return runs.c.ended_at.is_(None) & (runs.c.seen_at > now(connection) - lease)


@transaction
def begin_run(
    connection: sa.Connection, lane: str, name: str, holder: Message, cluster: bool, seconds_left: float | None
) -> int:
    """Record a run that has just taken its lane's lock, which proves that the lane's earlier runs are over."""
    present = now(connection)
    earlier = sa.select(runs.c.id).where(runs.c.lane == lane)
    connection.execute(
        runs.update()
        .where(runs.c.lane == lane, runs.c.ended_at.is_(None))
        .values(ended_at=runs.c.seen_at, outcome=RunOutcome.KILLED)
    )
    # Workers outlive the run that fed them, and may still commit what they hold.
    held = batches.c.run.in_(earlier.where(runs.c.cluster)) & (batches.c.state == BatchState.WORKING)
    connection.execute(batches.delete().where(batches.c.run.in_(earlier), ~(held & (batches.c.lease_until > present))))
    insert = runs.insert().values(lane=lane, list=name, holder=encode_note(holder), cluster=cluster)
    stop_at = None if seconds_left is None else present + seconds_left
    run: int = connection.execute(
        insert.values(started_at=present, seen_at=present, stop_at=stop_at).returning(runs.c.id)
    ).scalar_one()
    old = sa.select(runs.c.id).where(runs.c.id <= run - KEPT_RUNS, runs.c.ended_at.is_not(None))
    connection.execute(queues.delete().where(queues.c.run.in_(old)))
    connection.execute(runs.delete().where(runs.c.id.in_(old)))
    return run


def touch_run(connection: sa.Connection, run: int) -> None:
    connection.execute(runs.update().where(runs.c.id == run).values(seen_at=now(connection)))


@statements
def limit_run(connection: sa.Connection, run: int, seconds_left: float, *, stopping: bool) -> None:
    """Tell the run's threads and workers when to be done and, with `stopping`, to start no further batch."""
    stop_at = now(connection) + seconds_left
    connection.execute(runs.update().where(runs.c.id == run).values(stop_at=stop_at, stopping=stopping))


def end_run(connection: sa.Connection, run: int, outcome: RunOutcome, message: Message | None) -> None:
    ending = {"ended_at": now(connection), "outcome": outcome, "message": encode_note(message), "stopping": True}
    connection.execute(runs.update().where(runs.c.id == run).values(ending))


@statements
def lane_holder(connection: sa.Connection, lane: str) -> sa.RowMapping | None:
    """The lane's latest run, unless it has ended."""
    latest = connection.execute(runs.select().where(runs.c.lane == lane).order_by(runs.c.id.desc()).limit(1))
    row = latest.mappings().first()
    return row if row and row["ended_at"] is None else None


@statements
def cluster_lanes(connection: sa.Connection, lease: float) -> list[str]:
    """The lanes that are feeding the cluster now."""
    return list(connection.scalars(sa.select(runs.c.lane).where(runs.c.cluster, is_alive(connection, lease))))


@statements
def save_queues(connection: sa.Connection, run: int, by_source: dict[str, dict[str, Any]]) -> None:
    upsert(connection, queues, [{"run": run, "source": source, **counts} for source, counts in by_source.items()])
