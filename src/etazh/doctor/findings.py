"""What a check finds, and the time limit that keeps any check from hanging the doctor."""

from collections.abc import Callable
from concurrent.futures import wait
from dataclasses import dataclass
from typing import Literal, TypeVar

from etazh.messages import Message
from etazh.threads import in_background

T = TypeVar("T")


@dataclass(frozen=True)
class Finding:
    """Anything but `ok` comes with a remedy. `unknown` means that the check could not tell."""

    level: Literal["ok", "unknown", "warning", "failed"]
    subject: str  # scripts select findings by it, so it is the same in every language
    text: Message
    remedy: Message | None = None


class NoAnswer(TimeoutError):
    def __init__(self, seconds: float) -> None:
        super().__init__()
        self.message = Message("doctor.no_answer", seconds=seconds)


def within(seconds: float, call: Callable[[], T]) -> T:
    """Raises `NoAnswer` if the call takes longer, and leaves it behind."""
    future = in_background(call)
    if not wait([future], seconds).done:
        raise NoAnswer(seconds)
    return future.result()


def reason_of(error: BaseException, *secrets: str | None) -> Message:
    """The first line of a library's error, less any secret that it repeats."""
    if isinstance(error, NoAnswer):
        return error.message
    text = str(getattr(error, "orig", error)) or type(error).__name__
    for secret in filter(None, secrets):
        text = text.replace(secret, "***")
    return Message("common.verbatim", text=" ".join(text.splitlines()[0].split()))
