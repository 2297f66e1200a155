import pytest

from tests.downloads.mirror import TULA, Mirror, extract


@pytest.fixture
def mirror():
    server = Mirror()
    server.publish(f"{TULA}-latest.osm.pbf", extract(1))
    yield server
    server.close()
