"""The database, and what it knows of workers and clocks."""

import time
from collections.abc import Callable, Generator, Iterator
from pathlib import Path
from typing import TypeVar

import sqlalchemy as sa

from etazh.doctor.findings import Finding, reason_of, within
from etazh.doctor.network import Network
from etazh.doctor.setup import REMEDY, is_cluster
from etazh.errors import BadInput
from etazh.messages import Message
from etazh.settings import Settings
from etazh.store.database import connect, revision
from etazh.store.durable import read_clock
from etazh.store.schema import HEAD, metadata
from etazh.store.workers import read_workers

T = TypeVar("T")
FAULTS = (sa.exc.SQLAlchemyError, OSError)
LARGE = 256 * 1024  # bytes: hundreds of full packets
MOST_SKEW = 2  # seconds
NO_DATABASE_YET = Message("doctor.no_database_yet")
# By a phrase of the server's error: libpq gives no code for a connection that it could not make.
REMEDIES = {
    "password": Message("doctor.correct_login"),
    "pg_hba": Message("doctor.edit_pg_hba"),
    "does not exist": Message("doctor.create_database"),
    "too many": Message("doctor.raise_connections"),
    "permission denied": Message("doctor.make_owner"),
}


class DatabaseCheck:
    """Only reads: a database that does not exist yet stays so."""

    def __init__(self, settings: Settings, network: Network) -> None:
        self._settings, self._network = settings, network
        self._subject = "database"

    def findings(self) -> Generator[Finding, None, sa.Engine | None]:
        """Gives the engine if the tables are fit for use."""
        if self._settings.database_url is None and not (self._settings.home / "etazh.db").exists():
            yield Finding("ok", "SQLite", NO_DATABASE_YET)
            return None
        try:
            self._engine = engine = connect(self._settings)
        except BadInput as error:
            yield Finding("failed", self._subject, error.message, REMEDY)
            return None
        server = engine.dialect.name == "postgresql"
        self._subject = "PostgreSQL" if server else "SQLite"
        if not (yield from self._locate(engine.url, server)):
            return None
        try:
            self._ask(lambda connection: connection.scalar(sa.select(1)))
            yield Finding("ok", self._subject, Message("doctor.answers"))
            if server and not (yield from self._check_mtu()):
                return None
            current = yield from self._check_schema()
            if server:
                yield self._check_clock()
            if is_cluster(self._settings):
                yield from self._check_workers(current)
        except FAULTS as error:
            reason = reason_of(error, engine.url.password, *engine.url.normalized_query.get("password", ()))
            usual = (
                Message("doctor.start_postgresql") if server else Message("doctor.check_file", file=engine.url.database)
            )
            remedy = next((remedy for sign, remedy in REMEDIES.items() if sign in str(error)), usual)
            yield Finding("failed", self._subject, reason, remedy)
            return None
        return engine if current else None

    def _ask(self, query: Callable[[sa.Connection], T]) -> T:
        def call() -> T:
            with self._engine.connect() as connection:
                return query(connection)

        return within(self._network.timeout, call)

    def _locate(self, url: sa.URL, server: bool) -> Generator[Finding, None, bool]:
        if not server:
            if not (exists := Path(url.database or "").exists()):
                yield Finding("ok", self._subject, NO_DATABASE_YET)
            return exists
        if not url.host or url.host.startswith("/"):
            return True
        return bool((yield from self._network.resolve(self._subject, url.host)))

    def _check_mtu(self) -> Generator[Finding, None, bool]:
        queries = {
            "doctor.large_reply_hangs": sa.select(sa.func.repeat("x", LARGE)),
            "doctor.large_request_hangs": sa.select(sa.func.length(sa.literal("x" * LARGE))),
        }
        for failure, query in queries.items():
            try:
                self._ask(lambda connection, query=query: connection.scalar(query))  # type: ignore[misc]
            except TimeoutError:
                yield Finding(
                    "failed", self._subject, Message(failure, size=LARGE // 1024), Message("doctor.lower_mtu")
                )
                return False
        yield Finding("ok", self._subject, Message("doctor.mtu_sound", size=LARGE // 1024))
        return True

    def _check_schema(self) -> Generator[Finding, None, bool]:
        found = self._ask(revision)
        if found is None or found < HEAD:
            text = Message("doctor.schema_old", found=found, current=HEAD) if found else Message("doctor.no_tables")
            yield Finding("warning", self._subject, text, Message("doctor.run_status"))
        elif found > HEAD:
            yield Finding("failed", self._subject, Message("doctor.schema_new", found=found), Message("doctor.upgrade"))
        elif missing := set(metadata.tables) - set(self._ask(lambda link: sa.inspect(link).get_table_names())):
            text = Message("doctor.tables_missing", tables=sorted(missing))
            yield Finding("failed", self._subject, text, Message("doctor.restore"))
        else:
            yield Finding("ok", self._subject, Message("doctor.schema_current", current=HEAD))
            return True
        return False

    def _check_clock(self) -> Finding:
        def skew(connection: sa.Connection) -> float:
            before, theirs, after = time.time(), read_clock(connection), time.time()
            return min(max(0, before - theirs), after - theirs)  # the least that the round trip cannot explain

        return _judge_skew(Message("doctor.this_machine"), self._ask(skew))

    def _check_workers(self, has_tables: bool) -> Iterator[Finding]:
        lease = self._settings.remote.lease
        workers = self._ask(lambda connection: read_workers(connection, lease)) if has_tables else []
        if not workers:
            yield Finding("failed", "workers", Message("doctor.no_workers"), Message("doctor.start_worker"))
            return
        threads = sum(worker["threads"] for worker in workers)
        yield Finding("ok", "workers", Message("doctor.workers_alive", workers=len(workers), threads=threads))
        for worker in workers:
            if worker["restarts"]:
                text = Message("doctor.worker_restarted", name=worker["name"], times=worker["restarts"])
                yield Finding("warning", "workers", text, Message("doctor.check_worker"))
        skews = [_judge_skew(Message("doctor.worker", name=each["name"]), each["clock_skew"] or 0) for each in workers]
        off = [finding for finding in skews if finding.level != "ok"]
        yield from off or [_judge_skew(Message("doctor.every_worker"), 0)]


def _judge_skew(who: Message, seconds: float) -> Finding:
    if abs(seconds) <= MOST_SKEW:
        return Finding("ok", "clock", Message("doctor.clock_agrees", who=who, seconds=MOST_SKEW))
    text = Message("doctor.clock_ahead" if seconds > 0 else "doctor.clock_behind", who=who, seconds=abs(seconds))
    return Finding("warning", "clock", text, Message("doctor.set_clock"))
