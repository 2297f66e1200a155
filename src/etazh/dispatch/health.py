"""A process's line to one source: requests through the gate, and what their outcomes say of the source's health."""

import random
import threading
import time
from collections.abc import Sequence

import httpx
import sqlalchemy as sa

from etazh.dispatch.lease import STEP, BatchLease, HandBack
from etazh.dispatch.rate_limiter import RateLimiter
from etazh.settings import Settings
from etazh.sources.remote.client import Client, Exchange
from etazh.sources.remote.faults import Refused, Rejected, Throttled, TryLater
from etazh.sources.remote.limits import limits_of
from etazh.sources.remote.records import Answer, Question
from etazh.store.source_state import add_counts, report_recovery

STREAK = 5  # faults in a row that call for a probe
MOST_SLOWDOWN = 4
QUICK = 0.25  # seconds; replies faster than this are never a sign of strain
USUAL_DRIFT = 600  # seconds over which slower replies come to count as usual


class LatencyBackoff:
    """How much slower than usual a source is answering."""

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
        return min(max(1, self.recent / (2 * max(self._usual, QUICK))), MOST_SLOWDOWN)


class MonitoredSource:
    """Shared by all the process's threads."""

    def __init__(
        self, engine: sa.Engine, settings: Settings, name: str, transport: httpx.BaseTransport | None = None
    ) -> None:
        self.name, self._engine, self._remote = name, engine, settings.remote
        self.client = Client(name, settings, transport)
        self.gate = RateLimiter(engine, name, limits_of(name, settings.sources.enabled[name]))
        self._strain = LatencyBackoff()
        self._probing = threading.Lock()
        self._answered_at = 0.0
        self._streak = 0

    @property
    def suspect(self) -> bool:
        """Whether faults may be the source's rather than the questions'."""
        return self._streak >= STREAK or self.gate.state.trouble == "down"

    def ask(self, questions: Sequence[Question], permit: BatchLease, *, probing: bool = False) -> Exchange:
        """One request, within the source's limits. Raises a `Fault`, or `HandBack` if it is not to be sent."""
        strain = self._strain
        if self.gate.limits.rate is None:
            permit.sleep_until(time.monotonic() + min(strain.recent * (strain.slowdown - 1), 5), idle=True)
        # A request that is cut off is wasted, and may have been paid for.
        needs = STEP + min(2 * strain.recent, self._remote.stop_grace / 2)
        try:
            with self.gate.turn(permit, strain.slowdown, probing=probing, needs=needs) as go:
                exchange = self.client.ask(questions, max(permit.seconds_left, STEP), go)
        except Throttled as fault:
            pause = self._growing_pause() if fault.seconds is None else max(fault.seconds, self._remote.first_pause)
            self.gate.report("throttled", fault.message, pause)
            raise
        except Refused as fault:
            self.gate.report("refused", fault.message)
            raise
        except (TryLater, Rejected):
            if permit.seconds_left < STEP:
                raise HandBack from None
            self._streak += 1
            raise
        self._streak, self._answered_at = 0, time.monotonic()
        strain.note(exchange.seconds, self._answered_at)
        self._note_success(exchange, probing)
        return exchange

    def confirm_alive(self, permit: BatchLease) -> None:
        """Ask a question that cannot be at fault. If that fails too, pause the source and raise the fault."""
        since = time.monotonic()
        while not self._probing.acquire(timeout=STEP):
            permit.sleep_until(0)
        try:
            if self._answered_at < since:
                self.ask([self.client.source.probe], permit, probing=True)
        except TryLater as fault:
            self.gate.report("down", fault.message, self._growing_pause())
            raise
        except Rejected as fault:
            self.gate.report("refused", f"{fault.message}: it rejects every question; check `url`")
            raise
        finally:
            self._probing.release()

    def _growing_pause(self) -> float:
        """As long as the trouble has lasted, so that each pause doubles the last."""
        state, remote = self.gate.state, self._remote
        lasted = state.now - state.trouble_since if state.trouble_since else 0
        return min(max(lasted, 2 * remote.first_pause), remote.longest_pause) * random.uniform(0.8, 1)

    def _note_success(self, exchange: Exchange, probing: bool) -> None:
        state, counts = self.gate.state, {}
        if self.gate.limits.bytes_a_day:
            counts["bytes_day"] = exchange.size
        answer = exchange.answers[0]
        on_trial = self.name == "2gis" and not (probing or state.floors_seen)
        if on_trial and isinstance(answer, Answer) and answer.status == "matched":
            counts["floors_seen" if answer.floors else "buildings_seen"] = 1
        if counts:
            add_counts(self._engine, self.name, **counts)
        if recovered := state.trouble in ("down", "throttled"):
            report_recovery(self._engine, self.name)
        if counts or recovered:
            self.gate.refresh()
