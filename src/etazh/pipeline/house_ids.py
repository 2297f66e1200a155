"""Rows that give a ФИАС GUID or a cadastral number: a register has the address, which is then matched as any other."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import polars as pl

from etazh.address.column import parse_column
from etazh.address.house_ids import standard_id
from etazh.merge import ESTIMATE
from etazh.messages.notes import note_of
from etazh.model.frames import ANSWER, column_of, sources_in
from etazh.model.sources import LAYER, MAP, REGISTER
from etazh.model.status import SCORES, Status
from etazh.reporting import Reporter
from etazh.sources.local.register import read_entries, source_of
from etazh.sources.local.register_entries import FACTS

# The map's answer for a house, as the answer for another building that has its address.
_NEAR = {
    "status": pl.lit(Status.PROBABLE),
    "score": pl.lit(SCORES[Status.PROBABLE]),
    "note": note_of("ids.other_building"),
    "point_error_m": pl.lit(None),
}


@dataclass(frozen=True)
class ResolvedIds:
    rows: pl.DataFrame  # for each row: its `id`, if it is one; its `address`, or its id's; and that id's `addresses`
    had_registers: bool
    buildings: pl.DataFrame  # for each cadastral number, as its `id`: the `source` and the answer of its own entry

    def apply(self, local: pl.DataFrame) -> pl.DataFrame:
        """The local stage, with what only the ids can tell."""
        return self._mark_other_buildings(self._mark_unresolved(local))

    def _mark_other_buildings(self, local: pl.DataFrame) -> pl.DataFrame:
        """A garage has its own number but its house's address. Its own entry stands, and the house is only near it."""
        sources = sources_in(local.columns)
        numbers = [pl.col(column_of(one, "cadastral_number")) for one in (REGISTER, LAYER) if one in sources]
        own = self.rows.select("id").join(self.buildings, "id", "left", maintain_order="left")
        of_address = pl.any_horizontal(False, *(standard_id(number).eq_missing(own["id"]) for number in numbers))
        other = local.select(pl.lit(own["source"].is_not_null()) & ~of_address).to_series()
        if not other.any():
            return local
        instead = {"key": pl.col("key") + "#" + own["id"], "query": pl.lit(None)}
        for source, field in product(sources, ANSWER):
            if (name := column_of(source, field)) not in local or field in ("attribution", "region"):
                continue
            if source != MAP and field in own:
                instead[name] = pl.when(own["source"] == source.name).then(own[field])
            elif source != MAP or field in ("floors", *ESTIMATE):
                instead[name] = pl.lit(None)
            elif field in _NEAR:
                matched = pl.col(column_of(MAP, "status")) == Status.MATCHED
                instead[name] = pl.when(matched).then(_NEAR[field]).otherwise(name)
        return local.with_columns(
            pl.when(other).then(value).otherwise(name).cast(local.schema[name]).alias(name)
            for name, value in instead.items()
        )

    def _mark_unresolved(self, local: pl.DataFrame) -> pl.DataFrame:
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
    facts = {name: ANSWER[name] for name in FACTS if name in ANSWER}
    found = [
        pl.LazyFrame(schema={**dict.fromkeys(("id", "address", "source"), pl.String), "register": pl.Int32, **facts})
    ]
    for at, file in enumerate(registers):
        folder = read_entries(file, home, reporter)
        entries = pl.scan_parquet(sorted(folder.glob("*.parquet")), glob=False).drop_nulls("address")
        for column, source in (("fias_id", None), ("cadastral_number", source_of(folder).name)):
            id_ = standard_id(pl.col(column)).alias("id")
            listed = entries.select(
                id_, "address", pl.lit(source, pl.String).alias("source"), pl.lit(at).alias("register"), *facts
            )
            found.append(listed.filter(pl.col("id").is_in(wanted)))
    houses = pl.concat(found).filter(pl.col("register") == pl.col("register").min().over("id")).collect()
    houses = houses.with_columns(key=parse_column(houses["address"]).keys()).unique(["id", "key"], maintain_order=True)
    rows = pl.DataFrame({"id": ids, "text": texts}).join(
        houses.group_by("id").agg(addresses="address"), "id", "left", maintain_order="left"
    )
    buildings = houses.filter(pl.col("id").is_unique()).select("id", "source", *facts, status=pl.lit(Status.MATCHED))
    only = pl.when(pl.col("addresses").list.len() == 1).then(pl.col("addresses").list.first())
    address = pl.when(pl.col("id").is_null()).then("text").otherwise(only)
    return ResolvedIds(rows.select("id", "addresses", address=address), bool(registers), buildings)
