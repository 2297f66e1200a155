"""The batch function: ask a source each question of a batch, through any fault."""

import heapq
import random
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from etazh.dispatch.health import MonitoredSource
from etazh.dispatch.lease import BatchLease, HandBack
from etazh.settings.remote import RemoteSettings
from etazh.sources.remote.faults import Fault, Rejected, Throttled, TryLater
from etazh.sources.remote.records import Answer, Question
from etazh.store.batches import Report


@dataclass
class BatchResult:
    """What a batch has yielded so far."""

    answered: list[tuple[Question, Answer]] = field(default_factory=list)
    failures: dict[str, str] = field(default_factory=dict)
    report: Report = field(default_factory=Report)

    def count(self, fault: Fault) -> None:
        self.report.errors[fault.kind] = self.report.errors.get(fault.kind, 0) + 1
        self.report.last_error = fault.message

    def fail(self, questions: Sequence[Question], reason: str) -> None:
        self.failures |= {question.key: reason for question in questions}
        self.report.failed = list(self.failures)


def retry_pause(attempt: int, remote: RemoteSettings) -> float:
    """Seconds to wait after the given failed attempt."""
    return min(remote.first_pause * 2.0 ** (attempt - 1), remote.longest_pause) * random.uniform(0.5, 1)


def ask_batch(
    line: MonitoredSource,
    questions: Sequence[Question],
    permit: BatchLease,
    remote: RemoteSettings,
    harvest: BatchResult,
) -> None:
    """Fill `harvest`. If the source or the time gives out, the remaining questions are simply left unasked."""
    groups = [questions] if line.client.source.batched else [[question] for question in questions]
    # While one question waits for its next attempt, the others go ahead.
    due = [(0.0, index, 1) for index in range(len(groups))]
    with suppress(HandBack):
        while due:
            moment, index, attempt = heapq.heappop(due)
            group = groups[index]
            if line.suspect:
                _confirm_alive(line, permit, harvest)
            permit.sleep_until(moment, idle=True)
            if group[0].floors_only and line.gate.state.floorless:
                continue
            try:
                exchange = line.ask(group, permit)
            except Fault as fault:
                harvest.count(fault)
                if isinstance(fault, Throttled):
                    heapq.heappush(due, (time.monotonic(), index, attempt))
                elif isinstance(fault, TryLater) and attempt < remote.attempts:
                    heapq.heappush(due, (time.monotonic() + retry_pause(attempt, remote), index, attempt + 1))
                elif isinstance(fault, TryLater | Rejected):
                    _confirm_alive(line, permit, harvest)
                    harvest.fail(group, fault.message)
                else:
                    return
            else:
                for question, answer in zip(group, exchange.answers, strict=True):
                    if isinstance(answer, Question):
                        groups[index] = [answer]
                        heapq.heappush(due, (0.0, index, 1))
                    else:
                        harvest.answered.append((question, answer))
                        harvest.report.answered += 1
                harvest.report.reply_seconds.append(round(exchange.seconds, 4))


def _confirm_alive(line: MonitoredSource, permit: BatchLease, harvest: BatchResult) -> None:
    """A dead source must not use up its questions' attempts, so they go back in line."""
    try:
        line.confirm_alive(permit)
    except Fault as fault:
        harvest.count(fault)
        raise HandBack from None
