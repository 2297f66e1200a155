"""How many requests a job needs, and how long they will take."""

import math
import statistics
from collections.abc import Mapping
from dataclasses import dataclass, replace

import sqlalchemy as sa

from etazh.dispatch.chain import Chain, Gap
from etazh.dispatch.rate_limiter import SPACING
from etazh.settings import Settings
from etazh.settings.durations import format_duration
from etazh.settings.lanes import Lane
from etazh.sources.remote.limits import Limits, least
from etazh.sources.remote.nominatim import FOLLOW_UPS
from etazh.store.answers import Heard
from etazh.store.reply_times import load_reply_times
from etazh.store.workers import live_workers

ASSUMED_REPLY = 0.25  # seconds, for a source that was never asked


@dataclass(frozen=True)
class Forecast:
    source: str
    certain: int  # requests that are due now
    at_most: int  # with those that depend on earlier sources' answers
    reply_seconds: float
    limits: Limits
    threads: int

    @property
    def seconds(self) -> float:
        return self.at_most / requests_a_second(self.limits, self.threads, self.reply_seconds)

    def __str__(self) -> str:
        count = f"{self.certain:,}" if self.certain == self.at_most else f"{self.certain:,} to {self.at_most:,}"
        bound = "about" if self.certain == self.at_most else "up to"
        return f"{self.source}: {count} requests, expected to take {bound} {format_duration(max(1, self.seconds))}"


def requests_for(source: str, rows: int, batch_size: int) -> int:
    return math.ceil(rows / batch_size) if source == "overpass" else rows


def count_rows(
    chain: Chain, gaps: Mapping[str, Gap], heard: Mapping[str, Mapping[str, Heard]]
) -> dict[str, tuple[int, int]]:
    """For each source with work, the rows that it will surely be asked about, and the most that it may be."""
    counts: dict[str, tuple[int, int]] = {}
    for key, gap in gaps.items():
        due = [source for source, _ in chain.steps(gap, heard.get(key, {}))]
        later = ["overpass"] if due and chain.overpass and not (gap.located or gap.has_floors) else []
        for source in dict.fromkeys(due + later):
            extra = FOLLOW_UPS if source == "nominatim" and "/" in gap.query else 0
            certain, at_most = counts.get(source, (0, 0))
            counts[source] = certain + (source == due[0]), at_most + 1 + extra
    return counts


def usual_reply(engine: sa.Engine, source: str) -> float:
    latest = load_reply_times(engine, source, latest=30)
    return statistics.median(spell.median_seconds for spell in latest) if latest else ASSUMED_REPLY


def threads_at_hand(engine: sa.Engine, settings: Settings, cluster: bool) -> int:
    workers = live_workers(engine, settings.remote.lease) if cluster else []
    return sum(worker["threads"] for worker in workers) or settings.remote.threads


def limits_in_lane(limits: Limits, lane: Lane) -> Limits:
    return replace(limits, connections=least(limits.connections, lane.connections))


def requests_a_second(limits: Limits, threads: int, reply_seconds: float) -> float:
    """What the limits and the threads allow at a given reply time."""
    by_threads = (least(threads, limits.connections) or 1) / max(reply_seconds, 0.001)
    return min(by_threads, limits.rate / SPACING if limits.rate else math.inf)
