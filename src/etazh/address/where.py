"""Everything in an address but the house: its readings as a region, places and a street."""

import re
import sys
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain

from etazh.address import regions, vocabulary
from etazh.address.names import STREET_KINDS, UNREAD, best_cut, cuts_of, has_variants, read_name
from etazh.address.reading import Position, PositionedName, Reading, is_large_town, reading_of
from etazh.address.spelling import fold

AFTER_HOUSE = "|"
BY_KORPUS = "#"  # the house is numbered within its town, as in Zelenograd, whatever street is named
MAX_SEGMENTS, MAX_READINGS = 16, 12
_SEGMENT = re.compile(r"\(([^()]*)\)?|([^,;()\n\r]+)")
_WORD = re.compile(r"[а-я]+")
_ORGANISATION = re.compile(rf"{vocabulary.any_of(vocabulary.ORGANISATIONS)}(?![а-я])", re.IGNORECASE)
_INITIAL_OR_TYPE = re.compile(r"[ДСПХ]\.")

Segment = tuple[str, Position]  # the text between two commas


class Where:
    """`best` is the reading that needs no map; `readings` adds the others, for a map to choose from.

    `unread` has the numbers and lone letters before the house that are part of no name.
    """

    __slots__ = ("_segments", "best", "region", "text", "unread")

    def __init__(self, text: str) -> None:
        self.text = text
        before, _, after = text.partition(AFTER_HOUSE)
        segments = [*_split(before, Position.BEFORE_HOUSE), *_split(after, Position.AFTER_HOUSE)][:MAX_SEGMENTS]
        self._segments = _without_organisations(segments) if any(map(_is_organisation, segments)) else segments
        names = [(name, at) for text, at in self._segments for name in best_cut(text)]
        self.best = self._reading(names, guess_street=True)
        possible = self.possible_regions
        self.region = possible[0] if len(possible) == 1 else None
        self.unread = " ".join(
            [name.written[0] for name, at in names if name.kind == UNREAD and at != Position.AFTER_HOUSE]
        )

    def _reading(self, names: list[PositionedName], *, guess_street: bool) -> Reading:
        reading = reading_of(names, guess_street=guess_street, corner="/" in self.text)
        if BY_KORPUS in self.text and reading.street and reading.street.kind:
            # Moscow itself has several such numberings, which only the street tells apart.
            in_moscow = reading.places and reading.innermost.key in regions.FEDERAL_CITIES
            return reading if in_moscow else reading._replace(street=None)
        return reading

    def readings(self) -> Iterator[Reading]:
        yield self.best
        yield from self.other_readings()

    def other_readings(self) -> Iterator[Reading]:
        seen = {self.best}
        for names in self._other_cuts():
            for guess_street in (True, False):
                if (reading := self._reading(names, guess_street=guess_street)) not in seen:
                    seen.add(reading)
                    yield reading

    def _other_cuts(self) -> Iterator[list[PositionedName]]:
        """The best cuts with one segment cut in another way, cheapest first. Commas and types may leave no doubt."""
        one_name_each = all(len(best_cut(text)) <= 1 for text, _ in self._segments)
        if not (one_name_each and self.best.places and self.best.street) or self.is_loose:
            options = [cuts_of(text) for text, _ in self._segments]
            changes = sorted(
                (cuts[choice][0] - cuts[0][0], place, choice)
                for place, cuts in enumerate(options)
                for choice in range(1, len(cuts))
            )
            for _, changed, choice in [(0.0, 0, 0), *changes[:MAX_READINGS]]:
                yield [
                    (name, at)
                    for place, (_, at) in enumerate(self._segments)
                    for name in options[place][choice if place == changed else 0][1]
                ]
        yield from self._street_with_a_comma()

    def _street_with_a_comma(self) -> Iterator[list[PositionedName]]:
        """`улица Мичуринский Проспект, Олимпийская Деревня` is one street, and no village."""
        cuts: list[list[PositionedName]] = [[(name, at) for name in best_cut(text)] for text, at in self._segments]
        for place in range(len(cuts) - 1):
            (first, _), (second, at) = self._segments[place : place + 2]
            if at == Position.BEFORE_HOUSE and cuts[place + 1] and [name.kind for name, _ in cuts[place]] == ["street"]:
                street: list[PositionedName] = [(read_name(f"{first}, {second}", STREET_KINDS[:1]), at)]
                yield list(chain(*cuts[:place], street, *cuts[place + 2 :]))

    @property
    def is_loose(self) -> bool:
        """Whether some name lacks a type word, has one that may be an initial, or may be spelt in another way."""
        return any(
            has_variants(text) or _INITIAL_OR_TYPE.match(text) or not all(name.kind for name in best_cut(text))
            for text, _ in self._segments
        )

    @property
    def possible_regions(self) -> tuple[str, ...]:
        """The code of the region as written, else those of the regions that have a large town of the name."""
        if self.best.region:
            return (self.best.region,) if self.best.region in regions.NAMES else ()
        towns = (name.key.lstrip("0123456789 ") for name in self.best.places if name.type in ("", "город"))  # Тула-5
        return next(filter(None, map(regions.regions_of_town, towns)), ())

    @property
    def names_a_town(self) -> bool:
        return any(name.type not in ("снт", "местечко") for name in self.best.places) and bool(
            self.best.street or self.best.region or self.best.places[0].kind or len(self.best.places) > 1
        )

    @property
    def key(self) -> str:
        """The same for every spelling of the same place and street. A large town's districts are no part of it."""
        best, region = self.best, self.best.region or self.region or ""
        town = best.places[0] if len(best.places) == 1 and is_large_town(best.places[0]) else None
        large = town and region in regions.regions_of_town(town.key)
        street = f"{best.street.type} {best.street.key}" if best.street else ""
        places = [name.key if name.type in ("", "город") else f"{name.type} {name.key}" for name in best.places]
        districts = [] if large else [name.key for name in best.districts]
        around = sorted([*districts, *places, *(name.key for name in best.hints)])
        return f"{region}|{','.join(around)}|{street}"


def read_where(text: str, city: str | None) -> tuple[Where | None, bool]:
    """None where the text names nothing; and whether `city` was put in front, for want of a town."""
    where = Where(text)
    if not any(where.best) or not _WORD.search(text.lower()):
        return None, False
    if city and not where.names_a_town and (where.best.street or where.best.places):
        return Where(f"{fold(city)}, {text}"), True
    return where, False


def _split(text: str, position: Position) -> Iterator[Segment]:
    for bracketed, plain in _SEGMENT.findall(text):
        if plain:
            yield sys.intern(plain.strip()), position
        elif not (word := _WORD.search(bracketed.lower())) or word[0] not in vocabulary.REMARK_OPENERS:
            yield bracketed, max(position, Position.IN_BRACKETS)


@lru_cache(maxsize=1 << 17)
def _is_organisation(segment: Segment) -> bool:
    text, _ = segment
    return bool(_ORGANISATION.match(text)) and all(name.kind in ("", UNREAD) for name in best_cut(text))


def _without_organisations(segments: list[Segment]) -> list[Segment]:
    """`ООО Ромашка` between commas is a remark, provided that the street is named elsewhere."""
    kept = [segment for segment in segments if not _is_organisation(segment)]
    return kept if any(name.kind == "street" for text, _ in kept for name in best_cut(text)) else segments
