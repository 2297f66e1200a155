"""Batches: handed out by a run, claimed under a lease, and done only once their answers are committed."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

import sqlalchemy as sa

from etazh.messages import encode_note
from etazh.model.fields import Answer
from etazh.sources.remote.faults import Fault
from etazh.sources.remote.protocol import Point, Question
from etazh.store.answers import save_answers, save_failures
from etazh.store.durable import chunks, now, read_clock, statements, transaction
from etazh.store.remote_tables import BatchState, answers, batches, queues, runs, sources
from etazh.store.runs import is_alive

TURN_KEPT = 3  # seconds for which a lane that was denied a connection keeps its place in line


@dataclass(frozen=True)
class BatchReport:
    """What the run learns of a batch that has ended."""

    answered: int
    failed: list[str]
    reply_seconds: list[float]
    errors: dict[str, int]
    last_error: str | None


@dataclass
class BatchResult:
    """What a batch has yielded so far. Questions that are neither answered nor failed go back in line."""

    answers: list[tuple[Question, Answer]] = field(default_factory=list)
    failures: dict[str, str] = field(default_factory=dict)  # an encoded note, by key
    reply_seconds: list[float] = field(default_factory=list)
    errors: dict[str, int] = field(default_factory=dict)
    last_error: str | None = None

    def count(self, fault: Fault) -> None:
        self.errors[fault.kind] = self.errors.get(fault.kind, 0) + 1
        self.last_error = encode_note(fault.message)

    def fail(self, keys: Iterable[str], fault: Fault) -> None:
        self.failures |= dict.fromkeys(keys, encode_note(fault.message) or "")

    def report(self) -> BatchReport:
        return BatchReport(len(self.answers), list(self.failures), self.reply_seconds, self.errors, self.last_error)


class Claim(NamedTuple):
    run: int
    source: str
    questions: list[Question]
    seconds_left: float | None


class StoredBatch(NamedTuple):
    state: str
    deaths: int
    report: BatchReport | None


@transaction
def hand_out(
    connection: sa.Connection,
    run: int,
    source: str,
    offered: Sequence[Sequence[Question]],
    connections: int | None,
    lease: float,
) -> list[tuple[int | None, list[Question]]]:
    """Queue as many of the offered batches as the source's connection limit allows, each with its id.

    Questions that another lane has in hand or has just answered are left out, so no row is asked twice.
    """
    connection.execute(sa.select(sources.c.source).where(sources.c.source == source).with_for_update())
    present = read_clock(connection)
    live = sa.select(runs.c.id).where(is_alive(connection, lease))
    in_hand = (batches.c.source == source) & (
        ((batches.c.state == BatchState.WORKING) & (batches.c.lease_until > present))
        | (batches.c.state.in_((BatchState.QUEUED, BatchState.LOST)) & batches.c.run.in_(live))
    )
    if connections is not None:
        room = _free_connections(connection, run, source, connections, in_hand, present)
        turn = {"denied_at": present if room < len(offered) else 0} | ({"served_at": present} if room else {})
        connection.execute(queues.update().where(queues.c.run == run, queues.c.source == source).values(turn))
        offered = offered[:room]
    # In this order: a batch that is committed between the two reads shows in the second.
    others = connection.scalars(sa.select(batches.c.questions).where(in_hand, batches.c.run != run))
    taken = {question["key"] for questions in others for question in questions}
    asked = {question.key: question.point and question.point.via for batch in offered for question in batch}
    for keys in chunks(list(asked)):
        fresh = sa.select(answers.c.key, answers.c.via).where(answers.c.source == source, ~answers.c.stale)
        taken.update(key for key, via in connection.execute(fresh.where(answers.c.key.in_(keys))) if via == asked[key])

    handed: list[tuple[int | None, list[Question]]] = []
    for batch in offered:
        questions = [question for question in batch if question.key not in taken]
        row = {"run": run, "source": source, "state": BatchState.QUEUED, "questions": list(map(asdict, questions))}
        handed.append(
            (connection.scalar(batches.insert().returning(batches.c.id), row) if questions else None, questions)
        )
    return handed


def _free_connections(
    connection: sa.Connection, run: int, source: str, limit: int, in_hand: sa.ColumnElement[bool], present: float
) -> int:
    """Free connections. Where lanes compete, the one that holds fewest, or else has waited longest, goes first."""
    counted = connection.execute(sa.select(batches.c.run, sa.func.count()).where(in_hand).group_by(batches.c.run))
    held = dict(counted.all())
    free = max(0, limit - sum(held.values()))
    in_line = (queues.c.source == source) & ((queues.c.run == run) | (queues.c.denied_at > present - TURN_KEPT))
    line = connection.execute(sa.select(queues.c.run, queues.c.served_at).where(in_line))
    ranks = {waiting: (held.get(waiting, 0), served_at) for waiting, served_at in line}
    if len(ranks) < 2:
        return free
    return min(free, 1) if ranks[run] == min(ranks.values()) else 0


@statements
def claim(connection: sa.Connection, batch: int, token: str, lease: float) -> Claim | None:
    """Take a queued batch. None if it is taken or gone, or its run is over: the message was a repeat."""
    present = now(connection)
    in_time = runs.c.stop_at.is_(None) | (runs.c.stop_at > present)
    wanted = sa.select(runs.c.id).where(is_alive(connection, lease), ~runs.c.stopping, in_time)
    free = (batches.c.state == BatchState.QUEUED) | (batches.c.token == token)
    row = connection.execute(
        batches.update()
        .where(batches.c.id == batch, free, batches.c.run.in_(wanted))
        .values(state=BatchState.WORKING, token=token, lease_until=present + lease)
        .returning(batches.c.run, batches.c.source, batches.c.questions)
    ).first()
    if row is None:
        return None
    left = connection.scalar(sa.select(runs.c.stop_at - now(connection)).where(runs.c.id == row.run))
    return Claim(row.run, row.source, list(map(_read_question, row.questions)), left)


def _read_question(fields: dict[str, Any]) -> Question:
    point = fields.pop("point")
    return Question(**fields, point=point and Point(**point))


@statements
def renew(connection: sa.Connection, tokens: Collection[str], lease: float) -> dict[str, tuple[float | None, bool]]:
    """Extend leases. Gives, for each claim that still holds, its run's seconds left and whether it is stopping."""
    mine = batches.c.token.in_(tokens) & (batches.c.state == BatchState.WORKING)
    connection.execute(batches.update().where(mine).values(lease_until=now(connection) + lease))
    orders = sa.select(batches.c.token, runs.c.stop_at - now(connection), runs.c.stopping)
    return {
        token: (left, stopping)
        for token, left, stopping in connection.execute(orders.where(mine, runs.c.id == batches.c.run))
    }


