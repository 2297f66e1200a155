"""The threads of one process that work batches, whether a run's own or a cluster worker's."""

import logging
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import httpx
import sqlalchemy as sa

from etazh.dispatch.batch import BatchResult, ask_batch
from etazh.dispatch.health import MonitoredSource
from etazh.dispatch.lease import BatchLease
from etazh.settings import Settings
from etazh.sources.remote.faults import Fault
from etazh.store import batches
from etazh.store.durable import DatabaseLost
from etazh.store.source_state import report_trouble

log = logging.getLogger(__name__)


def beat_seconds(settings: Settings) -> float:
    """How often leases are renewed and orders are read."""
    return min(1, settings.remote.lease / 6)


class BatchWorker:
    def __init__(self, engine: sa.Engine, settings: Settings, transport: httpx.BaseTransport | None = None) -> None:
        self._engine, self._settings = engine, settings
        self._lines = {name: MonitoredSource(engine, settings, name, transport) for name in settings.sources.enabled}
        self._permits: dict[str, BatchLease] = {}
        self.leaving = False

    @property
    def busy(self) -> int:
        return len(self._permits)

    def work(self, batch: int) -> None:
        """Claim a batch, ask its questions and commit. Harmless to call twice, or for a batch that is gone."""
        if self.leaving:
            return
        token, lease = uuid.uuid4().hex, self._settings.remote.lease
        try:
            if (claim := batches.claim(self._engine, batch, token, lease)) is None:
                return
            self._permits[token] = permit = BatchLease(claim.seconds_left)
            permit.lease_ends = time.monotonic() + lease
            harvest = self._ask(claim, permit)
            batches.commit(self._engine, token, claim.source, harvest.answered, harvest.failures, harvest.report)
        except DatabaseLost as error:
            log.warning("batch %s is left to its lease: %s", batch, error)
        finally:
            self._permits.pop(token, None)

    def _ask(self, claim: batches.Claim, permit: BatchLease) -> BatchResult:
        harvest = BatchResult()
        if claim.source not in self._lines:
            message = f"a worker lacks [sources.{claim.source}]; give every worker the same settings"
            report_trouble(self._engine, claim.source, "refused", message)
            return harvest
        try:
            self._lines[claim.source].gate.refresh()
            ask_batch(self._lines[claim.source], claim.questions, permit, self._settings.remote, harvest)
        except DatabaseLost:
            raise
        except Exception as error:
            # A defect must cost one batch, not the run. Its text could hold a secret, so only its type is kept.
            fault = Fault("internal", f"etazh failed on a reply: {type(error).__name__}")
            done = {question.key for question, _ in harvest.answered}
            harvest.count(fault)
            harvest.fail([question for question in claim.questions if question.key not in done], fault.message)
        return harvest

    def wind_down(self, seconds: float) -> None:
        """Take no further batch, and give those in hand `seconds` to finish."""
        self.leaving = True
        for permit in list(self._permits.values()):
            permit.shorten(seconds, stopping=True)

    def _renew(self) -> None:
        permits, lease, asked_at = self._permits.copy(), self._settings.remote.lease, time.monotonic()
        if not permits:
            return
        orders = batches.renew(self._engine, list(permits), lease)
        for token, permit in permits.items():
            permit.shorten(*orders.get(token, (0, True)))
            permit.lease_ends = asked_at + lease

    @contextmanager
    def on_duty(self) -> Iterator[None]:
        """Keep the leases of the batches in hand, and pass on their runs' orders to stop."""
        over = threading.Event()

        def keep() -> None:
            while not over.wait(beat_seconds(self._settings)):
                with suppress(DatabaseLost):
                    self._renew()

        threading.Thread(target=keep, name="leases", daemon=True).start()
        try:
            yield
        finally:
            over.set()
            self.wind_down(0)
            for line in self._lines.values():
                line.client.close()
