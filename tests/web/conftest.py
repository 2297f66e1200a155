import socket
import threading
from contextlib import ExitStack

import httpx
import pytest
import uvicorn

from etazh.settings import load_settings
from etazh.web.app import create_app
from tests.review.conftest import town  # noqa: F401
from tests.web.browsing import page  # noqa: F401


@pytest.fixture
def dashboard():
    """Serves the dashboard from a thread, under the settings of the moment, and gives a client of it."""

    def start():
        listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        server = uvicorn.Server(uvicorn.Config(create_app(load_settings()), log_config=None, ws="none"))
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        stack.callback(thread.join)
        stack.callback(setattr, server, "should_exit", True)
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        return stack.enter_context(httpx.Client(base_url=url, timeout=120, trust_env=False))

    with ExitStack() as stack:
        yield start
