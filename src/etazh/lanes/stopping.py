"""Soft stops: by a deadline, by a signal, by a file that appears, or from another thread."""

import math
import os
import signal
import time
from collections.abc import Callable, Iterator
from concurrent.futures import wait
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from etazh.errors import WorkLeft
from etazh.messages import ENGLISH, Language, Message
from etazh.reporting import Reporter
from etazh.threads import in_background, repeating

ECHO_SECONDS = 0.2  # `timeout` signals its child and then the child's group, so one signal can come twice
OVERRUN_SECONDS = 1  # after which a command that should have ended is ended by force
WATCH_SECONDS = 0.1
DEADLINE, REQUEST = Message("lanes.deadline"), Message("lanes.request")
SHOW_CURSOR = "\x1b[?25h"


class Stop:
    """Tells one run when to stop. It holds no lock, so signal handlers and any thread may use it.

    Make it when the run begins, since deadlines count from then.
    """

    def __init__(self, seconds: float | None = None) -> None:
        self.began, self._began = time.time(), time.monotonic()
        self._deadline = self._requested_at = math.inf
        self._interruptible = False
        self.reason: Message | None = None
        # Called with the cause and a message if the process is about to end without unwinding.
        self.before_exit: Callable[[Message, Message], None] = lambda cause, message: None
        self.allow(seconds)

    def allow(self, seconds: float | None) -> None:
        """Bring the deadline forward to so long after the beginning."""
        if seconds is not None:
            self._deadline = min(self._deadline, self._began + seconds)

    def request(self, reason: Message = REQUEST) -> None:
        """Have the run finish the batches in hand, write its result and return."""
        if self.reason is None:
            self.reason, self._requested_at = reason, time.monotonic()

    @property
    def requested(self) -> bool:
        return self.reason is not None

    @property
    def since_request(self) -> float:
        return time.monotonic() - self._requested_at

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._began

    @property
    def seconds_left(self) -> float:
        """Until the deadline, by which the result must be written; infinite without one."""
        return self._deadline - time.monotonic()

    @property
    def interruption_overdue(self) -> bool:
        return self._interruptible and self.since_request > OVERRUN_SECONDS

    @contextmanager
    def interruptible(self, reporter: Reporter) -> Iterator[Reporter]:
        """For long work that has nothing to commit, such as indexing.

        After a request to stop, the work ends with `WorkLeft` when it next reports progress to the yielded reporter.
        """
        self._interruptible = True
        try:
            yield _InterruptingReporter(reporter, self)
        finally:
            self._interruptible = False


class _InterruptingReporter(Reporter):
    def __init__(self, reporter: Reporter, stop: Stop) -> None:
        self._reporter, self._stop = reporter, stop

    def say(self, message: Message) -> None:
        self._reporter.say(message)

    def warn(self, message: Message) -> None:
        self._reporter.warn(message)

    def confirm(self, question: Message) -> bool:
        return self._reporter.confirm(question)

    @contextmanager
    def task(self, title: Message, total: int | None = None) -> Iterator[Callable[[int], None]]:
        self._advance(lambda count: None, 0)
        with self._reporter.task(title, total) as advance:
            yield partial(self._advance, advance)

    def _advance(self, advance: Callable[[int], None], count: int) -> None:
        if self._stop.requested:
            raise WorkLeft("lanes.interrupted", cause=self._stop.reason)
        advance(count)


@contextmanager
def obeying_signals(language: Callable[[], Language] = lambda: ENGLISH, file: Path | None = None) -> Iterator[Stop]:
    """For the main thread of a command: a first SIGINT or SIGTERM stops softly, and a second at once.

    Once `file` exists, that counts as the first signal: Windows has none that one process can send another softly.
    The process also ends just after the deadline or an interruption, whatever it is stuck in.
    """
    stop = Stop()
    second_signals: list[Message] = []

    def on_signal(number: int, _: object) -> None:
        cause = Message("lanes.signal", name=signal.Signals(number).name)
        if stop.since_request > ECHO_SECONDS:
            second_signals.append(cause)
        stop.request(cause)

    def watch() -> None:
        if file and os.path.exists(file):  # noqa: PTH110  (it never raises)
            stop.request()
        if second_signals:
            _exit_now(stop, second_signals[0], Message("lanes.second_signal"), language())
        elif stop.seconds_left < -OVERRUN_SECONDS:
            _exit_now(stop, DEADLINE, Message("lanes.deadline_overrun"), language())
        elif stop.reason and stop.interruption_overdue:
            _exit_now(stop, stop.reason, Message("lanes.cut_short", cause=stop.reason), language())

    previous = {number: signal.signal(number, on_signal) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        with repeating(watch, WATCH_SECONDS, "watchdog"):
            yield stop
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def _exit_now(stop: Stop, cause: Message, message: Message, language: Language) -> None:
    """Commits and atomic files make this safe at any moment."""
    try:
        wait([in_background(partial(stop.before_exit, cause, message))], 0.4)
        start = f"{SHOW_CURSOR}\n" if os.isatty(2) else ""
        with suppress(OSError):
            os.write(2, f"{start}etazh: {language.text('lanes.nothing_lost', message=message)}\n".encode())
    finally:
        os._exit(WorkLeft.exit_code)
