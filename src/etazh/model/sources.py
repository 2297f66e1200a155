"""The registry of sources. The merge and the dispatcher know a source only by its line here."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Flag, auto

OSM_CREDIT = "© OpenStreetMap contributors, ODbL"
INTERPOLATED = "interpolated"  # the `point_source` of a point between known houses, whoever knows them
# A column that only this publisher's files have, and the credit that they are owed.
REGISTER_CREDITS = {
    "houseguid": "Фонд развития территорий",
    "qc_geo": "ГИС ЖКХ, «Если быть точным» (tochno.st), CC BY 4.0",
    "r_floors": "How-old-is-this-house, © Кон-Тики, ODbL",
    "has_parts": "Overture Maps Foundation, ODbL",
}


class Ability(Flag):
    GEOCODES = auto()  # finds an address
    SURVEYS = auto()  # picks the building at another source's point
    READS_MAP = auto()  # holds OpenStreetMap's data, so it cannot tell apart what the local map cannot
    KEYED_BY_ADDRESS = auto()  # describes an address, not an outline; its point is used only where no equal has one
    CORRECTS = auto()  # is a user's word on the floors
    OVERRULES = auto()  # settles which building it is, whatever the others say


@dataclass(frozen=True)
class Service:
    """How a remote source is reached."""

    implementation: str  # module:class, in `sources.remote`
    url: str | None = None  # the defaults of its settings
    rate: str | None = None
    paid: bool = False  # it needs a key and a budget


@dataclass(frozen=True)
class Source:
    name: str
    rank: str  # the name under which `merge_order` places it
    abilities: Ability
    credit: str | None = None
    shown_as: str | None = None  # in the result, if not by its name
    service: Service | None = None


CORRECTION = Source("correction", "correction", Ability.KEYED_BY_ADDRESS | Ability.CORRECTS)  # typed floors
REGISTER = Source("register", "register", Ability.KEYED_BY_ADDRESS)
MAP = Source("osm", "osm", Ability.GEOCODES | Ability.READS_MAP, OSM_CREDIT)
CHOSEN = Source("chosen", "osm", Ability.OVERRULES, OSM_CREDIT, "osm")  # the building that a user picked, or none
OUTLINE = Source("outline", "osm", Ability.SURVEYS | Ability.READS_MAP, OSM_CREDIT, "osm")  # at a register's point
ATLAS = Source("atlas", "osm", Ability.SURVEYS | Ability.READS_MAP, OSM_CREDIT, "osm")  # at a geocoder's point
LAYER = Source("layer", "layer", Ability.KEYED_BY_ADDRESS)
# What each local source says of the building that a user picked, under whatever address it lists it.
OF_CHOSEN_BUILDING = {MAP: CHOSEN} | {
    one: replace(one, name=f"chosen_{one.name}", shown_as=one.name) for one in (REGISTER, LAYER)
}

# In their default order of rank.
SOURCES = {
    source.name: source
    for source in (
        CORRECTION,
        REGISTER,
        Source(
            "2gis",
            "2gis",
            Ability.GEOCODES,
            "© 2GIS",
            service=Service("twogis:TwoGis", "https://catalog.api.2gis.com", "10/s", paid=True),
        ),
        MAP,
        CHOSEN,
        Source(
            "nominatim", "osm", Ability.GEOCODES | Ability.READS_MAP, OSM_CREDIT, service=Service("nominatim:Nominatim")
        ),
        OUTLINE,
        ATLAS,
        Source(
            "overpass", "osm", Ability.SURVEYS | Ability.READS_MAP, OSM_CREDIT, service=Service("overpass:Overpass")
        ),
        LAYER,
        *OF_CHOSEN_BUILDING.values(),
    )
}
SERVICES = {name: source.service for name, source in SOURCES.items() if source.service}
GEOCODERS = tuple(name for name in SERVICES if Ability.GEOCODES in SOURCES[name].abilities)
SURVEYORS = tuple(name for name in SERVICES if Ability.SURVEYS in SOURCES[name].abilities)
DEFAULT_ORDER = tuple(dict.fromkeys(source.rank for source in SOURCES.values()))


def sources_by_rank(order: Sequence[str] = DEFAULT_ORDER) -> list[Source]:
    """Every source, by a `merge_order`. Ranks that it leaves out follow in their default order."""
    ranks = [*order, *DEFAULT_ORDER]
    return sorted(SOURCES.values(), key=lambda source: ranks.index(source.rank))
