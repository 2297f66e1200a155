"""etazh serve."""

from importlib.util import find_spec
from typing import Annotated

import typer

from etazh.cli.options import Config, Osm, Registers, settings_from
from etazh.errors import BadInput

WEB_EXTRA = ("fastapi", "jinja2", "prometheus_client", "python_multipart", "uvicorn")


def serve(
    host: Annotated[
        str, typer.Option(help="The address to listen on. Any but loopback needs a password.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port; 0 takes a free one.")] = 8000,
    osm: Osm = None,
    register: Registers = None,
    config: Config = None,
) -> None:
    """Start the dashboard: run, watch, check and correct a list in a browser."""
    if not all(map(find_spec, WEB_EXTRA)):
        raise BadInput("the dashboard needs the `web` extra: pip install 'etazh[web]'")
    from etazh.web.server import serve_dashboard

    settings = settings_from(config)
    files = {"osm": tuple(osm or settings.osm), "registers": tuple(register or settings.registers)}
    serve_dashboard(settings.model_copy(update=files), host, port)
