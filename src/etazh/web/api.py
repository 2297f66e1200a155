"""The JSON API. The pages act through it too."""

import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, UploadFile
from fastapi.responses import FileResponse, JSONResponse
from pydantic import BaseModel, ConfigDict, Field, StrictInt
from starlette.background import BackgroundTask

from etazh.errors import BadInput
from etazh.pipeline.corrections import export_queue, import_sheet
from etazh.pipeline.results import export
from etazh.pipeline.summary import summarise
from etazh.review.verdicts import read_verdict
from etazh.store.lists import StoredList, all_lists
from etazh.tables.options import groups_named
from etazh.web.languages import API_LANGUAGE
from etazh.web.map_layers import Viewport, find_on_map, ground_layers, row_layers
from etazh.web.remote_work import remote_work
from etazh.web.search import AddressQuery, Paging
from etazh.web.state import RequestedList, State, for_display
from etazh.web.uploads import Choices, file_name, preview, save_as, with_bare_names

router = APIRouter(prefix="/api")
Json = dict[str, Any]
_in_english: Callable[[Json], Json] = API_LANGUAGE.word_within


class DecisionRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    decision: str | StrictInt | None = Field(
        default=None, description="accept, reject, a candidate's number or an OSM id"
    )
    floors: str | StrictInt | None = None
    address: str | None = Field(
        default=None, description="The row's address as last seen; if it differs, the answer is 409"
    )
    version: str | None = Field(default=None, description="The row's version as last seen; a stale one gets 409")
    decision_id: int | None = Field(default=None, description="The decision to undo; 409 unless it is in force")


@router.post("/uploads", status_code=201)
def add_upload(file: UploadFile, state: State) -> Json:
    state.uploads.sweep(all_lists(state.engine))
    upload = state.uploads.add(file.file, file.filename)
    return {"id": upload.id, "file": upload.file.name}


@router.get("/uploads/{upload_id}")
def show_upload(upload_id: str, choices: Annotated[Choices, Query()], state: State) -> Json:
    return _in_english(preview(state.uploads.get(upload_id), choices))


@router.get("/maps")
def show_maps(state: State) -> list[Json]:
    return [{"id": map_id, "file": path.name} for map_id, path in state.atlases.indexed().items()]


@router.post("/uploads/{upload_id}/run", status_code=202)
def start_run(upload_id: str, state: State, choices: Choices | None = None) -> Json:
    return _in_english(state.start(state.uploads.get(upload_id), choices or Choices()).report())


@router.get("/runs/{run_id}")
def show_run(run_id: int, state: State) -> Json:
    return _in_english(state.runs.get(run_id).report())


@router.post("/runs/{run_id}/stop")
def stop_run(run_id: int, state: State) -> Json:
    return _in_english(state.runs.stop(run_id).report())


@router.get("/lookup")
async def look_up(asked: Annotated[AddressQuery, Query()], state: State) -> JSONResponse:
    found = await state.batching_geocoder.look_up(asked.q, asked.city or None, groups_named(asked.add))
    return JSONResponse(found.worded(API_LANGUAGE, explain=asked.explain))


@router.get("/map")
def show_ground(view: Annotated[Viewport, Query()], state: State) -> JSONResponse:
    """The streets and buildings of the maps that lookups use."""
    return JSONResponse({"rows": None, "groups": [], "points": [], **ground_layers(state.geocoder.atlas, view)})


@router.get("/remote")
def show_remote_work(state: State) -> Json:
    return _in_english(remote_work(state.engine, state.settings))


def _heading(stored: StoredList) -> Json:
    return {"id": stored.id, "name": stored.name, "run_at": stored.run_at}


@router.get("/lists")
def show_lists(state: State) -> list[Json]:
    return [_heading(stored) | {"rows": stored.summary["rows"]} for stored in all_lists(state.engine)]


@router.get("/lists/{list_id}")
def show_list(cached: RequestedList) -> Json:
    listing = cached.listing
    return _heading(listing.stored) | summarise(listing.rows) | {"to_review": len(listing.queue)}


