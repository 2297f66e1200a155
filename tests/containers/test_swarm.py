"""The stack of docs/deploy.md on a real Swarm of one node, where a second worker stands for a second node."""

import json
import subprocess
from contextlib import contextmanager
from itertools import islice

import pytest

from tests.containers.engine import call, docker, wait_for
from tests.containers.preparation import HeldNominatim, Site
from tests.containers.swarm import WORKERS, Swarm
from tests.deploy.deployment import assert_needs_password
from tests.remote.processes import assert_complete, read_result, write_settings
from tests.remote.services import town

pytestmark = [pytest.mark.containers, pytest.mark.xdist_group("containers")]
HOUSES = town(1500)
UNASKED = iter(HOUSES)  # answers are stored, so each test takes houses of its own


@pytest.fixture(scope="module")
def address(engine):
    if docker("info", "--format={{.Swarm.LocalNodeState}}") != "inactive":
        pytest.skip("the engine is in a swarm already")
    return engine.create_network("swarm")[1]


@pytest.fixture(scope="module")
def nominatim(address):
    with HeldNominatim(HOUSES, host=address) as server:
        yield server


@pytest.fixture(scope="module")
def deployed(engine, address, nominatim, tmp_path_factory):
    swarm = Swarm(engine, address, Site(tmp_path_factory.mktemp("swarm")))
    with swarm.initialised():
        swarm.start_registry()
        for image, name in (
            ("etazh", "etazh:1"),
            ("etazh", "etazh:2"),
            ("redis", "redis:7"),
            ("postgres", "postgres:15"),
        ):
            swarm.push(image, name)
        swarm.site.configure(nominatim)
        swarm.adapt_stack()
        swarm.deploy()
        yield swarm


@pytest.fixture
def swarm(deployed, nominatim):
    nominatim.open.set()
    deployed.wait_until_whole()
    return deployed


def test_the_registry_flower_and_the_dashboard_answer_only_with_their_passwords(swarm, tmp_path, monkeypatch):
    assert_needs_password(*swarm.site.login("dashboard"))
    assert_needs_password(*swarm.site.login("flower"))
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    assert "auth" in call("docker", "pull", f"{swarm.registry}/etazh:1", check=False).stderr


def test_the_doctor_finds_all_well_and_then_names_a_blocked_overlay(swarm):
    def examine():
        doctor = swarm.command("second_worker", "etazh", "doctor", "--json", "--manager", swarm.address)
        done = call(*doctor, check=False)
        return done.returncode, [str(finding) for finding in json.loads(done.stdout) if finding["level"] == "failed"]

    assert examine() == (0, [])
    # Where 4789/udp is blocked, the stack's names still resolve, but nothing sent into the overlay arrives.
    overlay = docker("network", "inspect", "--format={{(index .IPAM.Config 0).Subnet}}", f"{swarm.stack}_inside")
    with swarm.dropping("second_worker", f"-d {overlay}"):
        code, failures = examine()
    assert code == 1 and any("4789/udp" in failure for failure in failures), failures


@contextmanager
def killed(swarm, service):
    docker("kill", swarm.container(service))
    yield


def cut_off(swarm, service):
    return swarm.dropping(service, "! -o lo")


@pytest.mark.parametrize("lost", [killed, cut_off])
def test_losing_a_worker_in_mid_run_gives_the_result_of_a_clean_run(swarm, nominatim, etazh, lost):
    name, houses = lost.__name__, list(islice(UNASKED, 120))
    swarm.site.add_list(name, houses)
    nominatim.open.clear()
    nominatim.held.clear()
    run = ["etazh", "run", f"data/{name}.csv", "--no-osm", "--cluster", f"--out=data/{name}.out.csv"]
    with subprocess.Popen(swarm.command("scheduler", "timeout", "300", *run)) as running:
        wait_for(lambda: len(set(nominatim.held)) == len(WORKERS), "both workers to have batches in hand")
        with lost(swarm, "second_worker"):
            nominatim.open.set()
            assert running.wait() == 0
    assert_complete(swarm.site.result(name), houses)

    write_settings(nominatim)
    etazh("run", swarm.site.data / f"{name}.csv", "--no-osm", "--out=clean.csv")
    assert swarm.site.result(name) == read_result("clean.csv")


def test_a_rolling_update_in_mid_run_loses_nothing_and_asks_nothing_twice(swarm, nominatim):
    houses = list(UNASKED)
    swarm.site.add_list("night", houses)
    swarm.site.configure(nominatim, scheduled="night")
    nominatim.latency = 2  # so that the list outlasts both updates
    nominatim.requests.clear()
    swarm.deploy(REVISION=f"{swarm.stack}-2")
    wait_for(lambda: len(nominatim.requests) > 30 and swarm.is_updated(), "the new settings and the scheduled run")

    before = {service: swarm.container(service) for service in (*WORKERS, "scheduler")}
    swarm.deploy(TAG="2")
    wait_for(lambda: all(swarm.container(service) != old for service, old in before.items()), "the update to begin")
    wait_for(swarm.is_updated, "the update to end")
    assert len(nominatim.requests) < len(houses)
    nominatim.latency = 0

    def finished():
        return (rows := swarm.site.result("night")) and all(row["remote"] != "pending" for row in rows) and rows

    assert_complete(wait_for(finished, "the list"), houses)
    assert nominatim.repeats == 0
