"""Single addresses, through the same steps as a list, in sources that stay open between calls."""

import threading
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import polars as pl

from etazh.address.column import ParsedColumn, parse_column
from etazh.address.house_ids import read_house_ids
from etazh.address.regions import NAMES
from etazh.atlas.atlas import Atlas
from etazh.atlas.cache import indexed_extracts
from etazh.errors import BadInput
from etazh.merge import merge
from etazh.messages import ENGLISH, Language, note_as_message
from etazh.model.fields import Group
from etazh.pipeline.explanation import explain_row
from etazh.pipeline.house_ids import resolve_ids
from etazh.pipeline.local import LocalSources, match_piece, open_sources
from etazh.reporting import SILENT, Reporter
from etazh.settings import Settings
from etazh.sources.local.register_entries import regions_named


class NoMap(BadInput):
    """There is no map to look in."""


@dataclass(frozen=True)
class Lookup:
    result: dict[str, Any]  # the address, and the result's columns less `remote` and `updated_at`; `note` is a message
    atlas: Atlas | None
    _explain: Callable[[Atlas | None], dict[str, Any]]

    @cached_property
    def explanation(self) -> dict[str, Any]:
        return self._explain(self.atlas)

    @property
    def reading(self) -> dict[str, Any]:
        """The explanation less its `candidates`, which take the most time."""
        return self._explain(None)

    def worded(self, language: Language = ENGLISH, *, explain: bool = False) -> dict[str, Any]:
        row: dict[str, Any] = language.word_within(
            {**self.result, "explanation": self.explanation} if explain else self.result
        )
        return row


@dataclass(frozen=True)
class _OpenSources:
    sources: LocalSources
    regions: frozenset[str | None]  # whose registers are open, besides the maps' own
    watched: Sequence[Path]
    stamps: list[object]


class Geocoder:
    """With no map given here or in the settings, it uses every map that has been indexed, and the downloaded registers.

    It opens its sources again whenever one of their files changes. Any thread may use it.
    """

    def __init__(
        self, settings: Settings, osm: Sequence[Path] = (), registers: Sequence[Path] = (), city: str | None = None
    ) -> None:
        self._settings, self._city = settings, city
        self._maps, self._registers = osm or settings.osm, registers or settings.registers
        self._opened: _OpenSources | None = None
        self._lock = threading.Lock()

    @property
    def maps(self) -> Sequence[Path]:
        return self._maps or indexed_extracts(self._settings.home)

    @property
    def atlas(self) -> Atlas | None:
        with self._lock:
            return self._sources(None, SILENT).atlas if self.maps else None

    def look_up(
        self,
        addresses: Sequence[str],
        city: str | None = None,
        groups: Iterable[Group] = (),
        reporter: Reporter = SILENT,
    ) -> list[Lookup]:
        """Several addresses cost little more than one."""
        texts, ids = pl.Series(addresses, dtype=pl.String), None
        if (given := read_house_ids(texts)) is not None:
            ids = resolve_ids(texts, given, self._register_files(reporter), self._settings.home, reporter)
        parsed = parse_column(ids.rows["address"] if ids else texts, city or self._city)
        with self._lock:
            sources = self._sources(parsed, reporter)
            local, matches = match_piece(parsed, sources, for_geocoders=False)
        local = ids.apply(local) if ids else local
        rows = merge(local, None, self._settings.merge_order, groups).to_dicts()
        for row in rows:
            del row["conflict"]
            row["note"] = note_as_message(row["note"])
        return [
            Lookup({"address": address, **row}, sources.atlas, partial(explain_row, parsed, at, matches, row))
            for at, (address, row) in enumerate(zip(addresses, rows, strict=True))
        ]

    @property
    def _uses_open_data(self) -> bool:
        return not self._maps if self._settings.open_data.fetch is None else self._settings.open_data.fetch

    def _register_files(self, reporter: Reporter) -> list[Path]:
        if not self._uses_open_data:
            return list(self._registers)
        from etazh.downloads.registers import kept_registers

        return [*self._registers, *kept_registers(self._settings, reporter)]

    def _sources(self, parsed: ParsedColumn | None, reporter: Reporter) -> LocalSources:
        opened = self._opened
        regions = opened.regions if opened else frozenset()
        if parsed and (not opened or opened.sources.has_register_files):
            regions |= NAMES.keys() & regions_named(parsed)
        if not opened or regions != opened.regions or _stamps(opened.watched) != opened.stamps:
            opened = self._opened = self._open(regions, reporter)
        return opened.sources

    def _open(self, regions: frozenset[str | None], reporter: Reporter) -> _OpenSources:
        home, maps, registers = self._settings.home, self.maps, self._register_files(reporter)
        if not maps:
            raise NoMap("local.nothing_indexed")
        folders = [] if self._maps else [home / "atlas/files"]
        if self._uses_open_data:
            folders += [home / "open_data", *(home / "open_data").glob("*")]
        before = _stamps([*maps, *registers])  # so that a change while they are indexed is noticed too
        sources = open_sources(maps, registers, home, self._city, reporter, regions)
        folders += sources.folders
        return _OpenSources(sources, regions, [*maps, *registers, *folders], before + _stamps(folders))


def _stamps(paths: Iterable[Path]) -> list[object]:
    stamps: list[object] = []
    for path in paths:
        try:
            status = path.stat()
            stamps.append((status.st_size, status.st_mtime_ns, status.st_ctime_ns))
        except OSError:
            stamps.append(None)
    return stamps
