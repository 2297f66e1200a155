"""Listening for browsers."""

import os
import socket
from collections.abc import Callable

import uvicorn

from etazh.atlas.osm.layers import check_extract
from etazh.errors import BadInput
from etazh.settings import Settings
from etazh.web.access import is_loopback
from etazh.web.app import create_app

GRACE_SECONDS = 5


def serve_dashboard(settings: Settings, host: str, port: int, announce: Callable[[str], None]) -> None:
    if not is_loopback(host) and settings.web.password is None:
        raise BadInput("web.host_needs_password", host=host)
    for extract in settings.osm:
        check_extract(extract)
    for register in settings.registers:
        if not register.is_file():
            raise BadInput("web.no_register_file", file=register)
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        raise BadInput("web.cannot_listen", host=host, port=port, cause=cause) from None
    with listener:
        shown = {"0.0.0.0": "127.0.0.1", "::": "[::1]"}.get(host, f"[{host}]" if ":" in host else host)
        config = uvicorn.Config(
            create_app(settings, shown),
            log_level="warning",
            server_header=False,
            ws="none",
            timeout_graceful_shutdown=GRACE_SECONDS,
        )
        announce(f"http://{shown}:{listener.getsockname()[1]}/")
        uvicorn.Server(config).run([listener])
