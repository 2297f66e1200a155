"""A source's rate slots, budget and health: one row that every thread, process and machine goes by."""

import time
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from enum import StrEnum
from functools import cache
from typing import Any

import sqlalchemy as sa

from etazh.messages import Message, decode_note, encode_note
from etazh.settings.remote import Budget, Period
from etazh.sources.remote.limits import Limits
from etazh.store.durable import SERVER_CLOCK, now, statements, upsert
from etazh.store.remote_tables import sources

FLOORS_TRIAL = 50  # buildings without floors that show a key to lack them


class Trouble(StrEnum):
    SILENT = "silent"  # a request timed out and nothing else was answered meanwhile; the source is still asked
    THROTTLED = "throttled"  # it asked for a pause
    DOWN = "down"  # a test question failed too, so it gets only those
    SPENT = "spent"  # a budget ran out
    REFUSED = "refused"  # it takes nothing until the next run


@dataclass(frozen=True)
class SourceState:
    limits: Limits
    now: float
    paused_until: float
    trouble: Trouble | None
    trouble_since: float | None
    message: Message | None
    used: dict[Period, int]
    bytes_today: int
    buildings_seen: int
    floors_seen: int

    @property
    def pause(self) -> float:
        """Seconds for which nobody may ask."""
        return max(0, self.paused_until - self.now)

    @property
    def floorless(self) -> bool:
        return self.buildings_seen >= FLOORS_TRIAL and not self.floors_seen

    def spent_budget(self, limits: Limits) -> Message | None:
        if limits.bytes_a_day and self.bytes_today >= limits.bytes_a_day:
            return Message("dispatch.megabytes_a_day", megabytes=limits.bytes_a_day // 10**6)
        spent = (Budget(most, period) for period, most in limits.budgets.items() if self.used[period] >= most)
        return next((budget.description for budget in spent), None)


def _today() -> int:
    return int(datetime.now(UTC).strftime("%Y%m%d"))


def read_states(connection: sa.Connection) -> dict[str, SourceState]:
    day = _today()
    return {
        row.source: SourceState(
            Limits(**row.limits or {}),
            row.now,
            row.paused_until,
            row.trouble and Trouble(row.trouble),
            row.trouble_since,
            next(iter(decode_note(row.message)), None),
            {
                "day": row.used_day if row.day >= day else 0,
                "month": row.used_month if row.month >= day // 100 else 0,
                "total": row.used_total,
            },
            row.bytes_day if row.day >= day else 0,
            row.buildings_seen,
            row.floors_seen,
        )
        for row in connection.execute(sa.select(sources, now(connection).label("now")))
    }


load_states = statements(read_states)


def _change(source: str) -> sa.Update:
    return sources.update().where(sources.c.source == source)


def _later(first: Any, second: Any) -> sa.ColumnElement[Any]:
    return sa.case((first > second, first), else_=second)


@statements
def ensure_row(connection: sa.Connection, source: str) -> None:
    """Make sure that the source has its row."""
    upsert(connection, sources, [{"source": source}])


@statements
def reopen(connection: sa.Connection, source: str, limits: Limits) -> None:
    """Publish a new run's limits and give the source a new chance. A pause that it asked for still holds."""
    upsert(connection, sources, [{"source": source, "limits": asdict(limits)}])
    throttled = sources.c.trouble == Trouble.THROTTLED
    connection.execute(
        _change(source).values(
            paused_until=sa.case((throttled, sources.c.paused_until), else_=0),
            trouble=sa.case((throttled, sources.c.trouble)),
            trouble_since=sa.case((throttled, now(connection))),
        )
    )


@statements
def reserve(
    connection: sa.Connection, source: str, interval: float, lead: float, budgets: dict[Period, int]
) -> tuple[float, float] | None:
    """Take the next slot, at least `lead` from now, and charge one request to `budgets`.

    Returns the slot's time and the present, or None if the source is paused, refused or out of budget.
    It is one statement, so a client that vanishes holds no lock.
    """
    day = _today()
    values = {"name": source, "gap": interval, "lead": lead, "today": day, "this_month": day // 100, "now": time.time()}
    values |= {f"most_{period}": most for period, most in budgets.items()}
    row = connection.execute(_reservation(connection.dialect.name, tuple(budgets)), values).first()
    return None if row is None else (row[0] - interval, row[1])


@cache
def _reservation(dialect: str, periods: tuple[Period, ...]) -> sa.Executable:
    """Built once, since building it costs more than running it."""
    present = sa.bindparam("now", type_=sa.Double) if dialect == "sqlite" else SERVER_CLOCK
    day, month, column = (
        sa.bindparam("today", type_=sa.Integer),
        sa.bindparam("this_month", type_=sa.Integer),
        sources.c,
    )
    change = sources.update().where(
        column.source == sa.bindparam("name"),
        column.paused_until <= present,
        column.trouble.is_distinct_from(Trouble.REFUSED),
    )
    if periods:
        used: dict[Period, Any] = {
            "day": sa.case((column.day < day, 0), else_=column.used_day),
            "month": sa.case((column.month < month, 0), else_=column.used_month),
            "total": column.used_total,
        }
        change = change.where(
            *(used[period] < sa.bindparam(f"most_{period}", type_=sa.BigInteger) for period in periods)
        ).values(
            day=_later(column.day, day),
            month=_later(column.month, month),
            bytes_day=sa.case((column.day < day, 0), else_=column.bytes_day),
            **{f"used_{period}": count + 1 for period, count in used.items()},
        )
    next_slot = _later(column.next_slot, present + sa.bindparam("lead")) + sa.bindparam("gap")
    return change.values(next_slot=next_slot).returning(column.next_slot, present)


@statements
def refund(connection: sa.Connection, source: str) -> None:
    """Take back the charge for a request that was not sent."""
    counts = sources.c["used_day", "used_month", "used_total"]
    connection.execute(_change(source).values({count: _later(count - 1, 0) for count in counts}))


@statements
def report_trouble(
    connection: sa.Connection, source: str, trouble: Trouble, message: Message, pause: float = 0
) -> None:
    """Hold everybody back for `pause` seconds; `refused` holds them until the next run."""
    present = now(connection)
    connection.execute(
        _change(source)
        .where(sources.c.trouble.is_distinct_from(Trouble.REFUSED))
        .values(
            trouble=trouble,
            message=encode_note(message),
            trouble_since=sa.func.coalesce(sources.c.trouble_since, present),
            paused_until=_later(sources.c.paused_until, present + pause),
        )
    )


@statements
def report_recovery(connection: sa.Connection, source: str) -> None:
    """A reply that was under way when a pause began does not end that pause."""
    over = sources.c.trouble != Trouble.REFUSED, sources.c.paused_until <= now(connection)
    connection.execute(_change(source).where(*over).values(trouble=None, trouble_since=None, message=None))


@statements
def add_counts(connection: sa.Connection, /, source: str, **counts: int) -> None:
    connection.execute(_change(source).values({name: sources.c[name] + count for name, count in counts.items()}))
