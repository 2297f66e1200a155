"""House numbers: `д. 8, корп. 2, стр. 4`, `8к2с4` and `8 к2 ст4` are the same house."""

import re
from enum import StrEnum
from functools import lru_cache
from typing import NamedTuple

from rapidfuzz.distance import OSA

from etazh.address.spelling import ORDINAL_ENDING, fold, roman_value
from etazh.address.vocabulary import HOUSE_MARKERS, NUMBER_SIGNS, ORDINALS, REMARK_OPENERS, TYPE_WORDS, any_of
from etazh.messages import Message

PART_ROLES = ("korpus", "stroenie", "structure", "litera")
MAX_KORPUS_IN_A_ROW = 9  # in `7, 2, 21`, a larger middle number is no корпус
MAX_RANGE = {"korpus": 1, "stroenie": 9}  # `корп. 1-2` and `стр. 1-4` are ranges; in `корп. 2-126` a flat follows


def markers(*roles: str) -> str:
    return any_of(form for form, role in HOUSE_MARKERS.items() if role in roles)


MARKER, REMARK_OPENER = any_of(HOUSE_MARKERS), rf"{any_of(REMARK_OPENERS)}(?![а-я])"
PART_MARKER = markers(*PART_ROLES)
_CLOSING_QUOTE = "(?: ?[\"«»'“”„‘’`<>]{1,2}(?![а-я]{2}))?"
_OPENING_QUOTE = "(?:[\"«»'“”„‘’`<>]{1,2} ?)?"
# A letter of the number, as opposed to the к of `к2` or the л of `л.А`.
_LETTER = (
    rf"(?![кс][.\s№]*\d|[клс]\.\s*[а-я](?![а-я])|[клс]\s+[а-я](?![а-я.])|n[\s.]*\d)[а-яa-z]"
    rf"(?:(?![а-яa-z])|(?={PART_MARKER}\.?\s*\d|лит))"
)
# After a space, it must not begin something else: `5 г. Тула`, `5 в г. Туле`, `5 р-н Бежецкий`, `5 к. лит. А`.
_OTHER_WORD = (
    rf"[гдспвухм][.\s]+(?!{MARKER}(?![а-я])|{REMARK_OPENER}|лит|к[а-я]\b|ул\b)[а-я]{{2}}"
    r"|в\s+г\.\s*[а-я]+[еи]\b|[а-я][-/][а-я]|[кс]\.\s*[^\s,]"
)
_SUFFIX = rf"(?:(?:[-/]?|\s*[-/]?\s*(?!{_OTHER_WORD})){_OPENING_QUOTE}({_LETTER}){_CLOSING_QUOTE})?"
_NUMBER = re.compile(rf"([0-9]{{1,5}})(?![0-9])(?:[.,]0(?!\d))?{_SUFFIX}")
_SECOND = re.compile(
    rf"(?!(?:,|\s+-\s*)[0-9]+-?[а-я]{{0,2}}\s*{REMARK_OPENER}(?![.\s№]*\d))"  # not `5 - 2 подъезд`
    rf"(?:\s*([/_-])\s*|,|[\s,]+(дробь)\s+)([0-9]{{1,4}})(?![0-9]){_SUFFIX}"
)
_KORPUS_AND_FLAT = re.compile(r"\s*([,-])\s*([0-9]+)(?=\s*\1\s*([0-9]{1,4})\s*(?:[,;]|$))")
_LETTERS = re.compile(
    rf"{_OPENING_QUOTE}(б/н|[а-яa-z](?:[0-9]{{1,2}})?)(?![а-яa-z0-9]|/[а-я]{{1,2}}\b){_CLOSING_QUOTE}"
)
_LITERA = re.compile(rf"{_OPENING_QUOTE}([а-яa-z]{{1,2}}(?:[0-9]{{1,2}})?)(?![а-яa-z0-9]){_CLOSING_QUOTE}")
_NEXT_VALUE = re.compile(r"([,;/_-])([0-9]{1,3}[а-я]?|(?<=-)[а-я]|[а-я][0-9]?(?=\s*(?:[,;()]|$)))(?![а-я0-9])")
_MARKED = re.compile(rf"[\s,.(]*({MARKER})(?:[\s.:№\"-]+|(?=[0-9]))")
_GLUED = re.compile(r"[\s,.(]*(?!со\s+[а-я]{4})(?:(лит)(?!ер)|(к(?!в[.\s№]*\d|в\.|м)|с(?![тлп])|л)(?=[а-я](?![а-я])))")
_EITHER_MARKER = re.compile(rf"[\s,.(]*({PART_MARKER})\.?\s*[/(]\s*{PART_MARKER}(?![а-я])[\s.:№)]*")
_UNKNOWN_MARKER = re.compile(r"[\s,.(]*([а-я]{3,})(?![а-я])[\s.:№]*(?=[0-9]|[а-я](?![а-я.]))")
_LONE_LETTER = re.compile(rf"\s*(?:,\s*{_OPENING_QUOTE}([а-я]){_CLOSING_QUOTE}\s*(?=,|$)|\(([а-я])\))")
_GLUED_REST = re.compile(
    rf"(?<=[0-9а-я])(?:[/-]?(?!{REMARK_OPENER}|{MARKER}(?![а-я])|ул)[а-яa-z]{{1,3}}|[\s-]+бис)(?![а-яa-z])"
)
_ADDITION = re.compile(rf"[\s,.]*(?!{REMARK_OPENER})[^\s,.)].*")
_SPELT_OUT = re.compile(r"[а-я]{4,}|[ivx]{2,}(?![a-z])")
# `2 корпус` and `второе строение`, as opposed to the 2 of `2 корпус 1`.
_VALUE_FIRST = re.compile(
    rf"[\s,(]+(?:([0-9]{{1,2}})(?:-?(?:{ORDINAL_ENDING}|е))?|([а-я]{{4,}}))\s*(корпус|корп|строение|стр)"
    r"(?![а-я]|[\s.№]*(?:[0-9]|[а-я](?![а-я.])))"
)
# A part may come after flats and offices: д. 5, эт. 2, пом. 1-Н, лит. Б.
_UP_TO_LATER_PART = re.compile(
    rf"(?:[\s,]*{REMARK_OPENER}(?:(?!(?<![а-я])(?:корп|стр|соор|лит))(?:{REMARK_OPENER}|[а-я](?![а-я])|[^а-я;(\n]))*+)"
    r"(?=(?:корп|стр|соор)[а-я]*[.\s]*[0-9]|лит)"
)


