"""A cluster worker: Celery hands batch ids to the same `BatchWorker` that a single machine uses."""

import logging
import os
import signal
import socket
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any

import sqlalchemy as sa
from celery import signals

from etazh.atomic import touch_if_possible
from etazh.dispatch.cluster.broker import TASK, broker_fault, celery_app, queue_of
from etazh.dispatch.worker import BatchWorker
from etazh.settings import Settings
from etazh.settings.lanes import DEFAULT_LANE
from etazh.sources.remote.limits import check_policy, limits_of
from etazh.store.batches import any_queued
from etazh.store.database import connect, prepare
from etazh.store.durable import DatabaseLost
from etazh.store.runs import cluster_lanes
from etazh.store.workers import check_in, check_out
from etazh.threads import repeating

log = logging.getLogger(__name__)


def serve(settings: Settings, threads: int) -> int:
    """Work batches until SIGTERM or SIGINT. Returns the exit code."""
    for name, source in settings.sources.enabled.items():
        check_policy(name, source, settings.contact, cluster=True)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # until Celery sets its own handler
    engine = connect(settings)
    _wait_for("PostgreSQL", lambda: _database_fault(engine))
    _wait_for("Redis", lambda: broker_fault(settings))
    return ClusterWorker(engine, settings, threads).run()


def _database_fault(engine: sa.Engine) -> BaseException | None:
    try:
        prepare(engine)
    except sa.exc.OperationalError as error:
        return error.orig
    return None


def _wait_for(service: str, fault_of: Callable[[], BaseException | None]) -> None:
    told = None
    while fault := fault_of():
        if (reason := str(fault).partition("\n")[0]) != told:
            log.warning("waiting for %s: %s", service, told := reason)
        time.sleep(1)


class ClusterWorker:
    def __init__(self, engine: sa.Engine, settings: Settings, threads: int) -> None:
        self._engine, self._settings, self._threads = engine, settings, threads
        self._name = f"{socket.gethostname()}:{os.getpid()}"
        self._batches = BatchWorker(
            engine, settings, {name: limits_of(name, source) for name, source in settings.sources.enabled.items()}
        )
        self._lanes = {DEFAULT_LANE, *settings.lanes}
        self._consumer: Any = None
        self._needed_at = time.monotonic()  # when this worker last had no reason to doubt that it is consuming
        self._heartbeat = ExitStack()

    def run(self) -> int:
        app = celery_app(self._settings)

        def work(batch: int) -> None:
            self._needed_at = time.monotonic()
            self._batches.work(int(batch))

        app.task(name=TASK, shared=False)(work)
        signals.setup_logging.connect(lambda **_: None, weak=False)  # tells Celery to leave logging alone
        signals.worker_ready.connect(self._on_ready, weak=False)
        signals.worker_shutting_down.connect(self._on_signal, weak=False)
        worker = app.Worker(
            hostname=f"etazh@{self._name}",
            pool="threads",
            concurrency=self._threads,
            queues=[queue_of(lane) for lane in self._lanes],
            without_mingle=True,
            without_gossip=True,
            quiet=True,
        )
        with self._batches.running():
            with self._heartbeat:
                worker.start()
            if self._consumer is not None and not self._batches.stopping:
                self._restart("has lost its consumer")
        check_out(self._engine, self._name)
        log.info("worker %s has stopped", self._name)
        return int(worker.exitcode or 0)

    def _on_ready(self, sender: Any, **_: object) -> None:
        if self._consumer is None:
            self._consumer = sender
            self._beat()
            self._heartbeat.enter_context(repeating(self._beat, self._settings.remote.heartbeat, "heartbeat"))
            log.info("worker %s is ready with %s threads", self._name, self._threads)

    def _on_signal(self, **_: object) -> None:
        self._batches.stop_within(self._settings.remote.stop_grace)

    def _beat(self) -> None:
        with suppress(DatabaseLost):
            self._check_in()

    def _check_in(self) -> None:
        lease, batches = self._settings.remote.lease, self._batches
        before = time.monotonic()
        for lane in set(cluster_lanes(self._engine, lease)) - self._lanes:
            self._lanes.add(lane)
            self._consumer.call_soon(self._consumer.add_task_queue, queue_of(lane))
        overlooked = not (batches.busy or batches.stopping) and any_queued(self._engine, lease)
        # Time spent waiting for the database says nothing of the consumer.
        if not overlooked or time.monotonic() - before > lease / 3:
            self._needed_at = time.monotonic()
        if time.monotonic() - self._needed_at > lease:
            self._restart("takes no batches although some are waiting")
        check_in(self._engine, self._name, "stopping" if batches.stopping else "ready", batches.busy, self._threads)
        touch_if_possible(self._settings.home / "worker.alive")  # a container's health check reads its age

    def _restart(self, symptom: str) -> None:
        """Celery can go deaf, or give up, when Redis reconnects. No batch is in hand, so this loses nothing."""
        log.warning("worker %s %s; restarting", self._name, symptom)
        with suppress(DatabaseLost):
            check_in(self._engine, self._name, "stalled", 0, self._threads)
        os.execv(sys.executable, [sys.executable, *sys.orig_argv[1:]])
