"""The batch function: ask a source each question of a batch, through any fault."""

import heapq
import random
import time
from collections.abc import Sequence
from contextlib import suppress

from etazh.address.parser import parse_many
from etazh.dispatch.health import MonitoredSource
from etazh.dispatch.lease import BatchLease, HandBack
from etazh.settings.remote import RemoteSettings
from etazh.sources.remote.faults import Fault, Rejected, Throttled, TryLater
from etazh.sources.remote.protocol import Question
from etazh.store.batches import BatchResult


def retry_pause(attempt: int, remote: RemoteSettings) -> float:
    """Seconds to wait after the given failed attempt."""
    return min(remote.first_pause * 2.0 ** (attempt - 1), remote.longest_pause) * random.uniform(0.5, 1)


def ask_batch(
    source: MonitoredSource,
    questions: Sequence[Question],
    lease: BatchLease,
    remote: RemoteSettings,
    result: BatchResult,
) -> None:
    """Fill `result`. If the source or the time gives out, the remaining questions are simply left unasked."""
    parse_many([question.address for question in questions])  # ahead of checking the replies against them
    groups = [questions] if source.client.source.batched else [[question] for question in questions]
    # While one question waits for its next attempt, the others go ahead.
    due = [(0.0, index, 1) for index in range(len(groups))]
    with suppress(HandBack):
        while due:
            moment, index, attempt = heapq.heappop(due)
            group = groups[index]
            if source.suspect:
                _confirm_alive(source, lease, result)
            lease.sleep_until(moment, idle=True)
            if group[0].floors_only and source.limiter.state.floorless:
                continue
            try:
                exchange = source.ask(group, lease)
            except Fault as fault:
                result.count(fault)
                if isinstance(fault, Throttled):
                    heapq.heappush(due, (time.monotonic(), index, attempt))
                elif isinstance(fault, TryLater) and attempt < remote.attempts:
                    heapq.heappush(due, (time.monotonic() + retry_pause(attempt, remote), index, attempt + 1))
                elif isinstance(fault, TryLater | Rejected):
                    _confirm_alive(source, lease, result)
                    result.fail((question.key for question in group), fault)
                else:
                    return
            else:
                for question, answer in zip(group, exchange.answers, strict=True):
                    if isinstance(answer, Question):
                        groups[index] = [answer]
                        heapq.heappush(due, (0.0, index, 1))
                    else:
                        result.answers.append((question, answer))
                result.reply_seconds.append(round(exchange.seconds, 4))


def _confirm_alive(source: MonitoredSource, lease: BatchLease, result: BatchResult) -> None:
    """A dead source must not use up its questions' attempts, so they go back in line."""
    try:
        source.confirm_alive(lease)
    except Fault as fault:
        result.count(fault)
        raise HandBack from None
