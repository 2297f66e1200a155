"""Nominatim's /search and /reverse, so that its clients can use etazh unchanged.

Such a client takes any house that it is given for the right one. So only a `matched` row is described as a house; a
doubtful one is described as a street, with no house number, OSM object or floors.
"""

import json
import math
import zlib
from typing import Annotated, Literal

import polars as pl
import shapely
from fastapi import APIRouter, Query
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field

from etazh.address.standard import standardise
from etazh.atlas.geography import METRES_PER_DEGREE
from etazh.errors import BadInput
from etazh.model.frames import RESULT
from etazh.model.sources import OSM_CREDIT
from etazh.model.status import Status
from etazh.pipeline.lookup import Lookup
from etazh.web.languages import API_LANGUAGE
from etazh.web.rows import Json
from etazh.web.state import State

router = APIRouter(tags=["Nominatim's protocol"])
HOUSE = {"class": "building", "type": "yes", "place_rank": 30, "addresstype": "building"}
STREET = {"class": "highway", "type": "road", "place_rank": 26, "addresstype": "road"}
TOWN = {"class": "place", "type": "town", "place_rank": 16, "addresstype": "town"}
SMALLEST_BOX_M = 30
_NOT_EXTRA = ("address", "lat", "lon", "osm_id", "osm_tags", "attribution")


class Output(BaseModel):
    format: Literal["json", "jsonv2", "geojson"] = "jsonv2"
    addressdetails: bool = False
    extratags: bool = False
    namedetails: bool = False
    polygon_geojson: bool = False
    polygon_text: bool = False


class Search(Output):
    q: str = ""
    state: str = ""
    county: str = ""
    city: str = ""
    street: str = Field(default="", description="With the house number, before or after")
    viewbox: str = Field(default="", pattern=r"^(-?\d+(\.\d+)?(,-?\d+(\.\d+)?){3})?$")
    bounded: bool = False

    def spellings(self) -> list[str]:
        """The address as given and, if it starts with a number as Nominatim's often do, with that after the street."""
        street, _, rest = (self.q or self.street).strip().partition(",")
        number, _, name = street.partition(" ")
        streets = [self.q or self.street, *([f"{name}, {number},{rest}"] if name and number[0].isdigit() else [])]
        places = () if self.q else (self.state, self.county, self.city)
        return [", ".join(filter(None, (*places, one))) for one in streets]

    def allows(self, lat: float, lon: float) -> bool:
        if not (self.bounded and self.viewbox):
            return True
        x1, y1, x2, y2 = map(float, self.viewbox.split(","))
        return min(x1, x2) <= lon <= max(x1, x2) and min(y1, y2) <= lat <= max(y1, y2)


class Reverse(Output):
    lat: float = Field(ge=-90, le=90)
    lon: float = Field(ge=-180, le=180)
    addressdetails: bool = True


@router.get("/search")
async def search(asked: Annotated[Search, Query()], state: State) -> list[Json] | Json:
    if not any(spellings := asked.spellings()):
        raise BadInput("web.value_missing", name="q")
    found = await state.batching_geocoder.look_up(spellings[0])
    # The other spelling is tried only for an unknown street, so the number in "8 Марта" is never taken for a house's.
    if len(spellings) > 1 and found.result["status"] in (Status.SETTLEMENT, Status.NOT_FOUND):
        found = max(
            found, await state.batching_geocoder.look_up(spellings[1]), key=lambda one: one.result["score"] or 0
        )
    lat, lon = found.result["lat"], found.result["lon"]
    places = [await _place(found, asked)] if lat is not None and asked.allows(lat, lon) else []
    return _feature_collection(places) if asked.format == "geojson" else places


@router.get("/reverse")
async def reverse(asked: Annotated[Reverse, Query()], state: State) -> Json:
    found = await state.batching_geocoder.look_up(f"{asked.lat:.7f}, {asked.lon:.7f}")
    if found.result["status"] not in (Status.MATCHED, Status.PROBABLE):
        return {"error": "Unable to geocode"}  # the protocol's words, which clients compare
    place = await _place(found, asked)
    return _feature_collection([place]) if asked.format == "geojson" else place


