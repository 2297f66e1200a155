"""The lists' atlases. One that has to be indexed again is built aside, while pages do without it."""

import threading
from concurrent.futures import Future, wait
from pathlib import Path

from etazh.atlas.atlas import Atlas
from etazh.atlas.cache import digest, open_atlas
from etazh.review.listing import maps_at_hand
from etazh.store.lists import StoredList
from etazh.threads import in_background

ATLASES_KEPT = 4
WAIT_SECONDS = 0.6  # for an atlas that has just been asked for; later requests wait a third as long


class AtlasCache:
    def __init__(self, home: Path) -> None:
        self._home = home
        self._opened: dict[str, Future[Atlas]] = {}
        self._lock = threading.Lock()

    def of(self, stored: StoredList, wait_seconds: float | None = WAIT_SECONDS) -> Atlas | None:
        """None if the list's maps are gone, cannot be read or are still being indexed."""
        maps = maps_at_hand(stored)
        if not maps:
            return None
        key = digest(stored.run_at, [(str(path), path.stat().st_size, path.stat().st_mtime_ns) for path in maps])
        with self._lock:
            opening = self._opened.pop(key, None)
            if fresh := opening is None or _is_removed(opening):
                opening = in_background(lambda: open_atlas(maps, self._home))
            assert opening
            self._opened = dict([*self._opened.items(), (key, opening)][-ATLASES_KEPT:])
        wait([opening], wait_seconds if fresh or wait_seconds is None else wait_seconds / 3)
        return _atlas_if_ready(opening)


def _atlas_if_ready(opening: Future[Atlas]) -> Atlas | None:
    return opening.result() if opening.done() and not opening.exception() else None


def _is_removed(opening: Future[Atlas]) -> bool:
    """Whether the cache has been cleared under an open atlas."""
    atlas = _atlas_if_ready(opening)
    return atlas is not None and not all(part.index.is_dir() for part in atlas.parts)
