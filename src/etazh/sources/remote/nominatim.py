"""Nominatim's search."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from pydantic import AliasChoices, BaseModel, Field, TypeAdapter

from etazh.address import regions
from etazh.address.house_number import House, house_of
from etazh.address.parser import parse
from etazh.atlas.geography import metres
from etazh.match.verify import Candidate
from etazh.messages import Message
from etazh.model.fields import Answer
from etazh.model.status import Status
from etazh.sources.remote.candidates import choose, judge, osm_facts
from etazh.sources.remote.faults import FaultKind, TryLater
from etazh.sources.remote.limits import Limits, Policy
from etazh.sources.remote.protocol import Question, RemoteSource, Request
from etazh.sources.remote.replies import Latitude, Longitude, Reply

PARAMETERS = {
    "format": "jsonv2",
    "addressdetails": "1",
    "extratags": "1",
    "countrycodes": "ru,ua",  # Crimea lies within both on the map, and Nominatim files its houses under either
    "accept-language": "ru",
    "layer": "address",
    "limit": "10",
    # Without this, one outline stands for all that share an address, and it may be the shed.
    "dedupe": "0",
}
HOUSE_RANK = 30
FOLLOW_UPS, LONGEST_REPLY = 2, 40
FEDERAL_CITIES = [regions.NAMES[code] for code in regions.FEDERAL_CITIES.values()]
CRIMEAN_REGIONS = {"UA-43": "Республика Крым", "UA-40": "Севастополь"}
STREETS = ("road", "pedestrian", "square")
SETTLEMENTS = ("hamlet", "village", "town", "city")
DISTRICTS = ("county", "state_district", "municipality", "district", "city_district", "borough")
QUARTERS = ("suburb", "quarter", "neighbourhood", "residential", "allotments", "locality", "isolated_dwelling", "place")


class Place(BaseModel):
    place_id: int | None = None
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
    boundingbox: tuple[Latitude, Latitude, Longitude, Longitude] | None = None

    @property
    def object_id(self) -> str | None:
        return f"{self.osm_type}/{self.osm_id}" if self.osm_id else None

    @property
    def reach_m(self) -> float:
        south, north, west, east = self.boundingbox or (0, 0, 0, 0)
        return float(metres(south, west, north, east)) / 2

    @property
    def numbers(self) -> list[str]:
        """Below house rank a number is interpolated along the street, and stands for no building."""
        written = self.address.get("house_number") if self.place_rank >= HOUSE_RANK else None
        return written.split(";") if written else []

    @property
    def street(self) -> str | None:
        return next((self.address[kind] for kind in STREETS if kind in self.address), None)

    @property
    def settlement(self) -> str | None:
        return next((self.address[kind] for kind in SETTLEMENTS if kind in self.address), None)

    @property
    def region(self) -> str | None:
        if self.address.get("country_code") == "ua":
            return CRIMEAN_REGIONS.get(self.address.get("ISO3166-2-lvl4", "")) or self._crimean_region_by_name()
        return self.address.get("state") or self.address.get("province")

    def _crimean_region_by_name(self) -> str | None:
        written = self.address.get("state") or self.address.get("city") or ""
        return next((region for region in CRIMEAN_REGIONS.values() if written.endswith(region)), None)

    @property
    def is_abroad(self) -> bool:
        return self.address.get("country_code") == "ua" and self.region is None

    def has(self, house: House) -> bool:
        return house in map(house_of, self.numbers)


class Failure(BaseModel):
    error: Any


BODY: TypeAdapter[list[Place] | Failure] = TypeAdapter(list[Place] | Failure)


@dataclass(frozen=True, slots=True)
class ByNumber(Question):
    """Follows a miss on 8/15, which the map may have as 8 or as 8 к15, by asking for all houses numbered 8.

    Nominatim lists 8 к15 under 8 only while there is no plain 8, so that may take a second request without those.
    """

    seen: tuple[Place, ...] = ()
    without: tuple[int, ...] = ()


class Nominatim(RemoteSource):
    # A day's requests are those that the rule for long-running scripts, 4 a minute, allows.
    policy = Policy(
        ("openstreetmap.org", "osm.org"),
        one_off=Limits(rate=1, connections=1, budgets={"day": 4 * 60 * 24}),
        recurring=Limits(rate=4 / 60, connections=1, budgets={"day": 4 * 60 * 24}),
    )

    def most_questions(self, query: str) -> int:
        return 1 + FOLLOW_UPS if "/" in query else 1

    def request(self, questions: Sequence[Question]) -> Request:
        question = questions[0]
        parameters = {"q": question.query, **PARAMETERS}
        if isinstance(question, ByNumber):
            parameters["limit"] = str(LONGEST_REPLY)
            if question.without:
                parameters["exclude_place_ids"] = ",".join(map(str, question.without))
        return Request("/search", parameters)

    def read(self, questions: Sequence[Question], reply: Reply) -> list[Answer | Question]:
        reply.check_status()
        body = reply.parse(BODY)
        if isinstance(body, Failure):
            raise TryLater(FaultKind.ERROR_IN_REPLY, Message("remote.error_in_200", error=str(body.error)))
        return [_answer_or_follow_up(questions[0], [place for place in body if not place.is_abroad])]


def _answer_or_follow_up(question: Question, places: list[Place]) -> Answer | Question:
    key, address = question.key, question.address
    house, reaches = parse(address).house, {place.object_id: place.reach_m for place in places}
    if house is None or not house.second.startswith("/"):
        return choose((_judge(address, place) for place in places), reaches)
    plain = House(house.number, house.letter)
    if not isinstance(question, ByNumber):
        answer = choose((_judge(address, place) for place in places if place.has(house)), reaches)
        if answer.status in (Status.MATCHED, Status.PROBABLE, Status.AMBIGUOUS):
            return answer
        return ByNumber(key, address, f"{question.query.rpartition(', ')[0]}, {plain}", seen=tuple(places))
    known = (*question.seen, *places)
    hiding = {place.place_id or 0 for place in places if place.has(plain)}.difference(question.without)
    if hiding and not question.without:
        return replace(question, seen=known, without=tuple(sorted(hiding)))
    whole = not hiding and sum(bool(place.numbers) for place in places) < LONGEST_REPLY
    return choose((_judge(address, place, _siblings(place, known) if whole else None) for place in known), reaches)


def _siblings(place: Place, known: Sequence[Place]) -> tuple[str, ...]:
    along = (other for other in known if (other.street, other.settlement) == (place.street, place.settlement))
    return tuple(number for other in along for number in other.numbers)


def _judge(address: str, place: Place, siblings: tuple[str, ...] | None = None) -> Answer:
    parts = place.address
    region = place.region
    places = tuple(parts[kind] for kind in (*SETTLEMENTS, *DISTRICTS, *QUARTERS) if kind in parts)
    settlement = place.settlement
    if region in FEDERAL_CITIES:
        # These come as the state, often with one of their districts as the city.
        places, settlement = (
            (*places, region),
            parts.get("hamlet") or parts.get("village") or parts.get("town") or region,
        )
    spellings = [Candidate(region, places, place.street, number, siblings) for number in place.numbers or [""]]

    tags = {place.category: place.type, **(place.extratags or {})}
    if place.name:
        tags["name"] = place.name
    if tags.get("building", "no") == "no" and (place.category, place.type) != ("place", "house"):
        facts = Answer(Status.MATCHED, place.lat, place.lon, settlement=settlement)
        return judge(address, spellings, facts, Message("match.only_organisation", source="Nominatim"))
    return judge(
        address, spellings, replace(osm_facts(place.object_id, tags, place.lat, place.lon), settlement=settlement)
    )
