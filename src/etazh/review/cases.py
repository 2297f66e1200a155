"""What a reviewer needs to know of a row: the buildings that it may mean, and what each source says."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from etazh.atlas.atlas import FACTS as MAP_FACTS
from etazh.atlas.atlas import Atlas
from etazh.messages import ENGLISH
from etazh.model.frames import ANSWER, answers_of, sources_in
from etazh.review.listing import Listing
from etazh.store.decisions import Decision

Facts = dict[str, Any]  # frames.ANSWER and `source`
_BLANK = dict.fromkeys(ANSWER)


@dataclass(frozen=True)
class Case:
    row: dict[str, Any]  # of Listing.rows
    said: list[Facts]  # by each source
    candidates: list[Facts]  # one that is on a map out of reach has no point
    decision: Decision | None


def cases(listing: Listing, positions: Sequence[int], atlas: Atlas | None) -> list[Case]:
    """Candidates do not depend on decisions, so their numbers stay as they are while a row is reviewed."""
    indexes = [position - 1 for position in positions]
    local, rows = listing.local[indexes], listing.rows[indexes]
    remote: dict[str, list[Facts]] = {}
    for answer in listing.answers.filter(pl.col("key").is_in(local["key"].implode())).sort("source").to_dicts():
        remote.setdefault(answer.pop("key"), []).append(answer)
    own = {source.name: answers_of(local, source).to_dicts() for source in sources_in(local.columns)}
    listed = [json.loads(answer["candidates"] or "[]") for answer in own["osm"]]
    mapped = buildings(atlas, [rival["osm_id"] for rivals in listed for rival in rivals])
    found = []
    for at, row in enumerate(rows.to_dicts()):
        said = [{"source": name, **answers[at]} for name, answers in own.items() if answers[at]["status"]]
        said = sorted(said, key=lambda answer: answer["source"] != "osm") + remote.get(row["key"], [])
        said = [answer | {"note": ENGLISH.note(answer["note"])} for answer in said]
        candidates = [*_rivals(listed[at], mapped), *_located(said)]
        found.append(Case(row, said, _distinct(candidates), listing.decisions.get(row["key"])))
    return found


def buildings(atlas: Atlas | None, osm_ids: Sequence[str]) -> dict[str, Facts]:
    """Those of these buildings that the atlas has, each under the address in its tags."""
    if not (atlas and osm_ids):
        return {}
    return {
        facts["osm_id"]: {"source": "osm", **_BLANK, **facts, "matched_address": _tagged_address(facts["osm_tags"])}
        for facts in atlas.by_osm_id(osm_ids).select(MAP_FACTS).to_dicts()
    }


def _tagged_address(osm_tags: str | None) -> str | None:
    tags = json.loads(osm_tags or "{}")
    parts = (tags.get(f"addr:{part}") for part in ("city", "place", "street", "housenumber"))
    return ", ".join(dict.fromkeys(filter(None, parts))) or None


def _rivals(listed: list[dict[str, str]], mapped: dict[str, Facts]) -> list[Facts]:
    return [
        mapped.get(rival["osm_id"], {"source": "osm", **_BLANK, "osm_id": rival["osm_id"]})
        | {"matched_address": rival["address"]}
        for rival in listed
    ]


def _located(said: list[Facts]) -> list[Facts]:
    return [facts for facts in said if facts["status"] in ("matched", "probable") and facts["lat"] is not None]


def _distinct(candidates: list[Facts]) -> list[Facts]:
    first: dict[str, Facts] = {}
    for candidate in candidates:
        first.setdefault(reference(candidate), candidate)
    return list(first.values())


def reference(candidate: Facts) -> str:
    """What tells a candidate from the others: its OSM id, else the source that gave it."""
    return str(candidate["osm_id"] or candidate["source"])
