"""The remote stage of a run, from the forecast to the last batch, and the requests that stored lists still need."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import httpx
import sqlalchemy as sa

from etazh.dispatch.backlog import Backlog, Buildings
from etazh.dispatch.chain import Chain, Gap
from etazh.dispatch.dispatcher import Dispatcher, Executor
from etazh.dispatch.gaps import find_gaps
from etazh.dispatch.worker import BatchWorker, LocalExecutor
from etazh.lanes.locks import LaneRun
from etazh.lanes.stopping import Stop
from etazh.lanes.windows import local_time
from etazh.messages import Message
from etazh.reporting import Reporter
from etazh.review.listing import load_listing
from etazh.schedule.forecast import Forecast, count_requests, limits_in_lane, threads_at_hand
from etazh.schedule.hours import reply_by_hour, second_of_day
from etazh.schedule.planner import Planner, fit_to_window
from etazh.settings import Settings
from etazh.settings.lanes import Lane
from etazh.sources.remote.limits import Limits, check_policy, least, limits_of
from etazh.store.answers import AnswerSummary, clear_failures, load_answer_summaries, load_failures, mark_stale
from etazh.store.lists import all_lists, find_list
from etazh.store.reply_times import usual_reply_seconds
from etazh.store.source_state import FLOORS_TRIAL, load_states, reopen


@dataclass(frozen=True)
class RemoteStage:
    engine: sa.Engine
    settings: Settings
    reporter: Reporter
    run: LaneRun
    lane: Lane
    stop: Stop
    refresh: Collection[str] = ()  # sources to ask again
    reserve: float = 0  # seconds before the deadline that writing the result needs
    transport: httpx.BaseTransport | None = None

    def ask(self, gaps: Mapping[str, Gap], atlas: Buildings | None) -> Message | None:
        """Ask the sources about `gaps` and store their answers. Returns what stopped it early, if anything did."""
        engine, settings, sources = self.engine, self.settings, self.settings.sources.enabled
        recurring = self.lane.window is not None or bool(self.lane.lists)
        limits = {name: limits_of(name, source, recurring=recurring) for name, source in sources.items()}
        states = {name: state for name, state in load_states(engine).items() if name not in self.refresh}
        chain = Chain.of(sources, settings.merge_order, states)
        summaries, failures = load_answer_summaries(engine, list(gaps)), load_failures(engine, list(gaps))
        stale = {name: _mark_for_refresh(name, chain, gaps, summaries, failures) for name in self.refresh}

        forecasts = self._forecast(chain, gaps, summaries, limits)
        for forecast in forecasts:
            name, requests = forecast.source, forecast.requests.at_most
            check_policy(name, sources[name], settings.contact, requests=requests, cluster=self.run.cluster)
        for name, keys in stale.items():
            mark_stale(engine, name, keys)
        clear_failures(engine, [key for key, _ in failures])
        for name, own in limits.items():
            reopen(engine, name, own)
        for name in chain.floorless if any(gap.located for gap in gaps.values()) else ():
            self.reporter.say(Message("dispatch.floorless", source=name, buildings=FLOORS_TRIAL))
        self._announce_requests(forecasts)
        self._announce_nights([forecast for forecast in forecasts if forecast.requests.certain])

        backlog = Backlog(engine, chain, gaps, atlas)
        backlog.plan(list(gaps), summaries)
        backlog.catch_up(flush=True)
        if not backlog.open:
            return None
        executor, connections = self._executor(limits), self.lane.connections
        return Dispatcher(
            engine, settings.remote, self.run.id, backlog, executor, limits, connections, self.stop, self.reporter
        ).run(self.reserve)

    @property
    def _now(self) -> float:
        return self.stop.began + self.stop.elapsed

    def _forecast(
        self,
        chain: Chain,
        gaps: Mapping[str, Gap],
        summaries: dict[str, dict[str, AnswerSummary]],
        limits: Mapping[str, Limits],
    ) -> list[Forecast]:
        threads = threads_at_hand(self.engine, self.settings, self.run.cluster)
        return [
            Forecast(
                name,
                requests,
                limits_in_lane(limits[name], self.lane),
                threads,
                usual_reply_seconds(self.engine, name),
                reply_by_hour(self.engine, self.settings, name, self._now),
            )
            for name, requests in count_requests(chain, gaps, summaries, self.settings.remote.batch_size).items()
        ]

    def _announce_requests(self, forecasts: Sequence[Forecast]) -> None:
        states = load_states(self.engine)
        for forecast in forecasts:
            self.reporter.say(forecast.description)
            used = states[forecast.source].used
            left = least(*(most - used[period] for period, most in forecast.limits.budgets.items()))
            if left is not None and left < forecast.requests.at_most:
                self.reporter.warn(Message("schedule.budget_short", source=forecast.source, requests=max(left, 0)))

    def _announce_nights(self, due: Sequence[Forecast]) -> None:
        if not due or not math.isfinite(self.stop.seconds_left):
            return
        start, available = second_of_day(local_time(self._now, self.settings)), self.stop.seconds_left - self.reserve
        fit = fit_to_window(Planner(due), self.lane, start, max(available, 1), self.stop.elapsed + self.reserve)
        tight = fit.nights > 1 or fit.needed > self.settings.probe.warn_above * fit.available
        (self.reporter.warn if tight else self.reporter.say)(fit.description)

    def _executor(self, limits: Mapping[str, Limits]) -> Executor:
        if self.run.cluster:
            from etazh.dispatch.cluster.executor import ClusterExecutor

            return ClusterExecutor(self.engine, self.settings, self.run.lane, self.reporter)
        worker = BatchWorker(self.engine, self.settings, limits, self.transport)
        return LocalExecutor(worker, self.settings.remote.threads)


def _mark_for_refresh(
    source: str,
    chain: Chain,
    gaps: Mapping[str, Gap],
    summaries: dict[str, dict[str, AnswerSummary]],
    failures: Collection[tuple[str, str]],
) -> list[str]:
    """Mark in `summaries` the answers that a refresh replaces. One that was cut short is carried on, not restarted."""
    keys = [key for key in gaps if source in summaries.get(key, {})]
    for key in keys:
        unfinished = summaries[key][source].stale and (key, source) not in failures
        if unfinished and source in dict(chain.steps(gaps[key], summaries[key])):
            return []
    for key in keys:
        summaries[key][source] = summaries[key][source]._replace(stale=True)
    return keys


def requests_waiting(engine: sa.Engine, settings: Settings, name: str | None = None) -> dict[str, int]:
    """The most that each source may be asked, for one list or for all. An address in two lists counts once."""
    gaps: dict[str, Gap] = {}
    for stored in [find_list(engine, name)] if name else all_lists(engine):
        listing = load_listing(engine, stored)
        gaps |= find_gaps(listing.local, listing.rows)
    chain = Chain.of(settings.sources.enabled, settings.merge_order, load_states(engine))
    counts = count_requests(chain, gaps, load_answer_summaries(engine, list(gaps)), settings.remote.batch_size)
    return {source: requests.at_most for source, requests in counts.items()}
