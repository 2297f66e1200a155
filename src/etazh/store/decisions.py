"""Users' decisions. The latest for a row is in force, and taking it back brings back the one before."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields, replace
from typing import Any

import polars as pl
import sqlalchemy as sa

from etazh.store.durable import read_clock, rows_with_keys, statements
from etazh.store.keys import list_scope, own_key, own_keys
from etazh.store.list_tables import decisions


@dataclass(frozen=True)
class Decision:
    key: str
    address: str
    building: dict[str, Any] | None = None  # the chosen building's answer; the status not_found is "none of these"
    floors: int | None = None
    building_from: str | None = None  # the source that each was copied from; not noted for an OpenStreetMap building
    floors_from: str | None = None
    registered: dict[str, Any] | None = None  # the registers' and layers' answers for that building, by source
    list_token: str | None = None  # of the list that it was made in
    import_id: str | None = None  # these three are of a decision from a sheet: its import, and what its line held
    sheet_version: str | None = None
    sheet_verdict: str | None = None
    id: int = 0  # given by the store, and never used twice

    @property
    def osm_id(self) -> str | None:
        """Of the chosen building, if it is one of OpenStreetMap's."""
        return self.building.get("osm_id") if self.building and not self.building_from else None


_ALL = sa.select(*(decisions.c[field.name] for field in fields(Decision)))


@statements
def load_histories(connection: sa.Connection, list_token: str, keys: pl.Series) -> dict[str, list[Decision]]:
    """The decisions on each of a list's keys, the oldest first.

    They are those made on the same key in any list, and the list's own, which hold even if a new map changes a scope.
    """
    found: dict[str, dict[int, Decision]] = defaultdict(dict)
    for row in rows_with_keys(connection, _ALL, decisions.c.key, keys):
        found[row.key][row.id] = Decision(*row)
    own: dict[str, dict[int, Decision]] = defaultdict(dict)
    for row in connection.execute(_ALL.where(decisions.c.list_token == list_token)):
        own[own_key(row.key)][row.id] = Decision(*row)
    if own:
        for key in keys.to_frame("key").filter(own_keys(pl.col("key")).is_in(list(own)))["key"].unique():
            found[key] |= own[own_key(key)]
    return {key: [by_id[number] for number in sorted(by_id)] for key, by_id in found.items()}


def add_decisions(connection: sa.Connection, made: Sequence[Decision]) -> list[Decision]:
    """Store the decisions, and give them back with their ids."""
    if not made:
        return []
    moment = read_clock(connection)
    rows = [{**{name: value for name, value in asdict(one).items() if name != "id"}, "made_at": moment} for one in made]
    ids = connection.scalars(decisions.insert().returning(decisions.c.id, sort_by_parameter_order=True), rows)
    return [replace(decision, id=number) for decision, number in zip(made, ids, strict=True)]


def remove_decision(connection: sa.Connection, decision_id: int) -> None:
    connection.execute(decisions.delete().where(decisions.c.id == decision_id))


def remove_import(connection: sa.Connection, import_id: str) -> list[str]:
    """Remove the decisions of one import, and give their keys."""
    delete = decisions.delete().where(decisions.c.import_id == import_id)
    return list(connection.scalars(delete.returning(decisions.c.key)))


def remove_list_decisions(connection: sa.Connection, list_token: str) -> None:
    """Remove those that can hold for no other list."""
    only_here = decisions.c.key.endswith(list_scope(list_token))
    connection.execute(decisions.delete().where(decisions.c.list_token == list_token, only_here))


def _copied_from(source: str) -> sa.ColumnElement[bool]:
    return (decisions.c.building_from == source) | (decisions.c.floors_from == source)


def forget_copies(connection: sa.Connection, source: str) -> list[str]:
    """Take what was copied from `source` out of the decisions, and give the keys that this touches."""
    column = decisions.c
    touched = list(connection.scalars(sa.select(column.key).distinct().where(_copied_from(source))))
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
