"""etazh forget."""

from typing import Annotated

import typer

from etazh.cli.options import Config, settings_from
from etazh.errors import BadInput


def forget(source: Annotated[str, typer.Argument(help="2gis, nominatim or overpass.")], config: Config = None) -> None:
    """Remove a remote source's answers from the database and from every stored result."""
    from etazh.run.results import publish
    from etazh.settings.remote import SOURCE_NAMES
    from etazh.store.answers import forget_source
    from etazh.store.database import open_store
    from etazh.store.lists import all_lists

    if (name := source.lower()) not in SOURCE_NAMES:
        raise BadInput(f"there is no source {source!r}; choose from: {', '.join(SOURCE_NAMES)}")
    settings = settings_from(config)
    engine = open_store(settings)
    removed = forget_source(engine, name)
    for stored in all_lists(engine):
        publish(engine, settings, stored.name)
    print(f"Removed {removed:,} answers of {name}. Files that were already written keep theirs.")
    if name in settings.sources.enabled:
        print(f"The next run asks it again, unless you remove [sources.{name}] from the settings.")
