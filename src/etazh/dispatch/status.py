"""The state of remote work, for `etazh status` and the dashboard."""

from collections import Counter
from typing import Any

import sqlalchemy as sa

from etazh.dispatch.progress import seconds_left
from etazh.lanes.windows import local_time
from etazh.messages import ENGLISH, Language, Message
from etazh.settings import Settings
from etazh.sources.remote.faults import FaultKind
from etazh.store.durable import now
from etazh.store.remote_tables import BatchState, batches, queues, runs
from etazh.store.runs import RunOutcome, is_alive
from etazh.store.source_state import read_states
from etazh.store.workers import read_workers

RUNS_SHOWN = 10
BATCH_STATES = ("waiting", "in_work", "done", "failed")


def remote_status(engine: sa.Engine, settings: Settings, language: Language = ENGLISH) -> dict[str, Any]:
    """Plain data, in words. `queues` and the totals are those of each lane's latest run that asked a source."""
    lease = settings.remote.lease
    with engine.connect() as connection:
        work = _queues(connection, lease, language)
        live = [queue for queue in work if queue["running"]]
        return {
            "batches": {state: sum(queue["batches"][state] for queue in work) for state in BATCH_STATES},
            "rows_per_second": round(sum(queue["rows_per_second"] or 0 for queue in live), 2) if live else None,
            "seconds_left": max(filter(None, (queue["seconds_left"] for queue in live)), default=None),
            "queues": work,
            "sources": {
                name: {
                    "trouble": state.trouble,
                    "message": language.word(state.message) if state.trouble and state.message else None,
                    "paused_seconds": round(state.pause),
                    "budgets": {
                        per: {"used": state.used[per], "of": most} for per, most in state.limits.budgets.items()
                    },
                }
                for name, state in read_states(connection).items()
            },
            "workers": [
                worker | {name: _iso(worker[name], settings) for name in ("started_at", "seen_at")}
                for worker in read_workers(connection, lease)
            ],
            "runs": _runs(connection, settings, language),
        }


def _iso(moment: float | None, settings: Settings) -> str | None:
    return None if moment is None else local_time(moment, settings).isoformat(timespec="seconds")


def _queues(connection: sa.Connection, lease: float, language: Language) -> list[dict[str, Any]]:
    latest = sa.select(sa.func.max(runs.c.id)).join_from(runs, queues, runs.c.id == queues.c.run).group_by(runs.c.lane)
    query = (
        sa.select(queues, runs.c.lane, runs.c.list, is_alive(connection, lease).label("running"))
        .join_from(queues, runs, runs.c.id == queues.c.run)
        .where(runs.c.id.in_(connection.scalars(latest).all()))
        .order_by(runs.c.lane, queues.c.source)
    )
    held = (batches.c.state == BatchState.WORKING) & (batches.c.lease_until > now(connection))
    out = sa.select(batches.c.run, batches.c.source, held).where(batches.c.state != BatchState.ENDED)
    counts = Counter((run, source, bool(working)) for run, source, working in connection.execute(out))
    found = []
    for row in connection.execute(query):
        running = bool(row.running)
        rate = row.rows_per_second if running else None
        pace = row.pace if running and row.rows_waiting else None
        found.append(
            {
                **{name: row._mapping[name] for name in ("lane", "list", "source")},
                "running": running,
                "batches": {
                    "waiting": row.batches_waiting + counts[row.run, row.source, False],
                    "in_work": counts[row.run, row.source, True],
                    "done": row.batches_done,
                    "failed": row.batches_failed,
                },
                "rows": {"waiting": row.rows_waiting, "done": row.rows_done, "failed": row.rows_failed},
                "requests_waiting": row.requests_waiting,
                "rows_per_second": rate and round(rate, 2),
                "seconds_left": seconds_left(row.rows_waiting, rate),
                "pace": pace,
                "pace_note": pace and language.text(f"dispatch.pace_{pace}"),
                "errors": row.errors or {},
                "errors_note": _count_errors(row.errors or {}, language),
                "last_error": language.note(row.last_error),
            }
        )
    return found


def _count_errors(errors: dict[str, int], language: Language) -> str | None:
    counts = (
        Message("dispatch.error_count", number=errors[kind], kind=FaultKind(kind).label) for kind in sorted(errors)
    )
    return ", ".join(map(language.word, counts)) or None


def _runs(connection: sa.Connection, settings: Settings, language: Language) -> list[dict[str, Any]]:
    query = (
        sa.select(runs, is_alive(connection, settings.remote.lease).label("alive"))
        .order_by(runs.c.id.desc())
        .limit(RUNS_SHOWN)
    )
    return [
        {
            **{name: row[name] for name in ("lane", "list", "cluster")},
            **{name: language.note(row[name]) for name in ("holder", "message")},
            "started_at": _iso(row["started_at"], settings),
            "ended_at": _iso(row["ended_at"], settings),
            "seconds": round((row["ended_at"] or row["seen_at"]) - row["started_at"]),
            "outcome": row["outcome"] or (RunOutcome.RUNNING if row["alive"] else RunOutcome.KILLED),
        }
        for row in connection.execute(query).mappings()
    ]
