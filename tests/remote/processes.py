"""Running etazh's commands as real processes against local sources."""

import csv
import json
import os
import subprocess
import sys
from pathlib import Path

from tests.servers import wait_until


def write_list(houses, path="list.csv"):
    with Path(path).open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("id", "адрес"), *((index, house.address) for index, house in enumerate(houses))])
    return path


def write_settings(*servers, limits=None, path="etazh.toml", **tables):
    """`limits` go into every server's table; `tables` are further tables, such as `remote`."""
    tables |= {f"sources.{server.NAME}": server.settings | (limits or {}) for server in servers}
    lines = []
    for name, table in tables.items():
        lines += [f"[{name}]", *(f"{key} = {json.dumps(value)}" for key, value in table.items())]
    Path(path).write_text("\n".join(lines), encoding="utf-8")


def read_result(path="out.csv"):
    """The rows, less the time at which each was written."""
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return [row | {"updated_at": None} for row in csv.DictReader(file)]


def assert_complete(rows, houses):
    """No row is lost or doubled, and each has its own house's floors."""
    found = [(row["id"], row["status"], row["remote"], row["floors"]) for row in rows]
    assert found == [(str(index), "matched", "done", str(house.floors)) for index, house in enumerate(houses)]


class Command(subprocess.Popen):
    def __init__(self, arguments, log, wrapper, env):
        self.log = log
        with log.open("w") as file:
            super().__init__(
                [*wrapper, sys.executable, "-m", "etazh", *map(str, arguments)],
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=file,
                env=os.environ | env,
                start_new_session=True,
            )

    @property
    def output(self):
        return self.log.read_text(encoding="utf-8")

    def says(self, text):
        wait_until(lambda: text in self.output or self.poll() is not None, what=repr(text))
        assert text in self.output, self.output
        return self

    def ends(self, code=0, seconds=120):
        assert self.wait(seconds) == code, self.output
        return self.output


class Commands:
    """Starts commands in the working folder, and kills those that are left when the block ends."""

    def __init__(self):
        self._started = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for command in self._started:
            if command.poll() is None:
                os.killpg(command.pid, 9)
                command.wait()

    def start(self, *arguments, wrapper=(), env=None):
        log = Path(f"{len(self._started)}-{arguments[0]}.log").resolve()
        self._started.append(Command(arguments, log, wrapper, env or {}))
        return self._started[-1]

    def run(self, *options, file="list.csv", out="out.csv", **more):
        return self.start("run", file, "--no-osm", "-o", out, *options, **more)

    def worker(self, *options, **more):
        return self.start("worker", *options, **more).says("is ready")
