"""How long a thread may go on with its batch."""

import math
import time

STEP = 0.05


class HandBack(Exception):
    """Commit what is answered and give the rest of the batch back, with no attempt counted against it."""


class BatchLease:
    """Moments are by `time.monotonic`. Another thread may move them at any time."""

    def __init__(self, seconds_left: float | None = None) -> None:
        self.ends = math.inf if seconds_left is None else time.monotonic() + seconds_left
        self.lease_ends = math.inf
        self.stopping = False

    def shorten(self, seconds_left: float | None, stopping: bool) -> None:
        if seconds_left is not None:
            self.ends = min(self.ends, time.monotonic() + seconds_left)
        self.stopping |= stopping

    @property
    def seconds_left(self) -> float:
        return self.ends - time.monotonic()

    def sleep_until(self, moment: float, *, idle: bool = False) -> None:
        """Raises `HandBack` as soon as the wait is in vain. A stopping run sits out no long `idle` wait."""
        while True:
            now = time.monotonic()
            if max(now, moment) >= self.ends or now >= self.lease_ends or (idle and self.stopping and moment > now + 1):
                raise HandBack
            if now >= moment:
                return
            time.sleep(min(moment - now, STEP))
