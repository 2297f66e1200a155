"""Picking the right building among those around a geocoder's point. Mere nearness never counts."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from etazh.match.verify import Candidate, verify
from etazh.sources.remote.candidates import choose
from etazh.sources.remote.records import NOT_FOUND, Answer, Question

RADIUS_M = 50
# The tags of a building's first address and of a corner building's second.
ADDRESS_TAGS = (
    ("addr:street", "addr:housenumber"),
    ("addr2:street", "addr2:housenumber"),
    ("addr:street2", "addr:housenumber2"),
)


@dataclass(frozen=True)
class Nearby:
    facts: Answer
    tags: Mapping[str, str]
    contains: bool


def pick_building(question: Question, buildings: Iterable[Nearby]) -> Answer:
    """The building that carries the address, else the one that contains the point and has no other number."""
    point = question.point
    assert point is not None
    carrying, containing = [], []
    for building in buildings:
        statuses = _compare(question, building.tags)
        if "matched" in statuses:
            carrying.append(building.facts)
        elif building.contains and point.exact and not statuses:
            containing.append(building.facts)
    # Overlapping outlines, such as a tower on a podium, leave it open which is meant.
    if not carrying and len({facts.floors for facts in containing}) != 1:
        return NOT_FOUND
    best = choose(replace(facts, score=1.0 if carrying else 0.9) for facts in carrying or containing)
    return replace(best, region=point.region, settlement=point.settlement, matched_address=question.query)


def _compare(question: Question, tags: Mapping[str, str]) -> set[str]:
    """How each address on a building compares with the one sought."""
    point = question.point
    assert point is not None
    # A doubtful point does not vouch for its town, so that is checked too.
    region, places = (None, ()) if point.exact else (point.region, (point.settlement or "",))
    return {
        verify(question.address, Candidate(region, places, tags.get(street) or tags.get("addr:place"), house)).status
        for street, number in ADDRESS_TAGS
        for house in filter(None, tags.get(number, "").split(";"))
    }
