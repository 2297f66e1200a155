"""The dispatcher: hand out a bounded number of batches, take note of those that end, and stop in time."""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Protocol

import sqlalchemy as sa

from etazh.dispatch.backlog import Backlog
from etazh.dispatch.progress import QueueProgress, seconds_left
from etazh.lanes.stopping import DEADLINE, Stop
from etazh.messages import Message, decode_note, encode_note
from etazh.reporting import RemoteProgress, Reporter
from etazh.settings.durations import duration
from etazh.settings.remote import RemoteSettings
from etazh.sources.remote.faults import Fault, FaultKind
from etazh.sources.remote.limits import Limits
from etazh.sources.remote.protocol import remote_source
from etazh.store import batches
from etazh.store.answers import save_failures
from etazh.store.batches import StoredBatch
from etazh.store.durable import transaction
from etazh.store.remote_tables import BatchState
from etazh.store.reply_times import record_replies, usual_reply_seconds
from etazh.store.runs import Pace, limit_run, save_queues
from etazh.store.source_state import FLOORS_TRIAL, SourceState, Trouble, load_states

# A batch that kills its worker takes the worker's other batches with it. So after SUSPECT deaths a batch runs
# only while no other suspect does, and after FATAL it is set aside.
SUSPECT, FATAL = 2, 4
BATCHES_A_THREAD = 2  # so that each thread finds its next one waiting even if all end at once
COMMIT_SECONDS = 0.4  # for the last batches to commit
PUBLISH_SECONDS, RECORD_SECONDS = 1, 60  # between saves of the counts, and of the reply times


class Executor(Protocol):
    """Works the batches that the dispatcher hands out: on this process's threads, or on a cluster."""

    pace_when_busy: Pace

    def running(self) -> AbstractContextManager[None]: ...

    def threads(self) -> int:
        """How many batches can be worked at once."""

    def send(self, batches: Sequence[int]) -> None:
        """Have batches worked. A message may be lost or repeated."""

    def wait(self) -> None:
        """Let a moment pass, or less if a batch is known to have ended."""


@dataclass
class SentBatch:
    source: str
    keys: list[str]
    sent_at: float = 0


