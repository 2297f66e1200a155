"""The ways in which a request fails. None of them means "not found"."""


class Fault(Exception):
    """`kind` is the short name under which faults are counted."""

    def __init__(self, kind: str, message: str) -> None:
        super().__init__(message)
        self.kind, self.message = kind, message

    def __str__(self) -> str:
        return self.message


class TryLater(Fault):
    """The same request may well succeed next time."""


class Throttled(Fault):
    """The source asks everybody to wait: for `seconds`, if it says how long."""

    def __init__(self, message: str, seconds: float | None = None, kind: str = "throttled") -> None:
        super().__init__(kind, message)
        self.seconds = seconds


class Rejected(Fault):
    """The source will never take this question."""

    def __init__(self, message: str) -> None:
        super().__init__("rejected", message)


class Refused(Fault):
    """The source will take no question until somebody mends the key, the quota or the URL."""

    def __init__(self, message: str) -> None:
        super().__init__("refused", message)
