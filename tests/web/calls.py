"""The API calls that several tests make."""

import io

import polars as pl

from tests.review.town import AT
from tests.servers import wait_until


def upload(client, path, name=None):
    return client.post("/api/uploads", files={"file": (name or path.name, path.read_bytes())}).json()["id"]


def start(client, upload_id, **choices):
    return _started(client.post(f"/api/uploads/{upload_id}/run", json=choices))


def start_again(client, list_id=1, **changes):
    return _started(client.post(f"/api/lists/{list_id}/run", json=changes))


def _started(reply):
    assert reply.status_code == 202, reply.text
    return f"/api/runs/{reply.json()['id']}"


def ended(client, url):
    return wait_until(lambda: (state := client.get(url).json())["ended"] and state)


def on_the_map(client):
    return [client.get("/api/maps").json()[0]["id"]]


def decide(client, name, **asked):
    return client.post(f"/api/lists/1/rows/{AT[name]}/decision", json=asked)


def download(client, list_id=1, **options):
    frame = pl.read_csv(io.BytesIO(client.get(f"/api/lists/{list_id}/result.csv", params=options).content))
    return frame.rows_by_key("id", named=True, unique=True)
