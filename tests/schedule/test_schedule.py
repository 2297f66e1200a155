"""The scheduler as a real process, and the units and crontab lines that it prints."""

import json
import os
import re
import shutil
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

from etazh.errors import BadInput
from etazh.schedule.foreground import WindowTrigger
from etazh.schedule.lane_runner import LaneRunner
from etazh.schedule.units import carried_variables
from etazh.settings import Settings, load_settings
from etazh.settings.lanes import Window
from tests.remote.processes import assert_complete, read_result, write_list
from tests.remote.services import Nominatim, at, town
from tests.remote.stages import Notes
from tests.servers import wait_until

HOUSES = town(40)
AWKWARD = "дом 'a' \"b\" $HOME 100%h; `touch x` & #"


def window(opens, closes):
    """So many hours from now, in UTC."""
    return "-".join(f"{datetime.now(UTC) + timedelta(hours=hours):%H:%M}" for hours in (opens, closes))


def write_lanes(server=None, zone="UTC", path="etazh.toml", **lanes):
    """Each lane is its window and the files that it runs."""
    lines = [f'timezone = "{zone}"', "remote.threads = 2"]
    lines += [f'sources.nominatim.url = "{server.url}"'] if server else []
    for name, (hours, *files) in lanes.items():
        lists = ", ".join(f'{{ file = "{file}", out = "out{file}", no_osm = true }}' for file in files)
        lines += [f'[lanes."{name}"]', f'window = "{hours}"' if hours else "", f"lists = [{lists}]"]
    Path(path).write_text("\n".join(lines), encoding="utf-8")


def firings(hours, zone, start, count):
    trigger, fired = WindowTrigger(Window.parse(hours), ZoneInfo(zone)), [None]
    for _ in range(count):
        fired.append(trigger.get_next_fire_time(fired[-1], fired[-1] or datetime.fromisoformat(start)))
    return [f"{moment.astimezone(ZoneInfo(zone)):%d %H:%M}" for moment in fired[1:]]


def test_a_lane_starts_once_in_each_window_across_midnight_and_changes_of_the_clocks():
    assert firings("23:00-02:00", "Europe/Moscow", "2027-01-10 12:00+03", 2) == ["10 23:00", "11 23:00"]
    assert firings("23:00-02:00", "Europe/Moscow", "2027-01-10 01:15+03", 2) == ["10 01:15", "10 23:00"]
    assert firings("00:00-24:00", "Europe/Moscow", "2027-01-10 01:15+03", 3) == ["10 01:15", "11 00:00", "12 00:00"]
    assert firings("02:30-07:00", "Europe/Berlin", "2027-03-27 12:00+01", 2) == ["28 03:30", "29 02:30"]
    assert firings("02:30-07:00", "Europe/Berlin", "2027-10-30 12:00+02", 2) == ["31 02:30", "01 02:30"]


def test_the_scheduler_runs_open_lanes_stops_softly_and_carries_on(commands, etazh, home):
    write_list(HOUSES, "-a.csv")
    write_list(HOUSES[:5], "b.csv")
    with Nominatim(HOUSES, latency=0.2) as server:
        write_lanes(server, night=(window(-1, 1), "-a.csv", "b.csv"), day=(window(2, 3), "b.csv"))
        first = commands.start("schedule")
        wait_until(lambda: server.requests)
        os.killpg(first.pid, signal.SIGINT)
        assert "night: -a.csv has work left" in first.ends()
        assert "pending" in {row["remote"] for row in read_result("out-a.csv")} and not Path("outb.csv").exists()
        server.latency = 0
        second = commands.start("schedule").says("night: b.csv finished")
        assert second.poll() is None and (home / "schedule.alive").exists()
        second.terminate()
        assert re.search(r"^\d{4}-\S+ day: every day \S+; the next start is at", second.ends(), re.MULTILINE)
    assert_complete(read_result("out-a.csv"), HOUSES)
    assert server.repeats == 0
    runs = json.loads(etazh("status", "--json").stdout)["work"]["runs"][::-1]
    assert [(run["lane"], run["outcome"]) for run in runs] == [("night", "stopped"), *[("night", "finished")] * 2]


