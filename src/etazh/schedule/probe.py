"""The probe: a few requests to a source at even intervals, round the clock."""

import math
import random
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass, replace

import httpx
import sqlalchemy as sa

from etazh.errors import EtazhError, WorkLeft
from etazh.lanes.locks import lane_lock
from etazh.lanes.stopping import Stop
from etazh.lanes.windows import local_time
from etazh.reporting import Reporter
from etazh.schedule.sampling import Sampler, Silence, Withheld
from etazh.settings import Settings
from etazh.settings.durations import format_duration
from etazh.sources.remote.faults import Fault, Refused, Throttled
from etazh.sources.remote.limits import check_policy, limits_of
from etazh.sources.remote.records import Question
from etazh.store.probes import Progress, load_progress, save_progress
from etazh.store.reply_times import record_replies

# A server answers a repeated question from its cache, so the questions vary. None comes from a user's list.
TOWNS = ("Москва", "Санкт-Петербург", "Новосибирск", "Екатеринбург", "Казань", "Нижний Новгород", "Самара", "Омск")
STREETS = ("улица Ленина", "Советская улица", "Садовая улица", "улица Гагарина", "улица Мира", "Лесная улица")
SCATTER = 0.05  # degrees around a surveyor's own test point
LONGEST_SLEEP = 1  # so that a stop, or a jump of the clock, is noticed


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
        check_policy(self.source, setup, settings.contact, requests=requests)
        # No lane's name holds a colon, so this lock is the probe's alone.
        with lane_lock(self.engine, settings, f"probe:{self.source}", self.source, stop), stop.interruptible():
            limits = limits_of(self.source, setup, recurring=True)
            sampler = Sampler(self.engine, settings, self.source, limits, self.transport)
            try:
                self.reporter.say(
                    f"{self.source}: {requests:,} requests, {settings.probe.requests} every "
                    f"{format_duration(progress.every)}; {len(progress.done)} of {progress.rounds} rounds are done"
                )
                while len(progress.done) < progress.rounds:
                    number, ends = self._await_round(progress, stop)
                    outcome = self._round(sampler, ends)
                    progress = progress._replace(done=[*progress.done, number])
                    save_progress(self.engine, self.source, progress)
                    moment = local_time(self.clock.now(), settings)
                    self.reporter.say(f"Round {len(progress.done)} of {progress.rounds} at {moment:%H:%M}: {outcome}")
            except KeyboardInterrupt:
                left = progress.rounds - len(progress.done)
                raise WorkLeft(
                    f"stopped on {stop.reason} with {left} rounds left; the same command carries on"
                ) from None
            finally:
                sampler.client.close()

    def _progress(self) -> Progress:
        """That of an unfinished probe with the same settings, or else a new one."""
        probe, now = self.settings.probe, self.clock.now()
        fresh = Progress(now, probe.every, max(1, math.ceil(round(probe.length / probe.every, 6))), [])
        kept = load_progress(self.engine, self.source)
        if kept is None or (kept.every, kept.rounds) != (fresh.every, fresh.rounds):
            return fresh
        return kept if len(kept.done) < kept.rounds and now - kept.started_at < probe.history else fresh

    def _await_round(self, progress: Progress, stop: Stop) -> tuple[int, float]:
        """The next round that is due, and when its time is up. One that was missed comes round again a day later."""
        while not stop.requested:
            turn, elapsed = divmod(self.clock.now() - progress.started_at, progress.every)
            number, left = int(turn) % progress.rounds, progress.every - elapsed
            # With little of its time left, a round would be cut short and its replies would look slow.
            if number not in progress.done and left >= progress.every / 4:
                return number, self.clock.now() + left
            self.clock.sleep(min(left, LONGEST_SLEEP))
        raise KeyboardInterrupt

    def _round(self, sampler: Sampler, ends: float) -> str:
        """Record the median, and say what it was. A reply that never came counts as long as it was waited for."""
        began, seconds, trouble = self.clock.now(), list[float](), None
        for _ in range(self.settings.probe.requests):
            if (left := ends - self.clock.now()) <= 0:
                break
            try:
                seconds.append(sampler.ask(self._questions(sampler), left))
            except Refused as fault:
                raise EtazhError(f"{self.source} refuses the probe: {fault}") from None
            except (Withheld, Throttled) as reason:
                trouble = str(reason)
                break
            except Fault as fault:
                trouble = fault.message
                seconds += [fault.seconds] if isinstance(fault, Silence) else []
        record_replies(self.engine, self.source, "probe", seconds, at=began)
        measured = f"median {statistics.median(seconds) * 1000:,.0f} ms of {len(seconds)}" if seconds else "no replies"
        return measured + (f" ({trouble})" if trouble else "")

    def _questions(self, sampler: Sampler) -> list[Question]:
        """What one request of a run would carry."""
        model = sampler.client.source.probe
        if (point := model.point) is None:
            address = f"{random.choice(TOWNS)}, {random.choice(STREETS)}, {random.randint(1, 60)}"
            return [Question("", address, address)]
        return [
            replace(model, point=replace(point, lat=_near(point.lat), lon=_near(point.lon)))
            for _ in range(self.settings.remote.batch_size)
        ]


def _near(degrees: float) -> float:
    return degrees + random.uniform(-SCATTER, SCATTER)
