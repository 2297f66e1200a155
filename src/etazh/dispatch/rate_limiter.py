"""Letting a request through when the source's shared rate, pause and budget allow it."""

import math
import threading
import time
from typing import NamedTuple

import sqlalchemy as sa

from etazh.dispatch.lease import BatchLease, HandBack
from etazh.messages import Message
from etazh.sources.remote.limits import Limits
from etazh.store import source_state
from etazh.store.source_state import SourceState, Trouble

# Slots are spaced a little wider than the rate asks, and a thread that wakes later than that margin takes a new
# slot. So requests that jitter on their way still never exceed the rate in any second.
SPACING, LATENESS = 1.035, 0.02
STATE_AGE = 0.2  # seconds for which the source's row is trusted without a new look
LONGEST_HOLD = 5  # a longer pause is sat out by the run, which leaves the threads to other sources


class Slot(NamedTuple):
    opens: float
    expires: float
    charged: bool  # to a budget


class RateLimiter:
    """One for each source in each process. All limiters of a source meet in its row in the database."""

    def __init__(self, engine: sa.Engine, source: str, limits: Limits) -> None:
        self._engine, self._source, self._own_limits = engine, source, limits
        self._refreshing = threading.Lock()
        self._paused_until = self._read_at = 0.0
        self._clock_offset = -math.inf  # the database's clock less time.monotonic
        self._round_trip = 0.005
        source_state.ensure_row(engine, source)
        self.refresh()

    def refresh(self) -> None:
        with self._refreshing:
            self._read_state()

    def _read_state(self) -> None:
        self._state = source_state.load_states(self._engine)[self._source]
        self._read_at = time.monotonic()
        if self._state.pause and self._state.trouble != Trouble.DOWN:
            self._paused_until = max(self._paused_until, self._read_at + self._state.pause)

    @property
    def state(self) -> SourceState:
        if time.monotonic() - self._read_at > STATE_AGE:
            with self._refreshing:
                if time.monotonic() - self._read_at > STATE_AGE:
                    self._read_state()
        return self._state

    @property
    def limits(self) -> Limits:
        """The stricter of this process's settings and the latest run's."""
        return self._own_limits.within(self._state.limits)

    def report(self, trouble: Trouble, message: Message, pause: float = 0) -> None:
        """Hold back this process's threads at once, and everybody else's through the database."""
        if trouble == Trouble.THROTTLED:
            self._paused_until = max(self._paused_until, time.monotonic() + pause)
        with self._refreshing:
            self._read_at = 0
            source_state.report_trouble(self._engine, self._source, trouble, message, pause)
            self._read_state()

    def acquire(self, lease: BatchLease, slowdown: float = 1, *, probing: bool = False, needs: float = 0) -> Slot:
        """Wait until a request that `needs` so many seconds may be sent. Raises `HandBack` if that is not soon."""
        lead = self._round_trip
        while True:
            slot = self._take_slot(lease, slowdown, probing, lead)
            try:
                lease.sleep_until(slot.opens)
                if lease.seconds_left < needs:
                    raise HandBack
                if not self._is_paused(probing) and time.monotonic() <= slot.expires:
                    return slot
            except HandBack:
                self.refund(slot)
                raise
            self.refund(slot)
            lead = min(2 * lead, 1)

    def refund(self, slot: Slot) -> None:
        """For a slot in which no request reached the source."""
        if slot.charged:
            source_state.refund(self._engine, self._source)

    def _take_slot(self, lease: BatchLease, slowdown: float, probing: bool, lead: float) -> Slot:
        while True:
            self._sit_out_pause(lease, probing)
            limits = self.limits
            if limits.rate is None and not limits.budgets:
                return Slot(0, math.inf, charged=False)
            interval = slowdown * SPACING / limits.rate if limits.rate else 0
            if (opens := self._reserve(interval, lead if interval else 0, limits)) is not None:
                return Slot(opens, opens + LATENESS * max(1, interval) if interval else math.inf, bool(limits.budgets))
            self.refresh()
            if budget := self._state.spent_budget(limits):
                self.report(Trouble.SPENT, Message("dispatch.budget_spent", budget=budget))
                raise HandBack

    def _is_paused(self, probing: bool) -> bool:
        """Raises `HandBack` if the source takes no such request at all."""
        state = self.state
        if state.trouble == Trouble.REFUSED or (state.trouble == Trouble.DOWN and (state.pause or not probing)):
            raise HandBack
        return self._paused_until > time.monotonic()

    def _sit_out_pause(self, lease: BatchLease, probing: bool) -> None:
        lease.check()
        while self._is_paused(probing):
            if self._paused_until - time.monotonic() > LONGEST_HOLD:
                raise HandBack
            lease.sleep_until(self._paused_until, idle=True)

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
        self._clock_offset = offset = min(max(self._clock_offset, present - after), present - before)
        self._round_trip += (min(after - before, 1) - self._round_trip) / 10
        return slot - offset
