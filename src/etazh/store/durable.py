"""Database calls that outlast a dropped connection, and the clock that all machines share."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeVar

import sqlalchemy as sa

from etazh.errors import EtazhError
from etazh.store.database import writing

if TYPE_CHECKING:
    import polars as pl

    Keys = Sequence[str] | pl.Series

ATTEMPTS, FIRST_PAUSE, LONGEST_PAUSE = 10, 0.25, 15
CHUNK = 5_000  # values in one IN (...)
SERVER_CLOCK = sa.literal_column("date_part('epoch', statement_timestamp())", sa.Double)
Database = sa.Engine | sa.Connection
P = ParamSpec("P")
T = TypeVar("T")


class DatabaseLost(EtazhError):
    """The database stayed out of reach through every attempt."""


def is_outage(error: BaseException) -> bool:
    """Whether the same call may succeed on a new connection."""
    if isinstance(error, sa.exc.DBAPIError) and error.connection_invalidated:
        return True
    if name := getattr(getattr(error, "orig", None), "sqlite_errorname", None):
        return bool(name.startswith(("SQLITE_BUSY", "SQLITE_LOCKED", "SQLITE_PROTOCOL")))
    return isinstance(error, sa.exc.OperationalError | sa.exc.InterfaceError | sa.exc.TimeoutError)


def call_with_retries(call: Callable[[], T]) -> T:
    """Make a call that is safe to repeat, up to ten times."""
    import tenacity

    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_exception(is_outage),
        stop=tenacity.stop_after_attempt(ATTEMPTS),
        wait=tenacity.wait_exponential(FIRST_PAUSE, LONGEST_PAUSE) + tenacity.wait_random(0, FIRST_PAUSE),
    )
    try:
        return retrying(call)
    except tenacity.RetryError as error:
        cause = error.last_attempt.exception()
        reason = str(getattr(cause, "orig", cause)).splitlines()[0]
        raise DatabaseLost("store.database_lost", attempts=ATTEMPTS, reason=reason) from None


@contextmanager
def brief(engine: sa.Engine) -> Iterator[sa.Connection]:
    """A writing transaction that the server ends if its client falls silent, so that its locks hold nobody up."""
    with writing(engine) as connection:
        if engine.dialect.name == "postgresql":
            connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = '15s'")
        yield connection


@contextmanager
def single(engine: sa.Engine) -> Iterator[sa.Connection]:
    """A connection on which each statement commits by itself."""
    with engine.connect() as connection:
        # The SQLite engine already leaves transactions to `writing`.
        yield (
            connection
            if engine.dialect.name == "sqlite"
            else connection.execution_options(isolation_level="AUTOCOMMIT")
        )


def reading(engine: sa.Engine, work: Callable[[sa.Connection], T]) -> T:
    """Do `work` on the database as it is at one moment, whatever is committed meanwhile."""

    def attempt() -> T:
        with engine.connect() as connection:
            sqlite = engine.dialect.name == "sqlite"
            connection.exec_driver_sql(
                "BEGIN" if sqlite else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY"
            )
            return work(connection)

    return call_with_retries(attempt)


def transaction(work: Callable[Concatenate[sa.Connection, P], T]) -> Callable[Concatenate[Database, P], T]:
    """Turn a function of a connection into a retried transaction on an engine. Given a connection, it joins in."""
    return _durable(work, brief)


def statements(work: Callable[Concatenate[sa.Connection, P], T]) -> Callable[Concatenate[Database, P], T]:
    """Like `transaction`, for reads and for writes that need no lock between statements."""
    return _durable(work, single)


def _durable(
    work: Callable[Concatenate[sa.Connection, P], T], opened: Callable[[sa.Engine], Any]
) -> Callable[Concatenate[Database, P], T]:
    def call(database: Database, /, *arguments: P.args, **options: P.kwargs) -> T:
        if isinstance(database, sa.Connection):
            return work(database, *arguments, **options)

        def once() -> T:
            with opened(database) as connection:
                return work(connection, *arguments, **options)

        return call_with_retries(once)

    call.__doc__ = work.__doc__
    return call


def now(connection: sa.Connection) -> sa.ColumnElement[float]:
    """The present as an SQL expression. SQLite shares this machine's clock."""
    if connection.dialect.name == "sqlite":
        return sa.literal(time.time(), sa.Double)
    return SERVER_CLOCK


def read_clock(connection: sa.Connection) -> float:
    return connection.execute(sa.select(now(connection))).scalar_one()


def upsert(connection: sa.Connection, table: sa.Table, rows: Sequence[dict[str, Any]]) -> None:
    """Insert `rows`. Where a row's key is taken, the columns given are overwritten."""
    if not rows:
        return
    insert: Any
    if connection.dialect.name == "sqlite":
        from sqlalchemy.dialects import sqlite

        insert = sqlite.insert(table)
    else:
        from sqlalchemy.dialects import postgresql

        insert = postgresql.insert(table)
    changes = {name: insert.excluded[name] for name in rows[0]}
    connection.execute(insert.on_conflict_do_update(index_elements=list(table.primary_key), set_=changes), rows)


def chunks(values: Sequence[T]) -> Iterator[Sequence[T]]:
    return (values[start : start + CHUNK] for start in range(0, len(values), CHUNK))


def rows_with_keys(
    connection: sa.Connection, query: sa.Select[*tuple[Any, ...]], key: sa.Column[str], keys: "Keys"
) -> Iterator[sa.Row[*tuple[Any, ...]]]:
    """The query's rows that have one of `keys`. The cost follows the table or the keys, whichever is smaller."""
    enough = sa.select(key).limit(len(keys)).subquery()
    stored = connection.execute(sa.select(sa.func.count()).select_from(enough)).scalar_one()
    if not stored:
        return
    wanted = set(keys)
    if stored < len(keys):
        yield from (row for row in connection.execute(query) if getattr(row, key.name) in wanted)
    else:
        for chunk in chunks(list(wanted - {None})):
            yield from connection.execute(query.where(key.in_(chunk)))
