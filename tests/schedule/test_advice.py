"""Reply times by hour, the recommended window, and what a run says of its nights."""

import random
from datetime import datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from etazh.lanes.stopping import Stop
from etazh.messages import ENGLISH, Message
from etazh.schedule.forecast import Forecast, Requests
from etazh.schedule.hours import DAY, HOUR, done_within, reply_by_hour, seconds_needed
from etazh.schedule.planner import Planner, advise, fit_to_window
from etazh.settings import Settings, load_settings
from etazh.settings.lanes import Lane
from etazh.sources.remote.limits import Limits
from etazh.store.database import open_store
from etazh.store.reply_times import record_replies
from tests.remote.processes import write_list, write_settings
from tests.remote.services import Nominatim, town
from tests.remote.stages import Notes, ask, settings_for, unlocated

MOSCOW = ZoneInfo("Europe/Moscow")
# Twice as slow before 01:00, and best from 02:00 to 06:00.
A_DAY = {hour: 0.5 if 2 <= hour < 6 else 0.65 if hour in (1, 6) else 1.0 for hour in range(24)}


@pytest.fixture(autouse=True)
def moscow(monkeypatch):
    monkeypatch.setenv("ETAZH_TIMEZONE", "Europe/Moscow")


def record_day(settings, replies):
    engine = open_store(settings)
    midnight = datetime.now(MOSCOW).replace(hour=0, minute=0) - timedelta(1)
    for hour, seconds in replies.items():
        record_replies(engine, "nominatim", "probe", [seconds], at=midnight.replace(hour=hour).timestamp())
    return engine


def test_the_command_draws_the_day_and_advises_0200_for_the_lists_that_wait(etazh):
    houses = town(400)
    for name, part in (("one.csv", houses[:300]), ("two.csv", houses[100:])):
        write_list(part, name)
    with Nominatim(houses) as server:
        write_settings(server, limits={"budget": 0, "rate": "2/min"})
        for name in ("one.csv", "two.csv"):
            etazh("run", name, "--no-osm", "-o", "out.csv", code=75)
        write_settings(server, limits={"rate": "2/min"})
        record_day(load_settings(), A_DAY)
        shown = etazh("probe", "--report").stdout
        assert "300 requests are waiting" in etazh("probe", "--report", "--name", "two.csv").stdout
    assert not server.requests
    assert f"  00:00   1,000 ms  {'█' * 50}\n" in shown and f"  03:00     500 ms  {'█' * 25}\n" in shown
    assert "400 requests are waiting: about 3h27m" in shown
    assert 'Start at 02:00 and allow 4h20m, which has 25% to spare: window = "02:00-06:20"' in shown


@pytest.mark.parametrize("limits", [Limits(), Limits(rate=5), Limits(connections=4)])
@pytest.mark.parametrize("hours", [0.1, 1, 3, 4.5])
def test_the_advice_is_0200_whatever_the_size_the_limit_and_the_noise(limits, hours):
    dice = random.Random(hours)
    replies = {hour: seconds * dice.uniform(0.96, 1.04) for hour, seconds in A_DAY.items()}
    requests = round(hours * HOUR * (limits.rate or 2 * (limits.connections or 30)))
    advice = advise(replies, requests, limits, 30, 0.25)
    assert advice.at_once.hour == 2 and str(advice.quiet.window) == "02:00-06:00"
    assert 0 <= advice.at_once.seconds - 1.25 * advice.expected_seconds < 300
    assert advice.expected_seconds == pytest.approx(hours * HOUR, rel=0.1)


def test_quiet_hours_may_cross_midnight_and_unmeasured_hours_are_not_recommended():
    shifted = {(hour - 3) % 24: seconds for hour, seconds in A_DAY.items()}
    assert str(advise(shifted, 60 * 3 * HOUR, Limits(), 30, 0.25).at_once.window) == "23:00-02:45"
    assert advise({14: 2.0, 15: 2.0}, 1000, Limits(), 30, 0.25).at_once.hour == 14


def test_work_that_no_day_holds_is_spread_over_nights():
    by_time = advise(A_DAY, 10_000_000, Limits(), 30, 0.25)  # a night of 4 h, less the spare, holds 691,200
    by_budget = advise(A_DAY, 25_000, Limits(budgets={"day": 10_000}), 30, 0.25)
    assert (by_time.at_once, by_time.quiet.hour, by_time.quiet.nights) == (None, 2, 15)
    assert (by_budget.at_once, by_budget.quiet.nights) == (None, 3)


