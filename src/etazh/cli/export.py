"""etazh export and etazh buildings."""

from pathlib import Path
from typing import Annotated

import typer

from etazh.cli.options import (
    Add,
    City,
    Config,
    Download,
    Lang,
    Name,
    Osm,
    Overwrite,
    Registers,
    settings_from,
    write_options,
)
from etazh.cli.terminal import reporter, tell
from etazh.messages import Message

Out = Annotated[Path, typer.Option("-o", "--out", help="The result: .csv, .xlsx, .parquet, .geojson or .gpkg.")]
Columns = Annotated[
    list[str] | None, typer.Option("--columns", metavar="NAME,...", help="Write only these columns, and the credit.")
]
Floors = Annotated[str | None, typer.Option("--floors", metavar="9-", help="Only this many floors: 5, 6-9, 17- or -3.")]
Bases = Annotated[
    list[str] | None, typer.Option("--basis", metavar="BASIS,...", help="Only stated, from_height or estimated floors.")
]
Place = Annotated[str | None, typer.Option("--in", metavar="PLACE", help="Only this town, village or region.")]
Statuses = Annotated[
    list[str] | None, typer.Option("--status", metavar="STATUS,...", help="Only rows of these statuses.")
]
Mismatches = Annotated[
    list[str] | None,
    typer.Option("--mismatch", metavar="WHAT,...", help="Only where the list's point or floors differ."),
]


def export(
    out: Out,
    name: Name = None,
    status: Statuses = None,
    mismatch: Mismatches = None,
    place: Place = None,
    floors: Floors = None,
    basis: Bases = None,
    add: Add = None,
    columns: Columns = None,
    overwrite: Overwrite = False,
    lang: Lang = None,
    config: Config = None,
) -> None:
    """Write a stored list's result, with every answer and correction so far."""
    from etazh.pipeline.export import export as export_list
    from etazh.pipeline.filters import read_filter
    from etazh.store.database import open_store

    settings = settings_from(config)
    options, rows = (
        write_options(overwrite, add, columns),
        read_filter(status or (), basis or (), floors, place, mismatch or ()),
    )
    exported = export_list(open_store(settings), settings.home, name, out, options, rows, reporter())
    tell(Message("lists.wrote", count=exported.result.height, file=out))


def buildings(
    out: Out,
    place: Place = None,
    floors: Floors = None,
    basis: Bases = None,
    osm: Osm = None,
    register: Registers = None,
    city: City = None,
    add: Add = None,
    columns: Columns = None,
    overwrite: Overwrite = False,
    yes: Download = False,
    lang: Lang = None,
    config: Config = None,
) -> None:
    """Write the buildings of a place, with no list: as outlines, where the format has them."""
    from etazh.pipeline.buildings import BuildingsQuery, list_buildings
    from etazh.pipeline.filters import read_filter

    settings = settings_from(config)
    options, rows = write_options(overwrite, add, columns), read_filter((), basis or (), floors, place)
    query = BuildingsQuery(osm or (), register or (), city, rows, out, options, yes)
    found = list_buildings(query, settings, reporter())
    tell(Message("export.wrote_buildings", count=found.result.height, file=out))
