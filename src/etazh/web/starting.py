"""From a request to a run: the files that it may name, the list that it updates, and what that list would lose."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl
from pydantic import BaseModel, ConfigDict, Field

from etazh.address.column import parse_column
from etazh.atlas.cache import digest, indexed_extracts
from etazh.errors import BadInput
from etazh.messages import Message
from etazh.model.status import RemoteState
from etazh.pipeline.job import Job, repeat
from etazh.review.listing import Listing
from etazh.settings import Settings
from etazh.store.lists import Setup, StoredList, all_lists
from etazh.tables.reading import read_list
from etazh.web.failures import NeedsConsent
from etazh.web.list_names import free_name, list_title
from etazh.web.preview import READING, Choices
from etazh.web.runs import RunRecord
from etazh.web.state import AppState
from etazh.web.uploads import Upload


class SourceChanges(BaseModel):
    model_config = ConfigDict(extra="forbid")

    add: list[str] = Field(default=[], description="Ids of uploads, to use as registers")
    remove: list[str] = Field(default=[], description="Ids of the list's registers")
    ask_first: bool = Field(default=False, description="Answer 409 if the list would lose rows or a source")


def by_id(state: AppState, files: Iterable[str | Path]) -> dict[str, Path]:
    """Files under ids that say nothing of where they lie."""
    paths = (Path(file).resolve() for file in files)
    return {upload.id if (upload := state.uploads.at(path)) else digest(str(path)): path for path in paths}


def maps_on_offer(state: AppState) -> dict[str, Path]:
    given = (file for stored in all_lists(state.engine) for file in stored.setup.osm)
    files = [*state.settings.osm, *map(Path, given), *indexed_extracts(state.settings.home)]
    return by_id(state, sorted(files, key=lambda path: path.name))


def registers_on_offer(state: AppState, asked: Iterable[str] = ()) -> dict[str, Path]:
    """Those of the settings and of the stored lists, and the uploads among `asked`."""
    given = (file for stored in all_lists(state.engine) for file in stored.setup.registers)
    known = by_id(state, [*state.settings.registers, *given])
    return known | {one: state.uploads.get(one).file for one in asked if one and one not in known}


def with_default_sources(state: AppState, choices: Choices) -> Choices:
    """Where none are chosen, the maps and registers of the list to be replaced, else of the settings."""
    usual = state.settings if choices.replace is None else state.lists.stored(choices.replace).setup
    defaults: dict[str, object] = {
        "maps": list(by_id(state, usual.osm)),
        "registers": list(by_id(state, usual.registers)),
    }
    if isinstance(usual, Setup) and usual.open_data == bool(usual.osm):  # as it would not be by default
        defaults["open_data"] = usual.open_data
    return choices.model_copy(update={name: ids for name, ids in defaults.items() if getattr(choices, name) is None})


def choices_of(stored: StoredList) -> Choices:
    """Those under which an upload updates this list as it was last read."""
    options = stored.setup.options
    reading = {name: str(options[name]) for name in READING if options.get(name) is not None}
    columns = list(map(str, options.get("address_columns", ())))
    return Choices.model_validate(
        reading | {"address_columns": columns, "city": stored.setup.city, "replace": stored.id}
    )


def run_upload(state: AppState, upload: Upload, choices: Choices) -> RunRecord:
    """A list is replaced only when it is named by its id, never because a file has the same name."""
    choices = with_default_sources(state, choices)
    stored = None if choices.replace is None else state.lists.stored(choices.replace)
    wanted_name = (choices.name or "").strip() or upload.file.name
    job = Job(
        upload.file,
        name=stored.name if stored else free_name(wanted_name, all_lists(state.engine)),
        osm=_chosen_files(choices.maps, maps_on_offer(state)),
        registers=_chosen_files(choices.registers, registers_on_offer(state, choices.registers or ())),
        city=(choices.city or "").strip() or None,
        options=choices.options,
        yes=choices.yes,
        open_data=choices.open_data,
    )
    # The job names all its registers, so the settings' must not come back when it names none.
    order = tuple((stored.setup if stored else state.settings).merge_order)
    return _start(
        state, job, state.settings.model_copy(update={"registers": (), "merge_order": order}), stored, choices
    )


def run_again(state: AppState, stored: StoredList, changes: SourceChanges) -> RunRecord:
    """Run a list from its own file, as it was last run but for these registers."""
    registers = by_id(state, stored.setup.registers)
    _chosen_files(changes.remove, registers)
    registers |= {one: state.uploads.get(one).file for one in changes.add}
    job, settings = repeat(stored, state.settings)
    job = replace(job, registers=[file for one, file in registers.items() if one not in changes.remove])
    if stored.setup.inferred and not _read_addresses(job).equals(state.lists.get(stored.id).listing.rows["address"]):
        raise BadInput("web.reading_unknown", name=list_title(stored.name))
    choices = Choices(replace=stored.id)
    if state.uploads.at(stored.setup.file):
        choices = choices_of(stored).model_copy(update={"registers": list(by_id(state, job.registers))})
    return _start(state, job, settings, stored, choices.model_copy(update={"ask_first": changes.ask_first}))


def _chosen_files(ids: Iterable[str] | None, offered: Mapping[str, Path]) -> list[Path]:
    try:
        return [offered[one] for one in ids or () if one]
    except KeyError:
        raise BadInput("web.no_source") from None


def _start(state: AppState, job: Job, settings: Settings, stored: StoredList | None, choices: Choices) -> RunRecord:
    state.runs.check_idle()
    assert isinstance(job.source, Path)
    if stored and choices.ask_first and (losses := list(_losses(state.lists.get(stored.id).listing, job, settings))):
        raise NeedsConsent(Message("common.several", messages=losses))
    upload = state.uploads.at(job.source)
    return state.runs.start(job, settings, upload.id if upload else None, choices)


def _read_addresses(job: Job) -> pl.Series:
    """As the job would store them."""
    assert isinstance(job.source, Path)
    return parse_column(read_list(job.source, job.options).addresses, job.city).rows["address"]


def _losses(listing: Listing, job: Job, settings: Settings) -> Iterator[Message]:
    """What a list would lose by this run."""
    stored, addresses = listing.stored, _read_addresses(job)
    old = listing.rows.drop_nulls("key")
    lost = old.filter(~old["address"].is_in(addresses.implode()))
    if lost.height:
        yield Message(
            "web.rows_will_be_lost",
            name=list_title(stored.name),
            rows=listing.rows.height,
            file_rows=len(addresses),
            lost=lost.height,
            with_floors=lost["floors"].count(),
            corrected=lost["decided"].sum(),
        )
    missing = [name for name in stored.setup.remote_sources if name not in settings.sources.enabled]
    if missing and (waiting := (listing.rows["remote"] != RemoteState.DONE).sum()):
        yield Message("web.sources_will_be_lost", sources=missing, rows=waiting)


def list_sources(state: AppState, stored: StoredList) -> dict[str, Any]:
    """The files and remote sources that a list was last run with."""

    def describe_files(files: Iterable[str]) -> list[dict[str, Any]]:
        return [{"id": one, "file": path.name, "present": path.is_file()} for one, path in by_id(state, files).items()]

    setup = stored.setup
    return {
        "list": describe_files([setup.file])[0] if setup.file else None,
        "maps": describe_files(stored.about["maps"]),
        "registers": describe_files(setup.registers),
        "open_registers": describe_files(stored.about.get("open_registers", ())),
        "remote": list(setup.remote_sources),
    }
