"""Which rows need a remote source, and how far each has got."""

from collections.abc import Collection, Sequence

import polars as pl

from etazh.dispatch.chain import Chain, Gap
from etazh.model.frames import column_of, is_stated
from etazh.model.sources import MAP
from etazh.store.answers import has_answers, load_failures, load_heard
from etazh.store.durable import Database
from etazh.store.source_state import load_states

_STATES = pl.Schema(dict.fromkeys(("key", "remote", "failure"), pl.String()))


def _flagged(local: pl.DataFrame, merged: pl.DataFrame) -> pl.DataFrame:
    """Each row with what is known of it apart from the remote sources."""
    located = is_stated(local, "lat") | (merged["point_source"] == "correction")
    has_floors = is_stated(local, "floors") | (merged["floors_source"] == "correction")
    return local.select(
        "key",
        "address",
        "query",
        located=located.fill_null(False),
        has_floors=has_floors.fill_null(False),
        ambiguous=pl.col(column_of(MAP, "status")).eq_missing("ambiguous"),
    ).with_columns(
        gap=pl.col("key").is_not_null() & pl.col("query").is_not_null() & ~(pl.col("located") & pl.col("has_floors"))
    )


def _gaps(flagged: pl.DataFrame) -> dict[str, Gap]:
    # Where spellings of one address fared differently, the one that lacks most speaks for all.
    rows = flagged.filter("gap").drop("gap").sort("located", "has_floors", maintain_order=True)
    return {row[0]: Gap._make(row) for row in rows.unique("key", keep="first", maintain_order=True).iter_rows()}


def find_gaps(local: pl.DataFrame, merged: pl.DataFrame) -> dict[str, Gap]:
    """The distinct addresses that lack a building or floors, by key. Those without a building come first."""
    return _gaps(_flagged(local, merged))


def remote_states(
    database: Database, sources: Collection[str], merge_order: Sequence[str], local: pl.DataFrame, merged: pl.DataFrame
) -> pl.DataFrame:
    """For each row, `remote` (null where no source is needed, else pending, done or failed) and its `failure`."""
    if not sources and not has_answers(database):
        return _STATES.to_frame().drop("key").clear(local.height)
    states = load_states(database)
    chain = Chain.of(sources, merge_order, floorless="2gis" in states and states["2gis"].floorless)
    refusals = {source: state.message for source, state in states.items() if state.trouble == "refused"}
    heard, failures = load_heard(database, local["key"]), load_failures(database, local["key"])

    def progress(gap: Gap) -> tuple[str, str | None, str | None]:
        due = [source for source, _ in chain.steps(gap, heard.get(gap.key, {}))]
        if not due:
            return gap.key, "done" if gap.key in heard else None, None
        if not all(source in refusals or (gap.key, source) in failures for source in due):
            return gap.key, "pending", None
        reasons = (f"{source} failed: {failures.get((gap.key, source)) or refusals.get(source)}" for source in due)
        return gap.key, "failed", "; ".join(reasons)

    flagged = _flagged(local, merged)
    known = pl.DataFrame(list(map(progress, _gaps(flagged).values())), _STATES, orient="row")
    rows = flagged.join(known, on="key", how="left", maintain_order="left")
    return rows.select(pl.when("gap").then(pl.col("remote", "failure")))
