"""The remote stage on Celery. Redis only carries batch ids; PostgreSQL is the record."""

from importlib.util import find_spec

from etazh.errors import BadInput
from etazh.settings import Settings
from etazh.settings.urls import parse_broker_url, parse_database_url


def check_cluster(settings: Settings) -> None:
    """Refuse settings on which a cluster cannot work."""
    if find_spec("celery") is None or find_spec("redis") is None:
        raise BadInput("the cluster needs Celery: install etazh with its `cluster` extra")
    if settings.database_url is None or not settings.database_url.get_secret_value().startswith("postgres"):
        raise BadInput("the cluster needs PostgreSQL: set ETAZH_DATABASE_URL=postgresql://user:password@host/etazh")
    if settings.broker_url is None:
        raise BadInput("the cluster needs Redis: set ETAZH_BROKER_URL=redis://:password@host:6379/0")
    parse_database_url(settings.database_url)
    parse_broker_url(settings.broker_url)
    if not settings.sources.enabled:
        raise BadInput(
            "the cluster only asks remote sources, and none is set up: add one under [sources] in etazh.toml"
        )
