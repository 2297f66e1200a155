"""The pages."""

from typing import Annotated, Any
from urllib.parse import urlencode

import polars as pl
from fastapi import APIRouter, Query, Request, Response

from etazh.messages import Message
from etazh.model.fields import Group
from etazh.model.status import RemoteState, Status
from etazh.pipeline.summary import rows_off_maps
from etazh.review.listing import Listing
from etazh.store.lists import StoredList, all_lists
from etazh.tables.writing import FORMATS, SHEET_FORMATS
from etazh.web.charts import REGIONS_SHOWN, floor_columns
from etazh.web.languages import language_of
from etazh.web.list_cache import CachedList
from etazh.web.list_names import free_name
from etazh.web.map_layers import bounds
from etazh.web.overview import remote_failures, remote_work, why_nothing_was_found
from etazh.web.preview import Choices, preview
from etazh.web.rendering import render
from etazh.web.rows import filter_rows, row_details, table
from etazh.web.search import SHOWN, AddressQuery, Paging
from etazh.web.starting import by_id, choices_of, list_sources, maps_on_offer, registers_on_offer, with_default_sources
from etazh.web.state import AppState, RequestedList, State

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


@router.get("/uploads")
def uploads_page(
    request: Request, ids: Annotated[list[str], Query(alias="id", max_length=20)], state: State
) -> Response:
    """Files that were dropped together. Whichever is opened as the list has the registers among the others ticked."""
    files = [preview(state.uploads.get(upload_id), Choices()) for upload_id in ids]
    for file in files:
        others = [other["id"] for other in files if other is not file and other["like_a_register"]]
        file["page"] = Choices(registers=[*by_id(state, state.settings.registers), *others]).page_of(file["id"])
    return render(request, "uploads", files=files)


@router.get("/uploads/{upload_id}")
def upload_page(request: Request, upload_id: str, given: Annotated[Choices, Query()], state: State) -> Response:
    upload, lists, choices = state.uploads.get(upload_id), all_lists(state.engine), with_default_sources(state, given)
    return render(
        request,
        "upload",
        preview=preview(upload, choices),
        choices=choices,
        lists=lists,
        name=choices.name or free_name(upload.file.name, lists),
        maps=maps_on_offer(state),
        registers=registers_on_offer(state, choices.registers or ()),
        registers_with_this=[("registers", one) for one in (*by_id(state, state.settings.registers), upload.id)],
        settings=state.settings,
    )


@router.get("/runs/{run_id}")
def run_page(request: Request, run_id: int, state: State) -> Response:
    run = state.runs.get(run_id)
    # A list with remote sources is stored before they are asked, and can be looked at meanwhile.
    stored = next((one for one in all_lists(state.engine) if one.name == run.name), None)
    work = None if run.ended else remote_work(state.engine, state.settings, language_of(request), run.name)
    is_latest = stored is not None and stored.run_at == run.stored_at
    return render(
        request, "run", is_latest=is_latest, run=run.report(), again=run.page_to_repeat, stored=stored, work=work
    )


@router.get("/lists/{list_id}")
def overview_page(request: Request, cached: RequestedList, state: State) -> Response:
    listing, stored = cached.listing, cached.listing.stored
    return render(
        request,
        "overview",
        listing=listing,
        summary=stored.summary,
        nothing_found=why_nothing_was_found(listing.rows),
        off_maps=rows_off_maps(stored.summary),
        floors_only=listing.rows.lazy()
        .filter(status=Status.NOT_FOUND)
        .select(pl.col("floors").count())
        .collect()
        .item(),
        columns=floor_columns(stored.summary["by_floors"]),
        regions_shown=REGIONS_SHOWN,
        again=_page_to_repeat(state, stored),
        work=remote_work(state.engine, state.settings, language_of(request), stored.name),
        failures=remote_failures(listing.rows),
        formats={ending[1:]: ending in SHEET_FORMATS for ending in FORMATS},
        groups=list(Group),
    )


@router.get("/lists/{list_id}/sources")
def sources_page(request: Request, cached: RequestedList, state: State) -> Response:
    stored = cached.listing.stored
    sources, again = list_sources(state, stored), _page_to_repeat(state, stored)
    return render(request, "sources", listing=cached.listing, sources=sources, again=again)


def _page_to_repeat(state: AppState, stored: StoredList) -> str | None:
    upload = state.uploads.at(stored.setup.file)
    return choices_of(stored).page_of(upload.id) if upload else None


@router.get("/lists/{list_id}/rows")
def table_page(request: Request, cached: RequestedList, paging: Annotated[Paging, Query()], state: State) -> Response:
    return render(
        request,
        "table",
        listing=cached.listing,
        paging=paging,
        table=table(cached, paging),
        filters=urlencode(paging.model_dump(exclude_defaults=True, exclude={"page", "size"})),
        box=bounds(filter_rows(cached, paging)),
        download=paging.as_export_query(),
        statuses=list(Status),
        remote_states=list(RemoteState),
        kinds=[(kind, Message(f"web.only_{kind}")) for kind in SHOWN],
        unplaced=filter_rows(cached, paging).select(pl.col("lat").null_count()).collect().item(),
        regions=cached.listing.rows["region"].drop_nulls().unique().sort().to_list(),
    )


@router.get("/lists/{list_id}/rows/{position}")
def row_page(request: Request, cached: RequestedList, position: int, state: State) -> Response:
    return render(request, "row", **_row_values(state, cached, position))


@router.get("/lists/{list_id}/review")
def review_page(request: Request, cached: RequestedList, state: State, at: int = 0) -> Response:
    """The first row in doubt from position `at` on, going round at the end."""
    listing = cached.listing
    queue, rows = listing.queue, listing.rows
    values = {"decided": rows["decided"].sum()}
    if queue.is_empty():
        return render(request, "reviewed", listing=listing, **values)
    place = int((queue < min(max(at, 0), rows.height + 1)).sum()) % len(queue)
    return render(
        request,
        "review",
        **_row_values(state, cached, queue[place]),
        **values,
        place=place + 1,
        previous=queue[place - 1],
        following=queue[(place + 1) % len(queue)],
        coming=rows[queue.slice(place + 1, QUEUE_SHOWN) - 1].to_dicts(),
    )


def _row_values(state: AppState, cached: CachedList, position: int) -> dict[str, Any]:
    row = row_details(state, cached, position)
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
