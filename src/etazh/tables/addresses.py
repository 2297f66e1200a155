"""One address from the cells of a row."""

import re
from collections.abc import Sequence

import polars as pl

from etazh.address.cutting import MAX_LENGTH
from etazh.messages import Message, encode_note
from etazh.tables.roles import AddressColumn
from etazh.tables.vocabulary import CELLS, NUMBERS, PLACES

MARKERS = dict(zip(NUMBERS, ("вл. ", "д. ", "дробь ", "", "корп. ", "стр. ", "соор. ", "лит. ", "блок "), strict=True))
_MONTHS = "янв|jan фев|feb мар|mar апр|apr ма[йя]|may июн|jun июл|jul авг|aug сен|sep окт|oct ноя|nov дек|dec"
MONTHS = _MONTHS.split()
_MONTH = f"(?:{'|'.join(MONTHS)})[a-zа-я]*\\.?"
# What Excel makes of 12/5: a date, its text in some locale, or its serial number.
DATE = (
    r"(?i)^(?:\d{4}-\d\d-\d\d(?:[ T][\d:.]+)?|\d\d?[./-]\d\d?[./-]\d{4}(?: [\d:]+)?|[0-3]\d\.[01]\d(?:\.\d\d)?"
    rf"|\d\d?[ .-]{_MONTH}(?:[ .-]\d+)?|{_MONTH}[ .-]\d+|[34]\d{{4}})$"
)
PADDING = " \t\xa0\u200b\ufeff,"
ADJECTIVE = r"[а-я-]+(?:ая|[иыо]й|ое)\b"
STREET_TYPE = CELLS["street"].removeprefix("(?i)")
# A new line after a house number, with a postcode or a numbered street of its own. After ";" it is a remark.
SECOND_ADDRESS = rf"(?i)(\D\d{{1,4}} ?[^\d\s]{{0,2}})[ ,;]*[\n\r]\s*(\d{{6}}.*\d|.*{STREET_TYPE}.*\d)"


def compose(cells: pl.DataFrame, parts: Sequence[AddressColumn]) -> tuple[pl.Series, pl.Series]:
    """Each row's address, and a note if it cannot be trusted. `cells` has the parts' columns, named by position."""
    tidy = pl.DataFrame([_tidy(column) for column in cells])
    pieces = [_with_marker(part) for part in parts]
    whole = [str(part.column) for part in parts if part.role == "address"]
    if whole and len(whole) < len(parts):
        text = tidy.select(pl.concat_str(whole, separator=" ", ignore_nulls=True)).to_series()
        places = _apply_to_distinct(text.str.replace_all("[0-9]+", "0"), _without_streets(_words(pl.first())))
        said = [_is_in_address(part, tidy, text, places) for part in parts]
        pieces = [pl.when(~pl.lit(twice)).then(piece) for piece, twice in zip(pieces, said, strict=True)]
    address = pieces[0]
    if len(parts) > 1:
        # "1" and "-я линия, 3" are one name that was split as if it began with a house number.
        address = pl.concat_str(pieces, separator=", ", ignore_nulls=True).str.replace(r"д\. (\d+), (-[а-я])", "$1$2")
    if exact := [pl.col(str(part.column)).is_not_null() for part in parts if part.role not in PLACES]:
        address = pl.when(pl.any_horizontal(exact)).then(address)
    addresses = tidy.lazy().select(address.alias("address")).collect().to_series().replace("", None)

    problems = pl.repeat(None, cells.height, dtype=pl.String, eager=True).alias("problem")
    for part in parts:
        if part.role in NUMBERS:
            column = tidy[str(part.column)]
            dates = column.filter(column.str.contains(DATE)).unique()
            if notes := {cell: encode_note(_date_note(cell)) for cell in dates}:
                problems = problems.fill_null(column.replace_strict(notes, default=None))
    return addresses.str.head(MAX_LENGTH + 1), problems  # enough for the matcher to see that one is too long


def _apply_to_distinct(column: pl.Series, rule: pl.Expr) -> pl.Series:
    distinct = column.unique()
    return column.replace_strict(distinct, distinct.to_frame().select(rule).to_series(), return_dtype=pl.String)


