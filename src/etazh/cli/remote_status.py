"""Remote work, workers and runs as `etazh status` shows them."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from etazh.cli.terminal import language, printable
from etazh.messages import Message
from etazh.settings.durations import duration
from etazh.store.runs import RunOutcome

Line = tuple[int, Message]  # how deep it is indented, and its text; a heading is not indented


def show(status: dict[str, Any]) -> None:
    """Print what `dispatch.status.remote_status` gives."""
    for depth, text in (*_queues(status), *_sources(status), *_workers(status), *_runs(status)):
        print(printable(("  " * depth or "\n") + language().word(text)))


def _queues(status: dict[str, Any]) -> Iterator[Line]:
    for queue in status["queues"]:
        heading = "dispatch.queue_running" if queue["running"] else "dispatch.queue_last_run"
        yield 0, Message(heading, source=queue["source"], lane=queue["lane"])
        yield 1, Message("dispatch.batches", **queue["batches"])
        if rate := queue["rows_per_second"]:
            yield 1, Message("dispatch.rate", rate=rate, time=duration(queue["seconds_left"]))
        if queue["pace_note"]:
            yield 1, Message("dispatch.what_sets_pace", pace=queue["pace_note"])
        if queue["errors"]:
            yield 1, Message("dispatch.errors", counts=queue["errors_note"], last=queue["last_error"])


def _sources(status: dict[str, Any]) -> Iterator[Line]:
    lines = []
    for name, source in status["sources"].items():
        lines += [Message(f"dispatch.used_{per}", source=name, **budget) for per, budget in source["budgets"].items()]
        if source["trouble"]:
            line, pause = Message("common.about", subject=name, message=source["message"]), source["paused_seconds"]
            lines.append(Message("dispatch.paused_for", trouble=line, time=duration(pause)) if pause else line)
    if lines:
        yield 0, Message("dispatch.sources")
        yield from ((1, line) for line in lines)


def _workers(status: dict[str, Any]) -> Iterator[Line]:
    if status["workers"] or any(run["cluster"] and run["outcome"] == RunOutcome.RUNNING for run in status["runs"]):
        yield 0, Message("dispatch.workers", workers=len(status["workers"]))
    for worker in status["workers"]:
        state = Message(f"dispatch.worker_is_{worker['state']}")
        line = Message("dispatch.worker", name=worker["name"], state=state, busy=worker["busy"], of=worker["threads"])
        yield 1, Message("dispatch.restarts", worker=line, times=worker["restarts"]) if worker["restarts"] else line


def _runs(status: dict[str, Any]) -> Iterator[Line]:
    if status["runs"]:
        yield 0, Message("dispatch.last_runs")
    for run in status["runs"]:
        started, took = datetime.fromisoformat(run["started_at"]), language().word(duration(run["seconds"]))
        outcome = language().text(f"dispatch.outcome_{run['outcome']}")
        line = f"{started:%Y-%m-%d %H:%M %z}  {took:>6}  {outcome:<9}  {run['lane']}  {run['list']}"
        yield 1, Message("common.verbatim", text=line)
        if run["message"]:
            yield 3, Message("common.verbatim", text=run["message"])
