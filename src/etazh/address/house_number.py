"""House numbers: `д. 8, корп. 2, стр. 4`, `8к2с4` and `8 к2 ст4` are the same house."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from etazh.address.spelling import ORDINAL_ENDING, fold, roman_value
from etazh.address.vocabulary import HOUSE_MARKERS, INTERIOR, ORDINALS
from etazh.messages import Message


def any_of(words: Iterable[str]) -> str:
    return "(?:" + "|".join(map(re.escape, sorted(words, key=lambda word: (-len(word), word)))) + ")"


def markers(*roles: str) -> str:
    return any_of(form for form, role in HOUSE_MARKERS.items() if role in roles)


MARKER, INSIDE = any_of(HOUSE_MARKERS), rf"{any_of(INTERIOR)}(?![а-я])"
_PART = markers("korpus", "stroenie", "structure", "litera")
# A letter of the number, as opposed to the к of `к2` or the л of `л.А`.
_LETTER = (
    rf"(?![кс][.\s№]*\d|[клс]\.\s*[а-я](?![а-я])|[клс]\s+[а-я](?![а-я.]))[а-яa-z]"
    rf"(?:(?![а-яa-z])|(?={_PART}\.?\s*\d|лит))"
)
# After a space, it must not begin something else: `5 г. Тула`, `5 р-н Бежецкий`, `5 к. лит. А`.
_OTHER_WORD = (
    rf"[гдспвухм][.\s]+(?!{MARKER}(?![а-я])|{INSIDE}|лит|к[а-я]\b|ул\b)[а-я]{{2}}|[а-я][-/][а-я]|[кс]\.\s*[^\s,]"
)
_SUFFIX = rf"(?:(?:[-/]?|\s*[-/]?\s*(?!{_OTHER_WORD}))[\"«'“]?({_LETTER})[\"»'”]?)?"
_NUMBER = re.compile(rf"([0-9]{{1,5}})(?![0-9])(?:[.,]0(?!\d))?{_SUFFIX}")
_SECOND = re.compile(
    rf"(?!(?:,|\s+-\s*)[0-9]+-?[а-я]{{0,2}}\s*{INSIDE}(?![.\s№]*\d))"  # not `5 - 2 подъезд`
    rf"(?:\s*([/_-])\s*|,|[\s,]+(дробь)\s+)([0-9]{{1,4}})(?![0-9]){_SUFFIX}"
)
_LETTERS = re.compile(r"[\"«'“]?(б/н|[а-яa-z](?:[0-9]{1,2})?)(?![а-яa-z0-9]|/[а-я]{1,2}\b)[\"»'”]?")
_LITERA = re.compile(r"[\"«'“]?([а-яa-z]{1,2}(?:[0-9]{1,2})?)(?![а-яa-z0-9])[\"»'”]?")
_MORE = re.compile(r"[,;/_-]([0-9]{1,3}[а-я]?|(?<=-)[а-я]|[а-я][0-9]?(?=\s*(?:[,;()]|$)))(?![а-я0-9])")
_MARKED = re.compile(rf"[\s,.(]*({MARKER})(?:[\s.:№\"-]+|(?=[0-9]))")
_GLUED = re.compile(r"[\s,.(]*(?!со\s+[а-я]{4})(?:(лит)(?!ер)|(к(?!в[.\s№]*\d|в\.|м)|с(?![тлп])|л)(?=[а-я](?![а-я])))")
_LONE_LETTER = re.compile(r"\s*(?:,\s*([а-я])\s*(?=,|$)|\(([а-я])\))")
_BARE_NUMBER = re.compile(
    rf"(?:[\s,.:+]+|[\s,]*{_PART}\W+)[0-9]{{1,4}}(?![0-9]|-?[а-я]{{0,2}}\s*(?:{INSIDE}|[а-я]{{3}}))[а-я]?"
    r"|\s*\([0-9]{1,3}[а-я]?\)"
)
_GLUED_REST = re.compile(rf"(?<=[0-9а-я])(?:[/-]?(?!{INSIDE}|{MARKER}(?![а-я])|ул)[а-яa-z]{{1,3}}|[\s-]+бис)(?![а-я])")
_UNREAD = re.compile(rf"[\s,.]*(?!{INSIDE})[^\s,.)].*")
_SPELT_OUT = re.compile(r"[а-я]{4,}|[ivx]{2,}(?![a-z])")
# `2 корпус` and `второе строение`, as opposed to the 2 of `2 корпус 1`.
_VALUE_FIRST = re.compile(
    rf"[\s,(]+(?:([0-9]{{1,2}})(?:-?(?:{ORDINAL_ENDING}|е))?|([а-я]{{4,}}))\s*(корпус|корп|строение|стр)"
    r"(?![а-я]|[\s.№]*(?:[0-9]|[а-я](?![а-я.])))"
)
# A part may come after flats and offices: д. 5, эт. 2, пом. 1-Н, лит. Б.
_UP_TO_LATER_PART = re.compile(
    rf"(?:[\s,]*{INSIDE}(?:(?!(?<![а-я])(?:корп|стр|соор|лит))(?:{INSIDE}|[а-я](?![а-я])|[^а-я;(\n]))*+)"
    r"(?=(?:корп|стр|соор)[а-я]*[.\s]*[0-9]|лит)"
)
NEAR_MARK = "≈"


class House(NamedTuple):
    number: str = ""
    letter: str = ""
    second: str = ""  # what follows the number in 72/32, 21-23 or 7/21А, with its sign: "/32"
    korpus: str = ""
    stroenie: str = ""
    structure: str = ""
    litera: str = ""
    plot: str = ""  # only where there is no house number
    holding: bool = False
    doubt: str = (
        ""  # unread words beside it, such as a number that may be a flat; NEAR_MARK is among them for a landmark
    )

    @property
    def base(self) -> str:
        """The number that every spelling of this house, and its near misses, share."""
        return self.number or self.korpus or self.stroenie or self.structure or self.plot

    @property
    def code(self) -> str:
        """The parts as one text, to store and to join on."""
        return "|".join((*self[:8], "1" * self.holding, self.doubt))

    @staticmethod
    @lru_cache(maxsize=1 << 16)
    def from_code(code: str) -> "House":
        *parts, holding, doubt = code.split("|")
        return House._make((*parts, bool(holding), doubt))

    @property
    def key(self) -> str:
        """Its part of an address's identity."""
        return f"{self}?{self.doubt}" if self.doubt else str(self)

    def doubted_for(self, unread: str) -> "House":
        return self._replace(doubt=" ".join(re.findall(rf"{NEAR_MARK}|\w+", f"{unread.lower()} {self.doubt}")) or "?")

    def without_doubt(self) -> "House":
        return self._replace(doubt="")

    def doubt_note(self) -> Message | None:
        """Why the address may mean another building than the one with this number."""
        if not self.doubt:
            return None
        return Message("address.landmark") if NEAR_MARK in self.doubt else Message("address.unread", text=self.doubt)

    def __str__(self) -> str:
        """The spelling of OpenStreetMap: 48А к2 с1."""
        return _spelt(self)


