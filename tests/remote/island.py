"""A network namespace with one link to this machine, which can be cut."""

import random
import subprocess
import uuid


def _ip(*arguments):
    subprocess.run(["ip", *arguments], check=True, capture_output=True)


class Island:
    """Processes started under `wrapper` reach this machine at `gateway`, and nothing else."""

    def __init__(self):
        self.name = f"ez{uuid.uuid4().hex[:8]}"
        net = f"198.18.{random.randrange(256)}"  # a range reserved for tests of networks
        self.gateway, self.wrapper = f"{net}.1", ("ip", "netns", "exec", self.name)
        _ip("netns", "add", self.name)
        try:
            _ip("link", "add", self.name, "type", "veth", "peer", "name", "shore", "netns", self.name)
            _ip("address", "add", f"{self.gateway}/30", "dev", self.name)
            _ip("-n", self.name, "address", "add", f"{net}.2/30", "dev", "shore")
            _ip("link", "set", self.name, "up")
            self.join()
        except subprocess.CalledProcessError:
            self.close()
            raise

    @classmethod
    def if_possible(cls):
        try:
            return cls()
        except (OSError, subprocess.CalledProcessError):
            return None

    def cut_off(self):
        """The island's end goes down, so this machine keeps its route and sends the island's packets nowhere else."""
        _ip("-n", self.name, "link", "set", "shore", "down")

    def join(self):
        _ip("-n", self.name, "link", "set", "shore", "up")

    def close(self):
        subprocess.run(["ip", "link", "delete", self.name], capture_output=True)
        _ip("netns", "delete", self.name)
