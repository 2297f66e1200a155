"""The doctor, against servers that the tests start on loopback."""

import json
import socket
import threading
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psycopg
import pytest
from redis import Redis as RedisClient

from etazh.doctor import database as database_checks
from etazh.doctor.examine import examine
from etazh.doctor.network import SWARM_PORTS, Network, Port
from etazh.messages import ENGLISH
from etazh.settings import Settings
from etazh.store.database import open_store
from etazh.store.source_state import load_states
from etazh.store.workers import check_in
from tests.remote.processes import assert_complete, read_result, write_list, write_settings
from tests.remote.services import KEY, Nominatim, TwoGis, always, town
from tests.remote.stages import settings_for
from tests.servers import wait_until

SECRET = "hunter2"


def unknown_name(host):
    raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")


def troubles(settings, subject, timeout=10, resolver=unknown_name, ports=(), **nodes):
    """All that is not well with `subject`, as text. Every such finding must have a remedy, and none a secret."""
    findings = list(examine(settings, Network(timeout, resolver, ports), **nodes))
    assert all(finding.remedy for finding in findings if finding.level != "ok")
    assert SECRET not in str(findings) and KEY not in str(findings)
    assert any(finding.subject == subject for finding in findings)
    unwell = [each for each in findings if each.subject == subject and each.level != "ok"]
    return "\n".join(f"{each.level}: {ENGLISH.word(each.text)} -> {ENGLISH.word(each.remedy)}" for each in unwell)


@contextmanager
def held_port(kind=socket.SOCK_STREAM, *, listening):
    """A port of this test's own, which either takes what comes and says nothing, or refuses it."""
    with socket.socket(type=kind) as held:
        held.bind(("127.0.0.1", 0))
        if kind == socket.SOCK_STREAM and listening:
            held.listen()
        elif kind == socket.SOCK_DGRAM and not listening:
            held.connect(held.getsockname())
        yield held.getsockname()[1]


@contextmanager
def narrow_link(port, stalls):
    """A way to `port` on which a large `stalls` ("request" or "reply") never arrives, as with a bad MTU."""
    with socket.create_server(("127.0.0.1", 0)) as listener, ExitStack() as links:

        def carry(source, target, narrow):
            with suppress(OSError):
                while (data := source.recv(65536)) and not (narrow and len(data) > 1400):
                    target.sendall(data)

        def accept():
            with suppress(OSError):
                while near := links.enter_context(listener.accept()[0]):
                    far = links.enter_context(socket.create_connection(("127.0.0.1", port)))
                    for way in ((near, far, stalls == "request"), (far, near, stalls == "reply")):
                        threading.Thread(target=carry, args=way, daemon=True).start()

        threading.Thread(target=accept, daemon=True).start()
        yield listener.getsockname()[1]


def test_a_fresh_machine_is_well_and_stays_untouched(etazh, home):
    assert "ok       settings: they are valid" in etazh("doctor").stdout and not home.exists()


def test_a_sound_cluster_passes_every_check(postgres, redis, commands, etazh, monkeypatch):
    monkeypatch.setenv("ETAZH_DATABASE_URL", postgres.new_database())
    monkeypatch.setenv("ETAZH_BROKER_URL", redis.url)
    with TwoGis() as server:
        write_settings(server)
        early = etazh("doctor", code=1).stdout
        assert "no tables yet" in early and "failed   workers: none is alive\n         remedy: start" in early
        commands.worker()
        printed = etazh("doctor", "--json").stdout
    findings = json.loads(printed)
    assert {finding["level"] for finding in findings} == {"ok"} and redis.password not in printed
    assert {each["subject"] for each in findings} == {"settings", "PostgreSQL", "clock", "workers", "Redis", "2gis"}


