"""The limiter: lets a request through when the source's shared rate, pause and budget allow it."""

import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

import sqlalchemy as sa

from etazh.dispatch.lease import BatchLease, HandBack
from etazh.sources.remote.limits import Limits
from etazh.store import source_state
from etazh.store.source_state import SourceState

# Slots are spaced a little wider than the rate asks, and a thread that wakes later than that margin takes a new
# slot. So requests that jitter on their way still never exceed the rate in any second.
SPACING, LATENESS = 1.035, 0.02
STATE_AGE = 0.2
LONGEST_HOLD = 5  # a longer pause is sat out by the run, which leaves the threads to other sources
HEAD_START = 0.25  # for connecting


class Ticket(NamedTuple):
    slot: float
    expires: float
    charged: bool


class RateLimiter:
    """One for each source in each process. All gates of a source meet in its row in the database."""

    def __init__(self, engine: sa.Engine, source: str, limits: Limits) -> None:
        self._engine, self._source, self._own = engine, source, limits
        self._refreshing = threading.Lock()
        self._paused_until = self._read_at = 0.0
        self._offset = -math.inf  # the database's clock less time.monotonic
        self._round_trip = 0.005
        source_state.enrol(engine, source)
        self.refresh()

    def refresh(self) -> None:
        with self._refreshing:
            self._read()

    def _read(self) -> None:
        self._state = source_state.load_states(self._engine)[self._source]
        self._read_at = time.monotonic()
        if self._state.pause and self._state.trouble != "down":
            self._paused_until = max(self._paused_until, self._read_at + self._state.pause)

    @property
    def state(self) -> SourceState:
        if time.monotonic() - self._read_at > STATE_AGE:
            with self._refreshing:
                if time.monotonic() - self._read_at > STATE_AGE:
                    self._read()
        return self._state

    @property
    def limits(self) -> Limits:
        """The stricter of this process's settings and the latest run's."""
        return self._own.within(self._state.limits)

    def report(self, trouble: str, message: str, pause: float = 0) -> None:
        """Hold back this process's threads at once, and everybody else's through the database."""
        if trouble == "throttled":
            self._paused_until = max(self._paused_until, time.monotonic() + pause)
        with self._refreshing:
            self._read_at = 0
            source_state.report_trouble(self._engine, self._source, trouble, message, pause)
            self._read()

    def enter(self, permit: BatchLease) -> None:
        """Wait until a request may be sent. Raises `HandBack` if that will not be soon."""
        with self.turn(permit) as go:
            go()

    @contextmanager
    def turn(
        self, permit: BatchLease, slowdown: float = 1, *, probing: bool = False, needs: float = 0
    ) -> Iterator[Callable[[], None]]:
        """Like `enter`, in two steps, so that the time it takes to connect cannot bunch requests up.

        The block begins shortly before the slot. Call what it yields just before sending: that waits for the slot
        itself. The request `needs` so many seconds of the permit, and is charged only if that call returns.
        """
        ticket: Ticket | None = self._take_ticket(permit, slowdown, probing, self._round_trip)

        def go() -> None:
            nonlocal ticket
            lead = self._round_trip
            while ticket:
                permit.sleep_until(ticket.slot)
                if permit.seconds_left < needs:
                    raise HandBack
                if not self._hindered(probing) and time.monotonic() <= ticket.expires:
                    ticket = None
                    return
                missed, ticket, lead = ticket, None, min(2 * lead, 1)
                self._refund(missed)
                ticket = self._take_ticket(permit, slowdown, probing, lead)

        try:
            permit.sleep_until(ticket.slot - HEAD_START if ticket else 0)
            yield go
        finally:
            if ticket:
                self._refund(ticket)

    def _take_ticket(self, permit: BatchLease, slowdown: float, probing: bool, lead: float) -> Ticket:
        while True:
            self._sit_out_pause(permit, probing)
            limits = self.limits
            if limits.rate is None and not limits.budgets:
                return Ticket(0, math.inf, charged=False)
            interval = slowdown * SPACING / limits.rate if limits.rate else 0
            if (slot := self._reserve(interval, lead if interval else 0, limits)) is not None:
                return Ticket(slot, slot + LATENESS * max(1, interval) if interval else math.inf, bool(limits.budgets))
            self.refresh()
            if spent := self._state.spent(limits):
                self.report("spent", f"its budget of {spent} is spent")
                raise HandBack

    def _refund(self, ticket: Ticket) -> None:
        if ticket.charged:
            source_state.refund(self._engine, self._source)

    def _hindered(self, probing: bool) -> bool:
        state = self.state
        if state.trouble == "refused" or (state.trouble == "down" and (state.pause or not probing)):
            raise HandBack
        return self._paused_until > time.monotonic()

    def _sit_out_pause(self, permit: BatchLease, probing: bool) -> None:
        permit.sleep_until(0)
        while self._hindered(probing):
            if self._paused_until - time.monotonic() > LONGEST_HOLD:
                raise HandBack
            permit.sleep_until(self._paused_until, idle=True)

    def _reserve(self, interval: float, lead: float, limits: Limits) -> float | None:
        """The next free slot, by `time.monotonic`."""
        if limits.bytes_a_day and self._state.bytes_today >= limits.bytes_a_day:
            return None
        before = time.monotonic()
        reserved = source_state.reserve(self._engine, self._source, interval, lead, limits.budgets)
        after = time.monotonic()
        if reserved is None:
            return None
        slot, present = reserved
        # The database read its clock between `before` and `after`; the quickest calls pin the offset best.
        self._offset = offset = min(max(self._offset, present - after), present - before)
        self._round_trip += (min(after - before, 1) - self._round_trip) / 10
        return slot - offset
