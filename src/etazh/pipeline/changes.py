"""What a run changed: the rows that were added, removed or changed since the list's result before it."""

from dataclasses import dataclass
from pathlib import Path

import polars as pl
import sqlalchemy as sa

from etazh.errors import BadInput
from etazh.messages import Language, Message
from etazh.model.frames import RESULT
from etazh.store.durable import reading
from etazh.store.lists import StoredList
from etazh.store.results import ListPart, load_part
from etazh.tables.writing import SHEET_FORMATS, check_output, write_sheet

# These say how or when a value was found, so a change in them alone is none in what is known of the building.
_ABOUT_VALUES = ("note", "remote", "updated_at", "attribution", "point_error_m", "estimate_from", "purpose_source")
COMPARED = ["address", *(name for name in RESULT if name not in _ABOUT_VALUES)]
ALWAYS_SHOWN = ("status", "floors_best")


@dataclass(frozen=True)
class Changes:
    """`rows` has `change`, `row`, `id` and `address`, then `old_X` and `new_X` for each column X that changed."""

    rows: pl.DataFrame

    def counts(self) -> dict[str, int]:
        return {change: int((self.rows["change"] == change).sum()) for change in ("added", "removed", "changed")}

    def message(self) -> Message:
        return Message("lists.changes", **self.counts())

    def table(self, language: Language) -> pl.DataFrame:
        """As it is written: in English under the names above, and in another language under its own labels."""
        if language.code == "en":
            return self.rows
        words = {change: language.text(f"lists.change_{change}") for change in self.counts()}
        statuses = {
            status: language.text(f"labels.status_{status}")
            for status in pl.concat([self.rows["old_status"], self.rows["new_status"]]).drop_nulls().unique()
        }
        rows = self.rows.with_columns(
            pl.col("change").replace(words), pl.col("old_status", "new_status").replace(statuses)
        )
        return rows.rename(lambda name: _header(name, language))


def _header(name: str, language: Language) -> str:
    age, _, field = name.partition("_")
    if not field:
        return language.text(f"lists.column_{name}")
    label = Message(f"labels.field_{field}") if field in RESULT else Message(f"lists.column_{field}")
    return language.text(f"lists.column_{age}", field=label)


def _identities(rows: pl.DataFrame) -> pl.DataFrame:
    """A row is known by its id, else its address, and by its occurrence where those repeat."""
    known = rows.select(identity=pl.coalesce("id", "address", pl.lit("")))
    return known.with_columns(occurrence=pl.int_range(pl.len()).over("identity"))


def _places_in(rows: pl.DataFrame, other: pl.DataFrame) -> pl.Series:
    """The index in `other` of each of `rows`; null where it is not there."""
    if rows.select("id", "address").equals(other.select("id", "address")):
        return pl.int_range(rows.height, dtype=pl.UInt32, eager=True)
    numbered = _identities(other).with_row_index()
    return _identities(rows).join(numbered, ["identity", "occurrence"], "left", maintain_order="left")["index"]


def earlier_rows(rows: pl.DataFrame, earlier: pl.DataFrame) -> pl.DataFrame:
    """Each of `rows` as it was in `earlier`; all null for a new one."""
    return earlier.select(pl.all().gather(_places_in(rows, earlier)))


def compare(before: pl.DataFrame, result: pl.DataFrame) -> Changes:
    places = _places_in(result, before)
    old = before.select(pl.col(COMPARED).gather(places))
    added = places.is_null()
    differs = {name: result[name].ne_missing(old[name]) & ~added for name in COMPARED}
    shown = [name for name in COMPARED if name in ALWAYS_SHOWN or differs[name].any()]
    present = (
        result.with_row_index("row", 1)
        .select(
            pl.when(added).then(pl.lit("added")).otherwise(pl.lit("changed")).alias("change"),
            "row",
            "id",
            "address",
            *(one for name in shown for one in (old[name].alias(f"old_{name}"), pl.col(name).alias(f"new_{name}"))),
        )
        .filter(pl.any_horizontal(added, *differs.values()))
    )
    removed = before.filter(~pl.int_range(pl.len(), dtype=pl.UInt32).is_in(places.drop_nulls().implode())).select(
        "id", "address", pl.col(shown).name.prefix("old_"), change=pl.lit("removed")
    )
    return Changes(pl.concat([present, removed], how="diagonal").drop("new_address", strict=False))


def load_changes(engine: sa.Engine, stored: StoredList, result: pl.DataFrame | None = None) -> Changes | None:
    """None for a list that has been run only once. `result` spares loading it again."""

    def load(connection: sa.Connection) -> Changes | None:
        before = load_part(connection, stored.id, ListPart.BEFORE, lambda rows: rows.select("id", *COMPARED))
        if not before.width:
            return None
        return compare(before, load_part(connection, stored.id, ListPart.RESULT) if result is None else result)

    return reading(engine, load)


def changes_of(engine: sa.Engine, stored: StoredList) -> Changes:
    if changes := load_changes(engine, stored):
        return changes
    raise BadInput("lists.run_once", name=stored.name)


def write_changes(
    stored: StoredList, changes: Changes, out: Path, language: Language, *, overwrite: bool = False
) -> None:
    inputs = map(Path, stored.about["inputs"])
    check_output(out, inputs, SHEET_FORMATS, overwrite=overwrite, replaceable=lambda path: False)
    write_sheet(changes.table(language), out, language)
