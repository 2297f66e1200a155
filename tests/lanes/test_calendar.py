"""Windows and durations, by an injected clock."""

from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from etazh.errors import BadInput, WorkLeft
from etazh.lanes.windows import lane_of, seconds_allowed
from etazh.messages import ENGLISH
from etazh.settings import Settings
from etazh.settings.durations import duration, parse_duration
from etazh.settings.lanes import Window


def hours_allowed(moment, window, deadline=None, timezone="Europe/Moscow"):
    settings = Settings(timezone=timezone)
    lane = lane_of(settings, "night", deadline, window)
    return seconds_allowed(settings, lane, datetime.fromisoformat(moment).timestamp()) / 3600


@pytest.mark.parametrize(
    ("moment", "window", "hours"),
    [
        ("2027-01-10 02:00+03", "02:00-07:00", 5),
        ("2027-01-09 23:30Z", "02:00-07:00", 4.5),
        ("2027-01-10 23:00+03", "22:00-06:00", 7),
        ("2027-01-10 05:00+03", "22:00-06:00", 1),
        ("2027-01-10 23:00+03", "20:00-24:00", 1),
    ],
)
def test_a_run_has_until_its_window_closes(moment, window, hours):
    assert hours_allowed(moment, window) == hours


def test_the_sooner_of_deadline_and_window_holds():
    assert hours_allowed("2027-01-10 02:00+03", "02:00-07:00", "4h30m") == 4.5
    assert hours_allowed("2027-01-10 06:00+03", "02:00-07:00", "4h30m") == 1


def test_a_window_follows_the_wall_clock_through_a_change_of_time():
    assert hours_allowed("2027-03-28 01:00+01", "01:00-07:00", timezone="Europe/Berlin") == 5


@pytest.mark.parametrize(("moment", "day"), [("2027-01-10 01:59+03", 10), ("2027-01-10 07:00+03", 11)])
def test_outside_its_window_a_run_is_told_when_it_opens(moment, day):
    with pytest.raises(WorkLeft, match=f"opens at 2027-01-{day} 02:00 MSK"):
        hours_allowed(moment, "02:00-07:00")


def test_flags_outrank_the_lanes_table():
    settings = Settings(lanes={"night": {"window": "02:00-07:00", "deadline": "1h", "lists": ["a.csv"]}})
    lane = lane_of(settings, "night", window="03:00-04:00")
    assert (str(lane.window), lane.deadline, lane.lists[0].file.name) == ("03:00-04:00", 3600, "a.csv")


@pytest.mark.parametrize(
    "flags",
    [{"deadline": text} for text in ("4", "soon", "0s", "-1h", "4h30")]
    + [{"window": text} for text in ("02:00", "25:00-07:00", "02:00-02:00", "2:00-02:00", "00:00-24:30")]
    + [{"name": "../night"}],
)
def test_bad_flags_are_refused(flags):
    with pytest.raises(BadInput, match=r"^--"):
        lane_of(Settings(), **{"name": "night"} | flags)


def test_an_unknown_time_zone_is_refused():
    with pytest.raises(BadInput, match="Europe/Moscow"):
        hours_allowed("2027-01-10 02:00+03", "02:00-07:00", timezone="Moscow")


@given(st.times(), st.times(), st.integers(1_700_000_000, 1_900_000_000), st.sampled_from(["UTC", "Europe/Berlin"]))
def test_the_present_or_next_window_is_always_near(opens, closes, now, zone):
    start, end = Window(opens.replace(fold=0), closes.replace(fold=0)).span(now, ZoneInfo(zone))
    assert max(start, now) < end <= start + 25 * 3600 and start < now + 49 * 3600


@given(st.integers(0, 10**7))
def test_a_duration_reads_back_to_within_its_smaller_unit(seconds):
    assert 0 <= seconds - parse_duration(ENGLISH.word(duration(seconds))) <= seconds / 24
