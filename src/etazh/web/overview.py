"""What is said of a list beside its counts: the state of remote work, and why rows have no answer."""

import time
from typing import Any

import polars as pl
import sqlalchemy as sa

from etazh.dispatch.status import remote_status
from etazh.messages import Language, Message, decode_note
from etazh.messages.message import NOTE_SEPARATOR
from etazh.model.sources import SERVICES
from etazh.model.status import RemoteState, Status
from etazh.schedule.hours import reply_by_hour
from etazh.settings import Settings

REASONS_SHOWN = 3


def remote_work(
    engine: sa.Engine, settings: Settings, language: Language, list_name: str | None = None
) -> dict[str, Any]:
    """With each source's reply time by the hour of the day. Given a list, only the runs and queues that are its own."""
    by_hour = {name: hours for name in SERVICES if (hours := reply_by_hour(engine, settings, name, time.time()))}
    status = remote_status(engine, settings, language)
    if list_name is not None:
        status |= {part: [one for one in status[part] if one["list"] == list_name] for part in ("queues", "runs")}
    return status | {"reply_seconds_by_hour": by_hour}


def why_nothing_was_found(result: pl.DataFrame) -> Message | None:
    """None if any row has a building or floors, or still waits for a source."""
    hopeful = pl.col("status").is_in([Status.MATCHED, Status.PROBABLE, Status.AMBIGUOUS, Status.PENDING])
    if result.select((hopeful | pl.col("floors").is_not_null()).any()).item():
        return None
    return Message("web.found_nothing", reasons=_commonest(result["note"]))


def remote_failures(result: pl.DataFrame) -> list[Message]:
    """Why sources did not answer, which a failed row's note says last."""
    notes = result.filter(remote=RemoteState.FAILED)["note"]
    return _commonest(notes.str.split(NOTE_SEPARATOR).list.last())


def _commonest(notes: pl.Series) -> list[Message]:
    counts = notes.drop_nulls().value_counts().sort("count", "note", descending=[True, False]).head(REASONS_SHOWN)
    return [Message("web.reason_of_rows", reason=decode_note(note), count=count) for note, count in counts.iter_rows()]
