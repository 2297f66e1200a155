"""A list's rows as the pages and the API give them: a page of the table, and all that is known of one row."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from etazh.atlas.atlas import Atlas
from etazh.messages import ENGLISH, Message, note_as_message
from etazh.model.fields import RESULT_FIELDS, Taken
from etazh.model.frames import KEYED_ANSWERS
from etazh.model.sources import CHOSEN, sources_by_rank
from etazh.model.status import Status
from etazh.pipeline.corrections import row_under
from etazh.pipeline.explanation import explain
from etazh.review.cases import Case, load_cases
from etazh.review.verdicts import decision_answers, describe
from etazh.store.decisions import Decision
from etazh.tables.grid import as_text
from etazh.web.failures import Refusal
from etazh.web.list_cache import CachedList
from etazh.web.search import Filters, Paging, matching
from etazh.web.state import AppState

Json = dict[str, Any]
_ON_A_BUILDING = (Status.MATCHED, Status.PROBABLE)


def for_display(row: Json) -> Json:
    """A result or an answer less its key, with its note as a message."""
    note = note_as_message(row["note"])
    return {name: value for name, value in row.items() if name != "key"} | {"note": note}


def filter_rows(cached: CachedList, filters: Filters) -> pl.LazyFrame:
    return cached.listing.rows.lazy().filter(matching(filters, cached.listing, cached.search))


def table(cached: CachedList, paging: Paging) -> Json:
    positions = filter_rows(cached, paging).select("position").collect().to_series()
    shown = positions.slice((paging.page - 1) * paging.size, paging.size)
    return {"total": len(positions), "rows": list(map(for_display, cached.listing.rows[shown - 1].to_dicts()))}


def row_at(cached: CachedList, position: int) -> Json:
    if not 1 <= position <= cached.listing.rows.height:
        raise Refusal(404, Message("web.no_row"))
    return for_display(cached.listing.rows.row(position - 1, named=True))


def row_details(state: AppState, cached: CachedList, position: int) -> Json:
    listing, result = cached.listing, row_at(cached, position)
    atlas = state.atlases.of(listing.stored)
    (case,) = load_cases(state.engine, listing, [position], atlas)
    result = row_under(state.engine, listing, position, case.decision) | result
    answers = _answers(case)
    return {
        "result": result,
        "own": {column.name: next(iter(as_text(column)), None) for column in cached.own.slice(position - 1, 1)},
        "sources": list(map(for_display, answers)),
        "field_sources": _field_sources(result, answers, listing.stored.setup.merge_order),
        "candidates": list(map(for_display, case.candidates)),
        "decision": case.decision and _decision_for_display(case.decision),
        "version": case.version,
        "explanation": explain(atlas, result),
        "map_at_hand": atlas is not None,
        "no_outline": _why_no_outline(result, atlas, has_maps=bool(listing.stored.about["maps"])),
    }


def in_words(row: Json, decision: Decision) -> Message:
    """What a decision says, and the floors that a row gets by it."""
    floors = row["floors"] or (row["floors_estimate"] and f"≈{row['floors_estimate']}")
    if decision.floors or not floors:
        return describe(decision)
    return Message("common.several", messages=[describe(decision), Message("web.floors_now", floors=floors)])


def _answers(case: Case) -> list[Json]:
    """What each source says. Once a building is chosen, it stands in place of the answers that found none."""
    if case.decision is None:
        return case.said
    decided = decision_answers({case.row["key"]: case.decision}, KEYED_ANSWERS.to_frame()).to_dicts()
    chosen = any(one["source"] == CHOSEN.name and one["status"] == Status.MATCHED for one in decided)
    return decided + [one for one in case.said if not chosen or one["status"] in _ON_A_BUILDING]


def _field_sources(result: Json, answers: list[Json], order: Sequence[str]) -> dict[str, str]:
    """For each stated field that has no column for its source, the first source by rank that has its value."""
    by_rank = [answer for source in sources_by_rank(order) for answer in answers if answer["source"] == source.name]
    return {
        name: answer["source"]
        for name, field in RESULT_FIELDS.items()
        if field.taken is Taken.STATED and f"{name}_source" not in result and result.get(name) is not None
        for answer in reversed(by_rank)
        if answer["status"] == Status.MATCHED and answer[name] == result[name]
    }


def _decision_for_display(decision: Decision) -> Json:
    names = ("id", "key", "address", "floors", "building_from", "floors_from")
    building = decision.building and for_display(decision.building)
    return {name: getattr(decision, name) for name in names} | {"building": building, "text": describe(decision)}


def _why_no_outline(result: Json, atlas: Atlas | None, has_maps: bool) -> Message | None:
    if atlas is None and has_maps:
        return Message("web.map_absent")
    if result["status"] not in _ON_A_BUILDING:
        return None
    found = atlas.by_osm_id([result["osm_id"]])["footprint"] if atlas and result["osm_id"] else pl.Series()
    if found.is_empty():
        source = result["point_source"]
        has_label = ENGLISH.label(source, "source") != source
        return Message("web.outline_not_on_map", source=Message(f"labels.source_{source}") if has_label else source)
    return Message("web.address_is_a_point") if found[0] is None else None
