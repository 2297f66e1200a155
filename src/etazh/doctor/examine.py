"""All the checks, side by side."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future
from functools import partial

import httpx

from etazh.doctor.broker import check_broker
from etazh.doctor.database import DatabaseCheck
from etazh.doctor.findings import Finding, in_background
from etazh.doctor.network import Network
from etazh.doctor.setup import check_settings
from etazh.doctor.sources import check_source
from etazh.settings import Settings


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
        broker.append(_start("Redis", check_broker(settings.broker_url.get_secret_value(), network)))
    ports = [
        _start(f"node {node}", network.check_node(node, manager=node in managers))
        for node in dict.fromkeys((*managers, *nodes))
    ]
    yield from _guarded("settings", check_settings(settings))
    engine = yield from DatabaseCheck(settings, network).findings()
    sources = [
        _start(name, check_source(name, settings, engine, network, transport)) for name in settings.sources.enabled
    ]
    for check in (*broker, *sources, *ports):
        yield from check.result()
    if engine:
        engine.dispose()


def _start(subject: str, check: Iterable[Finding]) -> Future[list[Finding]]:
    return in_background(partial(list, _guarded(subject, check)))


def _guarded(subject: str, check: Iterable[Finding]) -> Iterator[Finding]:
    try:
        yield from check
    except Exception as error:
        # One check must not cost the others. The error's text could hold a secret, so only its type is shown.
        remedy = "check its settings, and mend any failure above"
        yield Finding("failed", subject, f"the check broke off with {type(error).__name__}", remedy)
