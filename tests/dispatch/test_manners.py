"""Rates, connections, budgets and the public servers' policies."""

import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import httpx
import pytest

from etazh.dispatch.health import LatencyBackoff
from etazh.errors import BadInput
from etazh.lanes.stopping import Stop
from etazh.settings import Settings, load_settings
from etazh.settings.remote import Budget, SourceSettings
from etazh.sources.remote.limits import Limits, check_policy, limits_of
from etazh.store import source_state
from etazh.store.database import open_store
from etazh.store.reply_times import load_reply_times
from tests.remote.services import Nominatim, busiest, town, within_rate
from tests.remote.stages import ask, floors_of, settings_for, unlocated

PUBLIC = {"nominatim": "https://nominatim.openstreetmap.org", "overpass": "https://overpass-api.de/api/interpreter"}


def test_no_source_is_on_by_default():
    assert load_settings().sources.enabled == {}


def test_limits_are_read_as_people_write_them():
    source = SourceSettings(url="http://127.0.0.1", rate="600/min", budget="300 000/month", timeout="2m30s")
    assert (source.rate, source.budget, source.timeout) == (10, Budget(300_000, "month"), 150)


@pytest.mark.parametrize(
    ("table", "complaint"),
    [
        ('[sources.2gis]\nkey = "secret"', "set a budget"),
        ('[sources.2gis]\nkey = " "\nbudget = 1', "ETAZH_SOURCES__2GIS__KEY"),
        ('[sources.nominatim]\nurl = "http://h"\nkey = "secret"', "takes no `key`"),
        ('[sources.nominatim]\nurl = "localhost:8080"', "write a URL"),
        ('[sources.nominatim]\nurl = "http://h"\nrate = "fast"', "write a rate"),
        ('[sources.nominatim]\nurl = "http://h"\nrate = "0/s"', "greater than 0"),
        ('[sources.nominatim]\nurl = "http://h"\nbudget = -1', "write a budget"),
        ('[sources.google]\nurl = "http://h"', "no such setting"),
        ('[lanes.night]\nwindow = "2-7"', "02:00-07:00"),
    ],
)
def test_bad_settings_name_the_fix(tmp_path, table, complaint):
    (tmp_path / "etazh.toml").write_text(table)
    with pytest.raises(BadInput, match=complaint) as raised:
        load_settings()
    assert "secret" not in str(raised.value)


def test_slots_are_never_closer_than_the_interval_whoever_takes_them(database):
    engines = [open_store(Settings()) for _ in range(4)]
    source_state.ensure_row(engines[0], "nominatim")
    with ThreadPoolExecutor(8) as pool:
        taken = list(
            pool.map(lambda engine: source_state.reserve(engine, "nominatim", 10, 0, {"day": 30}), engines * 10)
        )
    slots = sorted(slot for slot, _ in filter(None, taken))
    assert [round(slot - slots[0], 3) for slot in slots] == list(range(0, 300, 10))


def test_a_daily_budget_renews_and_a_total_one_does_not(database, monkeypatch):
    engine, granted = open_store(Settings()), []
    source_state.ensure_row(engine, "2gis")
    for day in (20270130, 20270131, 20270201, 20270202):
        monkeypatch.setattr(source_state, "_today", lambda day=day: day)
        budgets = {"day": 3, "month": 5, "total": 9}
        granted.append(sum(bool(source_state.reserve(engine, "2gis", 0, 0, budgets)) for _ in range(5)))
    assert granted == [3, 2, 3, 1]


def test_the_rate_holds_and_requests_say_who_is_asking(database):
    houses = town(45)
    with Nominatim(houses) as server:
        settings = settings_for(server, limits={"rate": "20/s"}, contact="ops@example.org")
        ask(settings, unlocated(houses))
    assert within_rate(server.requests, 20)
    assert {request.agent.split(" ")[1] for request in server.requests} == {"(ops@example.org)"}
    assert [(spell.origin, spell.replies) for spell in load_reply_times(open_store(settings), "nominatim")] == [
        ("run", 45)
    ]


def test_the_budget_is_kept_across_runs_and_leaves_rows_pending(database):
    houses = town(60)
    with Nominatim(houses) as server:
        first, second = (ask(settings_for(server, limits={"budget": 25}), unlocated(houses)) for _ in range(2))
        assert len(server.requests) == 25
        third = ask(settings_for(server, limits={"budget": 60}), unlocated(houses))
    assert first.states.count("pending") == second.states.count("pending") == 35
    assert "budget of 25 requests is spent" in first.said
    assert third.floors("nominatim") == floors_of(houses)


def in_two_lanes(settings, night, day):
    open_store(settings).dispose()
    with ThreadPoolExecutor() as pool:
        runs = [
            pool.submit(ask, settings, unlocated(houses), lane=lane)
            for lane, houses in (("night", night), ("day", day))
        ]
        return [run.result() for run in runs]


