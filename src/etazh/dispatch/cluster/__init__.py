"""The remote stage on Celery. Redis only carries batch ids; PostgreSQL is the record."""

from importlib.util import find_spec
from urllib.parse import SplitResult

from pydantic import SecretStr

from etazh.errors import BadInput
from etazh.settings import Settings
from etazh.settings.urls import parse_broker_url, parse_database_url


def check_cluster(settings: Settings) -> None:
    """Refuse settings on which a cluster cannot work."""
    if find_spec("celery") is None or find_spec("redis") is None:
        raise BadInput("dispatch.needs_celery")
    if settings.database_url is None or parse_database_url(settings.database_url).get_backend_name() != "postgresql":
        raise BadInput("dispatch.needs_postgresql")
    if settings.broker_url is None:
        raise BadInput("dispatch.needs_redis")
    if not settings.sources.enabled:
        raise BadInput("dispatch.needs_source")
    check_broker_url(settings.broker_url)


def check_broker_url(url: SecretStr) -> SplitResult:
    """Refuse a URL that is malformed or has a parameter that Redis's client does not know. Nothing is contacted."""
    import redis

    parts = parse_broker_url(url)
    try:
        redis.ConnectionPool.from_url(url.get_secret_value()).make_connection()
    except (TypeError, ValueError, redis.RedisError):
        raise BadInput("settings.write_broker_url") from None
    return parts
