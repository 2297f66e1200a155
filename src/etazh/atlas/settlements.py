"""An extract's settlements, each with its region, its districts and the settlements around it."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl
import shapely

from etazh.address import regions
from etazh.address.names import Name, read_name
from etazh.atlas.geography import Floats, inside, metres
from etazh.atlas.ranks import CITY, GARDEN, NAMELESS, RANKS, SUBURB, VILLAGE

PLACE_KINDS = ("settlement", "area")
REGION_LEVEL, DISTRICT_LEVEL = 4, 6
SAME_PLACE_M = 3000


@dataclass
class Settlement:
    name: str
    names: list[Name]  # its own first
    rank: int
    lat: float
    lon: float
    outlines: list[Any] = field(default_factory=list)
    tagged: int = 0  # how many addresses name it, where it is known only from them
    region: str | None = None
    districts: list[str] = field(default_factory=list)
    parents: list[int] = field(default_factory=list)

    @classmethod
    def named(cls, name: str, rank: int, lat: float, lon: float, others: list[str] | None = None) -> "Settlement":
        names = [read_name(text, PLACE_KINDS) for text in [name, *(others or [])]]
        if names[0].type == "снт" or (rank == GARDEN and not names[0].type):
            rank = GARDEN
        elif names[0].type and rank != SUBURB and name[:1].isupper():  # Красная Слобода is a name, not a type
            names.insert(0, read_name(name, ()))
        return cls(name, names, rank, lat, lon)


class Areas:
    """The administrative boundaries. Those that the extract has cut open have no outline."""

    def __init__(self, places: pl.DataFrame) -> None:
        rows = places.filter(pl.col("admin_level").is_not_null(), pl.col("name").is_not_null()).to_dicts()
        rows.sort(key=lambda row: row["admin_level"])
        for row in rows:
            row["shape"] = row["outline"] and shapely.from_wkb(row["outline"])
        self.regions = [row for row in rows if row["admin_level"] == REGION_LEVEL]
        self.districts = [row for row in rows if row["admin_level"] > REGION_LEVEL and row["shape"]]

    def district_of(self, lat: Floats, lon: Floats) -> np.ndarray:
        """A number for each point's район or округ; -1 where it is unknown."""
        found = np.full(len(lat), -1, np.int32)
        shapes = [row["shape"] for row in self.districts if row["admin_level"] == DISTRICT_LEVEL]
        for number, points in enumerate(inside(shapes, lat, lon)):
            found[points] = number
        return found

    def open_region(self) -> str | None:
        """The region around whatever lies in no closed one, if the extract has cut open only one."""
        names = {row["name"] for row in self.regions if not row["shape"]}
        known = [name for name in names if regions.region_named(name) in regions.NAMES]
        return str(known[0]) if len(known) == 1 else None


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


def nameless(lat: float, lon: float, areas: Areas) -> Settlement:
    """The home of addresses that nothing in the extract places: a federal city if it is cut from one."""
    region = areas.open_region()
    if region and read_name(region, PLACE_KINDS).key in regions.FEDERAL_CITIES:
        return Settlement.named(region, CITY, lat, lon)
    return Settlement("", [], NAMELESS, lat, lon)


def surround(settlements: list[Settlement], areas: Areas) -> None:
    """Fill in each settlement's region, districts and parents."""
    lat, lon = np.array([[one.lat for one in settlements], [one.lon for one in settlements]], float)
    closed = [row for row in areas.regions if row["shape"]]
    # An autonomous okrug may lie inside an oblast: the smaller comes later and wins.
    closed.sort(key=lambda row: -row["shape"].area)
    for row, members in zip(closed, inside([row["shape"] for row in closed], lat, lon), strict=True):
        for member in members:
            settlements[member].region = row["name"]
    shapes = [row["shape"] for row in areas.districts]
    for row, members in zip(areas.districts, inside(shapes, lat, lon), strict=True):
        for member in members:
            settlements[member].districts += [row["name"], *(row["other_names"] or [])]
    owners = [(number, shape) for number, one in enumerate(settlements) for shape in one.outlines]
    for (owner, _), members in zip(owners, inside([shape for _, shape in owners], lat, lon), strict=True):
        for member in members:
            if _holds(settlements[owner], settlements[member]) and owner not in settlements[member].parents:
                settlements[member].parents.append(owner)
    open_region = areas.open_region()
    for one in settlements:
        if one.names and one.names[0].key in regions.FEDERAL_CITIES and one.rank == CITY:
            one.region = one.name
        elif one.region is None and one.names and one.rank < VILLAGE:
            one.region = (
                regions.NAMES.get(regions.large_towns().get(one.names[0].key) or "") if one.rank == CITY else None
            )
        one.region = one.region or open_region


def _holds(outer: Settlement, inner: Settlement) -> bool:
    federal = outer.names[0].key in regions.FEDERAL_CITIES
    return outer is not inner and outer.rank != SUBURB and (outer.rank < inner.rank or federal)
