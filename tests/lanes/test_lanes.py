"""Locks, deadlines and soft stops, with real processes and signals."""

import json
import re
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path

import psutil
import pytest

from etazh.errors import Locked, WorkLeft
from etazh.lanes.locks import lane_lock
from etazh.lanes.stopping import ECHO_SECONDS, REQUEST, Stop
from etazh.pipeline.job import Job
from etazh.pipeline.run import run_list
from etazh.reporting import Reporter
from etazh.settings import Settings, load_settings
from etazh.store.database import open_store
from tests.remote.processes import assert_complete, read_result, write_list, write_settings
from tests.remote.services import Nominatim, always, at, town
from tests.remote.stages import ask, settings_for, unlocated
from tests.servers import PgBouncer, wait_until

HOUSES = town(120)


@pytest.fixture
def server():
    write_list(HOUSES)
    with Nominatim(HOUSES, latency=0.1) as server:
        write_settings(server, remote={"threads": 2})
        yield server


def outcomes(etazh):
    return [run["outcome"] for run in json.loads(etazh("status", "--json").stdout)["work"]["runs"]][::-1]


def test_a_second_run_is_told_who_holds_the_lane_and_a_killed_run_frees_it_and_resumes(
    database, server, commands, etazh
):
    server.faults = lambda number, question: "hang" if number > 45 else None
    first = commands.run("--lane", "night")
    wait_until(lambda: len(server.requests) == 47)
    refusal = commands.run("--lane", "night").ends(3)
    assert re.search(rf"night is held by process {first.pid} on \S+ since \d{{4}}-", refusal)
    first.kill()
    first.wait()
    server.faults, server.latency = None, 0
    commands.run("--lane", "night").ends()
    assert_complete(read_result(), HOUSES)
    assert server.repeats <= 20
    assert outcomes(etazh) == ["killed", "finished"]


def test_behind_pgbouncer_in_transaction_mode_a_lane_is_held_and_freed(postgres, server, commands, monkeypatch):
    bouncer = PgBouncer(postgres)
    monkeypatch.setenv("ETAZH_DATABASE_URL", bouncer.url)
    try:
        server.faults, server.latency = (lambda number, question: "hang" if number > 45 else None), 0
        first = commands.run()
        wait_until(lambda: len(server.requests) == 47)
        commands.run().ends(3)
        first.kill()
        first.wait()
        server.faults = None
        for _ in range(2):
            commands.run().ends()
    finally:
        bouncer.stop()
    assert_complete(read_result(), HOUSES)


def test_with_postgresql_the_lock_holds_across_machines_and_a_run_that_loses_it_stops(postgres, tmp_path):
    url = postgres.new_database()
    here, there = (Settings(database_url=url, home=tmp_path / name) for name in ("here", "there"))
    engine, stop = open_store(here), Stop()
    with lane_lock(engine, here, "night", "a", stop), open_store(there).connect() as other:
        with pytest.raises(Locked), lane_lock(other.engine, there, "night", "a", Stop()):
            pass
        with lane_lock(other.engine, there, "day", "a", Stop()):
            assert not stop.requested
        other.exec_driver_sql(
            "SELECT pg_terminate_backend(pid), pg_advisory_lock(classid::bigint << 32 | objid::bigint) "
            "FROM pg_locks WHERE locktype = 'advisory' "
            "AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"
        )
        wait_until(lambda: stop.requested)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_finishes_the_batches_in_hand_and_the_next_run_carries_on(server, commands, etazh, number):
    run = commands.run()
    wait_until(lambda: len(server.requests) > 3)
    run.send_signal(number)
    output, asked = run.ends(75), len(server.requests)
    assert asked % 10 == 0 and asked < 120
    assert [row["remote"] for row in read_result()].count("done") == asked
    assert f"{120 - asked} rows" in output and number.name in output
    assert re.search(r"^\d{4}-\d\d-\d\d.\d\d:\d\d:\d\d.* nominatim: 120 requests", output, re.MULTILINE)
    assert "\x1b" not in output
    server.latency = 0
    commands.run().ends()
    assert_complete(read_result(), HOUSES)
    assert len(server.requests) == 120 and outcomes(etazh) == ["stopped", "finished"]


