"""Housing registers. Each is turned once into a directory, and matched by the same code as the map."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from etazh.address import regions
from etazh.address.column import Parsed, parse_column
from etazh.address.where import Where
from etazh.atlas import address_index
from etazh.atlas.address_index import GARDEN, TOWN, VILLAGE, AddressIndex, name_row
from etazh.atlas.cache import cache_of, code_version, digest
from etazh.atomic import missing_folder
from etazh.errors import BadInput
from etazh.match.matcher import QUERY, match
from etazh.match.streets import NO_STREET
from etazh.model.fields import FLOORS_DISAGREE
from etazh.reporting import Reporter


@dataclass(frozen=True)
class Register:
    folder: Path
    city: str | None
    just_parsed: Parsed | None = None

    def floors(self) -> pl.Series:
        """Of each entry. An entry's number is its `building` in the register's directory."""
        return self._entries("floors").to_series()

    def _entries(self, *columns: str) -> pl.DataFrame:
        return pl.read_parquet(self.folder / "entries.parquet", columns=list(columns))

    def parsed(self) -> Parsed:
        return self.just_parsed or parse_column(self._entries("address").to_series(), self.city)

    def floors_of(self, parsed: Parsed, keys: pl.Series) -> pl.Series:
        """The floors of each row that the register knows by its exact address."""
        entries = self._entries("key", "floors")
        by_key = entries.drop_nulls()  # only the first entry of each address has its key
        rows = parsed.rows.select(*QUERY, key=keys).join(by_key, on="key", how="left", maintain_order="left")
        rest, numbers = parsed.only(rows["floors"].is_null() & rows["house"].is_not_null())
        queries = match(rest, AddressIndex([self.folder])).queries
        exact = queries.filter("exact")
        found = exact.select(
            "house", where=numbers.gather(exact["where"]), respelt=entries["floors"].gather(exact["building"])
        )
        rows = rows.join(found, on=QUERY, how="left", maintain_order="left")
        return rows.select(pl.coalesce("floors", "respelt")).to_series()


def agreed(floors: pl.Expr) -> pl.Expr:
    """What a group of entries for one house says: their most, or nothing where they contradict each other."""
    return pl.when(floors.max() - floors.min() < FLOORS_DISAGREE).then(floors.max())


def open_registers(files: Sequence[Path], home: Path, city: str | None, reporter: Reporter) -> list[Register]:
    return [_open(file, home, city, reporter) for file in files]


def _open(file: Path, home: Path, city: str | None, reporter: Reporter) -> Register:
    try:
        cache = cache_of(file, home / "registers")
    except OSError as error:
        raise BadInput(f"{file}: cannot read the register: {error.strerror}") from None
    folder, parsed = cache / digest(code_version("address", "atlas", "tables", "sources/local"), city), None
    with missing_folder(folder) as scratch:
        if scratch:
            from etazh.tables.registers import read_register

            with reporter.task(f"Reading the register {file.name}"):
                table = read_register(file).drop_nulls()
                parsed = parse_column(table["address"], city)
                _write(table, parsed, scratch)
    counts = json.loads((folder / "counts.json").read_bytes())
    reporter.say(f"Register {file.name}: {counts['houses']:,} houses with floors")
    if counts["townless"]:
        reporter.warn(f"{counts['townless']:,} addresses in {file.name} name no town; give it with --city")
    return Register(folder, city, parsed)


def _write(table: pl.DataFrame, parsed: Parsed, folder: Path) -> None:
    places: dict[object, int] = {}
    place_rows: list[dict[str, object]] = []
    street_rows = []
    for where in parsed.wheres:
        place = _place(where, places, place_rows) if where.best.places else None
        street_rows.append((place, *name_row(where.best.street or NO_STREET)))
    streets = pl.DataFrame(street_rows, {"place": pl.UInt32, **address_index.NAME}, orient="row")
    streets = streets.with_columns(
        street=pl.when(pl.col("place") >= 0).then(pl.struct("place", "type", "key").rank("dense") - 1)
    )
    entries = table.with_columns(
        key=parsed.keys(),
        street=streets["street"].gather(parsed.rows["where"]),
        base=parsed.house_texts["base"].gather(parsed.rows["house"]),
        house=parsed.house_texts["code"].gather(parsed.rows["house"]),
    ).with_columns(floors=pl.when(pl.col("house").is_not_null()).then(agreed(pl.col("floors")).over("key")))
    addresses = (
        entries.with_row_index("building")
        .drop_nulls(["street", "house"])
        .with_columns(floors=agreed(pl.col("floors")).over("street", "house"))
        .drop_nulls("floors")
        .unique(["street", "house"], keep="first")
    )
    nowhere = {"lat": pl.lit(None, pl.Float64), "lon": pl.lit(None, pl.Float64)}
    address_index.write_index(
        folder,
        pl.DataFrame(place_rows, address_index.PLACES),
        streets.drop_nulls("street").unique("street").with_columns(name="words", alias=False, **nowhere),
        addresses.select(
            "street", "base", "house", "building", "floors", carrier=0, doubt=False, reach=0.0, weight=0.0, **nowhere
        ),
        entries.height,
    )
    entries.select("address", pl.when(pl.col("key").is_first_distinct()).then("key"), "floors").write_parquet(
        folder / "entries.parquet", compression="lz4"
    )
    counts = {"houses": entries["floors"].count(), "townless": entries.drop_nulls("floors")["street"].null_count()}
    (folder / "counts.json").write_text(json.dumps(counts), encoding="utf-8")


def _place(where: Where, numbers: dict[object, int], rows: list[dict[str, object]]) -> int:
    """A town is known by its name and region; a village by all that surrounds it too."""
    best = where.best
    inner, region = best.innermost, best.region or where.region
    town = inner.type == "город" or (not inner.type and inner.key in regions.large_towns())
    around = [] if town else sorted(" ".join(name.words) for name in (*best.districts, *best.places[:-1]))
    identity = (region, inner.key, inner.type == "снт", *around)
    if identity not in numbers:
        numbers[identity] = len(rows)
        rank = TOWN if town else GARDEN if inner.type == "снт" else VILLAGE
        words = " ".join(inner.words)
        rows.append(
            {
                "name": words,
                "words": [words],
                "rank": rank,
                "region": region,
                "districts": around,
                "parents": [],
                "rivals": [],
            }
        )
    return numbers[identity]
