"""Rows that give a ФИАС GUID or a cadastral number: a register has the address, which is then matched as any other."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from etazh.address.column import parse_column
from etazh.address.house_ids import standard_id
from etazh.messages.notes import note_of
from etazh.model.frames import column_of
from etazh.model.sources import MAP
from etazh.model.status import SCORES, Status
from etazh.reporting import Reporter
from etazh.sources.local.register import read_entries


@dataclass(frozen=True)
class ResolvedIds:
    rows: pl.DataFrame  # for each row: its `id`, if it is one; its `address`, or its id's; and that id's `addresses`
    had_registers: bool

    def mark_unresolved(self, local: pl.DataFrame) -> pl.DataFrame:
        """Say why in the rows that their id, and any point beside it, left with nothing to match."""
        id_, addresses = pl.lit(self.rows["id"]), pl.lit(self.rows["addresses"])
        several = addresses.list.len() > 1
        status = pl.when(several).then(pl.lit(Status.AMBIGUOUS)).otherwise(pl.lit(Status.NOT_FOUND))
        unknown = note_of("ids.unknown") if self.had_registers else note_of("ids.no_register")
        instead = {
            "address": id_,
            "key": "#" + id_,
            column_of(MAP, "status"): status,
            column_of(MAP, "score"): pl.when(several).then(SCORES[Status.AMBIGUOUS]).otherwise(0.0),
            column_of(MAP, "note"): pl.when(several)
            .then(note_of("ids.several", addresses=addresses))
            .otherwise(unknown),
        }
        unresolved = id_.is_not_null() & pl.col("key").is_null()
        return local.with_columns(
            pl.when(unresolved).then(value).otherwise(name).alias(name) for name, value in instead.items()
        )


def resolve_ids(
    texts: pl.Series, ids: pl.Series, registers: Sequence[Path], home: Path, reporter: Reporter
) -> ResolvedIds:
    """The first register that has an id decides. One that it gives to several houses, as a plot's is, finds none."""
    wanted = ids.drop_nulls().unique().implode()
    found = [pl.LazyFrame(schema={"id": pl.String, "address": pl.String, "register": pl.Int32})]
    for at, file in enumerate(registers):
        entries = pl.scan_parquet(sorted(read_entries(file, home, reporter).glob("*.parquet")), glob=False)
        for column in ("fias_id", "cadastral_number"):
            listed = entries.select(id=standard_id(pl.col(column)), address="address", register=at)
            found.append(listed.filter(pl.col("id").is_in(wanted)).drop_nulls())
    houses = pl.concat(found).filter(pl.col("register") == pl.col("register").min().over("id")).collect()
    houses = houses.with_columns(key=parse_column(houses["address"]).keys()).unique(["id", "key"], maintain_order=True)
    rows = pl.DataFrame({"id": ids, "text": texts}).join(
        houses.group_by("id").agg(addresses="address"), "id", "left", maintain_order="left"
    )
    only = pl.when(pl.col("addresses").list.len() == 1).then(pl.col("addresses").list.first())
    address = pl.when(pl.col("id").is_null()).then("text").otherwise(only)
    return ResolvedIds(rows.select("id", "addresses", address=address), bool(registers))
