"""Users' decisions. They belong to the parsed address, so they hold across lists, runs and maps."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import sqlalchemy as sa

from etazh.store.durable import read_clock, statements, transaction
from etazh.store.list_tables import decisions


@dataclass(frozen=True)
class Decision:
    key: str
    address: str
    building: dict[str, Any] | None  # columns.FACTS of the chosen building; its status is not_found for "none of these"
    floors: int | None


@statements
def decisions_in_force(connection: sa.Connection) -> dict[str, Decision]:
    query = sa.select(*decisions.c["key", "address", "building", "floors"]).order_by(decisions.c.id)
    return {row.key: Decision(*row) for row in connection.execute(query)}


@statements
def decisions_stamp(connection: sa.Connection) -> tuple[int, int | None]:
    """Differs whenever the decisions do, since ids are never used twice."""
    count, latest = connection.execute(sa.select(sa.func.count(), sa.func.max(decisions.c.id))).one()
    return count, latest


@transaction
def add_decisions(connection: sa.Connection, made: Sequence[Decision]) -> None:
    if made:
        moment = read_clock(connection)
        connection.execute(decisions.insert(), [{**asdict(decision), "made_at": moment} for decision in made])


@transaction
def undo_decision(connection: sa.Connection, key: str) -> bool:
    """Take back the latest decision on an address; False if there is none."""
    latest = sa.select(sa.func.max(decisions.c.id)).where(decisions.c.key == key).scalar_subquery()
    return bool(connection.execute(decisions.delete().where(decisions.c.id == latest)).rowcount)
