"""Private PostgreSQL and Redis servers on free loopback ports."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
import uuid
from pathlib import Path

import psycopg


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, seconds=60, what="the condition", every=0.05):
    """Poll until `condition()` is true, and return its value."""
    end = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < end, f"timed out waiting for {what}"
        time.sleep(every)
    return value


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Postgres:
    """`hosts` are the addresses to listen on."""

    def __init__(self, hosts="127.0.0.1"):
        self.port, self.hosts = free_port(), hosts
        self.folder = Path(tempfile.mkdtemp(prefix="etazh-postgres-"))
        self.user = "postgres" if os.geteuid() == 0 else None  # the server refuses to run as root
        if self.user:
            shutil.chown(self.folder, self.user)
        self.bin = Path(shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"))).parent
        self._call("initdb", "-U", "etazh", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
        with (self.folder / "data/pg_hba.conf").open("a") as rules:
            rules.write("host all all samenet trust\n")
        self.start()

    def _call(self, program, *arguments):
        command = [self.bin / program, "-D", self.folder / "data", *arguments]
        subprocess.run(command, user=self.user, cwd=self.folder, check=True, capture_output=True)

    def start(self):
        self._call("pg_ctl", "-w", "-l", "log", "-o", f"-p {self.port} -h {self.hosts} -k {self.folder}", "start")

    def stop(self, mode="fast"):
        self._call("pg_ctl", "-w", "-m", mode, "stop")

    def new_database(self):
        """Create an empty database and return its URL."""
        name, server = f"test_{uuid.uuid4().hex}", f"postgresql://etazh@127.0.0.1:{self.port}"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{server}/{name}"

    def close(self):
        self.stop("immediate")
        shutil.rmtree(self.folder)


class PgBouncer:
    """In transaction mode, in front of `postgres`. `url` leads through it to a new, empty database."""

    def __init__(self, postgres):
        port = free_port()
        self.url = postgres.new_database().replace(f":{postgres.port}/", f":{port}/")
        setup = postgres.folder / f"pgbouncer-{port}.ini"
        setup.write_text(
            f"[databases]\n* = host=127.0.0.1 port={postgres.port} user=etazh\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            "auth_type = any\npool_mode = transaction\nserver_round_robin = 1\n"
        )
        program = shutil.which("pgbouncer") or "/usr/sbin/pgbouncer"
        self.process = subprocess.Popen([program, "-q", setup], user=postgres.user)
        wait_until(lambda: listening(port), what="PgBouncer")

    def stop(self):
        self.process.kill()
        self.process.wait()


class Redis:
    """Keeps nothing on disk, so `stop` then `start` restarts it empty."""

    def __init__(self, *options, hosts="127.0.0.1"):
        self.port, self.password = free_port(), uuid.uuid4().hex
        self.options = ["--bind", *hosts.split(","), "--requirepass", self.password, "--save", "", *options]
        self.url = f"redis://:{self.password}@127.0.0.1:{self.port}/0"
        self.start()

    def start(self):
        command = ["redis-server", "--port", str(self.port), *self.options]
        self.process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        wait_until(lambda: listening(self.port), what="Redis")

    def stop(self):
        self.process.kill()
        self.process.wait()
