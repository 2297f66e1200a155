"""Looking after stored lists: renaming and deleting one, and removing a source's answers from all."""

import shutil
from dataclasses import dataclass
from pathlib import Path

import sqlalchemy as sa

from etazh.errors import BadInput, Locked
from etazh.pipeline.results import catch_up, refresh
from etazh.settings import Settings
from etazh.store import list_tables, remote_tables
from etazh.store.answers import forget_source, remove_answers_ending
from etazh.store.database import erase_deleted
from etazh.store.decisions import forget_copies, remove_list_decisions
from etazh.store.keys import list_scope
from etazh.store.lists import StoredList, all_lists, as_it_is_now, list_named, remove_list, set_name
from etazh.store.results import changing_results, drop_earlier_results
from etazh.store.runs import is_alive

MAX_NAME_LENGTH = 300


def _check_idle(connection: sa.Connection, settings: Settings, name: str) -> None:
    """A run stores its list under the name that it began with."""
    runs = remote_tables.runs
    running = sa.select(runs.c.id).where(runs.c.list == name, is_alive(connection, settings.remote.lease))
    if connection.scalar(running.limit(1)):
        raise Locked("lists.running", name=name)


def rename_list(engine: sa.Engine, settings: Settings, stored: StoredList, name: str) -> None:
    """The list keeps its result, its decisions and its answers."""
    name = name.strip()
    if not name or len(name) > MAX_NAME_LENGTH or not name.replace("\xa0", " ").isprintable():
        raise BadInput("lists.bad_name", limit=MAX_NAME_LENGTH)

    def rename(connection: sa.Connection) -> None:
        now = as_it_is_now(connection, stored)
        if now.name == name:
            return
        if list_named(connection, name):
            raise BadInput("lists.name_taken", name=name)
        for busy in (now.name, name):
            _check_idle(connection, settings, busy)
        set_name(connection, now, name)

    changing_results(engine, rename)


def delete_list(engine: sa.Engine, settings: Settings, stored: StoredList) -> None:
    """Remove a list, its upload, and the decisions and answers that could hold for no other list."""

    def delete(connection: sa.Connection) -> list[StoredList]:
        now = as_it_is_now(connection, stored)
        _check_idle(connection, settings, now.name)
        remove_list_decisions(connection, now.token)
        remove_answers_ending(connection, list_scope(now.token))
        remove_list(connection, now)
        return all_lists(connection)

    in_use = {folder for other in changing_results(engine, delete) for folder in _uploads(other, settings.home)}
    for folder in _uploads(stored, settings.home) - in_use:
        shutil.rmtree(folder, ignore_errors=True)


def _uploads(stored: StoredList, home: Path) -> set[Path]:
    """The folders of the files that the list got through the dashboard."""
    root = home / "uploads"
    files = map(Path, stored.about["inputs"])
    return {root / file.relative_to(root).parts[0] for file in files if file.is_relative_to(root)}


@dataclass(frozen=True)
class ForgetCounts:
    answers: int
    decided_addresses: int


def forget(engine: sa.Engine, source: str) -> ForgetCounts:
    """Remove a source's data from the answers, the decisions and every result, and from the database's files."""

    def remove(connection: sa.Connection) -> ForgetCounts:
        answers = remote_tables.answers.c
        keys = set(connection.scalars(sa.select(answers.key).where(answers.source == source)))
        removed, decided = forget_source(connection, source), forget_copies(connection, source)
        refresh(connection, keys.union(decided))
        catch_up(connection)
        if removed or decided:
            drop_earlier_results(connection)
        return ForgetCounts(removed, len(decided))

    forgotten = changing_results(engine, remove)
    holding_copies = (list_tables.pages, list_tables.results, list_tables.decisions, remote_tables.batches)
    erase_deleted(engine, remote_tables.answers, *holding_copies)
    return forgotten
