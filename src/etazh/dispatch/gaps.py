"""Which rows need a remote source, and how far each has got."""

from collections.abc import Collection, Sequence

import polars as pl

from etazh.dispatch.chain import Chain, Gap
from etazh.messages import Message, decode_note, encode_note
from etazh.model.frames import column_of, is_stated
from etazh.model.sources import CORRECTION, MAP
from etazh.model.status import RemoteState, Status
from etazh.store.answers import has_answers, load_answer_summaries, load_failures
from etazh.store.durable import Database
from etazh.store.source_state import load_states

_STATES = pl.Schema(dict.fromkeys(("key", "remote", "failure"), pl.String()))


def _flag_gaps(local: pl.DataFrame, merged: pl.DataFrame) -> pl.DataFrame:
    """Each row with what is known of it apart from the remote sources."""
    located = is_stated(local, "lat") | (merged["point_source"] == CORRECTION.name)
    has_floors = is_stated(local, "floors") | (merged["floors_source"] == CORRECTION.name)
    return local.select(
        "key",
        "address",
        "query",
        located=located.fill_null(False),
        has_floors=has_floors.fill_null(False),
        ambiguous=pl.col(column_of(MAP, "status")).eq_missing(Status.AMBIGUOUS),
    ).with_columns(
        gap=pl.col("key").is_not_null() & pl.col("query").is_not_null() & ~(pl.col("located") & pl.col("has_floors"))
    )


def _distinct_gaps(flagged: pl.DataFrame) -> dict[str, Gap]:
    # Where spellings of one address fared differently, the one that lacks most speaks for all.
    rows = flagged.filter("gap").drop("gap").sort("located", "has_floors", maintain_order=True)
    return {row[0]: Gap._make(row) for row in rows.unique("key", keep="first", maintain_order=True).iter_rows()}


def find_gaps(local: pl.DataFrame, merged: pl.DataFrame) -> dict[str, Gap]:
    """The distinct addresses that lack a building or floors, by key. Those without a building come first."""
    return _distinct_gaps(_flag_gaps(local, merged))


def remote_states(
    database: Database, sources: Collection[str], merge_order: Sequence[str], local: pl.DataFrame, merged: pl.DataFrame
) -> pl.DataFrame:
    """For each row, `remote` (a `RemoteState`, or null where none of `sources` is needed) and its `failure`, a note."""
    if not sources and not has_answers(database):
        return _STATES.to_frame().drop("key").clear(local.height)
    flagged = _flag_gaps(local, merged)
    gaps, chain = _distinct_gaps(flagged), Chain.of(sources, merge_order, load_states(database))
    summaries, failures = load_answer_summaries(database, list(gaps)), load_failures(database, list(gaps))

    def state_of(gap: Gap) -> tuple[str, RemoteState | None, str | None]:
        due = [source for source, _ in chain.steps(gap, summaries.get(gap.key, {}))]
        if not due:
            return gap.key, RemoteState.DONE if gap.key in summaries else None, None
        if not all((gap.key, source) in failures for source in due):
            return gap.key, RemoteState.PENDING, None
        notes = (
            Message("dispatch.source_failed", source=source, errors=decode_note(failures[gap.key, source]))
            for source in due
        )
        return gap.key, RemoteState.FAILED, encode_note(*notes)

    known = pl.DataFrame(list(map(state_of, gaps.values())), _STATES, orient="row")
    rows = flagged.join(known, on="key", how="left", maintain_order="left")
    return rows.select(pl.when("gap").then(pl.col("remote", "failure")))
