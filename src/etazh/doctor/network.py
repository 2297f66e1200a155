"""Names, and Swarm's ports on the nodes that the user names."""

import ipaddress
import socket
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Literal

from etazh.doctor.findings import Finding, in_background, reason_of, within

UDP_WAIT = 1  # seconds in which a refusal would come back


@dataclass(frozen=True)
class Port:
    number: int
    protocol: Literal["tcp", "udp"]
    use: str
    managers_only: bool = False


SWARM_PORTS = (
    Port(2377, "tcp", "cluster management", managers_only=True),
    Port(7946, "tcp", "node discovery"),
    Port(7946, "udp", "node discovery"),
    Port(4789, "udp", "overlay traffic"),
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
            remedy = (
                "check its spelling, and this machine's DNS or /etc/hosts; a stack's service has a name only inside "
                "the stack's network, and only while it is healthy (docker service ps)"
            )
            yield Finding("failed", subject, f"the name {host} does not resolve: {reason_of(error)}", remedy)
            return []
        yield Finding("ok", subject, f"{host} resolves to {', '.join(addresses)}")
        return addresses

    def check_node(self, node: str, *, manager: bool) -> Iterator[Finding]:
        subject = f"node {node}"
        if not (addresses := (yield from self.resolve(subject, node))):
            return
        address = min(addresses, key=lambda each: ":" in each)  # Swarm's nodes usually advertise IPv4
        ports = [port for port in self.ports if manager or not port.managers_only]
        for knock in [in_background(partial(self._knock, subject, address, port)) for port in ports]:
            yield knock.result()

    def _knock(self, subject: str, address: str, port: Port) -> Finding:
        name = f"{port.number}/{port.protocol}"
        label, allow = f"{name} ({port.use})", f"allow {name} between the nodes, in their firewalls and the provider's"
        family = socket.AF_INET6 if ":" in address else socket.AF_INET
        try:
            with socket.socket(family, socket.SOCK_STREAM if port.protocol == "tcp" else socket.SOCK_DGRAM) as link:
                link.settimeout(self.timeout if port.protocol == "tcp" else min(self.timeout, UDP_WAIT))
                link.connect((address, port.number))
                if port.protocol == "udp":
                    link.send(b"\0")
                    link.recv(1)
        except ConnectionRefusedError:
            role = "is a manager" if port.managers_only else "has joined the swarm and runs a task of the stack"
            return Finding("failed", subject, f"{label} is closed", f"check that the node {role}, and {allow}")
        except OSError as error:
            if port.protocol == "udp" and isinstance(error, TimeoutError):
                text = f"{label} is not refused, but an open UDP port and a filtered one are both silent"
                remedy = f"if a worker on that node cannot reach Redis, {allow}, and IP protocol 50 too"
                return Finding("unknown", subject, text, remedy)
            return Finding("failed", subject, f"{label} cannot be reached: {reason_of(error)}", allow)
        return Finding("ok", subject, f"{label} is open")
