"""The stored lists, by name."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from etazh.errors import BadInput
from etazh.store.durable import statements
from etazh.store.list_tables import lists


@dataclass(frozen=True)
class StoredList:
    id: int
    name: str
    revision: int
    run_at: float
    about: dict[str, Any]
    summary: dict[str, Any]


@statements
def all_lists(connection: sa.Connection) -> list[StoredList]:
    """The one that was run last comes first."""
    return [StoredList(*row) for row in connection.execute(lists.select().order_by(lists.c.run_at.desc()))]


def find_list(engine: sa.Engine, name: str | None = None) -> StoredList:
    """The list of this name, path or file name; with no name, the one that was run last."""
    stored = all_lists(engine)
    if not stored:
        raise BadInput("no list has been run yet; start with `etazh run FILE`")
    if name is None:
        return stored[0]
    for wanted in (name, str(Path(name).resolve())):
        if found := [one for one in stored if one.name == wanted]:
            return found[0]
    found = [one for one in stored if Path(one.name).name == name]
    if len(found) == 1:
        return found[0]
    names = ", ".join(one.name for one in (found or stored)[:10])
    raise BadInput(f"{'several lists are' if found else 'no list is'} named {name}; choose from: {names}")
