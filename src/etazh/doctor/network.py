"""Names, and Swarm's ports on the nodes that the user names."""

import ipaddress
import socket
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Literal

from etazh.doctor.findings import Finding, reason_of, within
from etazh.messages import Message
from etazh.threads import in_background

UDP_WAIT = 1  # seconds in which a refusal would come back


@dataclass(frozen=True)
class Port:
    number: int
    protocol: Literal["tcp", "udp"]
    use: Message
    managers_only: bool = False


SWARM_PORTS = (
    Port(2377, "tcp", Message("doctor.for_management"), managers_only=True),
    Port(7946, "tcp", Message("doctor.for_discovery")),
    Port(7946, "udp", Message("doctor.for_discovery")),
    Port(4789, "udp", Message("doctor.for_overlay")),
)


def addresses_of(host: str) -> list[str]:
    return list(dict.fromkeys(str(found[4][0]) for found in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)))


@dataclass(frozen=True)
class Network:
    timeout: float
    resolver: Callable[[str], list[str]] = addresses_of
    ports: Sequence[Port] = SWARM_PORTS

    def resolve(self, subject: str, host: str) -> Generator[Finding, None, list[str]]:
        """Gives the host's addresses, or none after a finding that says why."""
        with suppress(ValueError):
            return [str(ipaddress.ip_address(host))]
        try:
            addresses = within(self.timeout, partial(self.resolver, host))
        except (OSError, ValueError) as error:
            text = Message("doctor.unresolved", host=host, reason=reason_of(error))
            yield Finding("failed", subject, text, Message("doctor.check_dns"))
            return []
        yield Finding("ok", subject, Message("doctor.resolved", host=host, addresses=addresses))
        return addresses

    def check_node(self, node: str, *, manager: bool) -> Iterator[Finding]:
        subject = f"node {node}"
        if not (addresses := (yield from self.resolve(subject, node))):
            return
        address = min(addresses, key=lambda each: ":" in each)  # Swarm's nodes usually advertise IPv4
        ports = [port for port in self.ports if manager or not port.managers_only]
        for check in [in_background(partial(self._check_port, subject, address, port)) for port in ports]:
            yield check.result()

    def _check_port(self, subject: str, address: str, port: Port) -> Finding:
        name = f"{port.number}/{port.protocol}"
        label, allow = Message("doctor.port", port=name, use=port.use), Message("doctor.allow_port", port=name)
        family = socket.AF_INET6 if ":" in address else socket.AF_INET
        try:
            with socket.socket(family, socket.SOCK_STREAM if port.protocol == "tcp" else socket.SOCK_DGRAM) as link:
                link.settimeout(self.timeout if port.protocol == "tcp" else min(self.timeout, UDP_WAIT))
                link.connect((address, port.number))
                if port.protocol == "udp":
                    link.send(b"\0")
                    link.recv(1)
        except ConnectionRefusedError:
            remedy = Message("doctor.check_manager" if port.managers_only else "doctor.check_joined", allow=allow)
            return Finding("failed", subject, Message("doctor.port_closed", port=label), remedy)
        except OSError as error:
            if port.protocol == "udp" and isinstance(error, TimeoutError):
                remedy = Message("doctor.allow_if_cut_off", allow=allow)
                return Finding("unknown", subject, Message("doctor.port_silent", port=label), remedy)
            text = Message("doctor.port_unreachable", port=label, reason=reason_of(error))
            return Finding("failed", subject, text, allow)
        return Finding("ok", subject, Message("doctor.port_open", port=label))
