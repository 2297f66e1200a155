"""The review queue as a sheet to fill in, and a filled sheet as decisions."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl
import sqlalchemy as sa

from etazh.address.column import parse_column
from etazh.atlas.atlas import Atlas
from etazh.errors import BadInput
from etazh.review.cases import Case, Facts, buildings, cases, reference
from etazh.review.listing import Listing
from etazh.review.verdicts import ACCEPT, Verdict, decide, read_verdict
from etazh.store.decisions import Decision, add_decisions
from etazh.tables.opening import naming
from etazh.tables.options import ReadOptions
from etazh.tables.reading import read_cells
from etazh.tables.writing import FORMATS, check_output, write_sheet

SHEET = pl.Schema(
    {
        "row": pl.Int64,
        "id": pl.String,
        "address": pl.String,
        "decision": pl.String,  # these two are for the reviewer
        "floors": pl.Int32,
        "status": pl.String,
        "floors_now": pl.Int32,
        "floors_estimate": pl.Int32,
        "candidates": pl.String,
        "note": pl.String,
        "map": pl.String,
        "candidate_ids": pl.String,
    }
)
SHEET_FORMATS = FORMATS[:2]
FIRST_ROW = 2
FAULTS_SHOWN = 10
MAP_LINK = "https://www.openstreetmap.org/?mlat={lat:.6f}&mlon={lon:.6f}&zoom=18"


@dataclass(frozen=True)
class Imported:
    keys: list[str]  # of the addresses that got a new decision
    repeated: int  # addresses whose decision was in force already


def export_queue(listing: Listing, atlas: Atlas | None, out: Path) -> int:
    """Write the queue, and return its length."""
    check_output(out, map(Path, listing.stored.about["inputs"]), SHEET_FORMATS)
    write_sheet(pl.DataFrame(map(_line, cases(listing, listing.queue.to_list(), atlas)), SHEET), out)
    return len(listing.queue)


def _line(case: Case) -> dict[str, Any]:
    row = case.row
    points = (one for one in (row, *case.candidates) if one["lat"] is not None)
    return {
        **{name: row[name] for name in ("id", "address", "status", "floors_estimate", "note")},
        "row": row["position"],
        "floors_now": row["floors"],
        "candidates": "; ".join(f"{at}) {_in_words(one)}" for at, one in enumerate(case.candidates, 1)) or None,
        "map": next(map(MAP_LINK.format_map, points), None),
        "candidate_ids": _ids(case) or None,
    }


def _in_words(candidate: Facts) -> str:
    floors = f" (floors: {candidate['floors']})" if candidate["floors"] else ""
    return f"{candidate['matched_address'] or reference(candidate)}{floors}"


def _ids(case: Case) -> str:
    return " ".join(map(reference, case.candidates))


def import_sheet(engine: sa.Engine, listing: Listing, atlas: Atlas | None, path: Path) -> Imported:
    """Store a sheet's decisions, all or none. The caller republishes the lists."""
    cells = read_cells(path, ReadOptions(header_row=FIRST_ROW - 1))
    with naming(path):
        made = _decisions(listing, atlas, _filled(cells))
    new = [decision for decision in made if decision != listing.decisions.get(decision.key)]
    add_decisions(engine, new)
    return Imported([decision.key for decision in new], len(made) - len(new))


def _filled(cells: pl.DataFrame) -> pl.DataFrame:
    """The lines on which something was typed, each with its number in the spreadsheet."""
    named = {name.strip().lower(): name for name in reversed(cells.columns)}
    if not {"address", "decision", "floors"} <= named.keys():
        raise BadInput("this is not a review sheet: its first row must name the columns address, decision and floors")
    wanted = [name for name in ("address", "decision", "floors", "candidate_ids") if name in named]
    cells = pl.DataFrame({name: cells[named[name]].str.strip_chars().fill_null("") for name in wanted})
    return cells.with_row_index("line", FIRST_ROW).filter(pl.col("decision") + pl.col("floors") != "")


def _decisions(listing: Listing, atlas: Atlas | None, filled: pl.DataFrame) -> list[Decision]:
    faults: dict[int, str] = {}
    read: list[tuple[dict[str, Any], Verdict]] = []
    for line in filled.with_columns(position=_positions(listing, filled["address"])).to_dicts():
        try:
            verdict = read_verdict(line["decision"], line["floors"])
            if line["position"] is None:
                raise BadInput("the list has no such address; if it was changed, export the queue again")
            read += [(line, verdict)] if verdict else []
        except BadInput as fault:
            faults[line["line"]] = str(fault)

    mapped = buildings(atlas, [verdict.osm_id for _, verdict in read if verdict.osm_id])
    made: dict[str, tuple[int, Decision]] = {}
    for (line, verdict), case in zip(read, cases(listing, [line["position"] for line, _ in read], atlas), strict=True):
        try:
            relative = verdict.choice == ACCEPT or isinstance(verdict.choice, int)
            if relative and line.get("candidate_ids") and line["candidate_ids"] != _ids(case):
                raise BadInput("its candidates have changed since the sheet was exported; export the queue again")
            decision = decide(case, verdict, mapped)
            first, earlier = made.setdefault(decision.key, (line["line"], decision))
            if (earlier.building, earlier.floors) != (decision.building, decision.floors):
                raise BadInput(f"it contradicts row {first}, which has the same address")
        except BadInput as fault:
            faults[line["line"]] = str(fault)
    if faults:
        listed = [f"row {number}: {faults[number]}" for number in sorted(faults)[:FAULTS_SHOWN]]
        more = [f"and {len(faults) - FAULTS_SHOWN:,} more rows"] if len(faults) > FAULTS_SHOWN else []
        raise BadInput("; ".join(["nothing was imported", *listed, *more]))
    return [decision for _, decision in made.values()]


def _positions(listing: Listing, addresses: pl.Series) -> pl.Series:
    """Where the list has each address, as written or else in another spelling. A sheet may be sorted at will."""
    rows = listing.rows.select("position", "key", pl.col("address").str.strip_chars()).drop_nulls("key")
    asked = pl.DataFrame({"address": addresses, "key": parse_column(addresses).keys()})
    written, parsed = (
        asked.join(rows.unique(column, keep="first"), on=column, how="left", maintain_order="left")["position"]
        for column in ("address", "key")
    )
    return written.fill_null(parsed)
