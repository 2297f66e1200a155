"""The cluster, with real PostgreSQL, Redis and worker processes."""

import base64
import json
import signal
import subprocess

import kombu.transport.redis
import pytest
from redis import Redis

from etazh.cli.remote_status import show
from etazh.dispatch.cluster.broker import BROKER_FAULTS, TASK, celery_app, queue_of
from etazh.dispatch.status import remote_status
from etazh.settings import Settings, load_settings
from etazh.store.database import open_store
from etazh.store.remote_tables import batches
from tests import servers
from tests.remote.island import Island
from tests.remote.ordeal import go_through
from tests.remote.processes import assert_complete, read_result, write_list, write_settings
from tests.remote.services import KEY, Nominatim, TwoGis, always, at, town, within_rate
from tests.servers import free_port, wait_until


@pytest.fixture
def engine(postgres, redis, monkeypatch):
    monkeypatch.setenv("ETAZH_DATABASE_URL", postgres.new_database())
    monkeypatch.setenv("ETAZH_BROKER_URL", redis.url)
    engine = open_store(load_settings())
    yield engine
    engine.dispose()


def workers(commands, count):
    return [worker.says("is ready") for worker in [commands.start("worker") for _ in range(count)]]


@pytest.fixture
def island():
    made = Island.if_possible()
    yield made
    if made:
        made.close()


def test_through_every_fault_no_row_is_lost_or_doubled(island):
    ordeal = go_through(rows=1000, threads=3, lease=4, latency=0.15, island=island)
    # With so short a lease, the restart of PostgreSQL may cost the three workers' batches as well.
    assert ordeal.repeats <= ordeal.in_flight + 90
    if island is None:
        pytest.skip("all passed but the cut-off worker: network namespaces cannot be made here")


def test_workers_share_a_rate_a_pause_and_a_budget_and_status_says_what_sets_the_pace(engine, commands, capsys):
    houses = town(300)
    write_list(houses)
    with Nominatim(houses, faults=at(throttled=[20]), retry_after="2") as server:
        write_settings(server, limits={"rate": "30/s", "budget": 201})
        workers(commands, 2)
        run = commands.run("--cluster")
        wait_until(lambda: any(queue["errors"] for queue in remote_status(engine, load_settings())["queues"]))
        show(wait_until(lambda: (now := remote_status(engine, load_settings()))["rows_per_second"] and now))
        run.ends(75)
    times = [request.at for request in server.requests]
    assert len(times) == 201 and within_rate(server.requests, 30)
    assert not [moment for moment in times if 0.7 < moment - times[19] < 2]
    shown = capsys.readouterr().out
    for part in ("Live workers: 2", "rate limit sets the pace", "rows/s", "in work", "1 throttled"):
        assert part in shown


def test_messages_hold_only_ids_and_are_sent_again_when_redis_loses_them(engine, redis, commands):
    houses = town(20)
    write_list(houses)
    with TwoGis(houses) as server, Redis.from_url(redis.url) as broker:
        write_settings(server, remote={"lease": 6})
        worker = commands.worker()
        celery_app(load_settings()).control.cancel_consumer(queue_of("default"), reply=True, limit=1, timeout=20)
        run = commands.run("--cluster")
        message = wait_until(lambda: broker.lpop(queue_of("default")))
        worker.says("restarting")
        run.ends()
    assert json.loads(message)["content-type"] == "application/json" and KEY.encode() not in message
    assert json.loads(base64.b64decode(json.loads(message)["body"]))[:2] in ([[1], {}], [[2], {}])
    assert_complete(read_result(), houses)
    assert [worker["restarts"] for worker in remote_status(engine, load_settings())["workers"]] == [1]
    assert KEY not in worker.output + run.output and redis.password not in worker.output + run.output


