"""Fitting work into windows: how long it takes from a given hour, how many nights it needs, and when to start it."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import time

from etazh.messages import Message
from etazh.schedule.forecast import Forecast, Requests
from etazh.schedule.hours import DAY, HOUR, done_within, second_of_day, seconds_needed
from etazh.settings.durations import duration
from etazh.settings.lanes import Lane, Window
from etazh.sources.remote.limits import Limits

ALIKE = 1.1  # reply times within this factor of the best differ by chance
ROUNDING = 300  # a recommended window is a whole number of these seconds


class Planner:
    """For the requests that are certain, of which there must be some. A start is a second of the local day."""

    def __init__(self, forecasts: Sequence[Forecast]) -> None:
        self._forecasts = forecasts
        self.speeds = [1 / self._seconds_at_pace_of(hour) for hour in range(24)]  # shares of the job a second

    def _seconds_at_pace_of(self, hour: int) -> float:
        """Sources are asked side by side, but share the threads."""
        slowest = threads_busy = 0.0
        for forecast in self._forecasts:
            requests, reply = forecast.requests.certain, forecast.reply_at(hour)
            slowest = max(slowest, requests / forecast.requests_a_second(reply))
            threads_busy += requests * reply / forecast.threads
        return max(slowest, threads_busy)

    def seconds_from(self, start: float) -> float:
        return seconds_needed(self.speeds, start, 1)

    def nights(self, start: float, seconds: float, share: float = 1) -> int:
        """How many spans of `seconds` a share of the job takes."""
        return math.ceil(share / done_within(self.speeds, start, max(seconds, 1)))

    @property
    def nights_by_budget(self) -> int:
        daily = ((each.requests.certain, each.limits.budgets.get("day") or math.inf) for each in self._forecasts)
        return max(math.ceil(requests / most) for requests, most in daily)


@dataclass(frozen=True)
class WindowFit:
    """How a run's work compares with the time that it has."""

    needed: float
    available: float
    nights: int
    held_by_budget: bool

    @property
    def description(self) -> Message:
        nights = Message("schedule.nights_by_budget" if self.held_by_budget else "schedule.nights", count=self.nights)
        needed, share = duration(max(self.needed, 1)), self.needed / self.available
        return Message("schedule.fit", needed=needed, share=share, available=duration(self.available), nights=nights)


def fit_to_window(planner: Planner, lane: Lane, start: int, available: float, overhead: float) -> WindowFit:
    """`available` seconds are left tonight. Each later night loses `overhead` to the local stage and the writing."""
    opens, length = start, lane.deadline or available + overhead
    if lane.window:
        opens = second_of_day(lane.window.opens)
        length = min((second_of_day(lane.window.closes) - opens) % DAY or DAY, lane.deadline or DAY)
    left = max(1 - done_within(planner.speeds, start, available), 0)
    by_time, by_budget = 1 + planner.nights(opens, length - overhead, left), planner.nights_by_budget
    return WindowFit(planner.seconds_from(start), available, max(by_time, by_budget), by_budget > by_time)


@dataclass(frozen=True)
class WindowPlan:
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
    requests: int
    spare: float
    quiet: WindowPlan  # the longest stretch of the best hours; a whole day if all are alike
    at_once: WindowPlan | None = None  # the work in one go, if there is any and a day can hold it
    expected_seconds: float = 0  # for the work in one go, with nothing to spare

    def sentences(self) -> Iterator[Message]:
        quiet, at_once, spare = self.quiet, self.at_once, self.spare
        if self.requests:
            yield Message("schedule.waiting", count=self.requests, time=duration(max(self.expected_seconds, 1)))
        else:
            yield Message("schedule.nothing_waiting")
        if at_once:
            length, window = duration(at_once.seconds), at_once.window
            yield Message("schedule.start_at_once", hour=at_once.hour, time=length, spare=spare, window=window)
        if quiet.seconds == DAY:
            yield Message("schedule.needs_no_window" if self.requests else "schedule.hours_alike")
        elif not self.requests:
            yield Message("schedule.best_hours", hour=quiet.hour, window=quiet.window)
        elif at_once is None or quiet.nights > 1:
            code = "schedule.or_start_nightly" if at_once else "schedule.start_nightly"
            nights = Message("schedule.nights", count=quiet.nights)
            yield Message(code, hour=quiet.hour, nights=nights, spare=spare, window=quiet.window)


def advise(replies: Mapping[int, float], requests: int, limits: Limits, threads: int, spare: float) -> Advice:
    """A window for one source. `replies` are by hour; one that was never measured counts as worse than any that was."""
    forecast = Forecast("", Requests(requests, requests), limits, threads, max(replies.values()) * ALIKE**2, replies)
    by_hour = [forecast.reply_at(hour) for hour in range(24)]
    first, hours = _longest_stretch(_best_hours(dict(enumerate(by_hour))))
    quiet = WindowPlan(first, hours * HOUR)
    if not requests:
        return Advice(requests, spare, quiet)

    planner = Planner([forecast])
    nights = max(planner.nights(first * HOUR, quiet.seconds / (1 + spare)), planner.nights_by_budget)
    start = _best_start(planner, by_hour)
    expected = planner.seconds_from(start * HOUR)
    seconds = max(1, math.ceil(round(expected * (1 + spare)) / ROUNDING)) * ROUNDING
    at_once = WindowPlan(start, seconds) if seconds < DAY and planner.nights_by_budget <= 1 else None
    return Advice(requests, spare, replace(quiet, nights=nights), at_once, expected)


def _best_start(planner: Planner, reply_by_hour: Sequence[float]) -> int:
    # Time spent waiting for replies tells good hours from bad even where a rate limit makes them all as long.
    waits = [speed * reply for speed, reply in zip(planner.speeds, reply_by_hour, strict=True)]
    good = _best_hours({hour: done_within(waits, hour * HOUR, planner.seconds_from(hour * HOUR)) for hour in range(24)})
    # Of starts that are as good, take the one where good hours begin: a bad night then overruns into more of them.
    return _longest_stretch(_best_hours({hour: reply_by_hour[hour] for hour in good}))[0]


def _best_hours(costs: Mapping[int, float]) -> list[int]:
    return [hour for hour, cost in costs.items() if cost <= min(costs.values()) * ALIKE]


def _longest_stretch(hours: Sequence[int]) -> tuple[int, int]:
    """The first hour and the length of the longest unbroken run, which may cross midnight."""
    lengths = {first: next((n for n in range(24) if (first + n) % 24 not in hours), 24) for first in hours}
    return max(lengths.items(), key=lambda stretch: stretch[1])
