"""Judging what a geocoder offers, with etazh's own matcher."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from etazh.atlas.geography import metres
from etazh.atlas.tags import describe
from etazh.match.verify import Candidate, verify
from etazh.sources.remote.records import NOT_FOUND, Answer

RANKS = ("matched", "probable", "street", "settlement", "not_found")
SAME_SITE_M = 150  # outlines this close that share an address are parts of one property
SAME_PLACE_M = 5_000  # pieces of one street or settlement


def osm_facts(osm_id: str | None, tags: Mapping[str, str], lat: float, lon: float) -> Answer:
    """What an OpenStreetMap building's tags say, taking it to be the right one."""
    facts = describe(tags)
    raw = json.dumps(dict(tags), ensure_ascii=False, separators=(",", ":"))
    return Answer(
        "matched", lat, lon, facts.floors, facts.height_m, facts.purpose, osm_id=osm_id, osm_tags=raw, note=facts.note
    )


def judge(address: str, spellings: Sequence[Candidate], facts: Answer, doubt: str | None = None) -> Answer:
    """`facts` with the status that the best of an object's addresses earns. A `doubt` rules out `matched`."""
    verdicts = ((verify(address, candidate), candidate) for candidate in spellings)
    verdict, candidate = min(verdicts, key=lambda pair: (RANKS.index(pair[0].status), -pair[0].score))
    if verdict.status == "not_found":
        return NOT_FOUND
    status, score, note = verdict.status, verdict.score, verdict.note
    if status == "matched" and doubt:
        status, score, note = "probable", min(score, 0.8), doubt
    parts = (facts.settlement, candidate.street, candidate.house)
    if status in ("street", "settlement"):
        # The object may be another house: only its whereabouts are of use.
        facts = Answer(status, facts.lat, facts.lon, settlement=facts.settlement)
    written = parts[: {"street": 2, "settlement": 1}.get(status, 3)]
    return replace(
        facts,
        status=status,
        score=score,
        note="; ".join(filter(None, (note, facts.note))) or None,
        region=candidate.region,
        matched_address=", ".join(dict.fromkeys(filter(None, written))) or None,
    )


def choose(answers: Iterable[Answer]) -> Answer:
    """The best of the judged candidates; `ambiguous` where equally good buildings lie far apart."""
    ranked = sorted(answers, key=_merit, reverse=True)
    if not ranked or ranked[0].status == "not_found":
        return NOT_FOUND
    best = ranked[0]
    equals = [other for other in ranked if (other.status, other.score) == (best.status, best.score)]
    spread = max(_metres(best, other) for other in equals)
    if best.status in ("street", "settlement"):
        places = {(other.region, other.settlement) for other in equals}
        return NOT_FOUND if spread > SAME_PLACE_M and len(places) > 1 else best
    if spread <= SAME_SITE_M:
        return best
    listed = "; ".join(f"{other.matched_address} ({other.lat:.5f}, {other.lon:.5f})" for other in equals[:5])
    return Answer("ambiguous", score=best.score, note=f"several buildings fit: {listed}")


def _merit(answer: Answer) -> tuple[float, ...]:
    """Of buildings that share an address, the main one is the block of flats, or else the tallest."""
    return -RANKS.index(answer.status), answer.score or 0, answer.purpose == "apartments", answer.floors or 0


def _metres(one: Answer, other: Answer) -> float:
    assert one.lat is not None and one.lon is not None and other.lat is not None and other.lon is not None
    return float(metres(one.lat, one.lon, other.lat, other.lon))
