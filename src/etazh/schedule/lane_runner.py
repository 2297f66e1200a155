"""A lane's lists, run one after another as processes of their own."""

import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

from etazh.errors import BadInput, EtazhError, Locked, WorkLeft
from etazh.lanes.windows import lane_of, seconds_allowed, zone_of
from etazh.messages import Message
from etazh.reporting import Reporter
from etazh.settings import Settings
from etazh.settings.lanes import LaneList, Window

# A database that is still starting, or the lock of a machine that has just died, should not cost a whole night.
TRIES, RETRY_SECONDS = 3, 60
# So that a run does not get the terminal's Ctrl-C as well as the scheduler's stop.
APART_FROM_TERMINAL: dict[str, Any] = {"start_new_session": True}
if sys.platform == "win32":
    APART_FROM_TERMINAL = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
ENDINGS = {
    0: "schedule.run_finished",
    EtazhError.exit_code: "schedule.run_failed",
    BadInput.exit_code: "schedule.run_refused",
    Locked.exit_code: "schedule.run_locked_out",
    WorkLeft.exit_code: "schedule.run_has_work_left",
}


def scheduled_windows(settings: Settings, chosen: list[str] | None) -> dict[str, Window]:
    """The windows of the chosen lanes, or else of all that have lists."""
    zone_of(settings)
    names = chosen or [name for name, lane in settings.lanes.items() if lane.lists]
    if not names:
        raise BadInput("schedule.no_lanes")
    windows = {}
    for name in names:
        lane = lane_of(settings, name)
        if not lane.lists:
            raise BadInput("schedule.no_lists", lane=name)
        if lane.window is None:
            raise BadInput("schedule.no_window", lane=name)
        windows[name] = lane.window
    return windows


def etazh_command(config: Path | None, *arguments: str) -> list[str]:
    # -P: a file in the working folder must not stand in for a module.
    return [sys.executable, "-P", "-m", "etazh", *([f"--config={config.absolute()}"] if config else []), *arguments]


def run_arguments(lane: str, entry: LaneList, stop_file: Path) -> list[str]:
    """No value can be taken for a flag."""
    values = {"lane": lane, "out": entry.out, "name": entry.name, "city": entry.city, "stop-file": stop_file}
    flags = [f"--{flag}={value}" for flag, value in values.items() if value is not None]
    return ["run", *flags, *(["--no-osm"] if entry.no_osm else []), "--", str(entry.file)]


class LaneRunner:
    """Each lane may be worked on a thread of its own. A crash or a hard stop of one run touches no other."""

    def __init__(
        self, settings: Settings, config: Path | None, reporter: Reporter, retry_seconds: float = RETRY_SECONDS
    ) -> None:
        self._settings, self._config, self._reporter, self._retry_seconds = settings, config, reporter, retry_seconds
        self._children: dict[Path, subprocess.Popen[bytes]] = {}  # by their stop files
        self.stopping = threading.Event()

    def work(self, lane: str) -> int:
        """Run the lane's lists while its window lasts. Gives the exit code that matters most."""
        codes = {self._run_list(lane, entry) for entry in self._settings.lanes[lane].lists}
        return min({code if code in ENDINGS else EtazhError.exit_code for code in codes} - {0}, default=0)

    def stop(self) -> None:
        """Start nothing more, and stop the runs. As with a run, the first call is soft and the second is not.

        The soft stop goes by a file, since on Windows `terminate` kills.
        """
        again = self.stopping.is_set()
        self.stopping.set()
        for stop_file, child in list(self._children.items()):
            with suppress(OSError):  # the run has just ended
                stop_file.touch()
            if again:
                child.terminate()

    def _run_list(self, lane: str, entry: LaneList) -> int:
        code = WorkLeft.exit_code
        for attempt in range(TRIES):
            if self.stopping.wait(self._retry_seconds if attempt else 0):
                break
            try:
                seconds_allowed(self._settings, self._settings.lanes[lane])
            except WorkLeft as outside:
                self._reporter.say(Message("schedule.run_waits", lane=lane, file=entry.file, reason=outside.message))
                break
            self._reporter.say(Message("schedule.run_starts", lane=lane, file=entry.file))
            code = self._call(lane, entry)
            settled = code in (0, WorkLeft.exit_code)
            tell = self._reporter.say if settled else self._reporter.warn
            ending = Message(ENDINGS.get(code, "schedule.run_killed"))
            tell(Message("schedule.run_ended", lane=lane, file=entry.file, ending=ending, exit_code=code))
            if settled or code == BadInput.exit_code:
                break
        return code

    def _call(self, lane: str, entry: LaneList) -> int:
        with tempfile.TemporaryDirectory(prefix="etazh-") as folder:
            stop_file = Path(folder, "stop")
            command = etazh_command(self._config, *run_arguments(lane, entry, stop_file))
            with subprocess.Popen(command, stdin=subprocess.DEVNULL, **APART_FROM_TERMINAL) as child:
                self._children[stop_file] = child
                if self.stopping.is_set():
                    stop_file.touch()
            del self._children[stop_file]
        return child.returncode
