"""Finding the settlement that a reading names, among all that share its name."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache
from itertools import islice
from typing import NamedTuple

import polars as pl

from etazh.address import regions
from etazh.address.names import Name, format_name
from etazh.address.vocabulary import Words
from etazh.atlas.address_index import CITY, GARDEN, NAMELESS, RADIUS_M, SUBURB, TOWN, VILLAGE
from etazh.atlas.geography import METRES_PER_DEGREE, metres
from etazh.match.names import MISSPELT, NameIndex, compare_words, name_of, same_district
from etazh.messages import Message

NEAR_TOWN_M = 50_000  # how far a village may be from the town that its address goes through
NAMES_KEPT = 1 << 16  # a server is asked any number of names
FEW_PLACES = 20
NO_TOWN = Message("match.no_town")
SUBURB_RADII = 4  # of a town; how far from it a suburb may lie where no outline says whose it is
HINT_RADII = 3  # the same for a microdistrict that an address names beside its town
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

    def may_be_in(self, region: str | None) -> bool:
        if region is None:
            return True
        return regions.includes(region, self.region) if self.region else region not in (self.outside or ())

    def in_district(self, words: Words) -> bool:
        return any(same_district(words, tuple(name.split())) for name in self.districts)


Copies = tuple[Place, ...]  # one settlement, as each overlapping extract has it


@dataclass(frozen=True)
class PlaceMatch:
    options: Sequence[Copies] = ()
    sure: bool = True
    note: Message | None = None
    misspelt: bool = False
    outer_only: bool = False  # the options are only what lies around a place that is not on the map
    focus: Place | None = None  # a suburb, near which the house must be


class Gazetteer:
    def __init__(self, places: pl.DataFrame) -> None:
        self._frame = places
        names = places.select("words").with_row_index("place").explode("words").drop_nulls()
        self._owners, self._words = names["place"].to_list(), names["words"].to_list()
        self._index = NameIndex(names["words"].str.split(" ").list.sort().list.join(" ").to_list())
        self.place = cache(self._place)
        self.find = lru_cache(NAMES_KEPT)(self._find)
        self.nearest_town = cache(self._nearest_town)
        self._only_town = lru_cache(NAMES_KEPT)(self._find_only_town)
        self._has_few = lru_cache(NAMES_KEPT)(self._has_few_places)
        self._named = lru_cache(NAMES_KEPT)(self._look_up)
        self._namesakes = lru_cache(NAMES_KEPT)(lambda name, region: _copies(self._named(name, region)[0]))
        self._district_is_mapped = lru_cache(NAMES_KEPT)(self._has_district)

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
            ((suburb.metres_to(town) / RADIUS_M[town.rank], town.number) for town in towns), default=(math.inf, 0)
        )
        return (town,) if radii < SUBURB_RADII else tuple(place.number for place in self._nameless)

    def _has_district(self, region: str | None, words: Words) -> bool:
        return any(
            (not region or not its_region or regions.includes(region, its_region)) and same_district(words, name)
            for its_region, name in self._districts.get(" ".join(words)[:3], [])
        )

    def _look_up(self, name: Name, region: str | None) -> tuple[list[Place], Message | None]:
        """The places of this name in the region, and a note if the name had to be taken for a misspelling."""

        def suitable(entry: int) -> bool:
            place = self.place(self._owners[entry])
            return place.may_be_in(region) and _is_of_type(place, name)

        entries = list(filter(suitable, self._index.exact(name)))
        own = [entry for entry in entries if self.place(self._owners[entry]).words[0] == self._words[entry]]
        if entries or name.key in regions.large_towns():
            return [self.place(self._owners[entry]) for entry in own or entries], None
        fits = {
            entry: fit
            for entry in filter(suitable, sorted(self._index.similar(name, ())))
            if (fit := compare_words(name, name_of("", "", self._words[entry])))
            and (fit.sure or (fit.rank == MISSPELT and self.place(self._owners[entry]).rank == CITY))
        }
        if len({self._words[entry] for entry in fits}) != 1:
            return [], None
        notes = (note for fit in fits.values() for note in fit.notes)
        return [self.place(self._owners[entry]) for entry in fits], next(notes, None)

    def _find(
        self, region: str | None, districts: tuple[Name, ...], names: tuple[Name, ...], hints: tuple[Name, ...]
    ) -> PlaceMatch:
        if not names:
            return self._without_town(region, districts, hints)
        *outer, inner = names
        if outer and self._runs_outwards(outer[-1], inner, region):
            return self.find(region, districts, (*outer[:-1], inner, outer[-1]), hints)
        typo = self._named(inner, region)[1]
        found = PlaceMatch(self._namesakes(inner, region), note=typo, misspelt=bool(typo))
        for name in outer:
            found = self._within_place(found, inner, name, region)
        for name in districts:
            found = self._within_district(found, inner, name, region, town_named=bool(outer))
        if found.options:
            return self._with_hints(_of_likeliest_rank(found, inner, bool(outer)), region, hints)
        missing = Message("match.not_mapped", name=format_name(inner))
        if not outer:
            return self._unnamed_ground(inner, region) or PlaceMatch(note=(not typo and found.note) or missing)
        if inner.type in ("", "поселок") and self._district_is_mapped(region, inner.words):
            return self.find(region, (*districts, inner), tuple(outer), hints)
        around = self.find(region, districts, tuple(outer), hints)
        if not around.options or around.options[0][0].rank == NAMELESS:
            return around
        return replace(around, sure=False, note=missing, outer_only=around.outer_only or bool(inner.type))

    def _runs_outwards(self, first: Name, second: Name, region: str | None) -> bool:
        """Untyped names may run from the village outwards: `Скуратово, Тула`."""
        if first.type or second.type:
            return False
        firsts, seconds = self._named(first, region)[0], self._named(second, region)[0]
        return bool(firsts and seconds) and min(one.rank for one in seconds) < min(one.rank for one in firsts)

    def _within_place(self, found: PlaceMatch, inner: Name, outer: Name, region: str | None) -> PlaceMatch:
        """Keep the options that lie in the place that the address goes through: `г. Тула, с. Скуратово`."""
        if not found.options:
            return found
        towns = self._named(outer, region)[0]
        if kept := [copies for copies in found.options if any(_lies_in(place, outer, towns) for place in copies)]:
            return replace(found, options=kept)
        if towns:  # a town's villages may lie well outside it, but not inside another town
            kept = [copies for copies in found.options if any(self._may_belong(copies[0], town) for town in towns)]
            return replace(found, options=kept)
        if outer.type != "город" and outer.key not in regions.large_towns():
            return self._within_district(found, inner, outer, region, town_named=False)
        # The map lacks the town, as in `г. Ирбит, ст. Исток` on a map of Yekaterinburg and its own Исток.
        unplaced = [copies for copies in found.options if not any(place.parents or place.districts for place in copies)]
        note = Message("match.town_unconfirmed", name=format_name(inner), town=format_name(outer))
        return replace(found, options=[copies for copies in unplaced if copies[0].rank > CITY], sure=False, note=note)

    def _may_belong(self, place: Place, town: Place) -> bool:
        around = (self.place(parent) for parent in place.parents if parent not in town.parents)
        in_another = town.rank <= TOWN and any(parent.rank <= TOWN for parent in around)
        return place.metres_to(town) < NEAR_TOWN_M and not in_another

    def _within_district(
        self, found: PlaceMatch, inner: Name, district: Name, region: str | None, *, town_named: bool
    ) -> PlaceMatch:
        """Keep the options in the district. Towns leave their districts and have their own; a village stays in one."""
        if not found.options:
            return found
        towns = [] if district.kind == "district" else self._named(district, region)[0]
        if kept := [copies for copies in found.options if any(_lies_in(place, district, towns) for place in copies)]:
            return replace(found, options=kept)
        if district.type == "поселение":  # maps seldom have these
            return found

        def may_lie_there(place: Place) -> bool:
            return _is_town(place, inner) or (town_named if place.parents else not place.districts)

        if kept := [copies for copies in found.options if may_lie_there(copies[0])]:
            return replace(found, options=kept)
        names = {"name": format_name(inner), "district": format_name(district)}
        if self._district_is_mapped(region, district.words):
            return PlaceMatch(note=Message("match.not_mapped_in", **names))
        return replace(found, sure=False, note=Message("match.other_district", **names))

    def _unnamed_ground(self, name: Name, region: str | None) -> PlaceMatch | None:
        """Addresses that the map gives to no place may be those of a town that it lacks, unless it names many."""
        nameless = [(place,) for place in self._nameless if place.may_be_in(region) and self._has_few(place.region)]
        return PlaceMatch(nameless, False, Message("match.town_unknown", name=format_name(name))) if nameless else None

    def _has_few_places(self, region: str | None) -> bool:
        return self._frame.filter(pl.col("region").eq_missing(region), pl.col("rank") < GARDEN).height <= FEW_PLACES

    def _with_hints(self, found: PlaceMatch, region: str | None, hints: Sequence[Name]) -> PlaceMatch:
        """A microdistrict that the map knows once tells same-named streets of a city apart."""
        for hint in hints if len(found.options) == 1 else ():
            town = found.options[0][0]
            reach = HINT_RADII * RADIUS_M[town.rank]
            near = [place for place in self._named(hint, region)[0] if place.metres_to(town) < reach]
            if len(_copies(near)) == 1 and near[0].rank > town.rank:
                return replace(found, focus=near[0])
        return found

    def _without_town(self, region: str | None, districts: Sequence[Name], hints: Sequence[Name]) -> PlaceMatch:
        """With no town named, the map's only town is meant. A district that the map lacks may be one of the town's."""
        found = self._only_town(region)
        for name in districts:
            if not all(copies[0].in_district(name.words) for copies in found.options):
                if self._district_is_mapped(region, name.words):
                    return PlaceMatch(note=NO_TOWN)
                found = replace(found, sure=False, note=NO_TOWN)
        return replace(found, sure=found.sure and not hints)

    def _find_only_town(self, region: str | None) -> PlaceMatch:
        """The map's only town. Villages beside it make that a guess."""
        places = self._frame.with_row_index("number").filter(
            pl.col("rank") != SUBURB, pl.col("parents").list.len() == 0
        )
        suitable = (place for place in map(self.place, places["number"]) if place.may_be_in(region))
        few = list(islice(suitable, FEW_PLACES + 1))
        options = _copies(few)
        if len(options) == 1:
            return PlaceMatch(options, True, Message("match.only_town"))
        if len(few) <= FEW_PLACES and sum(copies[0].rank <= TOWN for copies in options) == 1:
            return PlaceMatch(options, False, NO_TOWN)
        return PlaceMatch(note=NO_TOWN)