def test_a_run_is_stopped_softly_where_terminate_kills_as_on_windows(monkeypatch):
    monkeypatch.setattr(subprocess.Popen, "terminate", subprocess.Popen.kill)
    write_list(HOUSES, "a.csv")
    with Nominatim(HOUSES, latency=0.2) as server, ThreadPoolExecutor() as pool:
        write_lanes(server, night=(window(-1, 1), "a.csv"))
        runner = LaneRunner(load_settings(), None, Notes())
        running = pool.submit(runner.work, "night")
        wait_until(lambda: server.requests)
        runner.stop()
        assert running.result() == 75
    assert [row["remote"] for row in read_result("outa.csv")].count("done") == len(server.requests) < len(HOUSES)


def test_a_failed_run_is_tried_again_and_a_bad_list_does_not_hold_up_the_next():
    write_list(HOUSES[:1], "a.csv")
    with Nominatim(HOUSES, faults=at(http_403=[1])) as server:
        write_lanes(server, night=(window(-1, 1), "absent.csv", "a.csv"))
        notes = Notes()
        assert LaneRunner(load_settings(), None, notes, retry_seconds=0).work("night") == 2
    assert [line for line in notes.lines if "exit code" in line] == [
        "night: absent.csv was refused (exit code 2)",
        "night: a.csv failed (exit code 1)",
        "night: a.csv finished (exit code 0)",
    ]


@pytest.mark.parametrize(
    ("lanes", "arguments", "code", "words"),
    [
        ({}, (), 2, "nothing to schedule"),
        ({"day": (None, "a.csv")}, (), 2, "no time to start"),
        ({"day": ("02:00-03:00", "a.csv")}, ("--lane", "night"), 2, "nothing to run"),
        ({"a b": ("02:00-03:00", "a.csv")}, ("--cron",), 2, "letters, digits"),
        ({"day": ("02:00-03:00", "a.csv")}, ("--cron", "--systemd"), 2, "only one of"),
        ({"day": (window(2, 3), "a.csv")}, ("--once",), 75, "outside the window"),
    ],
)
def test_what_cannot_be_run_is_explained(etazh, lanes, arguments, code, words):
    write_lanes(**lanes)
    assert words in etazh("schedule", *arguments, code=code).stderr


@pytest.fixture
def awkward(tmp_path, monkeypatch):
    """Works in a folder whose name holds all that is special to a shell, to cron and to systemd."""
    folder = tmp_path / AWKWARD
    folder.mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setenv("ETAZH_HOME", str(folder / "state"))
    return folder


def test_the_crontab_line_runs_the_lane_from_an_awkward_folder(etazh, awkward, tmp_path):
    write_list(HOUSES, "a.csv")
    with Nominatim(HOUSES) as server:
        write_lanes(server, path="my.toml", ночь=(window(-1, 1), "a.csv"))
        line = etazh("schedule", "--cron", "--config", "my.toml").stdout.splitlines()[0]
        # Cron ends the command at a bare %, and takes the backslash off the others.
        command = re.split(r"(?<!\\)%", line.split(" ", 5)[5])[0].replace("\\%", "%")
        subprocess.run(["/bin/sh", "-c", command], cwd=tmp_path, env={"PATH": "/usr/bin:/bin"}, check=True)
    assert_complete(read_result("outa.csv"), HOUSES)
    assert "a.csv finished" in (awkward / "state/schedule-ночь.log").read_text(encoding="utf-8")
    assert list(tmp_path.iterdir()) == [awkward]


