"""A lane's lists, run one after another as processes of their own."""

import subprocess
import sys
import threading
from collections.abc import Mapping
from pathlib import Path

from etazh.errors import BadInput, EtazhError, Locked, WorkLeft
from etazh.lanes.windows import lane_of, seconds_allowed, zone_of
from etazh.reporting import Reporter
from etazh.settings import Settings
from etazh.settings.lanes import LaneList, Window

# A database that is still starting, or the lock of a machine that has just died, should not cost a whole night.
TRIES, RETRY_SECONDS = 3, 60
ENDINGS = {
    0: "finished",
    EtazhError.exit_code: "failed",
    BadInput.exit_code: "was refused",
    Locked.exit_code: "found the lane locked",
    WorkLeft.exit_code: "has work left",
}


def scheduled_windows(settings: Settings, chosen: list[str] | None) -> dict[str, Window]:
    """The windows of the chosen lanes, or else of all that have lists."""
    zone_of(settings)
    names = chosen or [name for name, lane in settings.lanes.items() if lane.lists]
    if not names:
        raise BadInput('nothing to schedule: add [lanes.night] with window = "02:00-07:00" and lists = ["FILE"]')
    windows = {}
    for name in names:
        lane = lane_of(settings, name)
        if not lane.lists:
            raise BadInput(f'the lane {name} has nothing to run: add lists = ["FILE"] under [lanes.{name}]')
        if lane.window is None:
            raise BadInput(f'the lane {name} has no time to start: add window = "02:00-07:00" under [lanes.{name}]')
        windows[name] = lane.window
    return windows


def etazh_command(config: Path | None, *arguments: str) -> list[str]:
    # -P: a file in the working folder must not stand in for a module.
    return [sys.executable, "-P", "-m", "etazh", *([f"--config={config.absolute()}"] if config else []), *arguments]


def run_arguments(lane: str, entry: LaneList) -> list[str]:
    """No value can be taken for a flag."""
    values: Mapping[str, object] = {"lane": lane, "out": entry.out, "name": entry.name, "city": entry.city}
    flags = [f"--{flag}={value}" for flag, value in values.items() if value is not None]
    return ["run", *flags, *(["--no-osm"] if entry.no_osm else []), "--", str(entry.file)]


class LaneRunner:
    """Each lane may be worked on a thread of its own. A crash or a hard stop of one run touches no other."""

    def __init__(
        self, settings: Settings, config: Path | None, reporter: Reporter, retry_seconds: float = RETRY_SECONDS
    ) -> None:
        self._settings, self._config, self._reporter, self._retry_seconds = settings, config, reporter, retry_seconds
        self._children: dict[str, subprocess.Popen[bytes]] = {}
        self.stopping = threading.Event()

    def work(self, lane: str) -> int:
        """Run the lane's lists while its window lasts. Gives the exit code that matters most."""
        codes = {self._run_list(lane, entry) for entry in self._settings.lanes[lane].lists}
        return min({code if code in ENDINGS else EtazhError.exit_code for code in codes} - {0}, default=0)

    def stop(self) -> None:
        """Start nothing more, and pass SIGTERM on. As with a run, the first call is soft and the second is not."""
        self.stopping.set()
        for child in list(self._children.values()):
            child.terminate()

    def _run_list(self, lane: str, entry: LaneList) -> int:
        code = WorkLeft.exit_code
        for attempt in range(TRIES):
            if self.stopping.wait(self._retry_seconds if attempt else 0):
                break
            try:
                seconds_allowed(self._settings, self._settings.lanes[lane])
            except WorkLeft as outside:
                self._reporter.say(f"{lane}: {entry.file} waits, {outside}")
                break
            self._reporter.say(f"{lane}: {entry.file} starts")
            code = self._call(lane, entry)
            settled = code in (0, WorkLeft.exit_code)
            tell = self._reporter.say if settled else self._reporter.warn
            tell(f"{lane}: {entry.file} {ENDINGS.get(code, 'was killed')} (exit code {code})")
            if settled or code == BadInput.exit_code:
                break
        return code

    def _call(self, lane: str, entry: LaneList) -> int:
        # In a session of its own the run does not get the terminal's Ctrl-C as well as ours.
        command = etazh_command(self._config, *run_arguments(lane, entry))
        with subprocess.Popen(command, stdin=subprocess.DEVNULL, start_new_session=True) as child:
            self._children[lane] = child
            if self.stopping.is_set():
                child.terminate()
            child.wait()
        del self._children[lane]
        return child.returncode