class Doubt(StrEnum):
    """Why an address may mean another building. The value opens `House.doubt`, and the words in question follow."""

    LANDMARK = "≈"  # напротив д. 5
    SECOND_ADDRESS = "&"  # ул. Мира, 5; ул. Труда, 7
    UNREAD = "?"  # д. 5, 2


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
    doubt: str = ""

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
        """Its part of an address's identity. A doubted house shares no key with the plain one."""
        if not self.doubt:
            return str(self)
        return f"{self}?" + " ".join(re.findall(rf"{Doubt.LANDMARK}|\w+", self.doubt.lower()))

    def with_doubt(self, words: str, kind: Doubt = Doubt.UNREAD) -> "House":
        """The words are added to any that are in doubt already, and the more telling kind is kept."""
        words = " ".join(re.sub("[|;]", ",", words).split()).strip(" ,.:")
        if self.doubt:
            kind = min(kind, Doubt(self.doubt[0]), key=list(Doubt).index)
            words = f"{self.doubt[1:]}, {words}"
        return self._replace(doubt=kind + words)

    def without_doubt(self) -> "House":
        return self._replace(doubt="")

    def doubt_note(self) -> Message | None:
        """Why the address may mean another building than the one with this number."""
        kind, words = self.doubt[:1], self.doubt[1:]
        if kind == Doubt.LANDMARK:
            return Message("address.landmark", text=words)
        if kind == Doubt.SECOND_ADDRESS:
            return Message("address.second_address", text=words)
        return Message("address.unread", text=words) if kind else None

    def __str__(self) -> str:
        """The spelling of OpenStreetMap: 48А к2 с1."""
        return _osm_spelling(self)


