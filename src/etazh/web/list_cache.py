"""Lists kept in memory, so that a page takes milliseconds, and kept in step with the store."""

import logging
import threading
from collections.abc import Collection
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from functools import cached_property

import polars as pl
import sqlalchemy as sa

from etazh.messages import Message
from etazh.review.listing import Listing, load_listing
from etazh.review.verdicts import republish
from etazh.settings import Settings
from etazh.store.decisions import decisions_in_force, decisions_stamp
from etazh.store.lists import StoredList, all_lists
from etazh.store.results import load_parts
from etazh.web.failures import Refusal
from etazh.web.search import search_index

LISTS_KEPT = 4
WAIT_SECONDS = 0.2  # seconds that a request waits for newer answers before it makes do with those in memory
# Decisions gather for a second for every so many rows before the stored results follow them, so that storing a large
# list does not slow its review.
ROWS_A_SECOND = 20_000


@dataclass
class CachedList:
    """One run of a list. `listing` is replaced as answers and decisions come; the rest stays."""

    engine: sa.Engine
    listing: Listing
    stamp: object = None  # of the decisions that `listing` is known to have
    renewal: Future[Listing] | None = None
    lock: threading.Lock = field(default_factory=threading.Lock)

    @cached_property
    def own(self) -> pl.DataFrame:
        return load_parts(self.engine, self.listing.stored.name, "own")[1]["own"]

    @cached_property
    def index(self) -> pl.DataFrame:
        return search_index(self.listing.rows)


class ListCache:
    def __init__(self, engine: sa.Engine, settings: Settings) -> None:
        self._engine, self._settings = engine, settings
        self._cached: dict[int, CachedList] = {}  # the one used last comes last
        self._loading, self._noting = threading.Lock(), threading.Lock()
        self._loader, self._publisher = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
        self._unpublished: set[str] = set()
        self._closing = threading.Event()

    def stored(self, list_id: int) -> StoredList:
        for stored in all_lists(self._engine):
            if stored.id == list_id:
                return stored
        raise Refusal(404, Message("web.no_list"))

    def get(self, list_id: int) -> CachedList:
        """The list's last run under the decisions in force. Remote answers may lag by a moment."""
        stored = self.stored(list_id)
        with self._loading:
            cached = self._cached.pop(list_id, None)
            if cached is None or cached.listing.stored.run_at != stored.run_at:
                cached = CachedList(self._engine, load_listing(self._engine, self._settings, stored))
            self._cached = dict([*self._cached.items(), (list_id, cached)][-LISTS_KEPT:])
        with cached.lock:
            if cached.renewal is None and cached.listing.stored.revision < stored.revision:
                cached.renewal = self._loader.submit(load_listing, self._engine, self._settings, stored)
                wait([cached.renewal], WAIT_SECONDS)
            if cached.renewal and cached.renewal.done():
                renewal, cached.renewal = cached.renewal, None
                cached.listing, cached.stamp = renewal.result(), None
            if (stamp := decisions_stamp(self._engine)) != cached.stamp:
                cached.listing, cached.stamp = (
                    cached.listing.under(decisions_in_force(self._engine), self._settings),
                    stamp,
                )
        return cached

    def decided(self, keys: Collection[str]) -> None:
        """Have the stored results follow new decisions. On a large list that takes seconds, so nobody waits for it."""
        with self._noting:
            self._unpublished.update(keys)
        self._publisher.submit(self._publish)

    def _publish(self) -> None:
        if not self._unpublished:
            return
        self._closing.wait(
            max((cached.listing.rows.height for cached in list(self._cached.values())), default=0) / ROWS_A_SECOND
        )
        with self._noting:
            keys, self._unpublished = self._unpublished, set()
        try:
            republish(self._engine, self._settings, keys)
        except Exception:
            logging.getLogger(__name__).exception("stored results will follow the decisions at the next export or run")

    def close(self) -> None:
        self._closing.set()
        self._publisher.shutdown()
        self._loader.shutdown(cancel_futures=True)
