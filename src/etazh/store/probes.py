"""How far each source's probe has got, so that a restart carries it on."""

from typing import NamedTuple

import sqlalchemy as sa

from etazh.store.durable import statements, upsert
from etazh.store.remote_tables import probes, queues, runs
from etazh.store.runs import is_alive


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
