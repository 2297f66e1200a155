"""Each source: one test request, within its limits."""

from collections.abc import Iterator

import httpx
import sqlalchemy as sa

from etazh.doctor.findings import Finding, within
from etazh.doctor.network import Network
from etazh.errors import BadInput
from etazh.schedule.sampling import Sampler, Withheld
from etazh.settings import Settings
from etazh.sources.remote.client import Client
from etazh.sources.remote.faults import Fault
from etazh.sources.remote.limits import check_policy, limits_of

REMEDIES = {
    "refused": "correct `url`, the key or `contact` under [sources.{name}], or top up the quota",
    "rejected": "check that `url` under [sources.{name}] is that of such a service",
    "unreadable": "check that `url` under [sources.{name}] is the API's, and that no login page stands before it",
    "throttled": "wait, and lower `rate` or `connections` under [sources.{name}]",
    "network": "start the server, and check `url` under [sources.{name}] and the firewall",
    "timeout": "check the server's load and the firewall; for a slow server, raise the doctor's --timeout",
}
SERVER_FAULT = "the server is in trouble: read its log, or try later"


def check_source(
    name: str, settings: Settings, engine: sa.Engine | None, network: Network, transport: httpx.BaseTransport | None
) -> Iterator[Finding]:
    """Without `engine` there are no shared limits to go by, and the one request is not counted."""
    setup = settings.sources.enabled[name]
    try:
        check_policy(name, setup, settings.contact)
    except BadInput:
        yield Finding("unknown", name, "it was not asked, since its policy forbids that", "set `contact`")
        return
    if not (yield from network.resolve(name, setup.host)):
        return

    def ask() -> float:
        sampler = engine and Sampler(engine, settings, name, limits_of(name, setup), transport)
        client = sampler.client if sampler else Client(name, settings, transport)
        try:
            question = [client.source.probe]
            return sampler.ask(question, network.timeout) if sampler else client.ask(question, network.timeout).seconds
        finally:
            client.close()

    try:
        seconds = within(network.timeout + 1, ask)
    except Withheld as reason:
        remedy = f"wait for the run or the pause to end, or raise the limit under [sources.{name}]"
        yield Finding("warning", name, f"it was not asked: {reason}", remedy)
    except Fault as fault:
        remedy = REMEDIES.get(fault.kind, SERVER_FAULT).format(name=name)
        yield Finding("warning" if fault.kind == "throttled" else "failed", name, fault.message, remedy)
    except TimeoutError:
        yield Finding("failed", name, f"{setup.host} did not answer in time", REMEDIES["timeout"])
    else:
        yield Finding("ok", name, f"it answered a test request in {seconds * 1000:,.0f} ms")
