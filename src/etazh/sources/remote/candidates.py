"""Judging what a geocoder offers, with etazh's own matcher."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from etazh.address.house_number import house_of
from etazh.atlas.atlas import OUTBUILDING_REACH_M
from etazh.atlas.geography import metres
from etazh.atlas.purposes import ANCILLARY
from etazh.atlas.tags import describe
from etazh.match.houses import SAME_SITE_M
from etazh.match.matcher import MAX_LISTED
from etazh.match.verify import Candidate, verify
from etazh.messages import Message, decode_note, encode_note
from etazh.model.fields import Answer
from etazh.model.status import Status, score_of
from etazh.sources.remote.protocol import NOT_FOUND

SAME_PLACE_M = 5_000  # pieces of one street or settlement
_LABEL_PARTS = {Status.SETTLEMENT: 1, Status.STREET: 2}  # of the settlement, the street and the house


def osm_facts(osm_id: str | None, tags: Mapping[str, str], lat: float, lon: float) -> Answer:
    """What an OpenStreetMap building's tags say, taking it to be the right one."""
    facts = describe(tags)
    raw = json.dumps(dict(tags), ensure_ascii=False, separators=(",", ":"))
    return Answer(
        Status.MATCHED,
        lat,
        lon,
        facts.floors,
        facts.height_m,
        facts.purpose,
        osm_id=osm_id,
        osm_tags=raw,
        note=facts.note,
    )


def judge(address: str, spellings: Sequence[Candidate], facts: Answer, doubt: Message | None = None) -> Answer:
    """`facts` with the status that the best of an object's addresses earns. A `doubt` rules out `matched`."""
    compared = ((verify(address, candidate), candidate) for candidate in spellings)
    agreement, candidate = max(compared, key=lambda pair: pair[0].score)
    status, notes = agreement.status, agreement.notes
    if status == Status.NOT_FOUND:
        return NOT_FOUND
    if status == Status.MATCHED and doubt:
        status, notes = Status.PROBABLE, (*notes, doubt)
    house = house_of(candidate.house or "")
    label = (facts.settlement, candidate.street, house and str(house))[: _LABEL_PARTS.get(status)]
    if status in _LABEL_PARTS:  # the object may be another house: only its whereabouts are of use
        facts = Answer(status, facts.lat, facts.lon, settlement=facts.settlement)
    return replace(
        facts,
        status=status,
        score=score_of(status, bool(notes)),
        note=encode_note(*notes, *decode_note(facts.note)),
        region=candidate.region,
        matched_address=", ".join(dict.fromkeys(filter(None, label))) or None,
    )


def choose(answers: Iterable[Answer], reach_m: Mapping[str | None, float] | None = None) -> Answer:
    """The best of the judged candidates, or `ambiguous` where equally good ones are different houses, as on the map.

    `reach_m` says by `osm_id` how far an outline reaches from its point, where the source tells.
    """
    ranked = sorted(answers, key=_merit, reverse=True)
    if not ranked or ranked[0].status == Status.NOT_FOUND:
        return NOT_FOUND
    best, reach = ranked[0], reach_m or {}
    equals = [other for other in ranked if other.score == best.score]
    if best.status in _LABEL_PARTS:
        elsewhere = any((other.region, other.settlement) != (best.region, best.settlement) for other in equals)
        return NOT_FOUND if elsewhere and any(_metres(best, other) > SAME_PLACE_M for other in equals) else best

    def is_another_house(other: Answer) -> bool:
        distance = _metres(best, other)
        gap = distance - reach.get(best.osm_id, 0) - reach.get(other.osm_id, 0)
        gap -= OUTBUILDING_REACH_M * (other.purpose in ANCILLARY)
        return gap > SAME_SITE_M or (distance > 0 and other.matched_address != best.matched_address)

    rivals = [other for other in equals if is_another_house(other)]
    if not rivals:
        return best
    listed = [f"{one.matched_address} ({one.lat:.5f}, {one.lon:.5f})" for one in [best, *rivals][:MAX_LISTED]]
    note = encode_note(Message("merge.several_fit", buildings=listed))
    return Answer(Status.AMBIGUOUS, score=score_of(Status.AMBIGUOUS), note=note)


def _merit(answer: Answer) -> tuple[float, ...]:
    """With no areas to go by, the main building of an address is the block of flats, or else the tallest."""
    return answer.score or 0, answer.purpose == "apartments", answer.floors or 0


def _metres(one: Answer, other: Answer) -> float:
    assert one.lat is not None and one.lon is not None and other.lat is not None and other.lon is not None
    return float(metres(one.lat, one.lon, other.lat, other.lon))
