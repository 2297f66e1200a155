"""Single requests outside a run, for the probe and the doctor."""

import time

import httpx
import sqlalchemy as sa

from etazh.dispatch.lease import STEP, BatchLease, HandBack
from etazh.dispatch.rate_limiter import RateLimiter
from etazh.settings import Settings
from etazh.sources.remote.client import Client
from etazh.sources.remote.faults import Throttled, TryLater
from etazh.sources.remote.limits import Limits
from etazh.sources.remote.records import Question
from etazh.store.probes import is_being_asked
from etazh.store.source_state import add_counts, reopen


class Withheld(Exception):
    """The source's limits leave no room for a request now. The message says why."""


class Silence(TryLater):
    """No reply came in `seconds`."""

    def __init__(self, fault: TryLater, seconds: float) -> None:
        super().__init__(fault.kind, fault.message)
        self.seconds = seconds


class Sampler:
    """Keeps to the rate, pause and budget that runs share, but its own failures never stop a run."""

    def __init__(
        self,
        engine: sa.Engine,
        settings: Settings,
        name: str,
        limits: Limits,
        transport: httpx.BaseTransport | None = None,
    ) -> None:
        self._engine, self._name, self._limits, self._remote = engine, name, limits, settings.remote
        self.client = Client(name, settings, transport)
        self._gate = RateLimiter(engine, name, limits)

    def ask(self, questions: list[Question], within: float) -> float:
        """Seconds that the reply took. Raises a `Fault`, or `Withheld`."""
        permit, gate = BatchLease(within), self._gate
        if not self._in_use():
            reopen(self._engine, self._name, self._limits)
        gate.refresh()
        self._leave_connections_to_runs()
        try:
            gate.enter(permit)
        except HandBack:
            raise Withheld(gate.state.message if gate.state.trouble else "its rate leaves no room now") from None
        self._leave_connections_to_runs()
        started = time.monotonic()
        try:
            exchange = self.client.ask(questions, max(permit.seconds_left, STEP))
        except Throttled as fault:
            gate.report("throttled", fault.message, fault.seconds or self._remote.longest_pause)
            raise
        except TryLater as fault:
            if fault.kind == "timeout":
                raise Silence(fault, time.monotonic() - started) from None
            raise
        if gate.limits.bytes_a_day:
            add_counts(self._engine, self._name, bytes_day=exchange.size)
        return exchange.seconds

    def _in_use(self) -> bool:
        return is_being_asked(self._engine, self._name, self._remote.lease)

    def _leave_connections_to_runs(self) -> None:
        if self._gate.limits.connections and self._in_use():
            raise Withheld("a run is using the connections that it allows")