@lru_cache(maxsize=1 << 16)
def _spelt(house: House) -> str:
    first = "вл" * house.holding + (house.number + house.letter + house.second).upper()
    parts = zip(("к", "с", "соор", "лит", "уч"), house[3:8], strict=True)
    return " ".join([first, *(mark + value.upper() for mark, value in parts if value)]).strip()


@lru_cache(maxsize=1 << 17)
def house_of(text: str, litera: str = "") -> House | None:
    """Read text that is known to be a house number, as on a map, which may keep the литера in a tag of its own."""
    text = fold(text).lower().strip()
    house, end = take_house(text)
    if house and (unread := _UNREAD.match(text, end)):
        house = house.doubted_for(unread[0])
    litera = "".join(re.findall(r"\w", re.sub(r"^лит\w*\W", "", fold(litera).lower())))
    if house and litera and not house.litera:
        return house._replace(litera=litera, letter="" if house.letter == litera else house.letter)
    return house


def take_house(text: str) -> tuple[House | None, int]:
    """Read a house number from the start of lower-case `text`; also return where it ends."""
    parts: dict[str, str] = {}
    end = _take_number(text, 0, parts)
    while (further := _take_part(text, end, parts)) > end:
        end = further
    if not parts.keys() - {"litera"}:
        return None, 0
    if later := _UP_TO_LATER_PART.match(text, end):
        at = later.end()
        while (further := _take_part(text, at, parts)) > at:
            at = further
    if glued := _GLUED_REST.match(text, end):  # 1АА, 5бис and с10Б/Н are not 1, 5 and с10Б
        last = next(filter(parts.get, ("litera", "structure", "stroenie", "korpus", "second")), "letter")
        parts[last], end = parts.get(last, "") + glued[0].lstrip(), glued.end()
    holding = bool(parts.pop("holding", ""))
    if "number" in parts:
        parts.pop("plot", "")
    fields = (parts.get(name, "") for name in House._fields[:8])
    house = House._make((*fields, holding, ""))
    bare = _BARE_NUMBER.match(text, end) or _LONE_LETTER.match(text, end)
    return house.doubted_for(bare[0]) if bare and not (
        house.letter and bare[0].endswith(f" {house.letter}")
    ) else house, end


