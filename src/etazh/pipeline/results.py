"""From the local stage's answers to the stored result."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import polars as pl
import sqlalchemy as sa

from etazh.dispatch.gaps import remote_states
from etazh.merge import merge
from etazh.messages import ENGLISH
from etazh.messages.notes import joined, worded
from etazh.model.frames import KEYED_ANSWERS, RESULT
from etazh.model.sources import CHOSEN, CORRECTION
from etazh.model.status import Status
from etazh.pipeline.summary import summarise, summary_lines
from etazh.settings import Settings
from etazh.store.answers import load_answers
from etazh.store.decisions import Decision, decisions_in_force
from etazh.store.lists import find_list
from etazh.store.results import Change, Outdated, load_parts, save
from etazh.tables.options import PLAIN, WriteOptions
from etazh.tables.writing import check_output, write_result


@dataclass(frozen=True)
class Draft:
    """A list as a run has read and matched it."""

    name: str | None  # None for a frame that is not to be stored
    own: pl.DataFrame
    local: pl.DataFrame  # columns.LOCAL and the rows' `id`
    about: dict[str, Any]


@dataclass(frozen=True)
class Published:
    result: pl.DataFrame  # columns.RESULT, then `conflict`
    summary: dict[str, Any]
    revision: int


def decision_answers(decisions: Iterable[Decision]) -> pl.DataFrame:
    rows: list[dict[str, Any]] = []
    for decision in decisions:
        if decision.building is not None:
            rows.append(
                {**decision.building, "key": decision.key, "source": CHOSEN.name, "point_source": CORRECTION.name}
            )
        if decision.floors is not None:
            rows.append(
                {"key": decision.key, "source": CORRECTION.name, "status": Status.MATCHED, "floors": decision.floors}
            )
    return pl.DataFrame(rows, KEYED_ANSWERS)


def all_answers(engine: sa.Engine) -> pl.DataFrame:
    return pl.concat([load_answers(engine), decision_answers(decisions_in_force(engine).values())])


def merged(
    engine: sa.Engine, settings: Settings, local: pl.DataFrame, answers: pl.DataFrame | None = None
) -> pl.DataFrame:
    """The result as things stand, less `updated_at`. `answers` spares loading them again."""
    result = merge(local, all_answers(engine) if answers is None else answers, settings.merge_order)
    result = result.hstack(remote_states(engine, settings, local, result))
    # A source that failed has not said "not found".
    waiting = pl.col("remote").is_in(["pending", "failed"]) & (pl.col("status") == "not_found")
    result = result.with_columns(status=pl.when(waiting).then(pl.lit("pending")).otherwise("status"))
    if result["failure"].count():
        result = result.with_columns(note=joined("note", "failure"))
    return result.drop("failure").with_columns(note=worded(result["note"], ENGLISH))


def publish(
    engine: sa.Engine,
    settings: Settings,
    what: Draft | str,
    meanwhile: Callable[[Published], None] | None = None,
) -> Published:
    """Merge a run's draft, or the stored list of that name, with the answers so far, and store the rows that changed.

    `meanwhile` gets the result on another thread while it is being stored.
    """
    while True:
        try:
            return _publish(engine, settings, what, meanwhile)
        except Outdated:
            continue


def _publish(
    engine: sa.Engine, settings: Settings, what: Draft | str, meanwhile: Callable[[Published], None] | None
) -> Published:
    if isinstance(what, Draft):
        name, local, frames, about = what.name, what.local, {"own": what.own, "local": what.local}, what.about
        revision, stored = load_parts(engine, name, "state") if name else (0, {})
    else:
        revision, stored = load_parts(engine, what, "state", "local")
        name, local, frames, about = what, stored["local"], {}, None
    rows = _dated(merged(engine, settings, local).hstack(local.select("id", "address")), stored.get("state"))
    changed = rows if rows["changed"].all() else rows.filter("changed")
    needed = bool(name and (frames or changed.height))
    without_register = (about or find_list(engine, name).about).get("without_register", {})
    summary = summarise(rows) | {"without_register": without_register}
    published = Published(rows.select(*RESULT, "conflict"), summary, revision + needed)
    with ThreadPoolExecutor(1) as pool:
        aside = pool.submit(meanwhile, published) if meanwhile else None
        if name and needed:
            frames["state"] = rows.select("identity", "occurrence", "position", "digest", "updated_at")
            save(engine, Change(name, revision, frames, changed, rows.height, published.summary, about))
        if aside:
            aside.result()
    return published


def _dated(rows: pl.DataFrame, state: pl.DataFrame | None) -> pl.DataFrame:
    """A row is known by its id, else its address, and its occurrence. It keeps its date while its result stands."""
    now = pl.lit(datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"))
    rows = rows.with_columns(digest=rows.hash_rows(), identity=pl.coalesce("id", "address", pl.lit("")))
    first = pl.lit(0, pl.UInt32)
    repeats = rows["identity"].n_unique() < rows.height
    occurrence = pl.int_range(pl.len(), dtype=pl.UInt32).over("identity") if repeats else first
    rows = rows.with_row_index("position", 1).with_columns(occurrence=occurrence)
    if state is None:
        return rows.with_columns(updated_at=now, changed=True)
    rows = rows.join(
        state, on=["identity", "occurrence", "digest"], how="left", maintain_order="left", suffix="_before"
    )
    return rows.with_columns(
        pl.col("updated_at").fill_null(now), changed=pl.col("position").ne_missing(pl.col("position_before"))
    )


def write(own: pl.DataFrame, published: Published, out: Path, options: WriteOptions, list_file: str | None) -> None:
    result = published.result.select(RESULT.names())
    write_result(own, result, out, summary_lines(published.summary), options, list_file)


def export(
    engine: sa.Engine, settings: Settings, name: str | None, out: Path, options: WriteOptions = PLAIN
) -> Published:
    """Write a stored list's result, with every answer and decision so far."""
    stored = find_list(engine, name)
    check_output(out, [Path(file) for file in stored.about["inputs"]], overwrite=options.overwrite)
    while True:
        published = publish(engine, settings, stored.name)
        revision, parts = load_parts(engine, stored.name, "own")
        if revision == published.revision:
            write(parts["own"], published, out, options, Path(stored.name).name)
            return published
