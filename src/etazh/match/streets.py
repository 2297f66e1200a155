"""Resolving a "where" text: choosing among its readings, and finding its street in its settlement."""

from collections.abc import Iterator, Sequence
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

from etazh.address.names import Name, format_name
from etazh.address.reading import Reading
from etazh.address.spelling import is_surname
from etazh.address.where import Where
from etazh.atlas.address_index import GARDEN, SUBURB, TOWN, AddressIndex
from etazh.match.names import EXACT, MISSPELT, OTHER_NAME, SHORTENED, Fit, NameIndex, compare_streets, name_of
from etazh.match.places import Copies, Gazetteer, Place, PlaceMatch
from etazh.messages import Message

NO_STREET = name_of("", "", "")


class Street(NamedTuple):
    number: int
    place: int
    name: str
    kind: str
    type: str
    words: str
    key: str
    alias: bool
    lat: float | None
    lon: float | None


class Link(NamedTuple):
    street: Street
    fit: Fit
    option: tuple[int, str, str]  # the same for two extracts' copies of one street
    focus: Place | None  # only houses near this place count


class Merit(IntEnum):
    """How much of a reading the map bears out."""

    NOTHING = 0
    DOUBTFUL_PLACE = 1
    PLACE = 2
    DOUBTFUL_STREETLESS = 3  # the reading has no street, and the place has houses with none
    DOUBTFUL_STREET = 4
    STREETLESS = 5
    STREET = 6


class StreetMatch(NamedTuple):
    reading: Reading
    found: PlaceMatch
    links: Sequence[Link]

    @property
    def merit(self) -> Merit:
        if self.links and self.reading.street:
            return Merit.STREET if self.found.sure and self.links[0].fit.sure else Merit.DOUBTFUL_STREET
        if self.links:
            return Merit.STREETLESS if self.found.sure else Merit.DOUBTFUL_STREETLESS
        if self.found.options:
            return Merit.PLACE if self.found.sure else Merit.DOUBTFUL_PLACE
        return Merit.NOTHING


class _Area(NamedTuple):
    """Where to look for a street."""

    places: tuple[int, ...]
    focus: Place | None = None
    doubt: Message | None = None


class _StreetNames:
    """The streets of some places."""

    def __init__(self, streets: list[Street]) -> None:
        self.streets = streets
        self.index = NameIndex([street.key for street in streets])


