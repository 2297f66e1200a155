"""This machine's Docker engine, and the images, networks and containers that the tests make on it."""

import json
import secrets
import shutil
import ssl
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.deploy.deployment import ROOT
from tests.servers import wait_until

STAND_INS = Path(__file__).with_name("stand_ins")


def call(*command, check=True, timeout=900, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=timeout, **options)
    assert done.returncode == 0 or not check, f"{command}\n{done.stdout[-5000:]}\n{done.stderr[-5000:]}"
    return done


def docker(*arguments, **options):
    return call("docker", *arguments, **options).stdout.strip()


def wait_for(condition, what):
    return wait_until(condition, 300, what, every=1)


def why_unusable():
    if not shutil.which("docker") or call("docker", "info", check=False).returncode:
        return "no Docker engine is running"
    if not shutil.which("mmdebstrap"):
        return "mmdebstrap, which makes the stand-in base image, is not installed"
    return None


class Engine:
    """All that it makes carries one label, and `remove_all` touches nothing else."""

    def __init__(self):
        self.name = f"etazh-test-{secrets.token_hex(4)}"
        self.label = f"etazh-test={self.name}"

    def image(self, name):
        return f"{self.name}-{name}"

    def build_images(self, scratch):
        """The stand-ins, and etazh's own image on the one for Python. Only the builds reach out, for packages."""
        context = shutil.copytree(STAND_INS, scratch / "stand_ins")
        self.bootstrap(context / "debian.tar")
        shutil.copy(ssl.get_default_verify_paths().cafile, context / "certificates.crt")

        def build(name, *options):
            docker("build", "--force-rm", "--network=host", f"--tag={self.image(name)}", *options, timeout=1800)

        def build_stand_in(name):
            build(name, f"--build-arg=OWNER={self.name}", f"--target={name}", context)

        build_stand_in("python")
        with ThreadPoolExecutor(2) as pool:
            base = f"--build-arg=PYTHON_IMAGE={self.image('python')}"
            own = pool.submit(build, "etazh", base, f"--file={ROOT / 'deploy/Dockerfile'}", ROOT)
            list(pool.map(build_stand_in, ("redis", "postgres", "tools")))
            own.result()

    @staticmethod
    def bootstrap(archive):
        small = ["path-exclude=/usr/share/doc/*", "path-exclude=/usr/share/locale/*", "force-unsafe-io"]
        options = ["--variant=apt", "--include=python3-venv", *(f"--dpkgopt={option}" for option in small)]
        call("mmdebstrap", *options, "bookworm", archive)

    def create_network(self, name, *options):
        """Gives the network's name, and this machine's address on it."""
        docker("network", "create", f"--label={self.label}", *options, network := f"{self.name}-{name}")
        return network, json.loads(docker("network", "inspect", network))[0]["IPAM"]["Config"][0]["Gateway"]

    def remove_containers(self):
        if containers := docker("ps", "--all", "--quiet", f"--filter=label={self.label}").split():
            docker("rm", "--force", "--volumes", *containers)
        docker("network", "prune", "--force", f"--filter=label={self.label}")

    def remove_all(self):
        self.remove_containers()
        docker("image", "prune", "--all", "--force", f"--filter=label={self.label}")
