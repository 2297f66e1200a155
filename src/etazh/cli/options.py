"""Flags that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from etazh.cli.terminal import choose_language, language
from etazh.messages import Language

if TYPE_CHECKING:
    from sqlalchemy import Engine

    from etazh.settings import Settings
    from etazh.store.lists import StoredList
    from etazh.tables.options import WriteOptions

Config = Annotated[
    Path | None, typer.Option("--config", metavar="FILE", help="Settings to use in place of etazh.toml.")
]
Osm = Annotated[
    list[Path] | None, typer.Option("--osm", metavar="EXTRACT", help="An .osm.pbf or .osm map. Repeat for several.")
]
Registers = Annotated[
    list[Path] | None,
    typer.Option("--register", metavar="FILE", help="A housing register: addresses with floors. Repeat for several."),
]
City = Annotated[str | None, typer.Option("--city", metavar="NAME", help="The town of addresses that name none.")]
Name = Annotated[str | None, typer.Option("--name", metavar="NAME", help="The list to use, if not the one run last.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace a file that is not as etazh wrote it.")]
Add = Annotated[
    list[str] | None, typer.Option("--add", metavar="WHAT", help="More in the result: address, passport or footprint.")
]
Download = Annotated[bool, typer.Option("--yes", "-y", help="Download over 1 GB without asking.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]

_before_command: list[Path] = []


def _remember_language(name: str | None) -> None:
    if name is not None:
        from etazh.tables.options import language_named

        choose_language("flag", language_named(name))


# It takes effect as it is parsed, before the command or after it; commands then ask `terminal.language()`.
Lang = Annotated[
    str | None,
    typer.Option("--lang", metavar="LANG", callback=_remember_language, help="Results and messages in en or ru."),
]


def write_options(overwrite: bool, add: list[str] | None, columns: list[str] | None = None) -> "WriteOptions":
    """Call it once the settings, which may name the language, are loaded."""
    from etazh.tables.options import WriteOptions, groups_named

    return WriteOptions(overwrite, language(), groups_named(add or ()), tuple(columns or ()))


def remember_config(config: Path | None) -> None:
    """--config may stand before the command as well as after it."""
    _before_command[:] = [config] if config else []


def config_file(config: Path | None) -> Path | None:
    return config or next(iter(_before_command), None)


def settings_from(config: Path | None) -> "Settings":
    from etazh.settings import load_settings

    settings = load_settings(config_file(config))
    choose_language("setting", Language(settings.lang))
    return settings


def open_list(config: Path | None, name: str | None) -> tuple["Settings", "Engine", "StoredList"]:
    from etazh.store.database import open_store
    from etazh.store.lists import find_list

    engine = open_store(settings := settings_from(config))
    return settings, engine, find_list(engine, name)
