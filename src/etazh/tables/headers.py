"""Where a sheet's header is, and where its data begins."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from etazh.errors import BadInput
from etazh.messages import Message
from etazh.tables.contents import is_address, is_value, names_a_place, starts_with_town
from etazh.tables.grid import Grid, Row
from etazh.tables.vocabulary import PARTS, POINT_ROLES, header_role, quote_names

LOCATING = (*PARTS, *POINT_ROLES)
TOP_ROWS = 100
LETTERHEAD_ROWS = 3  # rows of a title that may hold an address or a number of their own


@dataclass(frozen=True)
class Header:
    row: int | None  # from 0; None if there is no header
    names: Row
    start: int  # the first row of data
    remarks: tuple[Message, ...] = ()


def find_header(grid: Grid, header_row: int | None) -> Header:
    if header_row is not None:
        if not 0 <= header_row <= grid.cells.height:
            raise BadInput("tables.no_header_row", row=header_row, rows=grid.cells.height)
        if header_row == 0:
            return Header(None, (None,) * grid.cells.width, 0)
        return Header(header_row - 1, grid.cells.row(header_row - 1), header_row)

    top = grid.cells.head(TOP_ROWS).rows()
    rows = [[cell.strip() for cell in row if cell and cell.strip()] for row in top]
    if not any(rows):
        return Header(None, (None,) * grid.cells.width, 0)
    sizes = sorted(len(row) for row in rows if row)
    full = (sizes[len(sizes) // 2] + 1) // 2 + (sizes[len(sizes) // 2] == 2)  # cells in a row that is no title

    data: list[int] = []
    candidates: list[int] = []
    for at, row in enumerate(rows):
        if len(row) >= full and _is_data(row):
            data.append(at)
            if len(data) > LETTERHEAD_ROWS:
                break
        elif row and not any(is_address(cell) or starts_with_town(cell) for cell in row):
            candidates.append(at)

    scores = {at: _score(rows[at], full) for at in candidates}
    # Below rows of data only a plain header counts: a cell saying "дом" may be a value.
    named = [at for at, score in scores.items() if score[1] and (not data or at < data[0] or score[0])]
    if named:
        return _with_neighbours(top, max(named, key=scores.__getitem__))
    # No row names a part of an address. The fullest row above the data is the header, unless a row above it is data.
    first = data[0] if data else next(at for at, row in enumerate(rows) if len(row) >= full) + 1
    first = next((at for at in range(first) if len(rows[at]) >= full and not _could_be_header(rows[at])), first)
    above = max((at for at in candidates if at < first), key=lambda at: len(rows[at]), default=None)
    if above is not None and len(rows[above]) >= full:
        remark = Message("tables.guessed_header", names=quote_names(rows[above], most=4))
        return replace(_with_neighbours(top, above), remarks=() if any(map(header_role, rows[above])) else (remark,))
    return Header(None, (None,) * grid.cells.width, next(at for at, row in enumerate(rows) if row))


def _could_be_header(row: Sequence[str]) -> bool:
    """A name does not say where something is. Alone in its row, it has no comma either: "Горки, дом культуры"."""
    return not any(map(names_a_place, row)) and not (len(row) == 1 and "," in row[0])


def _parts(row: Sequence[str | None]) -> dict[str, int]:
    """The parts of an address or a point that a row names, each with its best rank."""
    roles = sorted((role for role in map(header_role, row) if role and role.name in LOCATING), reverse=True)
    return dict(roles)


def _is_data(row: Sequence[str]) -> bool:
    """Headers may hold years and dates, so numbers count only in a row that names no address."""
    if any(map(is_address, row)):
        return True
    return not _names_address(row) and any(map(is_value, row))


def _names_address(row: Sequence[str | None]) -> bool:
    parts = _parts(row)
    return "address" in parts or len(parts) > 1


def _score(row: Sequence[str], full: int) -> tuple[bool, int, int, int]:
    parts = _parts(row)
    return len(row) >= full and _names_address(row), len(parts), len(row), -min(parts.values(), default=0)


def _with_neighbours(top: Sequence[Row], at: int) -> Header:
    """Take in the header's second storey, above or below it, and a row that only numbers the columns."""
    names, start = top[at], at + 1
    if at and sum(map(bool, top[at - 1])) > 1 and not any(is_value(cell) for cell in top[at - 1] if cell):
        names = tuple(name or upper for name, upper in zip(names, top[at - 1], strict=True))
    if start < len(top) and _continues(names, top[start]):
        names = _join_storeys(names, top[start])
        start += 1
    numbers = [cell.strip() for cell in top[start] if cell] if start < len(top) else []
    if len(numbers) > 1 and _parts(names) and numbers == [str(number + 1) for number in range(len(numbers))]:
        start += 1
    return Header(at, names, start)


def _continues(names: Row, row: Row) -> bool:
    if any(is_value(cell.strip()) for cell in row if cell):
        return False
    parts = _parts(row)
    if parts.get("address") == 0 or {"street", "house"} <= parts.keys():
        return True  # the header again, in another language or in more detail
    # Names beneath a name that spans several columns, and nothing beneath the others.
    spans = [not name or not following for name, following in zip(names, (*names[1:], "end"), strict=True)]
    beneath = [at for at, cell in enumerate(row) if cell]
    return len(beneath) > 1 and all(spans[at] for at in beneath) and any(not names[at] for at in beneath)


def _join_storeys(names: Row, row: Row) -> Row:
    """A name that spans several columns goes in front of each name beneath it."""
    if all(names):
        return names
    joined, group = [], None
    for name, lower in zip(names, row, strict=True):
        group = name or group
        joined.append(f"{group} {lower}" if group and lower and not header_role(lower) else lower or name)
    return tuple(joined)
