"""A stored list in memory, and the queue of its rows that need a decision."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import polars as pl
import sqlalchemy as sa

from etazh.model.status import Status
from etazh.store.durable import reading
from etazh.store.keys import own_keys
from etazh.store.lists import StoredList, as_it_is_now
from etazh.store.results import ListPart, load_part

# Typed floors do not say which building it is, so they leave a row in doubt.
DOUBTFUL = pl.col("status").is_in([Status.PROBABLE, Status.AMBIGUOUS]) | pl.col("conflict")


@dataclass(frozen=True)
class Listing:
    stored: StoredList
    local: pl.DataFrame  # the local stage's answers, with `id`
    rows: pl.DataFrame  # `position` from 1, `key`, and STORED_RESULT, whose notes are encoded

    @cached_property
    def queue(self) -> pl.Series:
        """The positions to review. Rows that spell one address share a decision, so the first stands for all."""
        rows = self.rows.lazy().filter(DOUBTFUL).filter(own_keys(pl.col("key")).is_first_distinct())
        return rows.select("position").collect().to_series()


def load_listing(engine: sa.Engine, stored: StoredList, earlier: Listing | None = None) -> Listing:
    """The list as it is now. Whatever has not changed since `earlier` is not read again."""
    return reading(engine, lambda connection: read_listing(connection, stored, earlier))


def read_listing(connection: sa.Connection, stored: StoredList, earlier: Listing | None = None) -> Listing:
    stored = as_it_is_now(connection, stored)
    if earlier is None or earlier.stored.about["run"] != stored.about["run"]:
        local = load_part(connection, stored.id, ListPart.LOCAL)
    elif earlier.stored.revision == stored.revision:
        return earlier if earlier.stored == stored else Listing(stored, earlier.local, earlier.rows)
    else:
        local = earlier.local
    result = load_part(connection, stored.id, ListPart.RESULT)
    return Listing(stored, local, result.with_columns(local["key"]).with_row_index("position", 1))


def maps_at_hand(stored: StoredList) -> list[Path]:
    """Those of a list's maps that this machine has."""
    return [path for path in map(Path, stored.about["maps"]) if path.is_file()]