@pytest.mark.parametrize(
    ("replies", "requests", "words"),
    [
        (A_DAY, 0, "Start at 02:00: the best hours are 02:00-06:00."),
        (A_DAY, 1_100_000, "Or start at 02:00 and keep to the best hours for 2 nights"),
        (A_DAY, 9_000_000, "Start at 02:00 and keep to the best hours for 14 nights"),
        (dict.fromkeys(range(24), 1), 9_000_000, "No hour is much better than another, so the work needs no window."),
    ],
)
def test_the_advice_ends_with_what_to_do(replies, requests, words):
    *_, last = advise(replies, requests, Limits(), 30, 0.25).sentences()
    assert ENGLISH.word(last).startswith(words)


@given(st.lists(st.floats(0.01, 100), min_size=24, max_size=24), st.integers(0, DAY - 1), st.integers(1, 10**7))
def test_the_time_that_work_needs_is_the_time_in_which_it_gets_done(speeds, start, work):
    assert done_within(speeds, start, seconds_needed(speeds, start, work)) == pytest.approx(work)


def test_one_busy_night_does_not_outweigh_other_days_and_old_times_are_dropped():
    settings = Settings()
    engine, three = open_store(settings), datetime(2027, 3, 10, 3, tzinfo=MOSCOW).timestamp()
    for minute in range(50):
        record_replies(engine, "nominatim", "run", [9], at=three + 60 * minute)
    for days, seconds in ((1, 1), (2, 2), (40.5, 7)):
        record_replies(engine, "nominatim", "probe", [seconds], at=three - days * DAY)
    assert reply_by_hour(engine, settings, "nominatim", three + HOUR) == {3: 2}


@pytest.mark.parametrize(
    ("hour", "requests", "limits", "words"),
    [
        (2, 680_000, Limits(), "79% of the 4h left in its window: it should take 1 night"),
        (2, 2_000_000, Limits(), "it should take 3 nights"),
        (5, 1_000_000, Limits(), "of the 1h left in its window: it should take 2 nights"),
        (2, 3_500, Limits(budgets={"day": 1_000}), "it should take 4 nights within the daily budget"),
    ],
)
def test_the_nights_of_a_job_are_counted(hour, requests, limits, words):
    planner = Planner([Forecast("nominatim", Requests(requests, requests), limits, 30, 9, A_DAY)])
    fit = fit_to_window(planner, Lane(window="02:00-06:00"), hour * HOUR, (6 - hour) * HOUR, 0)
    assert ENGLISH.word(fit.description).endswith(words)


class StopsAtOnce(Notes):
    def __init__(self, stop):
        super().__init__()
        self.remote_progress = lambda progress: stop.request()

    def warn(self, message):
        self.say(Message("cli.warning", message=message))


@pytest.mark.parametrize(("rows", "warned"), [(46, False), (48, True)])
def test_a_run_warns_above_80_percent_of_its_window(rows, warned):
    stop = Stop(HOUR)
    notes = StopsAtOnce(stop)
    with Nominatim() as server:
        ask(settings_for(server, limits={"rate": "1/min"}), unlocated(town(rows)), stop=stop, notes=notes)
    [line] = [line for line in notes.lines if "should take 1 night" in line]
    assert line.startswith("warning") == warned


def test_a_real_run_warns_at_its_start_and_its_reply_times_reach_the_chart(commands, etazh):
    houses = town(200)
    write_list(houses)
    with Nominatim(houses) as server:
        write_settings(server, limits={"rate": "20/min"})
        run = commands.run("--deadline", "4m").says("it should take 3 nights")
        assert "warning: The job is likely to need 10m21s" in run.output
        run.kill()
        run.wait()
        assert "no reply has been timed yet" in etazh("probe", "--report").stdout
        write_settings(server)
        assert "night" not in commands.run().ends().replace(str(Path.cwd()), "")
    shown = etazh("probe", "--report").stdout
    assert "█" in shown and "No work is waiting" in shown and "of 24 hours are measured" in shown
