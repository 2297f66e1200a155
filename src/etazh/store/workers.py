"""The cluster's workers, as they report themselves."""

import time
from typing import Any

import sqlalchemy as sa

from etazh.store.durable import now, statements
from etazh.store.remote_tables import workers

FORGOTTEN_AFTER = 86_400


@statements
def check_in(connection: sa.Connection, name: str, state: str, busy: int, threads: int) -> None:
    """A `stalled` worker is about to restart, which is counted."""
    present = now(connection)
    news = {"state": state, "busy": busy, "threads": threads, "seen_at": present, "clock_skew": time.time() - present}
    known = workers.update().where(workers.c.name == name)
    if not connection.execute(known.values(restarts=workers.c.restarts + int(state == "stalled"), **news)).rowcount:
        connection.execute(workers.delete().where(workers.c.seen_at < present - FORGOTTEN_AFTER))
        connection.execute(workers.insert().values(name=name, started_at=present, **news))


@statements
def check_out(connection: sa.Connection, name: str) -> None:
    connection.execute(workers.delete().where(workers.c.name == name))


def read_workers(connection: sa.Connection, lease: float) -> list[dict[str, Any]]:
    """The workers heard from within `lease` seconds."""
    live = workers.select().where(workers.c.seen_at > now(connection) - lease).order_by(workers.c.name)
    return [dict(row) for row in connection.execute(live).mappings()]


live_workers = statements(read_workers)
