"""The executor of `run --cluster`: it sends batch ids to the workers."""

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import sqlalchemy as sa

from etazh.dispatch.cluster.broker import BROKER_FAULTS, TASK, celery_app, queue_of
from etazh.messages import Message
from etazh.reporting import Reporter
from etazh.settings import Settings
from etazh.store.runs import Pace, cluster_lanes
from etazh.store.workers import live_workers

POLL_SECONDS, COUNT_SECONDS, RETRY_SECONDS = 0.1, 0.5, 2


class ClusterExecutor:
    pace_when_busy = Pace.WORKERS

    def __init__(self, engine: sa.Engine, settings: Settings, lane: str, reporter: Reporter) -> None:
        self._engine, self._lease, self._queue, self._reporter = engine, settings.remote.lease, queue_of(lane), reporter
        self._app = celery_app(settings, socket_timeout=2)
        self._threads, self._workers, self._counted_at = 0, -1, -math.inf
        self._unsent: dict[int, None] = {}
        self._failed_at: float | None = None

    def threads(self) -> int:
        """This lane's even share of the live workers' threads."""
        if time.monotonic() - self._counted_at > COUNT_SECONDS:
            ready = [worker for worker in live_workers(self._engine, self._lease / 2) if worker["state"] == "ready"]
            total = sum(worker["threads"] for worker in ready)
            self._threads = math.ceil(total / max(1, len(cluster_lanes(self._engine, self._lease))))
            self._counted_at = time.monotonic()
            if len(ready) != self._workers:
                self._workers = len(ready)
                if ready:
                    self._reporter.say(Message("dispatch.live_workers", workers=len(ready), threads=total))
                else:
                    self._reporter.warn(Message("dispatch.no_worker"))
        return self._threads

    def send(self, batches: Sequence[int]) -> None:
        self._unsent |= dict.fromkeys(batches)
        if not self._unsent or (self._failed_at is not None and time.monotonic() - self._failed_at < RETRY_SECONDS):
            return
        try:
            for batch in list(self._unsent):
                self._app.send_task(TASK, (batch,), queue=self._queue, ignore_result=True)
                del self._unsent[batch]
        except BROKER_FAULTS as error:
            if self._failed_at is None:
                self._reporter.warn(Message("dispatch.broker_failing", error=str(error)))
            self._failed_at = time.monotonic()
        else:
            self._failed_at = None

    def wait(self) -> None:
        self.send(())
        time.sleep(POLL_SECONDS)

    @contextmanager
    def running(self) -> Iterator[None]:
        try:
            yield
        finally:
            self._app.close()
