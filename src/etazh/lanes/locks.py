"""One run at a time in each lane, and the record of how it ended."""

import hashlib
import math
import os
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Protocol

import sqlalchemy as sa
from filelock import FileLock, Timeout

from etazh.errors import EtazhError, Locked, WorkLeft
from etazh.lanes.stopping import DEADLINE, Stop
from etazh.lanes.windows import local_time
from etazh.settings import Settings
from etazh.store.durable import retried, single
from etazh.store.runs import begin_run, end_run, lane_holder, touch_run

# With these the server notices that the holder's machine is gone: in half a minute, or in two through a pooler.
HOLDER_TIMEOUTS = {
    "tcp_keepalives_idle": "10s",
    "tcp_keepalives_interval": "5s",
    "tcp_keepalives_count": "3",
    "idle_in_transaction_session_timeout": "2min",
}


@dataclass
class Run:
    """A run that holds its lane. Set `outcome` and `message` before the lock's block ends."""

    id: int
    lane: str
    cluster: bool
    outcome: str = "finished"
    message: str | None = None

    def stopped(self, cause: str | None, message: str | None) -> None:
        self.outcome, self.message = "deadline" if cause == DEADLINE else "stopped", message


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
) -> Iterator[Run]:
    """Hold `lane` for a run of the list `name`, or raise `Locked` at once."""
    digest = hashlib.sha256(f"etazh lane {lane}".encode()).digest()[:8]
    lock: Lock = (FileLaneLock if engine.dialect.name == "sqlite" else AdvisoryLaneLock)(engine, digest)
    try:
        if not retried(lock.hold):
            raise Locked(f"the lane {lane} is held by {_holder(engine, settings, lane)}")
        holder = f"process {os.getpid()} on {socket.gethostname()}"
        left = stop.seconds_left if math.isfinite(stop.seconds_left) else None
        run = Run(begin_run(engine, lane, name, holder, cluster, left), lane, cluster)
        with _recorded(engine, run, stop), _kept(engine, settings, lock, run, stop):
            yield run
    finally:
        lock.release()


def _holder(engine: sa.Engine, settings: Settings, lane: str) -> str:
    if (run := lane_holder(engine, lane)) is None:
        return "a run that is just starting or ending"
    return f"{run['holder']} since {local_time(run['started_at'], settings):%Y-%m-%d %H:%M:%S %Z}, for {run['list']}"


def _record_end(engine: sa.Engine, run: Run) -> None:
    """One attempt: a run whose end is not recorded shows as killed, which is no reason to wait or fail."""
    with suppress(sa.exc.SQLAlchemyError), single(engine) as connection:
        end_run(connection, run.id, run.outcome, run.message)


@contextmanager
def _recorded(engine: sa.Engine, run: Run, stop: Stop) -> Iterator[None]:
    def last_words(cause: str, message: str) -> None:
        run.stopped(cause, message)
        _record_end(engine, run)

    stop.last_words = last_words
    try:
        yield
    except (WorkLeft, KeyboardInterrupt) as error:
        run.stopped(stop.reason, str(error) or None)
        raise
    except BaseException as error:
        run.outcome, run.message = "failed", str(error) if isinstance(error, EtazhError) else type(error).__name__
        raise
    finally:
        _record_end(engine, run)


@contextmanager
def _kept(engine: sa.Engine, settings: Settings, lock: Lock, run: Run, stop: Stop) -> Iterator[None]:
    """Show that the run is alive, and stop it if another took the lock during an outage."""
    over = threading.Event()

    def keep() -> None:
        while not over.wait(min(2, settings.remote.lease / 6)):
            with suppress(sa.exc.SQLAlchemyError):
                if not lock.hold():
                    stop.request("the loss of the lane's lock to another run")
                with single(engine) as connection:
                    touch_run(connection, run.id)

    keeper = threading.Thread(target=keep, name="lane-lock", daemon=True)
    keeper.start()
    try:
        yield
    finally:
        over.set()
        keeper.join()