@router.get("/lists/{list_id}/rows")
def show_rows(cached: RequestedList, paging: Annotated[Paging, Query()], state: State) -> Json:
    return _in_english(state.table(cached, paging))


@router.get("/lists/{list_id}/rows/{position}")
def show_row(cached: RequestedList, position: int, state: State) -> Json:
    return _in_english(state.row(cached, position))


@router.get("/lists/{list_id}/map")
def show_map(cached: RequestedList, view: Annotated[Viewport, Query()], state: State) -> JSONResponse:
    atlas = state.atlases.of(cached.listing.stored)
    return JSONResponse(row_layers(state.filtered(cached, view), view) | ground_layers(atlas, view))


@router.get("/lists/{list_id}/find")
def find_address(cached: RequestedList, asked: Annotated[AddressQuery, Query()], state: State) -> list[Json]:
    """Where the list's maps have an address."""
    atlas = state.atlases.of(cached.listing.stored, wait_seconds=None)
    return find_on_map(atlas, asked.q, asked.city or None) if atlas else []


@router.get("/lists/{list_id}/review")
def show_queue(cached: RequestedList) -> Json:
    return {"positions": cached.listing.queue.to_list()}


@router.post("/lists/{list_id}/rows/{position}/decision")
def make_decision(list_id: int, position: int, asked: DecisionRequest, state: State) -> Json:
    verdict = read_verdict(*(None if typed is None else str(typed) for typed in (asked.decision, asked.floors)))
    if verdict is None:
        raise BadInput("web.no_decision")
    decision = state.decide(list_id, position, asked.address, verdict, asked.version)
    return _row_now(state, list_id, position) | {"decision_id": decision.id}


@router.post("/lists/{list_id}/rows/{position}/undo")
def undo(list_id: int, position: int, state: State, asked: DecisionRequest | None = None) -> Json:
    asked = asked or DecisionRequest()
    state.undo(list_id, position, asked.address, asked.decision_id)
    return _row_now(state, list_id, position)


def _row_now(state: State, list_id: int, position: int) -> Json:
    return _in_english(for_display(state.lists.get(list_id).listing.rows.row(position - 1, named=True)))


@router.get("/lists/{list_id}/result.{kind}")
def download_result(list_id: int, kind: Literal["xlsx", "csv", "parquet", "geojson"], state: State) -> FileResponse:
    stored = state.lists.stored(list_id)
    return _download(stored, f"etazh.{kind}", lambda out: export(state.engine, stored.name, out))


@router.get("/lists/{list_id}/review.{kind}")
def download_queue(cached: RequestedList, kind: Literal["xlsx", "csv"], state: State) -> FileResponse:
    listing = cached.listing
    atlas = state.atlases.of(listing.stored, wait_seconds=None)
    return _download(
        listing.stored, f"review.{kind}", lambda out: export_queue(state.engine, listing, atlas, out, API_LANGUAGE)
    )


@router.post("/lists/{list_id}/review")
def import_review(cached: RequestedList, file: UploadFile, state: State) -> Json:
    with tempfile.TemporaryDirectory() as folder:
        sheet = save_as(file.file, Path(folder), file.filename)
        try:
            imported = import_sheet(state.engine, state.settings.home, cached.listing, sheet)
        except BadInput as error:
            raise BadInput(with_bare_names(error.message, sheet.parent)) from None
    counts = {"imported": len(imported.decisions), "repeated": len(imported.repeated)}
    return _in_english(counts | {"id": imported.id, "warnings": imported.warnings})


def _download(stored: StoredList, ending: str, write: Callable[[Path], object]) -> FileResponse:
    folder = Path(tempfile.mkdtemp(prefix="etazh-"))
    try:
        write(folder / ending)
    except BaseException:
        shutil.rmtree(folder)
        raise
    name = f"{Path(file_name(stored.name)).stem}.{ending}"
    return FileResponse(folder / ending, filename=name, background=BackgroundTask(shutil.rmtree, folder))