def test_a_batch_that_kills_every_worker_is_set_aside_and_its_companions_are_not(engine, commands):
    houses = town(30)
    write_list(houses)
    alive = []

    def kill_the_asker(number, question):
        if question.endswith("Лесная улица, 1"):
            alive[-1].kill()
            return "reset"
        return None

    with Nominatim(houses, faults=kill_the_asker, latency=0.02) as server:
        write_settings(server, remote={"lease": 2})
        run = commands.run("--cluster").says("No worker is alive")
        while run.poll() is None and len(alive) < 8:
            alive.append(commands.start("worker"))
            wait_until(lambda: alive[-1].poll() is not None or run.poll() is not None)
        assert "set aside" in run.ends(1)
    assert [row["remote"] for row in read_result()] == ["failed"] * 10 + ["done"] * 20
    assert remote_status(engine, load_settings())["batches"] == {"waiting": 0, "in_work": 0, "done": 2, "failed": 1}


def test_sigterm_finishes_a_workers_batches_in_any_lane(engine, commands):
    houses = town(60)
    write_list(houses)
    with Nominatim(houses, latency=0.1) as server:
        write_settings(server)
        worker = commands.worker("--threads", 2)
        run = commands.run("--cluster", "--lane", "night")
        wait_until(lambda: len(server.requests) > 3)
        worker.send_signal(signal.SIGTERM)
        worker.ends()
        assert len(server.requests) in (20, 30, 40)
        assert remote_status(engine, load_settings())["workers"] == []
        commands.worker()
        run.ends()
    assert_complete(read_result(), houses)
    assert len(server.requests) == 60


def test_workers_keep_the_deadline_of_a_run_that_has_died(engine, commands):
    write_list(town(100))
    with Nominatim(faults=always("hang")) as server:
        write_settings(server)
        commands.worker()
        run = commands.run("--cluster", "--deadline", "8s")
        wait_until(lambda: len(server.requests) == 10)
        run.kill()
        with engine.connect() as connection:
            wait_until(lambda: {row.state for row in connection.execute(batches.select())} == {"ended"}, 20)
    assert len(server.requests) == 10


def test_a_worker_waits_for_redis_and_says_so(engine, redis, commands):
    with Nominatim() as server:
        write_settings(server)
    redis.stop()
    worker = commands.start("worker").says("waiting for Redis")
    redis.start()
    worker.says("is ready with 30 threads")


def test_a_broker_with_tls_must_have_a_trusted_certificate_and_kombu_is_left_as_it_was(monkeypatch, tmp_path):
    key, certificate, port = tmp_path / "key.pem", tmp_path / "certificate.pem", free_port()
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    tls = {"port": str(port), "cert-file": certificate, "key-file": key, "auth-clients": "no"}
    server = servers.Redis(*(part for name, value in tls.items() for part in (f"--tls-{name}", value)))
    url = f"rediss://:{server.password}@127.0.0.1:{port}"  # Kombu pools connections by URL less its options
    try:
        with pytest.raises(BROKER_FAULTS, match="CERTIFICATE_VERIFY_FAILED"):
            celery_app(Settings(broker_url=f"{url}/1")).send_task(TASK, (1,))
        celery_app(Settings(broker_url=f"{url}/2?ssl_ca_certs={certificate}")).send_task(TASK, (1,))
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        celery_app(Settings(broker_url=f"{url}/3")).send_task(TASK, (1,))
        assert set(Redis.from_url(server.url).info("keyspace")) == {"db2", "db3"}
    finally:
        server.stop()
    assert kombu.transport.redis.Channel.do_restore


@pytest.mark.parametrize("command", [["worker"], ["run", "list.csv", "--no-osm", "--cluster"]])
def test_the_cluster_names_the_setting_that_it_lacks(etazh, monkeypatch, postgres, command):
    write_list(town(1))
    assert "ETAZH_DATABASE_URL" in etazh(*command, code=2).stderr
    monkeypatch.setenv("ETAZH_DATABASE_URL", postgres.new_database())
    assert "ETAZH_BROKER_URL" in etazh(*command, code=2).stderr
