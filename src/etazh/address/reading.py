"""One reading of an address: which of its names is the region, the town and the street."""

import re
from typing import NamedTuple

from etazh.address import regions, vocabulary
from etazh.address.names import Name, make_name, shown
from etazh.address.spelling import is_adjective

_CITY_OKRUG = re.compile(r"(ц|с|св|в|юв|ю|юз|з|сз|зел|тин|н|т)ао")
_PLAINLY_STREETS = ("улица", "переулок", "проспект", "проезд", "пр", "бульвар", "шоссе", "набережная", "площадь")
_OWN_NUMBERS = ("гск", "территория", "городок")  # after a street, these number their buildings anew

# A name's position: before the house, in brackets before it, or after it.
EARLY, BRACKETED, LATE = range(3)
Placed = tuple[Name, int]


class Reading(NamedTuple):
    region: str | None
    districts: tuple[Name, ...]
    places: tuple[Name, ...]  # towns, villages and untyped names, outermost first; the map must account for each
    hints: tuple[Name, ...]  # microdistricts and remarks, which help where the map knows them
    street: Name | None

    @property
    def innermost(self) -> Name:
        return self.places[-1]

    def describe(self) -> str:
        parts = {
            "region": [regions.NAMES.get(self.region, self.region)] if self.region else [],
            "district": [shown(name) for name in self.districts],
            "place": [shown(name) for name in self.places],
            "also": [shown(name) for name in self.hints],
            "street": [shown(self.street)] if self.street else [],
        }
        return "; ".join(f"{label}: {', '.join(names)}" for label, names in parts.items() if names)


def reading_of(names: list[Placed], guess_street: bool, corner: bool) -> Reading:
    region = street = side = None
    districts: list[Name] = []
    areas: list[Name] = []
    loose: list[Placed] = []
    last_early = max((at for at, (_, position) in enumerate(names) if position == EARLY), default=0)
    for at, (name, position) in enumerate(names):
        if name.kind == "region":
            region = region or regions.region_id(name.words)
        elif name.kind == "district":
            districts.append(name)
        elif position == BRACKETED and street is None and loose and _explains(name, loose[-1][0], at < last_early):
            districts.append(name._replace(kind="district", type="поселение"))  # it says which village is meant
        elif name.kind == "street":
            if street and position == LATE:  # a second address begins
                break
            if name.type == "километр" and position == EARLY:
                road = street or (loose.pop()[0] if loose and loose[-1][0].key.endswith("кад") else None)
                street = road and make_name(name.kind, name.type, (*road.written, *road.type.split(), *name.written))
            elif street and position == EARLY and not loose and street.type not in _PLAINLY_STREETS:
                loose.append((_untyped(street), position))  # Петров Вал, ул. Ленина
                street = None
            elif street and position == EARLY and not corner and not set(name.words) <= set(street.words):
                loose.append((_untyped(name), position))  # the number may as well be this street's
            street = street or name
        elif name.type in _OWN_NUMBERS and street and position == EARLY:
            loose.append((_untyped(name), position))
        elif name.kind == "area":
            areas.append(name)
        elif not name.kind and name.key in vocabulary.SIDE_WORDS:
            side = name
        elif name.kind or not _CITY_OKRUG.fullmatch(name.key):
            loose.append((name, position))
    # In `Кстово, мкр. 2` the microdistrict stands for the street; in `мкр. 2, Мира` it does not.
    ends_in_area = bool(names) and names[last_early][0].kind == "area"
    if street is None and guess_street and not ends_in_area:
        street = _untyped_street(loose)
    if street is None and areas:
        street = areas.pop()
    if street and any(name.key in vocabulary.METRO_CITIES for name, _ in loose):
        loose = [(name, at) for name, at in loose if name.type != "местечко" and "метро" not in name.words[:2]]
    if street and side and side.key not in street.words:  # В.О., 7-я линия
        street = make_name(street.kind, street.type, (*street.written, side.key))
    region, places, hints = _places(region, loose)
    return Reading(region, tuple(districts), places, (*areas, *hints), street)


def _untyped(name: Name) -> Name:
    """As a name that the map must account for, or the match is only probable."""
    return make_name("", "", (name.type, *name.written))


def _explains(bracketed: Name, place: Name, more_follows: bool) -> bool:
    """Whether a name in brackets tells which `place` is meant. After a city, a village is the place itself."""
    in_a_city = bracketed.kind == "settlement" and place.key in regions.large_towns() and place.type in ("", "город")
    return bool(place.kind or more_follows) and not in_a_city


def _untyped_street(loose: list[Placed]) -> Name | None:
    """Take out the last untyped name before the house, or else the first after it, unless it is the only town."""
    early = [item for item in loose if item[1] == EARLY][-1:]
    for item in early + [item for item in loose if item[1] == LATE][:1]:
        name = item[0]
        if name.kind or (name.key in regions.large_towns() and not is_adjective(name.key)):
            continue
        if item[1] == EARLY or not early:
            loose.remove(item)
            return name
    return None


def _places(region: str | None, loose: list[Placed]) -> tuple[str | None, tuple[Name, ...], list[Name]]:
    places: dict[str, Name] = {}
    hints: list[Name] = []
    for name, position in loose:
        if name.key in regions.FEDERAL_CITIES and name.type in ("", "город"):
            region = regions.FEDERAL_CITIES[name.key]
        elif (code := _untyped_region(name, len(loose))) and region in (None, code):
            region = code
            continue
        elif not name.kind and position == LATE and places and name.key not in regions.large_towns():
            hints.append(name)
            continue
        if name.kind or name.key not in places:
            places[name.key] = name
    return region, tuple(sorted(places.values(), key=_depth)), hints


def _untyped_region(name: Name, names: int) -> str | None:
    """Татарстан is a region wherever it stands; a lone Тверская is rather a street or a village."""
    return None if name.kind or (names == 1 and is_adjective(name.key)) else regions.known_region(name.words)


def _depth(name: Name) -> int:
    if name.type in ("", "город") and name.key in regions.large_towns():
        return int(name.key not in regions.FEDERAL_CITIES)
    return {"город": 2, "снт": 4}.get(name.type, 3)
