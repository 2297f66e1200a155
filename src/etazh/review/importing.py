"""Which of a filled sheet's lines become decisions. A line never replaces a decision that its reviewer did not see."""

import re
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import polars as pl

from etazh.address.column import parse_column
from etazh.atlas.atlas import Atlas
from etazh.errors import BadInput, Stale
from etazh.messages import Message
from etazh.review.cases import Case, Facts, buildings, load_cases
from etazh.review.listing import Listing
from etazh.review.sheet import FilledSheet, Line
from etazh.review.verdicts import ACCEPT, REJECT, Verdict, decide, describe, read_verdict, says_the_same
from etazh.store.decisions import Decision
from etazh.store.durable import Database
from etazh.store.keys import keys_within_list, own_key, own_keys
from etazh.store.lists import StoredList, all_lists

FAULTS_SHOWN = 10


@dataclass(frozen=True)
class Import:
    id: str
    decisions: list[Decision] = field(default_factory=list)  # the new ones
    repeated: set[str] = field(default_factory=set)  # the keys whose decision was in force already
    warnings: list[Message] = field(default_factory=list)


def plan_import(database: Database, listing: Listing, atlas: Atlas | None, sheet: FilledSheet) -> Import:
    """Raises BadInput, with the faults by row, unless every line can be taken. Nothing is stored."""
    if sheet.unread and not sheet.lines:
        raise BadInput("review.nothing_imported", faults=first_few(sheet.unread))
    if other := other_list_of(database, listing, sheet):
        raise BadInput("review.sheet_of_another_list", name=other.name)
    faults: dict[int, Message] = {}
    read: list[tuple[int, Verdict]] = []
    positions = positions_of(listing, [line.address for line in sheet.lines], listing.stored.setup.city)
    for at, line in enumerate(sheet.lines):
        positions[at] = _own_position(listing, line) or positions[at]
        try:
            verdict = read_verdict(line.decision, line.floors)
            if positions[at] is None:
                raise BadInput("review.address_not_in_list")
            read += [(at, verdict)] if verdict else []
        except BadInput as fault:
            faults[at] = fault.message

    mapped = buildings(atlas, [verdict.osm_id for _, verdict in read if verdict.osm_id])
    cases = load_cases(database, listing, [positions[at] for at, _ in read], atlas)
    planned = Import(secrets.token_hex(4), warnings=list(sheet.unread))
    first_lines: dict[str, tuple[Line, Decision]] = {}
    for (at, verdict), case in zip(read, cases, strict=True):
        line = sheet.lines[at]
        try:
            decision = _decision_of(line, verdict, case, mapped)
        except BadInput as fault:
            faults[at] = fault.message
            continue
        if decision is None:
            planned.warnings.append(Message("review.replaced_since", place=line.place, present=describe(case.decision)))
            continue
        first, earlier = first_lines.setdefault(own_key(decision.key), (line, decision))
        if not says_the_same(decision, earlier):
            faults[at] = Message("review.contradicts", place=first.place)
        elif says_the_same(decision, case.decision):
            planned.repeated.add(own_key(decision.key))
        elif first is line:
            planned.decisions.append(replace(decision, import_id=planned.id))
    if faults:
        listed = [Message("common.about", subject=sheet.lines[at].place, message=faults[at]) for at in sorted(faults)]
        raise BadInput("review.nothing_imported", faults=first_few(listed))
    return replace(planned, warnings=first_few(planned.warnings))


def other_list_of(database: Database, listing: Listing, sheet: FilledSheet) -> StoredList | None:
    """Another stored list that the sheet was exported from. There, the same text may mean another house."""
    others = (other for other in all_lists(database) if other.token != listing.stored.token)
    return next((other for other in others if any(line.is_from(other.token) for line in sheet.lines)), None)


def first_few(messages: list[Message]) -> list[Message]:
    more = len(messages) - FAULTS_SHOWN
    return messages[:FAULTS_SHOWN] + ([Message("review.more_rows", count=more)] if more > 0 else [])


def _decision_of(line: Line, verdict: Verdict, case: Case, mapped: Mapping[str, Facts]) -> Decision | None:
    """None for a line that was imported before, and whose decision has been replaced since."""
    typed = f"{verdict.choice}|{verdict.floors}"
    from_this_line = [one for one in case.history if one.sheet_version == line.version]
    if imported := [one for one in from_this_line if one.sheet_verdict == typed]:
        return case.decision if case.decision in imported else None
    relative = verdict.choice in (ACCEPT, REJECT) or isinstance(verdict.choice, int)
    if relative and line.candidate_ids and line.candidate_ids != case.candidate_ids:
        raise Stale("review.candidates_changed")
    present = case.decision
    if line.version and present in from_this_line:  # the reviewer has changed their mind on the same line
        case = replace(case, history=[one for one in case.history if one not in from_this_line])
    decision = decide(case, verdict, mapped)
    unseen = present and present not in from_this_line and not _has_seen(line, present)
    if unseen and not says_the_same(decision, present):
        raise Stale("review.decided_since_export", present=describe(present))
    return replace(decision, sheet_version=line.version, sheet_verdict=typed)


def _has_seen(line: Line, present: Decision) -> bool:
    """A line added by hand has no version; it may replace another sheet's decision, but not the dashboard's."""
    return present.import_id is not None if line.made_on is None else present.id == line.made_on


def _own_position(listing: Listing, line: Line) -> int | None:
    """The line's row, if it still has that address. Rows with one address differ where their own points chose."""
    position = int(line.row) if re.fullmatch("[0-9]{1,9}", line.row) else 0
    if not 1 <= position <= listing.rows.height:
        return None
    return position if (listing.rows["address"][position - 1] or "").strip() == line.address else None


def positions_of(listing: Listing, addresses: Sequence[str], city: str | None = None) -> list[int]:
    """Where the list has each address, as written or else in another spelling; None where it has not."""
    rows = listing.rows.select("position", pl.col("address").str.strip_chars(), key=own_keys(pl.col("key")))
    texts = pl.Series("address", addresses, pl.String)
    asked = pl.DataFrame({"address": texts, "key": keys_within_list(parse_column(texts, city))})
    written, parsed = (
        asked.join(rows.drop_nulls("key").unique(column, keep="first"), column, "left", maintain_order="left")
        for column in ("address", "key")
    )
    return written["position"].fill_null(parsed["position"]).to_list()
