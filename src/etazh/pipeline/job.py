"""What a run is asked to do, and how a stored list remembers it."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import polars as pl

from etazh.atlas.osm.layers import check_extract
from etazh.dispatch.cluster import check_cluster
from etazh.errors import BadInput
from etazh.model.fields import Group
from etazh.model.sources import SERVICES
from etazh.settings import Settings
from etazh.settings.lanes import DEFAULT_LANE, Lane
from etazh.sources.remote.limits import check_policy
from etazh.store.lists import Setup, StoredList
from etazh.tables.options import AUTOMATIC, PLAIN, ReadOptions, WriteOptions
from etazh.tables.writing import check_result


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

    @property
    def file(self) -> Path | None:
        return self.source if isinstance(self.source, Path) else None

    @property
    def downloads_maps(self) -> bool:
        return not (self.no_osm or self.osm)

    @property
    def inputs(self) -> list[Path]:
        return [file.resolve() for file in (self.file, *self.osm, *self.registers) if file]


def complete_job(job: Job, settings: Settings, lane: Lane) -> Job:
    """The job with whatever it leaves open taken from the settings. Refuses what is plainly wrong before long work."""
    if job.no_osm and job.osm:
        raise BadInput("job.osm_and_no_osm")
    job = replace(
        job,
        name=job.name or (str(job.file.resolve()) if job.file else None),
        osm=() if job.no_osm else job.osm or settings.osm,
        registers=job.registers or settings.registers,
        cluster=job.cluster or lane.cluster,
    )
    choices = (job.open_data, settings.open_data.fetch, job.downloads_maps)
    job = replace(job, open_data=next(choice for choice in choices if choice is not None))
    _check_remote(job, settings)
    _check_files(job, settings)
    return job


def _check_remote(job: Job, settings: Settings) -> None:
    if job.cluster:
        check_cluster(settings)
    for name in job.refresh:
        if name not in SERVICES:
            raise BadInput("job.refresh_unknown", sources=list(SERVICES))
        if name not in settings.sources.enabled:
            raise BadInput("job.refresh_not_set_up", source=name)
    for name, source in settings.sources.enabled.items():
        check_policy(name, source, settings.contact, cluster=job.cluster)


def _check_files(job: Job, settings: Settings) -> None:
    has_work = settings.sources.enabled or job.registers or job.open_data or Group.ADDRESS in job.writing.groups
    if job.no_osm and not has_work:
        raise BadInput("job.nothing_to_match")
    if job.file and not job.file.exists():
        raise BadInput("job.no_such_file", file=job.file)
    if job.out:
        check_result(job.out, job.inputs, job.writing)
    for extract in job.osm:
        check_extract(extract)


def setup_of(job: Job, settings: Settings) -> Setup:
    return Setup(
        file=str(job.file.resolve()) if job.file else None,
        osm=[str(file.resolve()) for file in job.osm],
        no_osm=job.no_osm,
        registers=[str(file.resolve()) for file in job.registers],
        open_data=bool(job.open_data),
        city=job.city,
        options=asdict(job.options),
        merge_order=list(settings.merge_order),
        remote_sources=list(settings.sources.enabled),
    )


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
