"""Flags that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from etazh.settings import Settings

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
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]

_before_command: list[Path] = []


def remember_config(config: Path | None) -> None:
    """--config may stand before the command as well as after it."""
    _before_command[:] = [config] if config else []


def config_file(config: Path | None) -> Path | None:
    return config or next(iter(_before_command), None)


def settings_from(config: Path | None) -> "Settings":
    from etazh.settings import load_settings

    return load_settings(config_file(config))
