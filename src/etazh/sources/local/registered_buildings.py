"""What the registers and layers say of each building on a map, worked out once for each extract.

An entry belongs to a building if its address is `matched` to it, if its exact point lies in it and it carries no other
address, or if their footprints mostly cover each other.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import polars as pl

from etazh.address.column import parse_column
from etazh.atlas.address_index import AddressIndex
from etazh.atlas.atlas import Atlas, IndexedExtract
from etazh.atlas.cache import build_once, code_version, digest
from etazh.atlas.geography import BOUNDS
from etazh.atlas.purposes import ANCILLARY
from etazh.match.matcher import QUERY, match
from etazh.match.streets import Resolver
from etazh.messages import Message
from etazh.model.sources import LAYER, REGISTER, Source
from etazh.model.status import Status
from etazh.reporting import Reporter
from etazh.sources.local.register import Register
from etazh.sources.local.register_entries import FACTS, combine_entries, is_outbuilding, main_buildings, oblast_of

OVERLAP = 0.6  # of each footprint that the other must cover
_PIECE_ROWS = 300_000
_POINTS = pl.Schema(
    {"street": pl.UInt32, "base": pl.String, "lat": pl.Float64, "lon": pl.Float64, "building": pl.UInt32}
)
_OUTLINES = pl.Schema({"key": pl.String, "building": pl.UInt32})


@dataclass(frozen=True)
class RegisteredBuildings:
    atlas: Atlas
    folders: Sequence[Path]  # one for each extract

    def facts(self, source: Source, buildings: pl.Series) -> pl.DataFrame:
        files = [folder / f"{source.name}.parquet" for folder in self.folders]
        return self.atlas.index.gather(files, "building", buildings, (*FACTS, "credits"))

    def of_extract(self, at: int) -> pl.DataFrame:
        """All that the registers say of one extract's buildings, by its own numbers."""
        return pl.read_parquet(self.folders[at] / f"{REGISTER.name}.parquet")

    @property
    def point_files(self) -> list[Path]:
        """For each extract, the points of the registered houses that it lacks, by its own streets and buildings."""
        return [folder / "points.parquet" for folder in self.folders]

    @cached_property
    def outlines(self) -> pl.DataFrame:
        """The `building` under the point of each entry, by its `key`, whose address the map does not settle."""
        frames = (
            pl.read_parquet(folder / "outlines.parquet").with_columns(pl.col("building") + first)
            for folder, first in zip(self.folders, self.atlas.index.first_building, strict=False)
        )
        return pl.concat(frames).unique("key", keep="first")


def regions_on(index: AddressIndex) -> set[str | None]:
    """The regions of a map's places; None, for any, if it names none."""
    return set(map(oblast_of, index.places["region"].drop_nulls().unique())) or {None}


def register_buildings(atlas: Atlas, registers: Sequence[Register], reporter: Reporter) -> RegisteredBuildings:
    folders = []
    for extract in atlas.parts:
        index = AddressIndex([extract.index])
        regions = regions_on(index)
        nearby = [register for register in registers if register.may_hold(regions)]
        inputs = digest([register.folder.parts[-3:] for register in nearby])
        folder = extract.index / f"registered-{code_version('sources/local/registered_buildings')}-{inputs}"
        write = partial(_write, extract, index, nearby, registers[0].houses.clear())
        folders.append(build_once(folder, write, Message("registers.joining", map=extract.extract.name), reporter))
    return RegisteredBuildings(atlas, folders)


def _write(
    extract: IndexedExtract, index: AddressIndex, registers: Sequence[Register], no_houses: pl.DataFrame, folder: Path
) -> None:
    columns = ("building", *FACTS, "credits")
    nothing = no_houses.with_columns(building=pl.lit(None, pl.UInt32)).select(columns)
    found, outlines = {REGISTER: [nothing], LAYER: [nothing]}, [_OUTLINES.to_frame()]
    points = [_POINTS.to_frame()]
    footprints = pl.read_parquet(extract.buildings, columns=["building", "area_m2"])
    resolver = Resolver(index)
    for register in registers:
        houses = register.houses.hstack(_on_map(register.houses["address"], resolver))
        under_points = _under_points(houses.filter(pl.col("building").is_null()).drop_nulls("lat"), extract)
        entries = [houses.drop_nulls("building")]
        if register.source == LAYER:
            entries.append(_match_footprints(register.entries, extract))
            under_points = _drop_other_footprints(under_points, register.entries, entries[-1])
        outlines.append(under_points.select(_OUTLINES.names()))
        unmapped = houses.select("key", "street", "base", "lat", "lon").drop_nulls()
        points.append(unmapped.join(outlines[-1], "key", "left", maintain_order="left").select(_POINTS.names()))
        own = pl.concat(frame.select(columns) for frame in (*entries, under_points))
        own = own.join(footprints, "building", "left", maintain_order="left")
        own = own.filter(~is_outbuilding(pl.col("area_m2"))).drop("area_m2")
        found[register.source].append(main_buildings(own, "building"))
    for source, frames in found.items():
        buildings = pl.concat(frames).group_by("building").agg(combine_entries()).sort("building")
        buildings.write_parquet(folder / f"{source.name}.parquet", row_group_size=50_000, compression="lz4")
    pl.concat(outlines).write_parquet(folder / "outlines.parquet")
    pl.concat(points).write_parquet(folder / "points.parquet")


