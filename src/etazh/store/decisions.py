"""Users' decisions. They belong to the parsed address, so they hold across lists, runs and maps."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields
from typing import Any

import sqlalchemy as sa

from etazh.store.durable import read_clock, statements, transaction
from etazh.store.list_tables import decisions


@dataclass(frozen=True)
class Decision:
    key: str
    address: str
    building: dict[str, Any] | None = None  # columns.FACTS of the chosen one; the status not_found is "none of these"
    floors: int | None = None
    building_from: str | None = None  # the source that each was copied from; not noted for an OpenStreetMap building
    floors_from: str | None = None


@statements
def decisions_in_force(connection: sa.Connection) -> dict[str, Decision]:
    query = sa.select(*(decisions.c[field.name] for field in fields(Decision))).order_by(decisions.c.id)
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


@transaction
def forget_copies(connection: sa.Connection, source: str) -> int:
    """Take what was copied from `source` out of the decisions. Gives the number of addresses that this touches."""
    column = decisions.c
    copied = (column.building_from == source) | (column.floors_from == source)
    touched = connection.execute(sa.select(sa.func.count(column.key.distinct())).where(copied)).scalar_one()
    for part in ("building", "floors"):
        connection.execute(
            decisions.update().where(column[f"{part}_from"] == source), {part: None, f"{part}_from": None}
        )
    # An emptied decision goes with those that it replaced, which would otherwise come back in force.
    later = decisions.alias().c
    emptied = sa.exists().where(
        later.key == column.key, later.id >= column.id, later.building.is_(None), later.floors.is_(None)
    )
    connection.execute(decisions.delete().where(emptied))
    return touched
