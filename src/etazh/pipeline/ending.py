"""How a run ends: the time that it keeps for writing its result, and what it says is left."""

from pathlib import Path

import polars as pl

from etazh.errors import EtazhError, WorkLeft
from etazh.lanes.locks import LaneRun
from etazh.messages import Message
from etazh.model.frames import RESULT
from etazh.model.status import RemoteState
from etazh.store.runs import RunOutcome

# Several times what two cores need, since a result that is late is not written at all.
SECONDS_A_CELL = {".xlsx": 2e-6, ".geojson": 1e-6, ".gpkg": 4e-6}
SECONDS_A_PLAIN_CELL, SECONDS_AN_ANSWER, SECONDS_AT_LEAST = 3e-7, 5e-5, 0.3


def writing_seconds(own: pl.DataFrame, out: Path | None, gaps: int, storing_took: float) -> float:
    """How long before its deadline a run must leave the remote stage."""
    cells = own.height * (own.width + len(RESULT)) if out else 0
    a_cell = SECONDS_A_CELL.get(out.suffix.lower() if out else "", SECONDS_A_PLAIN_CELL)
    return SECONDS_AT_LEAST + 3 * storing_took + gaps * SECONDS_AN_ANSWER + cells * a_cell


def conclude(run: LaneRun, remote: pl.Series, stopped_by: Message | None) -> EtazhError | None:
    """Note on `run` how it ended. Gives what is left undone, if anything, as the error that a command ends with."""
    pending, failed = (int((remote == state).sum()) for state in (RemoteState.PENDING, RemoteState.FAILED))
    if not (pending or failed):
        return None
    rows = Message("lanes.rows_pending", count=pending) if pending else Message("lanes.rows_failed", count=failed)
    if pending and failed:
        rows = Message("lanes.both", first=rows, second=Message("lanes.rows_failed", count=failed))
    message = Message("lanes.work_left", rows=rows)
    if pending and stopped_by:
        message = Message("lanes.stopped", cause=stopped_by, left=message)
        run.mark_stopped(stopped_by, message)
    else:
        run.outcome, run.message = RunOutcome.FAILED if failed else RunOutcome.WORK_LEFT, message
    return (EtazhError if run.outcome == RunOutcome.FAILED else WorkLeft)(message)
