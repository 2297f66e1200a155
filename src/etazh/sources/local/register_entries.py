"""From a register's rows to its houses: one record for each address, with only the points that can be trusted."""

from __future__ import annotations

import json
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from etazh.address import regions
from etazh.address.column import ParsedColumn, parse_column
from etazh.address.reading import is_large_town
from etazh.address.where import Where
from etazh.atlas import address_index
from etazh.atlas.address_index import GARDEN, TOWN, VILLAGE, name_row
from etazh.atlas.geography import metres
from etazh.atlas.purposes import HOMES, registered_purpose
from etazh.atlas.walls import walls_of
from etazh.downloads.regions import all_regions
from etazh.match.streets import NO_STREET
from etazh.model.columns import map_distinct
from etazh.model.fields import FLOORS_DISAGREE, REGISTER_FIELDS
from etazh.model.sources import REGISTER_CREDITS, Source

if TYPE_CHECKING:
    from etazh.tables.registers import Entries

# What an entry may say of its building. The last five are not fields of an answer; the estimate reads the areas.
FACTS = (
    *(field.name for field in REGISTER_FIELDS),
    *("purpose", "floors_with_basements", "total_area", "living_area", "series", "untyped"),
)
TOWN_RADIUS_M = 20_000  # or three times the radius that holds three quarters of its houses, if that is more
LESSER_SHARE = 1 / 2  # of the floor area of the largest building at an address
OUTBUILDING_SHARE = 1 / 3  # of a building's footprint, which even one storey's floor area exceeds
_MOSTLY_UNPLACED = 0.1  # the share of addresses with no region, above which a register may hold any region


def regions_of(parsed: ParsedColumn) -> pl.Series:
    """Each row's region, an autonomous okrug counting as its oblast; null where the address names none."""
    return parsed.by_where([oblast_of(where.best.region or where.region) for where in parsed.wheres])


def regions_named(parsed: ParsedColumn) -> set[str | None]:
    return {oblast_of(where.best.region or where.region) for where in parsed.wheres}


def oblast_of(region: str | None) -> str | None:
    return region and regions.OBLAST_OF_OKRUG.get(region, region)


def agreed_floors(column: str = "floors") -> pl.Expr:
    """What a group of entries for one house says: their most, or nothing where they contradict each other."""
    floors = pl.col(column)
    return pl.when(floors.max() - floors.min() < FLOORS_DISAGREE).then(floors.max())


def main_buildings(entries: pl.DataFrame, house: str) -> pl.DataFrame:
    """The entries of each `house` less its sheds and garages, with only the floors that they agree on.

    A cadastral list has every building on a plot under the plot's address, each with its own number.
    """
    number, area = pl.col("cadastral_number"), pl.col("total_area")
    if entries["cadastral_number"].count():
        largest = number.get(area.fill_null(0).arg_max()).over(house)
        lesser = (number != largest) & (area < LESSER_SHARE * area.max().over(house))
        entries = entries.filter(lesser.ne_missing(True))
    return entries.with_columns(agreed_floors(name).over(house) for name in ("floors", "floors_with_basements"))


def is_outbuilding(footprint_m2: pl.Expr) -> pl.Expr:
    """Whether a cadastral entry, which is of no home, is far too small to be the building that has its address."""
    of_other_use = pl.col("cadastral_number").is_not_null() & ~pl.col("purpose").is_in(HOMES).fill_null(False)
    return (of_other_use & (pl.col("total_area") < OUTBUILDING_SHARE * footprint_m2)).fill_null(False)


def combine_entries(*more: str) -> list[pl.Expr]:
    """The record of a group of entries: each field from the first that has it, and the credits of all."""
    return [pl.col(*FACTS, *more).first(ignore_nulls=True), pl.col("credits").bitwise_or()]


def write_entries(entries: Entries, source: Source, folder: Path) -> None:
    """Write a file for each region that the entries name apart from their addresses, and one for the rest."""
    rows = entries.rows
    areas = rows["area"].drop_nulls().unique()
    typed = map_distinct(rows["house_type"], registered_purpose)
    by_flats = pl.when(pl.col("flats") > 2).then(pl.lit("apartments")).otherwise(pl.lit("residential"))
    untyped = pl.col("house_type").is_null()
    rows = rows.with_columns(
        region=pl.col("area").replace_strict(
            areas, regions_of(parse_column(areas)), default=None, return_dtype=pl.String
        ),
        purpose=pl.coalesce(typed, pl.when(untyped & entries.of_homes).then(by_flats)),
        untyped=untyped,
        walls=walls_of(rows["walls"]),
        credits=pl.lit(sum(1 << at for at, one in enumerate(REGISTER_CREDITS) if one in entries.columns), pl.UInt8),
    ).drop("area", "house_type")
    parts = rows.partition_by("region", as_dict=True, include_key=False)
    for number, part in enumerate(parts.values()):
        part.write_parquet(folder / f"{number}.parquet", compression="lz4")
    counts = {"entries": rows.height, "with_floors": rows["floors"].count()}
    about = {"source": source.name, "regions": [region for (region,) in parts], "counts": counts}
    (folder / "about.json").write_text(json.dumps(about), encoding="utf-8")