def test_lanes_take_turns_at_a_single_connection(database):
    houses = town(200)
    with Nominatim(houses, latency=0.01) as server:
        in_two_lanes(settings_for(server, limits={"connections": 1}), houses[:100], houses[100:])
    night = {house.address for house in houses[:100]}
    assert server.most_at_once == 1
    assert 20 <= sum(request.question in night for request in server.requests[:100]) <= 80


def test_lanes_keep_their_own_connection_limits_and_ask_no_row_twice(database):
    houses = town(150)
    with Nominatim(houses, latency=0.03) as server:
        settings = settings_for(server, lanes={"night": {"connections": 3}, "day": {"connections": 1}})
        night, day = in_two_lanes(settings, houses, houses)
    assert night.states == day.states == ["done"] * 150
    assert len(server.requests) == 150 and 3 <= server.most_at_once <= 4


def test_slow_replies_slow_the_asking_until_they_pass_or_become_usual():
    def slowdown_after(*spells):
        backoff, times = LatencyBackoff(), [seconds for seconds, count in spells for _ in range(count)]
        for moment, seconds in enumerate(times):
            backoff.note(seconds, moment)
        return backoff.slowdown

    assert slowdown_after((0.5, 50), (0.9, 50)) == slowdown_after((0.01, 50), (0.2, 50)) == 1
    assert slowdown_after((0.5, 50), (3, 30)) > 2
    assert slowdown_after((0.5, 50), (3, 30), (0.5, 40)) == slowdown_after((0.5, 50), (3, 1000)) == 1


def test_no_setting_raises_a_public_servers_ceilings():
    greedy = {"rate": "100/s", "connections": 30, "budget": "1000000/day"}
    nominatim, overpass = (SourceSettings(url=url, **greedy) for url in PUBLIC.values())
    assert limits_of("nominatim", nominatim) == Limits(1, 1, {"day": 5_760})
    assert limits_of("nominatim", nominatim, recurring=True).rate == 4 / 60
    assert limits_of("overpass", overpass) == Limits(1, 1, {"day": 10_000}, 10**9)
    assert limits_of("overpass", overpass, recurring=True) == Limits(1, 1, {"day": 100}, 10**7)
    assert limits_of("overpass", SourceSettings(url="https://LZ4.Overpass-API.de.:443/api")).connections == 1
    assert limits_of("nominatim", SourceSettings(url="http://127.0.0.1/openstreetmap.org", **greedy)).rate == 100


@pytest.mark.parametrize("name", PUBLIC)
def test_a_public_server_needs_a_contact_and_takes_no_cluster(name):
    with pytest.raises(BadInput, match="set contact"):
        check_policy(name, SourceSettings(url=PUBLIC[name]), None)
    with pytest.raises(BadInput, match="host your own"):
        check_policy(name, SourceSettings(url=PUBLIC[name]), "ops@example.org", cluster=True)


def test_a_scheduled_lane_keeps_to_the_public_overpasss_limit_for_regular_use():
    houses, sent = [replace(house, floors=None) for house in town(3)], []
    transport = httpx.MockTransport(lambda request: sent.append(request) or httpx.Response(200, json={"elements": []}))
    with Nominatim(houses) as server:
        ask(settings_for(server), unlocated(houses))
    lanes, sources = {"night": {"lists": ["list.csv"]}}, {"overpass": {"url": PUBLIC["overpass"]}}
    settings = Settings(contact="ops@example.org", sources=sources, lanes=lanes, remote={"batch_size": 1})
    engine = open_store(settings)
    source_state.ensure_row(engine, "overpass")
    for _ in range(99):
        source_state.reserve(engine, "overpass", 0, 0, {"day": 100})
    night = ask(settings, unlocated(houses), lane="night", transport=transport)
    assert len(sent) == 1 and night.states.count("pending") == 2 and "100 requests a day is spent" in night.said
    assert ask(settings, unlocated(houses), transport=transport).states == ["done"] * 3


def test_the_public_nominatim_gets_a_small_job_slowly_and_a_large_one_not_at_all():
    times = []
    transport = httpx.MockTransport(lambda request: times.append(time.monotonic()) or httpx.Response(200, json=[]))
    settings = Settings(contact="ops@example.org", sources={"nominatim": {"url": PUBLIC["nominatim"], "rate": 99}})
    with pytest.raises(BadInput, match=r"6,000 requests .* host your own server"):
        ask(settings, unlocated(town(6_000)), transport=transport, stop=Stop(5))
    assert ask(settings, unlocated(town(2)), transport=transport).states == ["done"] * 2
    assert len(times) == 2 and busiest(times, 0.7) == 1
