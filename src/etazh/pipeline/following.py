"""Keeping the stored results abreast of the answers that come in during a remote stage."""

import contextlib
import time
from collections.abc import Iterator

import sqlalchemy as sa

from etazh.pipeline.results import refresh
from etazh.store.answers import answered_since
from etazh.store.durable import DatabaseLost, read_clock, statements
from etazh.store.lists import all_lists
from etazh.store.results import changing_results
from etazh.threads import repeating

EVERY_SECONDS = 2
SHARE_OF_TIME = 0.05  # that refreshing may take, since it holds up the commits of answers on SQLite
COMMIT_SECONDS = 20  # an answer may be committed this long after the time that it bears


class AnswerFollower:
    def __init__(self, engine: sa.Engine) -> None:
        self._engine = engine
        self._since = statements(read_clock)(engine)
        self._seen: set[tuple[str, float]] = set()
        self._not_before = 0.0

    @contextlib.contextmanager
    def following(self) -> Iterator[None]:
        with repeating(self._refresh_when_due, EVERY_SECONDS, "results", join=False):
            yield

    def _refresh_when_due(self) -> None:
        if (started := time.monotonic()) >= self._not_before:
            with contextlib.suppress(DatabaseLost):  # the run reports that itself
                self.refresh()
            self._not_before = started + (time.monotonic() - started) / SHARE_OF_TIME

    def refresh(self, leaving_out: str | None = None) -> None:
        """Add the new answers to every list that has their keys, but for the list with the token `leaving_out`."""
        recent = answered_since(self._engine, self._since)
        if keys := {key for key, _ in recent - self._seen}:
            changing_results(
                self._engine,
                lambda connection: refresh(
                    connection, keys, [one for one in all_lists(connection) if one.token != leaving_out]
                ),
            )
            self._since, self._seen = max(self._since, max(at for _, at in recent) - COMMIT_SECONDS), recent
