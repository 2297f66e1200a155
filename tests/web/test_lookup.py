"""One address over HTTP: etazh's own answer, and Nominatim's protocol as the real geopy client speaks it."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import shapely
from geopy.geocoders import Nominatim

from etazh.web.geocoder import BatchingGeocoder
from tests.review.town import ROWS


@pytest.fixture
def client(town, dashboard):
    return dashboard()


@pytest.fixture
def geopy(client):
    return Nominatim(user_agent="test", domain=client.base_url.netloc.decode(), scheme="http", timeout=120, proxies={})


def test_a_lookup_gives_the_row_that_a_list_gets(client):
    found = client.get("/api/lookup", params={"q": ROWS["matched"]}).json()
    row = client.get("/api/lists/1/rows/1").json()["result"]
    shared = found.keys() & row.keys()
    assert shared >= {"status", "lat", "floors", "osm_id"}
    assert {name: found[name] for name in shared} == {name: row[name] for name in shared}
    explained = client.get("/api/lookup", params={"q": "Мира 3Б", "city": "Тула", "explain": True}).json()
    assert (explained["status"], explained["floors"], explained["explanation"]["house"]) == ("probable", None, "3Б")
    assert [client.get("/api/lookup", params=asked).status_code for asked in ({}, {"q": ""})] == [422, 422]


def test_with_no_map_a_lookup_says_what_to_do(dashboard):
    reply = dashboard().get("/api/lookup", params={"q": ROWS["matched"]})
    assert reply.status_code == 503 and "--osm" in reply.json()["error"]


@pytest.mark.parametrize("name", [name for name in ROWS if ROWS[name]])
def test_the_lookup_page_shows_every_kind_of_row(client, name):
    page = client.get("/lookup", params={"q": ROWS[name]})
    assert page.status_code == 200 and "улица Мира" in page.text and "<script>" not in page.text


@pytest.mark.parametrize(
    "query",
    [
        ROWS["matched"],
        "1 улица Мира, Тула",
        {"street": "1 улица Мира", "city": "Тула"},
        {"street": "Мира 1", "city": "Тула"},
    ],
)
def test_geopy_finds_a_house_with_its_floors(town, geopy, query):
    house = geopy.geocode(query, extratags=True, addressdetails=True, geometry="wkt")
    assert f"{house.raw['osm_type']}/{house.raw['osm_id']}" == town.ids["matched"]
    assert house.address.startswith("1, улица Мира, Тула")
    assert (house.raw["extratags"]["building:levels"], house.raw["address"]["house_number"]) == ("5", "1")
    assert shapely.from_wkt(house.raw["geotext"]).contains(shapely.Point(house.longitude, house.latitude))


@pytest.mark.parametrize("name", ["probable", "ambiguous", "street"])
def test_a_doubtful_match_does_not_look_like_a_house(geopy, name):
    places = geopy.geocode(ROWS[name], exactly_one=False, extratags=True, addressdetails=True) or []
    assert places or name == "ambiguous"
    for place in places:
        assert place.address.startswith("улица Мира, Тула")
        assert (place.raw["class"], place.raw["place_rank"]) == ("highway", 26)
        assert place.raw["extratags"]["etazh:status"] == name
        assert not {"osm_id", "house_number", "building:levels"} & {
            *place.raw,
            *place.raw["address"],
            *place.raw["extratags"],
        }


def test_geopy_gets_nothing_for_what_is_not_there(geopy):
    assert geopy.geocode("г. Омск, ул. Ленина, 1") is None
    assert geopy.geocode(ROWS["matched"], viewbox=[(55, 38), (56, 39)], bounded=True) is None
    assert geopy.geocode(ROWS["matched"], viewbox=[(54, 37), (56, 39)], bounded=True)
    assert geopy.reverse((50, 40)) is None


def test_geopy_reverses_a_point_to_its_house(geopy):
    house = geopy.geocode(ROWS["matched"])
    assert geopy.reverse(house.point).address == house.address
    beside = geopy.reverse((house.latitude + 0.00012, house.longitude))  # 7 m outside its wall
    assert beside.raw["place_rank"] == 26 and "house_number" not in beside.raw["address"]


def test_the_other_formats(client):
    asked = {"q": ROWS["matched"], "polygon_geojson": 1}
    assert client.get("/search", params=asked).json()[0]["category"] == "building"
    [feature] = client.get("/search", params=asked | {"format": "geojson"}).json()["features"]
    assert list(shapely.geometry.shape(feature["geometry"]).bounds) == pytest.approx(feature["bbox"])
    assert [client.get("/search", params=bad).status_code for bad in ({}, asked | {"format": "xml"})] == [400, 422]


def test_a_house_that_only_a_register_has_is_given_with_its_street_and_town(town, dashboard, monkeypatch):
    Path("points.csv").write_text("Адрес;Широта;Долгота\nг. Омск, ул. Ленина, 5;54.981;73.377", encoding="utf-8")
    monkeypatch.setenv("ETAZH_REGISTERS", '["points.csv"]')
    (place,) = dashboard().get("/search", params={"q": "Омск, Ленина 5"}).json()
    assert place["display_name"] == "5, улица Ленина, г. Омск, Омская область, Россия"


def test_concurrent_requests_share_batches_and_one_failure_stays_its_own():
    batches = []

    class Echo:
        def look_up(self, addresses, city, groups):
            batches.append(addresses)
            if "bad" in addresses:
                raise ValueError("bad")
            return [(address, city) for address in addresses]

    async def ask(*requests):
        geocoder = BatchingGeocoder(Echo())
        return await asyncio.gather(*(geocoder.look_up(*request) for request in requests), return_exceptions=True)

    requests = [("a", None), ("b", "Тула"), ("c", None)]
    with ThreadPoolExecutor(1) as pool:  # Playwright may hold this thread's event loop
        assert pool.submit(asyncio.run, ask(*requests)).result() == requests
        assert batches == [["a", "c"], ["b"]]
        good, bad = pool.submit(asyncio.run, ask(("a", None), ("bad", None))).result()
    assert (good, type(bad)) == (("a", None), ValueError)