@lru_cache(maxsize=1 << 16)
def _osm_spelling(house: House) -> str:
    first = "вл" * house.holding + (house.number + house.letter + house.second).upper()
    parts = zip(("к", "с", "соор", "лит", "уч"), house[3:8], strict=True)
    return " ".join([first, *(mark + value.upper() for mark, value in parts if value)]).strip()


@lru_cache(maxsize=1 << 17)
def house_of(text: str, litera: str = "") -> House | None:
    """Read text that is known to be a house number, as on a map, which may keep the литера in a tag of its own."""
    house, rest = take_house(fold(text).lower().strip())
    if house and (addition := _ADDITION.match(rest)):
        house = house.with_doubt(addition[0])
    litera = "".join(re.findall(r"\w", re.sub(r"^лит\w*\W", "", fold(litera).lower())))
    if house and litera and not house.litera:
        return house._replace(litera=litera, letter="" if house.letter == litera else house.letter)
    return house


@lru_cache(maxsize=1 << 16)
def take_house(text: str) -> tuple[House | None, str]:
    """Read a house number from the start of `text`, and return the text that is no part of it."""
    reader = _HouseReader(text.lower())
    end = reader.take_parts(reader.take_number(0))
    if not reader.parts.keys() - {"litera"}:
        return None, text
    rest = text[(end := reader.take_glued_letters(end)) :]
    if later := _UP_TO_LATER_PART.match(reader.text, end):
        rest = text[end : later.end()] + text[reader.take_parts(later.end()) :]
    house = reader.house()
    for start, stop in reader.guesses:
        house = house.with_doubt(text[start:stop])
    return house, rest


