"""A result as its reader sees it: in their language, beside the list's own columns, with a legend."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from etazh.messages import ENGLISH, Language
from etazh.messages.notes import word_notes
from etazh.model.fields import labels_of
from etazh.model.status import Status
from etazh.tables.options import split_names
from etazh.tables.results import (
    ORIGIN,
    fields_named,
    header_of,
    in_order,
    label_of,
    origin_header,
    result_name,
)
from etazh.tables.vocabulary import pick

EXPLAINED = (
    "floors_best",
    "floors_basis",
    "floors",
    "floors_estimate",
    "floors_low",
    "score",
    "point_error_m",
    "updated_at",
)


@dataclass(frozen=True)
class Style:
    """What a spreadsheet expects where a language is spoken."""

    delimiter: str
    decimal_comma: bool
    date: str  # for strftime
    workbook_date: str


STYLES = {"en": Style(",", False, "%Y-%m-%d", "yyyy-mm-dd"), "ru": Style(";", True, "%d.%m.%Y", r"dd\.mm\.yyyy")}


def combine(
    own: pl.DataFrame, result: pl.DataFrame, language: Language = ENGLISH, columns: Sequence[str] = ()
) -> pl.DataFrame:
    """The list's own columns, then the result's, which give way where the names clash. `result` has encoded notes.

    `columns` chooses among them, by header or by the field's English name. The credit is kept in any case.
    """
    origin, own = own.get_column(ORIGIN, default=None), own.drop(ORIGIN, strict=False)
    headers = {
        field: result_name(header_of(field, language), own.columns) for field in in_order(result.columns, language)
    }
    added = [_translate(result[field], language).alias(header) for field, header in headers.items()]
    if origin is not None:
        added.append(origin.alias(result_name(origin_header(language), own.columns)))
    frame = pl.DataFrame([*own, *added])
    if not columns:
        return frame
    names = [name for given in columns for name in ([given] if given in frame else split_names(given))]
    names = [name if name in frame else headers.get(name, name) for name in names]
    credit = frame.columns.index(headers["attribution"])
    places = [*dict.fromkeys(at for name in names if (at := pick(name, frame.columns, "column")) != credit), credit]
    return pl.DataFrame([frame.to_series(place) for place in places])


def legend(headers: Sequence[str], language: Language) -> list[tuple[str, str]]:
    """What each status and each of the less obvious columns means, of those that the table has."""
    fields = {field: headers[place] for place, field in fields_named(headers, language).items()}
    statuses = list(Status) if "status" in fields else []
    return [
        *((label_of("status", status, language), language.text(f"output.status_{status}")) for status in statuses),
        *((fields[field], language.text(f"output.column_{field}")) for field in EXPLAINED if field in fields),
    ]


def _translate(column: pl.Series, language: Language) -> pl.Series:
    if column.name == "note":
        return word_notes(column, language)
    if language.code == ENGLISH.code:
        return column
    if column.name == "updated_at":
        return column.str.to_datetime("%Y-%m-%dT%H:%M:%SZ")
    if labels_of(column.name):
        return column.replace({code: label_of(column.name, code, language) for code in column.drop_nulls().unique()})
    return column
