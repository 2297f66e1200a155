"""The cluster's workers, as they report themselves."""

import time
from typing import Any

import sqlalchemy as sa

from etazh.store.durable import now, statements, upsert
from etazh.store.remote_tables import workers

FORGOTTEN_AFTER = 86_400


@statements
def enlist(connection: sa.Connection, name: str, threads: int) -> None:
    connection.execute(workers.delete().where(workers.c.seen_at < now(connection) - FORGOTTEN_AFTER))
    upsert(connection, workers, [{"name": name, "threads": threads, "state": "ready"}])
    connection.execute(workers.update().where(workers.c.name == name).values(started_at=now(connection)))


@statements
def check_in(connection: sa.Connection, name: str, state: str, busy: int) -> None:
    """A `stalled` worker is about to restart, which is counted."""
    connection.execute(
        workers.update()
        .where(workers.c.name == name)
        .values(
            state=state,
            busy=busy,
            seen_at=now(connection),
            clock_skew=time.time() - now(connection),
            restarts=workers.c.restarts + int(state == "stalled"),
        )
    )


@statements
def discharge(connection: sa.Connection, name: str) -> None:
    connection.execute(workers.delete().where(workers.c.name == name))


def read_workers(connection: sa.Connection, lease: float) -> list[dict[str, Any]]:
    """The workers heard from within `lease` seconds."""
    live = workers.select().where(workers.c.seen_at > now(connection) - lease).order_by(workers.c.name)
    return [dict(row) for row in connection.execute(live).mappings()]


live_workers = statements(read_workers)
