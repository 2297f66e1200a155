"""Making and taking back decisions. Each is stored together with its effect on every list."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl
import sqlalchemy as sa

from etazh.atlas.atlas import Atlas
from etazh.errors import BadInput, Stale, naming
from etazh.merge import merge
from etazh.messages import Language
from etazh.model.fields import Group
from etazh.model.frames import KEYED_ANSWERS
from etazh.pipeline.chosen import chosen_answers, open_list_sources
from etazh.pipeline.local import LocalSources
from etazh.pipeline.results import refresh
from etazh.reporting import SILENT, Reporter
from etazh.review.cases import Case, buildings, load_cases
from etazh.review.importing import Import, other_list_of, plan_import, positions_of
from etazh.review.listing import Listing, load_listing, read_listing
from etazh.review.sheet import read_filled, write_queue
from etazh.review.verdicts import Verdict, decide, decision_answers, describe, says_the_same, with_present_facts
from etazh.store.answers import load_answers
from etazh.store.decisions import Decision, add_decisions, remove_decision, remove_import
from etazh.store.lists import StoredList, all_lists, find_list
from etazh.store.results import changing_results
from etazh.tables.writing import SHEET_FORMATS, check_output


def record_verdict(
    engine: sa.Engine, home: Path, listing: Listing, position: int, verdict: Verdict, version: str | None
) -> Decision:
    """Store a verdict on a row, and give the decision in force after it.

    Raises Stale unless the row still has `version`, or with none given, the address that it has in `listing`.
    """
    sources = open_list_sources(listing.stored, home) if verdict.picks_a_building else None
    atlas = sources.atlas if sources else None

    def record(connection: sa.Connection) -> Decision:
        case = _present_case(connection, listing, position, atlas)
        if version is not None and version != case.version:
            raise Stale("review.stale", present=describe(case.decision))
        decision = decide(case, verdict, buildings(atlas, [verdict.osm_id] if verdict.osm_id else []))
        if case.decision and says_the_same(decision, case.decision):
            return case.decision
        by_hand = replace(decision, import_id=None, sheet_version=None, sheet_verdict=None)
        return _store(connection, listing.stored, sources, [by_hand])[0]

    return changing_results(engine, record)


def preview_verdict(
    engine: sa.Engine, home: Path, listing: Listing, position: int, verdict: Verdict
) -> tuple[Decision, dict[str, Any]]:
    """The decision that `record_verdict` would store, and the row's result under it."""
    sources = open_list_sources(listing.stored, home) if verdict.picks_a_building else None
    atlas = sources.atlas if sources else None
    (case,) = load_cases(engine, listing, [position], atlas)
    decision = decide(case, verdict, buildings(atlas, [verdict.osm_id] if verdict.osm_id else []))
    if sources:
        (decision,) = with_present_facts({decision.key: decision}, chosen_answers(sources, [decision])).values()
    return decision, row_under(engine, listing, position, decision)


def row_under(engine: sa.Engine, listing: Listing, position: int, decision: Decision | None) -> dict[str, Any]:
    """A row's result, with its passport, as this decision makes it."""
    local = listing.local.slice(position - 1, 1)
    decided = decision_answers({local["key"][0]: decision} if decision else {}, KEYED_ANSWERS.to_frame())
    answers = pl.concat([load_answers(engine, local["key"]), decided])
    return merge(local, answers, listing.stored.setup.merge_order, [Group.PASSPORT]).row(0, named=True)


def _present_case(connection: sa.Connection, listing: Listing, position: int, atlas: Atlas | None) -> Case:
    now = read_listing(connection, listing.stored, listing)
    if position > now.rows.height or now.rows["address"][position - 1] != listing.rows["address"][position - 1]:
        raise Stale("review.list_changed")
    return load_cases(connection, now, [position], atlas)[0]


