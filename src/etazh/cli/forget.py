"""etazh forget."""

from typing import Annotated

import typer

from etazh.cli.options import Config, Lang, settings_from
from etazh.errors import BadInput


def forget(
    source: Annotated[str, typer.Argument(help="2gis, nominatim or overpass.")],
    lang: Lang = None,
    config: Config = None,
) -> None:
    """Remove a remote source's answers from the database and from every stored result."""
    from etazh.pipeline.results import publish
    from etazh.settings.remote import SOURCE_NAMES
    from etazh.store.answers import forget_source
    from etazh.store.database import open_store
    from etazh.store.decisions import forget_copies
    from etazh.store.lists import all_lists

    if (name := source.lower()) not in SOURCE_NAMES:
        raise BadInput(f"there is no source {source!r}; choose from: {', '.join(SOURCE_NAMES)}")
    settings = settings_from(config)
    engine = open_store(settings)
    removed, decided = forget_source(engine, name), forget_copies(engine, name)
    for stored in all_lists(engine):
        publish(engine, settings, stored.name)
    print(f"Removed {removed:,} answers of {name}. Files that were already written keep theirs.")
    if decided:
        print(f"Its data was also removed from the review decisions on {decided:,} addresses; typed floors are kept.")
    if name in settings.sources.enabled:
        print(f"The next run asks it again, unless you remove [sources.{name}] from the settings.")
