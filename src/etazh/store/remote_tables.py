"""Tables of the remote stage. Times are seconds since the epoch, by the database's clock."""

from enum import StrEnum
from typing import Any

import sqlalchemy as sa

from etazh.model.fields import ANSWER_FIELDS
from etazh.store.schema import columns_of, metadata


class BatchState(StrEnum):
    QUEUED = "queued"
    WORKING = "working"
    LOST = "lost"  # its lease ran out
    ENDED = "ended"


def _id() -> sa.Column[int]:
    return sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True)


def _count(name: str) -> sa.Column[int]:
    return sa.Column(name, sa.BigInteger, nullable=False, default=0)


def _moment(name: str) -> sa.Column[Any]:
    return sa.Column(name, sa.Double, nullable=False, default=0)


# What each source said of each key, "not found" included.
answers = sa.Table(
    "remote_answers",
    metadata,
    sa.Column("key", sa.Text, primary_key=True),
    sa.Column("source", sa.Text, primary_key=True),
    *columns_of(ANSWER_FIELDS.values(), required="status"),
    sa.Column("via", sa.Text),  # the geocoder whose point was looked around
    sa.Column("stale", sa.Boolean, nullable=False, default=False),  # still used, but to be asked again
    _moment("answered_at"),
    sa.Index("remote_answers_by_time", "answered_at"),
)

# Questions that used up their attempts. The next run asks them again.
failures = sa.Table(
    "remote_failures",
    metadata,
    sa.Column("key", sa.Text, primary_key=True),
    sa.Column("source", sa.Text, primary_key=True),
    sa.Column("error", sa.Text, nullable=False),
)

# A source's limits and health, shared by everything that asks it.
sources = sa.Table(
    "remote_sources",
    metadata,
    sa.Column("source", sa.Text, primary_key=True),
    sa.Column("limits", sa.JSON),  # as the latest run set them
    _moment("next_slot"),
    _moment("paused_until"),
    sa.Column("trouble", sa.Text),  # a Trouble; null while all is well
    sa.Column("trouble_since", sa.Double),
    sa.Column("message", sa.Text),
    _count("day"),  # 20270102
    _count("month"),  # 202701
    _count("used_day"),
    _count("used_month"),
    _count("used_total"),
    _count("bytes_day"),
    _count("buildings_seen"),
    _count("floors_seen"),
)

runs = sa.Table(
    "runs",
    metadata,
    _id(),
    sa.Column("lane", sa.Text, nullable=False),
    sa.Column("list", sa.Text, nullable=False),
    sa.Column("holder", sa.Text, nullable=False),  # user, host and process
    sa.Column("cluster", sa.Boolean, nullable=False),
    _moment("started_at"),
    _moment("seen_at"),
    sa.Column("stop_at", sa.Double),  # no request for this run may outlast it
    sa.Column("stopping", sa.Boolean, nullable=False, default=False),  # no further batch may start
    sa.Column("ended_at", sa.Double),
    sa.Column("outcome", sa.Text),  # a RunOutcome
    sa.Column("message", sa.Text),
    sqlite_autoincrement=True,
)

# A run's work for one source.
queues = sa.Table(
    "remote_queues",
    metadata,
    sa.Column("run", sa.BigInteger, primary_key=True),
    sa.Column("source", sa.Text, primary_key=True),
    _count("rows_waiting"),
    _count("rows_done"),
    _count("rows_failed"),
    _count("requests_waiting"),
    _count("batches_waiting"),
    _count("batches_done"),
    _count("batches_failed"),
    sa.Column("rows_per_second", sa.Double),
    sa.Column("pace", sa.Text),  # a Pace
    sa.Column("errors", sa.JSON),  # count by kind
    sa.Column("last_error", sa.Text),
    _moment("served_at"),  # these two let lanes take turns at a source's connections
    _moment("denied_at"),
)

# Batches that were handed out. The run removes each once it has taken note of its end.
batches = sa.Table(
    "remote_batches",
    metadata,
    _id(),
    sa.Column("run", sa.BigInteger, nullable=False),
    sa.Column("source", sa.Text, nullable=False),
    sa.Column("questions", sa.JSON, nullable=False),
    sa.Column("state", sa.Text, nullable=False),  # a BatchState
    sa.Column("token", sa.Text),  # of the present claim
    _moment("lease_until"),
    _count("deaths"),
    sa.Column("report", sa.JSON),
    sqlite_autoincrement=True,
)

workers = sa.Table(
    "remote_workers",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("state", sa.Text, nullable=False),  # ready | stopping | stalled
    _count("threads"),
    _count("busy"),
    _count("restarts"),
    _moment("started_at"),
    _moment("seen_at"),
    sa.Column("clock_skew", sa.Double),  # the worker's clock less the database's
)

# The median of a spell of replies: a row a minute from a run, a row a round from a probe.
reply_times = sa.Table(
    "reply_times",
    metadata,
    _id(),
    sa.Column("source", sa.Text, nullable=False),
    sa.Column("origin", sa.Text, nullable=False),  # run | probe
    _moment("at"),
    _count("replies"),
    sa.Column("median_seconds", sa.Double, nullable=False),
    sa.Index("reply_times_by_source", "source", "at"),
)

# The rounds that each source's latest probe has sent.
probes = sa.Table(
    "probes",
    metadata,
    sa.Column("source", sa.Text, primary_key=True),
    _moment("started_at"),
    sa.Column("every", sa.Double, nullable=False),
    _count("rounds"),
    sa.Column("done", sa.JSON, nullable=False),
)
