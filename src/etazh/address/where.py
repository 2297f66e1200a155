"""Everything in an address but the house: its readings as a region, places and a street."""

import re
import sys
from collections.abc import Iterator
from typing import NamedTuple

from etazh.address import regions, vocabulary
from etazh.address.names import Name, best_cut, cuts_of, make_name, shown
from etazh.address.spelling import fold, is_adjective

AFTER_HOUSE = "|"
BY_KORPUS = "#"  # the house is numbered within its town, as in Zelenograd, whatever street is named
MAX_SEGMENTS, MAX_READINGS = 16, 12
_SEGMENT = re.compile(r"\(([^()]*)\)?|[^,;()\n\r]+")
_FIRST_WORD = re.compile(r"[а-я]+")
_CITY_OKRUG = re.compile(r"(ц|с|св|в|юв|ю|юз|з|сз|зел|тин|н|т)ао")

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


class Where:
    """`best` is the reading that needs no map; `readings` adds the others, for a map to choose from."""

    __slots__ = ("_segments", "best", "text")

    def __init__(self, text: str) -> None:
        self.text = text
        early, _, late = text.partition(AFTER_HOUSE)
        self._segments = [*_segments(early, EARLY), *_segments(late, LATE)][:MAX_SEGMENTS]
        self.best = self._reading([(name, at) for text, at in self._segments for name in best_cut(text)], True)

    def _reading(self, names: list[Placed], guess_street: bool) -> Reading:
        reading = _reading(names, guess_street)
        if BY_KORPUS in self.text and reading.street and reading.street.kind:
            return reading._replace(street=None)
        return reading

    def readings(self) -> Iterator[Reading]:
        yield self.best
        yield from self.other_readings()

    def other_readings(self) -> Iterator[Reading]:
        plain = all(len(best_cut(text)) <= 1 for text, _ in self._segments)
        if plain and self.best.places and self.best.street and not self.is_loose:
            return  # commas and type words leave no doubt
        seen = {self.best}
        options = [cuts_of(text) for text, _ in self._segments]
        changes = sorted(
            (cuts[choice][0] - cuts[0][0], place, choice)
            for place, cuts in enumerate(options)
            for choice in range(1, len(cuts))
        )
        for _, changed, choice in [(0.0, 0, 0), *changes[:MAX_READINGS]]:
            names = [
                (name, at)
                for place, (_, at) in enumerate(self._segments)
                for name in options[place][choice if place == changed else 0][1]
            ]
            for guess_street in (True, False):
                if (reading := self._reading(names, guess_street)) not in seen:
                    seen.add(reading)
                    yield reading

    @property
    def is_loose(self) -> bool:
        """Whether some name lacks a type word, or has one that may be an initial."""
        names = (name for text, _ in self._segments for name in best_cut(text))
        return any(not name.kind for name in names) or any(re.match(r"[ДСПХ]\.", text) for text, _ in self._segments)

    @property
    def region(self) -> str | None:
        """The code of the region as written, else that of a large town."""
        if self.best.region:
            return self.best.region if self.best.region in regions.NAMES else None
        towns = (regions.large_towns().get(name.key) for name in self.best.places if name.type in ("", "город"))
        return next(filter(None, towns), None)

    @property
    def names_a_town(self) -> bool:
        return any(name.type != "снт" for name in self.best.places) and bool(
            self.best.street or self.best.region or self.best.places[0].kind or len(self.best.places) > 1
        )

    @property
    def key(self) -> str:
        """The same for every spelling of the same place and street."""
        best = self.best
        large = len(best.places) == 1 and best.places[0].key in regions.large_towns()
        large = (
            large and best.places[0].type in ("", "город") and self.region == regions.large_towns()[best.places[0].key]
        )
        street = f"{best.street.type} {best.street.key}" if best.street else ""
        places = [name.key if name.type in ("", "город") else f"{name.type} {name.key}" for name in best.places]
        districts = [] if large else [name.key for name in best.districts]
        around = sorted([*districts, *places, *(name.key for name in best.hints)])
        return f"{best.region or self.region or ''}|{','.join(around)}|{street}"


def read_where(text: str, city: str | None) -> tuple[Where | None, bool]:
    """None where the text names nothing; and whether `city` was put in front, for want of a town."""
    where = Where(text)
    if not any(where.best) or not _FIRST_WORD.search(text.lower()):
        return None, False
    if city and not where.names_a_town and (where.best.street or where.best.places):
        return Where(f"{fold(city)}, {text}"), True
    return where, False


def _segments(text: str, position: int) -> Iterator[tuple[str, int]]:
    for found in _SEGMENT.finditer(text):
        if found[1] is None:
            yield sys.intern(found[0].strip()), position
        elif (word := _FIRST_WORD.search(found[1].lower())) and word[0] not in vocabulary.INTERIOR:
            yield found[1], position or BRACKETED


def _reading(names: list[Placed], guess_street: bool) -> Reading:
    region, street = None, None
    districts: list[Name] = []
    areas: list[Name] = []
    loose: list[Placed] = []
    last_early = max((at for at, (_, position) in enumerate(names) if position == EARLY), default=0)
    for at, (name, position) in enumerate(names):
        if name.kind == "region":
            region = region or regions.region_id(name.words)
        elif name.kind == "district":
            districts.append(name)
        elif position == BRACKETED and street is None and loose and (loose[-1][0].kind or at < last_early):
            districts.append(name._replace(kind="district", type="поселение"))  # it says which village is meant
        elif name.kind == "street":
            if street and position == LATE:  # a second address begins
                break
            if name.type == "километр" and position == EARLY:
                road = street or (loose.pop()[0] if loose and loose[-1][0].key.endswith("кад") else None)
                street = road and make_name(name.kind, name.type, (*road.written, *road.type.split(), *name.written))
            street = street or name
        elif name.kind == "area":
            areas.append(name)
        elif name.kind or not _CITY_OKRUG.fullmatch(name.key):
            loose.append((name, position))
    # In `Кстово, мкр. 2` the microdistrict stands for the street; in `мкр. 2, Мира` it does not.
    ends_in_area = bool(names) and names[last_early][0].kind == "area"
    if street is None and guess_street and not ends_in_area:
        street = _untyped_street(loose)
    if street is None and areas:
        street = areas.pop()
    region, places, hints = _places(region, loose)
    return Reading(region, tuple(districts), places, (*areas, *hints), street)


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
