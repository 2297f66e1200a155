"""Opening the database, with its tables created or migrated on first use."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import sqlalchemy as sa

from etazh.errors import BadInput, EtazhError
from etazh.settings import Settings
from etazh.settings.urls import parse_database_url
from etazh.store import list_tables, remote_tables  # noqa: F401  (they add their tables to the metadata)
from etazh.store.schema import HEAD, MIGRATIONS, metadata, version

SCHEMA_LOCK = 0x6574617A68
KEEPALIVE = {"keepalives": 1, "keepalives_idle": 30, "keepalives_interval": 10, "keepalives_count": 3}


def connect(settings: Settings) -> sa.Engine:
    """An engine for the configured database. Nothing is opened yet."""
    if settings.database_url is None:
        try:
            settings.home.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise BadInput("store.cannot_create_home", folder=settings.home, reason=error.strerror) from None
        url = sa.URL.create("sqlite", database=str(settings.home / "etazh.db"))
    else:
        url = parse_database_url(settings.database_url)
    if url.get_backend_name() == "sqlite":
        try:
            engine = sa.create_engine(url, connect_args={"timeout": 120, "isolation_level": None}, max_overflow=-1)
        except ValueError:  # a parameter of the wrong type
            raise BadInput("settings.write_sqlite_url") from None
        sa.event.listen(engine, "connect", _tune_sqlite)
        return engine
    # A pooler in transaction mode moves a client between sessions, which do not share prepared statements.
    options = {"connect_timeout": 10, "tcp_user_timeout": 60_000, "client_encoding": "utf8", "prepare_threshold": None}
    return sa.create_engine(
        url,
        connect_args=options | KEEPALIVE,
        pool_pre_ping=True,
        pool_recycle=600,
        pool_size=8,
        max_overflow=4,
        pool_timeout=120,
    )


def _tune_sqlite(connection: Any, _: object) -> None:
    *_, file = connection.execute("PRAGMA database_list").fetchone()
    if file and connection.execute("PRAGMA journal_mode").fetchone() != ("wal",):
        from filelock import FileLock

        # Of two connections that switch to WAL at once, SQLite fails one without waiting, so they take turns.
        with FileLock(f"{file}.lock"):
            connection.executescript("PRAGMA page_size=16384; PRAGMA journal_mode=WAL")
    connection.execute("PRAGMA synchronous=NORMAL")


@contextmanager
def writing(engine: sa.Engine) -> Iterator[sa.Connection]:
    """A transaction that writes. On SQLite it takes the write lock first, so that what it reads stays true."""
    with engine.begin() as connection:
        if engine.dialect.name == "sqlite":
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        yield connection


def erase_deleted(engine: sa.Engine, *tables: sa.Table) -> None:
    """Rewrite the database's files without the rows deleted from these tables, which stay readable there until then."""
    with engine.connect() as connection:
        if engine.dialect.name == "postgresql":
            names = ", ".join(table.name for table in tables)
            connection.execution_options(isolation_level="AUTOCOMMIT").exec_driver_sql(f"VACUUM FULL {names}")
            return
        connection.exec_driver_sql("VACUUM")
        blocked, *_ = connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one()
        if blocked:
            raise EtazhError("store.cannot_erase")


def open_store(settings: Settings) -> sa.Engine:
    """An engine on a database whose tables are current."""
    engine = connect(settings)
    prepare(engine)
    return engine


def revision(connection: sa.Connection) -> str | None:
    """The schema's revision, or None in an empty database."""
    if not sa.inspect(connection).has_table(version.name):
        return None
    found: str | None = connection.scalar(sa.select(version.c.version_num))
    return found


def prepare(engine: sa.Engine) -> None:
    """Create or migrate the tables, in one transaction. Safe when several processes start at once."""
    with engine.connect() as connection:
        if revision(connection) == HEAD:
            return
    with writing(engine) as connection:
        if engine.dialect.name == "postgresql":
            connection.execute(sa.select(sa.func.pg_advisory_xact_lock(SCHEMA_LOCK)))
        found = revision(connection)
        if found is None:
            metadata.create_all(connection, checkfirst=False)
            connection.execute(version.insert().values(version_num=HEAD))
        elif found > HEAD:
            raise BadInput("store.newer_schema", revision=found)
        elif found != HEAD:
            migrate(connection)


def migrate(connection: sa.Connection) -> None:
    """Run the Alembic migrations that the database lacks."""
    from alembic import command, config

    setup = config.Config(attributes={"connection": connection})
    setup.set_main_option("script_location", str(MIGRATIONS))
    command.upgrade(setup, "head")
    list_tables.create_buildings_view(connection)
