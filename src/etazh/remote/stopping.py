"""Soft stops: by a deadline, by a signal, or from another thread."""

import math
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from etazh.errors import WorkLeft

# `timeout` signals its child and then the child's group, so one signal can come twice.
ECHO_SECONDS = 0.2
OVERRUN_SECONDS = 1


class Stop:
    """Tells a run when to stop. It holds no lock, so signal handlers and any thread may use it."""

    def __init__(self, seconds: float | None = None) -> None:
        self._deadline = math.inf if seconds is None else time.monotonic() + seconds
        self.reason: str | None = None

    def request(self, reason: str = "a request to stop") -> None:
        """Have the run finish the batches in hand, write its result and return."""
        self.reason = self.reason or reason

    @property
    def requested(self) -> bool:
        return self.reason is not None

    @property
    def seconds_left(self) -> float:
        """Until the deadline, by which the result must be written; infinite without one."""
        return self._deadline - time.monotonic()


def _leave(message: str) -> None:
    """End the process now. Commits and atomic files make that safe at any moment."""
    with suppress(OSError):
        os.write(2, f"\n{message}; nothing committed is lost, and the same command carries on\n".encode())
    os._exit(WorkLeft.exit_code)


@contextmanager
def obeying_signals(stop: Stop, before_leaving: Callable[[str], None] = lambda message: None) -> Iterator[None]:
    """For the main thread of a command: a first SIGINT or SIGTERM stops softly, and a second at once.

    The process also ends just after the deadline, whatever it is stuck in.
    """
    first: list[float] = []

    def leave(message: str) -> None:
        tidying = threading.Thread(target=before_leaving, args=(message,), daemon=True)
        tidying.start()
        tidying.join(0.4)
        _leave(message)

    def on_signal(number: int, _: object) -> None:
        if not first:
            first.append(time.monotonic())
            stop.request(signal.Signals(number).name)
        elif time.monotonic() - first[0] > ECHO_SECONDS:
            leave("stopped at once by a second signal")

    overrun = min(stop.seconds_left + OVERRUN_SECONDS, threading.TIMEOUT_MAX)
    watchdog = threading.Timer(overrun, leave, ["the deadline came before the result was written"])
    watchdog.daemon = True
    watchdog.start()
    previous = {number: signal.signal(number, on_signal) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        watchdog.cancel()
        for number, handler in previous.items():
            signal.signal(number, handler)
