"""The scheduler that stays in the foreground."""

import time
from collections.abc import Mapping
from datetime import UTC, datetime, tzinfo

from apscheduler.executors.pool import ThreadPoolExecutor
from apscheduler.schedulers.background import BackgroundScheduler
from apscheduler.triggers.base import BaseTrigger

from etazh.atomic import touch_if_possible
from etazh.lanes.windows import local_time, zone_of
from etazh.messages import Message
from etazh.reporting import Reporter
from etazh.schedule.lane_runner import LaneRunner
from etazh.settings import Settings
from etazh.settings.lanes import Window

ALIVE_SECONDS = 10


class WindowTrigger(BaseTrigger):  # type: ignore[misc]
    """Fires once in each window: as it opens, or at once if the scheduler starts inside it."""

    def __init__(self, window: Window, zone: tzinfo | None) -> None:
        self._window, self._zone = window, zone

    def get_next_fire_time(self, previous_fire_time: datetime | None, now: datetime) -> datetime:
        moment = now.timestamp()
        if previous_fire_time is not None:
            _, moment = self._window.span(previous_fire_time.timestamp(), self._zone)
        opens, _ = self._window.span(moment, self._zone)
        return datetime.fromtimestamp(max(opens, moment), UTC)


def serve(settings: Settings, windows: Mapping[str, Window], runner: LaneRunner, reporter: Reporter) -> None:
    """Work each lane in each of its windows until `runner` is stopped, then wait for the runs in hand."""
    triggers = {lane: WindowTrigger(window, zone_of(settings)) for lane, window in windows.items()}
    scheduler = BackgroundScheduler(
        timezone=UTC,
        executors={"default": ThreadPoolExecutor(2 * len(windows) + 1)},
        # A start that is late, as after a suspend, still has the rest of its window. Where a window opens as the
        # last one closes, two runs may touch, and the lane's lock keeps them apart.
        job_defaults={"misfire_grace_time": None, "coalesce": True, "max_instances": 2},
    )
    for lane, trigger in triggers.items():
        scheduler.add_job(runner.work, trigger, args=[lane], name=lane)
        first = local_time(trigger.get_next_fire_time(None, datetime.now(UTC)).timestamp(), settings)
        reporter.say(Message("schedule.every_day", lane=lane, window=windows[lane], first=f"{first:%Y-%m-%d %H:%M %Z}"))
    # A container's health check reads this file's age. The job also makes the scheduler notice when the clock is set.
    alive = [settings.home / "schedule.alive"]
    scheduler.add_job(touch_if_possible, "interval", alive, seconds=ALIVE_SECONDS, next_run_time=datetime.now(UTC))
    scheduler.start()
    try:
        # Not `wait`: a signal's handler sets the event from this very thread, and could find its lock held.
        while not runner.stopping.is_set():
            time.sleep(0.2)
    finally:
        scheduler.shutdown()
    reporter.say(Message("schedule.stopped"))
