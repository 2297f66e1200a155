"""What each source makes of a reply."""

import json
import time
from dataclasses import replace
from email.utils import formatdate

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from etazh.address.parser import parse_many
from etazh.settings import Settings
from etazh.sources.remote.client import Client
from etazh.sources.remote.faults import Fault, Refused, Rejected, Throttled, TryLater
from etazh.sources.remote.nominatim import Nominatim
from etazh.sources.remote.overpass import Overpass
from etazh.sources.remote.protocol import Point, Question
from etazh.sources.remote.replies import Reply, read_retry_after
from etazh.sources.remote.twogis import TwoGis
from tests.remote import services
from tests.remote.services import House

HOUSE = House("Лесная улица", "17 к3", 54.2, 37.6, 9)
ADDRESS = "г. Тула, ул. Лесная, д. 17, корп. 3"
place, item, way = services.Nominatim.place, services.TwoGis.item, services.Overpass.way


def read(source, body, address=ADDRESS, point=None):
    return source.read([Question("key", address, address, point=point)], Reply(200, json.dumps(body).encode()))[0]


def nominatim(places, address=ADDRESS):
    return read(Nominatim(), places, address)


def twogis(items, address=ADDRESS):
    return read(TwoGis(), {"meta": {"code": 200}, "result": {"items": items}}, address)


def overpass(ways, lat=HOUSE.lat, exact=True):
    return read(Overpass(), {"elements": ways}, point=Point("2gis", lat, HOUSE.lon, exact, HOUSE.region, HOUSE.town))


@pytest.fixture(params=["nominatim", "2gis"])
def geocode(request):
    reader, shape = (nominatim, place) if request.param == "nominatim" else (twogis, item)
    return lambda houses, address=ADDRESS: reader([shape(house) for house in houses], address)


def test_the_house_is_found_with_its_floors_and_purpose(geocode):
    answer = geocode([HOUSE])
    assert (answer.status, answer.lat, answer.floors, answer.purpose) == ("matched", 54.2, 9, "apartments")
    assert (answer.region, answer.settlement) == ("Тульская область", "Тула")


def test_a_stroenie_is_told_from_all_its_neighbours(geocode):
    numbers = ["142", "142 к3", "142 к3 с1", "142 к2 с3", "142 с2", "142 к3 с2", "142 к3 с22"]
    houses = [
        House("Каширское шоссе", n, 55.6 + i / 3000, 37.7, i + 1, "Москва", "Москва") for i, n in enumerate(numbers)
    ]
    address = "Москва, Каширское шоссе, 142 к3 ст2"
    assert (geocode(houses, address).status, geocode(houses, address).floors) == ("matched", 6)
    assert geocode(houses[:5] + houses[6:], address).status != "matched"


def test_the_same_address_in_another_town_is_not_found(geocode):
    assert geocode([replace(HOUSE, town="Калуга", region="Калужская область")]).status == "not_found"
    assert geocode([replace(HOUSE, town="Алексин")]).status == "not_found"


def test_the_nearest_house_gives_only_the_street(geocode):
    answer = geocode([replace(HOUSE, number="19")])
    assert (answer.status, answer.floors, answer.purpose, answer.osm_id) == ("street", None, None, None)


def test_twins_far_apart_are_ambiguous_and_close_by_give_the_main_building(geocode):
    assert geocode([HOUSE, replace(HOUSE, lat=54.25)]).status == "ambiguous"
    assert geocode([replace(HOUSE, lat=54.2002, floors=1), HOUSE]).floors == 9


def test_an_ambiguous_answer_scores_as_on_the_map(geocode):
    assert geocode([HOUSE, replace(HOUSE, lat=54.25)]).score == 0.5


def test_two_near_misses_are_ambiguous_however_close(geocode):
    houses = [replace(HOUSE, number="17 к1"), replace(HOUSE, number="17 к2", lat=54.2003)]
    assert geocode(houses, "г. Тула, ул. Лесная, д. 17").status == "ambiguous"