def _on_map(addresses: pl.Series, resolver: Resolver) -> pl.DataFrame:
    """For each address, the `building` that it matches, the `candidates` that fit it equally, or else its `street`."""
    found = []
    for rows, piece in parse_column(addresses).pieces(_PIECE_ROWS):
        matched = pl.when(pl.col("status") == Status.MATCHED).then("building")
        queries = match(piece, resolver.index, resolver).queries.select(
            *QUERY,
            "candidates",
            "base",
            building=matched,
            street=pl.when(pl.col("status") == Status.STREET).then("street"),
        )
        found.append(piece.rows.select(*QUERY, row=rows).join(queries, QUERY, "left"))
    return pl.concat(found).sort("row").select("building", "candidates", "street", "base")


def _under_points(houses: pl.DataFrame, extract: IndexedExtract) -> pl.DataFrame:
    """The houses whose point lies in one outline that carries no other address, each with that `building`."""
    import shapely

    points = shapely.points(houses.select("lon", "lat").to_numpy().reshape(-1, 2))
    pairs, footprints = _nearby_outlines(points, extract)
    pairs = pairs.filter(shapely.covers(footprints, points[pairs["shape"].to_numpy()]))
    pairs = pairs.filter(pl.col("shape").is_unique(), ~pl.col("purpose").is_in(ANCILLARY).fill_null(False))
    addressed = pl.read_parquet(extract.index / "addresses.parquet", columns=["building"])["building"]
    its_own = pl.col("candidates").list.contains(pl.col("building")).fill_null(False)
    houses = houses[pairs["shape"]].with_columns(pairs["building"])
    return houses.filter(its_own | ~pl.col("building").is_in(addressed.implode()))


def _drop_other_footprints(houses: pl.DataFrame, entries: Path, overlapping: pl.DataFrame) -> pl.DataFrame:
    """A feature that has a footprint is the building under its point only if the two overlap: not a kiosk in a mall."""
    outlined = pl.scan_parquet(entries).filter(pl.col("west") < pl.col("east")).select("lat", "lon").collect()
    return pl.concat(
        [houses.join(outlined, ["lat", "lon"], "anti"), houses.join(overlapping, ["lat", "lon", "building"], "semi")]
    )


def _match_footprints(entries: Path, extract: IndexedExtract) -> pl.DataFrame:
    """A layer's entries whose footprint is a building's, each with that `building`."""
    import shapely

    ground = pl.scan_parquet(extract.buildings).select(pl.col("west", "south").min(), pl.col("east", "north").max())
    west, south, east, north = ground.collect().fill_null(0).row(0)
    on_ground = pl.col("lon").is_between(west, east), pl.col("lat").is_between(south, north)
    features = pl.scan_parquet(entries).filter(on_ground).collect()
    shapes = shapely.from_wkb(features["footprint"].to_numpy())
    pairs, footprints = _nearby_outlines(shapes, extract)
    shapes, footprints = shapes[pairs["shape"].to_numpy()], shapely.make_valid(footprints)
    shared = shapely.area(shapely.intersection(shapes, footprints))
    pairs = pairs.filter((shared > OVERLAP * shapely.area(shapes)) & (shared > OVERLAP * shapely.area(footprints)))
    return features[pairs["shape"]].with_columns(pairs["building"])


def _nearby_outlines(shapes: Any, extract: IndexedExtract) -> tuple[pl.DataFrame, Any]:
    """Pairs of a `shape` and a standing `building` whose bounds meet, and the footprint of each pair's building."""
    import shapely

    outlines = pl.scan_parquet(extract.buildings).filter("standing", pl.col("area_m2") > 0)
    tree, pairs = shapely.STRtree(shapes), [pl.DataFrame(schema={"shape": pl.Int64, "building": pl.UInt32})]
    for part in outlines.select("building", *BOUNDS).collect().iter_slices(_PIECE_ROWS) if len(shapes) else ():
        boxes, met = tree.query(shapely.box(*part.select(BOUNDS).to_numpy().T))
        pairs.append(pl.DataFrame({"shape": met, "building": part["building"].gather(boxes)}))
    found = pl.concat(pairs).lazy().join(outlines.select("building", "purpose", "footprint"), "building").collect()
    return found.drop("footprint"), shapely.from_wkb(found["footprint"].to_numpy())