def _take_number(text: str, start: int, parts: dict[str, str]) -> int:
    if not (found := _NUMBER.match(text, start)):
        return start
    parts.update(number=str(int(found[1])), letter=found[2] or "", second="")
    end = found.end()
    while found := _SECOND.match(text, end):
        parts["second"] += ("/" if found[1] == "/" or found[2] else "-") + str(int(found[3])) + (found[4] or "")
        end = found.end()
    last = "second" if parts["second"] else "letter"
    if not parts[last][-1:].isalpha() and (found := _LONE_LETTER.match(text, end)):
        parts[last], end = parts[last] + (found[1] or found[2]), found.end()
    return end


def _take_part(text: str, start: int, parts: dict[str, str]) -> int:
    """Read one marker and its value. Of doubled markers (`стр. литера А`, `дом № 5`) the last with a role counts."""
    role, end = "", start
    while found := _MARKED.match(text, end) or _GLUED.match(text, end):
        marker = found[found.lastindex or 0]
        if role not in ("", "number") and len(marker) == 1 and not re.match(r"\d", text[found.end() :]):
            break  # the letter is the value: корп. Д, лит. К
        role, end = role if marker == "№" and role else HOUSE_MARKERS[marker], found.end()
    if not role:
        return _take_value_first(text, start, parts)
    if role in ("number", "holding"):
        if "number" in parts or (taken := _take_number(text, end, parts)) == end:
            return start
        parts["holding"] = "yes" if role == "holding" else ""
        return taken
    if re.match(r"[0-9]+-[а-я]{3}", text[end:]):  # стр. 2-этажное
        return start
    if found := _NUMBER.match(text, end):
        value = str(int(found[1])) + (found[2] or "")
    elif found := (_LITERA if role == "litera" else _LETTERS).match(text, end):
        value = found[1]
    elif (found := _SPELT_OUT.match(text, end)) and (number := ORDINALS.get(found[0]) or roman_value(found[0].upper())):
        value = str(number)
    else:
        return start
    end = found.end()
    while found := _MORE.match(text, end):
        value, end = f"{value},{found[1]}", found.end()
    parts.setdefault(role, value)
    return end


def _take_value_first(text: str, start: int, parts: dict[str, str]) -> int:
    found = _VALUE_FIRST.match(text, start) if "number" in parts else None
    if not found or not (number := int(found[1]) if found[1] else ORDINALS.get(found[2])):
        return start
    parts.setdefault(HOUSE_MARKERS[found[3]], str(number))
    return found.end()
