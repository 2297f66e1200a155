"""Asking a source within its limits, and judging its health by how the requests fare."""

import random
import threading
import time
from collections.abc import Sequence

import httpx
import sqlalchemy as sa

from etazh.dispatch.lease import TICK, BatchLease, HandBack
from etazh.dispatch.rate_limiter import RateLimiter
from etazh.messages import Message
from etazh.model.fields import Answer
from etazh.model.sources import SERVICES
from etazh.model.status import Status
from etazh.settings import Settings
from etazh.sources.remote.client import Client, Exchange
from etazh.sources.remote.faults import FaultKind, NotSent, Refused, Rejected, Throttled, TryLater
from etazh.sources.remote.limits import Limits
from etazh.sources.remote.protocol import Question
from etazh.store.source_state import Trouble, add_counts, report_recovery

SUSPECT_STREAK = 5  # faults in a row that call for a test question
MOST_SLOWDOWN = 4
QUICK_REPLY = 0.25  # seconds; faster replies never call for slowing down
USUAL_DRIFT = 600  # seconds over which slower replies come to count as usual


class LatencyBackoff:
    """How much more slowly to ask a source that answers slower than usual."""

    def __init__(self) -> None:
        self.recent = self._usual = self._noted_at = 0.0

    def note(self, seconds: float, now: float) -> None:
        self.recent += (seconds - self.recent) / 10 if self.recent else seconds
        drift = min(1, (now - self._noted_at) / USUAL_DRIFT) if self._usual else 1
        self._usual = min(self.recent, self._usual + (self.recent - self._usual) * drift)
        self._noted_at = now

    @property
    def slowdown(self) -> float:
        """1 until replies take twice as long as usual; then it grows with them."""
        return min(max(1, self.recent / (2 * max(self._usual, QUICK_REPLY))), MOST_SLOWDOWN)


class MonitoredSource:
    """Shared by all the process's threads."""

    def __init__(
        self, engine: sa.Engine, settings: Settings, name: str, limits: Limits, transport: httpx.BaseTransport | None
    ) -> None:
        self.name, self._engine, self._remote = name, engine, settings.remote
        self.client = Client(name, settings, transport)
        self.limiter = RateLimiter(engine, name, limits)
        self._backoff = LatencyBackoff()
        self._probing = threading.Lock()
        self._answered_at = 0.0
        self._faults_in_a_row = 0

    @property
    def suspect(self) -> bool:
        """Whether faults may be the source's rather than the questions'."""
        return self._faults_in_a_row >= SUSPECT_STREAK or self.limiter.state.trouble == Trouble.DOWN

    def ask(self, questions: Sequence[Question], lease: BatchLease, *, probing: bool = False) -> Exchange:
        """One request, within the source's limits. Raises a `Fault`, or `HandBack` if it is not to be sent."""
        backoff, limiter, prepared = self._backoff, self.limiter, self.client.prepare(questions)
        if limiter.limits.rate is None:
            lease.sleep_until(time.monotonic() + min(backoff.recent * (backoff.slowdown - 1), 5), idle=True)
        # A request that is cut off is wasted, and may have been paid for.
        needs = TICK + min(2 * backoff.recent, self._remote.stop_grace / 2)
        slot = limiter.acquire(lease, backoff.slowdown, probing=probing, needs=needs)
        sent_at = time.monotonic()
        try:
            exchange = self.client.send(prepared, max(lease.seconds_left, TICK))
        except Throttled as fault:
            pause = self._growing_pause() if fault.seconds is None else max(fault.seconds, self._remote.first_pause)
            limiter.report(Trouble.THROTTLED, fault.message, pause)
            raise
        except Refused as fault:
            limiter.report(Trouble.REFUSED, fault.message)
            raise
        except (TryLater, Rejected) as fault:
            if isinstance(fault, NotSent):
                limiter.refund(slot)
            if lease.seconds_left < TICK:  # it was the run's deadline that cut the request off
                raise HandBack from None
            self._faults_in_a_row += 1
            if fault.kind == FaultKind.TIMEOUT and self._answered_at < sent_at and not limiter.state.trouble:
                limiter.report(Trouble.SILENT, fault.message)
            raise
        self._faults_in_a_row, self._answered_at = 0, time.monotonic()
        backoff.note(exchange.seconds, self._answered_at)
        self._note_success(exchange, probing)
        return exchange

    def confirm_alive(self, lease: BatchLease) -> None:
        """Ask a question that cannot be at fault. If that fails too, pause the source and raise the fault."""
        since = time.monotonic()
        while not self._probing.acquire(timeout=TICK):
            lease.check()
        try:
            if self._answered_at < since:
                self.ask([self.client.source.test_question], lease, probing=True)
        except TryLater as fault:
            self.limiter.report(Trouble.DOWN, fault.message, self._growing_pause())
            raise
        except Rejected as fault:
            self.limiter.report(Trouble.REFUSED, Message("dispatch.rejects_everything", error=fault.message))
            raise
        finally:
            self._probing.release()

    def _growing_pause(self) -> float:
        """As long as the trouble has lasted, so that each pause doubles the last."""
        state, remote = self.limiter.state, self._remote
        lasted = state.now - state.trouble_since if state.trouble_since else 0
        return min(max(lasted, 2 * remote.first_pause), remote.longest_pause) * random.uniform(0.8, 1)

    def _note_success(self, exchange: Exchange, probing: bool) -> None:
        state, counts = self.limiter.state, {}
        if self.limiter.limits.bytes_a_day:
            counts["bytes_day"] = exchange.size
        answer = exchange.answers[0]
        # A paid source may sell floors apart, so its first buildings show whether this key has them.
        on_trial = SERVICES[self.name].paid and not (probing or state.floors_seen)
        if on_trial and isinstance(answer, Answer) and answer.status == Status.MATCHED:
            counts["floors_seen" if answer.floors else "buildings_seen"] = 1
        if counts:
            add_counts(self._engine, self.name, **counts)
        if recovered := state.trouble in (Trouble.SILENT, Trouble.DOWN, Trouble.THROTTLED):
            report_recovery(self._engine, self.name)
        if counts or recovered:
            self.limiter.refresh()
