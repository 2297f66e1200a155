"""Registers and building layers. A file is read once, and each region of it is indexed when a run first needs it.

registers/<content hash>/entries-<code>/<number>.parquet     the entries of one region, as read
registers/<content hash>/entries-<code>/region<number>-index-<city>/   those entries as an address index
"""

import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import polars as pl

from etazh.address.column import ParsedColumn, parse_column
from etazh.atlas.address_index import AddressIndex
from etazh.atlas.cache import build_once, cache_of, code_version, digest
from etazh.errors import BadInput
from etazh.match.matcher import QUERY, match
from etazh.match.placing import place_among
from etazh.match.streets import Resolver
from etazh.messages import Message
from etazh.model.columns import beside
from etazh.model.sources import LAYER, REGISTER, SOURCES, Source
from etazh.reporting import Reporter
from etazh.sources.local.register_entries import write_entries, write_houses


@dataclass(frozen=True)
class Register:
    """One region of a register, or all of one that does not name its entries' regions apart."""

    source: Source
    entries: Path
    folder: Path
    regions: frozenset[str] | None  # None where many of its addresses name none

    @cached_property
    def houses(self) -> pl.DataFrame:
        """A row for each address, with its `key` and fields. A row's number is its `building` in the index."""
        return pl.read_parquet(self.folder / "houses.parquet")

    @cached_property
    def index(self) -> AddressIndex:
        return AddressIndex([self.folder])

    @cached_property
    def resolver(self) -> Resolver:
        return Resolver(self.index)

    def may_hold(self, regions: Collection[str | None]) -> bool:
        return self.regions is None or None in regions or not self.regions.isdisjoint(regions)

    @cached_property
    def numbers(self) -> pl.DataFrame:
        """Each `base` number on the street of each `street_key`."""
        return pl.read_parquet(self.folder / "numbers.parquet")

    def rows_in_reach(self, by_region: Mapping[str | None, pl.DataFrame]) -> pl.DataFrame | None:
        parts = [rows for region, rows in by_region.items() if self.may_hold([region])]
        return pl.concat(parts) if parts else None

    def find(self, parsed: ParsedColumn, rows: pl.DataFrame) -> pl.DataFrame:
        """The `row` and fields of each of `rows_by_region` that the register knows by its address, `respelt` or not."""
        rows = beside(rows, self.houses["key",].with_row_index("building"), "key")
        found = rows.drop_nulls("building").select("row", "building", respelt=False)
        missed = rows.filter(rows["building"].is_null()).drop("building")
        if missed.height:  # on a street that the register spells alike, only a number that it has can be respelt
            other_streets = missed.join(self.numbers, "street_key", "anti")
            missed = pl.concat([other_streets, missed.join(self.numbers, ["street_key", "base"], "semi")])
        if missed.height:
            rest = parsed.with_rows(missed)
            exact = match(rest, self.index, self.resolver).queries.filter("exact")[*QUERY, "building"]
            found = pl.concat([found, rest.rows.join(exact, QUERY).select("row", "building", respelt=True)])
        return self.houses[found["building"]].with_columns(found["row"], found["respelt"])

    def place(self, parsed: ParsedColumn, rows: pl.DataFrame) -> pl.DataFrame:
        """The `row`, point and `credits` of each of `rows_by_region` whose street the register has with points."""
        rest = parsed.with_rows(rows)
        placed = rest.rows[*QUERY, "row"].join(place_among(match(rest, self.index, self.resolver)), QUERY)
        return placed.drop(QUERY).with_columns(credits=self.houses["credits"].max())


def rows_by_region(parsed: ParsedColumn, keys: pl.Series, regions: pl.Series) -> dict[str | None, pl.DataFrame]:
    """The rows that have a house number, as a register is asked about them."""
    rows = parsed.rows[QUERY].with_columns(
        key=keys, street_key=parsed.street_keys(), base=parsed.house_texts["base"][parsed.rows["house"]], region=regions
    )
    parts = rows.with_row_index("row").drop_nulls(QUERY).partition_by("region", as_dict=True, include_key=False)
    return {region: part for (region,), part in parts.items()}


def open_registers(
    files: Sequence[Path], home: Path, city: str | None, regions: Collection[str | None], reporter: Reporter
) -> list[Register]:
    """The parts of these files that lie in `regions`, in the files' order. None among the regions stands for all."""
    return [register for file in files for register in _parts(file, home, city, regions, reporter)]


def read_entries(file: Path, home: Path, reporter: Reporter) -> Path:
    """The folder of a file's entries, which are read now if they have not been."""
    try:
        cache = cache_of(file, home / "registers")
    except OSError as error:
        raise BadInput("registers.unreadable", file=file, cause=error.strerror) from None
    folder = cache / f"entries-{code_version('sources/local/register_entries')}"
    return build_once(folder, partial(_write_entries, file), Message("registers.reading", file=file.name), reporter)


def _write_entries(file: Path, folder: Path) -> None:
    from etazh.tables.layers import is_layer, read_layer
    from etazh.tables.registers import read_register

    source, read = (LAYER, read_layer) if is_layer(file) else (REGISTER, read_register)
    write_entries(read(file), source, folder)


def _write_index(entries: Path, city: str | None, folder: Path) -> None:
    rows = pl.scan_parquet(entries).drop("footprint", strict=False).drop_nulls("address").collect()
    write_houses(rows, parse_column(rows["address"], city), folder)


def source_of(entries: Path) -> Source:
    """Whether a folder of entries is a register's or a layer's."""
    return SOURCES[json.loads((entries / "about.json").read_bytes())["source"]]


def _parts(
    file: Path, home: Path, city: str | None, regions: Collection[str | None], reporter: Reporter
) -> Iterator[Register]:
    folder = read_entries(file, home, reporter)
    about = json.loads((folder / "about.json").read_bytes())
    reporter.say(Message("registers.opened", file=file.name, **about["counts"]))
    townless = 0
    for number, region in enumerate(about["regions"]):
        if region is not None and region not in regions and None not in regions:
            continue
        entries, index = folder / f"{number}.parquet", folder / f"region{number}-index-{digest(city)}"
        build_once(index, partial(_write_index, entries, city), Message("registers.indexing", file=file.name), reporter)
        counts = json.loads((index / "about.json").read_bytes())
        townless += counts["townless"]
        if counts["swapped"]:
            reporter.warn(Message("registers.swapped", file=file.name))
        held = [region] if region else counts["regions"]
        yield Register(source_of(folder), entries, index, None if held is None else frozenset(held))
    if townless:
        reporter.warn(Message("registers.townless", file=file.name, addresses=townless))
