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
from etazh.pipeline.results import export
from etazh.pipeline.summary import summarise
from etazh.review.sheet import export_queue, import_sheet
from etazh.review.verdicts import read_verdict
from etazh.store.lists import StoredList, all_lists
from etazh.web.desk import AtDesk, HeldList
from etazh.web.map_layers import Viewport, layers
from etazh.web.remote_work import remote_work
from etazh.web.search import Paging
from etazh.web.uploads import Choices, file_name, hiding, preview, save_as

router = APIRouter(prefix="/api")
Json = dict[str, Any]


class Ruling(BaseModel):
    model_config = ConfigDict(extra="forbid")

    decision: str | StrictInt | None = Field(
        default=None, description="accept, reject, a candidate's number or an OSM id"
    )
    floors: str | StrictInt | None = None
    address: str | None = Field(
        default=None, description="The row's address as last seen; if it differs, the answer is 409"
    )


@router.post("/uploads", status_code=201)
def add_upload(file: UploadFile, desk: AtDesk) -> Json:
    desk.uploads.sweep(all_lists(desk.engine))
    upload = desk.uploads.add(file.file, file.filename)
    return {"id": upload.id, "file": upload.file.name}


@router.get("/uploads/{upload_id}")
def show_upload(upload_id: str, choices: Annotated[Choices, Query()], desk: AtDesk) -> Json:
    return preview(desk.uploads.get(upload_id), choices)


@router.get("/maps")
def show_maps(desk: AtDesk) -> list[Json]:
    return [{"id": map_id, "file": path.name} for map_id, path in desk.atlases.on_offer().items()]


@router.post("/uploads/{upload_id}/run", status_code=202)
def start_run(upload_id: str, desk: AtDesk, choices: Choices | None = None) -> Json:
    return desk.start(desk.uploads.get(upload_id), choices or Choices()).report()


@router.get("/runs/{run_id}")
def show_run(run_id: int, desk: AtDesk) -> Json:
    return desk.runs.get(run_id).report()


@router.post("/runs/{run_id}/stop")
def stop_run(run_id: int, desk: AtDesk) -> Json:
    run = desk.runs.get(run_id)
    run.stop.request()
    return run.report()


@router.get("/remote")
def show_remote_work(desk: AtDesk) -> Json:
    return remote_work(desk.engine, desk.settings)


def _heading(stored: StoredList) -> Json:
    return {"id": stored.id, "name": stored.name, "run_at": stored.run_at}


@router.get("/lists")
def show_lists(desk: AtDesk) -> list[Json]:
    return [_heading(stored) | {"rows": stored.summary["rows"]} for stored in all_lists(desk.engine)]


@router.get("/lists/{list_id}")
def show_list(held: HeldList) -> Json:
    listing = held.listing
    return _heading(listing.stored) | summarise(listing.rows) | {"to_review": len(listing.queue)}


@router.get("/lists/{list_id}/rows")
def show_rows(held: HeldList, paging: Annotated[Paging, Query()], desk: AtDesk) -> Json:
    return desk.table(held, paging)


@router.get("/lists/{list_id}/rows/{position}")
def show_row(held: HeldList, position: int, desk: AtDesk) -> Json:
    return desk.row(held, position)


@router.get("/lists/{list_id}/map")
def show_map(held: HeldList, view: Annotated[Viewport, Query()], desk: AtDesk) -> JSONResponse:
    return JSONResponse(layers(desk.filtered(held, view), desk.atlases.of(held.listing.stored), view))


@router.get("/lists/{list_id}/review")
def show_queue(held: HeldList) -> Json:
    return {"positions": held.listing.queue.to_list()}


@router.post("/lists/{list_id}/rows/{position}/decision")
def make_decision(list_id: int, position: int, ruling: Ruling, desk: AtDesk) -> Json:
    verdict = read_verdict(*(None if typed is None else str(typed) for typed in (ruling.decision, ruling.floors)))
    if verdict is None:
        raise BadInput("give a decision or the floors")
    desk.decide(list_id, position, ruling.address, verdict)
    return desk.listings.get(list_id).listing.rows.drop("key").row(position - 1, named=True)


@router.post("/lists/{list_id}/rows/{position}/undo")
def undo(list_id: int, position: int, desk: AtDesk, ruling: Ruling | None = None) -> Json:
    desk.decide(list_id, position, ruling.address if ruling else None, None)
    return desk.listings.get(list_id).listing.rows.drop("key").row(position - 1, named=True)


@router.get("/lists/{list_id}/result.{kind}")
def download_result(list_id: int, kind: Literal["xlsx", "csv", "parquet", "geojson"], desk: AtDesk) -> FileResponse:
    stored = desk.listings.stored(list_id)
    return _download(stored, f"etazh.{kind}", lambda out: export(desk.engine, desk.settings, stored.name, out))


@router.get("/lists/{list_id}/review.{kind}")
def download_queue(held: HeldList, kind: Literal["xlsx", "csv"], desk: AtDesk) -> FileResponse:
    listing = held.listing
    atlas = desk.atlases.of(listing.stored, patience=None)
    return _download(listing.stored, f"review.{kind}", lambda out: export_queue(listing, atlas, out))


@router.post("/lists/{list_id}/review")
def import_review(held: HeldList, file: UploadFile, desk: AtDesk) -> Json:
    atlas = desk.atlases.of(held.listing.stored, patience=None)
    with tempfile.TemporaryDirectory() as folder, hiding(Path(folder)):
        imported = import_sheet(desk.engine, held.listing, atlas, save_as(file.file, Path(folder), file.filename))
    desk.listings.decided(imported.keys)
    return {"imported": len(imported.keys), "repeated": imported.repeated}


def _download(stored: StoredList, ending: str, write: Callable[[Path], object]) -> FileResponse:
    folder = Path(tempfile.mkdtemp(prefix="etazh-"))
    try:
        write(folder / ending)
    except BaseException:
        shutil.rmtree(folder)
        raise
    name = f"{Path(file_name(stored.name)).stem}.{ending}"
    return FileResponse(folder / ending, filename=name, background=BackgroundTask(shutil.rmtree, folder))
