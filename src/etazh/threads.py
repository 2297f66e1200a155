"""Work on background threads, which unlike a pool's never keep the process alive."""

import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")
COMPUTING_THREADS = min(4, os.cpu_count() or 1)


def in_background(call: Callable[[], T], name: str | None = None) -> Future[T]:
    """Start the call on a thread of its own. `.result(seconds)` waits for it, and leaves it behind on a timeout."""
    future = Future[T]()

    def run() -> None:
        try:
            future.set_result(call())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, name=name, daemon=True).start()
    return future


@contextmanager
def repeating(call: Callable[[], object], seconds: float, name: str, *, join: bool = True) -> Iterator[None]:
    """Make the call after every pause of `seconds` while the block runs. With `join`, none is left running after it."""
    over = threading.Event()

    def repeat() -> None:
        while not over.wait(seconds):
            call()

    thread = threading.Thread(target=repeat, name=name, daemon=True)
    thread.start()
    try:
        yield
    finally:
        over.set()
        if join:
            thread.join()
