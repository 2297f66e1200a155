"""The commands, and how their failures end. Each command imports the core only once it runs, so --help is instant."""

import gc
import io
import sys
from typing import Annotated

import typer

from etazh.cli import doctor, export, lists, lookup, probe, reports, review, run, schedule, serve, worker
from etazh.cli.options import Config, Lang, remember_config
from etazh.cli.terminal import language, printable
from etazh.errors import EtazhError
from etazh.messages import Message

app = typer.Typer(no_args_is_help=True, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
for command in (
    run.run,
    lookup.index,
    lookup.lookup,
    reports.status,
    reports.stats,
    export.export,
    export.buildings,
    lists.changes,
    lists.rename,
    lists.delete,
    lists.forget,
    worker.worker,
    doctor.doctor,
    probe.probe,
    schedule.schedule,
    serve.serve,
):
    app.command()(command)
app.add_typer(review.review, name="review")


def _version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"etazh {version('etazh')}")
        raise typer.Exit


@app.callback()
def common(
    config: Config = None,
    lang: Lang = None,
    version: Annotated[bool, typer.Option("--version", callback=_version, help="Print the version.")] = False,
) -> None:
    """Coordinates, purpose and floors for a list of Russian addresses."""
    remember_config(config)


def main() -> None:
    # A long list makes millions of objects and few cycles. Only the command, which owns its process, tunes for that.
    gc.set_threshold(200_000)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    try:
        app(prog_name="etazh")
    except EtazhError as error:
        _fail(error.message, error.exit_code)
    except OSError as error:
        about_file = Message("common.about", subject=error.filename, message=error.strerror)
        _fail(about_file if error.filename else Message("common.verbatim", text=str(error)), 1)
    except Exception as error:
        if not type(error).__module__.startswith("sqlalchemy.exc"):
            raise
        _fail(Message("cli.database_failed", reason=str(getattr(error, "orig", error)).splitlines()[0]), 1)
    finally:
        gc.freeze()  # spares the last pass over millions of objects that are about to go anyway


def _fail(message: Message, code: int) -> None:
    print(f"etazh: {printable(' '.join(language().word(message).splitlines()))}", file=sys.stderr)
    sys.exit(code)
