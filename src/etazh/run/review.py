"""A reviewer's verdict on a row, made into a decision and brought to every list that holds the address."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass

import sqlalchemy as sa

from etazh.atlas.tags import MAX_FLOORS
from etazh.columns import FACTS
from etazh.errors import BadInput
from etazh.run.results import publish
from etazh.run.review_cases import Case, Facts, reference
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
_REJECTED = dict.fromkeys(FACTS) | {"status": "not_found", "score": 0.0, "note": "the match was rejected in review"}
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
    row, before = case.row, case.decision
    if row["key"] is None:
        raise BadInput("the row holds no address; mend it in the list and run the list again")
    building, floors = (before.building, before.floors) if before else (None, None)
    if verdict.choice == ACCEPT and row["status"] == "matched" and (before or row["conflict"]):
        # The building is not in question, so it is the floors that are accepted.
        floors = floors if building else row["floors"]
    elif verdict.choice is not None:
        chosen = _chosen(case, verdict, mapped)
        new = {field: chosen[field] for field in FACTS} | _CHOSEN if chosen else _REJECTED
        if row["status"] == "matched" and _spot(row) != _spot(new):
            floors = None  # they were of the building that is given up
        if chosen and chosen["source"] == "2gis":  # a chosen building's floors are credited to the map
            new, floors = new | {"floors": None}, floors or chosen["floors"]
        building = new
    return Decision(row["key"], before.address if before else row["address"], building, verdict.floors or floors)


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
