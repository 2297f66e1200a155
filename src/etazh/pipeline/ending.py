"""How a run ends: the time that it keeps for writing its result, and what it says is left."""

from pathlib import Path

import polars as pl

from etazh.errors import EtazhError, WorkLeft
from etazh.lanes.locks import Run
from etazh.model.frames import RESULT

# Several times what two cores need, since a result that is late is not written at all.
SECONDS_A_CELL = {".xlsx": 2e-6, ".geojson": 1e-6}
SECONDS_A_PLAIN_CELL, SECONDS_AN_ANSWER, SECONDS_AT_LEAST = 3e-7, 5e-5, 0.3


def writing_seconds(own: pl.DataFrame, out: Path | None, gaps: int, storing_took: float) -> float:
    """How long before its deadline a run must leave the remote stage."""
    cells = own.height * (own.width + len(RESULT)) if out else 0
    a_cell = SECONDS_A_CELL.get(out.suffix.lower() if out else "", SECONDS_A_PLAIN_CELL)
    return SECONDS_AT_LEAST + 3 * storing_took + gaps * SECONDS_AN_ANSWER + cells * a_cell


def conclude(run: Run, remote: pl.Series, stopped_by: str | None) -> EtazhError | None:
    """Note on `run` how it ended. Gives what is left undone, if anything, as the error that a command ends with."""
    pending, failed = (int((remote == state).sum()) for state in ("pending", "failed"))
    counts = [f"{count:,} rows {state}" for count, state in ((pending, "are pending"), (failed, "failed")) if count]
    if not counts:
        return None
    message = f"{' and '.join(counts)}; the same command carries on"
    if pending and stopped_by:
        run.stopped(stopped_by, f"stopped on {stopped_by}: {message}")
    else:
        run.outcome, run.message = "failed" if failed else "work_left", message
    return (EtazhError if run.outcome == "failed" else WorkLeft)(run.message)