def test_a_site_ends_100_m_from_its_outlines_as_on_the_map(geocode):
    annex = replace(HOUSE, lat=54.2011, floors=1)  # 122 m away
    assert geocode([HOUSE, annex]).status == "ambiguous"
    assert nominatim([place(HOUSE), place(annex) | {"type": "garages"}]).floors == 9
    long_block = place(HOUSE) | {"boundingbox": ["54.1995", "54.2005", "37.5999", "37.6001"]}
    assert nominatim([long_block, place(annex)]).floors == 9


def test_moscow_may_come_as_a_state_with_a_district_for_its_city():
    house = House("улица Талалихина", "8", 55.73, 37.68, 12, "Таганский район", "Москва")
    answer = nominatim([place(house)], "г. Москва, ул. Талалихина, 8")
    assert (answer.status, answer.settlement) == ("matched", "Москва")


@pytest.mark.parametrize("city", ["Москва", "Санкт-Петербург", "Севастополь"])
@pytest.mark.parametrize("long", ["{} город федерального значения", "Город федерального значения {}"])
def test_2gis_may_call_a_federal_city_by_its_long_name(city, long):
    for town in (city, long.format(city)):
        answer = twogis([item(replace(HOUSE, town=town, region=long.format(city)))], f"{city}, Лесная ул., 17 к3")
        assert (answer.status, answer.settlement, answer.region) == ("matched", city, city)


@pytest.mark.parametrize(
    ("town", "parts"),
    [
        ("Ялта", {"country_code": "ru", "state": "Республика Крым"}),
        ("Ялта", {"country_code": "ua", "state": "Автономная Республика Крым"}),
        ("Ялта", {"country_code": "ua", "state": "Автономна Республіка Крим", "ISO3166-2-lvl4": "UA-43"}),
        ("Севастополь", {"country_code": "ua"}),
    ],
)
def test_a_crimean_house_is_found_under_either_country(town, parts):
    found = place(replace(HOUSE, town=town))
    found["address"] = {name: part for name, part in found["address"].items() if name != "state"} | parts
    region = "Республика Крым, " if town == "Ялта" else ""
    assert nominatim([found], f"{region}г. {town}, Лесная ул., 17 к3").floors == 9
    assert "ua" in Nominatim().request([Nominatim.test_question]).parameters["countrycodes"]


def test_a_namesake_elsewhere_in_ukraine_is_not_taken():
    found = place(replace(HOUSE, town="Первомайск", region="Николаевская область"))
    found["address"]["country_code"] = "ua"
    assert nominatim([found], "г. Первомайск, Лесная ул., 17 к3").status == "not_found"


def test_a_shop_at_the_address_is_not_the_building_unless_it_is_one():
    shop = place(HOUSE) | {"category": "shop", "type": "bakery", "osm_type": "node"}
    assert (nominatim([shop]).status, nominatim([shop]).floors) == ("probable", None)
    assert nominatim([shop | {"extratags": {"building": "retail", "building:levels": "2"}}]).floors == 2
    assert twogis([item(HOUSE) | {"type": "branch"}]).status == "probable"


def test_an_interpolated_number_is_no_building():
    assert nominatim([place(HOUSE) | {"category": "place", "type": "house", "place_rank": 28}]).status == "street"


@pytest.mark.parametrize(("precision", "status"), [("near", "street"), ("number", "probable"), ("exact", "matched")])
def test_2gis_own_doubt_counts(precision, status):
    assert twogis([item(HOUSE, precision)]).status == status


def test_2gis_knows_a_corner_building_by_its_second_address():
    corner = item(replace(HOUSE, street="Садовая улица", number="4"))
    corner["address"]["components"] += item(HOUSE)["address"]["components"]
    assert twogis([corner]).status == "matched"


def test_overpass_takes_the_building_that_carries_the_address_over_the_one_at_the_point():
    at_point, carrier = replace(HOUSE, floors=2), replace(HOUSE, lat=54.2003)
    assert overpass([way(at_point, addressed=False), way(carrier)]).floors == 9