def _store(
    connection: sa.Connection, stored: StoredList, sources: LocalSources | None, made: Sequence[Decision]
) -> list[Decision]:
    by_key = {decision.key: replace(decision, list_token=stored.token) for decision in made}
    if sources:
        # However a building was picked, its facts are those that the sources have under its id.
        by_key = with_present_facts(by_key, chosen_answers(sources, by_key.values()))
    added = add_decisions(connection, list(by_key.values()))
    refresh(connection, by_key)
    return added


def take_back(engine: sa.Engine, listing: Listing, position: int, decision_id: int | None) -> Decision:
    """Undo a decision on a row. Raises Stale unless it is the one in force; with no id, that one is meant."""

    def undo(connection: sa.Connection) -> Decision:
        decision = _present_case(connection, listing, position, None).decision
        if decision is None:
            raise Stale("review.nothing_to_undo")
        if decision_id not in (None, decision.id):
            raise Stale("review.stale_undo", present=describe(decision))
        remove_decision(connection, decision.id)
        refresh(connection, [decision.key, listing.rows["key"][position - 1]])
        return decision

    return changing_results(engine, undo)


def take_back_by_address(engine: sa.Engine, address: str, name: str | None) -> Decision:
    """Undo the latest decision on an address. Lists that have different decisions on it need `name`."""
    found: dict[int, tuple[Listing, int]] = {}
    for stored in [find_list(engine, name)] if name else all_lists(engine):
        listing = load_listing(engine, stored)
        (position,) = positions_of(listing, [address.strip()], stored.setup.city)
        if position and (decision := load_cases(engine, listing, [position], None)[0].decision):
            found.setdefault(decision.id, (listing, position))
    if not found:
        raise BadInput("review.no_decision_on_address")
    if len(found) > 1:
        raise BadInput("review.decided_in_several", names=[listing.stored.name for listing, _ in found.values()])
    ((decision_id, (listing, position)),) = found.items()
    return take_back(engine, listing, position, decision_id)


def export_queue(
    engine: sa.Engine, listing: Listing, atlas: Atlas | None, out: Path, language: Language, *, overwrite: bool = False
) -> int:
    """Write the queue as a sheet, and give its length. A sheet that holds work not yet imported is not replaced."""

    def is_spent(path: Path) -> bool:
        try:
            sheet = read_filled(path)
        except BadInput:
            return False
        other = other_list_of(engine, listing, sheet)
        own, its_atlas = (load_listing(engine, other), None) if other else (listing, atlas)
        with suppress(BadInput):
            if not (sheet.unread or plan_import(engine, own, its_atlas, sheet).decisions):
                return sheet.exported
        raise BadInput("review.not_imported")

    inputs = map(Path, listing.stored.about["inputs"])
    check_output(out, inputs, SHEET_FORMATS, overwrite=overwrite, replaceable=is_spent)
    write_queue(load_cases(engine, listing, listing.queue.to_list(), atlas), listing.stored.token, out, language)
    return len(listing.queue)


def import_sheet(engine: sa.Engine, home: Path, listing: Listing, path: Path, reporter: Reporter = SILENT) -> Import:
    """Store a sheet's decisions, all or none."""
    sheet = read_filled(path)
    sources = open_list_sources(listing.stored, home, reporter) if any(line.decision for line in sheet.lines) else None

    def record(connection: sa.Connection) -> Import:
        now = read_listing(connection, listing.stored, listing)
        with naming(path):
            planned = plan_import(connection, now, sources.atlas if sources else None, sheet)
        return replace(planned, decisions=_store(connection, now.stored, sources, planned.decisions))

    return changing_results(engine, record)


def take_back_import(engine: sa.Engine, import_id: str) -> int:
    """Undo the decisions of one import, and give their number. Those made since stay in force."""

    def undo(connection: sa.Connection) -> int:
        if not (import_id.isalnum() and (keys := remove_import(connection, import_id))):
            raise Stale("review.no_such_import", id=import_id)
        refresh(connection, keys)
        return len(keys)

    return changing_results(engine, undo)
