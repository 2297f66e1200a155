"""A stored list in memory, with the decisions in force and the queue of rows that still need one."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import polars as pl
import sqlalchemy as sa

from etazh.merge import merge
from etazh.messages import ENGLISH
from etazh.messages.notes import worded
from etazh.pipeline.results import decision_answers, merged
from etazh.settings import Settings
from etazh.store.answers import load_answers
from etazh.store.decisions import Decision, decisions_in_force
from etazh.store.lists import StoredList
from etazh.store.results import load_parts

DOUBTFUL = (pl.col("status").is_in(["probable", "ambiguous"]) | pl.col("conflict")) & ~pl.col("decided")
_IDENTITY = ("position", "id", "address", "key")


@dataclass(frozen=True)
class Listing:
    stored: StoredList
    local: pl.DataFrame  # columns.LOCAL, `id`, and `position` from 1
    answers: pl.DataFrame  # the remote sources'
    decisions: Mapping[str, Decision]
    rows: pl.DataFrame  # position, id, address, key, the result less `updated_at`, conflict, decided

    @cached_property
    def queue(self) -> pl.Series:
        """The positions to review. Rows that spell one address share a decision, so the first stands for all."""
        doubtful = self.rows.select("position", "key", "status", "conflict", "decided").filter(DOUBTFUL)
        return doubtful.unique("key", keep="first", maintain_order=True)["position"]

    def under(self, decisions: Mapping[str, Decision], settings: Settings) -> "Listing":
        """The list under other decisions. Only the rows that they touch are merged again."""
        keys = [key for key in {*decisions, *self.decisions} if decisions.get(key) != self.decisions.get(key)]
        touched = self.local["key"].is_in(keys).fill_null(False)
        if not touched.any():
            return replace(self, decisions=decisions)
        local = self.local.filter(touched)
        own = decision_answers(decisions[key] for key in keys if key in decisions)
        answers = pl.concat([self.answers.filter(pl.col("key").is_in(keys)), own])
        result = merge(local, answers, settings.merge_order).with_columns(self.rows["remote"].filter(touched))
        result = result.with_columns(note=worded(result["note"], ENGLISH))
        rows = pl.concat([self.rows.filter(~touched), _rows(local, result, decisions)]).sort("position")
        return replace(self, decisions=decisions, rows=rows)


def load_listing(engine: sa.Engine, settings: Settings, stored: StoredList) -> Listing:
    local = load_parts(engine, stored.name, "local")[1]["local"].with_row_index("position", 1)
    answers, decisions = load_answers(engine), decisions_in_force(engine)
    result = merged(engine, settings, local, pl.concat([answers, decision_answers(decisions.values())]))
    return Listing(stored, local, answers, decisions, _rows(local, result, decisions))


def _rows(local: pl.DataFrame, result: pl.DataFrame, decided: Iterable[str]) -> pl.DataFrame:
    rows = local.select(_IDENTITY).hstack(result)
    return rows.with_columns(decided=pl.col("key").is_in(list(decided)).fill_null(False))


def maps_at_hand(stored: StoredList) -> list[Path]:
    """Those of a list's maps that this machine has."""
    return [path for path in map(Path, stored.about["maps"]) if path.is_file()]
