"""Batches: handed out by a run, claimed under a lease, and done only once their answers are committed."""

from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

import sqlalchemy as sa

from etazh.sources.remote.records import Answer, Point, Question
from etazh.store.answers import save_answers, save_failures
from etazh.store.durable import chunks, now, read_clock, statements, transaction
from etazh.store.remote_tables import answers, batches, queues, runs, sources
from etazh.store.runs import is_alive

TURN_KEPT = 3  # seconds for which a lane that was denied a connection keeps its place in line


@dataclass
class Report:
    """How a batch went. Questions that are neither answered nor failed go back in line."""

    answered: int = 0
    failed: list[str] = field(default_factory=list)
    reply_seconds: list[float] = field(default_factory=list)
    errors: dict[str, int] = field(default_factory=dict)
    last_error: str | None = None


class Claim(NamedTuple):
    run: int
    source: str
    questions: list[Question]
    seconds_left: float | None


class Standing(NamedTuple):
    state: str
    deaths: int
    report: Report | None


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
        ((batches.c.state == "working") & (batches.c.lease_until > present))
        | (batches.c.state.in_(("queued", "lost")) & batches.c.run.in_(live))
    )
    if connections is not None:
        room = _room(connection, run, source, connections, in_hand, present)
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
        row = {"run": run, "source": source, "state": "queued", "questions": list(map(asdict, questions))}
        handed.append(
            (connection.scalar(batches.insert().returning(batches.c.id), row) if questions else None, questions)
        )
    return handed


def _room(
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
    free = (batches.c.state == "queued") | (batches.c.token == token)
    row = connection.execute(
        batches.update()
        .where(batches.c.id == batch, free, batches.c.run.in_(wanted))
        .values(state="working", token=token, lease_until=present + lease)
        .returning(batches.c.run, batches.c.source, batches.c.questions)
    ).first()
    if row is None:
        return None
    left = connection.scalar(sa.select(runs.c.stop_at - now(connection)).where(runs.c.id == row.run))
    return Claim(row.run, row.source, list(map(_question, row.questions)), left)


def _question(fields: dict[str, Any]) -> Question:
    point = fields.pop("point")
    return Question(**fields, point=point and Point(**point))


@statements
def renew(connection: sa.Connection, tokens: Collection[str], lease: float) -> dict[str, tuple[float | None, bool]]:
    """Extend leases. Gives, for each claim that still holds, its run's seconds left and whether it is stopping."""
    mine = batches.c.token.in_(tokens) & (batches.c.state == "working")
    connection.execute(batches.update().where(mine).values(lease_until=now(connection) + lease))
    orders = sa.select(batches.c.token, runs.c.stop_at - now(connection), runs.c.stopping)
    return {
        token: (left, stopping)
        for token, left, stopping in connection.execute(orders.where(mine, runs.c.id == batches.c.run))
    }


@transaction
def commit(
    connection: sa.Connection,
    token: str,
    source: str,
    answered: Sequence[tuple[Question, Answer]],
    errors: dict[str, str],
    report: Report,
) -> None:
    """End a batch together with its answers. A claim that has passed to another changes nothing."""
    mine = batches.update().where(batches.c.token == token, batches.c.state == "working")
    if connection.execute(mine.values(state="ended", report=asdict(report))).rowcount:
        save_answers(connection, source, answered)
        save_failures(connection, source, errors)


@statements
def review(connection: sa.Connection, run: int) -> dict[int, Standing]:
    """Where each of the run's batches stands. Those whose lease has run out become `lost`."""
    expired = (batches.c.run == run) & (batches.c.state == "working") & (batches.c.lease_until < now(connection))
    query = sa.select(*batches.c["id", "state", "deaths", "report"], expired.label("expired")).where(
        batches.c.run == run
    )
    rows = connection.execute(query).all()
    if any(row.expired for row in rows):
        connection.execute(
            batches.update().where(expired).values(state="lost", token=None, deaths=batches.c.deaths + 1)
        )
        rows = connection.execute(query).all()
    return {row.id: Standing(row.state, row.deaths, row.report and Report(**row.report)) for row in rows}


@statements
def requeue(connection: sa.Connection, ids: Collection[int]) -> None:
    connection.execute(batches.update().where(batches.c.id.in_(ids), batches.c.state == "lost").values(state="queued"))


@transaction
def set_aside(connection: sa.Connection, batch: int, source: str, keys: list[str], reason: str) -> None:
    """End a lost batch with all its questions failed."""
    report = Report(failed=keys, errors={"worker died": 1}, last_error=reason)
    connection.execute(batches.update().where(batches.c.id == batch).values(state="ended", report=asdict(report)))
    save_failures(connection, source, dict.fromkeys(keys, reason))


@statements
def remove(connection: sa.Connection, ids: Collection[int]) -> None:
    connection.execute(batches.delete().where(batches.c.id.in_(ids)))


@statements
def withdraw(connection: sa.Connection, run: int, states: Sequence[str]) -> None:
    connection.execute(batches.delete().where(batches.c.run == run, batches.c.state.in_(states)))


@statements
def any_queued(connection: sa.Connection, lease: float) -> bool:
    """Whether a live cluster run has a batch that no worker has taken."""
    feeding = sa.select(runs.c.id).where(runs.c.cluster, is_alive(connection, lease))
    waiting = sa.select(batches.c.id).where(batches.c.state == "queued", batches.c.run.in_(feeding))
    return connection.scalar(waiting.limit(1)) is not None
