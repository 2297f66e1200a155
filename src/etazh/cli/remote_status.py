"""Remote work, workers and runs as `etazh status` shows them."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from etazh.cli.terminal import printable
from etazh.settings.durations import format_duration


def show(status: dict[str, Any]) -> None:
    """Print what `remote.status.remote_status` gives."""
    for line in (*_queues(status), *_sources(status), *_workers(status), *_runs(status)):
        print(printable(line))


def _queues(status: dict[str, Any]) -> Iterator[str]:
    for queue in status["queues"]:
        batches = ", ".join(f"{count:,} {state.replace('_', ' ')}" for state, count in queue["batches"].items())
        yield f"\n{queue['source']} in lane {queue['lane']} ({'running' if queue['running'] else 'last run'})"
        yield f"  batches: {batches}"
        if queue["rows_per_second"]:
            yield f"  rate: {queue['rows_per_second']:g} rows/s, {format_duration(queue['seconds_left'])} left"
        if queue["pace_note"]:
            yield f"  pace: {queue['pace_note']}"
        if queue["errors"]:
            counts = ", ".join(f"{count:,} {kind}" for kind, count in sorted(queue["errors"].items()))
            yield f"  errors: {counts}; the last: {queue['last_error']}"


def _sources(status: dict[str, Any]) -> Iterator[str]:
    lines = []
    for name, source in status["sources"].items():
        for period, budget in source["budgets"].items():
            span = {"day": "today", "month": "this month", "total": "in all"}[period]
            lines.append(f"  {name}: {budget['used']:,} of {budget['of']:,} requests used {span}")
        if source["trouble"]:
            pause = f" (paused for {format_duration(source['paused_seconds'])})" if source["paused_seconds"] else ""
            lines.append(f"  {name}: {source['message']}{pause}")
    if lines:
        yield from ("\nSources", *lines)


def _workers(status: dict[str, Any]) -> Iterator[str]:
    if status["workers"] or any(run["cluster"] and run["outcome"] == "running" for run in status["runs"]):
        yield f"\nLive workers: {len(status['workers'])}"
    for worker in status["workers"]:
        restarts = f", restarts after a stall: {worker['restarts']}" if worker["restarts"] else ""
        yield f"  {worker['name']}: {worker['state']}, {worker['busy']} of {worker['threads']} threads busy{restarts}"


def _runs(status: dict[str, Any]) -> Iterator[str]:
    if status["runs"]:
        yield "\nLast runs"
    for run in status["runs"]:
        started, took = datetime.fromisoformat(run["started_at"]), format_duration(run["seconds"])
        yield f"  {started:%Y-%m-%d %H:%M %z}  {took:>6}  {run['outcome']:<9}  {run['lane']}  {run['list']}"
        if run["message"]:
            yield f"      {run['message']}"
