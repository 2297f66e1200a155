"""A run: read a list, match it, ask the remote sources, store it and write the result."""

import secrets
import time
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import asdict, dataclass, replace
from hashlib import sha256
from pathlib import Path
from typing import Any

import polars as pl
import sqlalchemy as sa

from etazh.address.column import Parsed, parse_column
from etazh.address.house_ids import read_house_ids
from etazh.atlas.atlas import Atlas
from etazh.atlas.osm.layers import check_extract
from etazh.dispatch.cluster import check_cluster
from etazh.dispatch.gaps import find_gaps
from etazh.downloads.fetching import SourceFiles, fetch
from etazh.downloads.registers import kept_registers
from etazh.errors import BadInput, EtazhError
from etazh.estimate import TOO_FEW_EXAMPLES
from etazh.lanes.locks import LaneRun, lane_lock
from etazh.lanes.stopping import Stop
from etazh.lanes.windows import lane_of, seconds_allowed
from etazh.messages import Message
from etazh.model.sources import SERVICES
from etazh.pipeline.changes import Changes, load_changes
from etazh.pipeline.checks import given_to_check
from etazh.pipeline.chosen import chosen_answers
from etazh.pipeline.ending import conclude, writing_seconds
from etazh.pipeline.export import export_of
from etazh.pipeline.following import AnswerFollower
from etazh.pipeline.house_ids import ResolvedIds, resolve_ids
from etazh.pipeline.local import LocalSources, local_stage, open_sources
from etazh.pipeline.points import checked_for_swap, regions_to_fetch
from etazh.pipeline.results import Draft, ListResult, publish
from etazh.reporting import SILENT, Reporter
from etazh.settings import Settings
from etazh.settings.lanes import DEFAULT_LANE, Lane
from etazh.sources.local.register_entries import regions_named
from etazh.sources.remote.limits import check_policy
from etazh.store.database import open_store
from etazh.store.decisions import load_histories
from etazh.store.keys import scoped_keys
from etazh.store.lists import Setup, StoredList, list_named
from etazh.tables.options import AUTOMATIC, PLAIN, ReadOptions, WriteOptions
from etazh.tables.reading import Table, from_frame, read_list
from etazh.tables.writing import check_result

TOKEN_BYTES = 8


@dataclass(frozen=True)
class Job:
    source: Path | pl.DataFrame
    out: Path | None = None  # None writes no file
    name: str | None = None  # a file's is its full path; a frame without one is not stored
    osm: Sequence[Path] = ()  # with none here or in the settings, the maps are downloaded
    no_osm: bool = False
    registers: Sequence[Path] = ()
    city: str | None = None
    options: ReadOptions = AUTOMATIC
    writing: WriteOptions = PLAIN
    yes: bool = False
    refresh_maps: bool = False
    open_data: bool | None = None  # whether to fetch the open registers; by default, along with the maps
    refresh: Sequence[str] = ()  # sources to ask again
    cluster: bool = False
    lane: str = DEFAULT_LANE
    deadline: str | None = None  # these two are written as the flags are, and outrank the lane's
    window: str | None = None


@dataclass(frozen=True)
class Outcome:
    own: pl.DataFrame
    published: ListResult
    unfinished: EtazhError | None = None  # why rows are pending or failed, with the exit code for that
    changes: Changes | None = None  # since the list's run before
    atlas: Atlas | None = None


def run_list(job: Job, settings: Settings, reporter: Reporter = SILENT, stop: Stop | None = None) -> Outcome:
    """Raises `Locked` if the lane is held, and `WorkLeft` outside its window. Any thread may use `stop`."""
    stop = stop or Stop()
    lane = lane_of(settings, job.lane, job.deadline, job.window)
    cluster = job.cluster or lane.cluster
    _check_remote(job, settings, cluster)
    _check(job, settings)
    stop.allow(seconds_allowed(settings, lane, stop.began))
    engine = open_store(settings)
    try:
        if _name(job) is None and not settings.sources.enabled:  # it changes nothing, so it holds no lane
            draft, sources = _draft(job, engine, settings, reporter)
            return Outcome(draft.own, _save(job, engine, draft, sources.atlas), atlas=sources.atlas)
        with lane_lock(engine, settings, job.lane, _name(job) or "a frame", stop, cluster=cluster) as run:
            return _run(job, engine, settings, reporter, run, lane, stop)
    finally:
        engine.dispose()


