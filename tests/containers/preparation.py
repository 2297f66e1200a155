"""What an operator prepares: deploy/ with its secrets and settings, and the folder of lists."""

import threading

from tests.deploy.deployment import prepare, secrets
from tests.remote.processes import read_result, write_list, write_settings
from tests.remote.services import Nominatim
from tests.schedule.test_schedule import window
from tests.servers import free_port


class HeldNominatim(Nominatim):
    """It holds its replies while `open` is clear, so that a test can act while batches are in hand."""

    def __init__(self, *arguments, **options):
        self.open, self.held = threading.Event(), []
        self.open.set()
        super().__init__(*arguments, **options)

    def handle(self, client, path, parameters):
        if not self.open.is_set():
            self.held.append(client.client_address[0])
            self.open.wait(300)
        super().handle(client, path, parameters)


class Site:
    def __init__(self, folder):
        self.folder, self.deploy, self.data = folder, prepare(folder / "deploy"), folder / "data"
        self.data.mkdir()
        self.data.chmod(0o777)  # the containers' user is not ours
        self.variables = {"DATA": str(self.data), "DASHBOARD_PORT": str(free_port()), "FLOWER_PORT": str(free_port())}

    def configure(self, nominatim, scheduled=None):
        """The night lane's window is open now if it is given a list."""
        file = self.deploy / "etazh.toml"
        write_settings(nominatim, path=file, remote={"threads": 3, "batch_size": 5, "lease": "10s"})
        entry = f'{{ file = "data/{scheduled}.csv", out = "data/{scheduled}.out.csv", no_osm = true }}'
        hours = window(-1, 2) if scheduled else window(6, 7)
        lane = f'[lanes.night]\nwindow = "{hours}"\ncluster = true\nlists = [{entry}]'
        file.write_text(f'timezone = "UTC"\n{file.read_text(encoding="utf-8")}\n{lane}\n', encoding="utf-8")

    def add_list(self, name, houses):
        write_list(houses, self.data / f"{name}.csv")

    def result(self, name):
        file = self.data / f"{name}.out.csv"
        return read_result(file) if file.exists() else None

    def login(self, service):
        """The service's URL on this machine, and its password."""
        port = self.variables[f"{service.upper()}_PORT"]
        return f"http://127.0.0.1:{port}", secrets(self.deploy)[f"{service}_password"]
