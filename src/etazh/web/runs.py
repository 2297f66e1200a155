"""Runs started from the dashboard: one at a time, on a thread, each with a record that outlasts the process."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, Field, PlainSerializer, PlainValidator

from etazh.atomic import atomic_file
from etazh.errors import EtazhError, WorkLeft
from etazh.lanes.stopping import Stop
from etazh.messages import Message, decode_note, encode_note
from etazh.pipeline.job import Job
from etazh.pipeline.run import run_list
from etazh.reporting import RemoteProgress, Reporter
from etazh.settings import Settings
from etazh.store.lists import StoredList
from etazh.threads import in_background
from etazh.web.failures import Refusal
from etazh.web.overview import why_nothing_was_found
from etazh.web.preview import Choices
from etazh.web.uploads import with_bare_names

RUNS_KEPT, LINES_KEPT = 200, 100
SHUTDOWN_SECONDS = 30  # that a closing dashboard gives its run

StoredMessage = Annotated[
    Message,
    PlainValidator(lambda value: value if isinstance(value, Message) else decode_note(value)[0]),
    PlainSerializer(lambda message: encode_note(message)),
]


class RunState(StrEnum):
    RUNNING = "running"
    STOPPING = "stopping"
    FINISHED = "finished"
    STOPPED = "stopped"
    FAILED = "failed"


class Step(BaseModel):
    title: StoredMessage
    total: int | None
    done: int = 0
    began: float = Field(default_factory=time.time)
    ended: float | None = None
    failed: bool = False
    unanswered: int = 0  # these three are of the remote stage
    remote_seconds_left: int | None = None
    troubles: list[StoredMessage] | None = None

    @property
    def seconds(self) -> float:
        return (self.ended or time.time()) - self.began

    @property
    def seconds_left(self) -> int | None:
        """The remote stage knows its own; any other step's follows from its pace so far."""
        if self.ended:
            return None
        if self.troubles is not None:
            return self.remote_seconds_left
        return round(self.seconds * max(self.total - self.done, 0) / self.done) if self.total and self.done else None

    def report(self) -> dict[str, Any]:
        return {
            **{name: getattr(self, name) for name in ("title", "done", "total", "unanswered", "seconds_left")},
            "ended": self.ended is not None,
            "failed": self.failed or self.unanswered > 0,
            "seconds": round(self.seconds),
            "troubles": self.troubles or [],
        }


class LogLine(BaseModel):
    text: StoredMessage
    warning: bool


class RunRecord(BaseModel):
    id: int
    name: str
    upload: str | None  # None where a stored list is run again from a file of the server's
    choices: Choices
    state: RunState = RunState.RUNNING
    message: StoredMessage | None = None
    list_id: int | None = None  # these three once the run has stored its result
    stored_at: float | None = None
    summary: dict[str, Any] | None = None
    changes: dict[str, int] | None = None  # the rows added, removed and changed, if the list was run before
    steps: list[Step] = []
    log: list[LogLine] = []

    @property
    def ended(self) -> bool:
        return self.state not in (RunState.RUNNING, RunState.STOPPING)

    @property
    def page_to_repeat(self) -> str | None:
        """The upload's page with this run's choices, aimed at the list that it stored or was to update."""
        choices = self.choices.model_copy(update={"replace": self.list_id or self.choices.replace})
        return choices.page_of(self.upload) if self.upload else None

    def report(self) -> dict[str, Any]:
        return {
            **{name: getattr(self, name) for name in ("id", "name", "upload", "state", "ended", "message", "summary")},
            "list": self.list_id,
            "changes": self.changes,
            "steps": [step.report() for step in list(self.steps)],
            "log": list(map(dict, self.log)),
        }


class RunRecorder(Reporter):
    """Writes what a run reports into its record."""

    def __init__(self, record: RunRecord, uploads: Path) -> None:
        self.record, self.stop = record, Stop()
        self._uploads, self._lock = uploads, threading.Lock()

    def say(self, message: Message) -> None:
        self._log(message, warning=False)

    def warn(self, message: Message) -> None:
        self._log(message, warning=True)

    def _log(self, message: Message, warning: bool) -> None:
        line = LogLine(text=self.hide_upload_paths(message), warning=warning)
        with self._lock:
            self.record.log = [*self.record.log, line][-LINES_KEPT:]

    def remote_progress(self, progress: RemoteProgress) -> None:
        step = next(step for step in self.record.steps if step.ended is None)
        step.unanswered, step.remote_seconds_left = progress.unanswered, progress.seconds_left
        step.troubles = progress.troubles

    def hide_upload_paths(self, message: Message) -> Message:
        return with_bare_names(message, self._uploads)

    @contextmanager
    def task(self, title: Message, total: int | None = None) -> Iterator[Callable[[int], None]]:
        step = Step(title=self.hide_upload_paths(title), total=total)

        def advance(count: int) -> None:
            with self._lock:
                step.done += count

        self.record.steps.append(step)
        try:
            yield advance
        except BaseException:
            step.failed = True
            raise
        finally:
            step.ended = time.time()


