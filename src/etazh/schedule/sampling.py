"""Single requests outside a run, for the probe and the doctor."""

import time

import httpx
import sqlalchemy as sa

from etazh.dispatch.lease import TICK, BatchLease, HandBack
from etazh.dispatch.rate_limiter import RateLimiter
from etazh.errors import EtazhError
from etazh.messages import Message
from etazh.settings import Settings
from etazh.sources.remote.client import Client
from etazh.sources.remote.faults import FaultKind, Throttled, TryLater
from etazh.sources.remote.limits import Limits
from etazh.sources.remote.protocol import Question
from etazh.store.reply_times import is_being_asked
from etazh.store.source_state import Trouble, add_counts, reopen


class NoCapacity(EtazhError):
    """The source's limits leave no room for a request now. The message says why."""


class TimedOut(TryLater):
    """No reply came in `seconds`."""

    def __init__(self, message: Message, seconds: float) -> None:
        super().__init__(FaultKind.TIMEOUT, message)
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
        self._limiter = RateLimiter(engine, name, limits)

    def ask(self, questions: list[Question], within: float) -> float:
        """Seconds that the reply took. Raises a `Fault`, or `NoCapacity`."""
        lease, limiter = BatchLease(within), self._limiter
        if not self._in_use():
            reopen(self._engine, self._name, self._limits)
        limiter.refresh()
        self._leave_connections_to_runs()
        try:
            limiter.acquire(lease)
        except HandBack:
            state = limiter.state
            raise NoCapacity(state.message if state.trouble and state.message else "schedule.no_room") from None
        self._leave_connections_to_runs()
        started = time.monotonic()
        try:
            exchange = self.client.ask(questions, max(lease.seconds_left, TICK))
        except Throttled as fault:
            limiter.report(Trouble.THROTTLED, fault.message, fault.seconds or self._remote.longest_pause)
            raise
        except TryLater as fault:
            if fault.kind == FaultKind.TIMEOUT:
                raise TimedOut(fault.message, time.monotonic() - started) from None
            raise
        if limiter.limits.bytes_a_day:
            add_counts(self._engine, self._name, bytes_day=exchange.size)
        return exchange.seconds

    def _in_use(self) -> bool:
        return is_being_asked(self._engine, self._name, self._remote.lease)

    def _leave_connections_to_runs(self) -> None:
        if self._limiter.limits.connections and self._in_use():
            raise NoCapacity("schedule.connections_in_use")
