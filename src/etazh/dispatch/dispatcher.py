"""The loop: hand out a bounded number of batches, take note of those that end, and stop in time."""

import math
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import sqlalchemy as sa

from etazh.dispatch.backlog import Backlog
from etazh.dispatch.executors import Executor
from etazh.dispatch.tally import Tally
from etazh.dispatch.watch import Watch
from etazh.lanes.stopping import DEADLINE, Stop
from etazh.reporting import Reporter
from etazh.schedule.forecast import requests_for, usual_reply
from etazh.settings.remote import RemoteSettings
from etazh.sources.remote.limits import Limits
from etazh.sources.remote.records import GEOCODERS
from etazh.store import batches
from etazh.store.reply_times import record_replies
from etazh.store.runs import limit_run, save_queues
from etazh.store.source_state import SourceState, load_states

# A batch that kills its worker takes the worker's other batches with it. So after SUSPECT deaths a batch runs
# only while no other suspect does, and after FATAL it is set aside.
SUSPECT, FATAL = 2, 4
READY_SHARE = 2  # batches out for each thread, so that each finds its next one waiting even if all end at once
COMMIT_SECONDS = 0.4  # for the last batches to commit


@dataclass
class Out:
    """A batch that was handed out."""

    source: str
    keys: list[str]
    sent_at: float