def _tidy(column: pl.Series) -> pl.Series:
    if len(rows := column.str.contains("[\n\r]").arg_true()):
        lines = column.gather(rows).str.replace(SECOND_ADDRESS, "$1; $2")
        column = column.clone().scatter(rows, lines.str.replace_all(r"[\s,]*[\n\r]\s*", ", "))
    # Cells that need no trimming keep sharing their text with the list's own column.
    if len(rows := column.str.contains(f"^[{PADDING}]|[{PADDING}]$").arg_true()):
        column = column.clone().scatter(rows, column.gather(rows).str.strip_chars(PADDING))
    blank = column.str.contains(CELLS["nothing"]).arg_true()
    return column.clone().scatter(blank, None) if len(blank) else column


def _with_marker(part: AddressColumn) -> pl.Expr:
    """A cell with the marker that its column implies."""
    cell = pl.col(str(part.column))
    if part.role in NUMBERS:
        cell = cell.str.replace(r"^(\d+)[.,]0+$", "$1").str.replace(r"^№\s*", "")
        bare = r"^\d" if part.role == "house" else r"^(\d|\w\d*$)"
        if part.role in ("block", "building"):
            bare = r"(?i)^(\d|\w$|[^кс\W]\d+$)"
        marked = pl.when(cell.str.contains(bare)).then(MARKERS[part.role] + cell).otherwise(cell)
        return marked if part.role == "house" else pl.when(cell != "0").then(marked)
    if part.type_column is not None:
        return (pl.col(str(part.type_column)) + " " + cell).fill_null(cell)
    if part.role == "region":
        return cell.str.replace(r"(?i)^[\w-]+ая$", "$0 обл.").str.replace(r"(?i)^\w+ский$", "$0 край")
    if part.role == "district":
        return cell.str.replace(r"(?i)^[\w-]+[иоы]й$", "$0 р-н")
    return cell


def _words(text: pl.Expr) -> pl.Expr:
    plain = text.str.to_lowercase().str.replace_all("ё", "е", literal=True)
    return " " + plain.str.replace_all(r"[^\w,-]+", " ").str.replace_all(",", " , ", literal=True) + " "


def _without_streets(words: pl.Expr) -> pl.Expr:
    """Тульская улица does not name Тульская область, nor Берёзовский тракт the town of Берёзовский."""
    words = words.str.replace_all(rf" (г|п|с|пос|пгт|рп|город|поселок|село) +{ADJECTIVE}", "$0 ,")
    return words.str.replace_all(f"{STREET_TYPE} +{ADJECTIVE}|{ADJECTIVE} +{STREET_TYPE}", " ")


def _is_in_address(part: AddressColumn, cells: pl.DataFrame, text: pl.Series, places: pl.Series) -> pl.Series:
    """Whether the address column, `text`, names this town or корпус too. `places` is its words, less streets."""
    if part.role in PLACES:
        name = pl.first()
        for kind in ("region", "district", "town"):
            name = name.str.replace_all(CELLS[kind], " ")
        within = places
        sought = _apply_to_distinct(cells[str(part.column)], " " + _words(name).str.strip_chars() + " ")
    elif part.role in NUMBERS:
        within = _apply_to_distinct(text, _shorten_markers(_words(pl.first())))
        sought = _apply_to_distinct(cells.select(_with_marker(part)).to_series(), _shorten_markers(_words(pl.first())))
    else:
        return pl.repeat(False, len(text), eager=True)
    return pl.select(pl.lit(within).str.contains(pl.lit(sought), literal=True).fill_null(False)).to_series()


def _shorten_markers(words: pl.Expr) -> pl.Expr:
    """Every spelling of "корпус 2" as "к2"."""
    markers = r"(\b|\d)(?:(к)(?:орпус|орп|ор)?|(с)(?:троение|тр)?|(л)ит(?:ера?)?|(д)(?:ом)?) *"
    return words.str.replace_all(markers, "$1 $2$3$4$5").str.replace_all(" +", " ")


def _date_note(cell: str) -> Message:
    numbers = [int(number) for number in re.findall(r"\d+", cell)]
    month = next((at for at, name in enumerate(MONTHS, 1) if re.search(name, cell, re.IGNORECASE)), None)
    if month:
        typed = (numbers[0], month) if cell[0].isdigit() else (month, numbers[0])
    elif len(numbers) == 1:
        day = pl.Series([numbers[0] - 25_569]).cast(pl.Date).item()  # Excel counts days from 1899-12-30
        typed = (day.day, day.month)
    else:
        year, month, day = numbers[:3] if cell[:4].isdecimal() else (*numbers, 2000)[2::-1]
        typed = (month, year % 100) if day == 1 and 1900 < year < 2000 else (day, month)
    return Message("tables.house_is_date", cell=cell, typed=f"{typed[0]}/{typed[1]}")
