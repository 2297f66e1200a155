"""All that the dashboard holds between requests."""

from typing import Annotated

from fastapi import Depends, Request

from etazh.pipeline.lookup import Geocoder
from etazh.pipeline.results import catch_up
from etazh.settings import Settings
from etazh.store.database import open_store
from etazh.store.lists import all_lists, find_list
from etazh.store.results import changing_results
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
        for latest in all_lists(self.engine)[:1]:
            self._preload(latest.id)

    def close(self) -> None:
        self.runs.close()
        self.engine.dispose()

    def _preload(self, list_id: int) -> None:
        """Load what the first pages of a list need before they are asked for."""
        cached = self.lists.get(list_id)
        _ = cached.index, cached.own, self.atlases.of(cached.listing.stored)

    def _list_stored(self, name: str) -> int:
        list_id = find_list(self.engine, name).id
        self._preload(list_id)
        return list_id


async def _app_state(request: Request) -> AppState:
    state: AppState = request.app.state.etazh
    return state


State = Annotated[AppState, Depends(_app_state)]


def _requested_list(list_id: int, state: State) -> CachedList:
    return state.lists.get(list_id)


RequestedList = Annotated[CachedList, Depends(_requested_list)]
