"""Finding the settlement that a reading names, among all that share its name."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import NamedTuple

import polars as pl

from etazh.address import regions
from etazh.address.names import Name, shown
from etazh.address.vocabulary import Words
from etazh.atlas.address_index import CITY, GARDEN, NAMELESS, RADIUS_M, SUBURB, TOWN, VILLAGE
from etazh.atlas.geography import METRES_PER_DEGREE, metres
from etazh.match.names import MISSPELT, NameIndex, compare_words, name_of, same_district

NEAR_TOWN_M = 50_000  # how far a village may be from the town that its address goes through
FEW_PLACES = 20
NO_TOWN = "the address names no town; give it with --city"
COPY_M = 2000  # two extracts' copies of one village lie closer than this


class Place(NamedTuple):
    number: int
    name: str
    words: list[str]
    rank: int
    lat: float | None
    lon: float | None
    region: str | None
    region_name: str | None
    district: str | None
    districts: list[str]
    parents: list[int]
    rivals: list[int]
    slash_blocks: bool
    bounded: bool | None
    outside: list[str] | None

    def metres_to(self, other: "Place") -> float:
        if self.lat is None or self.lon is None or other.lat is None or other.lon is None:
            return math.inf
        return float(metres(self.lat, self.lon, other.lat, other.lon))

    def in_district(self, words: Words) -> bool:
        return any(same_district(words, tuple(name.split())) for name in self.districts)


Copies = tuple[Place, ...]  # one settlement, as each overlapping extract has it


@dataclass(frozen=True)
class Found:
    options: Sequence[Copies] = ()
    sure: bool = True
    note: str = ""
    outer_only: bool = False  # the options are only what lies around a place that is not on the map
    focus: Place | None = None  # a suburb, near which the house must be


class Gazetteer:
    def __init__(self, places: pl.DataFrame) -> None:
        self._frame = places
        names = places.select("words").with_row_index("place").explode("words").drop_nulls()
        self._owners, self._words = names["place"].to_list(), names["words"].to_list()
        self._index = NameIndex(names["words"].str.split(" ").list.sort().list.join(" ").to_list())
        self.place = cache(self._place)
        self.find = cache(self._find)
        self.nearest_town = cache(self._nearest_town)
        self._anywhere = cache(self._only_town)
        self._named = cache(self._look_up)
        self._namesakes = cache(lambda name, region: _copies(self._named(name, region)[0]))
        self._district_is_mapped = cache(self._has_district)

    def _place(self, number: int) -> Place:
        return Place(number, *self._frame.row(number))

    @cached_property
    def children(self) -> dict[int, list[int]]:
        pairs = self._frame.select("parents").with_row_index("place").explode("parents").drop_nulls()
        return dict(pairs.group_by("parents").agg("place").iter_rows())

    @cached_property
    def _districts(self) -> dict[str, list[tuple[str | None, Words]]]:
        by_start = defaultdict(list)
        for region, name in self._frame.select("region", "districts").explode("districts").unique().iter_rows():
            if name:
                by_start[name[:3]].append((region, tuple(name.split())))
        return by_start

    @cached_property
    def _nameless(self) -> list[Place]:
        return [self.place(number) for number in (self._frame["rank"] == NAMELESS).arg_true()]

    def knows(self, name: Name) -> bool:
        return bool(self._index.exact(name))

    def _nearest_town(self, number: int) -> tuple[int, ...]:
        """The town that a suburb belongs to, where no outline says."""
        suburb = self.place(number)
        towns = map(self.place, (self._frame["rank"] <= VILLAGE).arg_true())
        radii, town = min(
            ((suburb.metres_to(town) / RADIUS_M[town.rank], town.number) for town in towns), default=(9, 0)
        )
        return (town,) if radii < 4 else tuple(place.number for place in self._nameless)

    def _has_district(self, region: str | None, words: Words) -> bool:
        mapped = self._districts.get(" ".join(words)[:3], [])
        return any(_agree(region, its_region) and same_district(words, name) for its_region, name in mapped)

    def _look_up(self, name: Name, region: str | None) -> tuple[list[Place], str]:
        """The places of this name in the region, and a note if the name had to be bent."""

        def suitable(entry: int) -> bool:
            place = self.place(self._owners[entry])
            # СТ is a станция or a садовое товарищество.
            if name.kind == "settlement" and name.type != "станция" and (name.type == "снт") != (place.rank == GARDEN):
                return False
            return _agree(region, place.region) and not (
                place.rank == CITY and name.type in ("деревня", "село", "хутор")
            )

        entries = list(filter(suitable, self._index.exact(name)))
        own = [entry for entry in entries if self.place(self._owners[entry]).words[0] == self._words[entry]]
        if entries or name.key in regions.large_towns():
            return [self.place(self._owners[entry]) for entry in own or entries], ""
        fits = {
            entry: fit
            for entry in filter(suitable, sorted(self._index.similar(name, ())))
            if (fit := compare_words(name, name_of("", "", self._words[entry])))
            and (fit.sure or (fit.rank == MISSPELT and self.place(self._owners[entry]).rank == CITY))
        }
        if len({self._words[entry] for entry in fits}) != 1:
            return [], ""
        return [self.place(self._owners[entry]) for entry in fits], next(iter(fits.values())).note

    def _find(
        self, region: str | None, districts: tuple[Name, ...], names: tuple[Name, ...], hints: tuple[Name, ...]
    ) -> Found:
        if not names:
            found = self._anywhere(region)
            elsewhere = any(not copies[0].in_district(name.words) for copies in found.options for name in districts)
            return Found(note=NO_TOWN) if elsewhere else replace(found, sure=found.sure and not hints)
        *outer, inner = names
        places, note = self._named(inner, region)
        if outer and not inner.type and not outer[-1].type:  # untyped names may run from the village outwards
            swapped = self._named(outer[-1], region)[0]
            if places and swapped and min(one.rank for one in places) < min(one.rank for one in swapped):
                return self.find(region, districts, (*outer[:-1], inner, outer[-1]), hints)
        found = self._narrowed(self._namesakes(inner, region), region, districts, outer, inner, note)
        if found.options:
            return self._with_hints(found, region, hints)
        if not outer:
            if nameless := [(place,) for place in self._nameless if _agree(region, place.region)]:
                return Found(nameless, False, f"the map does not say whether this is {shown(inner)}")
            return Found(note=found.note or f"{shown(inner)} is not on the map")
        if inner.type in ("", "поселок") and self._district_is_mapped(region, inner.words):
            return self.find(region, (*districts, inner), tuple(outer), hints)
        around = self.find(region, districts, tuple(outer), hints)
        if not around.options or around.options[0][0].rank == NAMELESS:
            return around
        note = f"{shown(inner)} is not on the map"
        return replace(around, sure=False, note=note, outer_only=around.outer_only or bool(inner.type))

    def _narrowed(
        self,
        options: list[Copies],
        region: str | None,
        districts: Sequence[Name],
        outer: Sequence[Name],
        inner: Name,
        note: str,
    ) -> Found:
        """Keep the options that the address's districts and outer places allow."""
        sure = True
        for name in (*outer, *districts):
            if not options:
                break
            towns = [] if name.kind == "district" else self._named(name, region)[0]
            if kept := [one for one in options if any(_lies_in(place, name, towns) for place in one)]:
                options = kept
            elif towns:
                options = [one for one in options if any(one[0].metres_to(town) < NEAR_TOWN_M for town in towns)]
            elif name.type != "поселение" and name.key not in regions.FEDERAL_CITIES:
                # Towns leave their districts and have districts of their own; a village stays in its own.
                kept = [one for one in options if _is_town(one[0], inner) or not one[0].districts or one[0].parents]
                if not kept and self._district_is_mapped(region, name.words):
                    return Found(note=f"{shown(inner)} is not on the map in {shown(name)}")
                if not kept:
                    sure, note = False, f"the map has {shown(inner)} in another district than {shown(name)}"
                options = kept or options
        if len(options) > 1 and inner.type in ("", "город"):
            largest = min(one[0].rank for one in options)
            options = [one for one in options if one[0].rank == largest] if largest <= TOWN else options
        elif len(options) > 1:
            options = [one for one in options if CITY < one[0].rank < SUBURB] or options
        if not outer and inner.type not in ("", "город"):  # a village is not a city's suburb of the same name
            sure = sure and not any(one[0].rank == SUBURB for one in options)
        return Found(options, sure, note)

    def _with_hints(self, found: Found, region: str | None, hints: Sequence[Name]) -> Found:
        """A microdistrict that the map knows once tells same-named streets of a city apart."""
        for hint in hints if len(found.options) == 1 else ():
            town = found.options[0][0]
            near = [place for place in self._named(hint, region)[0] if place.metres_to(town) < 3 * RADIUS_M[town.rank]]
            if len(_copies(near)) == 1 and near[0].rank > town.rank:
                return replace(found, focus=near[0])
        return found

    def _only_town(self, region: str | None) -> Found:
        """With no town named, the map's only town is meant; its villages make that a guess."""
        places = self._frame.with_row_index("number").filter(
            pl.col("rank") != SUBURB, pl.col("parents").list.len() == 0
        )
        if region:
            places = places.filter(pl.col("region").fill_null(region) == region)
        options = _copies([self.place(number) for number in places["number"].head(FEW_PLACES + 1)])
        if len(options) == 1:
            return Found(options, True, "the address names no town, and the map has only one")
        if places.height <= FEW_PLACES and sum(copies[0].rank <= TOWN for copies in options) == 1:
            return Found(options, False, NO_TOWN)
        return Found(note=NO_TOWN)


