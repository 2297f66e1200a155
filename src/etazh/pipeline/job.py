"""A run: read a list, match it, ask the remote sources, store it and write the result."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl
import sqlalchemy as sa

from etazh.address.column import Parsed, parse_column
from etazh.atlas.osm.layers import check_extract
from etazh.dispatch.cluster import check_cluster
from etazh.dispatch.gaps import find_gaps
from etazh.downloads.fetching import Fetched, fetch
from etazh.errors import BadInput, EtazhError
from etazh.lanes.locks import Run, lane_lock
from etazh.lanes.stopping import Stop
from etazh.lanes.windows import lane_of, seconds_allowed
from etazh.messages import Message
from etazh.pipeline.ending import conclude, writing_seconds
from etazh.pipeline.local import LocalSources, local_stage, open_sources
from etazh.pipeline.results import Draft, Published, publish, write
from etazh.reporting import SILENT, Reporter
from etazh.settings import Settings
from etazh.settings.lanes import DEFAULT_LANE, Lane
from etazh.settings.remote import SOURCE_NAMES
from etazh.sources.local.register_entries import regions_named
from etazh.sources.remote.limits import check_policy
from etazh.store.database import open_store
from etazh.tables.options import AUTOMATIC, PLAIN, ReadOptions, WriteOptions
from etazh.tables.reading import Table, from_frame, read_list
from etazh.tables.writing import check_output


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
    published: Published
    unfinished: EtazhError | None = None  # why rows are pending or failed, with the exit code for that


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
            draft, _ = _draft(job, settings, reporter)
            return Outcome(draft.own, publish(engine, settings, draft))
        with lane_lock(engine, settings, job.lane, _name(job) or "a frame", stop, cluster=cluster) as run:
            return _run(job, engine, settings, reporter, run, lane, stop)
    finally:
        engine.dispose()


def _run(
    job: Job, engine: sa.Engine, settings: Settings, reporter: Reporter, run: Run, lane: Lane, stop: Stop
) -> Outcome:
    with stop.interruptible():
        draft, sources = _draft(job, settings, reporter)
    out, stopped_by = job.out, None
    if settings.sources.enabled:
        from etazh.pipeline.remote import Terms, run_remote

        # The list is stored first, so that it can be seen and exported while the sources are asked.
        started = time.monotonic()
        gaps = find_gaps(draft.local, publish(engine, settings, draft).result)
        reserve = writing_seconds(draft.own, out, len(gaps), time.monotonic() - started)
        terms = Terms(run, lane, stop, job.refresh, reserve)
        stopped_by = run_remote(engine, settings, gaps, sources.atlas, reporter, terms)
    with reporter.task("Saving the result"):
        published = publish(engine, settings, draft, partial(_write, job, draft.own) if out else None)
    return Outcome(draft.own, published, conclude(run, published.result["remote"], stopped_by))


def _write(job: Job, own: pl.DataFrame, published: Published) -> None:
    assert job.out
    write(own, published, job.out, job.writing, job.source.name if isinstance(job.source, Path) else None)


def _name(job: Job) -> str | None:
    return job.name or (str(job.source.resolve()) if isinstance(job.source, Path) else None)


def _check_remote(job: Job, settings: Settings, cluster: bool) -> None:
    if cluster:
        check_cluster(settings)
    for name in job.refresh:
        if name not in SOURCE_NAMES:
            raise BadInput(f"--refresh takes one of: {', '.join(SOURCE_NAMES)}")
        if name not in settings.sources.enabled:
            raise BadInput(f"--refresh {name}: that source is not set up; add [sources.{name}] to etazh.toml")
    for name, source in settings.sources.enabled.items():
        check_policy(name, source, settings.contact, cluster=cluster)


def _inputs(job: Job, settings: Settings) -> list[Path]:
    files = [*(job.osm or settings.osm), *(job.registers or settings.registers)]
    return [file.resolve() for file in ([job.source, *files] if isinstance(job.source, Path) else files)]


def _check(job: Job, settings: Settings) -> None:
    """Refuse what is plainly wrong before any long work."""
    if job.no_osm and job.osm:
        raise BadInput("--osm and --no-osm contradict each other; give one")
    has_registers = job.registers or settings.registers or _uses_open_data(job, settings)
    if job.no_osm and not (settings.sources.enabled or has_registers):
        raise BadInput("--no-osm leaves nothing to match against: give --register, or set up a remote source")
    if isinstance(job.source, Path) and not job.source.exists():
        raise BadInput(f"{job.source}: no such file")
    if job.out:
        check_output(job.out, _inputs(job, settings), overwrite=job.writing.overwrite)
    for extract in () if job.no_osm else job.osm or settings.osm:
        check_extract(extract)


def _draft(job: Job, settings: Settings, reporter: Reporter) -> tuple[Draft, LocalSources]:
    with reporter.task("Reading the list"):
        table = _read(job)
        parsed = parse_column(table.addresses, job.city)
    rows = Message("common.rows", count=table.own.height)
    reporter.say(Message("common.several", messages=[rows, table.layout.describe()]))
    fetched = _fetch(job, parsed, settings, reporter)
    extracts = () if job.no_osm else job.osm or settings.osm or fetched.maps
    registers = [*(job.registers or settings.registers), *fetched.registers]
    sources = open_sources(
        extracts, registers, settings.home, job.city, reporter, regions_named(parsed) if registers else ()
    )
    with reporter.task("Matching"):
        local = local_stage(parsed, sources, table.problems, for_geocoders=bool(settings.sources.enabled))
    models = sources.learnt.reports() if sources.learnt else []
    for model in models:
        if model["reason"]:
            reporter.say(f"No model of floors for {model['map']}: {model['reason']}")
    about: dict[str, Any] = {
        "inputs": [str(file) for file in _inputs(job, settings)],
        "maps": [str(extract.resolve()) for extract in extracts],
        "open_registers": [str(register) for register in fetched.registers],
        "without_register": fetched.without_register,
        "models": models,
    }
    local = local.with_columns(id=pl.lit(None, pl.String) if table.ids is None else table.ids)
    return Draft(_name(job), table.own, local, about), sources


def _read(job: Job) -> Table:
    return read_list(job.source, job.options) if isinstance(job.source, Path) else from_frame(job.source, job.options)


def _uses_open_data(job: Job, settings: Settings) -> bool:
    choices = (job.open_data, settings.open_data.fetch, _downloads_maps(job, settings))
    return next(choice for choice in choices if choice is not None)


def _downloads_maps(job: Job, settings: Settings) -> bool:
    return not (job.no_osm or job.osm or settings.osm)


def _fetch(job: Job, parsed: Parsed, settings: Settings, reporter: Reporter) -> Fetched:
    maps, registers = _downloads_maps(job, settings), _uses_open_data(job, settings)
    if not (maps or registers):
        return Fetched()
    regions = parsed.regions().filter(parsed.rows["where"].is_not_null())
    return fetch(regions, settings, reporter, maps=maps, registers=registers, yes=job.yes, refresh=job.refresh_maps)
