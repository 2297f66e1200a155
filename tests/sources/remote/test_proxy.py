import pytest

from etazh.settings import Settings
from etazh.sources.remote.client import Client
from etazh.sources.remote.faults import TryLater
from tests.remote.services import Nominatim
from tests.servers import free_port


def test_an_https_source_is_reached_through_the_machines_proxy(monkeypatch):
    with Nominatim() as proxy:  # it answers CONNECT with 501
        monkeypatch.setenv("https_proxy", proxy.url)
        monkeypatch.setenv("no_proxy", "")
        client = Client("nominatim", Settings(sources={"nominatim": {"url": f"https://127.0.0.1:{free_port()}"}}))
        with pytest.raises(TryLater, match="501"):
            client.ask([client.source.test_question])
