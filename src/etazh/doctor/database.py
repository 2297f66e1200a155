"""The database, and what it knows of workers and clocks."""

import time
from collections.abc import Callable, Generator, Iterator
from pathlib import Path
from typing import TypeVar

import sqlalchemy as sa

from etazh.doctor.findings import Finding, reason_of, within
from etazh.doctor.network import Network
from etazh.doctor.setup import is_cluster
from etazh.errors import BadInput
from etazh.settings import Settings
from etazh.store.database import connect, revision
from etazh.store.durable import read_clock
from etazh.store.schema import HEAD, metadata
from etazh.store.workers import read_workers

T = TypeVar("T")
FAULTS = (sa.exc.SQLAlchemyError, OSError)
LARGE = 256 * 1024  # bytes: hundreds of full packets
MOST_SKEW = 2  # seconds
WRITE_URL = "write postgresql://user:password@host/etazh, with any @ / # ? % in the password percent-encoded"
LOWER_MTU = (
    "packets of full size are being lost: lower the network's MTU (OVERLAY_MTU for the stack) to at least 100 below "
    "that of the link between the nodes"
)
SET_CLOCK = "turn on time synchronisation on both machines: timedatectl set-ntp true"
REMEDIES = {
    "password": "correct the user and password in database_url",
    "pg_hba": "allow this machine and user in the server's pg_hba.conf",
    "does not exist": "create that role or database (createuser, createdb -O), or correct database_url",
    "too many": "raise max_connections: each etazh process may open 12",
    "permission denied": "make the user in database_url the database's owner",
}
START_SERVER = "start PostgreSQL, and check the host and port in database_url, `listen_addresses` and the firewall"


class DatabaseCheck:
    """Only reads: a database that does not exist yet stays so."""

    def __init__(self, settings: Settings, network: Network) -> None:
        self._settings, self._network = settings, network
        self._subject = "database"

    def findings(self) -> Generator[Finding, None, sa.Engine | None]:
        """Gives the engine if the tables are fit for use."""
        if self._settings.database_url is None and not (self._settings.home / "etazh.db").exists():
            yield Finding("ok", "SQLite", "there is no database yet; the first run makes it")
            return None
        try:
            self._engine = engine = connect(self._settings)
        except BadInput as error:
            yield Finding("failed", self._subject, str(error), WRITE_URL)
            return None
        server = engine.dialect.name == "postgresql"
        self._subject = "PostgreSQL" if server else "SQLite"
        if not (yield from self._locate(engine.url, server)):
            return None
        try:
            self._ask(lambda connection: connection.scalar(sa.select(1)))
            yield Finding("ok", self._subject, "it answers")
            if server and not (yield from self._large_messages()):
                return None
            current = yield from self._schema()
            if server:
                yield self._clock()
            if is_cluster(self._settings):
                yield from self._workers(current)
        except FAULTS as error:
            reason = reason_of(error, engine.url.password, *engine.url.normalized_query.get("password", ()))
            usual = START_SERVER if server else f"check {engine.url.database}: if it is damaged, move it away"
            remedy = next((remedy for sign, remedy in REMEDIES.items() if sign in reason), usual)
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
            file = Path(url.database or "").absolute()
            if not file.parent.is_dir():
                yield Finding("failed", self._subject, f"there is no folder {file.parent}", "correct database_url")
            elif not file.exists():
                yield Finding("ok", self._subject, "there is no database yet; the first run makes it")
            return file.exists()
        # A stray @ in the password makes the rest of it pass for the host or the database.
        if "@" in f"{url.host}{url.database}{[*url.query]}":
            yield Finding("failed", self._subject, "database_url has a second @", WRITE_URL)
            return False
        if not url.host or url.host.startswith("/"):
            return True
        return bool((yield from self._network.resolve(self._subject, url.host)))

    def _large_messages(self) -> Generator[Finding, None, bool]:
        queries = {
            "reply": sa.select(sa.func.repeat("x", LARGE)),
            "request": sa.select(sa.func.length(sa.literal("x" * LARGE))),
        }
        for kind, query in queries.items():
            try:
                self._ask(lambda connection, query=query: connection.scalar(query))  # type: ignore[misc]
            except TimeoutError:
                text = f"small messages pass, but a {kind} of {LARGE // 1024} kB hangs"
                yield Finding("failed", self._subject, text, LOWER_MTU)
                return False
        yield Finding("ok", self._subject, f"{LARGE // 1024} kB pass each way, so the MTU is sound")
        return True

    def _schema(self) -> Generator[Finding, None, bool]:
        found = self._ask(revision)
        if found is None or found < HEAD:
            text = "it has no tables yet" if found is None else f"its schema is {found}, and this etazh uses {HEAD}"
            yield Finding("warning", self._subject, text, "run `etazh status` or start a worker: either sees to it")
        elif found > HEAD:
            yield Finding("failed", self._subject, f"a newer etazh wrote it (schema {found})", "upgrade etazh here")
        elif missing := set(metadata.tables) - set(self._ask(lambda link: sa.inspect(link).get_table_names())):
            remedy = "restore the database from a backup, or begin with an empty one"
            yield Finding("failed", self._subject, f"tables are missing: {', '.join(sorted(missing))}", remedy)
        else:
            yield Finding("ok", self._subject, f"its schema is current ({HEAD})")
            return True
        return False

    def _clock(self) -> Finding:
        def skew(connection: sa.Connection) -> float:
            before, theirs, after = time.time(), read_clock(connection), time.time()
            return min(max(0, before - theirs), after - theirs)  # the least that the round trip cannot explain

        return _skew("this machine", self._ask(skew))

    def _workers(self, has_tables: bool) -> Iterator[Finding]:
        lease = self._settings.remote.lease
        workers = self._ask(lambda connection: read_workers(connection, lease)) if has_tables else []
        if not workers:
            remedy = "start `etazh worker` with this database_url; if one is running, its log says what it waits for"
            yield Finding("failed", "workers", "none is alive", remedy)
            return
        threads = sum(worker["threads"] for worker in workers)
        yield Finding("ok", "workers", f"{len(workers)} alive, with {threads} threads")
        for worker in workers:
            if worker["restarts"]:
                text = f"{worker['name']} stopped taking batches and restarted; times so far: {worker['restarts']}"
                remedy = "run the doctor on that node, and check that its broker_url is the same as here"
                yield Finding("warning", "workers", text, remedy)
        skews = [_skew(f"worker {worker['name']}", worker["clock_skew"] or 0) for worker in workers]
        off = [finding for finding in skews if finding.level != "ok"]
        yield from off or [Finding("ok", "clock", f"every worker is within {MOST_SKEW} s of the database")]


def _skew(who: str, seconds: float) -> Finding:
    if abs(seconds) <= MOST_SKEW:
        return Finding("ok", "clock", f"{who} is within {MOST_SKEW} s of the database")
    text = f"{who} is {abs(seconds):,.0f} s {'ahead of' if seconds > 0 else 'behind'} the database"
    return Finding("warning", "clock", f"{text}, which shifts its windows and logs", SET_CLOCK)
