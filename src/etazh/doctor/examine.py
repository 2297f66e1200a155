"""All the checks, side by side."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future
from functools import partial

import httpx

from etazh.doctor.broker import check_broker
from etazh.doctor.database import DatabaseCheck
from etazh.doctor.findings import Finding
from etazh.doctor.network import Network
from etazh.doctor.setup import check_settings
from etazh.doctor.sources import check_source
from etazh.messages import Message
from etazh.settings import Settings
from etazh.threads import in_background


def examine(
    settings: Settings,
    network: Network,
    managers: Sequence[str] = (),
    nodes: Sequence[str] = (),
    transport: httpx.BaseTransport | None = None,
) -> Iterator[Finding]:
    """Findings in a fixed order. No host is contacted unless the settings or the arguments name it."""
    broker = []
    if settings.broker_url:
        broker.append(_start("Redis", check_broker(settings.broker_url, network)))
    ports = [
        _start(f"node {node}", network.check_node(node, manager=node in managers))
        for node in dict.fromkeys((*managers, *nodes))
    ]
    yield from _catching_errors("settings", check_settings(settings))
    engine = yield from DatabaseCheck(settings, network).findings()
    sources = [
        _start(name, check_source(name, settings, engine, network, transport)) for name in settings.sources.enabled
    ]
    for check in (*broker, *sources, *ports):
        yield from check.result()
    if engine:
        engine.dispose()


def _start(subject: str, check: Iterable[Finding]) -> Future[list[Finding]]:
    return in_background(partial(list, _catching_errors(subject, check)))


def _catching_errors(subject: str, check: Iterable[Finding]) -> Iterator[Finding]:
    try:
        yield from check
    except Exception as error:
        # One check must not cost the others. The error's text could hold a secret, so only its type is shown.
        text = Message("doctor.broke_off", error=type(error).__name__)
        yield Finding("failed", subject, text, Message("doctor.check_settings"))
