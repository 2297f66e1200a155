"""What a run counts of its work for each source, and what it tells the user of a source's trouble."""

import statistics
import time
from collections import Counter, deque
from typing import Any

from etazh.messages import Message
from etazh.reporting import Reporter
from etazh.settings.durations import duration
from etazh.store.batches import BatchReport
from etazh.store.runs import Pace
from etazh.store.source_state import SourceState, Trouble

RATE_SPAN = 60  # seconds over which the rate is measured
PAUSE_WORTH_TELLING = 5


def seconds_left(rows_waiting: int, rows_per_second: float | None) -> int | None:
    """The one figure for the time that a queue still needs. It is unknown until the source answers."""
    return round(rows_waiting / rows_per_second) if rows_per_second else None


class QueueProgress:
    """One source's work in one run."""

    def __init__(self, source: str, usual_reply_seconds: float, reporter: Reporter) -> None:
        self._source, self._reporter = source, reporter
        self.reply_seconds = usual_reply_seconds  # the median of late
        self.unrecorded_replies: list[float] = []
        self.errors = Counter[str]()
        self.last_error: str | None = None  # an encoded note
        self.counts = Counter(rows_done=0, rows_failed=0, batches_done=0, batches_failed=0)
        self.pace: Pace | None = None
        self.trouble: Message | None = None  # as the user was last told
        self._told_of: Trouble | None = None
        self._latest_replies: deque[float] = deque(maxlen=100)
        self._done_by_time = deque([(time.monotonic(), 0)])

    def add(self, report: BatchReport) -> None:
        self.counts.update(rows_done=report.answered, rows_failed=len(report.failed))
        if report.failed or report.answered:
            self.counts["batches_failed" if report.failed else "batches_done"] += 1
        self.errors.update(report.errors)
        self.last_error = report.last_error or self.last_error
        self.unrecorded_replies += report.reply_seconds
        self._latest_replies += report.reply_seconds
        if self._latest_replies:
            self.reply_seconds = statistics.median(self._latest_replies)

    def tell_of_trouble(self, state: SourceState) -> None:
        """Warn once of each kind of trouble that may pass, and say when it has."""
        worth_telling = state.trouble in (Trouble.SILENT, Trouble.DOWN) or (
            state.trouble == Trouble.THROTTLED and state.pause >= PAUSE_WORTH_TELLING
        )
        if worth_telling and state.trouble != self._told_of:
            pause, self._told_of = duration(state.pause), state.trouble
            self.trouble = Message(
                f"dispatch.trouble_{state.trouble}", source=self._source, error=state.message, pause=pause
            )
            self._reporter.warn(self.trouble)
        elif state.trouble is None and self._told_of:
            self.trouble = self._told_of = None
            self._reporter.say(Message("dispatch.answering_again", source=self._source))

    def columns(self) -> dict[str, Any]:
        """Of the run's row in `remote_queues`. A source in trouble has no rate to go by."""
        rate = self._measure_rate()
        return {
            **self.counts,
            "errors": dict(self.errors),
            "last_error": self.last_error,
            "rows_per_second": None if self.trouble else rate,
            "pace": Pace.SILENCE if self._told_of == Trouble.SILENT else self.pace,
        }

    def _measure_rate(self) -> float | None:
        now, done, marks = time.monotonic(), self.counts["rows_done"], self._done_by_time
        while len(marks) > 1 and marks[1][0] < now - RATE_SPAN:
            marks.popleft()
        since, before = marks[0]
        marks.append((now, done))
        return (done - before) / (now - since) if done > before else None
