"""The JSON API. The pages act through it too."""

import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Literal

from fastapi import APIRouter, Query, UploadFile
from fastapi.responses import FileResponse, JSONResponse
from pydantic import BaseModel, ConfigDict, Field, StrictInt
from starlette.background import BackgroundTask

from etazh.errors import BadInput, Stale
from etazh.messages import Message
from etazh.pipeline.changes import changes_of, write_changes
from etazh.pipeline.corrections import (
    export_queue,
    import_sheet,
    preview_verdict,
    record_verdict,
    take_back,
    take_back_import,
)
from etazh.pipeline.export import export
from etazh.pipeline.filters import read_filter
from etazh.pipeline.lists import delete_list, rename_list
from etazh.review.verdicts import Verdict, read_verdict
from etazh.store.lists import StoredList, all_lists
from etazh.tables.options import WriteOptions, groups_named, language_named, split_names
from etazh.tables.writing import FORMATS
from etazh.web.failures import Refusal
from etazh.web.languages import API_LANGUAGE, RequestLanguage
from etazh.web.list_cache import CachedList
from etazh.web.list_names import download_name
from etazh.web.map_layers import Viewport, find_on_map, ground_layers, row_layers
from etazh.web.overview import remote_work
from etazh.web.preview import Choices, preview
from etazh.web.rows import Json, filter_rows, in_words, row_at, row_details, table
from etazh.web.search import AddressQuery, Paging
from etazh.web.starting import SourceChanges, list_sources, maps_on_offer, run_again, run_upload
from etazh.web.state import RequestedList, State
from etazh.web.uploads import save_as, with_bare_names

router = APIRouter(prefix="/api")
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

    @property
    def verdict(self) -> Verdict:
        verdict = read_verdict(*(None if typed is None else str(typed) for typed in (self.decision, self.floors)))
        if verdict is None:
            raise BadInput("web.no_decision")
        return verdict

    def check_row(self, cached: CachedList, position: int) -> None:
        if self.address not in (None, row_at(cached, position)["address"]):
            raise Stale("review.list_changed")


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
    return [{"id": map_id, "file": path.name} for map_id, path in maps_on_offer(state).items() if path.is_file()]


@router.post("/uploads/{upload_id}/run", status_code=202)
def start_run(upload_id: str, state: State, choices: Choices | None = None) -> Json:
    return _in_english(run_upload(state, state.uploads.get(upload_id), choices or Choices()).report())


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
    return remote_work(state.engine, state.settings, API_LANGUAGE)


def _heading(stored: StoredList) -> Json:
    return {"id": stored.id, "name": stored.name, "run_at": stored.run_at}


@router.get("/lists")
def show_lists(state: State) -> list[Json]:
    return [_heading(stored) | {"rows": stored.summary["rows"]} for stored in all_lists(state.engine)]


@router.get("/lists/{list_id}")
def show_list(cached: RequestedList) -> Json:
    stored = cached.listing.stored
    return _heading(stored) | stored.summary | {"to_review": len(cached.listing.queue)}


