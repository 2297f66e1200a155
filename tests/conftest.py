import os
import subprocess
import sys
from pathlib import Path

import hypothesis
import pytest

from tests.remote.processes import Commands
from tests.servers import Postgres, Redis

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Each test works in a folder of its own, with its own state, and can download no map by accident."""
    for name in [name for name in os.environ if name.startswith("ETAZH_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("ETAZH_HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    return tmp_path / "home"


@pytest.fixture(scope="session")
def postgres():
    server = Postgres()
    yield server
    server.close()


@pytest.fixture
def redis():
    server = Redis()
    yield server
    server.stop()


@pytest.fixture
def commands():
    with Commands() as started:
        yield started


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request, monkeypatch):
    """Runs the test on each kind of database, empty."""
    if request.param == "postgresql":
        monkeypatch.setenv("ETAZH_DATABASE_URL", request.getfixturevalue("postgres").new_database())
    return request.param


@pytest.fixture(scope="session")
def real_data():
    """Real maps and lists, which are not part of the project."""
    folder = Path(__file__).parents[2] / "shared/data"
    if not folder.is_dir():
        pytest.skip("the real data is not beside the checkout")
    return folder


@pytest.fixture(scope="session")
def etazh():
    """Runs the command line in a process of its own and checks its exit code."""

    def call(*arguments, code=0):
        command = [sys.executable, "-m", "etazh", *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, timeout=300, stdin=subprocess.DEVNULL)
        assert done.returncode == code, done.stdout + done.stderr
        return done

    return call
