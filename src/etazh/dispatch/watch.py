"""Telling the user of a source's trouble, and deciding when a run goes on without it."""

import math
from collections.abc import Mapping

from etazh.dispatch.backlog import Backlog
from etazh.reporting import Reporter
from etazh.settings.durations import format_duration
from etazh.store.source_state import FLOORS_TRIAL, SourceState

WORTH_TELLING = 5  # seconds of pause


class Watch:
    def __init__(self, backlog: Backlog, patience: float, reporter: Reporter) -> None:
        self._backlog, self._patience, self._reporter = backlog, patience, reporter
        self._told: dict[str, str | None] = {}

    def look(self, states: Mapping[str, SourceState], seconds_left: float) -> None:
        backlog = self._backlog
        if "2gis" in backlog.waiting and states["2gis"].floorless and not backlog.chain.floorless:
            self._reporter.warn(floorless_message())
            backlog.drop_floors_only()
        for source, waiting in backlog.waiting.items():
            if source in backlog.shelved:
                continue
            state = states[source]
            if waiting and (reason := self._reason_to_shelve(source, state, seconds_left)):
                self._reporter.warn(f"{source} is stopped for this run: {reason}")
                backlog.shelve(source)
            elif state.trouble == "down" or (state.trouble == "throttled" and state.pause >= WORTH_TELLING):
                if self._told.get(source) != state.trouble:
                    plan = (
                        "paused and probed" if state.trouble == "down" else f"paused for {format_duration(state.pause)}"
                    )
                    self._reporter.warn(f"{source} is {plan}: {state.message}")
                self._told[source] = state.trouble
            elif state.trouble is None and self._told.pop(source, None):
                self._reporter.say(f"{source} is answering again")

    def _reason_to_shelve(self, source: str, state: SourceState, seconds_left: float) -> str | None:
        if state.trouble == "refused":
            return state.message
        if state.trouble == "spent":
            return f"{state.message}; its rows stay pending until the budget is raised or renews"
        if not state.pause or state.trouble_since is None:
            return None
        lasts = state.paused_until - state.trouble_since
        # A run with a deadline can afford to wait, unless another geocoder could take the rows meanwhile.
        may_wait = math.isfinite(seconds_left) and source not in self._backlog.chain.geocoders[:-1]
        if (lasts > self._patience and not may_wait) or (state.trouble == "throttled" and state.pause > seconds_left):
            return f"no answer is to be had for {format_duration(lasts)} ({state.message}); its rows stay pending"
        return None


def floorless_message() -> str:
    return (
        f"2gis gave no floors for its first {FLOORS_TRIAL} buildings: floors are a paid extra that this key seems to "
        "lack. It is not asked about rows that lack only floors; once the key has them, use --refresh 2gis"
    )
