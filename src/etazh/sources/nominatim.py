"""Nominatim's search."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from pydantic import AliasChoices, BaseModel, Field, TypeAdapter

from etazh.match.verify import Candidate
from etazh.sources.candidates import choose, judge, osm_facts
from etazh.sources.faults import TryLater
from etazh.sources.protocol import Request
from etazh.sources.records import Answer, Question
from etazh.sources.replies import Latitude, Longitude, Reply

PARAMETERS = {
    "format": "jsonv2",
    "addressdetails": "1",
    "extratags": "1",
    "countrycodes": "ru",
    "accept-language": "ru",
    "layer": "address",
    "limit": "10",
    # Without this, one outline stands for all that share an address, and it may be the shed.
    "dedupe": "0",
}
HOUSE_RANK = 30
FEDERAL_CITIES = ("Москва", "Санкт-Петербург", "Севастополь")
STREETS = ("road", "pedestrian", "square")
SETTLEMENTS = ("hamlet", "village", "town", "city")
DISTRICTS = ("county", "state_district", "municipality", "district", "city_district", "borough")
QUARTERS = ("suburb", "quarter", "neighbourhood", "residential", "allotments", "locality", "isolated_dwelling", "place")


class Place(BaseModel):
    lat: Latitude
    lon: Longitude
    osm_type: str | None = None
    osm_id: int | None = None
    category: str = Field(validation_alias=AliasChoices("category", "class"))
    type: str
    place_rank: int
    name: str | None = None
    address: dict[str, str]
    extratags: dict[str, str] | None = None


class Failure(BaseModel):
    error: Any


BODY: TypeAdapter[list[Place] | Failure] = TypeAdapter(list[Place] | Failure)


class Nominatim:
    batched = False
    probe = Question("", "Москва, Тверская улица, 13", "Москва, Тверская улица, 13")

    def request(self, questions: Sequence[Question]) -> Request:
        return Request("/search", {"q": questions[0].query, **PARAMETERS})

    def read(self, questions: Sequence[Question], reply: Reply) -> list[Answer]:
        reply.check_status()
        body = reply.parse(BODY)
        if isinstance(body, Failure):
            raise TryLater("error in reply", f"an error came with HTTP 200: {body.error}")
        return [choose(_judge(questions[0].address, place) for place in body)]


def _judge(address: str, place: Place) -> Answer:
    parts = place.address
    region = parts.get("state") or parts.get("province")
    places = tuple(parts[kind] for kind in (*SETTLEMENTS, *DISTRICTS, *QUARTERS) if kind in parts)
    settlement = next((parts[kind] for kind in SETTLEMENTS if kind in parts), None)
    if region in FEDERAL_CITIES:
        # These come as the state, often with one of their districts as the city.
        places, settlement = (
            (*places, region),
            parts.get("hamlet") or parts.get("village") or parts.get("town") or region,
        )
    street = next((parts[kind] for kind in STREETS if kind in parts), None)
    # Below house rank a number is interpolated along the street, and stands for no building.
    house = parts.get("house_number") if place.place_rank >= HOUSE_RANK else None
    spellings = [Candidate(region, places, street, number) for number in (house.split(";") if house else [None])]

    tags = {place.category: place.type, **(place.extratags or {})}
    if place.name:
        tags["name"] = place.name
    if tags.get("building", "no") == "no" and (place.category, place.type) != ("place", "house"):
        facts = Answer("matched", place.lat, place.lon, settlement=settlement)
        return judge(address, spellings, facts, "Nominatim has an organisation at this address, not the building")
    osm_id = f"{place.osm_type}/{place.osm_id}" if place.osm_id else None
    return judge(address, spellings, replace(osm_facts(osm_id, tags, place.lat, place.lon), settlement=settlement))
