"""The Overpass API: the buildings around a batch of points."""

import math
from collections.abc import Iterator, Sequence

import shapely
from pydantic import BaseModel, TypeAdapter

from etazh.atlas.geography import METRES_PER_DEGREE
from etazh.sources.remote.candidates import osm_facts
from etazh.sources.remote.faults import Throttled, TryLater
from etazh.sources.remote.nearby import RADIUS_M, Nearby, pick_building
from etazh.sources.remote.protocol import Request
from etazh.sources.remote.records import Answer, Point, Question
from etazh.sources.remote.replies import Latitude, Longitude, Reply

# A busy server admits a query sooner when it declares little time and memory.
HEADER = "[out:json][timeout:60][maxsize:134217728];"
SLOT_WAIT = 30


class Node(BaseModel):
    lat: Latitude
    lon: Longitude


class Member(BaseModel):
    role: str = ""
    geometry: list[Node] = []


class Element(BaseModel):
    type: str
    id: int
    tags: dict[str, str] = {}
    geometry: list[Node] = []
    members: list[Member] = []


class Body(BaseModel):
    elements: list[Element]
    remark: str = ""


BODY = TypeAdapter(Body)


class Overpass:
    batched = True
    probe = Question("", "Москва, Тверская улица, 13", "", point=Point("", 55.7614, 37.6085, exact=True))

    def request(self, questions: Sequence[Question]) -> Request:
        points = dict.fromkeys(f"{each.point.lat:.7f},{each.point.lon:.7f}" for each in questions if each.point)
        around = "".join(f"nwr[building](around:{RADIUS_M},{point});" for point in points)
        return Request("/interpreter", form={"data": f"{HEADER}({around});out geom;"}, usual_prefix="/api")

    def read(self, questions: Sequence[Question], reply: Reply) -> list[Answer]:
        if reply.status == 429:
            wait = SLOT_WAIT if reply.retry_after is None else reply.retry_after
            raise Throttled("HTTP 429: no slot is free", wait)
        reply.check_status()
        body = reply.parse(BODY)
        if "error" in body.remark:
            raise TryLater("error in reply", body.remark)
        outlines = [(element, _outline(element)) for element in body.elements if element.tags.get("building") != "no"]
        buildings = [(element, outline) for element, outline in outlines if not outline.is_empty]
        return [pick_building(question, _around(question, buildings)) for question in questions]


def _outline(element: Element) -> shapely.Geometry:
    """The area within the rings, less courtyards. A relation's rings may each be made of several ways."""
    ways = [element.geometry, *(member.geometry for member in element.members if member.role in ("outer", "inner", ""))]
    lines = [[(node.lon, node.lat) for node in way] for way in ways if len(way) > 1]
    return shapely.build_area(shapely.MultiLineString(lines))


def _around(question: Question, buildings: Sequence[tuple[Element, shapely.Geometry]]) -> Iterator[Nearby]:
    """The reply mixes all the batch's points, so each takes only what is within its own radius."""
    assert question.point is not None
    lat, lon = question.point.lat, question.point.lon
    scale = (METRES_PER_DEGREE * math.cos(math.radians(lat)), METRES_PER_DEGREE)
    for element, outline in buildings:
        distance = shapely.transform(outline, lambda points: (points - (lon, lat)) * scale).distance(
            shapely.Point(0, 0)
        )
        if distance <= RADIUS_M:
            inside = outline.point_on_surface()
            facts = osm_facts(f"{element.type}/{element.id}", element.tags, round(inside.y, 7), round(inside.x, 7))
            yield Nearby(facts, element.tags, contains=distance == 0)
