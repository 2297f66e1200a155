"""systemd units and crontab lines that start a lane. Paths and names stay text in both."""

import getpass
import math
import os
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Self

from etazh.errors import BadInput, WorkLeft
from etazh.lanes.windows import zone_of
from etazh.schedule.lane_runner import etazh_command
from etazh.settings import FILE_SUFFIX, PREFIX, Settings
from etazh.settings.lanes import Window

WRITING_SECONDS = 270  # allowed for writing the result, after the batches in hand
HOME = f"{PREFIX}HOME"
CARRIED = re.compile(rf"{PREFIX}(\w+{FILE_SUFFIX}|TIMEZONE|HOME)", re.ASCII)


def variables_left_out() -> list[str]:
    """Those that may hold a secret, and so are not written."""
    return sorted(name for name in _variables() if not CARRIED.fullmatch(name))


def _variables() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name.startswith(PREFIX) and value}


@dataclass(frozen=True)
class Launch:
    """How to start a lane as it would be started here and now."""

    lane: str
    window: Window
    folder: str
    variables: dict[str, str]
    command: list[str]

    @classmethod
    def of(cls, settings: Settings, config: Path | None, lane: str, window: Window) -> Self:
        variables = {name: value for name, value in sorted(_variables().items()) if CARRIED.fullmatch(name)}
        variables[HOME] = str(settings.home)
        command = etazh_command(config, "schedule", "--once", f"--lane={lane}")
        for text in (str(Path.cwd()), *variables.values(), *command):
            # Neither format has a way to write these that holds in every place and version.
            if "\\" in text or not text.isprintable():
                raise BadInput(f"{text!r} holds a backslash or a control character, which cannot be scheduled")
        return cls(lane, window, str(Path.cwd()), variables, command)


def systemd_units(launch: Launch, settings: Settings) -> dict[str, str]:
    """A service and its timer, by file name."""
    name = "etazh-" + re.sub(r"[^\x00-\x7f]", lambda odd: "".join(f"\\x{b:02x}" for b in odd[0].encode()), launch.lane)
    program, *arguments = launch.command
    words = [_quoted(program), *(_quoted(argument.replace("$", "$$")) for argument in arguments)]
    service = [
        "[Unit]",
        f"Description=etazh, lane {launch.lane}",
        "Wants=network-online.target",
        "After=network-online.target",
        "",
        "[Service]",
        "Type=exec",
        f"User={getpass.getuser()}",
        # This setting takes no quotes; the slash keeps a name's last space.
        f"WorkingDirectory={launch.folder.replace('%', '%%').rstrip('/')}/",
        *(f"Environment={_quoted(f'{variable}={value}')}" for variable, value in launch.variables.items()),
        f"ExecStart={' '.join(words)}",
        f"SuccessExitStatus={WorkLeft.exit_code}",
        "KillMode=mixed",
        f"TimeoutStopSec={math.ceil(settings.remote.stop_grace + WRITING_SECONDS)}",
    ]
    timer = [
        "[Unit]",
        f"Description=etazh, lane {launch.lane}, {launch.window}",
        "",
        "[Timer]",
        f"OnCalendar=*-*-* {launch.window.opens:%H:%M}:00 {settings.timezone or ''}".rstrip(),
        "# After a reboot inside the window, the lane carries on. Outside it, a start does nothing.",
        "OnBootSec=1min",
        "AccuracySec=1s",
        "",
        "[Install]",
        "WantedBy=timers.target",
    ]
    return {f"{name}.service": "\n".join(service) + "\n", f"{name}.timer": "\n".join(timer) + "\n"}


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '\\"').replace("%", "%%") + '"'


def crontab_lines(launch: Launch, settings: Settings, now: float) -> Iterator[str]:
    """Cron goes by the machine's clock, so a window that moves against it during the year gets a line for each time."""
    variables = " ".join(f"{name}={shlex.quote(value)}" for name, value in launch.variables.items())
    log = f'"${HOME}"/{shlex.quote(f"schedule-{launch.lane}.log")}'
    script = (
        f'export {variables} && mkdir -p "${HOME}" && cd {shlex.quote(launch.folder)} '
        f"&& exec {shlex.join(launch.command)} >> {log} 2>&1"
    ).replace("%", "\\%")
    starts = set()
    for _ in range(366):
        opens, now = launch.window.span(now, zone_of(settings))
        starts.add(datetime.fromtimestamp(opens).time())  # noqa: DTZ006
    for start in sorted(starts):
        yield f"{start.minute} {start.hour} * * * {script}"
