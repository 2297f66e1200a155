"""Picking the right building among those around a geocoder's point. Mere nearness never counts."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import polars as pl

from etazh.atlas.atlas import BULK, FACTS
from etazh.atlas.osm.addresses import addresses
from etazh.match.verify import Agreement, Candidate, verify
from etazh.messages import Message, decode_note, encode_note
from etazh.model.fields import Answer
from etazh.model.status import Status
from etazh.sources.remote.protocol import NOT_FOUND, Question

RADIUS_M = 50


class _Address(NamedTuple):
    street: str | None
    house: str
    litera: str


def points_of(questions: Sequence[Question]) -> pl.DataFrame:
    rows = [(question.key, question.point.lat, question.point.lon) for question in questions if question.point]
    return pl.DataFrame(rows, {"key": pl.String, "lat": pl.Float64, "lon": pl.Float64}, orient="row")


def pick_buildings(questions: Sequence[Question], nearby: pl.DataFrame) -> list[Answer]:
    """An answer to each question. `nearby` has the buildings around their points, as `Atlas.near` gives them."""
    nearby = nearby.sort(BULK, "osm_id", descending=[True, False]).with_row_index("row")
    carried = _addresses_of(nearby)
    around = defaultdict(list)
    for building in nearby.iter_rows(named=True):
        around[building["key"]].append(building | {"addresses": carried[building["row"]]})
    return [_pick(question, around[question.key]) for question in questions]


def _addresses_of(buildings: pl.DataFrame) -> defaultdict[int, list[_Address]]:
    """What each row's tags say, read as the map's are."""
    no_relations = pl.DataFrame(schema={"id": pl.String, "street": pl.String})
    found = addresses(buildings.select("row", "osm_tags", id="osm_id"), "row", no_relations)
    found = found.select("row", pl.coalesce("street", "place", "suburb"), "housenumber", pl.col("letter").fill_null(""))
    carried = defaultdict(list)
    for row, *address in found.iter_rows():
        carried[row].append(_Address(*address))
    return carried


def _pick(question: Question, buildings: Sequence[dict[str, Any]]) -> Answer:
    """The main building that carries the address, else the one that contains the point and has no other number."""
    point = question.point
    assert point is not None
    # A doubtful point does not vouch for its town, so that is checked too.
    region, places = (None, ()) if point.exact else (point.region, (point.settlement or "",))
    carrying = [
        (agreement, building)
        for building in buildings
        for street, house, litera in building["addresses"]
        if (agreement := verify(question.address, Candidate(region, places, street, house, None, litera))).status
        == Status.MATCHED
    ]
    containing = [one for one in buildings if point.exact and one["contains"] and not one["addresses"]]
    if carrying:
        agreement, building = max(carrying, key=lambda pair: pair[0].score)
    elif len({one["floors"] for one in containing}) == 1:  # a tower on a podium leaves it open which is meant
        agreement, building = Agreement(Status.MATCHED, (Message("match.holds_point"),)), containing[0]
    else:
        return NOT_FOUND
    return Answer(
        Status.MATCHED,
        **{name: building[name] for name in FACTS},
        region=point.region,
        settlement=point.settlement,
        matched_address=question.query,
        score=agreement.score,
        note=encode_note(*agreement.notes, *decode_note(building["note"])),
    )