def test_faults_in_the_settings_are_named(etazh):
    Path("etazh.toml").write_text(f'databse_url = "postgresql://etazh:{SECRET}@127.0.0.1"', encoding="utf-8")
    printed = etazh("doctor", code=2).stdout
    assert "databse_url: no such setting" in printed and "remedy:" in printed and SECRET not in printed
    lanes = {"night": {"lists": ["a.csv"], "cluster": True}}
    found = troubles(Settings(osm=["none.pbf"], lanes=lanes), "settings")
    assert all(words in found for words in ("needs PostgreSQL", "no time to start", "none.pbf is missing"))
    assert "not a name like" in troubles(Settings(timezone="Moscow"), "settings")


def test_a_home_that_cannot_be_made_and_a_damaged_database_are_found(home):
    home.write_text("a file", encoding="utf-8")
    assert "cannot be written to" in troubles(Settings(), "settings")
    assert "not a database" in troubles(Settings(database_url=f"sqlite:///{home}"), "SQLite")


@pytest.mark.parametrize("resolver", [unknown_name, lambda host: threading.Event().wait(60)])
@pytest.mark.parametrize("subject", ["PostgreSQL", "Redis", "nominatim", "node geo2.invalid"])
def test_a_name_that_does_not_resolve_is_not_contacted(subject, resolver):
    settings = Settings(
        database_url=f"postgresql://etazh:{SECRET}@db.invalid/etazh",
        broker_url=f"redis://:{SECRET}@redis.invalid",
        sources={"nominatim": {"url": f"http://me:{SECRET}@geo.invalid"}},
    )
    found = troubles(settings, subject, 0.2, resolver, nodes=["geo2.invalid"])
    assert ".invalid does not resolve" in found and found.count("failed:") == 1


@pytest.mark.parametrize(
    ("subject", "setting", "url"),
    [
        ("database", "database_url", f"postgresql://etazh:x@{SECRET}@127.0.0.1/etazh"),
        ("database", "database_url", f"postgresql://etazh:x@{SECRET}/y@127.0.0.1/etazh"),
        ("database", "database_url", f"{SECRET}"),
        ("Redis", "broker_url", f"redis://:x@{SECRET}#y@127.0.0.1"),
        ("Redis", "broker_url", f"redis://:{SECRET}/y@127.0.0.1"),
    ],
)
def test_a_password_that_breaks_its_url_is_explained_and_not_shown(subject, setting, url):
    assert "percent-encoded" in troubles(Settings(**{setting: url}), subject)


@pytest.mark.parametrize("listening", [False, True])
@pytest.mark.parametrize("subject", ["PostgreSQL", "Redis", "nominatim"])
def test_servers_that_are_down_or_silent_fail_without_a_hang(subject, listening):
    with held_port(listening=listening) as port:
        settings = {
            "PostgreSQL": {"database_url": f"postgresql://etazh:{SECRET}@127.0.0.1:{port}/etazh"},
            "Redis": {"broker_url": f"redis://:{SECRET}@127.0.0.1:{port}"},
            "nominatim": {"sources": {"nominatim": {"url": f"http://127.0.0.1:{port}/?token={SECRET}"}}},
        }
        found = troubles(Settings(**settings[subject]), subject, timeout=0.5)
    assert "firewall" in found and ("4789/udp" in found) == (subject == "Redis" and listening)


def test_redis_needs_its_password_and_must_not_evict(redis):
    assert not troubles(Settings(broker_url=redis.url), "Redis")
    for password in (SECRET, ""):
        assert "missing or wrong" in troubles(Settings(broker_url=redis.url.replace(redis.password, password)), "Redis")
    with RedisClient.from_url(redis.url) as client:
        client.config_set("maxmemory-policy", "allkeys-lru", "requirepass", "")
    found = troubles(Settings(broker_url=f"redis://127.0.0.1:{redis.port}"), "Redis")
    assert "needs no password" in found and "policy is allkeys-lru" in found and "noeviction" in found


