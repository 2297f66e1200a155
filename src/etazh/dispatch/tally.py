"""A run's count of its work for one source."""

import statistics
import time
from collections import Counter, deque
from typing import Any

from etazh.store.batches import Report

RATE_SPAN = 60


class Tally:
    def __init__(self, reply_seconds: float) -> None:
        self.reply_seconds = reply_seconds  # the median of late
        self.unrecorded: list[float] = []
        self.errors = Counter[str]()
        self.last_error: str | None = None
        self.counts = Counter(rows_done=0, rows_failed=0, batches_done=0, batches_failed=0)
        self.pace: str | None = None
        self._latest: deque[float] = deque(maxlen=100)
        self._marks = deque([(time.monotonic(), 0)])

    def add(self, report: Report) -> None:
        self.counts.update(rows_done=report.answered, rows_failed=len(report.failed))
        if report.failed or report.answered:
            self.counts["batches_failed" if report.failed else "batches_done"] += 1
        self.errors.update(report.errors)
        self.last_error = report.last_error or self.last_error
        self.unrecorded += report.reply_seconds
        self._latest += report.reply_seconds
        if self._latest:
            self.reply_seconds = statistics.median(self._latest)

    def summary(self) -> dict[str, Any]:
        """Columns of the run's row in `remote_queues`. The rate is that of the last minute."""
        now, done = time.monotonic(), self.counts["rows_done"]
        while len(self._marks) > 1 and self._marks[1][0] < now - RATE_SPAN:
            self._marks.popleft()
        since, before = self._marks[0]
        self._marks.append((now, done))
        rate = (done - before) / (now - since) if done > before else None
        errors = {"errors": dict(self.errors), "last_error": self.last_error}
        return {**self.counts, **errors, "rows_per_second": rate, "pace": self.pace}
