"""All that the dashboard holds between requests, and the actions that its pages and its API share."""

from typing import Annotated, Any

import polars as pl
from fastapi import Depends, Request

from etazh.errors import BadInput, Stale
from etazh.messages import Message, decode_note
from etazh.pipeline.corrections import record_verdict, take_back
from etazh.pipeline.explanation import explain
from etazh.pipeline.job import Job
from etazh.pipeline.lookup import Geocoder
from etazh.pipeline.results import catch_up
from etazh.review.cases import Case, load_cases
from etazh.review.listing import Listing
from etazh.review.verdicts import Verdict
from etazh.settings import Settings
from etazh.store.database import open_store
from etazh.store.decisions import Decision
from etazh.store.lists import all_lists, find_list
from etazh.store.results import changing_results
from etazh.tables.grid import as_text
from etazh.web.atlas_cache import AtlasCache
from etazh.web.failures import Refusal
from etazh.web.geocoder import BatchingGeocoder
from etazh.web.list_cache import CachedList, ListCache
from etazh.web.runs import RunRecord, Runs
from etazh.web.search import Filters, Paging, matching
from etazh.web.uploads import Choices, Upload, Uploads, free_name


class AppState:
    def __init__(self, settings: Settings) -> None:
        self.settings, self.engine = settings, open_store(settings)
        self.lists, self.atlases = ListCache(self.engine), AtlasCache(settings.home)
        self.geocoder = Geocoder(settings)
        self.batching_geocoder = BatchingGeocoder(self.geocoder)
        self.uploads = Uploads(settings.home)
        self.runs = Runs(settings, self.uploads.root, self._list_stored)
        changing_results(self.engine, catch_up)
        for latest in all_lists(self.engine)[:1]:
            self._preload(latest.id)

    def close(self) -> None:
        self.runs.close()
        self.engine.dispose()

    def _preload(self, list_id: int) -> None:
        """Load what the first pages of a list need before they are asked for."""
        cached = self.lists.get(list_id)
        _ = cached.index, cached.own
        explain(self.atlases.of(cached.listing.stored), cached.listing.rows.row(0, named=True))

    def _list_stored(self, name: str) -> int:
        list_id = find_list(self.engine, name).id
        self._preload(list_id)
        return list_id

    def start(self, upload: Upload, choices: Choices) -> RunRecord:
        """A list is replaced only when it is named by its id, never because a file has the same name."""
        offered = self.atlases.indexed()
        if not offered.keys() >= set(choices.maps):
            raise BadInput("web.no_map")
        if choices.replace is None:
            name = free_name((choices.name or "").strip() or upload.file.name, all_lists(self.engine))
        else:
            name = self.lists.stored(choices.replace).name
        maps = [offered[map_id] for map_id in choices.maps]
        city = (choices.city or "").strip() or None
        job = Job(upload.file, name=name, osm=maps, city=city, options=choices.options, yes=choices.yes)
        run = self.runs.start(job, upload.id, choices)
        upload.keep(choices)
        return run

    def filtered(self, cached: CachedList, filters: Filters) -> pl.LazyFrame:
        return cached.listing.rows.lazy().filter(matching(filters, cached.index if filters.q else None))

    def table(self, cached: CachedList, paging: Paging) -> dict[str, Any]:
        positions = self.filtered(cached, paging).select("position").collect().to_series()
        shown = positions.slice((paging.page - 1) * paging.size, paging.size)
        return {"total": len(positions), "rows": list(map(for_display, cached.listing.rows[shown - 1].to_dicts()))}

    def case(self, cached: CachedList, position: int) -> Case:
        if not 1 <= position <= cached.listing.rows.height:
            raise Refusal(404, Message("web.no_row"))
        return load_cases(self.engine, cached.listing, [position], self.atlases.of(cached.listing.stored))[0]

    def row(self, cached: CachedList, position: int) -> dict[str, Any]:
        """All that is known of a row."""
        case, atlas = self.case(cached, position), self.atlases.of(cached.listing.stored)
        return {
            "result": for_display(case.row),
            "own": {column.name: next(iter(as_text(column)), None) for column in cached.own.slice(position - 1, 1)},
            "sources": list(map(for_display, case.said)),
            "candidates": list(map(for_display, case.candidates)),
            "decision": case.decision and _decision_for_display(case.decision),
            "version": case.version,
            "explanation": explain(atlas, for_display(case.row)),
            "map_at_hand": atlas is not None,
        }

    def _unchanged(self, list_id: int, position: int, address: str | None) -> Listing:
        """`address`, if given, guards against a list that has changed."""
        cached = self.lists.get(list_id)
        if address not in (None, self.case(cached, position).row["address"]):
            raise Stale("review.list_changed")
        return cached.listing

    def decide(
        self, list_id: int, position: int, address: str | None, verdict: Verdict, version: str | None
    ) -> Decision:
        listing = self._unchanged(list_id, position, address)
        return record_verdict(self.engine, self.settings.home, listing, position, verdict, version)

    def undo(self, list_id: int, position: int, address: str | None, decision_id: int | None) -> None:
        take_back(self.engine, self._unchanged(list_id, position, address), position, decision_id)


def for_display(row: dict[str, Any]) -> dict[str, Any]:
    """A result or an answer less its key, with its note as a message."""
    note = Message("common.several", messages=decode_note(row["note"])) if row["note"] else None
    return {name: value for name, value in row.items() if name != "key"} | {"note": note}


def _decision_for_display(decision: Decision) -> dict[str, Any]:
    shown = {
        name: getattr(decision, name) for name in ("id", "key", "address", "floors", "building_from", "floors_from")
    }
    return shown | {"building": decision.building and for_display(decision.building)}


async def _state(request: Request) -> AppState:
    state: AppState = request.app.state.etazh
    return state


State = Annotated[AppState, Depends(_state)]


def _cached(list_id: int, state: State) -> CachedList:
    return state.lists.get(list_id)


RequestedList = Annotated[CachedList, Depends(_cached)]
