"""One run at a time in each lane, and the record of how it ended."""

import hashlib
import math
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Protocol

import sqlalchemy as sa
from filelock import FileLock, Timeout

from etazh.errors import EtazhError, Locked, WorkLeft
from etazh.lanes.stopping import DEADLINE, Stop
from etazh.lanes.windows import local_time
from etazh.messages import Message, decode_note
from etazh.settings import Settings
from etazh.store.durable import call_with_retries, single
from etazh.store.runs import RunOutcome, begin_run, end_run, lane_holder, touch_run
from etazh.threads import repeating

# With these the server notices that the holder's machine is gone: in half a minute, or in two through a pooler.
HOLDER_TIMEOUTS = {
    "tcp_keepalives_idle": "10s",
    "tcp_keepalives_interval": "5s",
    "tcp_keepalives_count": "3",
    "idle_in_transaction_session_timeout": "2min",
}


@dataclass
class LaneRun:
    """A run that holds its lane. Set `outcome` and `message` before the lock's block ends."""

    id: int
    lane: str
    cluster: bool
    outcome: RunOutcome = RunOutcome.FINISHED
    message: Message | None = None

    def mark_stopped(self, cause: Message | None, message: Message | None) -> None:
        self.outcome, self.message = RunOutcome.DEADLINE if cause == DEADLINE else RunOutcome.STOPPED, message


class Lock(Protocol):
    def hold(self) -> bool:
        """Take the lock, or make sure that it is still ours."""

    def release(self) -> None: ...


class FileLaneLock:
    """The operating system releases it when the process dies."""

    def __init__(self, engine: sa.Engine, digest: bytes) -> None:
        self._lock = FileLock(f"{engine.url.database}.{digest.hex()}.lock", thread_local=False)

    def hold(self) -> bool:
        with suppress(Timeout):
            if not self._lock.is_locked:
                self._lock.acquire(blocking=False)
        return self._lock.is_locked

    def release(self) -> None:
        self._lock.release()


class AdvisoryLaneLock:
    """Held by a transaction that stays open, since a pooler such as PgBouncer lends a session for no longer than that.

    PostgreSQL releases it when the connection ends, so after an outage it has to be taken again.
    """

    def __init__(self, engine: sa.Engine, digest: bytes) -> None:
        self._engine, self._number = engine, int.from_bytes(digest, signed=True)
        self._connection: sa.Connection | None = None

    def hold(self) -> bool:
        try:
            if self._connection is None:
                # At a stricter level the transaction would keep VACUUM from its work for as long as the run lasts.
                self._connection = self._engine.connect().execution_options(isolation_level="READ COMMITTED")
                for name, value in HOLDER_TIMEOUTS.items():
                    self._connection.exec_driver_sql(f"SET LOCAL {name} = '{value}'")
            # A transaction that holds the lock gets it again.
            return bool(self._connection.scalar(sa.select(sa.func.pg_try_advisory_xact_lock(self._number))))
        except sa.exc.SQLAlchemyError:
            self.release()
            raise

    def release(self) -> None:
        connection, self._connection = self._connection, None
        if connection is not None:
            with suppress(sa.exc.SQLAlchemyError):
                connection.close()


@contextmanager
def lane_lock(
    engine: sa.Engine, settings: Settings, lane: str, name: str, stop: Stop, *, cluster: bool = False
) -> Iterator[LaneRun]:
    """Hold `lane` for a run of the list `name`, or raise `Locked` at once."""
    digest = hashlib.sha256(f"etazh lane {lane}".encode()).digest()[:8]
    lock: Lock = (FileLaneLock if engine.dialect.name == "sqlite" else AdvisoryLaneLock)(engine, digest)
    try:
        if not call_with_retries(lock.hold):
            raise _describe_holder(engine, settings, lane)
        holder = Message("lanes.holder", process=os.getpid(), host=socket.gethostname())
        left = stop.seconds_left if math.isfinite(stop.seconds_left) else None
        run = LaneRun(begin_run(engine, lane, name, holder, cluster, left), lane, cluster)
        heartbeat = partial(_show_alive, engine, lock, run, stop)
        with _recording_end(engine, run, stop), repeating(heartbeat, settings.remote.heartbeat, "lane-lock"):
            yield run
    finally:
        lock.release()


def _describe_holder(engine: sa.Engine, settings: Settings, lane: str) -> Locked:
    if (run := lane_holder(engine, lane)) is None:
        return Locked("lanes.held_briefly", lane=lane)
    since = f"{local_time(run['started_at'], settings):%Y-%m-%d %H:%M:%S %Z}"
    return Locked("lanes.held", lane=lane, holder=decode_note(run["holder"]), since=since, list=run["list"])


def _show_alive(engine: sa.Engine, lock: Lock, run: LaneRun, stop: Stop) -> None:
    """Also stops the run if another took the lock during an outage."""
    with suppress(sa.exc.SQLAlchemyError):
        if not lock.hold():
            stop.request(Message("lanes.lock_lost"))
        with single(engine) as connection:
            touch_run(connection, run.id)


def _record_end(engine: sa.Engine, run: LaneRun) -> None:
    """One attempt: a run whose end is not recorded shows as killed, which is no reason to wait or fail."""
    with suppress(sa.exc.SQLAlchemyError), single(engine) as connection:
        end_run(connection, run.id, run.outcome, run.message)


@contextmanager
def _recording_end(engine: sa.Engine, run: LaneRun, stop: Stop) -> Iterator[None]:
    def record_abrupt_end(cause: Message, message: Message) -> None:
        run.mark_stopped(cause, message)
        _record_end(engine, run)

    stop.before_exit = record_abrupt_end
    try:
        yield
    except WorkLeft as error:
        run.mark_stopped(stop.reason, error.message)
        raise
    except Exception as error:
        unforeseen = Message("common.verbatim", text=type(error).__name__)  # its text could hold a secret
        run.outcome, run.message = RunOutcome.FAILED, error.message if isinstance(error, EtazhError) else unforeseen
        raise
    except BaseException:  # the program that called etazh is ending
        run.mark_stopped(None, None)
        raise
    finally:
        _record_end(engine, run)
