"""The requests that the stored lists still need."""

import sqlalchemy as sa

from etazh.dispatch.chain import Chain, Gap
from etazh.dispatch.gaps import find_gaps
from etazh.review.listing import load_listing
from etazh.schedule.forecast import count_requests
from etazh.settings import Settings
from etazh.store.answers import load_answer_summaries
from etazh.store.lists import all_lists, find_list
from etazh.store.source_state import load_states


def requests_waiting(engine: sa.Engine, settings: Settings, name: str | None = None) -> dict[str, int]:
    """The most that each source may be asked, for one list or for all. An address in two lists counts once."""
    gaps: dict[str, Gap] = {}
    for stored in [find_list(engine, name)] if name else all_lists(engine):
        listing = load_listing(engine, stored)
        gaps |= find_gaps(listing.local, listing.rows)
    chain = Chain.of(settings.sources.enabled, settings.merge_order, load_states(engine))
    counts = count_requests(chain, gaps, load_answer_summaries(engine, list(gaps)), settings.remote.batch_size)
    return {source: requests.at_most for source, requests in counts.items()}