class Runs:
    """`list_stored` is called with the name of a list that a run has stored, and gives that list."""

    def __init__(self, home: Path, uploads: Path, list_stored: Callable[[str], StoredList]) -> None:
        self._uploads, self._list_stored = uploads, list_stored
        self._folder = home / "dashboard-runs"
        self._latest: RunRecorder | None = None
        self._work_done: Future[None] | None = None
        self._lock = threading.Lock()

    @property
    def active(self) -> RunRecord | None:
        return self._latest.record if self._latest and not self._latest.record.ended else None

    def get(self, run_id: int) -> RunRecord:
        if self._latest and self._latest.record.id == run_id:
            return self._latest.record
        if (record := self._load(run_id)) is None:
            raise Refusal(404, Message("web.no_run"))
        if not record.ended:
            record.state, record.message = RunState.STOPPED, Message("web.run_cut_off")
        return record

    def start(self, job: Job, settings: Settings, upload: str | None, choices: Choices) -> RunRecord:
        with self._lock:
            self.check_idle()
            earlier = self._ids()
            for old in earlier[:-RUNS_KEPT]:
                self._path(old).unlink(missing_ok=True)
            record = RunRecord(id=max(earlier, default=0) + 1, name=str(job.name), upload=upload, choices=choices)
            self._save(record)
            self._latest = RunRecorder(record, self._uploads)
            self._work_done = in_background(partial(self._work, job, settings, self._latest), "run")
        return record

    def check_idle(self) -> None:
        if self.active:
            raise Refusal(409, Message("web.another_run"))

    def stop(self, run_id: int) -> RunRecord:
        with self._lock:
            if self._latest and (record := self.active) and record.id == run_id:
                self._latest.stop.request()
                record.state = RunState.STOPPING
        return self.get(run_id)

    def forget(self, list_id: int) -> None:
        """Empty the records of a deleted list's runs. The files stay, so that their ids are not given out again."""
        for run_id in self._ids():
            if (record := self._load(run_id)) and list_id in (record.list_id, record.choices.replace):
                self._path(run_id).write_bytes(b"")
        if not self.active:
            self._latest = None

    def _work(self, job: Job, settings: Settings, recorder: RunRecorder) -> None:
        record, state = recorder.record, RunState.FAILED
        try:
            outcome = run_list(job, settings, recorder, recorder.stop)
            stored = self._list_stored(record.name)
            record.list_id, record.stored_at, record.summary = stored.id, stored.run_at, outcome.published.summary
            record.changes = outcome.changes.counts() if outcome.changes else None
            if outcome.unfinished:
                raise outcome.unfinished
            state, record.message = RunState.FINISHED, why_nothing_was_found(outcome.published.result)
        except EtazhError as error:
            state = RunState.STOPPED if isinstance(error, WorkLeft) else RunState.FAILED
            record.message = recorder.hide_upload_paths(error.message)
        except Exception:
            logging.getLogger(__name__).exception("the run failed")
            record.message = Message("web.run_crashed")
        finally:
            with self._lock:
                record.state = state
                self._save(record)

    def _path(self, run_id: int) -> Path:
        return self._folder / f"{run_id}.json"

    def _ids(self) -> list[int]:
        return sorted(int(file.stem) for file in self._folder.glob("*.json") if file.stem.isdecimal())

    def _load(self, run_id: int) -> RunRecord | None:
        with suppress(OSError, ValueError):
            return RunRecord.model_validate_json(self._path(run_id).read_bytes())
        return None

    def _save(self, record: RunRecord) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        with atomic_file(self._path(record.id)) as file:
            file.write_text(record.model_dump_json(), encoding="utf-8")

    def close(self) -> None:
        if self.active and self._latest and self._work_done:
            self._latest.stop.request(Message("lanes.shutdown"))
            wait([self._work_done], SHUTDOWN_SECONDS)