@pytest.mark.parametrize("kind", ["reply", "request"])
def test_large_messages_that_hang_point_to_the_mtu_and_the_process_still_ends(postgres, etazh, monkeypatch, kind):
    with narrow_link(postgres.port, kind) as port:
        monkeypatch.setenv("ETAZH_DATABASE_URL", postgres.new_database().replace(f":{postgres.port}/", f":{port}/"))
        printed = etazh("doctor", "--timeout", "3", code=1).stdout
    assert f"a {kind} of 256 kB hangs" in printed and "OVERLAY_MTU" in printed


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        ("UPDATE etazh_version SET version_num = '9999'", "upgrade etazh"),
        ("UPDATE etazh_version SET version_num = '0000'", "its schema is 0000"),
        ("DROP TABLE runs", "tables are missing: runs"),
    ],
)
def test_the_schema_is_checked(postgres, damage, words):
    url = postgres.new_database()
    open_store(Settings(database_url=url)).dispose()
    with psycopg.connect(url) as connection:
        connection.execute(damage)
    assert words in troubles(Settings(database_url=url), "PostgreSQL")
    assert "createdb" in troubles(Settings(database_url=f"{url}_absent"), "PostgreSQL")


def test_skewed_clocks_and_stalled_workers_are_reported(postgres, redis, monkeypatch):
    settings = Settings(database_url=postgres.new_database(), broker_url=redis.url)
    engine = open_store(settings)
    check_in(engine, "geo2:7", "ready", 0, 30)
    check_in(engine, "geo2:7", "stalled", 0, 30)
    with engine.begin() as connection:
        connection.exec_driver_sql("UPDATE remote_workers SET clock_skew = 90")
    monkeypatch.setattr(database_checks, "read_clock", lambda connection: time.time() + 600)
    found = troubles(settings, "clock")
    assert "this machine is 600 s behind" in found and "worker geo2:7 is 90 s ahead" in found
    assert "geo2:7 stopped taking batches" in troubles(settings, "workers")


@pytest.mark.parametrize(
    ("fault", "words"),
    [("bad_key", "the key"), ("html", "login page"), ("http_502", "read its log"), ("throttled", "lower `rate`")],
)
def test_each_fault_of_a_source_has_its_remedy(fault, words):
    with TwoGis(faults=always(fault)) as server:
        assert words in troubles(settings_for(server), "2gis")
    assert len(server.requests) == 1


def test_the_test_request_counts_against_the_budget():
    with TwoGis() as server:
        settings = settings_for(server, limits={"budget": 1})
        engine = open_store(settings)
        assert not troubles(settings, "2gis") and load_states(engine)["2gis"].used["total"] == 1
        assert "is spent" in troubles(settings, "2gis") and len(server.requests) == 1


def test_a_node_with_wrong_settings_does_not_stop_a_run(commands):
    houses = town(60)
    write_list(houses)
    with Nominatim(houses, latency=0.3) as server:
        write_settings(server)
        run = commands.run()
        wait_until(lambda: server.requests)
        assert "no such service" in troubles(settings_for(server, limits={"url": f"{server.url}/x"}), "nominatim")
        run.ends()
    assert_complete(read_result(), houses)


def test_swarms_ports_are_tried_on_named_nodes_and_the_managers_port_on_managers():
    swarm = [(port.number, port.protocol, port.managers_only) for port in SWARM_PORTS]
    assert swarm == [(2377, "tcp", True), (7946, "tcp", False), (7946, "udp", False), (4789, "udp", False)]
    with (
        held_port(listening=False) as closed,
        held_port(listening=True) as opened,
        held_port(socket.SOCK_DGRAM, listening=True) as silent,
        held_port(socket.SOCK_DGRAM, listening=False) as refusing,
    ):
        ports = [Port(closed, "tcp", "a", True), Port(opened, "tcp", "b"), Port(silent, "udp", "c")]
        options = {"resolver": lambda host: ["127.0.0.1"], "ports": [*ports, Port(refusing, "udp", "d")]}
        manager = troubles(Settings(), "node geo1", managers=["geo1"], **options).splitlines()
        worker = troubles(Settings(), "node geo2", nodes=["geo2"], **options).splitlines()
    verdicts = [f"failed: {closed}/tcp", f"unknown: {silent}/udp", f"failed: {refusing}/udp"]
    assert [line.partition(" (")[0] for line in manager] == verdicts and worker == manager[1:]
