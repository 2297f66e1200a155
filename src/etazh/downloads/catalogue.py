"""Which files hold a region's map."""

import csv
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

from etazh.settings.maps import MapSettings


@dataclass(frozen=True)
class Extract:
    server: str | None  # None where no server is set for this kind of file
    stem: str

    @property
    def url(self) -> str:
        return f"{self.server}/{self.stem}-latest.osm.pbf"

    @property
    def file_name(self) -> str:
        return self.url.rpartition("/")[2]


@dataclass(frozen=True)
class RegionMaps:
    name: str
    extracts: tuple[Extract, ...]  # the region's own file, then its federal district's


@cache
def _regions() -> dict[str, dict[str, str]]:
    text = files("etazh.address").joinpath("data", "regions.csv").read_text(encoding="utf-8")
    return {row["code"]: row for row in csv.DictReader(text.splitlines())}


def maps_of(code: str, settings: MapSettings) -> RegionMaps:
    region = _regions()[code]
    places = ((settings.base_url, region["extract"]), (settings.districts_url, region["district_extract"]))
    return RegionMaps(
        region["name"], tuple(Extract(str(url).rstrip("/") if url else None, stem) for url, stem in places)
    )