class NewName(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: str


@router.patch("/lists/{list_id}")
def rename(list_id: int, asked: NewName, state: State) -> Json:
    rename_list(state.engine, state.settings, _idle_list(state, list_id), asked.name)
    return _heading(state.lists.stored(list_id))


@router.delete("/lists/{list_id}")
def delete(list_id: int, state: State) -> Json:
    """Removes the list with its uploads and the records of its runs."""
    stored = _idle_list(state, list_id)
    delete_list(state.engine, state.settings, stored)
    state.lists.forget(list_id)
    state.runs.forget(list_id)
    return _heading(stored)


def _idle_list(state: State, list_id: int) -> StoredList:
    stored = state.lists.stored(list_id)
    if (run := state.runs.active) and run.name == stored.name:
        raise Refusal(409, Message("lists.running", name=stored.name))
    return stored


@router.get("/lists/{list_id}/sources")
def show_sources(list_id: int, state: State) -> Json:
    return list_sources(state, state.lists.stored(list_id))


@router.post("/lists/{list_id}/run", status_code=202)
def repeat_run(list_id: int, state: State, changes: SourceChanges | None = None) -> Json:
    return _in_english(run_again(state, state.lists.stored(list_id), changes or SourceChanges()).report())


@router.get("/lists/{list_id}/rows")
def show_rows(cached: RequestedList, paging: Annotated[Paging, Query()]) -> Json:
    return _in_english(table(cached, paging))


@router.get("/lists/{list_id}/rows/{position}")
def show_row(cached: RequestedList, position: int, state: State) -> Json:
    return _in_english(row_details(state, cached, position))


@router.get("/lists/{list_id}/map")
def show_map(cached: RequestedList, view: Annotated[Viewport, Query()], state: State) -> JSONResponse:
    atlas = state.atlases.of(cached.listing.stored)
    return JSONResponse(row_layers(filter_rows(cached, view), view) | ground_layers(atlas, view))


@router.get("/lists/{list_id}/find")
def find_address(cached: RequestedList, asked: Annotated[AddressQuery, Query()], state: State) -> list[Json]:
    """Where the list's maps have an address."""
    atlas = state.atlases.of(cached.listing.stored, wait_seconds=None)
    return find_on_map(atlas, asked.q, asked.city or None) if atlas else []


@router.get("/lists/{list_id}/review")
def show_queue(cached: RequestedList) -> Json:
    return {"positions": cached.listing.queue.to_list()}


@router.get("/lists/{list_id}/rows/{position}/preview")
def preview_decision(
    cached: RequestedList,
    position: int,
    asked: Annotated[DecisionRequest, Query()],
    state: State,
    language: RequestLanguage,
) -> Json:
    """The floors that a decision would give the row. Nothing is stored."""
    asked.check_row(cached, position)
    decision, row = preview_verdict(state.engine, state.settings.home, cached.listing, position, asked.verdict)
    floors = {name: row[name] for name in ("floors", "floors_source", "floors_estimate")}
    return floors | {"text": language.word(in_words(row, decision))}


@router.post("/lists/{list_id}/rows/{position}/decision")
def make_decision(
    cached: RequestedList, position: int, asked: DecisionRequest, state: State, language: RequestLanguage
) -> Json:
    asked.check_row(cached, position)
    decision = record_verdict(state.engine, state.settings.home, cached.listing, position, asked.verdict, asked.version)
    cached = state.lists.get(cached.listing.stored.id)
    row = row_at(cached, position)
    saved = language.text("common.about", subject=row["address"], message=in_words(row, decision))
    return _in_english(row) | {"decision_id": decision.id, "saved": saved, "in_doubt": position in cached.listing.queue}


@router.post("/lists/{list_id}/rows/{position}/undo")
def undo(cached: RequestedList, position: int, state: State, asked: DecisionRequest | None = None) -> Json:
    asked = asked or DecisionRequest()
    asked.check_row(cached, position)
    take_back(state.engine, cached.listing, position, asked.decision_id)
    return _in_english(row_at(state.lists.get(cached.listing.stored.id), position))


class ExportFlags(BaseModel):
    """As those of `etazh export`; `place` is its `--in`."""

    lang: str = "en"
    add: list[str] = []
    columns: list[str] = []
    status: list[str] = []
    basis: list[str] = []
    mismatch: list[str] = []
    floors: str | None = None
    place: str | None = None


@router.get("/lists/{list_id}/result.{kind}")
def download_result(list_id: int, kind: str, flags: Annotated[ExportFlags, Query()], state: State) -> FileResponse:
    if f".{kind}" not in FORMATS:
        raise Refusal(422, Message("web.value_not_offered", name="kind", value=kind, choices=FORMATS))
    stored, rows = (
        state.lists.stored(list_id),
        read_filter(flags.status, flags.basis, flags.floors, flags.place, flags.mismatch),
    )
    options = WriteOptions(
        language=language_named(flags.lang), groups=groups_named(flags.add), columns=tuple(split_names(flags.columns))
    )
    return _download(
        stored, f"etazh.{kind}", lambda out: export(state.engine, state.settings.home, stored.name, out, options, rows)
    )


@router.get("/lists/{list_id}/changes.{kind}")
def download_changes(list_id: int, kind: Literal["xlsx", "csv"], state: State, lang: str = "en") -> FileResponse:
    """The rows that the list's last run added, removed or changed."""
    stored, language = state.lists.stored(list_id), language_named(lang)
    changes = changes_of(state.engine, stored)
    return _download(stored, f"changes.{kind}", lambda out: write_changes(stored, changes, out, language))


@router.get("/lists/{list_id}/review.{kind}")
def download_queue(cached: RequestedList, kind: Literal["xlsx", "csv"], state: State, lang: str = "en") -> FileResponse:
    listing, language = cached.listing, language_named(lang)
    atlas = state.atlases.of(listing.stored, wait_seconds=None)
    return _download(
        listing.stored, f"review.{kind}", lambda out: export_queue(state.engine, listing, atlas, out, language)
    )


@router.post("/lists/{list_id}/review")
def import_review(cached: RequestedList, file: UploadFile, state: State, language: RequestLanguage) -> Json:
    with tempfile.TemporaryDirectory() as folder:
        sheet = save_as(file.file, Path(folder), file.filename)
        try:
            imported = import_sheet(state.engine, state.settings.home, cached.listing, sheet)
        except BadInput as error:
            raise BadInput(with_bare_names(error.message, sheet.parent)) from None
    counts = {"imported": len(imported.decisions), "repeated": len(imported.repeated)}
    worded = {"text": Message("web.imported", **counts), "warnings": imported.warnings}
    return counts | {"id": imported.id, **language.word_within(worded)}


@router.post("/imports/{import_id}/undo")
def undo_import(import_id: str, state: State) -> Json:
    return {"undone": take_back_import(state.engine, import_id)}


def _download(stored: StoredList, ending: str, write: Callable[[Path], object]) -> FileResponse:
    folder = Path(tempfile.mkdtemp(prefix="etazh-"))
    try:
        write(folder / ending)
    except BaseException:
        shutil.rmtree(folder)
        raise
    name = download_name(stored.name, ending)
    return FileResponse(folder / ending, filename=name, background=BackgroundTask(shutil.rmtree, folder))
