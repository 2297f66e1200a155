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
DEADLINE = "the deadline"
SHOW_CURSOR = "\x1b[?25h"


class Stop:
    """Tells one run when to stop. It holds no lock, so signal handlers and any thread may use it.

    Make it when the run begins, since deadlines count from then.
    """

    def __init__(self, seconds: float | None = None) -> None:
        self.began, self._began = time.time(), time.monotonic()
        self._deadline = math.inf
        self.reason: str | None = None
        self.interrupts = False
        # Called with the cause and a message if the process is about to end without unwinding.
        self.last_words: Callable[[str, str], None] = lambda cause, message: None
        self.allow(seconds)

    def allow(self, seconds: float | None) -> None:
        """Bring the deadline forward to so long after the beginning."""
        if seconds is not None:
            self._deadline = min(self._deadline, self._began + seconds)

    def request(self, reason: str = "request") -> None:
        """Have the run finish the batches in hand, write its result and return. It reports "stopped on `reason`"."""
        self.reason = self.reason or reason

    @property
    def requested(self) -> bool:
        return self.reason is not None

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._began

    @property
    def seconds_left(self) -> float:
        """Until the deadline, by which the result must be written; infinite without one."""
        return self._deadline - time.monotonic()

    @contextmanager
    def interruptible(self) -> Iterator[None]:
        """For long work that has nothing to commit, such as indexing: a signal ends it with `WorkLeft`."""
        self.interrupts = True
        try:
            if self.requested:
                raise KeyboardInterrupt
            yield
        except KeyboardInterrupt:
            if not self.requested:
                raise
            raise WorkLeft(
                f"stopped on {self.reason} before the list was matched; the same command carries on"
            ) from None
        finally:
            self.interrupts = False


def _leave(stop: Stop, cause: str, message: str) -> None:
    """End the process now. Commits and atomic files make that safe at any moment."""
    recording = threading.Thread(target=stop.last_words, args=(cause, message), daemon=True)
    recording.start()
    recording.join(0.4)
    with suppress(OSError):
        start = f"{SHOW_CURSOR}\n" if os.isatty(2) else ""
        os.write(2, f"{start}etazh: {message}; nothing committed is lost, and the same command carries on\n".encode())
    os._exit(WorkLeft.exit_code)


@contextmanager
def obeying_signals() -> Iterator[Stop]:
    """For the main thread of a command: a first SIGINT or SIGTERM stops softly, and a second at once.

    The process also ends just after the deadline, whatever it is stuck in.
    """
    stop, over = Stop(), threading.Event()
    first: list[float] = []

    def on_signal(number: int, _: object) -> None:
        name = signal.Signals(number).name
        if not first:
            first.append(time.monotonic())
            stop.request(name)
            if stop.interrupts:
                raise KeyboardInterrupt
        elif time.monotonic() - first[0] > ECHO_SECONDS:
            _leave(stop, name, "stopped at once by a second signal")

    def watch() -> None:
        while not over.wait(0.1):
            if stop.seconds_left < -OVERRUN_SECONDS:
                _leave(stop, DEADLINE, "the deadline came before the result was written")

    threading.Thread(target=watch, name="deadline", daemon=True).start()
    previous = {number: signal.signal(number, on_signal) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield stop
    finally:
        over.set()
        for number, handler in previous.items():
            signal.signal(number, handler)
