"""How many requests a job needs of each source, and how fast they can go."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import sqlalchemy as sa

from etazh.dispatch.chain import Chain, Gap
from etazh.dispatch.rate_limiter import SPACING
from etazh.messages import Message
from etazh.settings import Settings
from etazh.settings.durations import duration
from etazh.settings.lanes import Lane
from etazh.sources.remote.limits import Limits, least
from etazh.sources.remote.protocol import remote_source
from etazh.store.answers import AnswerSummary
from etazh.store.workers import live_workers


class Requests(NamedTuple):
    certain: int  # those that are due now
    at_most: int  # with those that depend on earlier answers


@dataclass(frozen=True)
class Forecast:
    source: str
    requests: Requests
    limits: Limits
    threads: int
    reply_seconds: float  # in an hour that `reply_by_hour` lacks
    reply_by_hour: Mapping[int, float] = field(default_factory=dict)

    def reply_at(self, hour: int) -> float:
        return self.reply_by_hour.get(hour, self.reply_seconds)

    def requests_a_second(self, reply_seconds: float) -> float:
        """What the limits and the threads allow at a given reply time."""
        by_threads = (least(self.threads, self.limits.connections) or 1) / max(reply_seconds, 0.001)
        return min(by_threads, self.limits.rate / SPACING if self.limits.rate else math.inf)

    @property
    def description(self) -> Message:
        certain, at_most = self.requests
        time = duration(max(1, at_most / self.requests_a_second(self.reply_seconds)))
        if certain == at_most:
            return Message("schedule.forecast", source=self.source, count=at_most, time=time)
        return Message("schedule.forecast_range", source=self.source, certain=certain, at_most=at_most, time=time)


def count_requests(
    chain: Chain, gaps: Mapping[str, Gap], summaries: Mapping[str, Mapping[str, AnswerSummary]], batch_size: int
) -> dict[str, Requests]:
    """For each source that has work."""
    questions: dict[str, tuple[int, int]] = {}
    for key, gap in gaps.items():
        due = [source for source, _ in chain.steps(gap, summaries.get(key, {}))]
        later = chain.surveyors if due and not (gap.located or gap.has_floors) else ()
        for source in dict.fromkeys((*due, *later)):
            certain, at_most = questions.get(source, (0, 0))
            questions[source] = certain + (source == due[0]), at_most + remote_source(source).most_questions(gap.query)
    return {
        source: Requests._make(remote_source(source).requests_for(count, batch_size) for count in counts)
        for source, counts in questions.items()
    }


def threads_at_hand(engine: sa.Engine, settings: Settings, cluster: bool) -> int:
    workers = live_workers(engine, settings.remote.lease) if cluster else []
    return sum(worker["threads"] for worker in workers) or settings.remote.threads


def limits_in_lane(limits: Limits, lane: Lane) -> Limits:
    return replace(limits, connections=least(limits.connections, lane.connections))