class Resolver:
    def __init__(self, index: AddressIndex) -> None:
        self.index = index
        self.gazetteer = Gazetteer(index.places)
        self._streets: dict[int, list[Street]] = {}
        self._towns: dict[tuple[int, ...], _StreetNames] = {}

    def resolve(self, wheres: Sequence[Where]) -> list[StreetMatch]:
        firsts = {id(found): found for found in (self._find(where.best) for where in wheres)}
        self._load([place.number for found in firsts.values() for option in found.options for place in option])
        return [self._best_reading(where) for where in wheres]

    def _find(self, reading: Reading) -> PlaceMatch:
        return self.gazetteer.find(*reading[:4])

    def _best_reading(self, where: Where) -> StreetMatch:
        best = self._resolve(where.best)
        if best.merit == Merit.STREET or (best.merit == Merit.STREETLESS and not where.is_loose):
            return best
        for reading in where.other_readings():
            other = self._resolve(reading)
            # A later reading must do better, leave no name unexplained, and not turn a named town into none.
            explained = other.found.sure and len(reading.hints) <= len(where.best.hints)
            if other.merit > best.merit and explained and (reading.places or _only_initial(where.best)):
                best = other
                if best.merit == Merit.STREET:
                    break
        return best

    def _resolve(self, reading: Reading) -> StreetMatch:
        found = self._find(reading)
        if found.outer_only:
            return StreetMatch(reading, found, ())
        links = self._links(found, reading.street or NO_STREET)
        street = reading.street
        if street and street.kind != "street" and reading.places and self.gazetteer.knows(street):
            # мкр. Северный or Кремль may be on the map as a place whose houses have no street.
            inner = self.gazetteer.find(reading.region, reading.districts, (*reading.places, street), ())
            more = self._links(inner, NO_STREET) if inner.sure else []
            more = [link for link in more if not link.focus]
            if more and not (links and links[0].fit.sure):
                return StreetMatch(reading, inner, more)
            links += [link._replace(option=links[0].option) for link in more]
        return StreetMatch(reading, found, links)

    def _links(self, found: PlaceMatch, name: Name) -> list[Link]:
        if len(found.options) == 1:
            return self._in_place(found.options[0], name, found.focus)
        links = [link for option in found.options for link in self._in_place(option, name, None)]
        rank = min((link.fit.rank for link in links), default=0)
        return [link for link in links if link.fit.rank == rank]

    def _in_place(self, copies: Copies, name: Name, hint: Place | None) -> list[Link]:
        doubtful: list[Link] = []
        for places, focus, doubt in self._areas(copies, name, hint):
            links = [
                Link(street, fit.doubted(doubt) if doubt else fit, self._option(copies, street), focus)
                for street, fit in self._search(places, name)
            ]
            if len(links) > 1:
                links = [
                    link._replace(option=next(one.option for one in links if _same_street(one, link))) for link in links
                ]
            if links and links[0].fit.sure:
                return links
            doubtful = doubtful or links
        return doubtful

    def _option(self, copies: Copies, street: Street) -> tuple[int, str, str]:
        own = len(copies) > 1 and any(place.number == street.place for place in copies)
        return (copies[0].number if own else street.place, street.type, street.name if street.alias else street.key)

    def _areas(self, copies: Copies, name: Name, hint: Place | None) -> Iterator[_Area]:
        """Where to look, in order: the place itself, the villages in it, the town around it, and its neighbours."""
        main, gazetteer = copies[0], self.gazetteer
        if hint and hint.rank != SUBURB:
            yield _Area((hint.number,))
        yield _Area(tuple(place.number for place in copies), hint)
        if name is not NO_STREET:
            children = (child for place in copies for child in gazetteer.children.get(place.number, ()))
            yield _Area(tuple(child for child in children if gazetteer.place(child).rank < GARDEN))
        bounded = any(place.bounded for place in copies)
        around = tuple(parent for place in copies for parent in place.parents)
        if main.rank == SUBURB:
            yield _Area(around or gazetteer.nearest_town(main.number), main)
        elif not bounded and (name is not NO_STREET or main.rank <= TOWN):
            yield _Area(around, main)
        rivals = (rival for place in copies for rival in place.rivals)
        if bounded:  # only those within it
            rivals = (rival for rival in rivals if main.number in gazetteer.place(rival).parents)
        yield _Area(tuple(rivals), main, Message("match.street_outside", name=main.name))

    def _load(self, places: Sequence[int]) -> None:
        """Read the streets of these places, and of those around them, in one go."""
        wanted = {place for place in places if place not in self._streets}
        for place in list(wanted):
            one = self.gazetteer.place(place)
            wanted.update(one.parents, one.rivals, self.gazetteer.children.get(place, ()))
        if wanted := wanted - self._streets.keys():
            self._streets.update((place, []) for place in wanted)
            rows = self.index.streets(wanted).select("street", *Street._fields[1:])
            for street in map(Street._make, rows.iter_rows()):
                self._streets[street.place].append(street)

    def _search(self, places: tuple[int, ...], name: Name) -> list[tuple[Street, Fit]]:
        """The closest streets. Without a type, the closest of each type: Горького may be a street or a square."""
        if not places:
            return []
        if (town := self._towns.get(places)) is None:
            self._load(places)
            town = self._towns[places] = _StreetNames([street for place in places for street in self._streets[place]])
        exact = [town.streets[at] for at in town.index.exact(name)]
        typed = [(street, EXACT) for street in exact if street.type == name.type and not street.alias]
        if name is NO_STREET or (name.type and typed):
            return typed
        fits = []
        for at in sorted({*town.index.exact(name), *town.index.similar(name, self._real_words)}):
            street = town.streets[at]
            if fit := compare_streets(name, name_of(street.kind, street.type, street.words)):
                if street.alias and fit.rank == MISSPELT:
                    continue
                if street.alias:
                    renamed = Message("match.renamed", old=format_name(name), new=street.name)
                    fit = Fit(max(fit.rank, OTHER_NAME), fit.sure, (*fit.notes, renamed))
                fits.append((street, fit))
        return _closest(fits, name)

    @cached_property
    def _real_words(self) -> frozenset[str]:
        return self.index.street_words()


def _only_initial(reading: Reading) -> bool:
    """Whether the reading has no place, or just one that may be a person: Д.Бедного."""
    return not reading.places or (len(reading.places) == 1 and not reading.street and is_surname(reading.innermost.key))


def _closest(fits: list[tuple[Street, Fit]], name: Name) -> list[tuple[Street, Fit]]:
    if not fits:
        return []
    best = min(fit.rank for _, fit in fits)
    by_type: dict[str, int] = {}
    for street, fit in fits:
        by_type[street.type] = min(fit.rank, by_type.get(street.type, fit.rank))
    open_type = name.type in ("", "пр") and best <= SHORTENED
    kept = [
        (street, fit)
        for street, fit in fits
        if fit.rank == best or (open_type and fit.rank == by_type[street.type] <= SHORTENED)
    ]
    if best == MISSPELT and len({street.key for street, _ in kept}) > 1:
        return []
    return sorted({street.number: (street, fit) for street, fit in kept}.values(), key=lambda pair: not pair[1].sure)


def _same_street(link: Link, other: Link) -> bool:
    """Whether two links are one street, which the map spells with a rank in one place and without it in another."""
    one, two = link.street, other.street
    if link.option == other.option or (one.place, one.type) != (two.place, two.type):
        return link.option == other.option
    fit = compare_streets(name_of(one.kind, one.type, one.words), name_of(two.kind, two.type, two.words))
    return bool(fit and fit.sure and fit.rank <= SHORTENED)
