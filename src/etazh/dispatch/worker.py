"""Working batches on the threads of one process, whether a run's own or a cluster worker's."""

import logging
import queue
import threading
import time
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress

import httpx
import sqlalchemy as sa

from etazh.dispatch.batch import ask_batch
from etazh.dispatch.health import MonitoredSource
from etazh.dispatch.lease import BatchLease
from etazh.messages import Message
from etazh.settings import Settings
from etazh.sources.remote.faults import Fault, FaultKind
from etazh.sources.remote.limits import Limits
from etazh.store import batches
from etazh.store.batches import BatchResult, Claim
from etazh.store.durable import DatabaseLost
from etazh.store.runs import Pace
from etazh.store.source_state import Trouble, report_trouble
from etazh.threads import repeating

log = logging.getLogger(__name__)


class BatchWorker:
    def __init__(
        self,
        engine: sa.Engine,
        settings: Settings,
        limits: Mapping[str, Limits],
        transport: httpx.BaseTransport | None = None,
    ) -> None:
        self._engine, self._remote = engine, settings.remote
        self._sources = {name: MonitoredSource(engine, settings, name, own, transport) for name, own in limits.items()}
        self._leases: dict[str, BatchLease] = {}  # by the token of each claim
        self.stopping = False

    @property
    def busy(self) -> int:
        return len(self._leases)

    def work(self, batch: int) -> None:
        """Claim a batch, ask its questions and commit. Harmless to call twice, or for a batch that is gone."""
        if self.stopping:
            return
        token = uuid.uuid4().hex
        try:
            if (claim := batches.claim(self._engine, batch, token, self._remote.lease)) is None:
                return
            self._leases[token] = lease = BatchLease(claim.seconds_left)
            lease.expires = time.monotonic() + self._remote.lease
            batches.commit(self._engine, token, claim.source, self._ask(claim, lease))
        except DatabaseLost as error:
            log.warning("batch %s is left to its lease: %s", batch, error)
        finally:
            self._leases.pop(token, None)

    def _ask(self, claim: Claim, lease: BatchLease) -> BatchResult:
        result = BatchResult()
        if (source := self._sources.get(claim.source)) is None:
            message = Message("dispatch.worker_lacks_source", source=claim.source)
            report_trouble(self._engine, claim.source, Trouble.REFUSED, message)
            return result
        try:
            source.limiter.refresh()
            ask_batch(source, claim.questions, lease, self._remote, result)
        except DatabaseLost:
            raise
        except Exception as error:
            # A defect must cost one batch, not the run. Its text could hold a secret, so only its type is kept.
            fault = Fault(FaultKind.INTERNAL, Message("dispatch.internal_error", error=type(error).__name__))
            answered = {question.key for question, _ in result.answers}
            result.count(fault)
            result.fail((question.key for question in claim.questions if question.key not in answered), fault)
        return result

    def stop_within(self, seconds: float) -> None:
        """Take no further batch, and give those in hand `seconds` to finish."""
        self.stopping = True
        for lease in list(self._leases.values()):
            lease.shorten(seconds, stopping=True)

    def _renew_leases(self) -> None:
        leases, asked_at = self._leases.copy(), time.monotonic()
        if not leases:
            return
        with suppress(DatabaseLost):
            orders = batches.renew(self._engine, list(leases), self._remote.lease)
            for token, lease in leases.items():
                lease.shorten(*orders.get(token, (0, True)))
                lease.expires = asked_at + self._remote.lease

    @contextmanager
    def running(self) -> Iterator[None]:
        """Keep the leases of the batches in hand, and pass on their runs' orders to stop."""
        try:
            with repeating(self._renew_leases, self._remote.heartbeat, "leases", join=False):
                yield
        finally:
            self.stop_within(0)
            for source in self._sources.values():
                source.client.close()


class LocalExecutor:
    """Daemon threads, since one that hangs on a source must not keep the process past its deadline."""

    pace_when_busy = Pace.THREADS

    def __init__(self, worker: BatchWorker, threads: int) -> None:
        self._worker, self._threads, self._started = worker, threads, 0
        self._inbox: queue.SimpleQueue[int | None] = queue.SimpleQueue()
        self._batch_ended = threading.Event()

    def threads(self) -> int:
        return self._threads

    def send(self, batches: Sequence[int]) -> None:
        for batch in batches:
            self._inbox.put(batch)
            if self._started < self._threads:
                self._started += 1
                threading.Thread(target=self._serve, name=f"batches-{self._started}", daemon=True).start()

    def _serve(self) -> None:
        while (batch := self._inbox.get()) is not None:
            self._worker.work(batch)
            self._batch_ended.set()

    def wait(self) -> None:
        time.sleep(0.01)  # batches that end together are dealt with together
        self._batch_ended.wait(0.09)
        self._batch_ended.clear()

    @contextmanager
    def running(self) -> Iterator[None]:
        with self._worker.running():
            try:
                yield
            finally:
                for _ in range(self._started):
                    self._inbox.put(None)