def write_houses(entries: pl.DataFrame, parsed: ParsedColumn, folder: Path) -> None:
    """Write the houses, and the address index by which other spellings find them."""
    places, streets = _places_and_streets(parsed)
    entries = entries.with_columns(
        *streets.select("place", "street")[parsed.rows["where"]],
        *parsed.house_texts.select("base", house="code")[parsed.rows["house"]],
        address=parsed.rows["address"],
        key=parsed.keys(),
        street_key=parsed.street_keys(),
        region=regions_of(parsed),
    ).drop_nulls(["key", "house"])
    houses = (
        main_buildings(entries, "key")
        .group_by("key", maintain_order=True)
        .agg(combine_entries("address", "region", "lat", "lon", "place", "street", "base", "house"))
    )
    swapped = _have_swapped_points(houses)
    houses = houses.with_columns(pl.when(_is_own_point(), _is_in_its_town(), not swapped).then(pl.col("lat", "lon")))
    contradictory = (pl.col("floors").count() > 0) & agreed_floors().is_null()
    addresses = (
        houses.with_row_index("building")
        .drop_nulls("street")
        .filter(~contradictory.over("street", "house"))
        .sort(pl.col("floors").is_null(), maintain_order=True)
        .unique(["street", "house"], keep="first")
        .select("street", "base", "house", "building", "floors", "lat", "lon")
    )
    nowhere = dict.fromkeys(("lat", "lon"), pl.lit(None, pl.Float64))
    address_index.write_index(
        folder,
        places,
        streets.drop_nulls("street").unique("street").with_columns(name="words", alias=False, **nowhere),
        addresses.with_columns(carrier=0, doubt=False, reach=0.0, weight=0.0),
        houses.height,
    )
    houses.drop("place", "street", "base", "house").write_parquet(folder / "houses.parquet", compression="lz4")
    numbers = entries["street_key", "street"].unique().join(addresses["street", "base"].unique(), "street")
    numbers.drop("street").write_parquet(folder / "numbers.parquet", compression="lz4")
    placed = houses["region"].null_count() < _MOSTLY_UNPLACED * houses.height
    held = houses["region"].drop_nulls().unique().to_list() if placed else None
    about = {"townless": houses["street"].null_count(), "regions": held, "swapped": swapped}
    (folder / "about.json").write_text(json.dumps(about), encoding="utf-8")


def _have_swapped_points(houses: pl.DataFrame) -> bool:
    """Whether most houses would lie in their own regions only with latitude and longitude exchanged."""
    middles = houses.drop_nulls(["region", "lat"]).group_by("region").agg(pl.col("lat", "lon").median(), pl.len())
    swapped = sum(
        count
        for code, lat, lon, count in middles.iter_rows()
        if (region := all_regions().get(code)) and region.is_around(lat, lon) and not region.is_around(lon, lat)
    )
    return bool(swapped > middles["len"].sum() / 2)


def _is_own_point() -> pl.Expr:
    """A corner house may stand on two streets. Any other houses that share a point got it from a geocoder's guess."""
    houses = pl.struct("street", "house").n_unique().over("lat", "lon")
    return (houses == 1) | ((houses == 2) & (pl.col("street").n_unique().over("lat", "lon") == 2))


def _is_in_its_town() -> pl.Expr:
    """A point far from its town's other houses is that of a namesake elsewhere."""
    lat, lon = pl.col("lat"), pl.col("lon")
    away: pl.Expr = metres(lat, lon, lat.median(), lon.median())
    spread = pl.when(lat.count() >= 4).then(3 * away.quantile(0.75, "lower"))
    return (away <= pl.max_horizontal(spread, TOWN_RADIUS_M)).over("place") | pl.col("place").is_null()


def _places_and_streets(parsed: ParsedColumn) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The distinct places, and the place and street of each "where"."""
    numbers: dict[object, int] = {}
    places: list[dict[str, object]] = []
    rows = [
        (_place(where, numbers, places) if where.best.places else None, *name_row(where.best.street or NO_STREET))
        for where in parsed.wheres
    ]
    streets = pl.DataFrame(rows, {"place": pl.UInt32, **address_index.NAME}, orient="row").with_columns(
        street=pl.when(pl.col("place").is_not_null()).then(pl.struct("place", "type", "key")).rank("dense") - 1
    )
    return pl.DataFrame(places, address_index.PLACES), streets


def _place(where: Where, numbers: dict[object, int], rows: list[dict[str, object]]) -> int:
    """A town is known by its name and region; a village by all that surrounds it too."""
    best = where.best
    inner, region = best.innermost, best.region or where.region
    town = inner.type == "город" or is_large_town(inner)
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
