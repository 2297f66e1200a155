"""The Overpass API: the buildings around a batch of points."""

import json
from collections.abc import Sequence

import polars as pl
import shapely
from pydantic import BaseModel, TypeAdapter

from etazh.atlas.geography import outlines_near
from etazh.atlas.osm.buildings import drop_overhanging, with_parts
from etazh.atlas.osm.dump import NOT_BUILDINGS
from etazh.atlas.osm.facts import facts
from etazh.atlas.osm.measures import square_metres
from etazh.atlas.osm.opl import tag_columns
from etazh.atlas.osm.shapes import geometries
from etazh.atlas.tags import FACT_KEYS
from etazh.messages import Message
from etazh.model.fields import Answer
from etazh.sources.remote.faults import FaultKind, Throttled, TryLater
from etazh.sources.remote.limits import Limits, Policy
from etazh.sources.remote.nearby import RADIUS_M, pick_buildings, points_of
from etazh.sources.remote.protocol import WELL_KNOWN_ADDRESS, Point, Question, RemoteSource, Request
from etazh.sources.remote.replies import Latitude, Longitude, Reply

# A busy server admits a query sooner when it declares little time and memory.
HEADER = "[out:json][timeout:60][maxsize:134217728];"
SLOT_WAIT = 30
PARTS_RADIUS_M = 200  # the tallest part of a long building may lie far from the point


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


class Overpass(RemoteSource):
    batched = True
    test_question = Question("", WELL_KNOWN_ADDRESS, "", point=Point("", 55.7614, 37.6085, exact=True))
    policy = Policy(
        ("overpass-api.de",),
        one_off=Limits(rate=1, connections=1, budgets={"day": 10_000}, bytes_a_day=10**9),
        recurring=Limits(rate=1, connections=1, budgets={"day": 100}, bytes_a_day=10**7),
    )

    def request(self, questions: Sequence[Question]) -> Request:
        points = dict.fromkeys(f"{each.point.lat:.7f},{each.point.lon:.7f}" for each in questions if each.point)
        around = "".join(
            f'nwr[building](around:{RADIUS_M},{point});wr["building:part"](around:{PARTS_RADIUS_M},{point});'
            for point in points
        )
        return Request("/interpreter", form={"data": f"{HEADER}({around});out geom;"}, usual_prefix="/api")

    def read(self, questions: Sequence[Question], reply: Reply) -> list[Answer]:
        if reply.status == 429:
            wait = SLOT_WAIT if reply.retry_after is None else reply.retry_after
            raise Throttled(Message("remote.no_slot"), wait)
        reply.check_status()
        body = reply.parse(BODY)
        if "error" in body.remark:
            raise TryLater(FaultKind.ERROR_IN_REPLY, Message("remote.error_in_200", error=body.remark))
        # The reply mixes all the batch's points, so each takes only what is within its own radius.
        buildings = _buildings(body.elements)
        pairs = outlines_near(points_of(questions), geometries(buildings["outline"]), RADIUS_M)
        return pick_buildings(questions, pairs.hstack(buildings[pairs["outline"]].drop("outline")))


def _outline(element: Element) -> shapely.Geometry:
    """The area within the rings, less courtyards. A relation's rings may each be made of several ways."""
    ways = [element.geometry, *(member.geometry for member in element.members if member.role in ("outer", "inner", ""))]
    lines = [[(node.lon, node.lat) for node in way] for way in ways if len(way) > 1]
    return shapely.build_area(shapely.MultiLineString(lines))


def _buildings(elements: Sequence[Element]) -> pl.DataFrame:
    """The reply's buildings, with the floors of their parts, by the rules that read an extract."""
    objects = _objects(elements)
    buildings = objects.filter("is_building").with_row_index("building")
    parts = objects.filter(~pl.col("is_building"), "is_part").with_columns(id="osm_id")
    points = shapely.points(parts.select("lon", "lat").to_numpy().reshape(-1, 2))
    part, host = shapely.STRtree(geometries(buildings["outline"])).query(points, "intersects")
    inside = parts[part].with_columns(building=pl.Series(host, dtype=pl.UInt32))
    return with_parts(buildings, drop_overhanging(inside, buildings))


def _objects(elements: Sequence[Element]) -> pl.DataFrame:
    drawn = [(element, outline) for element in elements if not (outline := _outline(element)).is_empty]
    outlines = [outline for _, outline in drawn]
    lon, lat = shapely.get_coordinates(shapely.point_on_surface(outlines)).round(7).T
    osm_tags = [json.dumps(element.tags, ensure_ascii=False, separators=(",", ":")) for element, _ in drawn]
    objects = pl.DataFrame(
        {
            "osm_id": pl.Series([f"{element.type}/{element.id}" for element, _ in drawn], dtype=pl.String),
            "osm_tags": pl.Series(osm_tags, dtype=pl.String),
            "outline": pl.Series([outline.wkb for outline in outlines], dtype=pl.Binary),
            "lat": lat,
            "lon": lon,
            "area_m2": square_metres(shapely.area(outlines), lat),
        }
    )
    tags = tag_columns(objects["osm_tags"], FACT_KEYS)
    kinds = tags.select(
        kind="building",
        is_building=pl.col("building").fill_null("no").is_in(NOT_BUILDINGS).not_(),
        is_part=pl.col("building:part").fill_null("no") != "no",
    )
    return objects.hstack(facts(tags)).hstack(kinds)
