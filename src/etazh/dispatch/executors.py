"""Who works the batches that the loop hands out, and the executor for one machine."""

import queue
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Protocol

from etazh.dispatch.worker import BatchWorker


class Executor(Protocol):
    short_of: str  # what sets the pace when every thread is busy

    def threads(self) -> int:
        """How many batches can be worked at once."""

    def send(self, batches: Sequence[int]) -> None:
        """Have batches worked. A message may be lost or repeated."""

    def wait(self) -> None:
        """Let a moment pass, or less if a batch is known to have ended."""


class LocalThreads:
    """Daemon threads, since one that hangs on a source must not keep the process past its deadline."""

    short_of = "threads"

    def __init__(self, crew: BatchWorker, count: int) -> None:
        self._crew, self._count, self._started = crew, count, 0
        self._inbox: queue.SimpleQueue[int | None] = queue.SimpleQueue()
        self._ended = threading.Event()

    def threads(self) -> int:
        return self._count

    def send(self, batches: Sequence[int]) -> None:
        for batch in batches:
            self._inbox.put(batch)
            if self._started < self._count:
                self._started += 1
                threading.Thread(target=self._serve, name=f"batches-{self._started}", daemon=True).start()

    def _serve(self) -> None:
        while (batch := self._inbox.get()) is not None:
            self._crew.work(batch)
            self._ended.set()

    def wait(self) -> None:
        time.sleep(0.01)  # batches that end together are dealt with together
        self._ended.wait(0.09)
        self._ended.clear()

    def dismiss(self) -> None:
        for _ in range(self._started):
            self._inbox.put(None)


@contextmanager
def local_threads(crew: BatchWorker, count: int) -> Iterator[Executor]:
    executor = LocalThreads(crew, count)
    with crew.on_duty():
        try:
            yield executor
        finally:
            executor.dismiss()
