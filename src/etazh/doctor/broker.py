"""Redis: its password and its eviction policy."""

from collections.abc import Iterator
from importlib.util import find_spec
from typing import Any
from urllib.parse import unquote

from pydantic import SecretStr

from etazh.dispatch.cluster import check_broker_url
from etazh.doctor.findings import Finding, reason_of, within
from etazh.doctor.network import Network
from etazh.doctor.setup import REMEDY
from etazh.errors import BadInput
from etazh.messages import Message

SUBJECT = "Redis"


def check_broker(url: SecretStr, network: Network) -> Iterator[Finding]:
    if find_spec("redis") is None:
        yield Finding("failed", SUBJECT, Message("doctor.no_redis_client"), Message("doctor.install_cluster"))
        return
    try:
        parts = check_broker_url(url)
    except BadInput as error:
        yield Finding("failed", SUBJECT, error.message, REMEDY)
        return
    if (yield from network.resolve(SUBJECT, parts.hostname or "")):
        yield from _check_server(url.get_secret_value(), parts.password, network.timeout)


def _check_server(url: str, password: str | None, timeout: float) -> Iterator[Finding]:
    import redis

    secrets = password, unquote(password or "")
    try:
        client = redis.Redis.from_url(url, socket_timeout=timeout, socket_connect_timeout=timeout, retry=None)
        within(timeout, client.ping)
    except redis.AuthenticationError as error:
        text = Message("doctor.wrong_password", reason=reason_of(error, *secrets))
        yield Finding("failed", SUBJECT, text, Message("doctor.give_redis_password"))
        return
    except (redis.RedisError, OSError) as error:
        text = Message("doctor.does_not_answer", reason=reason_of(error, *secrets))
        remedy = Message("doctor.start_redis")
        if isinstance(error, TimeoutError | redis.TimeoutError):
            remedy = Message("common.several", messages=[remedy, Message("doctor.open_overlay")])
        yield Finding("failed", SUBJECT, text, remedy)
        return
    if _lets_anyone_in(client, timeout):
        yield Finding("failed", SUBJECT, Message("doctor.no_password"), Message("doctor.set_redis_password"))
    else:
        yield Finding("ok", SUBJECT, Message("doctor.answers_with_password"))
    remedy = Message("doctor.set_noeviction")
    try:
        policy = within(timeout, lambda: client.info("memory"))["maxmemory_policy"]
    except (redis.RedisError, OSError, KeyError) as error:
        yield Finding("unknown", SUBJECT, Message("doctor.eviction_hidden", reason=reason_of(error, *secrets)), remedy)
    else:
        if policy == "noeviction":
            yield Finding("ok", SUBJECT, Message("doctor.evicts_nothing"))
        else:
            yield Finding("failed", SUBJECT, Message("doctor.evicts", policy=policy), remedy)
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
