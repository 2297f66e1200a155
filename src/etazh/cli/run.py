"""etazh run."""

import gc
from pathlib import Path
from typing import Annotated

import typer

from etazh.cli.options import Add, City, Config, Download, Lang, Osm, Overwrite, Registers, settings_from, write_options
from etazh.cli.reports import print_summary
from etazh.cli.terminal import language, reporter, tell
from etazh.lanes.stopping import obeying_signals
from etazh.messages import Message
from etazh.model.sources import SERVICES


def run(
    file: Annotated[Path, typer.Argument(help="The list: CSV, XLSX, XLS, ODS or Parquet.")],
    out: Annotated[
        Path | None,
        typer.Option(
            "-o", "--out", help="The result: .csv, .xlsx, .parquet, .geojson or .gpkg. [default: FILE.etazh.xlsx]"
        ),
    ] = None,
    overwrite: Overwrite = False,
    add: Add = None,
    osm: Osm = None,
    no_osm: Annotated[bool, typer.Option("--no-osm", help="Use no map, only registers and remote sources.")] = False,
    register: Registers = None,
    city: City = None,
    name: Annotated[str | None, typer.Option(help="Store the list under this name, not under its path.")] = None,
    sheet: Annotated[str | None, typer.Option(help="Read only this sheet, by name or number.")] = None,
    header_row: Annotated[int | None, typer.Option(min=0, help="The header's row; 0 for none.")] = None,
    address_column: Annotated[
        list[str] | None, typer.Option(help="A column of the address, by name or number. Repeat for several.")
    ] = None,
    id_column: Annotated[str | None, typer.Option(help="The column that identifies a row.")] = None,
    encoding: Annotated[str | None, typer.Option(help="The encoding of a text file, such as cp1251.")] = None,
    delimiter: Annotated[str | None, typer.Option(help="What separates the cells of a text file.")] = None,
    yes: Download = False,
    refresh_maps: Annotated[bool, typer.Option("--refresh-maps", help="Renew the maps and open registers.")] = False,
    open_data: Annotated[
        bool | None,
        typer.Option(help="Download the open housing registers. [default: whenever the maps are downloaded]"),
    ] = None,
    refresh: Annotated[
        list[str] | None, typer.Option(metavar="SOURCE", help=f"Ask one of {', '.join(SERVICES)} again.")
    ] = None,
    cluster: Annotated[bool, typer.Option("--cluster", help="Have `etazh worker`s ask the remote sources.")] = False,
    lane: Annotated[str, typer.Option(metavar="NAME", help="Each lane runs one list at a time.")] = "default",
    deadline: Annotated[str | None, typer.Option(metavar="4h30m", help="Be out after this long.")] = None,
    window: Annotated[str | None, typer.Option(metavar="02:00-07:00", help="Run only between these times.")] = None,
    lang: Lang = None,
    stop_file: Annotated[Path | None, typer.Option(metavar="FILE", help="Stop softly once this file exists.")] = None,
    config: Config = None,
) -> None:
    """Find each address's building, and write the list with coordinates and floors."""
    # Before the heavy imports, whose time counts against the deadline.
    with obeying_signals(language, stop_file) as stop:
        from etazh.pipeline.job import Job
        from etazh.pipeline.run import run_list
        from etazh.tables.options import ReadOptions
        from etazh.tables.writing import default_output

        settings = settings_from(config)
        if not settings.sources.enabled:  # it will be over in seconds, and makes almost no cycles to collect
            gc.disable()
        job = Job(
            file,
            out or default_output(file.absolute()),
            name=name,
            osm=osm or (),
            no_osm=no_osm,
            registers=register or (),
            city=city,
            options=ReadOptions(
                sheet=sheet,
                header_row=header_row,
                address_columns=tuple(address_column or ()),
                id_column=id_column,
                encoding=encoding,
                delimiter=delimiter,
            ),
            writing=write_options(overwrite, add),
            yes=yes,
            refresh_maps=refresh_maps,
            open_data=open_data,
            refresh=[source.lower() for source in refresh or ()],
            cluster=cluster,
            lane=lane,
            deadline=deadline,
            window=window,
        )
        outcome = run_list(job, settings, reporter(), stop)
    print_summary(outcome.published.summary)
    tell(Message("cli.result", file=job.out))
    if outcome.unfinished:
        raise outcome.unfinished
