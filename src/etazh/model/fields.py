"""The fields, declared once. Frame schemas, SQL columns, the merge, exports and the dashboard follow from here."""

from dataclasses import dataclass
from enum import Enum, StrEnum, auto
from typing import Annotated, Any, get_args, get_origin, get_type_hints

from etazh.model.status import Status

MAX_FLOORS = 110  # Russia's tallest buildings have about 100
MIN_HEIGHT_M, MAX_HEIGHT_M = 1.5, 550  # the tallest has 462 m, and the Ostankino tower 540 m
STOREY_M = 3.2  # of a block of flats, with its share of the plinth and the roof
FLOORS_DISAGREE = 2  # a smaller difference is an attic or a basement counted differently


class Taken(Enum):
    """Which source the merge takes a field from."""

    WITH_POINT = auto()  # the one that located the row
    AS_SURE = auto()  # the first that has it, of those as sure of the place as the row is
    ANY = auto()  # the same, or else the first that has it at all
    STATED = auto()  # the first that has it, of those sure of the building
    ESTIMATE = auto()  # the one whose estimate is the best founded; these fields go together


class Group(StrEnum):
    """Columns that a result has only when `--add` asks for them."""

    PASSPORT = "passport"
    ADDRESS = "address"
    FOOTPRINT = "footprint"  # no column of its own: outlines take the place of points


@dataclass(frozen=True)
class Labels:
    """Marks a field that holds codes. The code X is called `labels.<kind>_X` in the catalogues."""

    kind: str


_OF_SOURCES = Labels("source")


@dataclass(frozen=True, slots=True)
class Answer:
    """What any source says of one row. A field with no `Taken` is for review and is not in the result.

    A `probable` answer holds the floors of the building that it suspects: only the merge decides what counts as fact.
    """

    status: Annotated[Status, Taken.WITH_POINT, Labels("status")]
    lat: Annotated[float | None, Taken.WITH_POINT] = None
    lon: Annotated[float | None, Taken.WITH_POINT] = None
    floors: Annotated[int | None, Taken.STATED] = None
    height_m: Annotated[float | None, Taken.STATED] = None
    purpose: Annotated[str | None, Taken.STATED, Labels("purpose")] = None
    region: Annotated[str | None, Taken.ANY] = None
    settlement: Annotated[str | None, Taken.ANY] = None
    matched_address: Annotated[str | None, Taken.AS_SURE] = None
    osm_id: Annotated[str | None, Taken.AS_SURE] = None
    osm_tags: Annotated[str | None, Taken.AS_SURE] = None
    score: Annotated[float | None, Taken.WITH_POINT] = None
    note: Annotated[str | None, Taken.WITH_POINT] = None  # encoded messages
    point_source: Annotated[str | None, Taken.WITH_POINT, _OF_SOURCES] = None  # only if it is not the source's own name
    point_error_m: Annotated[int | None, Taken.WITH_POINT] = None
    floors_estimate: Annotated[int | None, Taken.ESTIMATE] = None
    floors_low: Annotated[int | None, Taken.ESTIMATE] = None
    floors_high: Annotated[int | None, Taken.ESTIMATE] = None
    estimate_from: Annotated[str | None, Taken.ESTIMATE, Labels("estimate_from")] = None
    year_built: Annotated[int | None, Taken.STATED, Group.PASSPORT] = None
    flats: Annotated[int | None, Taken.STATED, Group.PASSPORT] = None
    entrances: Annotated[int | None, Taken.STATED, Group.PASSPORT] = None
    lifts: Annotated[int | None, Taken.STATED, Group.PASSPORT] = None
    walls: Annotated[str | None, Taken.STATED, Group.PASSPORT, Labels("walls")] = None
    footprint_m2: Annotated[int | None, Taken.STATED, Group.PASSPORT] = None
    fias_id: Annotated[str | None, Taken.STATED, Group.PASSPORT] = None
    cadastral_number: Annotated[str | None, Taken.STATED, Group.PASSPORT] = None
    attribution: str | None = None  # only where it is not the credit in the registry
    candidates: str | None = None  # of an `ambiguous` row: a JSON list of objects with `osm_id` and `address`


@dataclass(frozen=True)
class Field:
    name: str
    kind: type  # str, int or float
    taken: Taken | None = None
    group: Group | None = None
    labels: Labels | None = None


def _read_declaration(name: str, hint: object) -> Field:
    value, *marks = get_args(hint) if get_origin(hint) is Annotated else [hint]
    kind = next((kind for kind in (int, float) if kind in get_args(value)), str)
    by_type: dict[type, Any] = {type(mark): mark for mark in marks}
    return Field(name, kind, by_type.get(Taken), by_type.get(Group), by_type.get(Labels))


ANSWER_FIELDS = {
    name: _read_declaration(name, hint) for name, hint in get_type_hints(Answer, include_extras=True).items()
}


# What a register may state. It has no outline to measure, and its purpose is worked out from its type of house.
REGISTER_FIELDS = [
    field
    for field in ANSWER_FIELDS.values()
    if field.taken is Taken.STATED and field.name not in ("footprint_m2", "purpose")
]


def _answer_fields(names: str) -> list[Field]:
    return [ANSWER_FIELDS[name] for name in names.split()]


# A `Field` written out here is worked out by the merge or the store. `X_source` names the source of the stated field X.
_IN_ORDER = [
    *_answer_fields("status lat lon point_source floors"),
    Field("floors_source", str, labels=_OF_SOURCES),
    *_answer_fields("height_m floors_estimate floors_low floors_high"),
    Field("floors_best", int),
    Field("floors_basis", str, labels=Labels("basis")),
    *_answer_fields("region settlement purpose matched_address osm_id osm_tags score note"),
    Field("remote", str, labels=Labels("remote")),
    Field("updated_at", str),
    *_answer_fields("attribution point_error_m estimate_from"),
    Field("purpose_source", str, labels=_OF_SOURCES),
]
# These compare the list's own point and floors with the result, and are written only where it has some.
CHECKS = [Field("distance_m", int), Field("floors_difference", int), Field("mismatch", str, labels=Labels("mismatch"))]
_ADDRESS_PARTS = "postcode region district settlement street house korpus stroenie litera flat"
_OF_THE_ADDRESS = [
    Field(name, str, group=Group.ADDRESS)
    for name in ("standard_address", *(f"address_{part}" for part in _ADDRESS_PARTS.split()), "building_key")
]
# Every column that a result can have. A new field of `Answer` follows the others of its group.
RESULT_FIELDS = {
    field.name: field
    for field in [*_IN_ORDER, *CHECKS, *(one for one in ANSWER_FIELDS.values() if one.taken), *_OF_THE_ADDRESS]
}


def result_fields(*groups: Group) -> list[Field]:
    """The default columns, and those of these groups."""
    return [field for field in RESULT_FIELDS.values() if field.group in (None, *groups) and field not in CHECKS]


def labels_of(name: str) -> Labels | None:
    return RESULT_FIELDS[name].labels if name in RESULT_FIELDS else None