def _is_of_type(place: Place, name: Name) -> bool:
    """`СНТ Заря` is not the village Заря, and `д. Москва` no city. СТ is a станция or a садовое товарищество."""
    if name.kind == "settlement" and name.type != "станция" and (name.type == "снт") != (place.rank == GARDEN):
        return False
    return not (place.rank == CITY and name.type in ("деревня", "село", "хутор"))


def _of_likeliest_rank(found: PlaceMatch, name: Name, town_named: bool) -> PlaceMatch:
    """Of namesakes, `г. Бор` and `Бор` are the town, and `с. Бор` is neither a city nor a suburb."""
    options = found.options
    if name.type in ("", "город"):
        largest = min(copies[0].rank for copies in options)
        return replace(
            found, options=[one for one in options if one[0].rank == largest] if largest <= TOWN else options
        )
    options = [copies for copies in options if CITY < copies[0].rank < SUBURB] or options
    if not town_named and (suburb := next((one[0] for one in options if one[0].rank == SUBURB), None)):
        return replace(found, options=options, sure=False, note=Message("match.only_suburb", name=suburb.name))
    return replace(found, options=options)


def _is_town(place: Place, name: Name) -> bool:
    return place.rank == CITY or (place.rank == TOWN and name.type in ("", "город"))


def _lies_in(place: Place, name: Name, towns: Sequence[Place]) -> bool:
    if any(town.number in place.parents for town in towns) or place.in_district(name.words):
        return True
    if place.region and regions.FEDERAL_CITIES.get(name.key) == place.region:
        return True
    return place.rank <= TOWN and name.kind == "district" and same_district(name.words, tuple(place.words[0].split()))


def _copies(places: Sequence[Place]) -> list[Copies]:
    """Group the places that are one settlement, as overlapping extracts have it."""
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
