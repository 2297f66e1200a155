"""etazh export and etazh buildings."""

from pathlib import Path
from typing import Annotated

import typer

from etazh.cli.options import Add, City, Config, Lang, Osm, Overwrite, Registers, settings_from, write_options
from etazh.cli.terminal import language, printable, reporter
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
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Download over 1 GB without asking.")] = False,
    lang: Lang = None,
    config: Config = None,
) -> None:
    """Write the buildings of a place, with no list: as outlines, where the format has them."""
    import polars as pl

    from etazh.pipeline.buildings import BuildingsQuery, list_buildings
    from etazh.pipeline.filters import read_filter
    from etazh.tables.writing import check_result, write_result

    settings = settings_from(config)
    options = write_options(overwrite, add, columns)
    query = BuildingsQuery(
        osm or (), register or (), city, read_filter((), basis or (), floors, place), options.groups, yes
    )
    check_result(out, query.registers or settings.registers, options)
    found = list_buildings(query, settings, reporter())
    count = found.result.height
    write_result(
        pl.DataFrame(), found.result, out, [(Message("export.buildings"), count)], options, outlines=found.outlines
    )
    print(printable(language().text("export.wrote_buildings", count=count, file=out)))
