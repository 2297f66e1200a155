"""What a check finds, and how checks are run so that none can hang the doctor."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from dataclasses import dataclass
from typing import Literal, TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Finding:
    """Anything but `ok` comes with a remedy. `unknown` means that the check could not tell."""

    level: Literal["ok", "unknown", "warning", "failed"]
    subject: str
    text: str
    remedy: str | None = None


def in_background(call: Callable[[], T]) -> Future[T]:
    """Unlike a pool's, this thread does not keep the process alive if the call never returns."""
    future = Future[T]()

    def run() -> None:
        try:
            future.set_result(call())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


def within(seconds: float, call: Callable[[], T]) -> T:
    """Raises `TimeoutError` if the call takes longer, and leaves it behind."""
    future = in_background(call)
    if not wait([future], seconds).done:
        raise TimeoutError(f"no answer in {seconds:g} s")
    return future.result()


def reason_of(error: BaseException, *secrets: str | None) -> str:
    """The first line of a library's error, less any secret that it repeats."""
    text = str(getattr(error, "orig", error)) or type(error).__name__
    for secret in filter(None, secrets):
        text = text.replace(secret, "***")
    return " ".join(text.splitlines()[0].split())
