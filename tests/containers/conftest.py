import pytest

from tests.containers.engine import Engine, why_unusable


@pytest.fixture(scope="session")
def engine(tmp_path_factory):
    if reason := why_unusable():
        pytest.skip(reason)
    engine = Engine()
    try:
        engine.build_images(tmp_path_factory.mktemp("images"))
        yield engine
    finally:
        engine.remove_all()
