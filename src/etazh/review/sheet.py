"""The review queue as a sheet to fill in, and a filled sheet as lines with verdicts.

A line's `version` cell, such as `v12-7e04b1aa-3fa9c2d1-5b0c`, holds the id of the decision that was in force at the
export, the start of the list's token, a mark of that export, and a checksum of the cells that are not for the reviewer.
"""

import re
import secrets
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from etazh.errors import BadInput, naming
from etazh.messages import LANGUAGES, Language, Message
from etazh.review.cases import Case, Facts, reference
from etazh.tables.options import ReadOptions
from etazh.tables.reading import read_sheets
from etazh.tables.results import label_of
from etazh.tables.writing import write_sheet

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
        "version": pl.String,
    }
)
REQUIRED = ("address", "decision", "floors")
CHECKED = ("status", "floors_now", "floors_estimate", "candidates", "note")
FIRST_ROW = 2
MAP_LINK = "https://www.openstreetmap.org/?mlat={lat:.6f}&mlon={lon:.6f}&zoom=18"
TOKEN_CHARACTERS = 8
_VERSION = re.compile(r"v(?P<decision>[0-9]{1,18})-(?P<list>[0-9a-f]{8})-[0-9a-f]{8}-(?P<checksum>[0-9a-f]{4})")


@dataclass(frozen=True)
class Line:
    """A line on which a decision or floors were typed."""

    place: Message
    address: str
    decision: str
    floors: str
    candidate_ids: str
    version: str  # empty on a line that the reviewer added
    row: str  # the row's position at the export

    @property
    def made_on(self) -> int | None:
        """The id of the decision that the reviewer saw: 0 for none, and None if the line does not say."""
        found = _VERSION.fullmatch(self.version)
        return int(found["decision"]) if found else None

    def is_from(self, list_token: str) -> bool:
        found = _VERSION.fullmatch(self.version)
        return found is not None and list_token.startswith(found["list"])


@dataclass(frozen=True)
class FilledSheet:
    lines: list[Line]
    unread: list[Message]  # what was typed where etazh does not look for a verdict
    exported: bool  # by etazh, not drawn up by hand


def write_queue(cases: Sequence[Case], list_token: str, out: Path, language: Language) -> None:
    mark = f"{list_token[:TOKEN_CHARACTERS]}-{secrets.token_hex(4)}"
    frame = pl.DataFrame([_line(case, mark, language) for case in cases], SHEET)
    write_sheet(frame.rename(lambda name: language.text(f"review.column_{name}")), out, language)


def _line(case: Case, mark: str, language: Language) -> dict[str, Any]:
    row = case.row
    points = (one for one in (row, *case.candidates) if one["lat"] is not None)
    candidates = (f"{at}) {_in_words(one, language)}" for at, one in enumerate(case.candidates, 1))
    cells = {
        **{name: row[name] for name in ("id", "address", "floors_estimate")},
        "row": row["position"],
        "status": label_of("status", row["status"], language),
        "floors_now": row["floors"],
        "candidates": "; ".join(candidates) or None,
        "note": language.note(row["note"]),
        "map": next(map(MAP_LINK.format_map, points), None),
        "candidate_ids": case.candidate_ids or None,
    }
    return cells | {"version": f"v{case.decision.id if case.decision else 0}-{mark}-{_checksum(cells)}"}


def _in_words(candidate: Facts, language: Language) -> str:
    name, floors = candidate["matched_address"] or reference(candidate), candidate["floors"]
    return language.text("review.candidate", building=name, floors=floors) if floors else name


def _checksum(cells: Mapping[str, Any]) -> str:
    """Of digits and of Latin and Russian letters only, which any spreadsheet and encoding leave as they are."""
    texts = (re.sub(r"[^0-9A-Za-zА-яЁё]", "", str(cells[name] or "")) for name in CHECKED)
    return f"{zlib.crc32('|'.join(texts).encode()) & 0xFFFF:04x}"


def read_filled(path: Path) -> FilledSheet:
    """Read every sheet of the file that has the review's header, in any language."""
    sheets = read_sheets(path, ReadOptions(header_row=FIRST_ROW - 1))
    columns = {Language(code).text(f"review.column_{name}").lower(): name for code in LANGUAGES for name in SHEET}
    lines, unread, headers = [], [], []
    for sheet, cells in sheets.items():
        named = {columns[key]: name for name in reversed(cells.columns) if (key := name.strip().lower()) in columns}
        if not named.keys() >= set(REQUIRED):
            unread.append(Message("review.other_sheet", sheet=sheet))
            continue
        headers.append(named)
        added = [name for name in cells.columns if name not in named.values() and cells[name].count()]
        unread.extend(Message("review.other_column", column=name) for name in added)
        for place, line in _lines(cells, named, sheet if len(sheets) > 1 else None):
            version = _VERSION.fullmatch(line.get("version", ""))
            if version and line.keys() >= set(CHECKED) and version["checksum"] != _checksum(line):
                unread.append(Message("review.other_cell", place=place))
            if line["decision"] or line["floors"]:
                typed = (line.get(name, "") for name in (*REQUIRED, "candidate_ids", "version", "row"))
                lines.append(Line(place, *typed))
    if not headers:
        with naming(path):
            raise BadInput("review.not_a_sheet")
    return FilledSheet(lines, unread, all("candidate_ids" in named for named in headers))


def _lines(
    cells: pl.DataFrame, named: Mapping[str, str], sheet: str | None
) -> Iterator[tuple[Message, dict[str, str]]]:
    texts = pl.DataFrame({name: cells[column].str.strip_chars().fill_null("") for name, column in named.items()})
    for row, line in enumerate(texts.iter_rows(named=True), FIRST_ROW):
        yield Message("review.row_of_sheet", row=row, sheet=sheet) if sheet else Message("review.row", row=row), line
