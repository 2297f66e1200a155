"""How long a thread may go on with its batch."""

import math
import time

TICK = 0.05  # seconds within which a waiting thread notices a change


class HandBack(Exception):
    """Commit what is answered and give the rest of the batch back, with no attempt counted against it."""


class BatchLease:
    """Moments are by `time.monotonic`. Another thread may move them at any time."""

    def __init__(self, seconds_left: float | None = None) -> None:
        self.deadline = math.inf if seconds_left is None else time.monotonic() + seconds_left  # the run's
        self.expires = math.inf  # unless it is renewed, after which the batch may be another worker's
        self.stopping = False

    def shorten(self, seconds_left: float | None, stopping: bool) -> None:
        if seconds_left is not None:
            self.deadline = min(self.deadline, time.monotonic() + seconds_left)
        self.stopping |= stopping

    @property
    def seconds_left(self) -> float:
        return self.deadline - time.monotonic()

    def check(self) -> None:
        """Raise `HandBack` if the time is up."""
        self.sleep_until(0)

    def sleep_until(self, moment: float, *, idle: bool = False) -> None:
        """Raises `HandBack` as soon as the wait is in vain. A stopping run sits out no long `idle` wait."""
        while True:
            now = time.monotonic()
            too_late = max(now, moment) >= self.deadline or now >= self.expires
            if too_late or (idle and self.stopping and moment > now + 1):
                raise HandBack
            if now >= moment:
                return
            time.sleep(min(moment - now, TICK))
