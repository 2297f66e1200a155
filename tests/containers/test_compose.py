"""The image, and the Compose set-up of docs/deploy.md, on a real engine."""

import json
import os
import shutil

import pytest

from tests.containers.engine import call, docker, wait_for
from tests.containers.preparation import Site
from tests.deploy.deployment import ROOT, assert_needs_password, compose_client
from tests.remote.processes import assert_complete, read_result
from tests.remote.services import Nominatim, town

pytestmark = [pytest.mark.containers, pytest.mark.xdist_group("containers")]


def test_the_image_runs_the_example_offline_as_an_ordinary_user(engine, tmp_path):
    data = Site(tmp_path).data
    shutil.copytree(ROOT / "examples", data / "examples")
    run = ["run", "--rm", "--network=none", f"--volume={data}:/srv/etazh/data", engine.image("etazh")]
    docker(*run, "etazh", "run", "data/examples/addresses.csv", "--osm=data/examples/town.osm", "--out=data/out.csv")
    assert read_result(data / "out.csv")[0]["status"] == "matched"
    assert docker(*run, "id", "-u") == "10001"


def test_compose_builds_starts_and_finishes_the_scheduled_list(engine, tmp_path):
    client, site, houses = compose_client(), Site(tmp_path), town(45)
    network, address = engine.create_network("compose")
    # The copy of deploy/ builds from the checkout, and the source is reached on a network that the test knows.
    built = {"build": {"context": str(ROOT), "network": "host"}, "dns": "127.0.0.1"}
    override = {
        "services": dict.fromkeys(("worker", "scheduler", "dashboard"), built),
        "networks": {"default": {"name": network, "external": True}},
    }
    (site.deploy / "compose.override.yaml").write_text(json.dumps(override), encoding="utf-8")
    images = {f"{name.upper()}_IMAGE": engine.image(name) for name in ("python", "redis", "postgres")}
    variables = os.environ | site.variables | images | {"COMPOSE_PROJECT_NAME": engine.name}

    def compose(*arguments):
        return call(*client, *arguments, cwd=site.deploy, env=variables).stdout

    with Nominatim(houses, host=address) as nominatim:
        site.add_list("houses", houses)
        site.configure(nominatim, scheduled="houses")
        try:
            compose("up", "-d", "--build", "--wait")
            assert_complete(wait_for(lambda: site.result("houses"), "the scheduled list"), houses)
            findings = json.loads(compose("exec", "-T", "scheduler", "etazh", "doctor", "--json"))
            assert {finding["level"] for finding in findings} == {"ok"}, findings
            assert_needs_password(*site.login("dashboard"))
        finally:
            print(compose("logs", "--tail=50"))
            compose("down", "--volumes")
            engine.remove_containers()
