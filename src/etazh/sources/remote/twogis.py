"""2GIS's geocoder."""

import re
from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, TypeAdapter

from etazh.atlas.purposes import purpose_from_words
from etazh.match.verify import Candidate
from etazh.messages import Message
from etazh.model.fields import MAX_FLOORS, Answer
from etazh.model.status import Status
from etazh.sources.remote.candidates import choose, judge
from etazh.sources.remote.faults import FaultKind, Refused, TryLater
from etazh.sources.remote.protocol import NOT_FOUND, Question, RemoteSource, Request
from etazh.sources.remote.replies import Latitude, Longitude, Reply, fault_for

FIELDS = "items.point,items.address,items.adm_div,items.floors,items.search_attributes.dgis_address_details"
# 2GIS does not document how it reports a spent quota, so the wording decides.
SPENT = re.compile(r"quota|month|daily|balance|квот|месяч|суточ", re.IGNORECASE)
# Москва comes both plain and as "Москва город федерального значения".
FEDERAL_STATUS = re.compile(r"\b(?:город|г\.?) ?федерального значения", re.IGNORECASE)


class Place(BaseModel):
    lat: Latitude
    lon: Longitude


class Component(BaseModel):
    street: str | None = None
    number: str | None = None


class PostalAddress(BaseModel):
    components: list[Component] = []


class Division(BaseModel):
    type: str
    name: Annotated[str, AfterValidator(lambda name: FEDERAL_STATUS.sub("", name).strip())]


class Floors(BaseModel):
    ground_count: int | None = None


class Details(BaseModel):
    precision: str | None = None


class Attributes(BaseModel):
    dgis_address_details: Details | None = None


class Item(BaseModel):
    type: str
    name: str | None = None
    address_name: str | None = None
    purpose_name: str | None = None
    point: Place | None = None
    address: PostalAddress | None = None
    adm_div: list[Division] = []
    floors: Floors | None = None
    search_attributes: Attributes | None = None


class Result(BaseModel):
    items: list[Item]


class Meta(BaseModel):
    code: int
    error: dict[str, Any] = {}


class Envelope(BaseModel):
    meta: Meta
    result: Result | None = None


ENVELOPE = TypeAdapter(Envelope)


class TwoGis(RemoteSource):
    def request(self, questions: Sequence[Question]) -> Request:
        # 2GIS writes строение as "84 ст7" where the map has "84 с7".
        query = re.sub(r"(?<= )с(?=\d)", "ст", questions[0].query)
        return Request("/3.0/items/geocode", {"q": query, "fields": FIELDS, "locale": "ru_RU"})

    def read(self, questions: Sequence[Question], reply: Reply) -> list[Answer]:
        try:
            body = reply.parse(ENVELOPE)
        except TryLater:
            reply.check_status()
            raise
        code, error = body.meta.code, body.meta.error
        if code == 404 and error.get("type", "itemNotFound") == "itemNotFound" and reply.status in (200, 404):
            return [NOT_FOUND]
        if code != 200:
            reason = ": ".join(str(error[part]) for part in ("type", "message") if part in error)
            message = Message("remote.error_code", number=code, reason=reason)
            if code in (402, 403, 429) and SPENT.search(reason):
                raise Refused(Message("remote.quota_spent", error=message))
            raise fault_for(code, message, reply.retry_after)
        reply.check_status()
        if body.result is None or (body.result.items and not any(item.point for item in body.result.items)):
            raise TryLater(FaultKind.UNREADABLE, Message("remote.incomplete"))
        return [choose(_judge(questions[0].address, item) for item in body.result.items)]


def _judge(address: str, item: Item) -> Answer:
    if item.point is None:
        return NOT_FOUND
    named = {division.type: division.name for division in item.adm_div}
    places = [division.name for division in item.adm_div if division.type not in ("country", "region")]
    if item.type.startswith("adm_div") and item.name:
        places.append(item.name)
    spellings = [Candidate(named.get("region"), tuple(places), street, house) for street, house in _addresses(item)]
    settlement = named.get("settlement") or named.get("city")
    if item.type != "building":
        facts = Answer(Status.MATCHED, item.point.lat, item.point.lon, settlement=settlement)
        return judge(address, spellings, facts, Message("match.only_organisation", source="2GIS"))
    floors = item.floors.ground_count if item.floors else None
    facts = Answer(
        Status.MATCHED,
        item.point.lat,
        item.point.lon,
        floors if floors and 0 < floors <= MAX_FLOORS else None,
        purpose=purpose_from_words(item.purpose_name) if item.purpose_name else None,
        settlement=settlement,
    )
    details = item.search_attributes.dgis_address_details if item.search_attributes else None
    precision = details.precision if details else None
    if precision in ("near", "street"):
        spellings = [Candidate(each.region, each.places, each.street, None) for each in spellings]
    doubt = None if precision in (None, "exact") else Message("match.called_inexact", source="2GIS")
    return judge(address, spellings, facts, doubt)


def _addresses(item: Item) -> list[tuple[str | None, str | None]]:
    """Street and house; a corner building has two of each."""
    if item.type == "street":
        return [(item.name, None)]
    numbered = [(part.street, part.number) for part in (item.address.components if item.address else ()) if part.number]
    if numbered or not item.address_name:
        return list(numbered) or [(None, None)]
    halves = (written.rpartition(", ") for written in item.address_name.split(" / "))
    return [(street or None, house) for street, _, house in halves]