def _agree(region: str | None, other: str | None) -> bool:
    return region is None or other is None or region == other


def _is_town(place: Place, name: Name) -> bool:
    return place.rank == CITY or (place.rank == TOWN and name.type in ("", "город"))


def _lies_in(place: Place, name: Name, towns: Sequence[Place]) -> bool:
    if any(town.number in place.parents for town in towns) or place.in_district(name.words):
        return True
    if place.region and regions.FEDERAL_CITIES.get(name.key) == place.region:
        return True
    return place.rank <= TOWN and name.kind == "district" and same_district(name.words, tuple(place.words[0].split()))


def _copies(places: Sequence[Place]) -> list[Copies]:
    groups: list[list[Place]] = []
    near: dict[int, list[list[Place]]] = defaultdict(list)  # by band of latitude, since a name may have hundreds
    for place in sorted(places, key=lambda place: (place.rank, -len(place.districts), place.number)):
        band = int((place.lat or 0) * METRES_PER_DEGREE // (3 * RADIUS_M[CITY]))
        for group in near[band]:
            reach = max(COPY_M, 3 * RADIUS_M[group[0].rank] * (group[0].rank <= TOWN and place.rank <= TOWN))
            if group[0].words[:1] == place.words[:1] and group[0].metres_to(place) < reach:
                group.append(place)
                break
        else:
            groups.append([place])
            for step in (-1, 0, 1):
                near[band + step].append(groups[-1])
    return [tuple(group) for group in groups]
