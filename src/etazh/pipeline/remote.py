"""The remote stage of a run, from the forecast to the last batch."""

from collections.abc import Collection, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass

import httpx
import sqlalchemy as sa

from etazh.dispatch.backlog import Backlog
from etazh.dispatch.chain import Chain, Gap
from etazh.dispatch.dispatcher import Dispatcher
from etazh.dispatch.executors import Executor, local_threads
from etazh.dispatch.survey import Buildings
from etazh.dispatch.watch import floorless_message
from etazh.dispatch.worker import BatchWorker
from etazh.lanes.locks import Run
from etazh.lanes.stopping import Stop
from etazh.reporting import Reporter
from etazh.schedule.forecast import Forecast, count_rows, limits_in_lane, requests_for, threads_at_hand, usual_reply
from etazh.schedule.nights import announce_nights
from etazh.settings import Settings
from etazh.settings.lanes import Lane
from etazh.sources.remote.limits import Limits, check_policy, least, limits_of
from etazh.store.answers import Heard, clear_failures, load_failures, load_heard, mark_stale
from etazh.store.source_state import load_states, reopen


@dataclass(frozen=True)
class Terms:
    """The conditions under which a run asks."""

    run: Run
    lane: Lane
    stop: Stop
    refresh: Collection[str] = ()
    reserve: float = 0  # seconds before the deadline that writing the result needs
    transport: httpx.BaseTransport | None = None


def run_remote(
    engine: sa.Engine,
    settings: Settings,
    gaps: Mapping[str, Gap],
    atlas: Buildings | None,
    reporter: Reporter,
    terms: Terms,
) -> str | None:
    """Ask the sources about `gaps` and store their answers. Returns what stopped it early, if anything did."""
    recurring = terms.lane.window is not None or bool(terms.lane.lists)
    limits = {name: limits_of(name, source, recurring=recurring) for name, source in settings.sources.enabled.items()}
    states, heard, failures = load_states(engine), load_heard(engine, list(gaps)), load_failures(engine, list(gaps))
    floorless = "2gis" in limits and "2gis" in states and states["2gis"].floorless and "2gis" not in terms.refresh
    chain = Chain.of(settings.sources.enabled, settings.merge_order, floorless=floorless)
    stale = {source: _go_stale(source, chain, gaps, heard, failures) for source in terms.refresh}

    forecasts = _forecast(engine, settings, count_rows(chain, gaps, heard), limits, terms)
    for forecast in forecasts:
        source = settings.sources.enabled[forecast.source]
        check_policy(forecast.source, source, settings.contact, requests=forecast.at_most, cluster=terms.run.cluster)
    for name, keys in stale.items():
        mark_stale(engine, name, keys)
    clear_failures(engine, [key for key, _ in failures if key in gaps])
    for name, limit in limits.items():
        reopen(engine, name, limit)
    if floorless and any(gap.located for gap in gaps.values()):
        reporter.say(floorless_message())
    _announce(engine, forecasts, limits, reporter)
    announce_nights(engine, settings, forecasts, terms.lane, terms.stop, terms.reserve, reporter)

    backlog = Backlog(engine, chain, gaps, atlas)
    backlog.plan(list(gaps), heard)
    backlog.catch_up(flush=True)
    if not backlog.open:
        return None
    with (
        _executor(engine, settings, reporter, terms) as executor,
        reporter.task("Asking remote sources", len(backlog.open)) as advance,
    ):
        loop = Dispatcher(
            engine,
            settings.remote,
            terms.run.id,
            backlog,
            executor,
            limits,
            terms.lane.connections,
            terms.stop,
            reporter,
        )
        cause = loop.turn(terms.reserve, advance)
    for name, tally in loop.tallies.items():
        if failed := tally.counts["rows_failed"]:
            reporter.warn(f"{name}: {failed:,} addresses failed, and the next run asks again: {tally.last_error}")
    return cause


def _go_stale(
    source: str,
    chain: Chain,
    gaps: Mapping[str, Gap],
    heard: dict[str, dict[str, Heard]],
    failures: Collection[tuple[str, str]],
) -> list[str]:
    """Mark in `heard` the answers that a refresh replaces. One that was cut short is carried on, not begun anew."""
    keys = [key for key in gaps if source in heard.get(key, {})]
    for key in keys:
        unfinished = heard[key][source].stale and (key, source) not in failures
        if unfinished and source in dict(chain.steps(gaps[key], heard[key])):
            return []
    for key in keys:
        heard[key][source] = heard[key][source]._replace(stale=True)
    return keys


def _forecast(
    engine: sa.Engine,
    settings: Settings,
    rows: Mapping[str, tuple[int, int]],
    limits: Mapping[str, Limits],
    terms: Terms,
) -> list[Forecast]:
    remote, forecasts = settings.remote, []
    threads = threads_at_hand(engine, settings, terms.run.cluster)
    for name, counts in rows.items():
        certain, at_most = (requests_for(name, count, remote.batch_size) for count in counts)
        in_lane = limits_in_lane(limits[name], terms.lane)
        forecasts.append(Forecast(name, certain, at_most, usual_reply(engine, name), in_lane, threads))
    return forecasts


def _announce(engine: sa.Engine, forecasts: list[Forecast], limits: Mapping[str, Limits], reporter: Reporter) -> None:
    states = load_states(engine)
    for forecast in forecasts:
        reporter.say(str(forecast))
        used = states[forecast.source].used
        left = least(*(most - used[period] for period, most in limits[forecast.source].budgets.items()))
        if left is not None and left < forecast.at_most:
            reporter.warn(f"{forecast.source}: the budget has room for only {max(left, 0):,} more requests")


def _executor(
    engine: sa.Engine, settings: Settings, reporter: Reporter, terms: Terms
) -> AbstractContextManager[Executor]:
    if not terms.run.cluster:
        return local_threads(BatchWorker(engine, settings, terms.transport), settings.remote.threads)
    from etazh.dispatch.cluster.executor import cluster_executor

    return cluster_executor(engine, settings, terms.run.lane, reporter)
