"""Who is asked about what."""

from dataclasses import replace

import polars as pl

from etazh.store.answers import forget_source, load_answers
from etazh.store.database import open_store
from etazh.store.source_state import FLOORS_TRIAL
from tests.remote.services import Nominatim, Overpass, TwoGis, always, town
from tests.remote.stages import ask, floors_of, settings_for, unlocated


def without_floors(houses):
    return [replace(house, floors=None) for house in houses]


def test_each_source_is_asked_only_what_is_still_unknown_and_only_once(database):
    houses = town(60)
    with (
        TwoGis(houses[:20] + without_floors(houses[20:30])) as twogis,
        Nominatim(houses[:40] + without_floors(houses[40:50])) as nominatim,
        Overpass(houses, addressed=False) as overpass,
    ):
        settings = settings_for(twogis, nominatim, overpass)
        asked = ask(settings, unlocated(houses + houses[:5]))
        again = ask(settings, unlocated(houses))
    assert asked.floors("2gis") == floors_of(twogis.houses)
    assert asked.floors("nominatim") == floors_of(nominatim.houses[30:])
    assert asked.floors("overpass") == floors_of(houses[20:30] + houses[40:50])
    assert [len(server.requests) for server in (twogis, nominatim, overpass)] == [60, 30, 2]
    assert asked.states == ["done"] * 65
    assert "2gis: 60 requests" in asked.said and "nominatim: 0 to 60 requests" in asked.said
    assert again.answers.equals(asked.answers)


def test_a_building_on_the_map_is_asked_of_2gis_alone_and_only_for_missing_floors():
    houses = town(4)
    local = pl.concat(
        [
            unlocated(houses[:1], status="matched"),
            unlocated(houses[1:2], status="matched", floors=3),
            unlocated(houses[2:3], status="matched", register_floors=3),
            unlocated(houses[3:], query=None),
        ]
    )
    with TwoGis(houses) as twogis, Nominatim(houses) as nominatim, Overpass(houses) as overpass:
        assert ask(settings_for(nominatim, overpass), local).states == [None] * 4
        assert ask(settings_for(twogis, nominatim, overpass), local).states == ["done", None, None, None]
    assert [len(server.requests) for server in (twogis, nominatim, overpass)] == [1, 0, 0]


def test_nominatim_is_not_asked_to_choose_among_the_maps_own_twins():
    houses = town(1)
    with Nominatim(houses) as nominatim:
        assert ask(settings_for(nominatim), unlocated(houses, status="ambiguous")).states == [None]
    assert not nominatim.requests


def test_the_merge_order_decides_which_geocoder_is_first():
    houses = town(10)
    with TwoGis(houses) as twogis, Nominatim(houses[:9]) as nominatim:
        asked = ask(settings_for(twogis, nominatim, merge_order=["osm", "2gis"]), unlocated(houses))
    assert asked.floors("2gis") == floors_of(houses[9:])
    assert len(twogis.requests) == 1


def test_a_key_without_floors_is_soon_not_asked_for_floors_alone():
    houses = town(300)
    local = pl.concat([unlocated(houses[:280], status="matched"), unlocated(houses[280:])])
    with TwoGis(without_floors(houses)) as twogis:
        settings = settings_for(twogis, remote={"threads": 5})
        asked = ask(settings, local)
        count = len(twogis.requests)
        ask(settings, local)
    assert FLOORS_TRIAL <= count == len(twogis.requests) <= FLOORS_TRIAL + 25
    assert "paid extra" in asked.said
    assert asked.states[280:] == ["done"] * 20 and "pending" not in asked.states


def test_a_refresh_asks_again_and_keeps_the_old_answers_until_it_has_new_ones(database):
    houses = town(30)
    taller = [replace(house, floors=20) for house in houses]
    with Nominatim(houses) as old, Nominatim(taller) as new:
        ask(settings_for(old), unlocated(houses))
        cut_short = ask(settings_for(new, limits={"budget": 10}), unlocated(houses), refresh=["nominatim"])
        finished = ask(settings_for(new), unlocated(houses), refresh=["nominatim"])
    assert cut_short.answers.height == 30 and cut_short.states.count("pending") == 20
    assert finished.floors("nominatim") == floors_of(taller)
    assert len(new.requests) == 30


def test_what_was_found_at_a_point_goes_when_the_point_does():
    houses = town(10)
    with (
        Nominatim(without_floors(houses)) as old,
        Nominatim(without_floors(houses[:5])) as new,
        Overpass(houses) as overpass,
    ):
        ask(settings_for(old, overpass), unlocated(houses))
        asked = ask(settings_for(new, overpass), unlocated(houses), refresh=["nominatim"])
    assert asked.floors("overpass") == floors_of(houses[:5])
    assert len(overpass.requests) == 1


def test_forgetting_a_source_removes_what_was_found_through_it(database):
    houses = town(10)
    with TwoGis(without_floors(houses[:4])) as twogis, Nominatim(houses) as nominatim, Overpass(houses) as overpass:
        settings = settings_for(twogis, nominatim, overpass)
        assert len(ask(settings, unlocated(houses)).floors("overpass")) == 4
    engine = open_store(settings)
    assert forget_source(engine, "2gis") == 10
    assert load_answers(engine, unlocated(houses)["key"])["source"].to_list() == ["nominatim"] * 6


def test_a_row_that_one_geocoder_fails_on_passes_to_the_next():
    houses = town(10)
    with TwoGis(houses, faults=always("http_500", houses[3].address)) as twogis, Nominatim(houses) as nominatim:
        asked = ask(settings_for(twogis, nominatim), unlocated(houses))
    assert asked.floors("nominatim") == floors_of(houses[3:4])
    assert asked.states == ["done"] * 10
