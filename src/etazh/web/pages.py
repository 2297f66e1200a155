"""The pages."""

from typing import Annotated, Any
from urllib.parse import urlencode

import polars as pl
from fastapi import APIRouter, Query, Request, Response

from etazh.messages import Message
from etazh.model.fields import Group
from etazh.model.status import Status
from etazh.pipeline.summary import STATUSES, summarise
from etazh.review.listing import Listing
from etazh.store.lists import all_lists
from etazh.web.charts import REGIONS_SHOWN, floor_columns
from etazh.web.list_cache import CachedList
from etazh.web.map_layers import bounds
from etazh.web.remote_work import remote_work
from etazh.web.rendering import render
from etazh.web.search import SHOWN, AddressQuery, Paging
from etazh.web.state import AppState, RequestedList, State
from etazh.web.uploads import Choices, free_name, preview

router = APIRouter(include_in_schema=False)
QUEUE_SHOWN = 8


@router.get("/")
def home(request: Request, state: State) -> Response:
    return render(request, "home", lists=all_lists(state.engine))


@router.get("/lookup")
async def lookup_page(request: Request, asked: Annotated[AddressQuery, Query()], state: State) -> Response:
    found = await state.batching_geocoder.look_up(asked.q, asked.city or None, (Group.PASSPORT,))
    marks = _marks(found.result, found.explanation["candidates"] if found.result["status"] == Status.AMBIGUOUS else [])
    box = bounds(pl.LazyFrame(marks)) if marks else None
    return render(
        request, "lookup", asked=asked, result=found.result, explanation=found.explanation, marks=marks, box=box
    )


@router.get("/uploads/{upload_id}")
def upload_page(request: Request, upload_id: str, given: Annotated[Choices, Query()], state: State) -> Response:
    upload, lists = state.uploads.get(upload_id), all_lists(state.engine)
    choices = given
    if not request.query_params:
        own_list = next((stored.id for stored in lists if state.uploads.of(stored) == upload), None)
        choices = upload.choices.model_copy(update={"replace": own_list})
    return render(
        request,
        "upload",
        preview=preview(upload, choices),
        choices=choices,
        lists=lists,
        name=choices.name or free_name(upload.file.name, lists),
        maps=state.atlases.indexed(),
        settings=state.settings,
    )


@router.get("/runs/{run_id}")
def run_page(request: Request, run_id: int, state: State) -> Response:
    run = state.runs.get(run_id)
    # A list with remote sources is stored before they are asked, and can be looked at meanwhile.
    stored = next((one for one in all_lists(state.engine) if one.name == run.name), None)
    return render(request, "run", run=run.report(), stored=stored, work=remote_work(state.engine, state.settings))


@router.get("/lists/{list_id}")
def overview(request: Request, cached: RequestedList, state: State) -> Response:
    listing = cached.listing
    summary = summarise(listing.rows)
    return render(
        request,
        "overview",
        listing=listing,
        summary=summary,
        columns=floor_columns(summary["by_floors"]),
        regions_shown=REGIONS_SHOWN,
        upload=state.uploads.of(listing.stored),
        work=remote_work(state.engine, state.settings),
    )


@router.get("/lists/{list_id}/rows")
def table_page(request: Request, cached: RequestedList, paging: Annotated[Paging, Query()], state: State) -> Response:
    return render(
        request,
        "table",
        listing=cached.listing,
        paging=paging,
        table=state.table(cached, paging),
        filters=urlencode(paging.model_dump(exclude_defaults=True, exclude={"page", "size"})),
        box=bounds(state.filtered(cached, paging)),
        statuses=STATUSES,
        kinds=[(kind, Message(f"web.only_{kind}")) for kind in SHOWN],
        unplaced=state.filtered(cached, paging).select(pl.col("lat").null_count()).collect().item(),
        regions=cached.listing.rows["region"].drop_nulls().unique().sort().to_list(),
    )


@router.get("/lists/{list_id}/rows/{position}")
def row_page(request: Request, cached: RequestedList, position: int, state: State) -> Response:
    return render(request, "row", **_row(state, cached, position))


@router.get("/lists/{list_id}/review")
def review_page(
    request: Request, cached: RequestedList, state: State, at: int = 0, last: int = 0, imported: int | None = None
) -> Response:
    """The first row in doubt from position `at` on, going round at the end. `last` has just been decided."""
    listing = cached.listing
    queue, rows = listing.queue, listing.rows
    decided = rows.row(last - 1, named=True) if 1 <= last <= rows.height and rows["decided"][last - 1] else None
    values = {"last": decided, "imported": imported, "decided": rows["decided"].sum()}
    if queue.is_empty():
        return render(request, "reviewed", listing=listing, **values)
    place = int((queue < min(max(at, 0), rows.height + 1)).sum()) % len(queue)
    return render(
        request,
        "review",
        **_row(state, cached, queue[place]),
        **values,
        place=place + 1,
        previous=queue[place - 1],
        following=queue[(place + 1) % len(queue)],
        coming=rows[queue.slice(place + 1, QUEUE_SHOWN) - 1].to_dicts(),
    )


def _row(state: AppState, cached: CachedList, position: int) -> dict[str, Any]:
    row = state.row(cached, position)
    result = row["result"]
    marks = _marks(result, row["candidates"])
    box = bounds(pl.LazyFrame(marks)) if marks else _surroundings(cached.listing, result)
    return {"listing": cached.listing, "marks": marks, "box": box, **row}


def _marks(result: dict[str, Any], candidates: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The map's pins: the candidates by their numbers, and the row's own point unless it is one of theirs."""
    pins: dict[tuple[float, float], dict[str, Any]] = {}
    for label, one in (*enumerate(candidates, 1), ("•", result)):
        if one["lat"] is not None:
            pin = {name: one.get(name) for name in ("lat", "lon", "osm_id", "point_error_m")}
            pins.setdefault((one["lat"], one["lon"]), pin | {"label": str(label)})
    return list(pins.values())


def _surroundings(listing: Listing, result: dict[str, Any]) -> list[float] | None:
    """Where to start looking for a row that has no point."""
    rows = listing.rows.lazy()
    return (bounds(rows.filter(region=result["region"])) if result["region"] else None) or bounds(rows)
