"""All that the dashboard holds between requests."""

from concurrent.futures import wait
from typing import Annotated

from fastapi import Depends, Request

from etazh.atlas.cache import indexed_extracts
from etazh.pipeline.lookup import Geocoder
from etazh.pipeline.results import catch_up
from etazh.settings import Settings
from etazh.store.database import open_store
from etazh.store.lists import StoredList, all_lists, find_list
from etazh.store.results import changing_results
from etazh.threads import in_background
from etazh.web.atlas_cache import AtlasCache
from etazh.web.geocoder import BatchingGeocoder
from etazh.web.list_cache import CachedList, ListCache
from etazh.web.runs import Runs
from etazh.web.uploads import Uploads


class AppState:
    def __init__(self, settings: Settings) -> None:
        self.settings, self.engine = settings, open_store(settings)
        self.lists, self.atlases = ListCache(self.engine), AtlasCache(settings.home)
        self.geocoder, self.uploads = Geocoder(settings), Uploads(settings.home)
        self.batching_geocoder = BatchingGeocoder(self.geocoder)
        self.runs = Runs(settings.home, self.uploads.root, self._list_stored)
        changing_results(self.engine, catch_up)
        self._warming = in_background(self._warm_up, "warm-up")

    def close(self) -> None:
        self.runs.close()
        wait([self._warming])
        self.engine.dispose()

    def _warm_up(self) -> None:
        """A failure here is left for the request that needs the same thing to report."""
        for latest in all_lists(self.engine)[:1]:
            self._preload(latest.id)
        given = {extract.resolve() for extract in self.settings.osm}
        if given and given <= set(indexed_extracts(self.settings.home)):
            _ = self.geocoder.atlas  # geopy waits only a second for an answer

    def _preload(self, list_id: int) -> None:
        """Load what the first pages of a list need before they are asked for."""
        cached = self.lists.get(list_id)
        _ = cached.index, cached.own, self.atlases.of(cached.listing.stored)

    def _list_stored(self, name: str) -> StoredList:
        stored = find_list(self.engine, name)
        self._preload(stored.id)
        return stored


async def _app_state(request: Request) -> AppState:
    state: AppState = request.app.state.etazh
    return state


State = Annotated[AppState, Depends(_app_state)]


def _requested_list(list_id: int, state: State) -> CachedList:
    return state.lists.get(list_id)


RequestedList = Annotated[CachedList, Depends(_requested_list)]
