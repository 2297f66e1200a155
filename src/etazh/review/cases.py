"""What a reviewer needs to know of a row: the buildings that it may mean, and what each source says."""

import json
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from etazh.atlas.atlas import Atlas
from etazh.merge import merge
from etazh.model.frames import ANSWER, answers_of, sources_in
from etazh.model.sources import MAP
from etazh.model.status import Status
from etazh.review.listing import Listing
from etazh.store.answers import load_answers
from etazh.store.decisions import Decision, load_histories
from etazh.store.durable import Database

Facts = dict[str, Any]  # the columns of frames.ANSWER, with the note encoded, and `source`
BLANK = dict.fromkeys(ANSWER)


@dataclass(frozen=True)
class Case:
    row: dict[str, Any]  # of Listing.rows
    undecided: dict[str, Any]  # the row's result as it would be with no decision
    said: list[Facts]  # by each source
    candidates: list[Facts]  # one that is on a map out of reach has no point
    history: Sequence[Decision]  # the oldest first

    @property
    def decision(self) -> Decision | None:
        """The one in force."""
        return self.history[-1] if self.history else None

    @property
    def candidate_ids(self) -> str:
        return " ".join(map(reference, self.candidates))

    @property
    def version(self) -> str:
        """Changes with anything that would give a verdict another meaning."""
        seen = [self.row["key"], self.candidate_ids, self.undecided["status"], self.undecided["floors"]]
        return f"{self.decision.id if self.decision else 0}-{zlib.crc32(json.dumps(seen).encode()):08x}"


def load_cases(database: Database, listing: Listing, positions: Sequence[int], atlas: Atlas | None) -> list[Case]:
    """Candidates do not depend on decisions, so their numbers stay as they are while a row is reviewed."""
    indexes = [position - 1 for position in positions]
    local, rows = listing.local[indexes], listing.rows[indexes]
    answers = load_answers(database, local["key"]).sort("source")
    histories = load_histories(database, listing.stored.token, local["key"])
    undecided = merge(local, answers, listing.stored.setup.merge_order).to_dicts()
    remote: dict[str, list[Facts]] = {}
    for answer in answers.to_dicts():
        remote.setdefault(answer.pop("key"), []).append(answer)
    map_first = sorted(sources_in(local.columns), key=lambda source: source != MAP)
    own = {source.name: answers_of(local, source).to_dicts() for source in map_first}
    listed = [json.loads(answer["candidates"] or "[]") for answer in own[MAP.name]]
    mapped = buildings(atlas, [rival["osm_id"] for rivals in listed for rival in rivals])
    found = []
    for at, row in enumerate(rows.to_dicts()):
        said = [{"source": name, **answers[at]} for name, answers in own.items() if answers[at]["status"]]
        said += remote.get(row["key"], [])
        candidates = _distinct([*_rivals(listed[at], mapped), *_located_answers(said)])
        found.append(Case(row, undecided[at], said, candidates, histories.get(row["key"], [])))
    return found


def buildings(atlas: Atlas | None, osm_ids: Sequence[str]) -> dict[str, Facts]:
    """Those of these buildings that the atlas has, each under the address in its tags."""
    if not (atlas and osm_ids):
        return {}
    found = atlas.by_osm_id(osm_ids)
    return {
        facts["osm_id"]: {"source": MAP.name, **BLANK, **facts, "matched_address": _tagged_address(facts["osm_tags"])}
        for facts in found.select(name for name in ANSWER if name in found).to_dicts()
    }


def _tagged_address(osm_tags: str | None) -> str | None:
    tags = json.loads(osm_tags or "{}")
    parts = (tags.get(f"addr:{part}") for part in ("city", "place", "street", "housenumber"))
    return ", ".join(dict.fromkeys(filter(None, parts))) or None


def _rivals(listed: list[dict[str, str]], mapped: dict[str, Facts]) -> list[Facts]:
    return [
        mapped.get(rival["osm_id"], {"source": MAP.name, **BLANK, "osm_id": rival["osm_id"]})
        | {"matched_address": rival["address"]}
        for rival in listed
    ]


def _located_answers(said: list[Facts]) -> list[Facts]:
    return [one for one in said if one["status"] in (Status.MATCHED, Status.PROBABLE) and one["lat"] is not None]


def _distinct(candidates: list[Facts]) -> list[Facts]:
    first: dict[str, Facts] = {}
    for candidate in candidates:
        first.setdefault(reference(candidate), candidate)
    return list(first.values())


def reference(candidate: Facts) -> str:
    """What tells a candidate from the others: its OSM id, else the source that gave it."""
    return str(candidate["osm_id"] or candidate["source"])
