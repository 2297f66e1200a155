"""The requests that the stored lists still need."""

import sqlalchemy as sa

from etazh.dispatch.chain import Chain, Gap
from etazh.dispatch.gaps import find_gaps
from etazh.pipeline.results import merged
from etazh.schedule.forecast import count_rows, requests_for
from etazh.settings import Settings
from etazh.store.answers import load_heard
from etazh.store.lists import all_lists, find_list
from etazh.store.results import load_parts
from etazh.store.source_state import load_states


def requests_waiting(engine: sa.Engine, settings: Settings, name: str | None = None) -> dict[str, int]:
    """The most that each source may be asked, for one list or for all. An address in two lists counts once."""
    gaps: dict[str, Gap] = {}
    for stored in [find_list(engine, name)] if name else all_lists(engine):
        local = load_parts(engine, stored.name, "local")[1]["local"]
        gaps |= find_gaps(local, merged(engine, settings, local))
    twogis = load_states(engine).get("2gis")
    rows = count_rows(Chain.of(settings, floorless=bool(twogis and twogis.floorless)), gaps, load_heard(engine))
    return {source: requests_for(source, most, settings.remote.batch_size) for source, (_, most) in rows.items()}
