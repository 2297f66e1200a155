"""etazh changes, rename, delete and forget."""

from pathlib import Path
from typing import Annotated

import typer

from etazh.cli.options import Config, Json, Lang, Name, Overwrite, open_list, settings_from
from etazh.cli.terminal import language, print_json, reporter, tell
from etazh.errors import BadInput
from etazh.messages import Message
from etazh.model.sources import SERVICES, SOURCES, Ability

ListName = Annotated[str, typer.Argument(metavar="LIST", help="The list's name, path or file name.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")]


def _confirm(what_is_lost: Message) -> None:
    if not reporter().confirm(Message("lists.go_on", loss=what_is_lost)):
        raise BadInput("lists.not_confirmed", loss=what_is_lost)


def changes(
    out: Annotated[
        Path | None, typer.Option("-o", "--out", help="Write the rows with their old and new values: .csv or .xlsx.")
    ] = None,
    overwrite: Overwrite = False,
    name: Name = None,
    as_json: Json = False,
    lang: Lang = None,
    config: Config = None,
) -> None:
    """Count the rows that a list's last run added, removed and changed."""
    from etazh.pipeline.changes import changes_of, write_changes

    _, engine, stored = open_list(config, name)
    found = changes_of(engine, stored)
    if out:
        write_changes(stored, found, out, language(), overwrite=overwrite)
    if as_json:
        print_json(found.counts())
    else:
        tell(found.message(), *([Message("lists.wrote", count=found.rows.height, file=out)] if out else []))


def rename(
    name: ListName,
    new_name: Annotated[str, typer.Argument(help="The list's new name.")],
    lang: Lang = None,
    config: Config = None,
) -> None:
    """Give a stored list another name. It keeps its result and its decisions."""
    from etazh.pipeline.lists import rename_list

    settings, engine, stored = open_list(config, name)
    rename_list(engine, settings, stored, new_name)
    tell(Message("lists.renamed", old=stored.name, new=new_name.strip()))


def delete(name: ListName, yes: Yes = False, lang: Lang = None, config: Config = None) -> None:
    """Remove a stored list with its result and its upload. Files on your disk stay."""
    from etazh.pipeline.lists import delete_list

    settings, engine, stored = open_list(config, name)
    if not yes:
        _confirm(Message("lists.delete_loses", name=stored.name, count=stored.summary["rows"]))
    delete_list(engine, settings, stored)
    tell(Message("lists.now_deleted", name=stored.name))


def forget(
    source: Annotated[str, typer.Argument(help=f"One of {', '.join(SERVICES)}.")],
    yes: Yes = False,
    lang: Lang = None,
    config: Config = None,
) -> None:
    """Remove a remote source's answers from the database and from every stored result."""
    from etazh.pipeline.lists import forget as forget_answers
    from etazh.store.answers import count_answers
    from etazh.store.database import open_store

    if (name := source.lower()) not in SERVICES:
        raise BadInput("lists.no_such_source", source=source, sources=list(SERVICES))
    settings = settings_from(config)
    engine = open_store(settings)
    open_data = Ability.READS_MAP in SOURCES[name].abilities
    if not (yes or open_data) and (count := count_answers(engine, name)):
        _confirm(Message("lists.forget_loses", source=name, answers=count))
    forgotten = forget_answers(engine, name)
    tell(Message("lists.forgotten", answers=forgotten.answers, source=name))
    if forgotten.decided_addresses:
        tell(Message("lists.forgotten_in_decisions", addresses=forgotten.decided_addresses))
    if name in settings.sources.enabled:
        tell(Message("lists.asked_again", source=name))
