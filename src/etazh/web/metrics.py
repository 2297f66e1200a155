"""Prometheus metrics. They are read from the store, so they cover runs and workers on any machine."""

from collections.abc import Iterable, Iterator
from typing import Any

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from etazh.dispatch.status import remote_status
from etazh.pipeline.summary import STATUSES
from etazh.store.lists import StoredList, all_lists
from etazh.web.state import AppState, State

router = APIRouter()

# name: labels, meaning
GAUGES = {
    "rows": ("list status", "Rows of a list by status"),
    "rows_with_floors": ("list source", "Rows whose floors a source states"),
    "rows_estimated": ("list", "Rows with only an estimate"),
    "rows_remote": ("list state", "Rows that need a remote source"),
    "last_run_timestamp_seconds": ("list", "When the list was last run"),
    "batches": ("lane source state", "Batches of the lane's latest run"),
    "source_errors": ("lane source kind", "Errors in the lane's latest run"),
    "rows_per_second": ("lane source", "Pace of a running lane"),
    "seconds_left": ("lane source", "Time that a running lane still needs"),
    "source_in_trouble": ("source", "1 while a source is paused or refuses"),
    "budget_used": ("source period", "Requests used of a budget"),
    "budget_limit": ("source period", "Requests that a budget allows"),
    "workers": ("", "Live workers"),
}
Sample = tuple[str, tuple[str, ...], float | None]


def _of_list(stored: StoredList) -> Iterator[Sample]:
    name, summary = stored.name, stored.summary
    yield from (("rows", (name, status), summary["status"].get(status, 0)) for status in STATUSES)
    yield from (("rows_with_floors", (name, source), count) for source, count in summary["floors_source"].items())
    yield from (("rows_remote", (name, state), count) for state, count in summary["remote"].items())
    yield "rows_estimated", (name,), summary["with_estimate"]
    yield "last_run_timestamp_seconds", (name,), stored.run_at


def _of_work(work: dict[str, Any]) -> Iterator[Sample]:
    for queue in work["queues"]:
        whose = queue["lane"], queue["source"]
        yield from (("batches", (*whose, state), count) for state, count in queue["batches"].items())
        yield from (("source_errors", (*whose, kind), count) for kind, count in queue["errors"].items())
        yield from ((name, whose, queue[name]) for name in ("rows_per_second", "seconds_left"))
    for name, source in work["sources"].items():
        yield "source_in_trouble", (name,), int(bool(source["trouble"]))
        for period, budget in source["budgets"].items():
            yield "budget_used", (name, period), budget["used"]
            yield "budget_limit", (name, period), budget["of"]
    yield "workers", (), len(work["workers"])


class Gauges(Collector):
    def __init__(self, state: AppState) -> None:
        self._state = state

    def collect(self) -> Iterable[GaugeMetricFamily]:
        engine = self._state.engine
        families = {
            name: GaugeMetricFamily(f"etazh_{name}", meaning, labels=labels.split())
            for name, (labels, meaning) in GAUGES.items()
        }
        for samples in (*map(_of_list, all_lists(engine)), _of_work(remote_status(engine, self._state.settings))):
            for name, labels, value in samples:
                if value is not None:
                    families[name].add_metric(labels, value)
        return families.values()


@router.get("/metrics", include_in_schema=False)
def metrics(state: State) -> Response:
    return Response(generate_latest(Gauges(state)), media_type=CONTENT_TYPE_LATEST)
