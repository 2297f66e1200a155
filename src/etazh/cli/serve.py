"""etazh serve."""

from contextlib import suppress
from importlib.util import find_spec
from typing import Annotated

import typer

from etazh.cli.options import Config, Osm, Registers, settings_from
from etazh.cli.terminal import language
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
        raise BadInput("web.needs_extra")
    from etazh.web.server import serve_dashboard

    settings = settings_from(config)
    files = {"osm": tuple(osm or settings.osm), "registers": tuple(register or settings.registers)}
    with suppress(KeyboardInterrupt):  # Uvicorn raises Ctrl-C again once it has shut down
        serve_dashboard(settings.model_copy(update=files), host, port, _announce)


def _announce(url: str) -> None:
    print(language().text("web.serving", url=url), flush=True)