def test_overpass_takes_the_building_at_the_point_and_failing_floors_its_height():
    bare = way(replace(HOUSE, floors=None), addressed=False)
    bare["tags"]["height"] = "27 m"
    answer = overpass([way(replace(HOUSE, lat=54.2003), addressed=False), bare])
    assert (answer.status, answer.floors, answer.height_m) == ("matched", None, 27)


@pytest.mark.parametrize(
    "ways",
    [
        [way(replace(HOUSE, lat=54.20015), addressed=False)],
        [way(replace(HOUSE, number="17 к2"))],
        [way(replace(HOUSE, lat=54.3))],
        [way(HOUSE, addressed=False), way(replace(HOUSE, floors=2), addressed=False)],
    ],
    ids=["five metres off", "another number", "another point's building", "two outlines"],
)
def test_overpass_never_gives_a_neighbours_floors(ways):
    assert overpass(ways).status == "not_found"


@pytest.mark.parametrize(
    "tags",
    [
        {"addr:street": "Садовая улица", "addr:housenumber": "14/9", "addr:street2": "Лесная улица"},
        {"addr:housenumber": "1", "addr3:street": "Лесная улица", "addr3:housenumber": "9/14"},
        {"addr:street": "Лесная улица", "addr:housenumber": "7; 9/14"},
    ],
)
def test_overpass_reads_a_corner_building_as_the_map_does(tags):
    corner = way(HOUSE, addressed=False)
    corner["tags"] |= tags
    point = Point("2gis", HOUSE.lat, HOUSE.lon, True, HOUSE.region, HOUSE.town)
    assert read(Overpass(), {"elements": [corner]}, "Тула, ул. Лесная, 9/14", point).floors == 9


def test_overpass_takes_floors_from_a_buildings_own_parts():
    def part(house):
        return way(house) | {"id": house.floors, "tags": {"building:part": "yes", "building:levels": str(house.floors)}}

    ways = [
        way(replace(HOUSE, floors=None)),
        part(replace(HOUSE, floors=12)),
        part(replace(HOUSE, lat=54.2003, floors=25)),
    ]
    assert (overpass(ways).floors, overpass(ways).osm_id) == (12, f"way/{ways[0]['id']}")
    assert "building:part" in Overpass().request([Overpass.test_question]).form["data"]


def test_overpass_takes_the_block_and_not_its_taller_ruin():
    ruin = way(replace(HOUSE, lat=54.2003, floors=12)) | {"id": 1}
    ruin["tags"]["building"] = "ruins"
    assert overpass([ruin, way(HOUSE)]).floors == 9


def test_a_doubtful_point_counts_only_with_the_address():
    assert overpass([way(HOUSE, addressed=False)], exact=False).status == "not_found"
    assert overpass([way(HOUSE)], exact=False).status == "matched"


def test_a_courtyard_is_outside_its_building():
    inner = way(HOUSE)["geometry"]
    outer = [{"lat": node["lat"] * 3 - 2 * HOUSE.lat, "lon": node["lon"] * 3 - 2 * HOUSE.lon} for node in inner]
    members = [("outer", outer[:3]), ("outer", outer[2:]), ("inner", inner)]
    ring = {"type": "relation", "id": 1, "tags": {"building": "yes", "building:levels": "4"}}
    ring["members"] = [{"role": role, "geometry": nodes} for role, nodes in members]
    assert overpass([ring]).status == "not_found"
    assert overpass([ring], lat=HOUSE.lat + 0.0002).floors == 4


SOURCES = [Nominatim(), TwoGis(), Overpass()]


@pytest.mark.parametrize("source", SOURCES, ids=type)
@pytest.mark.parametrize(
    ("status", "fault"),
    [
        (429, Throttled),
        (500, TryLater),
        (504, TryLater),
        (403, Refused),
        (404, Refused),
        (406, Refused),
        (400, Rejected),
    ],
)
def test_statuses_are_told_apart(source, status, fault):
    with pytest.raises(fault):
        source.read([source.test_question], Reply(status, b"<html></html>"))


def test_overpass_waits_half_a_minute_for_a_slot():
    with pytest.raises(Throttled) as raised:
        Overpass().read([Overpass.test_question], Reply(429, b""))
    assert raised.value.seconds == 30


