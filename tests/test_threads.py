import threading

import pytest

from etazh.threads import in_background, repeating


def test_a_background_call_gives_its_result_or_its_error_and_can_be_left_behind():
    assert in_background(lambda: 5).result() == 5
    with pytest.raises(ZeroDivisionError):
        in_background(lambda: 1 / 0).result()
    release = threading.Event()
    with pytest.raises(TimeoutError):
        in_background(release.wait).result(0.01)
    release.set()


def test_a_repeated_call_ends_with_its_block():
    calls = threading.Semaphore(0)
    with repeating(calls.release, 0.001, "counter"):
        assert all(calls.acquire(timeout=30) for _ in range(3))
    assert "counter" not in [thread.name for thread in threading.enumerate()]
