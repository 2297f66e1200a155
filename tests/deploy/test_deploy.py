"""deploy/: what its files promise, and that their commands make a working cluster."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from etazh.settings import load_settings
from etazh.settings.durations import parse_duration
from tests.deploy.deployment import ROOT, STACK, assert_needs_password, containers, image, prepare, read_config, secrets
from tests.remote.processes import assert_complete, read_result, write_list
from tests.remote.services import KEY, Nominatim, TwoGis, town
from tests.schedule.test_schedule import window
from tests.servers import free_port, listening, wait_until

FILES = {"stack": ("stack.yaml", "stack.postgres.yaml"), "compose": ("compose.yaml",)}


@pytest.fixture
def folder(tmp_path):
    return prepare(tmp_path / "deploy")


def test_passwords_are_random_private_and_kept(folder, tmp_path):
    made = secrets(folder)
    assert len({*made.values(), *secrets(prepare(tmp_path / "other")).values()}) == 12
    assert (folder / "secrets").stat().st_mode & 0o077 == 0
    subprocess.run(["./make-secrets.sh"], cwd=folder, check=True, capture_output=True)
    assert secrets(folder) == made


def test_the_image_is_not_root_and_is_built_from_what_its_context_holds():
    assert image()["USER"] == "10001:10001" and json.loads(image()["CMD"]) == ["etazh", "worker"]
    copied = re.findall(r"^COPY (?!--)(.*) \S+$", (ROOT / "deploy/Dockerfile").read_text(encoding="utf-8"), re.M)
    rules = (ROOT / ".dockerignore").read_text(encoding="utf-8").split()
    assert rules[0] == "*" and {rule[1:] for rule in rules if rule[0] == "!"} == set(" ".join(copied).split())


@pytest.mark.parametrize("kind", FILES)
def test_no_password_is_in_the_files_only_pages_are_published_and_batches_have_time_to_end(kind, folder):
    config = read_config(kind, folder, *FILES[kind])
    services = config["services"]
    assert not any(secret in str(config) for secret in secrets(folder).values())
    variables = {name for service in services.values() for name in service.get("environment", {})}
    assert all(name.endswith("_FILE") for name in variables if re.search("PASSWORD|URL|KEY|AUTH", name))
    assert {name for name, service in services.items() if "ports" in service} <= {"dashboard", "flower"}
    grace = load_settings(folder / "etazh.toml").remote.stop_grace
    assert all(parse_duration(services[name]["stop_grace_period"]) > 2 * grace for name in ("worker", "scheduler"))
    if kind == "compose":
        assert [port["host_ip"] for port in services["dashboard"]["ports"]] == ["127.0.0.1"]


def test_the_stack_has_a_worker_on_every_node_and_the_rest_on_the_manager(folder):
    config = read_config("stack", folder, *FILES["stack"], variables=STACK | {"OVERLAY_MTU": "1280", "REVISION": "7"})
    services = config["services"]
    assert all(service["image"].startswith("registry.example.org/") for service in services.values())
    assert all(list(service["networks"]) == ["inside"] for service in services.values())
    assert config["networks"]["inside"]["driver_opts"] == {"encrypted": "true", "com.docker.network.driver.mtu": "1280"}
    assert all(each["name"].endswith("_7") for kind in ("secrets", "configs") for each in config[kind].values())
    worker = services.pop("worker")
    assert worker["deploy"]["mode"] == "global" and "placement" not in worker["deploy"] and "volumes" not in worker
    assert all("node.role == manager" in each["deploy"]["placement"]["constraints"] for each in services.values())
    assert "postgres" not in read_config("stack", folder, "stack.yaml")["services"]
    with pytest.raises(ValueError, match="set REGISTRY"):
        read_config("stack", folder, "stack.yaml", variables={"TAG": "1"})


@pytest.mark.parametrize("service", ["redis", "flower", "dashboard"])
def test_a_service_whose_password_is_empty_does_not_start(service, folder, tmp_path):
    (folder / f"secrets/{service}_password").write_text("", encoding="utf-8")
    with containers(read_config("stack", folder, "stack.yaml"), tmp_path)[0][service].running() as container:
        assert container.process.wait(60) != 0 and re.search("password|requirepass", container.log, re.I)


@pytest.mark.parametrize("kind", FILES)
def test_the_services_as_plain_processes_run_the_scheduled_list(kind, folder, tmp_path):
    houses = town(45)
    with Nominatim(houses) as nominatim, TwoGis(houses[:20]) as twogis, ExitStack() as stack:
        example = (folder / "etazh.toml").read_text(encoding="utf-8")
        own = re.sub('http://[^"]+', nominatim.url, example)
        own = own.replace("Europe/Moscow", "UTC").replace("02:00-07:00", window(-1, 1))
        own = own.replace('"data/houses.xlsx"', '{ file = "data/list.csv", out = "data/out.csv", no_osm = true }')
        own += f'[sources.2gis]\nurl = "{twogis.url}"\nbudget = 1000\nrate = "50/s"\n'
        (folder / "etazh.toml").write_text(own, encoding="utf-8")
        (folder / "secrets/2gis_key").write_text(KEY, encoding="utf-8")
        services, ports = containers(read_config(kind, folder, *FILES[kind], "2gis.yaml"), tmp_path)
        scheduler = services["scheduler"]
        write_list(houses, scheduler.folder / "data/list.csv")
        assert not any(service.healthy for service in services.values())

        stores = ("postgres", "redis")
        for names in (stores, [name for name in services if name not in stores]):
            for service in [stack.enter_context(services[name].running()) for name in names]:
                service.wait_until_healthy()
        wait_until(lambda: "exit code" in scheduler.log, 120, "the scheduled run")
        assert "Live workers: 1" in scheduler.log and "finished (exit code 0)" in scheduler.log
        assert_complete(read_result(scheduler.folder / "data/out.csv"), houses)
        doctor = scheduler.execute("etazh", "doctor", "--json")
        assert {finding["level"] for finding in json.loads(doctor.stdout)} == {"ok"}, doctor.stdout

        for name, port in (("dashboard", "8000"), ("flower", "5555")):
            if name in services:
                assert_needs_password(f"http://127.0.0.1:{ports[port]}", secrets(folder)[f"{name}_password"])
    assert [services[name].process.returncode for name in ("worker", "scheduler", *stores)] == [0] * 4
    logs = "".join(service.log for service in services.values())
    assert not any(secret in logs for secret in secrets(folder).values())


def unit(name, tmp_path):
    """The unit's text, with this environment's etazh and scratch folders for the server's."""
    text = (ROOT / f"deploy/systemd/etazh-{name}.service").read_text(encoding="utf-8")
    return re.sub(
        "/srv/etazh|/var/lib/etazh", str(tmp_path), text.replace("/opt/etazh/bin", str(Path(sys.executable).parent))
    )


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd-analyze is not installed")
@pytest.mark.parametrize("name", ["worker", "schedule", "dashboard"])
def test_systemd_accepts_the_units(name, tmp_path):
    (file := tmp_path / f"etazh-{name}.service").write_text(unit(name, tmp_path), encoding="utf-8")
    assert (
        "etazh"
        not in subprocess.run(["systemd-analyze", "verify", file], capture_output=True, text=True, check=True).stderr
    )


def test_the_units_commands_start_and_stop(postgres, redis, tmp_path):
    port = free_port()
    with Nominatim() as server, ExitStack() as stack:
        lane = '[lanes.night]\nwindow = "02:00-02:01"\nlists = ["absent.csv"]'
        Path("etazh.toml").write_text(f'sources.nominatim.url = "{server.url}"\n{lane}', encoding="utf-8")
        urls = {"ETAZH_DATABASE_URL": postgres.new_database(), "ETAZH_BROKER_URL": redis.url}
        started = []
        for name in ("worker", "schedule", "dashboard"):
            keys = dict(re.findall(r"^(\w+)=(.*)", unit(name, tmp_path), re.M))
            command = shlex.split(keys["ExecStart"].replace("--port 8000", f"--port {port}"))
            variables = os.environ | urls | dict([keys["Environment"].split("=")])
            started.append(subprocess.Popen(command, cwd=keys["WorkingDirectory"], env=variables))
            stack.callback(started[-1].kill)
        wait_until(lambda: len(list(tmp_path.glob("*.alive"))) == 2 and listening(port), what="all three")
        for process in started:
            process.terminate()
        # To systemd, an end by SIGTERM is a clean one.
        assert {process.wait(60) for process in started} <= {0, -15}
