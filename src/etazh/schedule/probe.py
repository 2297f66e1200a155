"""The probe: a few requests to a source at even intervals, round the clock."""

import math
import random
import statistics
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, replace

import httpx
import sqlalchemy as sa

from etazh.errors import BadInput, EtazhError, WorkLeft
from etazh.lanes.locks import lane_lock
from etazh.lanes.stopping import Stop
from etazh.lanes.windows import local_time
from etazh.messages import Message
from etazh.reporting import SILENT, Reporter
from etazh.schedule.hours import DAY
from etazh.schedule.sampling import NoCapacity, Sampler, TimedOut
from etazh.settings import Settings
from etazh.settings.durations import duration
from etazh.sources.remote.faults import Fault, Refused, Throttled
from etazh.sources.remote.limits import check_policy, limits_of, policy_of
from etazh.sources.remote.protocol import Question
from etazh.store.reply_times import ProbeProgress, load_progress, record_replies, save_progress

# A server answers a repeated question from its cache, so the questions vary. None comes from a user's list.
TOWNS = ("Москва", "Санкт-Петербург", "Новосибирск", "Екатеринбург", "Казань", "Нижний Новгород", "Самара", "Омск")
STREETS = ("улица Ленина", "Советская улица", "Садовая улица", "улица Гагарина", "улица Мира", "Лесная улица")
SCATTER = 0.05  # degrees around a surveyor's own test point
LONGEST_SLEEP = 0.25  # so that a stop, or a jump of the clock, is noticed


@dataclass(frozen=True)
class Clock:
    now: Callable[[], float] = time.time
    sleep: Callable[[float], None] = time.sleep


@dataclass(frozen=True)
class Probe:
    engine: sa.Engine
    settings: Settings
    source: str
    reporter: Reporter
    clock: Clock = Clock()
    transport: httpx.BaseTransport | None = None

    def run(self, stop: Stop) -> None:
        """Send the rounds that are left. Raises `WorkLeft` if stopped, and `Locked` beside another probe."""
        settings, setup = self.settings, self.settings.sources.enabled[self.source]
        progress = self._progress()
        requests = (progress.rounds - len(progress.done)) * settings.probe.requests
        check_policy(self.source, setup, settings.contact)
        self._check_daily_limit(min(requests, math.ceil(DAY / progress.every) * settings.probe.requests))
        limits = limits_of(self.source, setup, recurring=True)
        # No lane's name holds a colon, so this lock is the probe's alone.
        with lane_lock(self.engine, settings, f"probe:{self.source}", self.source, stop), stop.interruptible(SILENT):
            sampler = Sampler(self.engine, settings, self.source, limits, self.transport)
            with closing(sampler.client):
                plan = {"requests": requests, "each": settings.probe.requests, "every": duration(progress.every)}
                done = {"done": len(progress.done), "rounds": progress.rounds}
                self.reporter.say(Message("schedule.probe_plan", source=self.source, **plan, **done))
                self._send_rounds(sampler, progress, stop)

    def _check_daily_limit(self, requests_a_day: int) -> None:
        """A probe that a public server's limit cut off each day would never measure the later hours."""
        setup = self.settings.sources.enabled[self.source]
        if (policy := policy_of(self.source, setup)) and requests_a_day > (most := policy.recurring.budgets["day"]):
            raise BadInput("schedule.probe_too_large", requests=requests_a_day, host=setup.host, most=most)

    def _send_rounds(self, sampler: Sampler, progress: ProbeProgress, stop: Stop) -> None:
        while (left := progress.rounds - len(progress.done)) > 0:
            number, ends = self._await_round(progress, stop)
            if (outcome := self._send_round(sampler, ends, stop)) is None:
                raise WorkLeft("schedule.probe_stopped", cause=stop.reason, count=left)
            progress = progress._replace(done=[*progress.done, number])
            save_progress(self.engine, self.source, progress)
            moment, done = f"{local_time(self.clock.now(), self.settings):%H:%M}", len(progress.done)
            self.reporter.say(Message("schedule.round", done=done, rounds=progress.rounds, at=moment, outcome=outcome))

    def _progress(self) -> ProbeProgress:
        """That of an unfinished probe with the same settings, or else a new one."""
        probe, now = self.settings.probe, self.clock.now()
        fresh = ProbeProgress(now, probe.every, max(1, math.ceil(round(probe.length / probe.every, 6))), [])
        kept = load_progress(self.engine, self.source)
        if kept is None or (kept.every, kept.rounds) != (fresh.every, fresh.rounds):
            return fresh
        return kept if len(kept.done) < kept.rounds and now - kept.started_at < probe.history else fresh

    def _await_round(self, progress: ProbeProgress, stop: Stop) -> tuple[int, float]:
        """The next round that is due, and when its time is up. One that was missed comes round again a day later."""
        while True:
            turn, elapsed = divmod(self.clock.now() - progress.started_at, progress.every)
            number, left = int(turn) % progress.rounds, progress.every - elapsed
            # With little of its time left, a round would be cut short and its replies would look slow.
            if stop.requested or (number not in progress.done and left >= progress.every / 4):
                return number, self.clock.now() + left
            self.clock.sleep(min(left, LONGEST_SLEEP))

    def _send_round(self, sampler: Sampler, ends: float, stop: Stop) -> Message | None:
        """Record the median and say what it was, unless stopped. A reply that never came counts as long as the wait."""
        began, seconds, trouble = self.clock.now(), list[float](), None
        for _ in range(self.settings.probe.requests):
            if stop.requested:
                return None
            if (left := ends - self.clock.now()) <= 0:
                break
            try:
                seconds.append(sampler.ask(self._questions(sampler), left))
            except Refused as fault:
                raise EtazhError("schedule.probe_refused", source=self.source, error=fault.message) from None
            except (NoCapacity, Throttled) as reason:
                trouble = reason.message
                break
            except Fault as fault:
                trouble = fault.message
                seconds += [fault.seconds] if isinstance(fault, TimedOut) else []
        record_replies(self.engine, self.source, "probe", seconds, at=began)
        measured = Message("schedule.no_replies")
        if seconds:
            measured = Message("schedule.median", milliseconds=statistics.median(seconds) * 1000, replies=len(seconds))
        return Message("schedule.with_trouble", measured=measured, trouble=trouble) if trouble else measured

    def _questions(self, sampler: Sampler) -> list[Question]:
        """What one request of a run would carry."""
        model = sampler.client.source.test_question
        if (point := model.point) is None:
            address = f"{random.choice(TOWNS)}, {random.choice(STREETS)}, {random.randint(1, 60)}"
            return [Question("", address, address)]
        return [
            replace(model, point=replace(point, lat=_scatter(point.lat), lon=_scatter(point.lon)))
            for _ in range(self.settings.remote.batch_size)
        ]


def _scatter(degrees: float) -> float:
    return degrees + random.uniform(-SCATTER, SCATTER)