@given(st.data())
def test_no_piece_of_a_reply_passes_for_an_answer(data):
    bodies = [[place(HOUSE)], {"meta": {"code": 200}, "result": {"items": [item(HOUSE)]}}, {"elements": [way(HOUSE)]}]
    source, body = data.draw(st.sampled_from(list(zip(SOURCES, map(json.dumps, bodies), strict=True))))
    broken = data.draw(
        st.integers(0, len(body) - 1).map(lambda end: body[:end]) | st.sampled_from(["{}", "null", "[1]"])
    )
    with pytest.raises(TryLater):
        source.read([source.test_question], Reply(200, broken.encode()))


def test_retry_after_is_seconds_or_a_date():
    assert read_retry_after("30") == 30
    assert 50 < read_retry_after(formatdate(time.time() + 60, usegmt=True)) <= 60
    assert [read_retry_after(text) for text in ("soon", "nan", "-5")] == [None, None, 0]


def sent_to(name, table, question, **settings):
    """The request that a client builds, caught before it leaves the process."""
    seen = []
    transport = httpx.MockTransport(lambda request: seen.append(request) or httpx.Response(500))
    client = Client(name, Settings(sources={name: table}, **settings), transport)
    with pytest.raises(Fault):
        client.ask([question or client.source.test_question])
    return seen[0]


@pytest.mark.parametrize(
    ("name", "url", "path"),
    [
        ("nominatim", "http://127.0.0.1:1", "/search"),
        ("nominatim", "http://127.0.0.1:1/osm/", "/osm/search"),
        ("nominatim", "http://127.0.0.1:1/search", "/search"),
        ("overpass", "http://127.0.0.1:1", "/api/interpreter"),
        ("overpass", "http://127.0.0.1:1/api", "/api/interpreter"),
        ("overpass", "http://127.0.0.1:1/api/interpreter", "/api/interpreter"),
    ],
)
def test_the_url_may_name_the_server_or_the_endpoint(name, url, path):
    assert sent_to(name, {"url": url}, None).url.path == path


def test_2gis_is_asked_at_its_default_url_in_its_own_spelling_and_the_key_is_not_logged(caplog):
    caplog.set_level("INFO")
    question = Question("", "", "Москва, Каширское шоссе, 142 к3 с2&key=x")
    request = sent_to("2gis", {"key": "secret", "budget": 1}, question, contact="я@example.org\r\nX: 1")
    assert str(request.url).startswith("https://catalog.api.2gis.com/3.0/items/geocode?")
    assert (request.url.params["q"], request.url.params["key"]) == (
        "Москва, Каширское шоссе, 142 к3 ст2&key=x",
        "secret",
    )
    assert request.headers["User-Agent"].startswith("etazh/")
    assert request.headers["User-Agent"].endswith("(%D1%8F@example.org%0D%0AX: 1)")
    assert "HTTP Request" in caplog.text and "secret" not in caplog.text


def test_a_urls_login_and_token_are_sent_and_not_logged_and_the_hosts_log_is_left_alone(caplog):
    caplog.set_level("DEBUG")
    request = sent_to("nominatim", {"url": "http://me:secret@127.0.0.1:1/?token=secret"}, None)
    assert (request.url.params["token"], request.headers["Authorization"]) == ("secret", "Basic bWU6c2VjcmV0")
    httpx.Client(transport=httpx.MockTransport(lambda request: httpx.Response(200))).get("http://host.invalid/?key=own")
    assert "secret" not in caplog.text and "key=own" in caplog.text


@given(
    st.lists(
        st.sampled_from([ADDRESS, "Лесная 8/15", "Tula, ul. Mira 5", "Тула, 12, ул. Мира, д. 5", "", "54.2, 37.6"])
    )
)
def test_an_address_reads_the_same_in_a_batch_as_alone(texts):
    for text, in_batch in zip(texts, parse_many(texts), strict=True):
        [alone] = parse_many([text])
        assert replace(in_batch, where=in_batch.where.best) == replace(alone, where=alone.where.best)
