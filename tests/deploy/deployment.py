"""The files in deploy/, as Docker's clients read them, and their services as plain processes."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import httpx
import pytest
import yaml

from tests.servers import free_port, wait_until

ROOT = Path(__file__).parents[2]
POSTGRES = max(Path("/usr/lib/postgresql").glob("*/bin"), default="/usr/bin")  # Debian keeps it off the path
STACK = {"REGISTRY": "registry.example.org", "TAG": "1"}


def prepare(folder):
    """A copy of deploy/ after the steps that the docs give."""
    shutil.copytree(ROOT / "deploy", folder, ignore=shutil.ignore_patterns("secrets", "etazh.toml"))
    shutil.copy(folder / "etazh.example.toml", folder / "etazh.toml")
    subprocess.run(["./make-secrets.sh"], cwd=folder, check=True, capture_output=True)
    return folder


def secrets(folder):
    return {file.name: file.read_text(encoding="utf-8") for file in (folder / "secrets").iterdir()}


def assert_needs_password(site, password):
    for page in ("/", "/metrics"):
        logins = (None, ("etazh", ""), ("etazh", "wrong"), ("etazh", password))
        options = {"follow_redirects": True, "trust_env": False, "timeout": 60}
        assert [httpx.get(site + page, auth=login, **options).status_code for login in logins] == [401, 401, 401, 200]


def compose_client():
    """Compose 2 or later, as a plugin or a program. Debian 12 has version 1, which cannot read today's files."""
    for client in (["docker", "compose"], ["docker-compose"]):
        if shutil.which(client[0]):
            done = subprocess.run([*client, "version"], capture_output=True, text=True)
            if done.stdout.startswith("Docker Compose version"):
                return client
    return pytest.skip("Docker Compose 2 or later is not installed")


def read_config(kind, folder, *files, variables=STACK):
    """What `docker stack config` or `docker compose config` makes of the files. Neither needs an engine."""
    if kind == "compose":
        command = [*compose_client(), *(f"--file={file}" for file in files), "config"]
    elif shutil.which("docker"):
        command = ["docker", "stack", "config", *(f"--compose-file={file}" for file in files)]
    else:
        pytest.skip("Docker's client is not installed")
    kept = {name: os.environ[name] for name in ("PATH", "HOME") if name in os.environ}
    done = subprocess.run(command, cwd=folder, env=kept | variables, capture_output=True, text=True)
    if done.returncode:
        raise ValueError(done.stderr)
    # Compose doubles each dollar again on output.
    return yaml.safe_load(done.stdout.replace("$$", "$"))


def image():
    """The instructions of the Dockerfile's last stage; of those that repeat, the last."""
    text = (ROOT / "deploy/Dockerfile").read_text(encoding="utf-8").replace("\\\n", " ")
    return dict(re.findall(r"^([A-Z]+) (.*)", text.rpartition("\nFROM ")[2], re.MULTILINE))


class Container:
    """A service's command, settings and health check, with its paths moved under a folder and its ports changed."""

    def __init__(self, name, config, folder, ports):
        self.name, self.service, self.root, self._ports = name, config["services"][name], folder / name, ports
        self.folder = self.root / image()["WORKDIR"].lstrip("/")
        self.folder.mkdir(parents=True)
        for kind in ("secrets", "configs"):
            for mount in self.service.get(kind, ()):
                target = self.root / str(Path("/run/secrets", mount.get("target", mount["source"]))).lstrip("/")
                target.parent.mkdir(parents=True, exist_ok=True)
                content = Path(config[kind][mount["source"]]["file"]).read_text(encoding="utf-8")
                local = re.sub(r"@(?:postgres|redis):(\d+)", lambda found: f"@127.0.0.1:{ports[found[1]]}", content)
                target.write_text(local, encoding="utf-8")
        for mount in self.service.get("volumes", ()):
            source, target = folder / "volumes" / mount["source"].lstrip("/"), self.root / mount["target"].lstrip("/")
            source.mkdir(parents=True, exist_ok=True)
            target.parent.mkdir(parents=True, exist_ok=True)
            target.symlink_to(source)
        variables = dict(pair.split("=") for pair in shlex.split(image()["ENV"])) | self.service.get("environment", {})
        self.variables = {name: self._local(value) for name, value in variables.items()} | {
            "PATH": os.pathsep.join((str(Path(sys.executable).parent), str(POSTGRES), os.environ["PATH"])),
            "PGPORT": str(ports["5432"]),
        }

    def _local(self, text):
        text = re.sub(r"\b(6379|8000|5555)\b", lambda found: str(self._ports[found[0]]), text)
        return re.sub(r"/run/secrets|/var/lib/etazh", lambda found: f"{self.root}{found[0]}", text)

    def execute(self, *command, **options):
        """As `docker exec` does."""
        command = list(map(self._local, command))
        return subprocess.run(command, cwd=self.folder, env=self.variables, capture_output=True, text=True, **options)

    @property
    def healthy(self):
        own = ["CMD-SHELL", image()["HEALTHCHECK"].partition(" CMD ")[2]]
        kind, *command = self.service.get("healthcheck", {}).get("test", own)
        return self.execute(*(["sh", "-c"] if kind == "CMD-SHELL" else []), *command).returncode == 0

    @property
    def log(self):
        return (self.root / "log").read_text(encoding="utf-8")

    @contextmanager
    def running(self):
        command, user = list(map(self._local, self.service.get("command") or json.loads(image()["CMD"]))), None
        with ExitStack() as stack:
            if self.name == "postgres":
                user = self._as_the_postgres_image_does(Path(stack.enter_context(tempfile.TemporaryDirectory())))
                command += ["-k", self.variables["PGDATA"]]
            log = stack.enter_context((self.root / "log").open("w"))
            options = {"cwd": "/" if user else self.folder, "env": self.variables, "stdout": log, "stderr": log}
            self.process = subprocess.Popen(command, user=user, start_new_session=True, **options)
            try:
                yield self
            finally:
                self.process.send_signal(2 if self.name == "postgres" else 15)
                try:
                    self.process.wait(60)
                finally:
                    self.process.kill()

    def _as_the_postgres_image_does(self, scratch):
        """Make a cluster with the user, its password and a database of its name. Gives whom to run the server as."""
        user, name = "postgres" if os.geteuid() == 0 else None, self.variables["POSTGRES_USER"]
        password = shutil.copy(self.variables["POSTGRES_PASSWORD_FILE"], scratch)
        if user:
            shutil.chown(scratch, user)
        self.variables["PGDATA"] = str(scratch / "data")
        options = {"user": user, "cwd": scratch, "env": self.variables, "check": True, "capture_output": True}
        initdb = ["initdb", "-U", name, "-A", "scram-sha-256", f"--pwfile={password}", "-E", "UTF8", "--no-sync"]
        subprocess.run(initdb, **options)
        subprocess.run(["postgres", "--single", "postgres"], input=f"CREATE DATABASE {name}\n".encode(), **options)
        return user

    def wait_until_healthy(self):
        wait_until(lambda: self.process.poll() is not None or self.healthy, 120, f"{self.name} to be healthy")
        assert self.process.poll() is None, self.log


def containers(config, folder):
    """Each service by name, and the port that stands for each of theirs."""
    ports = {port: free_port() for port in ("5432", "6379", "8000", "5555")}
    return {name: Container(name, config, folder, ports) for name in config["services"]}, ports
