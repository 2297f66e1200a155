"""One reading of an address: which of its names is the region, the town and the street."""

import re
from enum import IntEnum
from typing import NamedTuple

from etazh.address import regions, vocabulary
from etazh.address.names import UNREAD, Name, format_name, make_name
from etazh.address.spelling import is_adjective
from etazh.messages import Message

_CITY_OKRUG = re.compile(r"(ц|с|св|в|юв|ю|юз|з|сз|зел|тин|н|т)ао")
_PLAINLY_STREETS = ("улица", "переулок", "проспект", "проезд", "пр", "бульвар", "шоссе", "набережная", "площадь")
_OWN_NUMBERS = ("гск", "территория", "городок")  # after a street, these number their buildings anew


class Position(IntEnum):
    BEFORE_HOUSE = 0
    IN_BRACKETS = 1  # and before the house
    AFTER_HOUSE = 2


PositionedName = tuple[Name, Position]
_BEFORE, _IN_BRACKETS, _AFTER = Position


class Reading(NamedTuple):
    region: str | None
    districts: tuple[Name, ...]
    places: tuple[Name, ...]  # towns, villages and untyped names, outermost first; the map must account for each
    hints: tuple[Name, ...]  # microdistricts and remarks, which help where the map knows them
    street: Name | None

    @property
    def innermost(self) -> Name:
        return self.places[-1]

    def describe(self) -> Message:
        roles = {
            "address.region": [regions.NAMES.get(self.region, self.region)] if self.region else [],
            "address.district": [format_name(name) for name in self.districts],
            "address.place": [format_name(name) for name in self.places],
            "address.hint": [format_name(name) for name in self.hints],
            "address.street": [format_name(self.street)] if self.street else [],
        }
        return Message(
            "common.several", messages=[Message(code, names=names) for code, names in roles.items() if names]
        )


def is_large_town(name: Name) -> bool:
    return name.type in ("", "город") and name.key in regions.large_towns()


def reading_of(names: list[PositionedName], *, guess_street: bool, corner: bool) -> Reading:
    """With `guess_street`, a name with no type may be the street. At a `corner`, a second street is no doubt."""
    roles = _Roles()
    last_before = max((at for at, (_, position) in enumerate(names) if position == _BEFORE), default=0)
    for at, (name, position) in enumerate(names):
        if name.kind == "street" and roles.street and position == _AFTER:  # a second address begins
            break
        roles.add(name, position, corner=corner, more_follows=at < last_before)
    # In `Кстово, мкр. 2` the microdistrict stands for the street; in `мкр. 2, Мира` it does not.
    if guess_street and not roles.street and not (names and names[last_before][0].kind == "area"):
        roles.take_untyped_street()
    return roles.reading()