class _HouseReader:
    """Each `take_` method reads from a position, and returns where it stopped: the same position if nothing fits."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.parts: dict[str, str] = {}
        self.holding = False
        self.guesses: list[tuple[int, int]] = []  # the spans whose role had to be guessed

    def house(self) -> House:
        parts = self.parts
        if "number" in parts:
            parts.pop("plot", "")
        elif list(parts) == ["stroenie"] and (found := _NUMBER.fullmatch(parts["stroenie"])) and found[2]:
            parts = {"number": found[1], "letter": found[2]}  # `строение 4а` alone is rather the house 4А
            self.guesses.append((0, self.text.index(found[2], self.text.index(found[1])) + 1))
        return House._make((*(parts.get(name, "") for name in House._fields[:8]), self.holding, ""))

    def take_number(self, start: int) -> int:
        """`7`, `7Б`, `72/32`, `21-23`, `6, В`."""
        if not (found := _NUMBER.match(self.text, start)):
            return start
        parts = self.parts
        parts.update(number=str(int(found[1])), letter=found[2] or "", second="")
        if (end := found.end()) == len(self.text):
            return end
        if (further := self._take_unmarked_korpus(end)) > end:
            return further
        while found := _SECOND.match(self.text, end):
            parts["second"] += ("/" if found[1] == "/" or found[2] else "-") + str(int(found[3])) + (found[4] or "")
            end = found.end()
        last = "second" if parts["second"] else "letter"
        if not parts[last][-1:].isalpha() and (found := _LONE_LETTER.match(self.text, end)):
            parts[last], end = parts[last] + (found[1] or found[2]), found.end()
        return end

    def _take_unmarked_korpus(self, start: int) -> int:
        """`7, 2, 21` and `7-2-21` are house, корпус and flat; `1-3-5` and `3, 5, 7` are rather houses in a row."""
        found = _KORPUS_AND_FLAT.match(self.text, start)
        if not found or not 0 < (korpus := int(found[2])) <= MAX_KORPUS_IN_A_ROW:
            return start
        if 0 < korpus - int(self.parts["number"]) == int(found[3]) - korpus <= 2:
            return start
        self.parts["korpus"] = str(korpus)
        self.guesses.append((start, found.end()))
        return found.end()

    def take_parts(self, start: int) -> int:
        while start < len(self.text) and (end := self._take_part(start)) > start:
            start = end
        return start

    def _take_part(self, start: int) -> int:
        """One marker and its value: `корп. 2`, `дом № 5`, `2 корпус`."""
        role, at = self._guess_marker(start)
        guessed = bool(role)
        if not role:
            role, at = self._read_markers(start)
        if not role:
            return self._take_value_first(start)
        if role in ("number", "holding"):
            if "number" in self.parts or (end := self.take_number(at)) == at:
                return start
            self.holding = role == "holding"
            return end
        value, end = self._read_value(role, at)
        if not value:
            return start
        if self.parts.setdefault(role, value) != value or guessed:  # `7 к1 к2`
            self.guesses.append((start, end))
        return end

    def _read_markers(self, start: int) -> tuple[str, int]:
        """Of doubled markers (`стр. литера А`, `корп. № 2`), the last with a role of its own counts."""
        role, end = "", start
        while found := _MARKED.match(self.text, end) or _GLUED.match(self.text, end):
            marker = found[found.lastindex or 0]
            if role not in ("", "number") and len(marker) == 1 and not re.match(r"\d", self.text[found.end() :]):
                break  # the letter is the value: корп. Д, лит. К
            role, end = role if marker in NUMBER_SIGNS and role else HOUSE_MARKERS[marker], found.end()
        return role, end

    def _guess_marker(self, start: int) -> tuple[str, int]:
        """A form's `корп./стр. 2` is taken for the first of the two, and `копр. 2` for a misspelt marker."""
        if found := _EITHER_MARKER.match(self.text, start):
            return HOUSE_MARKERS[found[1]], found.end()
        found = _UNKNOWN_MARKER.match(self.text, start)
        return (misspelt_role(found[1]), found.end()) if found else ("", start)

    def _read_value(self, role: str, start: int) -> tuple[str, int]:
        """`2`, `2А`, `Б`, `второй`, `II`, or a list of them: `1,2`."""
        text = self.text
        if re.match(r"[0-9]+-[а-я]{3}", text[start:]):  # стр. 2-этажное
            return "", start
        if found := _NUMBER.match(text, start):
            values = [str(int(found[1])) + (found[2] or "")]
        elif found := (_LITERA if role == "litera" else _LETTERS).match(text, start):
            values = [found[1]]
        elif (found := _SPELT_OUT.match(text, start)) and (number := _value_of_word(found[0])):
            values = [str(number)]
        else:
            return "", start
        end = found.end()
        while (found := _NEXT_VALUE.match(text, end)) and not _is_flat(role, values[-1], found[1], found[2]):
            values.append(found[2])
            end = found.end()
        return ",".join(values), end

    def _take_value_first(self, start: int) -> int:
        """`2 корпус`, `второе строение`."""
        found = _VALUE_FIRST.match(self.text, start) if "number" in self.parts else None
        if not found or not (number := int(found[1]) if found[1] else ORDINALS.get(found[2])):
            return start
        if self.parts.setdefault(HOUSE_MARKERS[found[3]], str(number)) != str(number):
            self.guesses.append((start, found.end()))
        return found.end()

    def take_glued_letters(self, start: int) -> int:
        """`1АА`, `5бис` and `с10Б/Н` are not 1, 5 and с10Б."""
        if not (found := _GLUED_REST.match(self.text, start)):
            return start
        last = next(filter(self.parts.get, ("litera", "structure", "stroenie", "korpus", "second")), "letter")
        self.parts[last] = self.parts.get(last, "") + found[0].lstrip()
        return found.end()


def _value_of_word(word: str) -> int | None:
    return ORDINALS.get(word) or roman_value(word.upper())


def _is_flat(role: str, value: str, sign: str, following: str) -> bool:
    if sign not in "-," or role not in MAX_RANGE or not (value.isdecimal() and following.isdecimal()):
        return False
    return not 0 < int(following) - int(value) <= MAX_RANGE[role]


@lru_cache(maxsize=1 << 10)
def misspelt_role(word: str) -> str:
    """The role of the marker that is one slip from this unknown word. A short marker may only have letters swapped."""
    if word in HOUSE_MARKERS or word in REMARK_OPENERS or word in TYPE_WORDS:
        return ""
    for marker, role in HOUSE_MARKERS.items():
        close = OSA.distance(word, marker) == 1 and (len(marker) > 3 or sorted(word) == sorted(marker))
        if close and role in PART_ROLES:
            return role
    return ""
