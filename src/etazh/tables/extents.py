"""What has to be read from a workbook's XML before calamine opens it.

calamine sets memory aside for every cell up to the farthest, so a sheet's extent is checked first. It also cannot read
the merged cells of ODS.
"""

import re
import zipfile
from collections.abc import Iterator
from pathlib import PurePosixPath
from xml.etree import ElementTree
from xml.parsers import expat

from etazh.errors import BadInput
from etazh.tables import limits
from etazh.tables.grid import MergedRange

BYTES_AT_ONCE = 4_000_000
# The column and row of a cell that has a value. One that is only formatted closes at once.
XLSX_CELL = re.compile(rb""" r=["']([A-Z]{1,3})(\d{1,9})["'][^>/]*>(?!\s*</)""")


def check_xlsx_sheet(archive: zipfile.ZipFile, name: str) -> None:
    """Refuse a sheet that is nearly all blank. Its own `dimension` is no guide, since formats count towards that."""
    rows, written, letters = 0, 0, {b""}
    for chunk in _sheet_xml(archive, name):
        if cells := XLSX_CELL.findall(chunk):
            rows, written = max(rows, int(cells[-1][1])), written + len(cells)
            letters |= dict(cells).keys()
    limits.check_extent(rows, max(map(_column_number, letters)), written)


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))


def _sheet_xml(archive: zipfile.ZipFile, name: str) -> Iterator[bytes]:
    """A sheet's XML in pieces that cut no cell's tag; none if the workbook is not XLSX."""
    members = {member.lower().replace("\\", "/"): member for member in archive.namelist()}
    try:
        book = ElementTree.fromstring(archive.read(members["xl/workbook.xml"]))
        links = ElementTree.fromstring(archive.read(members["xl/_rels/workbook.xml.rels"]))
        sheet = {sheet.get("name"): sheet for sheet in book.iterfind(".//{*}sheet")}[name]
        link = {attribute.rpartition("}")[2]: value for attribute, value in sheet.items()}["id"]
        target = {one.get("Id"): one.attrib["Target"] for one in links}[link]
        member = members[str(PurePosixPath("/xl", target.lower())).lstrip("/")]
    except (KeyError, ElementTree.ParseError):
        return  # calamine says what is wrong with it, if anything is
    with archive.open(member) as file:
        rest = b""
        while chunk := file.read(BYTES_AT_ONCE):
            whole, end, rest = (rest + chunk).rpartition(b"row>")
            yield whole + end
        yield rest


def ods_merges(archive: zipfile.ZipFile) -> dict[str, list[MergedRange]]:
    """Each sheet's merged cells. Refuses a workbook with a sheet that is nearly all blank."""
    scan, parser = _OdsScan(), expat.ParserCreate()
    parser.StartElementHandler = scan.start
    try:
        with archive.open("content.xml") as file:
            parser.ParseFile(file)
    except (expat.ExpatError, ValueError) as error:
        raise BadInput("tables.damaged_workbook", reason=str(error)) from None
    scan.check_sheet()
    return scan.merges


class _OdsScan:
    """Follows the position of each cell. ODS gives none, only how often a row or a cell is repeated."""

    def __init__(self) -> None:
        self.merges: dict[str, list[MergedRange]] = {}
        self._start_sheet("")

    def _start_sheet(self, name: str) -> None:
        self._merged = self.merges[name] = []
        self._row = self._next_row = self._column = self._rows = self._columns = self._written = 0

    def check_sheet(self) -> None:
        limits.check_extent(self._rows, self._columns, self._written)

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        if tag in ("table:table-cell", "table:covered-table-cell"):
            if span := attributes.get("table:number-rows-spanned"):
                self._merged.append(MergedRange(self._column, self._row, self._row + int(span) - 1))
            self._column += int(attributes.get("table:number-columns-repeated", 1))
            if "office:value-type" in attributes:
                self._rows, self._columns = self._next_row, max(self._columns, self._column)
                self._written += 1
        elif tag == "table:table-row":
            self._row, self._column = self._next_row, 0
            self._next_row += int(attributes.get("table:number-rows-repeated", 1))
        elif tag == "table:table":
            self.check_sheet()
            self._start_sheet(attributes.get("table:name", ""))
