"""The stored lists: what each was run with, and finding, renaming and removing one."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from etazh.errors import BadInput
from etazh.model.sources import DEFAULT_ORDER
from etazh.store.durable import Database, statements
from etazh.store.list_tables import lists, pages, results
from etazh.store.remote_tables import runs

NAMES_SHOWN = 10


@dataclass(frozen=True)
class Setup:
    """What a list was run with. It is shown, exported and repeated by this, never by the reader's settings."""

    file: str | None = None  # None for a frame
    osm: Sequence[str] = ()  # as given; none where the maps were downloaded
    no_osm: bool = False
    registers: Sequence[str] = ()
    open_data: bool = False  # whether the open registers are fetched
    city: str | None = None
    options: dict[str, Any] = field(default_factory=dict)  # the fields of `ReadOptions`
    merge_order: Sequence[str] = DEFAULT_ORDER
    remote_sources: Sequence[str] = ()
    inferred: bool = False  # by a migration, so that the town and the reading options may be missing


@dataclass(frozen=True)
class StoredList:
    id: int
    name: str
    revision: int
    run_at: float
    about: dict[str, Any]
    summary: dict[str, Any]
    token: str
    setup: Setup


@statements
def all_lists(connection: sa.Connection) -> list[StoredList]:
    """The one that was run last comes first."""
    rows = connection.execute(lists.select().order_by(lists.c.run_at.desc())).mappings()
    return [StoredList(**{**row, "setup": Setup(**row["setup"])}) for row in rows]


def list_named(database: Database, name: str | None) -> StoredList | None:
    return next((stored for stored in all_lists(database) if stored.name == name), None)


def as_it_is_now(database: Database, stored: StoredList) -> StoredList:
    for now in all_lists(database):
        if now.token == stored.token:
            return now
    raise BadInput("lists.deleted", name=stored.name)


def find_list(database: Database, name: str | None = None) -> StoredList:
    """The list of this name, path or file name; with no name, the one that was run last."""
    stored = all_lists(database)
    if not stored:
        raise BadInput("lists.none_yet")
    if name is None:
        return stored[0]
    for wanted in (name, str(Path(name).resolve())):
        if found := [one for one in stored if one.name == wanted]:
            return found[0]
    found = [one for one in stored if Path(one.name).name == name]
    if len(found) == 1:
        return found[0]
    if found:
        raise BadInput("lists.several_named", name=name, names=[one.name for one in found[:NAMES_SHOWN]])
    raise BadInput("lists.none_named", name=name, names=[one.name for one in stored[:NAMES_SHOWN]])


def set_name(connection: sa.Connection, stored: StoredList, name: str) -> None:
    connection.execute(lists.update().where(lists.c.id == stored.id).values(name=name))
    connection.execute(runs.update().where(runs.c.list == stored.name).values(list=name))


def remove_list(connection: sa.Connection, stored: StoredList) -> None:
    for table in (results, pages):
        connection.execute(table.delete().where(table.c.list_id == stored.id))
    connection.execute(lists.delete().where(lists.c.id == stored.id))
