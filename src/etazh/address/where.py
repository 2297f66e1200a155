"""Everything in an address but the house: its readings as a region, places and a street."""

import re
import sys
from collections.abc import Iterator

from etazh.address import regions, vocabulary
from etazh.address.house_number import any_of
from etazh.address.names import best_cut, cuts_of
from etazh.address.reading import BRACKETED, EARLY, LATE, Placed, Reading, reading_of
from etazh.address.spelling import fold

AFTER_HOUSE = "|"
BY_KORPUS = "#"  # the house is numbered within its town, as in Zelenograd, whatever street is named
MAX_SEGMENTS, MAX_READINGS = 16, 12
_SEGMENT = re.compile(r"\(([^()]*)\)?|[^,;()\n\r]+")
_FIRST_WORD = re.compile(r"[а-я]+")
_ORGANISATION = re.compile(rf"(?<![а-я]){any_of(vocabulary.ORGANISATIONS)}(?![а-я])", re.IGNORECASE)


class Where:
    """`best` is the reading that needs no map; `readings` adds the others, for a map to choose from."""

    __slots__ = ("_segments", "best", "text")

    def __init__(self, text: str) -> None:
        self.text = text
        early, _, late = text.partition(AFTER_HOUSE)
        self._segments = [*_segments(early, EARLY), *_segments(late, LATE)][:MAX_SEGMENTS]
        if _ORGANISATION.search(early):
            self._segments = _without_organisations(self._segments)
        self.best = self._reading([(name, at) for text, at in self._segments for name in best_cut(text)], True)

    def _reading(self, names: list[Placed], guess_street: bool) -> Reading:
        reading = reading_of(names, guess_street, corner="/" in self.text)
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
        return any(name.type not in ("снт", "местечко") for name in self.best.places) and bool(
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


def _without_organisations(segments: list[tuple[str, int]]) -> list[tuple[str, int]]:
    """`ООО Ромашка` between commas is a remark, provided that the street is named elsewhere."""
    kept = [
        (text, at)
        for text, at in segments
        if not _ORGANISATION.match(text) or any(name.kind for name in best_cut(text))
    ]
    return kept if any(name.kind == "street" for text, _ in kept for name in best_cut(text)) else segments
