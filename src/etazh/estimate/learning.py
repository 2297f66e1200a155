"""What is learnt from each extract and its registers, once: estimates of floors, and how far their ranges reach."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import polars as pl

from etazh.atlas.address_index import AddressIndex
from etazh.atlas.atlas import Atlas, IndexedExtract
from etazh.atlas.cache import build_once, code_version, digest
from etazh.estimate.buildings import estimate_buildings, estimate_houses, read_buildings, read_houses
from etazh.estimate.neighbours import calibrate, street_houses
from etazh.estimate.ranges import ESTIMATE, RANGE
from etazh.messages import Message
from etazh.model.sources import REGISTER
from etazh.reporting import Reporter
from etazh.sources.local.map import building_facts
from etazh.sources.local.register import Register
from etazh.sources.local.register_entries import combine_entries, oblast_of
from etazh.sources.local.registered_buildings import RegisteredBuildings, regions_on

# `mapped` counts the addresses that the map behind an estimate has in the house's region.
_BY_KEY = pl.Schema({"key": pl.String(), **ESTIMATE, "mapped": pl.UInt32()})
_MIN_HOUSES = 5  # from which a place has a usual house of its own


@dataclass(frozen=True)
class Estimator:
    atlas: Atlas
    folders: Sequence[Path]

    def estimates(self, buildings: pl.Series, *more: str) -> pl.DataFrame:
        """The ESTIMATE of each building that has no floors. `more` may ask for its `floors` and `area_m2`."""
        return self.atlas.index.gather(self._files("estimates"), "building", buildings, (*ESTIMATE, *more))

    def with_facts(self, rows: pl.DataFrame) -> pl.DataFrame:
        """The rows with all that the map says of each one's `building`, and its estimate."""
        numbers = rows["building"]
        facts = building_facts(self.atlas, numbers).join(self.estimates(numbers), "building", "left")
        return rows.join(facts, "building", "left", maintain_order="left")

    @cached_property
    def widening(self) -> pl.DataFrame:
        """`neighbours.WIDENING` for each `extract`, by its place in the atlas."""
        return pl.concat(
            pl.read_parquet(file).with_columns(extract=at) for at, file in enumerate(self._files("widening"))
        )

    @cached_property
    def usual_houses(self) -> pl.DataFrame:
        """The RANGE of the usual house of each place of the atlas, in their order; null where few are mapped."""
        return pl.read_parquet(self._files("places"))

    def reports(self) -> list[dict[str, Any]]:
        """How well each extract's model does on buildings that it was not shown."""
        return [
            {"map": part.extract.name, **json.loads((folder / "report.json").read_bytes())}
            for part, folder in zip(self.atlas.parts, self.folders, strict=True)
        ]

    def _files(self, name: str) -> list[Path]:
        return [folder / f"{name}.parquet" for folder in self.folders]


def open_estimator(
    atlas: Atlas, registers: Sequence[Register], registered: RegisteredBuildings | None, reporter: Reporter
) -> Estimator:
    folders = []
    for at, part in enumerate(atlas.parts):
        inputs = digest(registered and registered.folders[at].name)
        folder = part.index / f"estimates-{code_version('estimate')}-{inputs}"
        write = partial(_write_estimates, part, at, registers, registered)
        folders.append(build_once(folder, write, Message("estimate.learning", file=part.extract.name), reporter))
    return Estimator(atlas, folders)


def open_house_estimates(
    registers: Sequence[Register], estimator: Estimator | None, reporter: Reporter
) -> pl.DataFrame:
    """The ESTIMATE of the registers' houses by `key`: of several, the best founded.

    Extracts reach into their neighbours, so several may estimate a house. With no map, registers learn from themselves.
    """
    parts, folders = (estimator.atlas.parts, list(estimator.folders)) if estimator else ([], [])
    with_map = [register for part in parts for register in _registers_on(part, registers)]
    alone = [register for register in registers if register.source == REGISTER and register not in with_map]
    for regions in dict.fromkeys(register.regions for register in alone):
        group = [register for register in alone if register.may_hold(regions or {None})]
        inputs = digest([register.folder.parts[-3:] for register in group])
        folder = group[0].folder / f"estimates-{code_version('estimate')}-{inputs}"
        write = partial(_write_house_estimates, group)
        folders.append(build_once(folder, write, Message("estimate.learning_registers"), reporter))
    found = pl.concat([_BY_KEY.to_frame().lazy(), *(pl.scan_parquet(folder / "houses.parquet") for folder in folders)])
    return found.sort("mapped", descending=True, maintain_order=True).unique("key", keep="first").collect()


def _registers_on(extract: IndexedExtract, registers: Sequence[Register]) -> list[Register]:
    regions = regions_on(AddressIndex([extract.index])) if registers else set()
    return [register for register in registers if register.source == REGISTER and register.may_hold(regions)]


def _houses(registers: Sequence[Register]) -> pl.DataFrame:
    houses = pl.concat(register.houses for register in registers)
    if len(registers) > 1:
        houses = houses.group_by("key", maintain_order=True).agg(combine_entries("region", "lat", "lon"))
    return read_houses(houses)


def _write_house_estimates(registers: Sequence[Register], folder: Path) -> None:
    estimate_houses(_houses(registers)).with_columns(mapped=0).cast(_BY_KEY).write_parquet(folder / "houses.parquet")


def _write_estimates(
    extract: IndexedExtract,
    at: int,
    registers: Sequence[Register],
    registered: RegisteredBuildings | None,
    folder: Path,
) -> None:
    nearby = _registers_on(extract, registers)
    houses = _houses(nearby) if nearby else None
    mapped = read_buildings(extract.layers, registered.of_extract(at) if registered else None)
    buildings, by_key, report = estimate_buildings(mapped, houses)
    buildings.write_parquet(folder / "estimates.parquet", row_group_size=50_000, compression="lz4")
    (folder / "report.json").write_text(json.dumps(report), encoding="utf-8")

    addresses = pl.read_parquet(extract.index / "addresses.parquet", columns=["street", "base", "building"])
    on_streets = street_houses(addresses, buildings)
    calibrate(on_streets).write_parquet(folder / "widening.parquet")
    streets = pl.read_parquet(extract.index / "streets.parquet", columns=["street", "place"]).unique("street")
    in_places = on_streets.join(streets, on="street")
    places = AddressIndex([extract.index]).places.select("region").with_row_index("place")
    _usual_houses(places, in_places).write_parquet(folder / "places.parquet")
    _with_mapped(by_key, places["region"].gather(in_places["place"])).write_parquet(folder / "houses.parquet")


def _usual_houses(places: pl.DataFrame, in_places: pl.DataFrame) -> pl.DataFrame:
    ends = (pl.col(end).quantile(share) for end, share in zip(RANGE, (0.5, 0.1, 0.9), strict=True))
    usual = in_places.group_by("place").agg(pl.len(), *ends).filter(pl.col("len") >= _MIN_HOUSES)
    return places.join(usual, "place", "left", maintain_order="left").select(RANGE)


def _with_mapped(houses: pl.DataFrame, mapped_regions: pl.Series) -> pl.DataFrame:
    """A house that names no region may be anywhere on the map."""
    counts = Counter[str | None]({None: len(mapped_regions)})
    for region, count in mapped_regions.drop_nulls().value_counts().iter_rows():
        counts[oblast_of(region)] += count
    mapped = pl.col("region").replace_strict(counts, default=0, return_dtype=pl.UInt32)
    return houses.with_columns(mapped=mapped).select(_BY_KEY.names())
