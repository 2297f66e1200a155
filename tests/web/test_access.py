"""Who is let in, and what a request may name."""

import socket
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from etazh.web.access import WRONG_PASSWORDS_A_MINUTE, WRONG_PASSWORDS_A_PEER
from etazh.web.uploads import file_name

FILE = {"file": ("list.csv", "адрес\nг. Тула, ул. Мира, 1".encode())}
PASSWORD = "пароль: 12345"


def test_another_address_needs_a_password(etazh):
    assert "ETAZH_WEB__PASSWORD" in etazh("serve", "--host", "0.0.0.0", code=2).stderr


def test_a_taken_port_is_one_line(etazh):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        message = etazh("serve", "--port", taken.getsockname()[1], code=2).stderr
    assert message.startswith("etazh: cannot listen") and message.count("\n") == 1


def test_without_the_extra_there_is_one_line():
    script = "import sys; sys.modules['fastapi'] = None; from etazh.cli.app import main; main()"
    done = subprocess.run([sys.executable, "-c", script, "serve"], capture_output=True, text=True)
    assert done.returncode == 2
    assert done.stderr == "etazh: the dashboard needs the `web` extra: pip install 'etazh[web]'\n"


@pytest.mark.parametrize("variable", ["ETAZH_WEB__PASSWORD", "ETAZH_WEB__PASSWORD_FILE"])
def test_the_password_guards_all_but_the_health_check(dashboard, monkeypatch, variable):
    Path("secret").write_text(f"{PASSWORD}\n", encoding="utf-8")
    monkeypatch.setenv(variable, "secret" if variable.endswith("FILE") else PASSWORD)
    client = dashboard()
    for path in ("/", "/api/lists", "/metrics", "/static/page.js", "/api/openapi.json"):
        assert client.get(path).status_code == client.get(path, auth=("", "wrong")).status_code == 401
        assert client.get(path, auth=("anyone", PASSWORD)).status_code == 200
    assert client.get("/healthz", headers={"Host": "web"}).text == "ok"
    assert client.get("/", auth=("", PASSWORD), headers={"Host": "192.0.2.7:8000"}).status_code == 200
    assert client.get("/", auth=("", PASSWORD), headers={"Host": "other.example"}).status_code == 400


def test_guessing_is_held_up(dashboard, monkeypatch):
    monkeypatch.setenv("ETAZH_WEB__PASSWORD", "12345")
    client = dashboard()
    assert client.get("/metrics", headers={"Authorization": "Bearer 12345"}).status_code == 200
    guesses = range(2 * WRONG_PASSWORDS_A_MINUTE + 1)  # the minute may turn meanwhile
    assert {client.get("/", auth=("", str(guess))).status_code for guess in guesses} == {401, 429}


@pytest.mark.parametrize("header", ["X-Forwarded-For", "X-Real-IP", "Forwarded", "User-Agent"])
def test_behind_a_proxy_one_clients_guesses_hold_up_no_other(dashboard, monkeypatch, header):
    monkeypatch.setenv("ETAZH_WEB__PASSWORD", PASSWORD)
    monkeypatch.setenv("FORWARDED_ALLOW_IPS", "")  # as for a proxy on another machine
    client = dashboard()

    def status(password, sender):
        return client.get("/api/lists", auth=("", password), headers={header: sender}).status_code

    assert 429 in {status(str(guess), "192.0.2.1") for guess in range(WRONG_PASSWORDS_A_PEER + 1)}
    assert status(PASSWORD, "192.0.2.2") == 200
    assert 429 in (status("wrong", f"made-up-{number}") for number in range(2 * WRONG_PASSWORDS_A_PEER + 1))


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 201),
        ({"Host": "localhost:8000", "Origin": "http://localhost:8000", "Sec-Fetch-Site": "same-origin"}, 201),
        ({"Host": "[::1]:8000"}, 201),
        ({"Host": "etazh.example", "Origin": "https://etazh.example"}, 201),
        ({"Origin": "https://etazh.example"}, 201),
        ({"Origin": "https://other.example"}, 403),
        ({"Host": "localhost:8000", "Origin": "http://localhost:9000"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "navigate"}, 403),
        ({"Host": "other.example:8000", "Origin": "http://other.example:8000"}, 400),
        ({"Host": "localhost.other.example"}, 400),
    ],
)
def test_other_sites_cannot_drive_it(dashboard, monkeypatch, headers, status):
    monkeypatch.setenv("ETAZH_WEB__ALLOWED_HOSTS", "Etazh.example, second.example")
    assert dashboard().post("/api/uploads", files=FILE, headers=headers).status_code == status


def test_uploads_have_a_limit_whether_or_not_they_state_their_size(dashboard, monkeypatch, home):
    monkeypatch.setenv("ETAZH_WEB__MAX_UPLOAD_MB", "0.5")
    client = dashboard()
    request = client.build_request("POST", "/api/uploads", files={"file": ("big.csv", b"x" * 600_000)})
    kind = {"Content-Type": request.headers["Content-Type"]}
    for body in (request.read(), iter([request.read()])):
        reply = client.post("/api/uploads", content=body, headers=kind)
        assert (reply.status_code, reply.json()) == (413, {"error": "the upload is over the limit of 0.5 MB"})
    assert not (home / "uploads").exists()


def test_a_request_cannot_name_a_path(town, dashboard, home):
    client = dashboard()
    upload = client.post("/api/uploads", files={"file": ("../../../outside.csv", FILE["file"][1])}).json()
    assert list(home.parent.rglob("outside.csv")) == [home / "uploads" / upload["id"] / "file/outside.csv"]
    run = f"/api/uploads/{upload['id']}/run"
    assert client.post(run, json={"maps": [str(town.map)]}).status_code == 400
    assert client.post(run, json={"osm": [str(town.map)]}).status_code == 422
    assert str(town.map.parent) not in client.get("/api/maps").text
    for path in ("/api/uploads/*", "/api/uploads/%2e%2e", "/static/%2e%2e/app.py"):
        assert client.get(path).status_code == 404


@given(st.text() | st.text("./\\: a\0", max_size=8) | st.text("я", min_size=150))
def test_a_sent_name_is_always_a_plain_file_name(sent):
    name = file_name(sent)
    assert Path(name).parts == (name,) and name != ".." and not {"\\", "\0", ":"} & set(name)
    assert len(name.encode()) < 255


@pytest.mark.parametrize("setting", ["tiles = 'https://a;b/{z}/{x}/{y}'", "allowed_hosts = ['*']"])
def test_bad_settings_are_refused(etazh, setting):
    Path("etazh.toml").write_text(f"[web]\n{setting}\n")
    assert "bad settings: web." in etazh("serve", code=2).stderr
