"""Celery, set up to carry batch ids and nothing else."""

import ssl

import celery
import kombu.exceptions
import kombu.transport.redis
import redis

from etazh.settings import Settings
from etazh.settings.lanes import DEFAULT_LANE
from etazh.settings.urls import parse_broker_url

TASK = "etazh.batch"
BROKER_FAULTS = (kombu.exceptions.OperationalError, redis.RedisError, OSError)


class Channel(kombu.transport.redis.Channel):
    # Putting unfinished messages back is needless here, and crashes a worker whose Redis has just gone (Kombu 5.7).
    do_restore = False


class Transport(kombu.transport.redis.Transport):
    Channel = Channel


def queue_of(lane: str) -> str:
    return f"etazh.{lane}"


def celery_app(settings: Settings, socket_timeout: float = 10) -> celery.Celery:
    assert settings.broker_url is not None
    uses_tls = parse_broker_url(settings.broker_url).scheme == "rediss"
    app = celery.Celery("etazh", broker=settings.broker_url.get_secret_value(), set_as_current=False, fixups=[])
    app.conf.update(
        accept_content=["json"],
        task_serializer="json",
        task_ignore_result=True,
        task_default_queue=queue_of(DEFAULT_LANE),
        task_publish_retry=False,
        # Together these keep a busy worker from holding messages that an idle one could take. Recovery does not
        # rest on them, or on Redis's slow redelivery: the run sends a batch again when its lease runs out.
        task_acks_late=True,
        worker_prefetch_multiplier=1,
        worker_cancel_long_running_tasks_on_connection_loss=False,
        worker_enable_prefetch_count_reduction=False,
        worker_hijack_root_logger=False,
        worker_redirect_stdouts=False,
        broker_use_ssl={"ssl_cert_reqs": ssl.CERT_REQUIRED} if uses_tls else None,  # unless the URL has ssl_ options
        broker_transport=f"{__name__}:Transport",
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        broker_channel_error_retry=True,
        broker_transport_options={
            "ack_emulation": False,
            "socket_timeout": socket_timeout,
            "socket_connect_timeout": socket_timeout,
            "socket_keepalive": True,
            "health_check_interval": 10,
            "max_retries": 0,
        },
    )
    return app


def broker_fault(settings: Settings) -> Exception | None:
    """Why Redis does not answer, or None if it does."""
    assert settings.broker_url is not None
    try:
        with redis.Redis.from_url(settings.broker_url.get_secret_value(), socket_timeout=5, retry=None) as client:
            client.ping()
    except BROKER_FAULTS as error:
        return error
    return None
