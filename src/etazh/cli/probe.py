"""etazh probe."""

import sys
import time
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Annotated

import typer

from etazh.cli.options import Config, Lang, settings_from
from etazh.cli.terminal import language, reporter, tell
from etazh.errors import BadInput
from etazh.lanes.stopping import obeying_signals
from etazh.messages import Message
from etazh.model.sources import SERVICES

if TYPE_CHECKING:
    from etazh.settings import Settings

BAR_WIDTH = 50


def probe(
    source: Annotated[str | None, typer.Argument(help=f"One of {', '.join(SERVICES)}, if several are set up.")] = None,
    report: Annotated[bool, typer.Option("--report", help="Send nothing; draw and advise from what is known.")] = False,
    requests: Annotated[int | None, typer.Option(min=1, max=1000, help="Requests in a round. [default: 10]")] = None,
    every: Annotated[str | None, typer.Option(metavar="30m", help="Time between rounds.")] = None,
    length: Annotated[str | None, typer.Option("--for", metavar="24h", help="How long to keep it up.")] = None,
    name: Annotated[str | None, typer.Option("--name", metavar="NAME", help="Advise for this list, not all.")] = None,
    waiting: Annotated[int | None, typer.Option(min=0, max=10**9, help="Advise for so many requests.")] = None,
    lane: Annotated[str, typer.Option(metavar="NAME", help="Advise within this lane's limits.")] = "default",
    config: Config = None,
    lang: Lang = None,
) -> None:
    """Time a source's replies round the clock, and recommend a window for the work that is waiting."""
    from etazh.lanes.windows import lane_of, local_time
    from etazh.pipeline.remote import requests_waiting
    from etazh.schedule.forecast import limits_in_lane, threads_at_hand
    from etazh.schedule.hours import reply_by_hour
    from etazh.schedule.planner import advise
    from etazh.schedule.probe import Probe
    from etazh.sources.remote.limits import limits_of
    from etazh.store.database import open_store
    from etazh.store.lists import find_list

    settings = _with_flags(settings_from(config), requests, every, length)
    sources, terms = _choose_sources(settings, source, several=report), lane_of(settings, lane)
    zone, engine = local_time(time.time(), settings).tzname(), open_store(settings)
    if name:
        find_list(engine, name)  # a wrong name is better refused now than in a day
    if not report:
        with obeying_signals(language) as stop:
            Probe(engine, settings, sources[0], reporter()).run(stop)
    work = requests_waiting(engine, settings, name) if waiting is None else dict.fromkeys(sources, waiting)
    for each in sources:
        if not (replies := reply_by_hour(engine, settings, each, time.time())):
            tell(Message("schedule.nothing_timed", source=each))
            continue
        limits = limits_in_lane(limits_of(each, settings.sources.enabled[each], recurring=True), terms)
        threads, count = threads_at_hand(engine, settings, terms.cluster), work.get(each, 0)
        advice = advise(replies, count, limits, threads, settings.probe.spare)
        print(language().text("schedule.chart", source=each, zone=zone), *chart(replies), sep="\n")
        tell(*advice.sentences())
        if len(replies) < 24:
            tell(Message("schedule.few_hours", hours=len(replies)))


def _with_flags(settings: "Settings", requests: int | None, every: str | None, length: str | None) -> "Settings":
    from etazh.settings.durations import duration_flag

    changes: dict[str, float] = {"requests": requests} if requests else {}
    for key, flag, text in (("every", "--every", every), ("length", "--for", length)):
        if text is not None:
            changes[key] = duration_flag(flag, text)
    return settings.model_copy(update={"probe": settings.probe.model_copy(update=changes)})


def _choose_sources(settings: "Settings", source: str | None, *, several: bool) -> list[str]:
    names = list(settings.sources.enabled)
    if not names:
        raise BadInput("schedule.no_source")
    if source is None and (several or len(names) == 1):
        return names
    if source is None or source.lower() not in names:
        raise BadInput("schedule.name_a_source", sources=names)
    return [source.lower()]


def chart(replies: Mapping[int, float]) -> Iterator[str]:
    block = "█" if (sys.stdout.encoding or "").lower().startswith("utf") else "#"
    slowest = max(*replies.values(), 0.001)
    for hour in range(24):
        if (reply := replies.get(hour)) is None:
            yield f"  {hour:02}:00 {'-':>7}"
        else:
            bar = block * max(1, round(BAR_WIDTH * reply / slowest))
            yield "  " + language().text("schedule.chart_row", hour=hour, milliseconds=reply * 1000, bar=bar)
