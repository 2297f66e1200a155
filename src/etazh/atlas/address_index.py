"""The address index: places, their streets and those streets' houses, in the form that the matcher joins against.

Both an extract and a housing register are turned into one, so both are matched by the same code.
"""

from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path

import polars as pl

from etazh.address.names import Name
from etazh.atlas.sorted_files import parts_holding, rows_of

# Kinds of settlement, largest first.
CITY, TOWN, VILLAGE, HAMLET, GARDEN, SUBURB, NAMELESS = range(7)

RANKS = {
    "city": CITY,
    "town": TOWN,
    "village": VILLAGE,
    "hamlet": HAMLET,
    "isolated_dwelling": HAMLET,
    "farm": HAMLET,
    "allotments": GARDEN,
    "suburb": SUBURB,
    "borough": SUBURB,
    "quarter": SUBURB,
    "neighbourhood": SUBURB,
}

# The usual distance, in metres, from a settlement's centre to its edge.
RADIUS_M = (8000, 3000, 1300, 900, 500, 1500, 8000)

PLACES = pl.Schema(
    {
        "name": pl.String(),
        "words": pl.List(pl.String),  # of each of its names, its own first
        "rank": pl.UInt8(),
        "lat": pl.Float64(),
        "lon": pl.Float64(),
        "region": pl.String(),  # an id
        "region_name": pl.String(),
        "district": pl.String(),  # to tell it from its namesakes
        "districts": pl.List(pl.String),  # the words of each name
        "parents": pl.List(pl.UInt32),
        "rivals": pl.List(pl.UInt32),  # places that got addresses which may be this one's
        "slash_blocks": pl.Boolean(),
        "bounded": pl.Boolean(),  # an outline or tags say which addresses are its own, so no others are
        "outside": pl.List(pl.String),  # where its region is unknown, the regions whose borders it lies beyond
    }
)
NAME = pl.Schema({"kind": pl.String, "type": pl.String, "words": pl.String, "key": pl.String})

# Where an address is written, the most trusted first. A disputed one may be in another settlement.
ON_OUTLINE, ON_NODE, ON_BUSINESS, ON_PLOT, DISPUTED = range(5)
MIN_SLASHES, SLASH_BLOCK_SHARE = 5, 0.5


def name_row(name: Name) -> tuple[str, str, str, str]:
    return name.kind, name.type, " ".join(name.words), name.key


def write_index(
    folder: Path, places: pl.DataFrame, streets: pl.DataFrame, addresses: pl.DataFrame, buildings: int
) -> None:
    """Write the three tables. A place's number is its row.

    `streets` has street, place, name, alias, lat, lon and the columns of NAME, a row for each name of a street.
    `addresses` has street, base, house, building, carrier, doubt, lat, lon, reach, weight and floors, and may
    have suburb, the key of its name.
    """
    if "suburb" not in addresses:
        addresses = addresses.with_columns(suburb=pl.lit(None, pl.String))
    blocks = _slash_blocks(streets, addresses)
    places = places.with_columns(slash_blocks=pl.int_range(pl.len()).is_in(blocks.implode()))
    places.select(PLACES.names()).write_parquet(folder / "places.parquet", metadata={"buildings": str(buildings)})
    streets.sort("place", "street", "alias", "key").write_parquet(folder / "streets.parquet", row_group_size=20_000)
    addresses.sort("street", "building", "house").write_parquet(
        folder / "addresses.parquet", row_group_size=50_000, compression="lz4"
    )


def _slash_blocks(streets: pl.DataFrame, addresses: pl.DataFrame) -> pl.Series:
    """The places where 16/1 usually stands beside 16 or 16/2, so that the slash marks a корпус and not a corner."""
    plain = addresses.filter(pl.col("house").str.contains(r"^\d+\|\|(/\d)?\|{7}$")).select("street", "base", "house")
    slashes = plain.filter(pl.col("house").str.contains("/", literal=True))
    family = plain.join(slashes, on=["street", "base"], how="semi").unique().group_by("street", "base").len()
    return (
        family.join(streets.select("street", "place").unique(), on="street")
        .group_by("place")
        .agg(count=pl.len(), share=(pl.col("len") > 1).mean())
        .filter(pl.col("count") >= MIN_SLASHES, pl.col("share") >= SLASH_BLOCK_SHARE)["place"]
    )


class AddressIndex:
    """One or more written indexes, numbered as one."""

    def __init__(self, folders: Sequence[Path]) -> None:
        self.folders = list(folders)
        self.first_building = [0]
        self.firsts = {"place": [0], "street": [0], "building": self.first_building}
        for folder in folders:
            sizes = {
                "place": pl.scan_parquet(folder / "places.parquet").select(pl.len()).collect().item(),
                "street": pl.scan_parquet(folder / "streets.parquet").select(pl.len()).collect().item(),
                "building": int(pl.read_parquet_metadata(folder / "places.parquet")["buildings"]),
            }
            for column, size in sizes.items():
                self.firsts[column].append(self.firsts[column][-1] + size)

    @cached_property
    def places(self) -> pl.DataFrame:
        frames = [
            pl.read_parquet(folder / "places.parquet").with_columns(pl.col("parents", "rivals") + first)
            for folder, first in zip(self.folders, self.firsts["place"], strict=False)
        ]
        return pl.concat(frames, rechunk=True)

    def streets(self, places: Iterable[int]) -> pl.DataFrame:
        return self.gather(
            self._files["streets"], "place", pl.Series(list(places), dtype=pl.UInt32), numbered=["street"]
        )

    def street_words(self) -> frozenset[str]:
        """Every word in a street's name."""
        keys = pl.scan_parquet([folder / "streets.parquet" for folder in self.folders]).select(pl.col("key").unique())
        return frozenset(keys.select(pl.col("key").str.split(" ").explode().unique()).collect().to_series())

    def addresses(self, streets: pl.Series) -> pl.DataFrame:
        return self.gather(self._files["addresses"], "street", streets, numbered=["building"])

    def addresses_within(self, west: float, south: float, east: float, north: float) -> pl.DataFrame:
        """The addresses in a box, each with its `place` and `street_name`."""
        found = []
        for part, folder in enumerate(self.folders):
            addresses = pl.scan_parquet(folder / "addresses.parquet", glob=False)
            addresses = addresses.filter(pl.col("lon").is_between(west, east), pl.col("lat").is_between(south, north))
            streets = pl.scan_parquet(folder / "streets.parquet", glob=False).filter(~pl.col("alias"))
            named = addresses.join(streets.select("street", "place", street_name="name"), "street")
            found.append(named.with_columns(pl.col(column) + first[part] for column, first in self.firsts.items()))
        return pl.concat(found).collect()

    def gather(
        self,
        files: Sequence[Path],
        by: str,
        wanted: pl.Series,
        columns: Sequence[str] = (),
        numbered: Sequence[str] = (),
    ) -> pl.DataFrame:
        """The rows for these places, streets or buildings, from a file of each part that is sorted `by` them.

        That column and the other `numbered` ones come back in the numbers of the whole.
        """
        firsts, frames = self.firsts[by], []
        for part in parts_holding(wanted, firsts):
            rows = rows_of(files[part], by, wanted, firsts[part], firsts[part + 1], columns)
            shifted = (pl.col(column) + self.firsts[column][part] for column in (by, *numbered))
            frames.append(rows.with_columns(shifted) if part else rows)
        return pl.concat(frames)

    @cached_property
    def _files(self) -> dict[str, list[Path]]:
        return {table: [folder / f"{table}.parquet" for folder in self.folders] for table in ("streets", "addresses")}