@dataclass
class Dispatcher:
    engine: sa.Engine
    remote: RemoteSettings
    run: int
    backlog: Backlog
    executor: Executor
    limits: Mapping[str, Limits]
    lane_connections: int | None
    stop: Stop
    reporter: Reporter

    def __post_init__(self) -> None:
        self.tallies = {source: Tally(usual_reply(self.engine, source)) for source in self.backlog.waiting}
        self._out: dict[int, Out] = {}
        self._saved_at = self._recorded_at = time.monotonic()

    def turn(self, reserve: float, advance: Callable[[int], None]) -> str | None:
        """Work until nothing is left, or until `reserve` seconds before the deadline. Returns what stopped it."""
        available = self.stop.seconds_left - reserve - COMMIT_SECONDS
        ends = time.monotonic() + available
        winds_down = ends - min(self.remote.stop_grace, max(0, available) / 10)
        if math.isfinite(available):
            limit_run(self.engine, self.run, available, stopping=False)
        watch = Watch(self.backlog, self.remote.patience, self.reporter)
        self._save()
        left = len(self.backlog.open)
        while True:
            self._collect()
            states = load_states(self.engine)
            watch.look(states, winds_down - time.monotonic())
            self.backlog.catch_up(flush=not any(map(self._active, GEOCODERS)))
            advance(left - len(self.backlog.open))
            left = len(self.backlog.open)
            if not left or self.stop.requested or time.monotonic() >= winds_down:
                break
            self._hand_out(states)
            if time.monotonic() - self._saved_at > 1:
                self._save()
            self.executor.wait()
        cause = (self.stop.reason or DEADLINE) if left else None
        if cause:
            self._wind_down(cause, min(self.remote.stop_grace, ends - time.monotonic()))
            advance(left - len(self.backlog.open))
        self._save(final=True)
        return cause

    def _wind_down(self, cause: str, seconds: float) -> None:
        ends = time.monotonic() + seconds + COMMIT_SECONDS
        limit_run(self.engine, self.run, seconds, stopping=True)
        self.reporter.say(f"Stopping on {cause}: finishing the batches in hand")
        while self._out and time.monotonic() < ends:
            batches.withdraw(self.engine, self.run, ("queued", "lost"))
            self.executor.wait()
            self._collect()
        batches.withdraw(self.engine, self.run, ("queued", "lost", "working"))
        self._collect()
        self.backlog.catch_up(flush=True)

    def _collect(self) -> None:
        """Plan the next step for the batches that ended or vanished, and send lost ones again."""
        standing = batches.review(self.engine, self.run)
        over = [batch for batch in self._out if batch not in standing or standing[batch].state == "ended"]
        # An unknown batch comes of a commit that was retried although it had gone through.
        if spent := over + [batch for batch in standing if batch not in self._out]:
            batches.remove(self.engine, spent)
        keys = []
        for batch in over:
            out = self._out.pop(batch)
            keys += out.keys
            if batch in standing and (report := standing[batch].report):
                self.tallies[out.source].add(report)
                self.backlog.failed.update((key, out.source) for key in report.failed)
        self.backlog.plan(keys)
        self._recover({batch: standing[batch] for batch in self._out})

    def _recover(self, standing: Mapping[int, batches.Standing]) -> None:
        suspect_out = any(each.deaths >= SUSPECT and each.state != "lost" for each in standing.values())
        again = []
        for batch, (state, deaths, _) in standing.items():
            out = self._out[batch]
            if state == "lost" and deaths >= FATAL:
                reason = f"a batch was set aside after {deaths} workers died on it"
                batches.set_aside(self.engine, batch, out.source, out.keys, reason)
                self.reporter.warn(f"{out.source}: {reason}")
            elif state == "lost" and (deaths < SUSPECT or not suspect_out):
                suspect_out |= deaths >= SUSPECT
                again.append(batch)
        if again:
            batches.requeue(self.engine, again)
            self.reporter.warn(f"{len(again)} batches of a silent worker are handed out again")
        # The broker may have lost a message. A repeat does no harm.
        overdue = time.monotonic() - self.remote.lease / 3
        again += [
            batch for batch, each in standing.items() if each.state == "queued" and self._out[batch].sent_at < overdue
        ]
        if again and self.executor.threads():
            self._send(again)

    def _send(self, ids: list[int]) -> None:
        for batch in ids:
            self._out[batch].sent_at = time.monotonic()
        self.executor.send(ids)

    def _in_hand(self, source: str) -> int:
        return sum(out.source == source for out in self._out.values())

    def _active(self, source: str) -> bool:
        return bool(self.backlog.waiting.get(source) or self._in_hand(source))

    def _width(self, source: str, state: SourceState) -> float:
        """How many batches the source can use at once. Any more would only make a soft stop slower."""
        if state.pause or state.trouble == "down":
            return 0 if state.pause else 1
        rate, reply = self.limits[source].rate, self.tallies[source].reply_seconds
        by_rate = math.ceil(1.5 * rate * (reply + 0.05)) + 1 if rate else math.inf
        return min(by_rate, self.lane_connections or math.inf)

    def _hand_out(self, states: Mapping[str, SourceState]) -> None:
        threads, sources = self.executor.threads(), list(self.backlog.waiting)
        # The source that holds fewest threads picks first, so that a slow one cannot starve the others.
        for source in sorted(sources, key=self._in_hand):
            if not self.backlog.waiting[source]:
                continue
            width = self._width(source, states[source])
            paused = states[source].pause or states[source].trouble == "down"
            room = min(width - self._in_hand(source), math.ceil(threads * READY_SHARE) - len(self._out))
            earlier = any(map(self._active, sources[: sources.index(source)]))
            offered = self.backlog.take(source, int(room), self.remote.batch_size, partial=not earlier)
            limit = self.limits[source].connections
            handed = (
                batches.hand_out(self.engine, self.run, source, offered, limit, self.remote.lease) if offered else []
            )
            self.backlog.put_back(source, offered[len(handed) :])
            for questions, (batch, kept) in zip(offered, handed, strict=False):
                self.backlog.put_off(question.key for question in questions if question not in kept)
                if batch is not None:
                    self._out[batch] = Out(source, [question.key for question in kept], 0)
            self._send([batch for batch, _ in handed if batch is not None])
            self.tallies[source].pace = "pause" if paused else self._pace(source, threads)

    def _pace(self, source: str, threads: int) -> str:
        limits, reply = self.limits[source], self.tallies[source].reply_seconds
        # Each bound as the number of requests that it lets be under way at once.
        bounds = [
            (limits.rate * reply if limits.rate else math.inf, "rate"),
            (min(limits.connections or math.inf, self.lane_connections or math.inf), "connections"),
            (threads, self.executor.short_of),
        ]
        return min(bounds)[1]

    def _save(self, *, final: bool = False) -> None:
        """Publish the counts for `etazh status`, and once a minute the reply times."""
        self._saved_at, size, rows = time.monotonic(), self.remote.batch_size, {}
        recording = final or self._saved_at - self._recorded_at > 60
        for source, tally in self.tallies.items():
            waiting = len(self.backlog.waiting[source]) + len(self.backlog.shelved.get(source, ()))
            left = waiting + sum(len(out.keys) for out in self._out.values() if out.source == source)
            rows[source] = tally.summary() | {
                "rows_waiting": left,
                "requests_waiting": requests_for(source, left, size),
                "batches_waiting": math.ceil(waiting / size),
            }
            if recording:
                record_replies(self.engine, source, "run", tally.unrecorded)
                tally.unrecorded, self._recorded_at = [], self._saved_at
        save_queues(self.engine, self.run, rows)
