"""From the local stage's answers to the stored result, and keeping that in step with answers and decisions."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import polars as pl
import sqlalchemy as sa

from etazh.dispatch.gaps import remote_states
from etazh.merge import merge
from etazh.messages import ENGLISH
from etazh.messages.notes import join_notes, word_notes
from etazh.model.columns import replace_rows
from etazh.model.fields import CHECKS, Group
from etazh.model.frames import RESULT
from etazh.model.status import RemoteState, Status
from etazh.pipeline.changes import COMPARED, earlier_rows
from etazh.pipeline.checks import compare_with_given
from etazh.pipeline.summary import summarise
from etazh.review.verdicts import decision_answers
from etazh.store.answers import load_answers
from etazh.store.decisions import load_histories
from etazh.store.durable import reading
from etazh.store.keys import own_key, own_keys
from etazh.store.lists import Setup, StoredList, all_lists, list_named
from etazh.store.results import (
    STORED_RESULT,
    ListPart,
    changing_results,
    load_part,
    record_run,
    save_changes,
    save_whole,
)

_CHECKS = [field.name for field in CHECKS]
_NOT_WRITTEN = [name for name in STORED_RESULT if name not in (*RESULT, *_CHECKS)]


@dataclass(frozen=True)
class Draft:
    """A list as a run has read and matched it."""

    name: str | None  # None for a frame that is not to be stored
    token: str
    setup: Setup
    about: dict[str, Any]
    own: pl.DataFrame
    local: pl.DataFrame  # with the rows' `id`
    chosen: pl.DataFrame


@dataclass(frozen=True)
class ListResult:
    result: pl.DataFrame  # STORED_RESULT, then the columns of the groups that were asked for
    summary: dict[str, Any]

    def table(self) -> pl.DataFrame:
        """The columns that a user gets, with the notes still encoded."""
        return self.result.drop(*_NOT_WRITTEN, *(() if self.summary.get("mismatches") else _CHECKS))


def merge_rows(
    connection: sa.Connection,
    token: str,
    setup: Setup,
    local: pl.DataFrame,
    chosen: pl.DataFrame,
    groups: Sequence[Group] = (),
) -> pl.DataFrame:
    """Rows of a list as all answers and decisions make them now: STORED_RESULT, and the groups' columns."""
    decisions = {key: history[-1] for key, history in load_histories(connection, token, local["key"]).items()}
    answers = pl.concat([load_answers(connection, local["key"]), decision_answers(decisions, chosen)])
    result = merge(local, answers, setup.merge_order, groups)
    result = result.hstack(remote_states(connection, setup.remote_sources, setup.merge_order, local, result))
    if result["remote"].count():
        # A source that failed has not said "not found".
        waiting = pl.col("remote").ne(RemoteState.DONE) & pl.col("status").eq(Status.NOT_FOUND)
        result = result.with_columns(
            status=pl.when(waiting).then(pl.lit(Status.PENDING)).otherwise("status"), note=join_notes("note", "failure")
        )
    decided = local["key"].is_in(list(decisions)).fill_null(False)
    result = result.with_columns(
        *local.select("id", "address"),
        *compare_with_given(local, result),
        updated_at=pl.lit(datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")),
        conflict=pl.col("conflict") & ~decided,
        decided=decided,
    )
    return result.select(*STORED_RESULT, pl.exclude(*STORED_RESULT, "failure"))


def _summary(result: pl.DataFrame, about: dict[str, Any]) -> dict[str, Any]:
    return summarise(result) | {"without_register": about.get("without_register", {})}


def _differs(rows: pl.DataFrame, earlier: pl.DataFrame, columns: Iterable[str]) -> pl.Series:
    return rows.select(pl.any_horizontal(pl.col(name).ne_missing(earlier[name]) for name in columns)).to_series()


def _keep_dates(rows: pl.DataFrame, earlier: pl.DataFrame) -> pl.DataFrame:
    """A row keeps its `updated_at` while its result stands. `earlier` has the same rows as they were."""
    changed = _differs(rows, earlier, [*COMPARED, "remote"])
    recoded = (rows["note"].ne_missing(earlier["note"]) & ~changed).arg_true()  # the same words may have other codes
    words, earlier_words = (word_notes(one["note"][recoded], ENGLISH) for one in (rows, earlier))
    changed = changed.scatter(recoded, words.ne_missing(earlier_words))
    return rows.with_columns(updated_at=pl.when(changed).then("updated_at").otherwise(earlier["updated_at"]))


def preview(engine: sa.Engine, draft: Draft, groups: Sequence[Group] = ()) -> ListResult:
    """The result of a draft, with nothing stored."""
    rows = reading(engine, lambda connection: _merged_draft(connection, draft, groups))
    return ListResult(rows, _summary(rows, draft.about))


def _merged_draft(connection: sa.Connection, draft: Draft, groups: Sequence[Group]) -> pl.DataFrame:
    return merge_rows(connection, draft.token, draft.setup, draft.local, draft.chosen, groups)


def publish(
    engine: sa.Engine,
    draft: Draft,
    groups: Sequence[Group] = (),
    ready: Callable[[ListResult], None] = lambda published: None,
) -> ListResult:
    """Merge a run's draft with the answers and decisions so far, and store it.

    `ready` gets the result just before it is stored.
    """
    name = draft.name
    if name is None:
        ready(published := preview(engine, draft, groups))
        return published

    def store(connection: sa.Connection) -> ListResult:
        rows = _merged_draft(connection, draft, groups)
        changed = pl.repeat(True, rows.height, eager=True)
        if stored := list_named(connection, name):
            earlier = load_part(connection, stored.id, ListPart.RESULT)
            rows = _keep_dates(rows, earlier_rows(rows, earlier))
            in_place = pl.concat([earlier, earlier.clear(max(rows.height - earlier.height, 0))]).head(rows.height)
            changed = _differs(rows, in_place, STORED_RESULT)
        ready(published := ListResult(rows, _summary(rows, draft.about)))
        parts = {ListPart.RESULT: rows.select(STORED_RESULT.names())}
        if stored and stored.about["run"] == draft.about["run"]:  # stored before its remote stage
            list_id = stored.id
        else:
            list_id = record_run(connection, name, draft.token, draft.setup, draft.about)
            parts |= {ListPart.OWN: draft.own, ListPart.LOCAL: draft.local, ListPart.CHOSEN: draft.chosen}
        save_whole(connection, list_id, parts, changed, published.summary)
        return published

    return changing_results(engine, store)


def _merge_again(
    connection: sa.Connection, stored: StoredList, result: pl.DataFrame, local: pl.DataFrame
) -> tuple[pl.DataFrame, pl.Series]:
    """The result with the rows of `local`, which has their `index`, merged anew; and which of its rows changed."""
    changed = pl.repeat(False, result.height, eager=True)
    if local.is_empty():
        return result, changed
    index, chosen = local["index"], load_part(connection, stored.id, ListPart.CHOSEN)
    earlier = result[index]
    rows = _keep_dates(merge_rows(connection, stored.token, stored.setup, local, chosen), earlier)
    differs = _differs(rows, earlier, STORED_RESULT)
    if not differs.any():
        return result, changed
    return replace_rows(result, index, rows), changed.scatter(index, differs)


def _local_rows(connection: sa.Connection, stored: StoredList, wanted: pl.Expr) -> pl.DataFrame:
    return load_part(connection, stored.id, ListPart.LOCAL, lambda local: local.with_row_index().filter(wanted))


def refresh(connection: sa.Connection, keys: Collection[str], lists: Iterable[StoredList] | None = None) -> None:
    """Bring the rows with these keys up to date, in `lists` or in all. For use inside `changing_results`."""
    wanted = own_keys(pl.col("key")).is_in([own_key(key) for key in keys])
    for stored in (all_lists(connection) if lists is None else lists) if keys else ():
        local = _local_rows(connection, stored, wanted)
        if not local.is_empty():
            # Saved even if no row changed, since the new revision tells readers that the decisions have.
            result, changed = _merge_again(connection, stored, load_part(connection, stored.id, ListPart.RESULT), local)
            save_changes(connection, stored.id, result, changed, _summary(result, stored.about))


def _present_result(connection: sa.Connection, stored: StoredList) -> tuple[pl.DataFrame, pl.Series]:
    """The stored result with the answers that a running or killed run has not yet added to it."""
    result = load_part(connection, stored.id, ListPart.RESULT)
    open_rows = (result["remote"].is_not_null() | result["decided"]).arg_true()
    if open_rows.is_empty():
        return result, pl.repeat(False, result.height, eager=True)
    local = _local_rows(connection, stored, pl.col("index").is_in(open_rows.implode()))
    return _merge_again(connection, stored, result, local)


def catch_up(connection: sa.Connection) -> None:
    """Store the answers that a killed run left out of the results. For use inside `changing_results`."""
    for stored in all_lists(connection):
        result, changed = _present_result(connection, stored)
        if changed.any():
            save_changes(connection, stored.id, result, changed, _summary(result, stored.about))


def load_result(connection: sa.Connection, stored: StoredList, groups: Sequence[Group] = ()) -> ListResult:
    """A stored list's result with every answer and decision so far. Nothing is written."""
    result, _ = _present_result(connection, stored)
    if groups:
        local, chosen = (load_part(connection, stored.id, part) for part in (ListPart.LOCAL, ListPart.CHOSEN))
        result = result.hstack(
            merge_rows(connection, stored.token, stored.setup, local, chosen, groups).drop(*STORED_RESULT)
        )
    return ListResult(result, _summary(result, stored.about))
