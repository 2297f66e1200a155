"""etazh schedule."""

import signal
import time
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from etazh.cli.options import Config, Lang, config_file, settings_from
from etazh.cli.terminal import Log, tell
from etazh.errors import BadInput
from etazh.lanes.stopping import ECHO_SECONDS
from etazh.messages import Message

if TYPE_CHECKING:
    from etazh.schedule.lane_runner import LaneRunner


def schedule(
    lane: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only this lane. Repeat for several. [default: all]")
    ] = None,
    once: Annotated[bool, typer.Option("--once", help="Run the lanes whose windows are open, then exit.")] = False,
    systemd: Annotated[bool, typer.Option("--systemd", help="Print a service and a timer for each lane.")] = False,
    into: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="With --systemd, write the units into this folder.")
    ] = None,
    cron: Annotated[bool, typer.Option("--cron", help="Print a crontab line for each lane.")] = False,
    config: Config = None,
    lang: Lang = None,
) -> None:
    """Run the lanes of etazh.toml in their windows, or print what makes systemd or cron do it."""
    from etazh.schedule import units
    from etazh.schedule.lane_runner import LaneRunner, scheduled_windows

    if once + systemd + cron > 1:
        raise BadInput("schedule.one_mode")
    if into and not systemd:
        raise BadInput("schedule.into_needs_systemd")
    settings, config, log = settings_from(config), config_file(config), Log()
    windows = scheduled_windows(settings, lane)
    for entry in (entry for name in windows for entry in settings.lanes[name].lists if not entry.file.exists()):
        log.warn(Message("schedule.no_file_yet", file=entry.file))
    if systemd or cron:
        for launch in [units.Launch.of(settings, config, name, window) for name, window in windows.items()]:
            if cron:
                print(*units.crontab_lines(launch, settings, time.time()), sep="\n")
            else:
                _put_units(units.systemd_units(launch, settings), into)
        return
    runner = LaneRunner(settings, config, log)
    _pass_signals_to(runner)
    if once:
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(len(windows)) as pool:
            raise typer.Exit(min(filter(None, pool.map(runner.work, windows)), default=0))
    from etazh.schedule.foreground import serve

    serve(settings, windows, runner, log)


def _put_units(texts: Mapping[str, str], folder: Path | None) -> None:
    for name, text in texts.items():
        if folder is None:
            print(f"# {name}\n{text}")
        else:
            folder.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text, encoding="utf-8")
            tell(Message("schedule.wrote", file=folder / name))


def _pass_signals_to(runner: "LaneRunner") -> None:
    moments: list[float] = []

    def on_signal(*_: object) -> None:
        if not moments or time.monotonic() - moments[0] > ECHO_SECONDS:
            moments.append(time.monotonic())
            runner.stop()

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, on_signal)
