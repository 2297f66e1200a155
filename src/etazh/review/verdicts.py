"""A reviewer's verdict on a row, made into a decision and brought to every list that holds the address."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import sqlalchemy as sa

from etazh.atlas.tags import MAX_FLOORS
from etazh.errors import BadInput
from etazh.model.frames import ANSWER
from etazh.pipeline.results import publish
from etazh.review.cases import Case, Facts, reference
from etazh.settings import Settings
from etazh.store.decisions import Decision
from etazh.store.lists import all_lists
from etazh.store.results import load_parts

ACCEPT, REJECT = "accept", "reject"
_OSM_ID = re.compile(r"(?:https?://[^/\s]+/)?((?:node|way|relation)/-?[0-9]{1,18})(?:[/?#]\S*)?")
_WORDS = {
    **dict.fromkeys((ACCEPT, "yes", "ok", "принять", "верно", "да"), ACCEPT),
    **dict.fromkeys((REJECT, "no", "none", "отклонить", "неверно", "нет"), REJECT),
}
_REJECTED = dict.fromkeys(ANSWER) | {"status": "not_found", "score": 0.0, "note": "the match was rejected in review"}
_CHOSEN = {"status": "matched", "score": 1.0, "note": "the building was chosen in review"}


@dataclass(frozen=True)
class Verdict:
    choice: str | int | None  # ACCEPT, REJECT, a candidate's number from 1, or an OSM id
    floors: int | None

    @property
    def osm_id(self) -> str | None:
        return self.choice if isinstance(self.choice, str) and self.choice not in (ACCEPT, REJECT) else None


def read_verdict(choice: str | None, floors: str | None) -> Verdict | None:
    """A verdict from what was typed; None if both are blank."""
    choice, floors = (choice or "").strip().lower(), (floors or "").strip()
    count = _whole(floors)
    if floors and not (count and count <= MAX_FLOORS):
        raise BadInput(f"floors must be a whole number from 1 to {MAX_FLOORS}, not “{floors[:40]}”")
    link = _OSM_ID.fullmatch(choice)
    read = _WORDS.get(choice) or _whole(choice) or (link[1] if link else None)
    if choice and not read:
        raise BadInput(
            f"the decision must be accept, reject, a candidate's number or an id like way/123, not “{choice[:40]}”"
        )
    return Verdict(read, count) if read or count else None


def _whole(text: str) -> int | None:
    number = re.fullmatch(r"([0-9]{1,6})(?:[.,]0+)?", text)
    return int(number[1]) if number else None


def decide(case: Case, verdict: Verdict, mapped: Mapping[str, Facts]) -> Decision:
    """The decision that a verdict amounts to. `mapped` has the building that it names, if the map does."""
    row = case.row
    if row["key"] is None:
        raise BadInput("the row holds no address; mend it in the list and run the list again")
    decision = case.decision or Decision(row["key"], row["address"])
    if verdict.choice == ACCEPT and row["status"] == "matched" and (case.decision or row["conflict"]):
        # The building is not in question, so it is the floors that are accepted.
        if decision.building is None and decision.floors is None:
            decision = replace(decision, floors=row["floors"], floors_from=row["floors_source"])
    elif verdict.choice is not None:
        decision = _with_building(decision, case, _chosen(case, verdict, mapped), picked=verdict.choice != ACCEPT)
    if verdict.floors and verdict.floors != decision.floors:
        decision = replace(decision, floors=verdict.floors, floors_from=None)
    return decision


def _with_building(decision: Decision, case: Case, chosen: Facts | None, *, picked: bool) -> Decision:
    building: Facts = {field: chosen[field] for field in ANSWER} | _CHOSEN if chosen else _REJECTED
    if case.row["status"] == "matched" and _spot(case.row) != _spot(building):
        decision = replace(decision, floors=None, floors_from=None)  # they were of the building that is given up
    source, floors = "2gis" if chosen and chosen["source"] == "2gis" else None, building["floors"]
    contested = any(one["source"] == "register" and one["floors"] != floors for one in case.said)
    # A chosen building's floors rank and are credited as the map's. Where that will not do, they become a correction.
    if floors and decision.floors is None and (source or (picked and contested)):
        decision = replace(decision, floors=floors, floors_from=source)
    return replace(decision, building=building | {"floors": None} if source else building, building_from=source)


def _spot(facts: Facts) -> object:
    return facts["osm_id"] or (facts["lat"], facts["lon"])


def _chosen(case: Case, verdict: Verdict, mapped: Mapping[str, Facts]) -> Facts | None:
    choice, candidates = verdict.choice, case.candidates
    if choice == REJECT:
        return None
    if choice == ACCEPT:
        chosen = next((one for one in candidates if one["lat"] is not None and _spot(one) == _spot(case.row)), None)
        if chosen is None:
            advice = "choose a candidate by its number" if candidates else "name a building or give the floors"
            raise BadInput(f"there is no one building to accept; {advice}")
    elif isinstance(choice, int):
        if choice > len(candidates):
            raise BadInput(f"there is no candidate {choice}; the row has {len(candidates)}")
        chosen = candidates[choice - 1]
    else:
        chosen = next((one for one in candidates if reference(one) == choice), mapped.get(str(choice)))
    if chosen is None or chosen["lat"] is None:
        name = reference(chosen) if chosen else choice
        raise BadInput(f"{name} is not a building on the list's maps, or the maps are not on this machine")
    return chosen


def republish(engine: sa.Engine, settings: Settings, keys: Collection[str]) -> None:
    """Bring the stored result of every list that holds one of these addresses up to date."""
    for stored in all_lists(engine) if keys else ():
        if load_parts(engine, stored.name, "local")[1]["local"]["key"].is_in(list(keys)).any():
            publish(engine, settings, stored.name)
