"""etazh index and etazh lookup."""

from pathlib import Path
from typing import Annotated, Any

import typer

from etazh.cli.options import Add, City, Config, Json, Lang, Osm, Registers, settings_from
from etazh.cli.terminal import language, print_json, printable, reporter, tell
from etazh.messages import Message


def index(
    extracts: Annotated[list[Path], typer.Argument(metavar="EXTRACT...", help=".osm.pbf or .osm maps.")],
    register: Registers = None,
    city: City = None,
    lang: Lang = None,
    config: Config = None,
) -> None:
    """Build the atlas ahead of a run."""
    from etazh.atlas.osm.layers import check_extract
    from etazh.pipeline.local import open_sources

    settings = settings_from(config)
    for extract in extracts:
        check_extract(extract)
    atlas = open_sources(extracts, register or settings.registers, settings.home, city, reporter()).atlas
    if atlas:
        tell(Message("cli.indexed", count=atlas.index.first_building[-1], folder=settings.home / "atlas"))


def lookup(
    address: Annotated[str, typer.Argument(help="The address, in quotes.")],
    osm: Osm = None,
    register: Registers = None,
    city: City = None,
    explain: Annotated[bool, typer.Option("--explain", help="Show how the text was read and why a house won.")] = False,
    add: Add = None,
    as_json: Json = False,
    lang: Lang = None,
    config: Config = None,
) -> None:
    """Match one address against the maps, by default all that were indexed."""
    from etazh.pipeline.lookup import Geocoder
    from etazh.tables.options import groups_named

    geocoder = Geocoder(settings_from(config), osm or (), register or (), city)
    (found,) = geocoder.look_up([address], groups=groups_named(add or ()), reporter=reporter())
    row = found.worded(language(), explain=explain)
    if as_json:
        print_json(row)
        return
    explanation = row.pop("explanation", None)
    _print_fields(row)
    if explanation:
        print()
        _print_fields({**explanation, "candidates": list(map(_candidate, explanation["candidates"]))})


def _candidate(house: dict[str, Any]) -> str:
    candidate = Message("cli.candidate_floors" if house["floors"] else "cli.candidate", **house)
    return language().word(Message("cli.chosen", candidate=candidate) if house["chosen"] else candidate)


def _print_fields(fields: dict[str, Any]) -> None:
    from etazh.model.fields import RESULT_FIELDS
    from etazh.tables.results import header_of, in_order, label_of

    spoken, lines = language(), []
    for name in sorted(in_order(fields, spoken), key=lambda name: name != "address"):
        header = header_of(name, spoken) if name in RESULT_FIELDS else spoken.text(f"cli.line_{name}")
        values = fields[name] if isinstance(fields[name], list) else [] if fields[name] is None else [fields[name]]
        lines += [
            ("" if at else header, label_of(name, spoken.format_field(one, ""), spoken))
            for at, one in enumerate(values)
        ]
    width = max(16, *(len(header) for header, _ in lines))
    for header, text in lines:
        print(printable(f"{header:<{width}} {text}"))
