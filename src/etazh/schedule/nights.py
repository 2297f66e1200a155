"""Whether a job fits its window, and how many nights it takes."""

import math
from collections.abc import Mapping, Sequence

import sqlalchemy as sa

from etazh.lanes.stopping import Stop
from etazh.lanes.windows import local_time
from etazh.reporting import Reporter
from etazh.schedule.forecast import Forecast, requests_a_second
from etazh.schedule.hours import DAY, done_within, reply_by_hour, second_of_day, seconds_needed
from etazh.settings import Settings
from etazh.settings.durations import format_duration
from etazh.settings.lanes import Lane


def announce_nights(
    engine: sa.Engine,
    settings: Settings,
    forecasts: Sequence[Forecast],
    lane: Lane,
    stop: Stop,
    reserve: float,
    reporter: Reporter,
) -> None:
    """Tell a run with a window or a deadline how its work compares with it."""
    due = [forecast for forecast in forecasts if forecast.certain]
    if not due or not math.isfinite(stop.seconds_left):
        return
    # Every night spends as long on the local stage, and keeps as much for writing.
    now, overhead = stop.began + stop.elapsed, stop.elapsed + reserve
    replies = {each.source: reply_by_hour(engine, settings, each.source, now) for each in due}
    speeds = [1 / _job_seconds(due, replies, hour) for hour in range(24)]
    start = second_of_day(local_time(now, settings))
    need, available = seconds_needed(speeds, start, 1), max(stop.seconds_left - reserve, 1)

    opens, length = start, lane.deadline or available + overhead
    if lane.window:
        opens = second_of_day(lane.window.opens)
        length = min((second_of_day(lane.window.closes) - opens) % DAY or DAY, lane.deadline or DAY)
    left = max(1 - done_within(speeds, start, available), 0)
    nights = 1 + math.ceil(left / done_within(speeds, opens, max(length - overhead, 1)))
    by_budget = max(math.ceil(each.certain / (each.limits.budgets.get("day") or math.inf)) for each in due)

    count = max(nights, by_budget)
    verdict = (
        f"The job is likely to need {format_duration(max(need, 1))}, {need / available:.0%} of the "
        f"{format_duration(available)} left in its window: it should take {count:,} night{'s' * (count > 1)}"
        + (" within the daily budget" if by_budget > nights else "")
    )
    (reporter.warn if need > settings.probe.warn_above * available or count > 1 else reporter.say)(verdict)


def _job_seconds(forecasts: Sequence[Forecast], replies: Mapping[str, Mapping[int, float]], hour: int) -> float:
    """How long the job would take at one hour's pace. Sources are asked side by side, but share the threads."""
    slowest = threads_busy = 0.0
    for forecast in forecasts:
        reply = replies[forecast.source].get(hour, forecast.reply_seconds)
        slowest = max(slowest, forecast.certain / requests_a_second(forecast.limits, forecast.threads, reply))
        threads_busy += forecast.certain * reply / forecast.threads
    return max(slowest, threads_busy)
