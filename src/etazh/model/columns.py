"""Steps on columns that cost little for one row as well as for a million."""

from collections.abc import Callable, Mapping

import polars as pl

from etazh.model.status import Status

FEW_ROWS = 200
_TEXT = pl.Schema({"text": pl.String()})
_AS_WRITTEN = pl.QueryOptFlags.none()


def named(*columns: pl.Expr, **more: pl.Expr) -> list[pl.Expr]:
    """The arguments of `select` as a list, to build once and use on every call."""
    return [*columns, *(value.alias(name) for name, value in more.items())]


def by_status(values: Mapping[Status, float], status: pl.Expr | None = None) -> pl.Expr:
    """The value for each row's status; null where there is none."""
    status = pl.col("status") if status is None else status
    place = status.cast(pl.String).cast(pl.Enum(Status)).to_physical()
    return pl.lit(pl.Series([values.get(one) for one in Status], dtype=pl.Float64)).gather(place)


def for_each_distinct(
    texts: pl.Series, step: Callable[[str], tuple[object, ...]], schema: pl.Schema
) -> list[pl.Series]:
    """The columns of `step`'s results, a row for each text; null for a null. It is called once for equal texts."""
    if len(texts) <= FEW_ROWS:  # a dictionary is quicker to set up
        listed = texts.to_list()
        results = {text: step(text) for text in dict.fromkeys(listed) if text is not None}
        rows = [results.get(text, (None,) * len(schema)) for text in listed]
        return [pl.Series(name, [row[at] for row in rows], dtype) for at, (name, dtype) in enumerate(schema.items())]
    distinct = texts.drop_nulls().unique().sort()  # which keeps the results for one town together in memory
    table = pl.DataFrame(list(map(step, distinct.to_list())), schema, orient="row")
    return table[texts.cast(pl.Enum(distinct)).to_physical().cast(pl.UInt32)].get_columns()


def map_distinct(texts: pl.Series, function: Callable[[str], str | None]) -> pl.Series:
    return for_each_distinct(texts, lambda text: (function(text),), _TEXT)[0].alias(texts.name)


def replace_rows(frame: pl.DataFrame, indexes: pl.Series, rows: pl.DataFrame) -> pl.DataFrame:
    """The frame with `rows` in place of those at the indexes. A column that either lacks is null there."""
    order = pl.int_range(frame.height, eager=True).scatter(
        indexes, frame.height + pl.int_range(rows.height, eager=True)
    )
    return pl.concat([frame, rows], how="diagonal_relaxed")[order]


def beside(rows: pl.DataFrame, table: pl.DataFrame, on: str) -> pl.DataFrame:
    """`rows` with the columns of each one's row in `table`, which has at most one for each value of `on`."""
    if rows[on].equals(table[on]):  # as for a single row, to which a join would add the most time
        return rows.hstack([column for column in table.get_columns() if column.name != on])
    if rows.height <= FEW_ROWS < table.height:  # a join would first index the whole table
        table = table.filter(pl.col(on).is_in(rows[on].implode()))
    return rows.join(table, on, "left", maintain_order="left")


def collect(query: pl.LazyFrame) -> pl.DataFrame:
    """Run a query on frames in memory as it is written. Planning it would take longer than a few rows do."""
    return query.collect(engine="in-memory", optimizations=_AS_WRITTEN)
