import pytest

from tests.remote.processes import Commands


@pytest.fixture
def commands():
    with Commands() as started:
        yield started
