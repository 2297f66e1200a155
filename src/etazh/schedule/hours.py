"""A source's reply time by hour of the day, and how far a job gets in given hours."""

import statistics
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date, datetime, time

import sqlalchemy as sa

from etazh.lanes.windows import local_time
from etazh.settings import Settings
from etazh.store.reply_times import load_reply_times

HOUR, DAY = 3_600, 86_400


def reply_by_hour(engine: sa.Engine, settings: Settings, source: str, now: float) -> dict[int, float]:
    """Median seconds for each local hour that was measured. Each day counts once, however much it recorded."""
    spells: dict[int, dict[date, list[float]]] = defaultdict(lambda: defaultdict(list))
    for spell in load_reply_times(engine, source, since=now - settings.probe.history):
        moment = local_time(spell.at, settings)
        spells[moment.hour][moment.date()].append(spell.median_seconds)
    return {hour: statistics.median(map(statistics.median, days.values())) for hour, days in spells.items()}


def second_of_day(moment: datetime | time) -> int:
    return moment.hour * HOUR + moment.minute * 60 + moment.second


def _hours(start: float, seconds: float) -> Iterator[tuple[int, float]]:
    """The hours that a span touches, each with the seconds spent in it."""
    end = start + seconds
    for hour in range(int(start // HOUR), int(end // HOUR) + 1):
        yield hour % 24, min(end, (hour + 1) * HOUR) - max(start, hour * HOUR)


def done_within(speeds: Sequence[float], start: float, seconds: float) -> float:
    """The work done from `start`, a second of the day, given the work done in a second of each hour."""
    days, rest = divmod(max(seconds, 0), DAY)
    return days * HOUR * sum(speeds) + sum(speeds[hour] * spent for hour, spent in _hours(start, rest))


def seconds_needed(speeds: Sequence[float], start: float, work: float) -> float:
    """The inverse of `done_within`."""
    days, left = divmod(work, HOUR * sum(speeds))
    seconds = days * DAY
    for hour, spent in _hours(start, DAY):
        step = min(spent, left / speeds[hour])
        seconds, left = seconds + step, max(left - step * speeds[hour], 0)
    return seconds