async def _place(found: Lookup, output: Output) -> Json:
    row = found.result
    exact = row["status"] == Status.MATCHED
    tags: Json = json.loads(row["osm_tags"] or "{}") if exact else {}
    address, shape = _address(found), None
    if exact and (output.polygon_geojson or output.polygon_text):
        shape = await run_in_threadpool(_outline, found)
    kind = HOUSE if exact else TOWN if row["status"] == Status.SETTLEMENT else STREET
    place = {
        "place_id": zlib.crc32(f"{row['lat']},{row['lon']}".encode()),
        "licence": row["attribution"] or OSM_CREDIT,
        "lat": str(row["lat"]),
        "lon": str(row["lon"]),
        **kind,
        "type": tags.get("building", kind["type"]),
        "importance": row["score"],
        "name": tags.get("name", ""),
        "display_name": ", ".join(dict.fromkeys(address.values())),
        "boundingbox": [f"{side:.7f}" for side in _box(row, shape)],
    }
    if exact and row["osm_id"]:
        osm_type, _, number = row["osm_id"].partition("/")
        place |= {"osm_type": osm_type, "osm_id": int(number)}
    if output.format != "json":
        place["category"] = place.pop("class")
    shape = shape or shapely.Point(row["lon"], row["lat"])
    optional = {
        "address": output.addressdetails and address | {"country_code": "ru"},
        "extratags": output.extratags and _extra_tags(row, tags),
        "namedetails": output.namedetails and {key: text for key, text in tags.items() if key.startswith("name")},
        "geojson": output.polygon_geojson and shapely.geometry.mapping(shape),
        "geotext": output.polygon_text and shape.wkt,
    }
    return place | {name: value for name, value in optional.items() if value is not False}


def _address(found: Lookup) -> dict[str, str]:
    """From the house outwards."""
    row, explanation = found.result, found.reading
    tags = json.loads(row["osm_tags"] or "{}")
    house, street = tags.get("addr:housenumber"), tags.get("addr:street")
    if explanation["house"] or explanation["streets"]:  # a corner house is given under the address that was asked for
        house, street = explanation["house"], next(iter(explanation["streets"]), street)
    town = row["settlement"]
    if row["status"] == Status.MATCHED and row["matched_address"] and not (street and town):  # only a register has it
        registered = standardise(pl.Series([row["matched_address"]]), pl.DataFrame([row | {"note": None}], RESULT)).row(
            0, named=True
        )
        street, town = street or registered["address_street"], town or registered["address_settlement"]
    parts = {
        "house_number": house if row["status"] == Status.MATCHED else None,
        "road": street if row["status"] != Status.SETTLEMENT else None,
        "city": town,
        "state": row["region"],
        "country": "Россия",
    }
    return {part: text for part, text in parts.items() if text}


def _extra_tags(row: Json, tags: Json) -> dict[str, str]:
    """The building's own tags, with the merged floors as `building:levels`, and the result's columns as `etazh:*`."""
    extra = {key: text for key, text in tags.items() if not key.startswith(("addr:", "name"))}
    extra["building:levels"] = row["floors"] if row["status"] == Status.MATCHED else None
    extra |= {f"etazh:{name}": value for name, value in API_LANGUAGE.word_within(row).items() if name not in _NOT_EXTRA}
    return {key: str(value) for key, value in extra.items() if value is not None}


def _outline(found: Lookup) -> shapely.Geometry | None:
    row, atlas = found.result, found.atlas
    footprints = atlas.by_osm_id([row["osm_id"]])["footprint"].drop_nulls() if atlas and row["osm_id"] else ()
    return next(map(shapely.from_wkb, footprints), None)


def _box(row: Json, outline: shapely.Geometry | None) -> tuple[float, float, float, float]:
    """South, north, west and east of the outline if it was asked for, else of the ground around the point."""
    if outline:
        west, south, east, north = outline.bounds
        return south, north, west, east
    up = max(row["point_error_m"] or 0, SMALLEST_BOX_M) / METRES_PER_DEGREE
    across = up / math.cos(math.radians(row["lat"]))
    return row["lat"] - up, row["lat"] + up, row["lon"] - across, row["lon"] + across


def _feature_collection(places: list[Json]) -> Json:
    features = []
    for place in places:
        south, north, west, east = map(float, place.pop("boundingbox"))
        point = {"type": "Point", "coordinates": [float(place.pop("lon")), float(place.pop("lat"))]}
        geometry = place.pop("geojson", point)
        features.append(
            {"type": "Feature", "properties": place, "bbox": [west, south, east, north], "geometry": geometry}
        )
    return {"type": "FeatureCollection", "features": features}
