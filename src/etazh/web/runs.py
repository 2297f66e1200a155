"""Runs started from the dashboard: one at a time, on a thread, with a record of how each is going."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from starlette.exceptions import HTTPException

from etazh.errors import EtazhError, WorkLeft
from etazh.lanes.stopping import Stop
from etazh.messages import ENGLISH, Message
from etazh.pipeline.job import Job, run_list
from etazh.reporting import Reporter
from etazh.settings import Settings
from etazh.web.uploads import Upload, without

RUNS_KEPT, LINES_KEPT = 20, 100
PARTING_SECONDS = 30  # that a closing dashboard gives its run


@dataclass
class Step:
    title: str
    total: int | None
    done: int = 0
    began: float = field(default_factory=time.monotonic)
    ended: float | None = None

    def report(self) -> dict[str, Any]:
        seconds = (self.ended or time.monotonic()) - self.began
        left = None
        if self.total and self.done and not self.ended:
            left = round(seconds * max(self.total - self.done, 0) / self.done)
        counts = {"done": self.done, "total": self.total, "seconds": round(seconds), "seconds_left": left}
        return {"title": self.title, "ended": self.ended is not None, **counts}


class Run(Reporter):
    def __init__(self, number: int, name: str, upload: Upload) -> None:
        self.number, self.name, self.upload = number, name, upload
        self.stop = Stop()
        self.outcome: str | None = None  # finished, stopped or failed
        self.message: str | None = None
        self.list_id: int | None = None  # once this run's result is stored
        self._steps: list[Step] = []
        self._lines: deque[dict[str, Any]] = deque(maxlen=LINES_KEPT)
        self._lock = threading.Lock()

    def say(self, message: Message | str) -> None:
        with self._lock:
            self._lines.append({"text": ENGLISH.word(message), "warning": False})

    def warn(self, message: Message | str) -> None:
        with self._lock:
            self._lines.append({"text": ENGLISH.word(message), "warning": True})

    @contextmanager
    def task(self, title: Message | str, total: int | None = None) -> Iterator[Callable[[int], None]]:
        step = Step(ENGLISH.word(title), total)

        def advance(count: int) -> None:
            # No signal reaches this thread, so work that a signal would end is ended where it reports.
            if self.stop.requested and self.stop.interrupts:
                raise KeyboardInterrupt
            with self._lock:
                step.done += count

        advance(0)
        self._steps.append(step)
        try:
            yield advance
        finally:
            step.ended = time.monotonic()

    def report(self) -> dict[str, Any]:
        with self._lock:
            return {
                "id": self.number,
                "name": self.name,
                "upload": self.upload.id,
                "state": self.outcome or ("stopping" if self.stop.requested else "running"),
                "ended": self.outcome is not None,
                "message": self.message,
                "list": self.list_id,
                "steps": [step.report() for step in self._steps],
                "log": list(self._lines),
            }


class Runs:
    """`stored` is called as each run ends, and gives the id of its list if it stored one."""

    def __init__(self, settings: Settings, stored: Callable[[Run], int | None]) -> None:
        self._settings, self._stored = settings, stored
        self._runs: deque[Run] = deque(maxlen=RUNS_KEPT)
        self._thread: threading.Thread | None = None
        self._lock = threading.Lock()

    @property
    def active(self) -> Run | None:
        return self._runs[-1] if self._runs and self._runs[-1].outcome is None else None

    def get(self, number: int) -> Run:
        for run in list(self._runs):
            if run.number == number:
                return run
        raise HTTPException(404, "there is no such run")

    def start(self, job: Job, upload: Upload) -> Run:
        with self._lock:
            if self.active:
                raise HTTPException(409, "another list is running; wait for it or stop it")
            run = Run(self._runs[-1].number + 1 if self._runs else 1, str(job.name), upload)
            self._runs.append(run)
            self._thread = threading.Thread(target=self._work, args=(job, run), name="run", daemon=True)
            self._thread.start()
        return run

    def _work(self, job: Job, run: Run) -> None:
        outcome = "failed"
        try:
            unfinished = run_list(job, self._settings, run, run.stop).unfinished
            run.list_id = self._stored(run)
            if unfinished:
                raise unfinished
            outcome = "finished"
        except EtazhError as error:
            outcome = "stopped" if isinstance(error, WorkLeft) else "failed"
            run.message = without(run.upload.file.parent, str(error))
        except Exception:
            logging.getLogger(__name__).exception("the run failed")
            run.message = "the run failed; the server's log says why"
        finally:
            run.outcome = outcome

    def close(self) -> None:
        if (run := self.active) and self._thread:
            run.stop.request("shutdown")
            self._thread.join(PARTING_SECONDS)
