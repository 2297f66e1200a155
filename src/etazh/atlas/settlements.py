"""An extract's settlements, each with its region, its districts and the settlements around it."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl
import shapely

from etazh.address import regions
from etazh.address.names import Name, read_name
from etazh.atlas.address_index import CITY, GARDEN, NAMELESS, RANKS, SUBURB
from etazh.atlas.borders import OUTSIDE, REGION_LEVEL, Borders
from etazh.atlas.geography import Floats, inside, metres

PLACE_KINDS = ("settlement", "area")
SAME_PLACE_M = 3000


@dataclass
class Settlement:
    name: str
    names: list[Name]  # its own first
    rank: int
    lat: float
    lon: float
    outlines: list[Any] = field(default_factory=list)
    tagged: int = 0  # how many buildings name it, where it is known only from their tags
    spread_m: float = 0  # how far from its centre those buildings stand
    region: str | None = None
    districts: list[str] = field(default_factory=list)
    parents: list[int] = field(default_factory=list)

    @property
    def is_bare_node(self) -> bool:
        return not self.outlines and not self.tagged

    @property
    def is_federal_city(self) -> bool:
        return self.rank == CITY and self.names[0].key in regions.FEDERAL_CITIES

    @classmethod
    def named(cls, name: str, rank: int, lat: float, lon: float, others: list[str] | None = None) -> "Settlement":
        names = [read_name(text, PLACE_KINDS) for text in [name, *(others or [])]]
        if names[0].type == "снт" or (rank == GARDEN and not names[0].type):
            rank = GARDEN
        elif names[0].type and rank != SUBURB and name[:1].isupper():  # Красная Слобода is a name, not a type
            names.insert(0, read_name(name, ()))
        return cls(name, names, rank, lat, lon)


def read_settlements(places: pl.DataFrame) -> list[Settlement]:
    """One record for each settlement, however many nodes and outlines stand for it."""
    settlements: list[Settlement] = []
    by_key: dict[str, list[Settlement]] = {}
    rows = places.filter(pl.col("name").is_not_null(), pl.col("lat").is_not_null())
    for row in rows.sort(~pl.col("osm_id").str.starts_with("node"), maintain_order=True).iter_rows(named=True):
        rank = RANKS.get(row["place"] or ("allotments" if row["admin_level"] is None else ""))
        if row["admin_level"] == REGION_LEVEL:
            rank = CITY if read_name(row["name"], PLACE_KINDS).key in regions.FEDERAL_CITIES else None
        if rank is None:
            continue
        new = Settlement.named(row["name"], rank, row["lat"], row["lon"], row["other_names"])
        new.region, new.districts = row["region"], [row["district"]] if row["district"] else []
        shape = row["outline"] and shapely.from_wkb(row["outline"])
        is_node = row["osm_id"].startswith("node")
        twin = next((old for old in by_key.get(new.names[0].key, []) if _is_twin(old, new, shape, is_node)), None)
        if twin is None:
            twin = new
            settlements.append(new)
            by_key.setdefault(new.names[0].key, []).append(new)
        twin.names += [name for name in new.names if name not in twin.names]
        if shape:
            twin.outlines.append(shape)
    return settlements


def _is_twin(old: Settlement, new: Settlement, shape: Any, is_node: bool) -> bool:
    if (old.rank == GARDEN) != (new.rank == GARDEN) or (old.rank == SUBURB) != (new.rank == SUBURB):
        return False
    if shape and shapely.contains_xy(shape, old.lon, old.lat):
        return True
    reach = 300 if is_node else SAME_PLACE_M * (10 if old.rank == CITY else 0.3)
    return bool(metres(old.lat, old.lon, new.lat, new.lon) < reach)


def centres_of(settlements: list[Settlement]) -> tuple[Floats, Floats]:
    lat, lon = np.array([[one.lat, one.lon] for one in settlements], float).reshape(-1, 2).T
    return lat, lon


def nameless(lat: float, lon: float, region: str | None) -> Settlement:
    """For the addresses of a region that nothing in the extract places: a federal city if the region is one."""
    if region and read_name(region, PLACE_KINDS).key in regions.FEDERAL_CITIES:
        return Settlement.named(region, CITY, lat, lon)
    return Settlement("", [], NAMELESS, lat, lon)


def add_surroundings(settlements: list[Settlement], borders: Borders) -> None:
    """Fill in each settlement's region, districts and parents."""
    lat, lon = centres_of(settlements)
    for one, zone in zip(settlements, borders.zones(lat, lon)[:, 0], strict=True):
        one.region = _region_beyond_borders(one, borders) if zone == OUTSIDE else borders.regions[zone]["name"]
        if one.is_federal_city:
            one.region = one.name
    shapes = [row["shape"] for row in borders.districts]
    for row, members in zip(borders.districts, inside(shapes, lat, lon), strict=True):
        for member in members:
            settlements[member].districts += [row["name"], *(row["other_names"] or [])]
    owners = [(number, shape) for number, one in enumerate(settlements) for shape in one.outlines]
    for (owner, _), members in zip(owners, inside([shape for _, shape in owners], lat, lon), strict=True):
        for member in members:
            if _can_hold(settlements[owner], settlements[member]) and owner not in settlements[member].parents:
                settlements[member].parents.append(owner)


def _region_beyond_borders(place: Settlement, borders: Borders) -> str | None:
    """The region of a place that lies in no closed one, which therefore cannot be any of the closed ones."""
    by_name = regions.NAMES.get(regions.large_towns().get(place.names[0].key) or "") if place.rank == CITY else None
    guesses = filter(None, (place.region, by_name, borders.open_region))
    return next((name for name in guesses if regions.region_named(name) not in borders.closed_regions), None)


def _can_hold(outer: Settlement, inner: Settlement) -> bool:
    return outer is not inner and outer.rank != SUBURB and (outer.rank < inner.rank or outer.is_federal_city)