@dataclass
class Dispatcher:
    engine: sa.Engine
    remote: RemoteSettings
    run_id: int
    backlog: Backlog
    executor: Executor
    limits: Mapping[str, Limits]
    lane_connections: int | None
    stop: Stop
    reporter: Reporter

    def __post_init__(self) -> None:
        self._queues = {
            source: QueueProgress(source, usual_reply_seconds(self.engine, source), self.reporter)
            for source in self.backlog.waiting
        }
        self._sent: dict[int, SentBatch] = {}
        self._total = self._open = len(self.backlog.open)
        self._published_at = self._recorded_at = time.monotonic()

    def run(self, reserve: float) -> Message | None:
        """Work until nothing is left, or until `reserve` seconds before the deadline. Returns what stopped it."""
        with self.executor.running(), self.reporter.task(Message("dispatch.asking"), self._total) as advance:
            cause = self._dispatch(self.stop.seconds_left - reserve - COMMIT_SECONDS, advance)
            self._publish(final=True)
        self._record_failures()
        return cause

    def _dispatch(self, seconds: float, advance: Callable[[int], None]) -> Message | None:
        ends = time.monotonic() + seconds
        winds_down = ends - min(self.remote.stop_grace, max(0, seconds) / 10)
        if math.isfinite(seconds):
            limit_run(self.engine, self.run_id, seconds, stopping=False)
        self._publish()
        while True:
            self._collect()
            states = load_states(self.engine)
            for source in self._queues.keys() - self.backlog.dropped.keys():
                self._react_to_state(source, states[source], winds_down - time.monotonic())
            self.backlog.catch_up(flush=not any(map(self._has_work, self.backlog.chain.geocoders)))
            advance(self._newly_closed())
            if not self.backlog.open:
                return None
            if self.stop.requested or time.monotonic() >= winds_down:
                break
            self._hand_out(states)
            if time.monotonic() - self._published_at > PUBLISH_SECONDS:
                self._publish()
            self.executor.wait()
        cause = self.stop.reason or DEADLINE
        self._wind_down(cause, min(self.remote.stop_grace, ends - time.monotonic()))
        advance(self._newly_closed())
        return cause

    def _newly_closed(self) -> int:
        before, self._open = self._open, len(self.backlog.open)
        return before - self._open

    def _wind_down(self, cause: Message, seconds: float) -> None:
        ends = time.monotonic() + seconds + COMMIT_SECONDS
        limit_run(self.engine, self.run_id, seconds, stopping=True)
        self.reporter.say(Message("dispatch.stopping", cause=cause))
        while self._sent and time.monotonic() < ends:
            batches.withdraw(self.engine, self.run_id, (BatchState.QUEUED, BatchState.LOST))
            self.executor.wait()
            self._collect()
        batches.withdraw(self.engine, self.run_id, (BatchState.QUEUED, BatchState.LOST, BatchState.WORKING))
        self._collect()
        self.backlog.catch_up(flush=True)

    def _collect(self) -> None:
        """Plan the next step for the batches that ended or vanished, and send lost ones again."""
        stored = batches.review(self.engine, self.run_id)
        over = [batch for batch in self._sent if batch not in stored or stored[batch].state == BatchState.ENDED]
        # An unknown batch comes of a commit that was retried although it had gone through.
        if spent := over + [batch for batch in stored if batch not in self._sent]:
            batches.remove(self.engine, spent)
        keys = []
        for batch in over:
            sent = self._sent.pop(batch)
            keys += sent.keys
            if batch in stored and (report := stored[batch].report):
                self._queues[sent.source].add(report)
                self.backlog.failed.update((key, sent.source) for key in report.failed)
        self.backlog.plan(keys)
        self._recover({batch: stored[batch] for batch in self._sent})

    def _recover(self, stored: Mapping[int, StoredBatch]) -> None:
        suspect_out = any(each.deaths >= SUSPECT and each.state != BatchState.LOST for each in stored.values())
        again = []
        for batch, (state, deaths, _) in stored.items():
            sent = self._sent[batch]
            if state == BatchState.LOST and deaths >= FATAL:
                fault = Fault(FaultKind.WORKER_DIED, Message("dispatch.set_aside", count=deaths))
                batches.set_aside(self.engine, batch, sent.source, sent.keys, fault)
                self.reporter.warn(Message("common.about", subject=sent.source, message=fault.message))
            elif state == BatchState.LOST and (deaths < SUSPECT or not suspect_out):
                suspect_out |= deaths >= SUSPECT
                again.append(batch)
        if again:
            batches.requeue(self.engine, again)
            self.reporter.warn(Message("dispatch.handed_out_again", count=len(again)))
        # The broker may have lost a message. A repeat does no harm.
        overdue = time.monotonic() - self.remote.lease / 3
        queued = (batch for batch, each in stored.items() if each.state == BatchState.QUEUED)
        again += [batch for batch in queued if self._sent[batch].sent_at < overdue]
        if again and self.executor.threads():
            self._send(again)

    def _react_to_state(self, source: str, state: SourceState, time_left: float) -> None:
        backlog, queue = self.backlog, self._queues[source]
        if state.floorless and source not in backlog.chain.floorless:
            self.reporter.warn(Message("dispatch.floorless", source=source, buildings=FLOORS_TRIAL))
            backlog.mark_floorless(source)
        if backlog.waiting[source] and (reason := self._reason_to_drop(source, state, time_left)):
            queue.trouble = Message("dispatch.source_dropped", source=source, reason=reason)
            self.reporter.warn(queue.trouble)
            backlog.drop_source(source)
        else:
            queue.tell_of_trouble(state)

    def _reason_to_drop(self, source: str, state: SourceState, time_left: float) -> Message | None:
        if state.trouble == Trouble.REFUSED:
            return state.message
        if state.trouble == Trouble.SPENT:
            return Message("dispatch.pending_until_renewed", reason=state.message)
        if not state.pause or state.trouble_since is None:
            return None
        lasts = state.paused_until - state.trouble_since
        # A run with a deadline can afford to wait, unless another geocoder could take the rows meanwhile.
        may_wait = math.isfinite(time_left) and source not in self.backlog.chain.geocoders[:-1]
        outlasts_run = state.trouble == Trouble.THROTTLED and state.pause > time_left
        if outlasts_run or (lasts > self.remote.patience and not may_wait):
            return Message("dispatch.out_of_patience", duration=duration(lasts), error=state.message)
        return None

    def _send(self, ids: list[int]) -> None:
        for batch in ids:
            self._sent[batch].sent_at = time.monotonic()
        self.executor.send(ids)

    def _batches_out(self, source: str) -> int:
        return sum(sent.source == source for sent in self._sent.values())

    def _has_work(self, source: str) -> bool:
        return bool(self.backlog.waiting[source] or self._batches_out(source))

    def _most_batches(self, source: str, state: SourceState) -> float:
        """How many batches the source can use at once. Any more would only make a soft stop slower."""
        if state.pause or state.trouble == Trouble.DOWN:
            return 0 if state.pause else 1
        rate, reply = self.limits[source].rate, self._queues[source].reply_seconds
        by_rate = math.ceil(1.5 * rate * (reply + 0.05)) + 1 if rate else math.inf
        return min(by_rate, self.lane_connections or math.inf)

    def _hand_out(self, states: Mapping[str, SourceState]) -> None:
        threads, sources = self.executor.threads(), list(self.backlog.waiting)
        # The source that holds fewest threads picks first, so that a slow one cannot starve the others.
        for source in sorted(sources, key=self._batches_out):
            if not self.backlog.waiting[source]:
                continue
            state = states[source]
            room = min(
                self._most_batches(source, state) - self._batches_out(source),
                threads * BATCHES_A_THREAD - len(self._sent),
            )
            more_may_come = any(map(self._has_work, sources[: sources.index(source)]))
            self._offer(source, int(room), partial=not more_may_come)
            paused = state.pause or state.trouble == Trouble.DOWN
            self._queues[source].pace = Pace.PAUSE if paused else self._pace(source, threads)

    def _offer(self, source: str, count: int, *, partial: bool) -> None:
        """Send up to `count` batches, as far as other lanes leave connections and questions to this one."""
        if not (offered := self.backlog.take(source, count, self.remote.batch_size, partial=partial)):
            return
        connections = self.limits[source].connections
        handed = batches.hand_out(self.engine, self.run_id, source, offered, connections, self.remote.lease)
        self.backlog.put_back(source, offered[len(handed) :])
        for questions, (batch, kept) in zip(offered, handed, strict=False):
            self.backlog.put_off(question.key for question in questions if question not in kept)
            if batch is not None:
                self._sent[batch] = SentBatch(source, [question.key for question in kept])
        self._send([batch for batch, _ in handed if batch is not None])

    def _pace(self, source: str, threads: int) -> Pace:
        limits, reply = self.limits[source], self._queues[source].reply_seconds
        # Each bound as the number of requests that it lets be under way at once.
        bounds = [
            (limits.rate * reply if limits.rate else math.inf, Pace.RATE),
            (min(limits.connections or math.inf, self.lane_connections or math.inf), Pace.CONNECTIONS),
            (threads, self.executor.pace_when_busy),
        ]
        return min(bounds)[1]

    def _publish(self, *, final: bool = False) -> None:
        """Save the counts for `etazh status`, report them, and now and then record the reply times."""
        self._published_at = time.monotonic()
        rows = {source: queue.columns() | self._work_left(source) for source, queue in self._queues.items()}
        save_queues(self.engine, self.run_id, rows)
        active = [rows[source] for source in rows if self._has_work(source)]
        times = (seconds_left(row["rows_waiting"], row["rows_per_second"]) for row in active)
        unanswered = len(self.backlog.unanswered)
        self.reporter.remote_progress(
            RemoteProgress(
                answered=self._total - len(self.backlog.open) - unanswered,
                unanswered=unanswered,
                waiting=len(self.backlog.open),
                seconds_left=max(filter(None, times), default=None),
                troubles=[queue.trouble for queue in self._queues.values() if queue.trouble],
            )
        )
        if final or self._published_at - self._recorded_at > RECORD_SECONDS:
            self._recorded_at = self._published_at
            for source, queue in self._queues.items():
                record_replies(self.engine, source, "run", queue.unrecorded_replies)
                queue.unrecorded_replies = []

    def _work_left(self, source: str) -> dict[str, int]:
        size = self.remote.batch_size
        unsent = len(self.backlog.waiting[source]) + len(self.backlog.dropped.get(source, ()))
        left = unsent + sum(len(sent.keys) for sent in self._sent.values() if sent.source == source)
        return {
            "rows_waiting": left,
            "requests_waiting": remote_source(source).requests_for(left, size),
            "batches_waiting": math.ceil(unsent / size),
        }

    def _record_failures(self) -> None:
        """A refusal is kept with each address that it left unanswered, since the next run of any list lifts it."""
        states = load_states(self.engine)
        for source, queue in self._queues.items():
            if failed := queue.counts["rows_failed"]:
                errors = decode_note(queue.last_error)
                self.reporter.warn(Message("dispatch.addresses_failed", source=source, count=failed, errors=errors))
            if states[source].trouble == Trouble.REFUSED and (refusal := encode_note(states[source].message)):
                keys = self.backlog.dropped.get(source, ())
                transaction(save_failures)(self.engine, source, dict.fromkeys(keys, refusal))