def test_a_second_signal_stops_at_once_and_what_was_committed_stays(server, commands):
    server.faults = lambda number, question: "hang" if number > 45 else None
    run = commands.run()
    wait_until(lambda: len(server.requests) == 47)
    run.terminate()
    run.says("Stopping")
    time.sleep(ECHO_SECONDS)
    run.terminate()
    assert "second signal" in run.ends(75, seconds=15)
    server.faults, server.latency = None, 0
    commands.run().ends()
    assert_complete(read_result(), HOUSES)
    assert server.repeats <= 20


@pytest.mark.skipif(not (shutil.which("flock") and shutil.which("timeout")), reason="needs flock and timeout")
def test_under_flock_and_timeout_the_doubled_signal_counts_once(server, commands):
    run = commands.run(wrapper=["flock", "-n", "lock", "timeout", "--preserve-status", "-s", "TERM", "1h"])
    wait_until(lambda: server.requests)
    psutil.Process(run.pid).children()[0].send_signal(signal.SIGALRM)  # its time is up
    assert "second signal" not in run.ends(75)
    assert [row["remote"] for row in read_result()].count("done") == len(server.requests)


def test_a_stop_ends_the_local_stage_at_its_next_step_with_no_result(server, etazh):
    stop = Stop()

    class StopsOnReading(Reporter):
        def say(self, message):
            stop.request()

    with pytest.raises(WorkLeft, match="stopped on request before the list was matched"):
        run_list(Job(Path("list.csv"), Path("out.csv"), no_osm=True), load_settings(), StopsOnReading(), stop)
    assert not server.requests and not Path("out.csv").exists() and outcomes(etazh) == ["stopped"]


def test_one_signal_ends_a_local_step_that_never_reports():
    script = (
        "import signal, time\n"
        "from etazh.lanes.stopping import obeying_signals\n"
        "from etazh.reporting import SILENT\n"
        "with obeying_signals() as stop, stop.interruptible(SILENT):\n"
        "    signal.raise_signal(signal.SIGINT)\n"
        "    time.sleep(600)\n"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=60)
    assert done.returncode == 75 and "stopped on SIGINT" in done.stderr


def test_a_thread_can_stop_a_run_softly(server):
    stop = Stop()
    with ThreadPoolExecutor() as pool:
        running = pool.submit(ask, settings_for(server, remote={"threads": 2}), unlocated(HOUSES), stop=stop)
        wait_until(lambda: server.requests)
        stop.request()
        asked = running.result()
    assert asked.stopped_by == REQUEST
    assert asked.states.count("done") == len(server.requests) < 120


@pytest.mark.parametrize("faults", [always("hang"), always("trickle"), at(throttled=[1, 2])])
def test_whatever_the_source_does_the_run_is_out_by_its_deadline_with_a_result(server, commands, faults):
    server.faults, server.retry_after = faults, "300"
    run = commands.run("--deadline", "8s")
    wait_until(lambda: server.requests)
    # The deadline began before the first request.
    run.ends(75, seconds=8 + 2)
    assert {(row["status"], row["remote"]) for row in read_result()} == {("pending", "pending")}


def test_a_process_that_is_stuck_elsewhere_still_ends_at_its_deadline(server, commands, etazh):
    etazh("status")
    with open_store(Settings()).connect() as connection:
        run = commands.run("--deadline", "8s")
        wait_until(lambda: server.requests)
        connection.exec_driver_sql("BEGIN IMMEDIATE")  # nothing can be stored now
        assert "the deadline came before" in run.ends(75, seconds=8 + 2)


def test_outside_its_window_a_run_does_nothing(server, commands, monkeypatch, tmp_path):
    monkeypatch.setenv("ETAZH_TIMEZONE", "UTC")
    opens = datetime.now(UTC) + timedelta(hours=2)
    output = commands.run("--window", f"{opens:%H:%M}-{opens + timedelta(hours=1):%H:%M}").ends(75)
    assert f"opens at {opens:%Y-%m-%d %H:%M} UTC" in output
    assert not server.requests and not (tmp_path / "out.csv").exists()
