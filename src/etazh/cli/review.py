"""etazh review export, import and undo."""

from pathlib import Path
from typing import Annotated

import typer

from etazh.cli.options import Config, Lang, Name, Overwrite, open_list, settings_from
from etazh.cli.terminal import language, reporter, tell
from etazh.errors import BadInput
from etazh.messages import Message

review = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Check doubtful rows in a spreadsheet.")


@review.command("export")
def export_sheet(
    out: Annotated[Path, typer.Option("-o", "--out", help="The sheet: .xlsx or .csv.")],
    overwrite: Overwrite = False,
    name: Name = None,
    lang: Lang = None,
    config: Config = None,
) -> None:
    """Write the probable, ambiguous and conflicting rows as a sheet to fill in."""
    from etazh.atlas.cache import open_atlas
    from etazh.pipeline.corrections import export_queue
    from etazh.review.listing import load_listing, maps_at_hand

    settings, engine, stored = open_list(config, name)
    listing = load_listing(engine, stored)
    maps = maps_at_hand(listing.stored)
    atlas = open_atlas(maps, settings.home, reporter()) if maps else None
    count = export_queue(engine, listing, atlas, out, language(), overwrite=overwrite)
    tell(Message("lists.wrote", count=count, file=out), Message("review.how_to_fill"), Message("review.then", file=out))


@review.command("import")
def import_corrections(
    sheet: Annotated[Path, typer.Argument(help="A filled sheet from `etazh review export`.")],
    name: Name = None,
    lang: Lang = None,
    config: Config = None,
) -> None:
    """Store a filled sheet's decisions as corrections: all of them or, if a cell is bad, none."""
    from etazh.pipeline.corrections import import_sheet
    from etazh.review.listing import load_listing

    settings, engine, stored = open_list(config, name)
    imported = import_sheet(engine, settings.home, load_listing(engine, stored), sheet, reporter())
    count, repeated = len(imported.decisions), len(imported.repeated)
    if repeated:
        tell(Message("review.imported_and_repeated", decisions=count, repeated=repeated))
    else:
        tell(Message("review.imported", decisions=count))
    tell(*imported.warnings)
    if count:
        tell(Message("review.after_import", id=imported.id))


@review.command()
def undo(
    address: Annotated[str | None, typer.Argument(help="As the result has it, in quotes.")] = None,
    import_id: Annotated[
        str | None, typer.Option("--import", metavar="ID", help="Undo a whole import, by the id that it printed.")
    ] = None,
    name: Annotated[
        str | None, typer.Option("--name", metavar="NAME", help="The list, if several have decided the address.")
    ] = None,
    lang: Lang = None,
    config: Config = None,
) -> None:
    """Take back the latest decision on an address, or the decisions of one import."""
    from etazh.pipeline.corrections import take_back_by_address, take_back_import
    from etazh.review.verdicts import describe
    from etazh.store.database import open_store

    if (address is None) == (import_id is None):
        raise BadInput("review.undo_what")
    engine = open_store(settings_from(config))
    if address is not None:
        tell(Message("review.undone", decision=describe(take_back_by_address(engine, address, name))))
    elif import_id is not None:
        tell(Message("review.import_undone", decisions=take_back_import(engine, import_id)))