@pytest.mark.parametrize(("zone", "starts"), [("Europe/Moscow", ["30 23"]), ("Europe/Berlin", ["30 0", "30 1"])])
def test_crontab_times_are_the_machines(etazh, monkeypatch, zone, starts):
    monkeypatch.setenv("TZ", "UTC")
    write_lanes(zone=zone, night=("02:30-07:00", "a.csv"))
    assert [line.partition(" * * * ")[0] for line in etazh("schedule", "--cron").stdout.splitlines()] == starts


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd-analyze is not installed")
def test_systemd_reads_the_units_as_they_were_meant(etazh, awkward, tmp_path):
    write_lanes(zone="Europe/Moscow", path="my.toml", ночь=("02:00-07:00", "a.csv"))
    etazh("schedule", "--systemd", "--into", tmp_path / "units", "--config", "my.toml")
    verify = ["systemd-analyze", "verify", *(tmp_path / "units").iterdir()]
    quiet = subprocess.run(verify, capture_output=True, text=True, check=True)
    assert "etazh" not in quiet.stderr
    read = subprocess.run(
        verify, capture_output=True, text=True, env=os.environ | {"SYSTEMD_LOG_LEVEL": "debug"}
    ).stdout
    assert f"WorkingDirectory: {awkward}\n" in read and f"Environment: ETAZH_HOME={awkward}/state\n" in read
    # The dump escapes as for a shell, and a doubled dollar becomes one only as the service starts.
    assert f"--config={awkward}/my.toml".replace("$", "$$") in read.replace("\\", "")
    assert "OnCalendar: *-*-* 02:00:00 Europe/Moscow" in read


def test_the_crontab_line_runs_on_the_database_and_with_the_sources_of_the_variables(etazh, database, monkeypatch):
    url = os.environ.get("ETAZH_DATABASE_URL", "sqlite:///elsewhere.db")
    if database == "postgresql":
        monkeypatch.setenv("PGUSER", "etazh")
    monkeypatch.setenv("ETAZH_DATABASE_URL", url.replace("etazh@", ""))
    write_list(HOUSES[:3], "a.csv")
    write_lanes(night=(window(-1, 1), "a.csv"))
    with Nominatim(HOUSES) as server:
        monkeypatch.setenv("ETAZH_SOURCES__NOMINATIM__URL", server.url)
        command = etazh("schedule", "--cron").stdout.split(" ", 5)[5]
        subprocess.run(["/bin/sh", "-c", command], env={"PATH": "/usr/bin:/bin"}, check=True)
    assert json.loads(etazh("status", "--json").stdout)["with_floors"] == 3
    assert not (load_settings().home / "etazh.db").exists()


@pytest.mark.parametrize(
    ("name", "value", "advice"),
    [
        ("ETAZH_DATABASE_URL", "postgresql://etazh:hunter2@127.0.0.1/etazh", "ETAZH_DATABASE_URL_FILE"),
        ("etazh_broker_url", "redis://:hunter2@127.0.0.1", "etazh.toml"),
        ("ETAZH_SOURCES__2GIS__KEY", "hunter2", "ETAZH_SOURCES__2GIS__KEY_FILE"),
        ("ETAZH_SOURCES__NOMINATIM__URL", "http://127.0.0.1/?token=hunter2", "__URL_FILE"),
        ("ETAZH_SOURCES", '{"2gis": {"key": "hunter2"}}', "etazh.toml"),
        ("PGPASSWORD", "hunter2", ".pgpass"),
    ],
)
def test_a_variable_that_may_hold_a_secret_is_refused_and_not_left_out(monkeypatch, name, value, advice):
    monkeypatch.setenv(name, value)
    settings = Settings(database_url="postgresql:///etazh", sources={"2gis": {"key": "k", "budget": 1}})
    with pytest.raises(BadInput, match=advice) as raised:
        carried_variables(settings)
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize("flag", ["--cron", "--systemd"])
def test_secrets_are_not_printed_and_a_line_break_is_refused(etazh, monkeypatch, flag):
    write_lanes(night=("02:00-07:00", "a.csv"))
    Path("broker").write_text("redis://:hunter2@127.0.0.1", encoding="utf-8")
    monkeypatch.setenv("ETAZH_BROKER_URL_FILE", "broker")
    monkeypatch.setenv("ETAZH_WEB__PASSWORD", "hunter2")
    done = etazh("schedule", flag)
    assert "hunter2" not in done.stdout + done.stderr and "ETAZH_BROKER_URL_FILE=broker" in done.stdout
    monkeypatch.setenv("ETAZH_HOME", "state\nExecStart=/bin/false")
    assert "control character" in etazh("schedule", flag, code=2).stderr
