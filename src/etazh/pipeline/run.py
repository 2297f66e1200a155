"""A run: match a list, ask the remote sources, store it, write the result and say what is left."""

import time
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import polars as pl
import sqlalchemy as sa

from etazh.atlas.atlas import Atlas
from etazh.dispatch.gaps import find_gaps
from etazh.errors import EtazhError, WorkLeft
from etazh.lanes.locks import LaneRun, lane_lock
from etazh.lanes.stopping import Stop
from etazh.lanes.windows import lane_of, seconds_allowed
from etazh.messages import Message
from etazh.model.frames import RESULT
from etazh.model.status import RemoteState
from etazh.pipeline.changes import Changes, load_changes
from etazh.pipeline.draft import make_draft
from etazh.pipeline.export import export_of
from etazh.pipeline.following import AnswerFollower
from etazh.pipeline.job import Job, complete_job
from etazh.pipeline.results import Draft, ListResult, publish
from etazh.reporting import SILENT, Reporter
from etazh.settings import Settings
from etazh.settings.lanes import Lane
from etazh.store.database import open_store
from etazh.store.lists import list_named
from etazh.store.runs import RunOutcome

# Several times what two cores need, since a result that is late is not written at all.
SECONDS_A_CELL = {".xlsx": 2e-6, ".geojson": 1e-6, ".gpkg": 4e-6}
SECONDS_A_PLAIN_CELL, SECONDS_AN_ANSWER, SECONDS_AT_LEAST = 3e-7, 5e-5, 0.3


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
    job = complete_job(job, settings, lane)
    stop.allow(seconds_allowed(settings, lane, stop.began))
    engine = open_store(settings)
    try:
        if job.name is None and not settings.sources.enabled:  # it changes nothing, so it holds no lane
            draft, sources = make_draft(job, engine, settings, reporter)
            return Outcome(draft.own, _save(job, engine, draft, sources.atlas), atlas=sources.atlas)
        with lane_lock(engine, settings, job.lane, job.name or "DataFrame", stop, cluster=job.cluster) as run:
            return _run(job, engine, settings, reporter, run, lane, stop)
    finally:
        engine.dispose()


def _run(
    job: Job, engine: sa.Engine, settings: Settings, reporter: Reporter, run: LaneRun, lane: Lane, stop: Stop
) -> Outcome:
    with stop.interruptible(reporter) as interrupting:
        draft, sources = make_draft(job, engine, settings, interrupting)
    stopped_by, follower = None, None
    if settings.sources.enabled:
        from etazh.pipeline.remote import RemoteStage

        # The list is stored first, so that it can be seen and exported while the sources are asked.
        started, follower = time.monotonic(), AnswerFollower(engine)
        gaps = find_gaps(draft.local, publish(engine, draft).result)
        reserve = _writing_seconds(draft.own, job.out, len(gaps), time.monotonic() - started)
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
    return Outcome(draft.own, published, _conclude(run, published.result["remote"], stopped_by), changes, sources.atlas)


def _save(job: Job, engine: sa.Engine, draft: Draft, atlas: Atlas | None) -> ListResult:
    """Store the result, and meanwhile write its file on another thread."""
    list_file = job.file.name if job.file else None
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


def _writing_seconds(own: pl.DataFrame, out: Path | None, gaps: int, storing_took: float) -> float:
    """How long before its deadline a run must leave the remote stage."""
    cells = own.height * (own.width + len(RESULT)) if out else 0
    a_cell = SECONDS_A_CELL.get(out.suffix.lower() if out else "", SECONDS_A_PLAIN_CELL)
    return SECONDS_AT_LEAST + 3 * storing_took + gaps * SECONDS_AN_ANSWER + cells * a_cell


def _conclude(run: LaneRun, remote: pl.Series, stopped_by: Message | None) -> EtazhError | None:
    """Note on `run` how it ended. Gives what is left undone, if anything, as the error that a command ends with."""
    pending, failed = (int((remote == state).sum()) for state in (RemoteState.PENDING, RemoteState.FAILED))
    if not (pending or failed):
        return None
    rows = Message("lanes.rows_pending", count=pending) if pending else Message("lanes.rows_failed", count=failed)
    if pending and failed:
        rows = Message("lanes.both", first=rows, second=Message("lanes.rows_failed", count=failed))
    message = Message("lanes.work_left", rows=rows)
    if pending and stopped_by:
        message = Message("lanes.stopped", cause=stopped_by, left=message)
        run.mark_stopped(stopped_by, message)
    else:
        run.outcome, run.message = RunOutcome.FAILED if failed else RunOutcome.WORK_LEFT, message
    return (EtazhError if run.outcome == RunOutcome.FAILED else WorkLeft)(message)
