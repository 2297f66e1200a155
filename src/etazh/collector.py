"""Holding Python's garbage collector back while a step makes millions of objects and no cycles."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collector_paused() -> Iterator[None]:
    """Also works as a decorator."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.freeze()  # with unfreeze, this ages the new objects without a pass over them
            gc.unfreeze()
            gc.enable()
