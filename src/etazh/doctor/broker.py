"""Redis: its password and its eviction policy."""

from collections.abc import Iterator
from importlib.util import find_spec
from typing import Any
from urllib.parse import unquote, urlsplit

from etazh.doctor.findings import Finding, reason_of, within
from etazh.doctor.network import Network

SUBJECT = "Redis"


def check_broker(url: str, network: Network) -> Iterator[Finding]:
    try:
        parts = urlsplit(url)
        # A stray @, / or # in the password would make a piece of it pass for the host.
        usable = parts.scheme in ("redis", "rediss") and parts.port != 0 and url.count("@") == parts.netloc.count("@")
    except ValueError:
        usable = False
    if not usable or not parts.hostname:
        remedy = "write redis://:password@host:6379/0, with any @ / # ? % in the password percent-encoded"
        yield Finding("failed", SUBJECT, "broker_url is not a Redis URL", remedy)
    elif find_spec("redis") is None:
        yield Finding("failed", SUBJECT, "its client is not installed", "install etazh with its `cluster` extra")
    elif (yield from network.resolve(SUBJECT, parts.hostname)):
        yield from _check_server(url, parts.password, network.timeout)


def _check_server(url: str, password: str | None, timeout: float) -> Iterator[Finding]:
    import redis

    secrets = password, unquote(password or "")
    try:
        client = redis.Redis.from_url(url, socket_timeout=timeout, socket_connect_timeout=timeout, retry=None)
        within(timeout, client.ping)
    except redis.AuthenticationError as error:
        remedy = "put the server's `requirepass` in broker_url: redis://:password@host:6379/0"
        yield Finding("failed", SUBJECT, f"the password is missing or wrong: {reason_of(error, *secrets)}", remedy)
        return
    except (redis.RedisError, OSError, ValueError, TypeError) as error:
        remedy = "start Redis, and check the host and port in broker_url, its `bind` setting and the firewall"
        yield Finding("failed", SUBJECT, f"it does not answer: {reason_of(error, *secrets)}", remedy)
        return
    if _lets_anyone_in(client, timeout):
        remedy = "set `requirepass` in its configuration, and put that password in broker_url"
        yield Finding("failed", SUBJECT, "it needs no password, so whoever reaches it commands the workers", remedy)
    else:
        yield Finding("ok", SUBJECT, "it answers, and only with the password")
    keep = "set `maxmemory-policy noeviction` in its configuration and restart it"
    try:
        policy = within(timeout, lambda: client.info("memory"))["maxmemory_policy"]
    except (redis.RedisError, OSError, KeyError) as error:
        yield Finding("unknown", SUBJECT, f"its eviction policy is hidden: {reason_of(error, *secrets)}", keep)
    else:
        if policy == "noeviction":
            yield Finding("ok", SUBJECT, "it evicts no keys")
        else:
            yield Finding("failed", SUBJECT, f"its eviction policy is {policy}, which may drop queues", keep)
    client.close()


def _lets_anyone_in(client: Any, timeout: float) -> bool:
    import redis

    pool = client.connection_pool
    options = pool.connection_kwargs | {"username": None, "password": None}
    stranger = redis.Redis.from_pool(redis.ConnectionPool(connection_class=pool.connection_class, **options))
    try:
        with stranger:
            return bool(within(timeout, stranger.ping))
    except (redis.RedisError, OSError):
        return False