class _Roles:
    """The names of an address, sorted by their roles as they come."""

    __slots__ = ("areas", "districts", "loose", "region", "side", "street")

    def __init__(self) -> None:
        self.region: str | None = None
        self.street: Name | None = None
        self.side: Name | None = None
        self.districts: list[Name] = []
        self.areas: list[Name] = []
        self.loose: list[PositionedName] = []  # settlements, and names with no type

    def add(self, name: Name, position: Position, *, corner: bool, more_follows: bool) -> None:
        if name.kind == "region":
            self._name_region(regions.region_id(name.words))
        elif name.kind == "district":
            self.districts.append(name)
        elif name.kind == UNREAD:
            pass
        elif position == _IN_BRACKETS and self._explains_place(name, more_follows):
            self.districts.append(name._replace(kind="district", type="поселение"))
        elif name.kind == "street":
            self._add_street(name, position, corner)
        elif name.type in _OWN_NUMBERS and self.street and position == _BEFORE:  # ул. Мира, ГСК Заря, 5
            self.loose.append((_without_type(name), position))
        elif name.kind == "area":
            self.areas.append(name)
        elif not name.kind and name.key in vocabulary.SIDE_WORDS:  # В.О.
            self.side = name
        elif name.kind or not _CITY_OKRUG.fullmatch(name.key):  # ЮЗАО says nothing
            self.loose.append((name, position))

    def _name_region(self, region: str) -> bool:
        """The first region counts, but an okrug replaces its oblast. Return whether this one fits."""
        if self.region is None or regions.includes(self.region, region):
            self.region = region
        return regions.includes(region, self.region)

    def _explains_place(self, bracketed: Name, more_follows: bool) -> bool:
        """`д. Ольховка (Заречный)` says which village is meant. `Тула (п. Дачный)` and `Дачный (Тула)` do not."""
        if self.street or not self.loose or is_large_town(bracketed):
            return False
        place = self.loose[-1][0]
        return bool(place.kind or more_follows) and not (bracketed.kind == "settlement" and is_large_town(place))

    def _add_street(self, name: Name, position: Position, corner: bool) -> None:
        street = self.street
        if position == _BEFORE and name.type == "километр":
            self.street = self._kilometre_of_road(name)
        elif street and position == _BEFORE:
            if not self.loose and street.type not in _PLAINLY_STREETS:  # Петров Вал, ул. Ленина
                self.loose.append((_without_type(street), position))
                self.street = None
            elif not corner and not set(name.words) <= set(street.words):  # ул. Мира, пер. Тихий, 40
                self.loose.append((_without_type(name), position))
        self.street = self.street or name

    def _kilometre_of_road(self, kilometre: Name) -> Name | None:
        """`Сибирский тракт, 8 км` and `МКАД, 41 км` are one name."""
        road = self.street
        if not road and self.loose and self.loose[-1][0].key.endswith("кад"):
            road = self.loose.pop()[0]
        tokens = road and (*road.written, *road.type.split(), *kilometre.written)
        return make_name(kilometre.kind, kilometre.type, tokens) if tokens else None

    def take_untyped_street(self) -> None:
        """`Тула, Мира, 5` and `5, Мира, Тула`: the last name before the house, or else the first after it."""
        before = [item for item in self.loose if item[1] == _BEFORE][-1:]
        for item in before or [item for item in self.loose if item[1] == _AFTER][:1]:
            name = item[0]
            if not name.kind and (name.key not in regions.large_towns() or is_adjective(name.key)):
                self.loose.remove(item)
                self.street = name

    def reading(self) -> Reading:
        street = self.street or (self.areas.pop() if self.areas else None)
        if street and any(name.key in vocabulary.METRO_CITIES for name, _ in self.loose):  # Москва, м. Сокол
            self.loose = [one for one in self.loose if one[0].type != "местечко" and "метро" not in one[0].words[:2]]
        if street and self.side and self.side.key not in street.words:  # В.О., 7-я линия
            street = make_name(street.kind, street.type, (*street.written, self.side.key))
        places, hints = self._places_and_hints()
        return Reading(self._region_or_okrug(places), tuple(self.districts), places, (*self.areas, *hints), street)

    def _places_and_hints(self) -> tuple[tuple[Name, ...], list[Name]]:
        places: dict[str, Name] = {}
        hints: list[Name] = []
        for name, position in self.loose:
            if name.key in regions.FEDERAL_CITIES and name.type in ("", "город"):
                self.region = regions.FEDERAL_CITIES[name.key]
            elif not name.kind and self._take_untyped_region(name):
                continue
            elif not name.kind and position == _AFTER and places and name.key not in regions.large_towns():
                hints.append(name)  # Тула, ул. Мира, 5, у рынка
                continue
            if name.kind or name.key not in places:
                places[name.key] = name
        return tuple(sorted(places.values(), key=_depth)), hints

    def _take_untyped_region(self, name: Name) -> bool:
        """Татарстан is a region wherever it stands, but a lone Тверская is rather a street or a village."""
        region = regions.known_region(name.words)
        if not region or (len(self.loose) == 1 and is_adjective(name.key)):
            return False
        if name.key == "мо":  # elsewhere than in Московская область, it is a муниципальное образование
            towns = (regions.large_towns()[one.key] for one, _ in self.loose if is_large_town(one))
            if all(town in (region, None) for town in towns):
                self._name_region(region)
            return True
        return self._name_region(region)

    def _region_or_okrug(self, places: tuple[Name, ...]) -> str | None:
        """`Тюменская обл., г. Сургут` is in Югра."""
        if self.region not in regions.OBLAST_OF_OKRUG.values():
            return self.region
        names = [*self.districts, *(name for name in places[:1] if name.type in ("", "город"))]
        okrugs = (regions.OKRUG_OF_PLACE.get(name.key) for name in names)
        return next((okrug for okrug in okrugs if okrug and regions.OBLAST_OF_OKRUG[okrug] == self.region), self.region)


def _without_type(name: Name) -> Name:
    """As a name that the map must account for, or the match is only probable."""
    return make_name("", "", (name.type, *name.written))


def _depth(name: Name) -> int:
    """Москва holds Зеленоград, a town its villages, and a village its gardens."""
    if is_large_town(name):
        return int(name.key not in regions.FEDERAL_CITIES)
    return {"город": 2, "снт": 4}.get(name.type, 3)
