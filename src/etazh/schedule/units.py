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
# A URL with a password or parameters, or a whole table as JSON.
MAY_HOLD_SECRET = re.compile(r"://.*(:.*@|\?)|https?://.*@|^\s*\{", re.DOTALL)


def carried_variables(settings: Settings) -> dict[str, str]:
    """Every variable that a run here goes by. A run without one could use another database, so none is left out."""
    wanted = (PREFIX, "PG") if settings.database_url else (PREFIX,)  # libpq fills in a URL's gaps from PGHOST and so on
    found = {name: value for name, value in sorted(os.environ.items()) if value and name.upper().startswith(wanted)}
    found = {name: value for name, value in found.items() if not name.upper().startswith(f"{PREFIX}WEB")}
    for name in found:
        if not re.fullmatch(r"\w+", name, re.ASCII) or name.endswith("PASSWORD"):
            raise BadInput("schedule.unwritable_variable", name=name)
    if secrets := [name for name in found if name.upper().endswith("_KEY") or MAY_HOLD_SECRET.search(found[name])]:
        raise BadInput("schedule.secret_variable", names=secrets, file_names=[name + FILE_SUFFIX for name in secrets])
    return found | {HOME: str(settings.home)}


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
        variables = carried_variables(settings)
        command = etazh_command(config, "schedule", "--once", f"--lane={lane}")
        for text in (str(Path.cwd()), *variables.values(), *command):
            # Neither format has a way to write these that holds in every place and version.
            if "\\" in text or not text.isprintable():
                raise BadInput("schedule.unwritable_text", text=repr(text))
        return cls(lane, window, str(Path.cwd()), variables, command)


def systemd_units(launch: Launch, settings: Settings) -> dict[str, str]:
    """A service and its timer, by file name."""
    name = "etazh-" + re.sub(r"[^\x00-\x7f]", lambda odd: "".join(f"\\x{b:02x}" for b in odd[0].encode()), launch.lane)
    program, *arguments = launch.command
    words = [_quote(program), *(_quote(argument.replace("$", "$$")) for argument in arguments)]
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
        *(f"Environment={_quote(f'{variable}={value}')}" for variable, value in launch.variables.items()),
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


def _quote(text: str) -> str:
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
