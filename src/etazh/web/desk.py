"""All that the dashboard holds between requests, and the actions that its pages and its API share."""

import threading
from dataclasses import asdict
from typing import Annotated, Any

import polars as pl
from fastapi import Depends, Request
from starlette.exceptions import HTTPException

from etazh.errors import BadInput
from etazh.pipeline.job import Job
from etazh.pipeline.lookup import explain
from etazh.review.cases import Case, buildings, cases
from etazh.review.verdicts import Verdict, decide
from etazh.settings import Settings
from etazh.store.database import open_store
from etazh.store.decisions import add_decisions, undo_decision
from etazh.store.lists import all_lists, find_list
from etazh.tables.grid import as_text
from etazh.web.atlases import Atlases
from etazh.web.listings import Held, Listings
from etazh.web.runs import Run, Runs
from etazh.web.search import Filters, Paging, matching
from etazh.web.uploads import Choices, Upload, Uploads, free_name


class Desk:
    def __init__(self, settings: Settings) -> None:
        self.settings, self.engine = settings, open_store(settings)
        self.listings, self.atlases = Listings(self.engine, settings), Atlases(settings.home)
        self.uploads, self.runs = Uploads(settings.home), Runs(settings, self._stored)
        self._deciding = threading.Lock()
        for latest in all_lists(self.engine)[:1]:
            self._warm(latest.id)

    def close(self) -> None:
        self.runs.close()
        self.listings.close()
        self.engine.dispose()

    def _warm(self, list_id: int) -> None:
        """Load what the first pages of a list need before they are asked for."""
        held = self.listings.get(list_id)
        _ = held.text, held.own
        explain(self.atlases.of(held.listing.stored), held.listing.rows.row(0, named=True))

    def _stored(self, run: Run) -> int:
        list_id = find_list(self.engine, run.name).id
        self._warm(list_id)
        return list_id

    def start(self, upload: Upload, choices: Choices) -> Run:
        """A list is replaced only when it is named by its id, never because a file has the same name."""
        offered = self.atlases.on_offer()
        if not offered.keys() >= set(choices.maps):
            raise BadInput("there is no such map; choose among those that are indexed")
        if choices.replace is None:
            name = free_name((choices.name or "").strip() or upload.file.name, all_lists(self.engine))
        else:
            name = self.listings.stored(choices.replace).name
        maps = [offered[map_id] for map_id in choices.maps]
        city = (choices.city or "").strip() or None
        job = Job(upload.file, name=name, osm=maps, city=city, options=choices.options, yes=choices.yes)
        run = self.runs.start(job, upload)
        upload.keep(choices)
        return run

    def filtered(self, held: Held, filters: Filters) -> pl.LazyFrame:
        return held.listing.rows.lazy().filter(matching(filters, held.text if filters.q else None))

    def table(self, held: Held, paging: Paging) -> dict[str, Any]:
        positions = self.filtered(held, paging).select("position").collect().to_series()
        shown = positions.slice((paging.page - 1) * paging.size, paging.size)
        return {"total": len(positions), "rows": held.listing.rows[shown - 1].drop("key").to_dicts()}

    def case(self, held: Held, position: int) -> Case:
        if not 1 <= position <= held.listing.rows.height:
            raise HTTPException(404, "there is no such row")
        return cases(held.listing, [position], self.atlases.of(held.listing.stored))[0]

    def row(self, held: Held, position: int) -> dict[str, Any]:
        """All that is known of a row."""
        case, atlas = self.case(held, position), self.atlases.of(held.listing.stored)
        return {
            "result": {name: value for name, value in case.row.items() if name != "key"},
            "own": {column.name: next(iter(as_text(column)), None) for column in held.own.slice(position - 1, 1)},
            "sources": case.said,
            "candidates": case.candidates,
            "decision": case.decision and asdict(case.decision),
            "explanation": explain(atlas, case.row),
            "map_at_hand": atlas is not None,
        }

    def decide(self, list_id: int, position: int, address: str | None, verdict: Verdict | None) -> None:
        """No verdict takes the latest decision back. `address`, if given, guards against a list that has changed."""
        with self._deciding:
            held = self.listings.get(list_id)
            case = self.case(held, position)
            if address is not None and address != case.row["address"]:
                raise HTTPException(409, "the list has changed since this page was opened; reload it")
            if verdict is None:
                if not (case.decision and undo_decision(self.engine, case.decision.key)):
                    raise HTTPException(409, "there is no decision to undo")
            else:
                named = [verdict.osm_id] if verdict.osm_id else []
                decision = decide(case, verdict, buildings(self.atlases.of(held.listing.stored), named))
                add_decisions(self.engine, [] if decision == case.decision else [decision])
        self.listings.decided([case.row["key"]])


def _desk(request: Request) -> Desk:
    desk: Desk = request.app.state.desk
    return desk


AtDesk = Annotated[Desk, Depends(_desk)]


def _held(list_id: int, desk: AtDesk) -> Held:
    return desk.listings.get(list_id)


HeldList = Annotated[Held, Depends(_held)]
