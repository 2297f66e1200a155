"""What a list's local sources say of the buildings that users chose."""

from collections.abc import Iterable
from pathlib import Path

import polars as pl

from etazh.model.frames import ANSWER, KEYED_ANSWERS
from etazh.model.sources import OF_CHOSEN_BUILDING
from etazh.pipeline.local import LocalSources, answers_on_buildings, open_sources
from etazh.reporting import SILENT, Reporter
from etazh.review.listing import maps_at_hand
from etazh.store.decisions import Decision
from etazh.store.lists import StoredList


def open_list_sources(stored: StoredList, home: Path, reporter: Reporter = SILENT) -> LocalSources | None:
    """Those of a list's maps and registers that this machine has; None if it has none of the maps."""
    if not (maps := maps_at_hand(stored)):
        return None
    files = map(Path, [*stored.setup.registers, *stored.about.get("open_registers", ())])
    registers = [file for file in files if file.exists()]
    return open_sources(maps, registers, home, stored.setup.city, reporter)


def chosen_answers(sources: LocalSources, decisions: Iterable[Decision]) -> pl.DataFrame:
    """KEYED_ANSWERS by OSM id: all that a `matched` row of each chosen building would get, if the maps have it."""
    osm_ids = [decision.osm_id for decision in decisions if decision.osm_id]
    if not (osm_ids and sources.atlas):
        return KEYED_ANSWERS.to_frame()
    from etazh.atlas.whereabouts import whereabouts

    found = whereabouts(sources.atlas, sources.atlas.by_osm_id(osm_ids))
    answers = answers_on_buildings(sources, found.select("building", "region", "settlement"))
    keyed = (
        answer.select(pl.col(name).cast(dtype) for name, dtype in ANSWER.items() if name in answer)
        .with_columns(key=found["osm_id"], source=pl.lit(OF_CHOSEN_BUILDING[source].name))
        .drop_nulls("status")
        for source, answer in answers.items()
    )
    return pl.concat([KEYED_ANSWERS.to_frame(), *keyed], how="diagonal")