@transaction
def commit(connection: sa.Connection, token: str, source: str, result: BatchResult) -> None:
    """End a batch together with its answers. A claim that has passed to another changes nothing."""
    _end(connection, (batches.c.token == token) & (batches.c.state == BatchState.WORKING), source, result)


def _end(connection: sa.Connection, which: sa.ColumnElement[bool], source: str, result: BatchResult) -> None:
    ending = batches.update().where(which).values(state=BatchState.ENDED, report=asdict(result.report()))
    if connection.execute(ending).rowcount:
        save_answers(connection, source, result.answers)
        save_failures(connection, source, result.failures)


@statements
def review(connection: sa.Connection, run: int) -> dict[int, StoredBatch]:
    """Where each of the run's batches stands. Those whose lease has run out become `lost`."""
    expired = (
        (batches.c.run == run) & (batches.c.state == BatchState.WORKING) & (batches.c.lease_until < now(connection))
    )
    query = sa.select(*batches.c["id", "state", "deaths", "report"], expired.label("expired")).where(
        batches.c.run == run
    )
    rows = connection.execute(query).all()
    if any(row.expired for row in rows):
        connection.execute(
            batches.update().where(expired).values(state=BatchState.LOST, token=None, deaths=batches.c.deaths + 1)
        )
        rows = connection.execute(query).all()
    return {row.id: StoredBatch(row.state, row.deaths, row.report and BatchReport(**row.report)) for row in rows}


@statements
def requeue(connection: sa.Connection, ids: Collection[int]) -> None:
    connection.execute(
        batches.update()
        .where(batches.c.id.in_(ids), batches.c.state == BatchState.LOST)
        .values(state=BatchState.QUEUED)
    )


@transaction
def set_aside(connection: sa.Connection, batch: int, source: str, keys: list[str], fault: Fault) -> None:
    """End a lost batch with all its questions failed."""
    result = BatchResult()
    result.count(fault)
    result.fail(keys, fault)
    _end(connection, batches.c.id == batch, source, result)


@statements
def remove(connection: sa.Connection, ids: Collection[int]) -> None:
    connection.execute(batches.delete().where(batches.c.id.in_(ids)))


@statements
def withdraw(connection: sa.Connection, run: int, states: Sequence[BatchState]) -> None:
    connection.execute(batches.delete().where(batches.c.run == run, batches.c.state.in_(states)))


@statements
def any_queued(connection: sa.Connection, lease: float) -> bool:
    """Whether a live cluster run has a batch that no worker has taken."""
    feeding = sa.select(runs.c.id).where(runs.c.cluster, is_alive(connection, lease))
    waiting = sa.select(batches.c.id).where(batches.c.state == BatchState.QUEUED, batches.c.run.in_(feeding))
    return connection.scalar(waiting.limit(1)) is not None
