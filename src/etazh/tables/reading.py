"""A user's list, read as its author meant it."""

from collections.abc import Sequence
from dataclasses import dataclass
from operator import itemgetter
from pathlib import Path

import polars as pl

from etazh.address.points import point_text
from etazh.errors import BadInput, naming
from etazh.messages import Message, encode_note
from etazh.tables import limits
from etazh.tables.addresses import compose
from etazh.tables.contents import Sample
from etazh.tables.given import GivenColumns, find_given, find_unnamed_keys
from etazh.tables.grid import Grid, with_names
from etazh.tables.layout import Layout
from etazh.tables.opening import is_rows_sheet, open_sheets
from etazh.tables.options import AUTOMATIC, ReadOptions
from etazh.tables.results import ORIGIN, earlier_result, is_result
from etazh.tables.roles import AddressColumn, NoAddress, chosen_parts, columns_with_role, find_parts
from etazh.tables.sheets import Sheet, sheet_of_frame, sheet_of_grid, unescape_sheet
from etazh.tables.vocabulary import pick, plain, quote_names


@dataclass(frozen=True)
class Table:
    own: pl.DataFrame  # the input's columns, less those of an earlier result; then ORIGIN, for several sheets
    addresses: pl.Series  # else the text of the row's house id or point, else null
    ids: pl.Series | None  # text; may repeat or be null
    problems: pl.Series  # null, or an encoded note on why the row's address cannot be trusted
    layout: Layout
    given: pl.DataFrame  # `given.GIVEN`: the row's own point and floors


@dataclass(frozen=True)
class _ListSheet:
    """A sheet that holds addresses, house ids or points."""

    sheet: Sheet
    own: list[int]
    names: list[str]  # blank for the columns of an earlier result
    parts: list[AddressColumn]  # none in a list of ids or points
    given: GivenColumns

    def header(self) -> list[str]:
        return [plain(self.sheet.names[place]) or self.sheet.names[place] for place in self.own]


def read_list(path: Path, options: ReadOptions = AUTOMATIC, *, keep_result: bool = False) -> Table:
    """Read every sheet that holds the list. `keep_result` takes an earlier result's columns as the list's own."""
    with naming(path):
        found, skipped, reasons = [], [], []
        for source in open_sheets(path, options):
            sheet = _sheet(source, options)
            try:
                if sheet.cells.is_empty():
                    raise NoAddress("tables.no_rows_under_header" if sheet.header_row else "tables.no_rows")
                found.append(_find_columns(sheet, options, keep_result=keep_result))
            except NoAddress as reason:
                reasons.append((sheet.cells.height, reason.message))
                if isinstance(source, Grid) and source.sheet and (source.hidden or source.cells.height):
                    skipped.append(source.sheet)
            limits.check_shape(sum(one.sheet.cells.height for one in found), found[0].sheet.cells.width if found else 0)
        if not found:
            raise BadInput(max(reasons, key=itemgetter(0))[1] if reasons else "tables.no_sheet_to_read")
        return _table(found, options, skipped)


def from_frame(frame: pl.DataFrame, options: ReadOptions = AUTOMATIC) -> Table:
    return _table([_find_columns(sheet_of_frame(frame), options, keep_result=False)], options, [])


def read_sheets(path: Path, options: ReadOptions = AUTOMATIC) -> dict[str | None, pl.DataFrame]:
    """Each sheet that is not empty, by name, as text under its header."""
    with naming(path):
        frames = {}
        for source in open_sheets(path, options):
            sheet = _sheet(source, options)
            if not is_result(sheet.names):  # a result has been unescaped already
                sheet = unescape_sheet(sheet)
            if used := sheet.used():
                cells = pl.DataFrame([sheet.text(at) for at in used])
                frames[sheet.name] = with_names(cells, [sheet.names[at] for at in used])
        if not frames:
            raise BadInput("tables.no_rows")
        return frames


def read_cells(path: Path, options: ReadOptions = AUTOMATIC) -> pl.DataFrame:
    """Any table as text under its header: the first sheet, and those that go on under the same header."""
    frames = list(read_sheets(path, options).values())
    return pl.concat(frame for frame in frames if frame.columns == frames[0].columns)


def _sheet(source: Grid | pl.DataFrame, options: ReadOptions) -> Sheet:
    if not isinstance(source, Grid):
        return sheet_of_frame(source)
    return sheet_of_grid(source, options) if source.cells.width else sheet_of_frame(source.cells)


def _find_columns(sheet: Sheet, options: ReadOptions, *, keep_result: bool) -> _ListSheet:
    earlier = set() if keep_result else earlier_result(sheet.names)
    own = [place for place in sheet.used() if place not in earlier]
    # A repeated name gets a suffix in the output, but means what it says.
    names = [
        ""
        if place not in own
        else name
        if sheet.header.count(sheet.header[place]) == 1
        else sheet.header[place] or name
        for place, name in enumerate(sheet.names)
    ]
    sample = Sample(lambda place: sheet.text(place) if names[place] else pl.Series(dtype=pl.String))
    given = GivenColumns() if keep_result else find_given(names, sample)
    if not options.address_columns:
        try:
            return _ListSheet(sheet, own, names, find_parts(names, sample), given)
        except NoAddress:
            given = given if keep_result else find_unnamed_keys(names, sample, given)
            if not (given.point or given.house_ids):
                raise
            return _ListSheet(sheet, own, names, [], given)
    try:
        places = [pick(column, sheet.names, "column") for column in options.address_columns]
    except BadInput as error:
        raise NoAddress(error.message) from None
    return _ListSheet(sheet, own, names, chosen_parts(list(dict.fromkeys(places)), names, sample), given)


