"""The URLs of servers. A URL may hold a password, so one that could be misread is refused without being shown."""

import re
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import SplitResult, urlsplit

from pydantic import SecretStr

from etazh.errors import BadInput

if TYPE_CHECKING:
    import sqlalchemy as sa


def split_url(url: str, *schemes: str) -> SplitResult | None:
    """The parts of a server's URL, or None if it is malformed or has another scheme."""
    try:
        parts = urlsplit(url)
        usable = parts.scheme in schemes and parts.hostname and parts.hostname.encode("idna") and parts.port != 0
    except ValueError:
        return None
    # A stray /, ? or # in a password ends the host early, so that a piece of the password passes for it.
    return parts if usable and url.isprintable() and " " not in url and not _has_stray_at(parts) else None


def _has_stray_at(parts: SplitResult) -> bool:
    """An @ after the host is in order only in a parameter, as in ?email=me@example.org, of a URL with no login."""
    names = parts.query if "@" in parts.netloc else re.sub(r"=[^&]*", "", parts.query)
    return "@" in parts.path + parts.fragment + names


def parse_broker_url(secret: SecretStr) -> SplitResult:
    parts = split_url(secret.get_secret_value(), "redis", "rediss")
    if parts is None or not re.fullmatch(r"/?[0-9]*", parts.path):
        raise BadInput("settings.write_broker_url")
    return parts


def parse_database_url(secret: SecretStr) -> "sa.URL":
    import sqlalchemy as sa

    text = secret.get_secret_value()
    try:
        url = sa.make_url(text)
    except (sa.exc.ArgumentError, ValueError):
        raise BadInput("settings.write_database_url") from None
    if url.get_backend_name() == "sqlite":
        return _sqlite_file(url)
    if url.get_backend_name() not in ("postgresql", "postgres"):
        raise BadInput("settings.unknown_database")
    # SQLAlchemy ends a password at its first @, and takes the rest for the host, which errors then print.
    password = text.partition("://")[2].rpartition("@")[0].partition(":")[2]
    if "@" in password or "password=" in password:
        raise BadInput("settings.write_database_url")
    return url.set(drivername="postgresql+psycopg")


def _sqlite_file(url: "sa.URL") -> "sa.URL":
    """A database in memory would be a new, empty one for each connection."""
    in_memory = not url.database or ":memory:" in url.database or url.query.get("mode") == "memory"
    if in_memory or url.host or url.username or url.port:
        raise BadInput("settings.write_sqlite_url")
    folder = Path(url.database or "").absolute().parent
    if "uri" not in url.query and not folder.is_dir():
        raise BadInput("settings.no_database_folder", folder=folder)
    return url.set(drivername="sqlite")
