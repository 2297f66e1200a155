"""The ways in which a request fails. None of them means "not found"."""

from enum import StrEnum

from etazh.messages import ENGLISH, Message


class FaultKind(StrEnum):
    """The names under which faults are counted."""

    TIMEOUT = "timeout"
    NETWORK = "network"
    SERVER = "server"
    UNREADABLE = "unreadable"
    ERROR_IN_REPLY = "error in reply"
    THROTTLED = "throttled"
    REJECTED = "rejected"
    REFUSED = "refused"
    INTERNAL = "internal"
    WORKER_DIED = "worker died"

    @property
    def label(self) -> Message:
        return Message(f"remote.fault_{self.name.lower()}")


class Fault(Exception):
    def __init__(self, kind: FaultKind, message: Message) -> None:
        super().__init__(kind)
        self.kind, self.message = kind, message

    def __str__(self) -> str:
        return ENGLISH.word(self.message)


class TryLater(Fault):
    """The same request may well succeed next time."""


class NotSent(TryLater):
    """No connection was made, so the request cost nothing."""


class Throttled(Fault):
    """The source asks everybody to wait: for `seconds`, if it says how long."""

    def __init__(self, message: Message, seconds: float | None = None) -> None:
        super().__init__(FaultKind.THROTTLED, message)
        self.seconds = seconds


class Rejected(Fault):
    """The source will never take this question."""

    def __init__(self, message: Message) -> None:
        super().__init__(FaultKind.REJECTED, message)


class Refused(Fault):
    """The source will take no question until somebody mends the key, the quota or the URL."""

    def __init__(self, message: Message) -> None:
        super().__init__(FaultKind.REFUSED, message)
