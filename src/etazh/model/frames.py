"""The fields as Polars schemas, and the frame in which several sources' answers stand side by side.

In that frame a row is a row of the list, and `osm.floors` is what the source `osm` says of its `floors`. A source has
columns only for the fields that it knows.
"""

from collections.abc import Iterable, Mapping

import polars as pl

from etazh.model.fields import ANSWER_FIELDS, Field, result_fields
from etazh.model.sources import SOURCES, Source
from etazh.model.status import Status

_TYPES: dict[type, pl.DataType] = {str: pl.String(), int: pl.Int32(), float: pl.Float64()}


def schema_of(fields: Iterable[Field]) -> pl.Schema:
    return pl.Schema({field.name: _TYPES[field.kind] for field in fields})


RESULT = schema_of(result_fields())
ANSWER = schema_of(ANSWER_FIELDS.values())
# Remote answers and corrections, which are kept by the row's key.
KEYED_ANSWERS = pl.Schema({"key": pl.String(), "source": pl.String(), **ANSWER})
# What the local stage gives of each row besides its sources' answers.
ROW = pl.Schema(
    {
        "address": pl.String(),  # as the row has it, with --city in front where it names no town
        "key": pl.String(),  # null where the row is `invalid`
        "query": pl.String(),  # for a geocoder, in the map's spelling; empty if none is on; null with no house
    }
)


def column_of(source: Source, field: str) -> str:
    return f"{source.name}.{field}"


def side_by_side(rows: pl.DataFrame, answers: Mapping[Source, pl.DataFrame]) -> pl.DataFrame:
    """`rows` with each source's answers, which have a row for each of `rows`. Only the columns of ANSWER are taken."""
    frames = []
    for source, answer in answers.items():
        names = [name for name in answer.columns if name in ANSWER]
        known = answer[names]
        if wrong := {
            name: ANSWER[name] for name, dtype in zip(names, known.dtypes, strict=True) if dtype != ANSWER[name]
        }:
            known = known.cast(pl.Schema(wrong))
        known.columns = [column_of(source, name) for name in names]
        frames.append(known)
    return pl.concat([rows, *frames], how="horizontal")


def sources_in(columns: Iterable[str]) -> list[Source]:
    names = {column.partition(".")[0] for column in columns if "." in column}
    return [source for source in SOURCES.values() if source.name in names]


def is_stated(rows: pl.DataFrame, field: str) -> pl.Expr:
    """Whether any source in the frame is sure of the building and knows this field."""
    return pl.any_horizontal(
        False,
        *(
            pl.col(column_of(source, "status")).eq_missing(Status.MATCHED) & pl.col(name).is_not_null()
            for source in sources_in(rows.columns)
            if (name := column_of(source, field)) in rows
        ),
    )


def answers_of(rows: pl.DataFrame, source: Source) -> pl.DataFrame:
    """One source's answers out of the frame, with every column of ANSWER."""
    return pl.DataFrame(
        [
            rows.get_column(column_of(source, field), default=pl.Series(dtype=dtype).clear(rows.height)).alias(field)
            for field, dtype in ANSWER.items()
        ]
    )
