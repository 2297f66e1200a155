"""The remote stage on Celery. Redis only carries batch ids; PostgreSQL is the record."""

from importlib.util import find_spec
from urllib.parse import urlsplit

from etazh.errors import BadInput
from etazh.settings import Settings


def check_cluster(settings: Settings) -> None:
    """Refuse settings on which a cluster cannot work."""
    if find_spec("celery") is None or find_spec("redis") is None:
        raise BadInput("the cluster needs Celery: install etazh with its `cluster` extra")
    if settings.database_url is None or not settings.database_url.get_secret_value().startswith("postgres"):
        raise BadInput("the cluster needs PostgreSQL: set ETAZH_DATABASE_URL=postgresql://user:password@host/etazh")
    try:
        broker = urlsplit(settings.broker_url.get_secret_value() if settings.broker_url else "")
        usable = broker.scheme in ("redis", "rediss") and broker.hostname and broker.port != 0
    except ValueError:
        usable = False
    if not usable:
        raise BadInput("the cluster needs Redis: set ETAZH_BROKER_URL=redis://:password@host:6379/0")
    if not settings.sources.enabled:
        raise BadInput(
            "the cluster only asks remote sources, and none is set up: add one under [sources] in etazh.toml"
        )
