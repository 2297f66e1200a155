"""When to start the work that is waiting, and how long a window to give it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import time

from etazh.schedule.forecast import requests_a_second
from etazh.schedule.hours import DAY, HOUR, done_within, seconds_needed
from etazh.settings.lanes import Window
from etazh.sources.remote.limits import Limits

ALIKE = 1.1  # reply times within this factor of the best differ by chance
ROUNDING = 300  # a window is a whole number of these seconds


@dataclass(frozen=True)
class Plan:
    """A window that opens on the hour, and how many nights the work takes in it."""

    hour: int
    seconds: int
    nights: int = 1

    @property
    def window(self) -> Window:
        closes = (self.hour * HOUR + self.seconds) % DAY
        return Window(time(self.hour), time(closes // HOUR, closes % HOUR // 60))


@dataclass(frozen=True)
class Advice:
    quiet: Plan  # the longest stretch of the best hours; a whole day if all are alike
    at_once: Plan | None  # the work in one go, if there is any and a day can hold it
    expected_seconds: float  # for the work in one go, with nothing to spare


def advise(replies: Mapping[int, float], requests: int, limits: Limits, threads: int, spare: float) -> Advice:
    """`replies` are by hour. An hour that was never measured counts as worse than any that was."""
    unmeasured = max(replies.values()) * ALIKE**2
    by_hour = [replies.get(hour, unmeasured) for hour in range(24)]
    speeds = [requests_a_second(limits, threads, reply) for reply in by_hour]
    first, hours = _longest_stretch(_best(dict(enumerate(by_hour))))
    daily = limits.budgets.get("day") or math.inf
    a_night = min(done_within(speeds, first * HOUR, hours * HOUR / (1 + spare)), daily)
    quiet = Plan(first, hours * HOUR, math.ceil(requests / a_night))
    if not requests:
        return Advice(quiet, None, 0)

    needs = [seconds_needed(speeds, hour * HOUR, requests) for hour in range(24)]
    # Time spent waiting for replies tells good hours from bad even where a rate limit makes them all as long.
    waits = [speed * reply for speed, reply in zip(speeds, by_hour, strict=True)]
    good = _best({hour: done_within(waits, hour * HOUR, need) for hour, need in enumerate(needs)})
    # Of starts that are as good, take the one where good hours begin: a bad night then overruns into more of them.
    start, _ = _longest_stretch(_best({hour: by_hour[hour] for hour in good}))
    seconds = math.ceil(needs[start] * (1 + spare) / ROUNDING) * ROUNDING
    return Advice(quiet, Plan(start, seconds) if seconds < DAY and requests <= daily else None, needs[start])


def _best(costs: Mapping[int, float]) -> list[int]:
    return [hour for hour, cost in costs.items() if cost <= min(costs.values()) * ALIKE]


def _longest_stretch(hours: Sequence[int]) -> tuple[int, int]:
    """The first hour and the length of the longest unbroken run, which may cross midnight."""
    lengths = {first: next((n for n in range(24) if (first + n) % 24 not in hours), 24) for first in hours}
    return max(lengths.items(), key=lambda stretch: stretch[1])