def repeat(stored: StoredList, settings: Settings) -> tuple[Job, Settings]:
    """What runs a list again as it was last run, whatever maps, registers and merge order `settings` has."""
    setup = stored.setup
    if setup.file is None:
        raise BadInput("job.was_a_frame", name=stored.name)
    options = ReadOptions(**setup.options)
    job = Job(
        Path(setup.file),
        name=stored.name,
        osm=list(map(Path, setup.osm)),
        no_osm=setup.no_osm,
        registers=list(map(Path, setup.registers)),
        open_data=setup.open_data,
        city=setup.city,
        options=replace(options, address_columns=tuple(options.address_columns)),
    )
    return job, settings.model_copy(update={"osm": (), "registers": (), "merge_order": tuple(setup.merge_order)})


def _run(
    job: Job, engine: sa.Engine, settings: Settings, reporter: Reporter, run: LaneRun, lane: Lane, stop: Stop
) -> Outcome:
    with stop.interruptible(reporter) as interrupting:
        draft, sources = _draft(job, engine, settings, interrupting)
    stopped_by, follower = None, None
    if settings.sources.enabled:
        from etazh.pipeline.remote import RemoteStage

        # The list is stored first, so that it can be seen and exported while the sources are asked.
        started, follower = time.monotonic(), AnswerFollower(engine)
        gaps = find_gaps(draft.local, publish(engine, draft).result)
        reserve = writing_seconds(draft.own, job.out, len(gaps), time.monotonic() - started)
        stage = RemoteStage(engine, settings, reporter, run, lane, stop, job.refresh, reserve)
        with follower.following():
            stopped_by = stage.ask(gaps, sources.atlas)
    with reporter.task(Message("job.saving")):
        published = _save(job, engine, draft, sources.atlas)
        if follower:
            follower.refresh(leaving_out=draft.token)
    stored = list_named(engine, draft.name)
    changes = load_changes(engine, stored, published.result) if stored else None
    if changes:
        reporter.say(changes.message())
    return Outcome(draft.own, published, conclude(run, published.result["remote"], stopped_by), changes, sources.atlas)


def _save(job: Job, engine: sa.Engine, draft: Draft, atlas: Atlas | None) -> ListResult:
    """Store the result, and meanwhile write its file on another thread."""
    list_file = job.source.name if isinstance(job.source, Path) else None
    writes: list[Future[None]] = []
    with ThreadPoolExecutor(1) as pool:

        def start_writing(published: ListResult) -> None:
            if job.out:
                exported = export_of(draft.own, published, job.writing, atlas, list_file)
                writes.append(pool.submit(exported.write, job.out, job.writing))

        published = publish(engine, draft, job.writing.groups, start_writing)
    for written in writes[-1:]:  # there are several only if storing had to be tried again
        written.result()
    return published


def _name(job: Job) -> str | None:
    return job.name or (str(job.source.resolve()) if isinstance(job.source, Path) else None)


def _check_remote(job: Job, settings: Settings, cluster: bool) -> None:
    if cluster:
        check_cluster(settings)
    for name in job.refresh:
        if name not in SERVICES:
            raise BadInput("job.refresh_unknown", sources=list(SERVICES))
        if name not in settings.sources.enabled:
            raise BadInput("job.refresh_not_set_up", source=name)
    for name, source in settings.sources.enabled.items():
        check_policy(name, source, settings.contact, cluster=cluster)


def _inputs(job: Job, settings: Settings) -> list[Path]:
    files = [*(job.osm or settings.osm), *(job.registers or settings.registers)]
    return [file.resolve() for file in ([job.source, *files] if isinstance(job.source, Path) else files)]


def _check(job: Job, settings: Settings) -> None:
    """Refuse what is plainly wrong before any long work."""
    if job.no_osm and job.osm:
        raise BadInput("job.osm_and_no_osm")
    has_registers = job.registers or settings.registers or _uses_open_data(job, settings)
    if job.no_osm and not (settings.sources.enabled or has_registers):
        raise BadInput("job.nothing_to_match")
    if isinstance(job.source, Path) and not job.source.exists():
        raise BadInput("job.no_such_file", file=job.source)
    if job.out:
        check_result(job.out, _inputs(job, settings), job.writing)
    for extract in () if job.no_osm else job.osm or settings.osm:
        check_extract(extract)


def _setup(job: Job, settings: Settings) -> Setup:
    return Setup(
        file=str(job.source.resolve()) if isinstance(job.source, Path) else None,
        osm=[str(file.resolve()) for file in (() if job.no_osm else job.osm or settings.osm)],
        no_osm=job.no_osm,
        registers=[str(file.resolve()) for file in job.registers or settings.registers],
        open_data=_uses_open_data(job, settings),
        city=job.city,
        options=asdict(job.options),
        merge_order=list(settings.merge_order),
        remote_sources=list(settings.sources.enabled),
    )


