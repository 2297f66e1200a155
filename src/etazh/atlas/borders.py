"""An extract's administrative boundaries. Those that the extract has cut open have no outline."""

from typing import Any

import numpy as np
import polars as pl
import shapely
from numpy.typing import NDArray

from etazh.address import regions
from etazh.atlas.address_index import TOWN
from etazh.atlas.geography import Floats, inside

REGION_LEVEL, DISTRICT_LEVEL, MUNICIPALITY_LEVEL = 4, 6, 8
OUTSIDE = -1

# A row for each point, with the numbers of the closed region, district and municipality around it.
Zones = NDArray[np.int32]


class Borders:
    def __init__(self, places: pl.DataFrame) -> None:
        rows = places.drop_nulls(["admin_level", "name"]).sort("admin_level", maintain_order=True).to_dicts()
        closed = [row | {"shape": shapely.from_wkb(row["outline"])} for row in rows if row["outline"]]
        # An autonomous okrug may lie inside an oblast: the smaller comes later and wins.
        self.regions = sorted(_at_level(closed, REGION_LEVEL), key=lambda row: -row["shape"].area)
        self.districts = [row for row in closed if row["admin_level"] > REGION_LEVEL]
        self.closed_regions = sorted({regions.region_named(row["name"]) for row in self.regions})
        cut_open = {row["name"] for row in _at_level(rows, REGION_LEVEL) if not row["outline"]}
        known = [name for name in cut_open if regions.region_named(name) in regions.NAMES.keys() - self.closed_regions]
        # The region around whatever lies in no closed one, if the extract has cut open only one.
        self.open_region: str | None = known[0] if len(known) == 1 else None

    def zones(self, lat: Floats, lon: Floats) -> Zones:
        levels = self.regions, _at_level(self.districts, DISTRICT_LEVEL), _at_level(self.districts, MUNICIPALITY_LEVEL)
        zones = np.full((len(lat), len(levels)), OUTSIDE, np.int32)
        for column, rows in enumerate(levels):
            for number, points in enumerate(inside([row["shape"] for row in rows], lat, lon)):
                zones[points, column] = number
        return zones


def _at_level(rows: list[dict[str, Any]], level: int) -> list[dict[str, Any]]:
    return [row for row in rows if row["admin_level"] == level]


def same_region(zones: Zones, others: Zones) -> NDArray[np.bool_]:
    return np.asarray(zones[..., 0] == others[..., 0])


def no_border_between(zones: Zones, place_zones: Zones, rank: int) -> NDArray[np.bool_]:
    """Whether a place of this rank can reach each point. Only a town's municipality is taken for its edge."""
    levels = 3 if rank == TOWN else 2
    return np.asarray((zones[..., :levels] == place_zones[..., :levels]).all(axis=-1))
