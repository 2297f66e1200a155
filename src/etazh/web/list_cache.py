"""Lists kept in memory, so that a page takes milliseconds, and kept in step with the store."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache

import polars as pl
import sqlalchemy as sa

from etazh.messages import Message
from etazh.review.listing import Listing, load_listing
from etazh.store.durable import reading
from etazh.store.lists import StoredList, all_lists
from etazh.store.results import ListPart, load_part
from etazh.web.failures import Refusal
from etazh.web.search import search, search_index

LISTS_KEPT, SEARCHES_KEPT = 4, 16


@dataclass
class CachedList:
    """One run of a list. `listing` is replaced as answers and decisions come; the rest stays."""

    engine: sa.Engine
    listing: Listing

    @cached_property
    def own(self) -> pl.DataFrame:
        return reading(self.engine, lambda connection: load_part(connection, self.listing.stored.id, ListPart.OWN))

    @cached_property
    def index(self) -> pl.DataFrame:
        return search_index(self.listing.rows)

    @cached_property
    def search(self) -> Callable[[str], pl.Series]:
        """It remembers the last queries, since a page and each move of its map ask the same."""
        return lru_cache(SEARCHES_KEPT)(lambda query: search(self.index, query))


class ListCache:
    def __init__(self, engine: sa.Engine) -> None:
        self._engine = engine
        self._cached: dict[int, CachedList] = {}  # the one used last comes last
        self._loading = threading.Lock()

    def stored(self, list_id: int) -> StoredList:
        for stored in all_lists(self._engine):
            if stored.id == list_id:
                return stored
        raise Refusal(404, Message("web.no_list"))

    def forget(self, list_id: int) -> None:
        with self._loading:
            self._cached.pop(list_id, None)

    def get(self, list_id: int) -> CachedList:
        """The list's stored result as it is now."""
        stored = self.stored(list_id)
        with self._loading:
            cached = self._cached.pop(list_id, None)
            if cached is None or cached.listing.stored != stored:
                listing = load_listing(self._engine, stored, cached.listing if cached else None)
                if cached is None or listing.local is not cached.listing.local:
                    cached = CachedList(self._engine, listing)
                cached.listing = listing
            self._cached = dict([*self._cached.items(), (list_id, cached)][-LISTS_KEPT:])
        return cached
