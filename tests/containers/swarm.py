"""A Swarm of one node on this machine's engine, set up by the steps of docs/deploy.md, with a private registry."""

import json
import os
from contextlib import contextmanager

import yaml

from tests.containers.engine import call, docker, wait_for
from tests.servers import free_port

USER, PASSWORD = "ops", "let-me-pull"
WORKERS = ("worker", "second_worker")
SERVICES = (*WORKERS, "scheduler", "dashboard", "flower", "redis", "postgres")
GATEWAY_BRIDGE = "docker_gwbridge"


class Swarm:
    """`address` is this machine's on a network of the tests' own. `site` has deploy/ and the folder of lists."""

    def __init__(self, engine, address, site):
        self._engine, self.address, self.site, self.stack = engine, address, site, engine.name
        self.registry = f"127.0.0.1:{free_port()}"
        self.variables = site.variables | {"REGISTRY": self.registry, "TAG": "1", "REVISION": f"{self.stack}-1"}
        self._client = os.environ | {"DOCKER_CONFIG": str(site.folder / "docker")}  # which keeps the login

    @contextmanager
    def initialised(self):
        had_bridge = GATEWAY_BRIDGE in docker("network", "ls", "--format={{.Name}}").split()
        docker("swarm", "init", f"--advertise-addr={self.address}", f"--listen-addr={self.address}")
        try:
            docker("node", "update", "--label-add=etazh=home", docker("info", "--format={{.Swarm.NodeID}}"))
            yield
        finally:
            docker("stack", "rm", self.stack, check=False)
            docker("swarm", "leave", "--force")
            self._engine.remove_containers()
            if volumes := docker("volume", "ls", "--quiet", self._of_stack).split():
                docker("volume", "rm", *volumes)
            if not had_bridge:
                docker("network", "rm", GATEWAY_BRIDGE, check=False)

    @property
    def _of_stack(self):
        return f"--filter=label=com.docker.stack.namespace={self.stack}"

    def start_registry(self):
        serve = f"htpasswd -Bbc /logins {USER} {PASSWORD}; exec docker-registry serve /etc/docker/registry/config.yml"
        login = ["--env=REGISTRY_AUTH_HTPASSWD_REALM=test", "--env=REGISTRY_AUTH_HTPASSWD_PATH=/logins"]
        docker(
            "run", "--detach", f"--publish={self.registry}:5000", *login, self._engine.image("tools"), "sh", "-c", serve
        )
        log_in = ["docker", "login", self.registry, f"--username={USER}", "--password-stdin"]
        wait_for(lambda: not call(*log_in, input=PASSWORD, env=self._client, check=False).returncode, "the registry")

    def push(self, image, name):
        """The engine then forgets the name, so the stack can get it only from the registry."""
        docker("tag", self._engine.image(image), pushed := f"{self.registry}/{name}")
        docker("push", pushed, env=self._client)
        docker("rmi", pushed)

    def adapt_stack(self):
        """Add a second worker, as another node would run, and drop the encryption if the kernel cannot do it."""
        file = self.site.deploy / "stack.yaml"
        stack = yaml.safe_load(file.read_text(encoding="utf-8"))
        stack["services"]["second_worker"] = stack["services"]["worker"] | {"hostname": "geo2"}
        for service in stack["services"].values():
            service["dns"] = "127.0.0.1"  # a name that the stack does not have yet is not asked for outside
        if not self._has_esp():
            del stack["networks"]["inside"]["driver_opts"]["encrypted"]
        file.write_text(yaml.safe_dump(stack), encoding="utf-8")

    def _has_esp(self):
        state = (
            f"ip xfrm state add src 127.0.0.1 dst 127.0.0.2 proto esp spi 1 aead 'rfc4106(gcm(aes))' 0x{'0' * 40} 128"
        )
        return not self._with_network_tools("none", state, check=False).returncode

    def _with_network_tools(self, network, script, **options):
        run = ["docker", "run", "--rm", f"--network={network}", "--cap-add=NET_ADMIN"]
        return call(*run, self._engine.image("tools"), "sh", "-ec", script, **options)

    def deploy(self, **changed):
        self.variables |= changed
        files = ["-c", "stack.yaml", "-c", "stack.postgres.yaml"]
        options = {"cwd": self.site.deploy, "env": self._client | self.variables}
        docker("stack", "deploy", "--with-registry-auth", *files, self.stack, **options)

    def container(self, service, *filters):
        return docker("ps", "--quiet", f"--filter=label=com.docker.swarm.service.name={self.stack}_{service}", *filters)

    def command(self, service, *arguments):
        return ["docker", "exec", self.container(service), *arguments]

    def logs(self, service):
        done = call("docker", "logs", "--tail=50", self.container(service), check=False)
        return done.stdout + done.stderr

    def is_updated(self):
        services = json.loads(docker("service", "inspect", *docker("service", "ls", "--quiet", self._of_stack).split()))
        states = {service.get("UpdateStatus", {}).get("State", "completed") for service in services}
        assert states <= {"completed", "updating"}, self.describe()
        return states == {"completed"}

    def wait_until_whole(self):
        """Until every service is healthy, and both workers have reported to the database."""

        def is_whole():
            if not all(self.container(service, "--filter=health=healthy") for service in SERVICES):
                return False
            return "2 alive" in call(*self.command("scheduler", "etazh", "doctor"), check=False).stdout

        try:
            wait_for(is_whole, "every service to be healthy")
        except AssertionError as error:
            raise AssertionError(self.describe()) from error

    def describe(self):
        return "\n".join([docker("stack", "ps", "--no-trunc", self.stack), *map(self.logs, SERVICES)])

    @contextmanager
    def dropping(self, service, match):
        """Silently drop what the service's container sends, in its own network namespace."""
        network = f"container:{self.container(service)}"
        self._with_network_tools(network, f"iptables -I OUTPUT {match} -j DROP")
        try:
            yield
        finally:
            self._with_network_tools(network, f"iptables -D OUTPUT {match} -j DROP")
