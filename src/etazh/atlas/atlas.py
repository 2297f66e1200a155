"""The atlas: the buildings and addresses of one or more extracts, numbered as one."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import polars as pl

from etazh.atlas.address_index import AddressIndex
from etazh.atlas.geography import BOUNDS, reach_of, within_reach
from etazh.atlas.purposes import ANCILLARY, tag_values

FACTS = ("osm_id", "lat", "lon", "floors", "height_m", "purpose", "osm_tags")
SIZE = ("area_m2", "kind", "standing")

_OUTBUILDINGS = [*tag_values(ANCILLARY), "kiosk"]
_BLOCKS = ["apartments", "residential", "dormitory"]
IS_MINOR = pl.col("kind").is_in(_OUTBUILDINGS).fill_null(False) | ~pl.col("standing")
_STOREYS = pl.col("floors").fill_null(pl.when(pl.col("kind").is_in(_BLOCKS)).then(5).otherwise(2))
OUTBUILDING_REACH_M = 200  # garages that carry the address of a block may stand this much further off than an annex
# Of outlines that share an address, the bulkiest is the main building.
BULK = pl.col("area_m2").fill_null(0) * _STOREYS * pl.when(IS_MINOR).then(0.01).otherwise(1)

CELLS_PER_DEGREE = 200  # about 550 m by 300 m
FINE_CELLS_PER_DEGREE = 500


@dataclass(frozen=True)
class IndexedExtract:
    extract: Path
    layers: Path
    index: Path

    @property
    def buildings(self) -> Path:
        return self.layers / "buildings.parquet"


def _cell(lat: pl.Expr, lon: pl.Expr) -> pl.Expr:
    return (lat * CELLS_PER_DEGREE).floor().cast(pl.Int64) * 100_000 + (lon * CELLS_PER_DEGREE).floor().cast(pl.Int64)


_CELL = _cell(pl.col("lat"), pl.col("lon"))
_AROUND = [north * 100_000 + east for north in (-1, 0, 1) for east in (-1, 0, 1)]


class Atlas:
    def __init__(self, parts: Sequence[IndexedExtract]) -> None:
        self.parts = list(parts)
        self._buildings = [part.buildings for part in parts]
        self.index = AddressIndex([part.index for part in parts])

    def facts(self, buildings: pl.Series, columns: Sequence[str] = (*FACTS, "note")) -> pl.DataFrame:
        return self.index.gather(self._buildings, "building", buildings, columns)

    def within(self, west: float, south: float, east: float, north: float, limit: int) -> pl.DataFrame:
        """The facts and footprints of the buildings that reach into a box."""
        overlaps = [pl.col("east") >= west, pl.col("west") <= east, pl.col("north") >= south, pl.col("south") <= north]
        found = self.scan().filter(overlaps).select(*FACTS, "footprint").head(limit * len(self.parts))
        return found.collect().unique("osm_id", keep="first", maintain_order=True).head(limit)

    def by_osm_id(self, osm_ids: Sequence[str]) -> pl.DataFrame:
        found = self.scan().filter(pl.col("osm_id").is_in(list(osm_ids))).select("building", *FACTS, "footprint")
        return found.collect().unique("osm_id", keep="first", maintain_order=True)

    def scan(self) -> pl.LazyFrame:
        """Every building. Extracts overlap at their borders, so one may come twice."""
        return pl.concat(
            pl.scan_parquet(part.buildings).with_columns(pl.col("building") + first)
            for part, first in zip(self.parts, self.index.first_building, strict=False)
        )

    @cached_property
    def _built_up(self) -> pl.Series:
        return self.scan().filter(pl.col("area_m2") > 0).select(_CELL.unique()).collect().to_series()

    def covers(self, points: pl.DataFrame) -> pl.Series:
        """Whether the atlas has buildings within a few hundred metres of each point."""
        near = pl.any_horizontal((_CELL + step).is_in(self._built_up.implode()) for step in _AROUND)
        return points.select(covered=near.fill_null(False)).to_series()

    @cached_property
    def _bounds(self) -> pl.DataFrame:
        """The bounds of every outline, once for each cell of the fine grid that they touch."""
        return _in_fine_cells(self.scan().filter(pl.col("area_m2") > 0).select("building", *BOUNDS)).collect()

    def near(self, points: pl.DataFrame, metres: float = 50) -> pl.DataFrame:
        """For each point (key, lat, lon), the buildings within `metres`, and whether each contains it.

        Points and bounds meet through a grid, so that only the outlines that may be in reach are made into shapes.
        """
        import shapely

        reaches = _in_fine_cells(reach_of(points, metres).lazy().with_row_index("point")).collect()
        bounds = self._bounds.filter(pl.col("cell").is_in(reaches["cell"].implode()))
        overlap = [pl.col(high) >= pl.col(f"{low}_right") for low, high in (("west", "east"), ("south", "north"))]
        overlap += [pl.col(low) <= pl.col(f"{high}_right") for low, high in (("west", "east"), ("south", "north"))]
        pairs = reaches.lazy().join(bounds.lazy(), "cell").filter(overlap).select("point", "building").unique()
        met = pairs.sort("point", "building").collect()
        facts = self.facts(met["building"], (*FACTS, *SIZE, "note", "footprint"))
        outline = facts["building"].search_sorted(met["building"])
        outlines = shapely.from_wkb(facts["footprint"].to_numpy())[outline.to_numpy()]
        near = within_reach(points["key", "lat", "lon"][met["point"]].with_columns(outline=outline), outlines, metres)
        near = near.drop("outline").hstack(facts.drop("footprint")[near["outline"]])
        return near.unique(["key", "osm_id"], keep="first", maintain_order=True) if len(self.parts) > 1 else near


def _in_fine_cells(boxes: pl.LazyFrame) -> pl.LazyFrame:
    """Each row once for every `cell` that its BOUNDS touch."""
    west, south, east, north = ((pl.col(side) * FINE_CELLS_PER_DEGREE).floor().cast(pl.Int32) for side in BOUNDS)
    columns = east - west + 1
    boxes = boxes.with_columns(step=pl.int_ranges(columns * (north - south + 1), dtype=pl.Int32)).explode("step")
    cell = (south + pl.col("step") // columns).cast(pl.Int64) * 1_000_000 + west + pl.col("step") % columns
    return boxes.with_columns(cell=cell).drop("step")
