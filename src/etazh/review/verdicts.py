"""A reviewer's verdict on a row, the decision that it amounts to, and a decision as answers for the merge."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from etazh.errors import BadInput
from etazh.messages import Message, encode_note
from etazh.model.fields import MAX_FLOORS
from etazh.model.frames import ANSWER, KEYED_ANSWERS
from etazh.model.sources import CHOSEN, CORRECTION, SOURCES, Ability
from etazh.model.status import SCORES, Status
from etazh.review.cases import Case, Facts, reference
from etazh.store.decisions import Decision

ACCEPT, REJECT = "accept", "reject"
CHARACTERS_SHOWN = 40
_OSM_ID = re.compile(r"(?:https?://[^/\s]+/)?((?:node|way|relation)/-?[0-9]{1,18})(?:[/?#]\S*)?")
_WORDS = {
    **dict.fromkeys((ACCEPT, "yes", "ok", "принять", "верно", "да"), ACCEPT),
    **dict.fromkeys((REJECT, "no", "none", "отклонить", "неверно", "нет"), REJECT),
}
_REJECTED = dict.fromkeys(ANSWER) | {
    "status": Status.NOT_FOUND,
    "score": SCORES[Status.NOT_FOUND],
    "note": encode_note(Message("review.rejected")),
}
_CHOSEN = {
    "status": Status.MATCHED,
    "score": SCORES[Status.MATCHED],
    "note": encode_note(Message("review.chosen")),
    "point_error_m": None,
    "candidates": None,
}


@dataclass(frozen=True)
class Verdict:
    choice: str | int | None  # ACCEPT, REJECT, a candidate's number from 1, or an OSM id
    floors: int | None

    @property
    def osm_id(self) -> str | None:
        return self.choice if isinstance(self.choice, str) and self.choice not in (ACCEPT, REJECT) else None

    @property
    def picks_a_building(self) -> bool:
        return self.choice not in (None, REJECT)


def read_verdict(choice: str | None, floors: str | None) -> Verdict | None:
    """A verdict from what was typed; None if both are blank."""
    choice, floors = (choice or "").strip().lower(), (floors or "").strip()
    count = _whole(floors)
    if floors and not (count and count <= MAX_FLOORS):
        raise BadInput("review.bad_floors", limit=MAX_FLOORS, typed=floors[:CHARACTERS_SHOWN])
    link = _OSM_ID.fullmatch(choice)
    read = _WORDS.get(choice) or _whole(choice) or (link[1] if link else None)
    if choice and not read:
        raise BadInput("review.bad_decision", typed=choice[:CHARACTERS_SHOWN])
    return Verdict(read, count) if read or count else None


def _whole(text: str) -> int | None:
    number = re.fullmatch(r"([0-9]{1,6})(?:[.,]0+)?", text)
    return int(number[1]) if number else None


def decide(case: Case, verdict: Verdict, mapped: Mapping[str, Facts]) -> Decision:
    """The decision that a verdict amounts to. `mapped` has the building that it names, if the map does."""
    key, address = case.row["key"], case.row["address"]
    if key is None:
        raise BadInput("review.no_address")
    decision = replace(case.decision, key=key, address=address) if case.decision else Decision(key, address)
    settled = _is_matched(decision.building or case.undecided)
    if verdict.choice == ACCEPT and settled and (case.decision or case.undecided["conflict"]):
        # The building is not in question, so it is the floors that are accepted.
        if not case.decision:
            decision = replace(decision, floors=case.undecided["floors"], floors_from=case.undecided["floors_source"])
    elif verdict.choice is not None:
        decision = _with_building(decision, case, _find_choice(case, verdict, mapped))
    if verdict.floors and verdict.floors != decision.floors:
        decision = replace(decision, floors=verdict.floors, floors_from=None)
    return decision


def _is_matched(facts: Facts) -> bool:
    return bool(facts["status"] == Status.MATCHED)


def _with_building(decision: Decision, case: Case, chosen: Facts | None) -> Decision:
    building: Facts = {field: chosen[field] for field in ANSWER} | _CHOSEN if chosen else _REJECTED
    so_far = decision.building or case.undecided
    if _is_matched(so_far) and _spot(so_far) != _spot(building):
        decision = replace(decision, floors=None, floors_from=None)  # they were of the building that is given up
    if chosen is None or Ability.READS_MAP in SOURCES[chosen["source"]].abilities:
        return replace(decision, building=building, building_from=None, registered=None)
    # A chosen building's floors rank and are credited as the map's, so another source's become a correction.
    if building["floors"] and decision.floors is None:
        decision = replace(decision, floors=building["floors"], floors_from=chosen["source"])
    return replace(decision, building=building | {"floors": None}, building_from=chosen["source"], registered=None)


def _spot(facts: Facts) -> object:
    return facts["osm_id"] or (facts["lat"], facts["lon"])


def _find_choice(case: Case, verdict: Verdict, mapped: Mapping[str, Facts]) -> Facts | None:
    choice, candidates = verdict.choice, case.candidates
    if choice == REJECT:
        return None
    if choice == ACCEPT:
        shown = _spot(case.undecided)
        chosen = next((one for one in candidates if one["lat"] is not None and _spot(one) == shown), None)
        if chosen is None:
            raise BadInput("review.accept_which") if candidates else BadInput("review.nothing_to_accept")
    elif isinstance(choice, int):
        if choice > len(candidates):
            raise BadInput("review.no_such_candidate", number=choice, candidates=len(candidates))
        chosen = candidates[choice - 1]
    else:
        chosen = next((one for one in candidates if reference(one) == choice), mapped.get(str(choice)))
    if chosen is None or chosen["lat"] is None:
        raise BadInput("review.not_on_the_maps", building=reference(chosen) if chosen else choice)
    return chosen


def says_the_same(one: Decision, other: Decision | None) -> bool:
    def gist(decision: Decision) -> object:
        return decision.building and (decision.building["status"], _spot(decision.building)), decision.floors

    return other is not None and gist(one) == gist(other)


def describe(decision: Decision | None) -> Message:
    """What a decision says, such as "building Тула, улица Мира, 3; floors set to 9"."""
    if decision is None:
        return Message("review.no_decision")
    parts = []
    if building := decision.building:
        name = building["matched_address"] or building["osm_id"] or decision.building_from
        parts.append(Message("review.building", building=name) if _is_matched(building) else Message("review.rejected"))
    if decision.floors:
        parts.append(Message("review.floors_set", floors=decision.floors))
    return Message("common.several", messages=parts)


def with_present_facts(decisions: Mapping[str, Decision], chosen: pl.DataFrame) -> dict[str, Decision]:
    """The decisions with what `chosen`, which has answers by OSM id, says of their buildings."""
    wanted = [decision.osm_id for decision in decisions.values() if decision.osm_id]
    rows = chosen.filter(pl.col("key").is_in(wanted)).to_dicts() if wanted and chosen.height else []
    answers: dict[str | None, dict[str, Facts]] = {}
    for row in rows:
        answers.setdefault(row.pop("key"), {})[row.pop("source")] = row
    renewed = dict(decisions)
    for key, decision in decisions.items():
        registered = dict(answers.get(decision.osm_id, {}))
        if decision.building and (facts := registered.pop(CHOSEN.name, None)):
            names = {name: facts[name] or decision.building.get(name) for name in ("region", "settlement")}
            building = facts | _CHOSEN | names | {"matched_address": decision.building["matched_address"]}
            renewed[key] = replace(decision, building=building, registered=registered or None)
    return renewed


def decision_answers(decisions: Mapping[str, Decision], chosen: pl.DataFrame) -> pl.DataFrame:
    """The decisions in force, by the keys of their rows, as `frames.KEYED_ANSWERS`."""
    rows: list[dict[str, Any]] = []
    for key, decision in with_present_facts(decisions, chosen).items():
        if decision.building:
            credit = decision.building.get("attribution")
            if decision.building_from:
                credit = credit or SOURCES[decision.building_from].credit
            as_chosen = {"source": CHOSEN.name, "point_source": CORRECTION.name, "attribution": credit}
            rows.append({**decision.building, **as_chosen, "key": key})
        rows += ({**answer, "key": key, "source": name} for name, answer in (decision.registered or {}).items())
        if decision.floors:
            rows.append({"key": key, "source": CORRECTION.name, "status": Status.MATCHED, "floors": decision.floors})
    return pl.DataFrame(rows, KEYED_ANSWERS)
