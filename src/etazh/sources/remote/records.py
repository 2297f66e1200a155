"""What a source is asked, and what it answers."""

from dataclasses import dataclass

GEOCODERS = ("2gis", "nominatim")
# These look at the buildings around a geocoder's point.
SURVEYORS = ("atlas", "overpass")


@dataclass(frozen=True, slots=True)
class Point:
    """Where a geocoder put an address."""

    via: str
    lat: float
    lon: float
    exact: bool
    region: str | None = None
    settlement: str | None = None


@dataclass(frozen=True, slots=True)
class Question:
    key: str
    address: str  # as the row has it; candidates are checked against this
    query: str  # in the map's spelling
    floors_only: bool = False  # the building is known
    point: Point | None = None  # for a surveyor


@dataclass(frozen=True, slots=True)
class Answer:
    """The fields are those of `columns.FACTS`."""

    status: str
    lat: float | None = None
    lon: float | None = None
    floors: int | None = None
    height_m: float | None = None
    purpose: str | None = None
    region: str | None = None
    settlement: str | None = None
    matched_address: str | None = None
    osm_id: str | None = None
    osm_tags: str | None = None
    score: float | None = None
    note: str | None = None


NOT_FOUND = Answer("not_found")
