"""etazh review export, import and undo."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from etazh.cli.options import Config, Lang, Name, settings_from
from etazh.cli.terminal import printable, reporter
from etazh.errors import BadInput

if TYPE_CHECKING:
    import sqlalchemy as sa

    from etazh.atlas.atlas import Atlas
    from etazh.review.listing import Listing
    from etazh.settings import Settings

review = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Check doubtful rows in a spreadsheet.")


def _opened(settings: "Settings", name: str | None) -> tuple["sa.Engine", "Listing", "Atlas | None"]:
    from etazh.atlas.cache import open_atlas
    from etazh.review.listing import load_listing, maps_at_hand
    from etazh.store.database import open_store
    from etazh.store.lists import find_list

    engine = open_store(settings)
    stored = find_list(engine, name)
    maps = maps_at_hand(stored)
    return engine, load_listing(engine, settings, stored), open_atlas(maps, settings.home, reporter()) if maps else None


@review.command("export")
def export_sheet(
    out: Annotated[Path, typer.Option("-o", "--out", help="The sheet: .xlsx or .csv.")],
    name: Name = None,
    lang: Lang = None,
    config: Config = None,
) -> None:
    """Write the probable, ambiguous and conflicting rows as a sheet to fill in."""
    from etazh.review.sheet import export_queue

    _, listing, atlas = _opened(settings_from(config), name)
    print(printable(f"Wrote {export_queue(listing, atlas, out):,} rows to {out}"))
    print("Under `decision` put accept, reject, a candidate's number or an id like way/123; under `floors`, a number.")
    print(printable(f"Then run: etazh review import {out}"))


@review.command("import")
def import_corrections(
    sheet: Annotated[Path, typer.Argument(help="A filled sheet from `etazh review export`.")],
    name: Name = None,
    lang: Lang = None,
    config: Config = None,
) -> None:
    """Store a filled sheet's decisions as corrections: all of them or, if a cell is bad, none."""
    from etazh.review.sheet import import_sheet
    from etazh.review.verdicts import republish

    settings = settings_from(config)
    engine, listing, atlas = _opened(settings, name)
    imported = import_sheet(engine, listing, atlas, sheet)
    republish(engine, settings, imported.keys)
    repeated = f"; {imported.repeated:,} more were in force already" if imported.repeated else ""
    print(f"Imported {len(imported.keys):,} decisions{repeated}. `etazh export -o OUT` writes the corrected result.")


@review.command()
def undo(
    address: Annotated[str, typer.Argument(help="With its town, in quotes.")], lang: Lang = None, config: Config = None
) -> None:
    """Take back the latest decision on an address, in every list."""
    from etazh.address.parser import parse
    from etazh.review.verdicts import republish
    from etazh.store.database import open_store
    from etazh.store.decisions import undo_decision

    settings = settings_from(config)
    engine, key = open_store(settings), parse(address).key
    if not (key and undo_decision(engine, key)):
        raise BadInput("there is no decision on this address; write it as the result has it, with its town")
    republish(engine, settings, [key])
    print("The decision is undone.")