def _warn_of_sources_left_out(earlier: Setup, setup: Setup, reporter: Reporter) -> None:
    left_out = [Path(file).name for file in earlier.registers if file not in setup.registers]
    if left_out := left_out + [name for name in earlier.remote_sources if name not in setup.remote_sources]:
        reporter.warn(Message("job.sources_left_out", sources=left_out))


def _token(job: Job, stored: StoredList | None, parsed: Parsed, settings: Settings) -> str:
    """A frame that is not stored is known by its addresses, so that running it again asks no source again."""
    if stored:
        return stored.token
    if _name(job) is None and settings.sources.enabled:
        return sha256(parsed.rows["address"].str.join("\n").item().encode()).hexdigest()[: 2 * TOKEN_BYTES]
    return secrets.token_hex(TOKEN_BYTES)


def _draft(job: Job, engine: sa.Engine, settings: Settings, reporter: Reporter) -> tuple[Draft, LocalSources]:
    stored, setup = list_named(engine, _name(job)), _setup(job, settings)
    if stored:
        _warn_of_sources_left_out(stored.setup, setup, reporter)
    with reporter.task(Message("job.reading")):
        table = _read(job)
        ids = _resolve_ids(job, table.addresses, settings, reporter)
        parsed = parse_column(ids.rows["address"] if ids else table.addresses, job.city).with_points(table.given)
    rows = Message("common.rows", count=table.own.height)
    reporter.say(Message("common.several", messages=[rows, table.layout.describe()]))
    if _downloads_maps(job, settings):
        parsed = checked_for_swap(parsed, None, reporter)
    fetched = _fetch(job, parsed, settings, reporter)
    extracts = () if job.no_osm else job.osm or settings.osm or fetched.maps
    registers = [*(job.registers or settings.registers), *fetched.registers]
    sources = open_sources(
        extracts, registers, settings.home, job.city, reporter, regions_named(parsed) if registers else ()
    )
    parsed = checked_for_swap(parsed, sources.atlas, reporter)
    with reporter.task(Message("job.matching")):
        local = local_stage(parsed, sources, table.problems, for_geocoders=bool(settings.sources.enabled))
        local = ids.apply(local) if ids else local
    models = sources.estimator.reports() if sources.estimator else []
    for model in models:
        if model["reason"]:
            reporter.say(Message("job.no_model", map=model["map"], reason=TOO_FEW_EXAMPLES))
    about: dict[str, Any] = {
        "inputs": [str(file) for file in _inputs(job, settings)],
        "maps": [str(extract.resolve()) for extract in extracts],
        "open_registers": [str(register) for register in fetched.registers],
        "without_register": fetched.without_register,
        "models": models,
        "run": secrets.token_hex(TOKEN_BYTES),
    }
    token = _token(job, stored, parsed, settings)
    row_ids = pl.lit(None, pl.String) if table.ids is None else table.ids
    local = local.with_columns(*given_to_check(parsed, table.given), id=row_ids, key=scoped_keys(parsed, local, token))
    histories = load_histories(engine, token, local["key"]).values()
    chosen = chosen_answers(sources, (decision for history in histories for decision in history))
    return Draft(_name(job), token, setup, about, table.own, local, chosen), sources


def _read(job: Job) -> Table:
    return read_list(job.source, job.options) if isinstance(job.source, Path) else from_frame(job.source, job.options)


def _resolve_ids(job: Job, texts: pl.Series, settings: Settings, reporter: Reporter) -> ResolvedIds | None:
    """An id names no region, so of the open registers only the nationwide table and those on this machine can help."""
    if (ids := read_house_ids(texts)) is None:
        return None
    registers = list(job.registers or settings.registers)
    if _uses_open_data(job, settings):
        fetch(pl.Series(dtype=pl.String), settings, reporter, maps=False, yes=job.yes)
        registers += kept_registers(settings, reporter)
    return resolve_ids(texts, ids, registers, settings.home, reporter)


def _uses_open_data(job: Job, settings: Settings) -> bool:
    choices = (job.open_data, settings.open_data.fetch, _downloads_maps(job, settings))
    return next(choice for choice in choices if choice is not None)


def _downloads_maps(job: Job, settings: Settings) -> bool:
    return not (job.no_osm or job.osm or settings.osm)


def _fetch(job: Job, parsed: Parsed, settings: Settings, reporter: Reporter) -> SourceFiles:
    maps, registers = _downloads_maps(job, settings), _uses_open_data(job, settings)
    if not (maps or registers):
        return SourceFiles()
    regions = regions_to_fetch(parsed)
    return fetch(regions, settings, reporter, maps=maps, registers=registers, yes=job.yes, refresh=job.refresh_maps)
