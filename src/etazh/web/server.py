"""Listening for browsers."""

import socket

import uvicorn

from etazh.atlas.osm.layers import check_extract
from etazh.errors import BadInput
from etazh.settings import Settings
from etazh.web.app import create_app
from etazh.web.guard import is_loopback

GRACE_SECONDS = 5


def serve_dashboard(settings: Settings, host: str, port: int) -> None:
    if not is_loopback(host) and settings.web.password is None:
        raise BadInput(f"--host {host} opens the dashboard to other machines; set ETAZH_WEB__PASSWORD first")
    for extract in settings.osm:
        check_extract(extract)
    for register in settings.registers:
        if not register.is_file():
            raise BadInput(f"{register}: no such file")
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = str(error.strerror).partition(" (while")[0]
        raise BadInput(f"cannot listen on {host}, port {port}: {cause}; try another --port or --host") from None
    with listener:
        shown = {"0.0.0.0": "127.0.0.1", "::": "[::1]"}.get(host, f"[{host}]" if ":" in host else host)
        config = uvicorn.Config(
            create_app(settings, shown),
            log_level="warning",
            server_header=False,
            ws="none",
            timeout_graceful_shutdown=GRACE_SECONDS,
        )
        print(f"The dashboard is at http://{shown}:{listener.getsockname()[1]}/ (Ctrl-C stops it)", flush=True)
        try:
            uvicorn.Server(config).run([listener])
        except KeyboardInterrupt:
            return