def _table(found: Sequence[_ListSheet], options: ReadOptions, skipped: Sequence[str]) -> Table:
    first = found[0]
    sheets = [one.sheet.name for one in found if one.sheet.name]
    if any(sorted(one.header()) != sorted(first.header()) for one in found):
        raise BadInput("tables.different_headers", sheets=quote_names(sheets))
    id_columns = [_id_column(one, options) for one in found]
    ids = [one.sheet.text(place) for one, place in zip(found, id_columns, strict=True) if place is not None]
    addresses, problems = zip(*map(_addresses, found), strict=True)
    addresses = tuple(
        own.fill_null(one.given.read_ids(one.sheet.text)) for own, one in zip(addresses, found, strict=True)
    )
    names, dialect = first.sheet.names, first.sheet.dialect
    layout = Layout(
        sheets=tuple(sheets),
        skipped_sheets=tuple(skipped),
        encoding=dialect.encoding if dialect else None,
        delimiter=dialect.delimiter if dialect else None,
        header_row=first.sheet.header_row,
        columns=tuple(names[place] for place in first.own),
        address_columns=tuple(names[part.column] for part in first.parts),
        id_column=None if id_columns[0] is None else names[id_columns[0]],
        remarks=first.sheet.remarks,
        point_columns=tuple(names[place] for place in first.given.point),
        house_id_columns=tuple(names[place] for place in first.given.house_ids),
        floors_column=None if first.given.floors is None else names[first.given.floors],
    )
    own = with_names(_own(found), list(layout.columns))
    if len(found) > 1 and not all(map(is_rows_sheet, sheets)) and ORIGIN not in own:
        origins = (pl.repeat(one.sheet.name, one.sheet.cells.height, eager=True) for one in found)
        own = own.hstack([pl.concat(origins).alias(ORIGIN)])
    given, texts = (
        pl.concat(one.given.read(one.sheet.text, one.sheet.cells.height) for one in found),
        pl.concat(addresses),
    )
    return Table(
        own=own,
        addresses=texts.fill_null(given.select(point_text()).to_series()) if layout.point_columns else texts,
        given=given,
        ids=pl.concat(ids).str.strip_chars().replace("", None).alias("id") if len(ids) == len(found) else None,
        problems=pl.concat(problems),
        layout=layout,
    )


def _id_column(one: _ListSheet, options: ReadOptions) -> int | None:
    if options.id_column is not None:
        return pick(options.id_column, one.sheet.names, "column")
    return next((place for _, place in columns_with_role(one.names, "id")), None)


def _addresses(one: _ListSheet) -> tuple[pl.Series, pl.Series]:
    sheet = one.sheet
    if not one.parts:
        nothing = pl.Series("address", dtype=pl.String).clear(sheet.cells.height)
        return nothing, nothing
    places = {place for part in one.parts for place in (part.column, part.type_column) if place is not None}
    cells = pl.DataFrame([sheet.text(place) for place in places])
    addresses, problems = compose(cells, one.parts)
    if sheet.header_row:
        repeats = pl.all_horizontal(pl.col(str(place)) == (sheet.header[place] or "") for place in places)
        note = encode_note(Message("tables.row_repeats_header"))
        problems = problems.scatter(cells.select(repeats).to_series().arg_true(), note)
    if sheet.overflow is not None and sheet.dialect:
        # A spare cell after a whole address is harmless, unless a comma may have cut the address itself.
        risky = sheet.overflow
        if len(one.parts) == 1:
            risky = risky & ~addresses.str.contains(",", literal=True) & (sheet.dialect.delimiter == ",")
        problems = problems.scatter(risky.arg_true(), encode_note(Message("tables.row_overflows")))
    return addresses, problems


def _own(found: Sequence[_ListSheet]) -> pl.DataFrame:
    """The sheets' columns end to end, in the first one's order, as numbers and dates where they all are."""
    header = found[0].header()
    orders = [_places_in_order(one, header) for one in found]
    columns = []
    for order, places in enumerate(zip(*orders, strict=True)):
        pieces = [(one.sheet, place) for one, place in zip(found, places, strict=True)]
        column = pl.concat(sheet.cells.to_series(place) for sheet, place in pieces)
        dtypes = {sheet.dtypes.get(place) for sheet, place in pieces if sheet.cells.to_series(place).count()}
        if len(dtypes) == 1 and (dtype := dtypes.pop()):
            from etazh.tables.workbooks import restore

            column = restore(column, dtype)
        columns.append(column.alias(str(order)))
    return pl.DataFrame(columns)


def _places_in_order(one: _ListSheet, header: Sequence[str]) -> list[int]:
    places: dict[str, list[int]] = {}
    for name, place in zip(one.header(), one.own, strict=True):
        places.setdefault(name, []).append(place)
    return [places[name].pop(0) for name in header]
