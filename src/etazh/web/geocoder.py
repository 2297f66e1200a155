"""Looking up single addresses in sources that stay open between requests."""

import threading
from pathlib import Path

from etazh.atlas.atlas import Atlas
from etazh.atlas.cache import indexed_extracts
from etazh.messages import Message
from etazh.pipeline.local import LocalSources, open_sources
from etazh.pipeline.lookup import Lookup, look_up_in
from etazh.reporting import SILENT
from etazh.settings import Settings
from etazh.web.failures import Refusal


class Geocoder:
    """Uses the maps and registers of the settings or, with no map there, every map that has been indexed."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._lock = settings, threading.Lock()
        self._opened: tuple[object, LocalSources] | None = None

    @property
    def maps(self) -> list[Path]:
        return list(self._settings.osm or indexed_extracts(self._settings.home))

    @property
    def atlas(self) -> Atlas | None:
        return self._sources().atlas if self.maps else None

    def look_up(self, address: str, city: str | None = None) -> Lookup:
        return look_up_in(self._sources(), address, self._settings.merge_order, city)

    def _sources(self) -> LocalSources:
        maps, registers = self.maps, self._settings.registers
        if not maps:
            raise Refusal(503, Message("web.nothing_to_look_in"))
        stamp = [(file, file.stat().st_mtime_ns) for file in (*maps, *registers) if file.exists()]
        with self._lock:
            if self._opened is None or self._opened[0] != stamp:
                self._opened = stamp, open_sources(maps, registers, self._settings.home, None, SILENT)
            return self._opened[1]
