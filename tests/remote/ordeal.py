"""A cluster run through every fault in turn. The tests run it small, and benchmarks/cluster.py at full size."""

import time
from contextlib import ExitStack
from dataclasses import dataclass

import psycopg

from tests.remote.processes import Commands, assert_complete, read_result, write_list, write_settings
from tests.remote.services import Nominatim, town
from tests.servers import Postgres, Redis, wait_until

BATCH = 10


@dataclass
class Ordeal:
    repeats: int  # requests that were answered twice
    in_flight: int  # rows in the hands of the workers that were killed or cut off
    handover_seconds: float  # from a worker's death until all its batches were with others


def go_through(rows, threads, lease, latency, island=None):
    """Works in the current folder, and checks that the result equals a clean run's on one machine."""
    houses, host = town(rows), island.gateway if island else "127.0.0.1"
    write_list(houses)
    with ExitStack() as stack:
        hosts = ",".join({"127.0.0.1", host})
        postgres = Postgres(hosts)
        stack.callback(postgres.close)
        redis = Redis(hosts=hosts)
        stack.callback(redis.stop)
        server, commands = stack.enter_context(Nominatim(houses, host=host)), stack.enter_context(Commands())
        write_settings(server)
        commands.run(out="clean.csv").ends(seconds=900)
        write_settings(server, remote={"threads": threads, "lease": lease})
        server.requests, server.latency = [], latency

        database = postgres.new_database()
        urls = {"ETAZH_DATABASE_URL": database, "ETAZH_BROKER_URL": redis.url}
        env = {name: url.replace("127.0.0.1", host) for name, url in urls.items()}

        def sql(query):
            with psycopg.connect(database) as connection:
                return connection.execute(query).fetchall()

        def after(share):
            wait_until(lambda: len(server.requests) > rows * share or run.poll() is not None, 600)
            assert run.poll() is None, run.output

        # They start at once on an empty database, so they race to create the tables.
        wrappers = ((), (), island.wrapper if island else ())
        victim, *survivors = [commands.start("worker", env=env, wrapper=wrapper) for wrapper in wrappers]
        for worker in (victim, *survivors):
            worker.says("is ready")
        run = commands.run("--cluster", env=env)

        after(0.08)
        victim.kill()
        killed_at, claims = time.monotonic(), "SELECT token FROM remote_batches WHERE state = 'working'"
        held = set(sql(claims))
        survivors.append(commands.start("worker", env=env))
        wait_until(lambda: not held & set(sql(claims)), 120)
        wait_until(lambda: not sql("SELECT 1 FROM remote_batches WHERE deaths > 0 AND state IN ('lost', 'queued')"))
        handover = time.monotonic() - killed_at

        after(0.3)
        redis.stop()
        redis.start()
        after(0.42)
        postgres.stop("immediate")
        postgres.start()
        after(0.54)
        run.kill()
        run.wait()
        run = commands.run("--cluster", env=env)
        if island:
            after(0.66)
            alive = f"seen_at > date_part('epoch', now()) - {lease}"
            seen = f"SELECT {alive} FROM remote_workers WHERE name LIKE '%:{survivors[1].pid}'"
            island.cut_off()
            wait_until(lambda: sql(seen) == [(False,)], 120)
            island.join()
            wait_until(lambda: sql(seen) == [(True,)], 120)
        run.ends(seconds=900)
        for worker in survivors:
            worker.terminate()
        for worker in survivors:
            worker.ends()

    assert_complete(read_result(), houses)
    assert read_result() == read_result("clean.csv")
    return Ordeal(server.repeats, threads * BATCH * (2 if island else 1), handover)
