"""Each source: one test request, within its limits."""

from collections.abc import Iterator

import httpx
import sqlalchemy as sa

from etazh.doctor.findings import Finding, within
from etazh.doctor.network import Network
from etazh.errors import BadInput
from etazh.messages import Message
from etazh.schedule.sampling import NoCapacity, Sampler
from etazh.settings import Settings
from etazh.sources.remote.client import Client
from etazh.sources.remote.faults import Fault, FaultKind
from etazh.sources.remote.limits import check_policy, limits_of


def check_source(
    name: str, settings: Settings, engine: sa.Engine | None, network: Network, transport: httpx.BaseTransport | None
) -> Iterator[Finding]:
    """Without `engine` there are no shared limits to go by, and the one request is not counted."""
    setup = settings.sources.enabled[name]
    try:
        check_policy(name, setup, settings.contact)
    except BadInput:
        yield Finding("unknown", name, Message("doctor.policy_forbids"), Message("doctor.set_contact"))
        return
    if not (yield from network.resolve(name, setup.host)):
        return

    def ask() -> float:
        sampler = engine and Sampler(engine, settings, name, limits_of(name, setup), transport)
        client = sampler.client if sampler else Client(name, settings, transport)
        try:
            question = [client.source.test_question]
            return sampler.ask(question, network.timeout) if sampler else client.ask(question, network.timeout).seconds
        finally:
            client.close()

    try:
        seconds = within(network.timeout + 1, ask)
    except NoCapacity as reason:
        text = Message("doctor.not_asked", reason=reason.message)
        yield Finding("warning", name, text, Message("doctor.wait_for_room", source=name))
    except Fault as fault:
        remedy = Message(f"doctor.after_{fault.kind.name.lower()}", source=name)
        yield Finding("warning" if fault.kind == FaultKind.THROTTLED else "failed", name, fault.message, remedy)
    except TimeoutError:
        yield Finding("failed", name, Message("remote.timeout", host=setup.host), Message("doctor.after_timeout"))
    else:
        yield Finding("ok", name, Message("doctor.source_answered", milliseconds=seconds * 1000))
