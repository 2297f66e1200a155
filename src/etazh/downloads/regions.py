"""What the download servers call each region, and roughly where it lies."""

import csv
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

from etazh.address.regions import NAMES


@dataclass(frozen=True)
class Region:
    code: str
    extract: str  # its file at OSM France
    district_extract: str  # its federal district's file at Geofabrik
    frt_export: str  # the number of its register at the ФРТ portal
    bounds: tuple[float, ...]  # west, south, east, north; east of Greenwich, so Chukotka reaches past 180

    @property
    def name(self) -> str:
        return NAMES[self.code]

    def is_around(self, lon: float, lat: float) -> bool:
        west, south, east, north = self.bounds
        return west <= lon % 360 <= east and south <= lat <= north


@cache
def all_regions() -> dict[str, Region]:
    text = files("etazh.downloads").joinpath("data", "regions.csv").read_text(encoding="utf-8")
    return {
        code: Region(code, extract, district_extract, frt_export, tuple(map(float, bounds)))
        for code, extract, district_extract, frt_export, *bounds in csv.reader(text.splitlines()[1:])
    }
