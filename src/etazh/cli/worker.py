"""etazh worker."""

import logging
from typing import Annotated

import typer

from etazh.cli.options import Config, settings_from


def worker(
    threads: Annotated[
        int | None, typer.Option(min=1, max=1000, help="Batches to work at once. [default: remote.threads, 30]")
    ] = None,
    config: Config = None,
) -> None:
    """Work batches for `etazh run --cluster` until told to stop."""
    from etazh.dispatch.cluster import check_cluster

    settings = settings_from(config)
    check_cluster(settings)
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%Y-%m-%dT%H:%M:%S%z")
    logging.root.handlers[0].addFilter(_one_line)
    logging.getLogger("py.warnings").setLevel(logging.ERROR)  # Celery's notices of its own future defaults
    logging.getLogger("etazh").setLevel(logging.INFO)
    from etazh.dispatch.cluster.worker import serve

    raise typer.Exit(serve(settings, threads or settings.remote.threads))


def _one_line(record: logging.LogRecord) -> bool:
    """Celery attaches a traceback to each routine loss of a connection."""
    if record.levelno < logging.ERROR:
        record.exc_info = None
    return True
