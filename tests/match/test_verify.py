"""Checking what a remote source offers against what was asked."""

import json

import pytest

from etazh.match.verify import Candidate, verify
from etazh.sources.remote.nominatim import Nominatim
from etazh.sources.remote.protocol import Question
from etazh.sources.remote.replies import Reply
from tests.remote import services
from tests.remote.services import House
from tests.remote.stages import ask, settings_for, unlocated

TULA = ("Тульская область", ("Тула", "Центральный район"))


@pytest.mark.parametrize(
    ("asked", "street", "house", "status"),
    [
        ("ш. Каширское, 142 к3 ст2", "Каширское шоссе", "142 к3 с2", "matched"),
        ("ш. Каширское, 142 к3 ст2", "Каширское шоссе", "142 к3 с1", "street"),
        ("ш. Каширское, 142 к3 ст2", "Каширское шоссе", "142 к3", "probable"),
        ("ш. Каширское, 142 к3 ст2", "Каширское шоссе", "144", "street"),
        ("ул. Мира, д. 12, к. А", "улица Мира", "12А", "matched"),
        ("ул. Мира, д. 12", "улица Мира", "12А", "probable"),
        ("ул. Мира, д. 12", "переулок Мира", "12", "probable"),
        ("ул. Мира, д. 12", "улица Мира", None, "street"),
        ("ул. Мира, д. 12", "Лесная улица", "12", "settlement"),
        ("ул. 2-я Парковая, д. 1", "3-я Парковая улица", "1", "settlement"),
        ("ул. им. М. Горького, д. 1", "улица Максима Горького", "1", "matched"),
    ],
)
def test_only_the_very_house_is_matched(asked, street, house, status):
    assert verify(f"г. Тула, {asked}", Candidate(*TULA, street, house)).status == status


@pytest.mark.parametrize(
    ("asked", "region", "places", "status"),
    [
        ("г. Тула", "Тульская область", ("Щёкино",), "not_found"),
        ("обл. Тульская, с. Троицкое", "Омская область", ("Троицкое",), "not_found"),
        ("р-н Омский, с. Троицкое", "Омская область", ("Троицкое", "Тарский район"), "not_found"),
        ("р-н Омский, с. Троицкое", "Омская область", ("Троицкое", "Омский район"), "matched"),
        ("Тюменская обл., с. Троицкое", "Ханты-Мансийский автономный округ", ("Троицкое",), "matched"),
        ("", *TULA, "probable"),
        ("г. Тула", None, (), "matched"),
    ],
)
def test_the_same_address_elsewhere_is_not_taken(asked, region, places, status):
    assert verify(f"{asked}, ул. Мира, д. 1", Candidate(region, places, "улица Мира", "1")).status == status


def test_moscow_may_come_as_the_state_with_a_district_as_the_city():
    address = "г. Москва, ул. Талалихина, 8"
    assert verify(address, Candidate("Москва", ("Таганский район",), "улица Талалихина", "8")).status == "matched"
    place = services.Nominatim.place(House("улица Талалихина", "8", 55.7, 37.6, 5, "Таганский район", "Москва"))
    [answer] = Nominatim().read([Question("", address, address)], Reply(200, json.dumps([place]).encode()))
    assert (answer.status, answer.settlement) == ("matched", "Москва")


@pytest.mark.parametrize(
    ("asked", "house", "siblings", "status"),
    [
        ("8/15", "8", None, "probable"),
        ("8/15", "8", ("8",), "matched"),
        ("8/15", "8", ("8", "8 к1"), "probable"),
        ("8/15", "8", ("8", "8/15"), "street"),
        ("8/2", "8", ("8",), "probable"),  # in some towns 8/2 stands beside 8
        ("8/2", "8 к2", ("8 к1", "8 к2", "2 к8"), "matched"),
        ("8/2", "8 к2", ("8", "8 к2"), "probable"),
        ("8/2", "8 к1", ("8 к1", "8 к2"), "street"),
    ],
)
def test_a_local_habit_counts_only_where_the_rivals_are_known(asked, house, siblings, status):
    assert verify(f"г. Тула, ул. Мира, д. {asked}", Candidate(*TULA, "улица Мира", house, siblings)).status == status


class Exacting(services.Nominatim):
    """As Nominatim 5 does, it offers 8 к1 for 8 only when no plain 8 is left to offer."""

    def answer(self, parameters):
        number, without = parameters["q"].rpartition(", ")[2], parameters.get("exclude_place_ids", "").split(",")
        left = [house for house in self.houses if str(house.id) not in without]
        exact = [house for house in left if house.number == number]
        akin = [house for house in left if number in house.number.replace("/", " ").split()]
        return [self.place(house) | {"place_id": house.id} for house in exact or akin]


@pytest.mark.parametrize(
    ("asked", "mapped", "status", "taken", "requests"),
    [
        ("8/15", ("8", "8/15"), "matched", "8/15", 1),
        ("8/15", ("8", "10"), "matched", "8", 3),
        ("8/2", ("8 к1", "8 к2"), "matched", "8 к2", 2),
        ("8/12", ("8", "8 к12"), "probable", "8 к12", 3),
        ("8/12", ("8", "8 к11"), "probable", "8", 3),
        ("8/15", ("10",), "not_found", None, 2),
        ("8", ("10",), "not_found", None, 1),
    ],
)
def test_a_miss_on_a_fraction_is_followed_up_by_its_number(asked, mapped, status, taken, requests):
    houses = [House("Лесная улица", number, 54 + at / 1000, 37) for at, number in enumerate(mapped)]
    # The first follow-up fails once, and is retried as any request is.
    with Exacting(houses, faults=services.at(http_500=[2])) as server:
        run = ask(settings_for(server), unlocated([House("Лесная улица", asked, 0, 0)]))
    found = [(status, f"Тула, Лесная улица, {taken}")] if taken else []
    assert run.answers.select("status", "matched_address").rows() == found and run.states == ["done"]
    assert sum(not request.fault for request in server.requests) == requests
