"""Finding the house number among an address's other numbers: ул. 8 Марта, мкр. 12, 5-я Рабочая, кв. 7."""

import re
from functools import lru_cache
from typing import NamedTuple

from etazh.address.house_number import MARKER, REMARK_OPENER, House, misspelt_role, take_house
from etazh.address.remarks import (
    DISTANCE,
    ROAD_TYPE,
    STREET_TYPE,
    TELLING_WORDS,
    after_house,
    before_house,
    follows_a_remark,
    without_house,
)
from etazh.address.spelling import ORDINAL_ENDING, fold, is_adjective
from etazh.address.vocabulary import (
    ANNEXES,
    DATE_WORDS,
    HOUSE_MARKERS,
    NUMBER_SIGNS,
    PREPOSITIONS,
    REMARK_OPENERS,
    TYPE_WORDS,
    TYPES,
    any_of,
)
from etazh.address.where import AFTER_HOUSE, BY_KORPUS

MAX_LENGTH = 1000  # of an address
CONTEXT = 40  # how many characters before a number may bear on it
A_NAME, A_STREET = "~", "^"  # one of these stands in a tail for the names that came before it
_NUMBER = re.compile(r"(?<![0-9])[0-9]+")
_WORD = r"[а-я]+(?:[-/][а-я]+)*"
_WORD_START = r"(?<![а-я])(?<![а-я][/-])"
_MARKERS_BEFORE = re.compile(rf"{_WORD_START}(?:{MARKER}[\s.:№-]*)+$")
_HOUSE_WORD = any_of(word for word, role in HOUSE_MARKERS.items() if role in ("number", "holding"))
_MARKED_HOUSE = re.compile(rf"{_WORD_START}(?!{any_of(NUMBER_SIGNS)}){_HOUSE_WORD}[\s.:№]*(?=[0-9])")
_SETTLEMENT_BEFORE = re.compile(r"[~^а-я] (?:с|ст)\.?\s+$")  # `Белое с 2` is house 2, not строение 2
_WORD_BEFORE = re.compile(rf"(^|[,;(]|[^,;(\s])\s*?(?<![а-я])({_WORD})[\s.№]*$")
_OPENS_SEGMENT = re.compile(r"(?:^|[,;(\n])[\s№]*$")
_ORDINAL = re.compile(rf" ?-? ?{ORDINAL_ENDING}(?![а-я])|-[еихм]\s+(?!{MARKER}(?![а-я])|{REMARK_OPENER})[а-я]{{3}}")
_WORD_AFTER = re.compile(rf"(?:-[0-9]+(?:-?{ORDINAL_ENDING})?|-?[а-я])??[ -]*(?<![а-я])(?=[а-я][-/]?[а-я])({_WORD})")
_ANOTHER_NUMBER = re.compile(rf"(?:(?!(?<![а-я]){REMARK_OPENER}(?!-л))[^()])*?(?<![0-9/-])[0-9]")
_GLUED_PART = re.compile(rf"[а-я]?{MARKER}|к[^м](?:-[^л])?|с[^тлп](?:/.)?")  # 5Ак2, 5 кА, 5 сБ/Н
_TRAILING_WORD = re.compile(rf"(?<![а-я])({_WORD})[^а-я]*$")
_GARDEN_TYPE = any_of(" ".join(form) for form, (_, name) in TYPES.items() if name in ("снт", "гск"))
_GARDEN_NAME = re.compile(rf"(?<![а-я]){_GARDEN_TYPE}(?![а-я])[^,;0-9]*[а-я][^,;0-9а-я]*$")
_NAMED_STREET = re.compile(rf"\^|[~а-я] {ROAD_TYPE.pattern}|{ROAD_TYPE.pattern}[ .]+[^,]*[а-я]{{3}}")
_NOT_NAMES = frozenset({*HOUSE_MARKERS, *REMARK_OPENERS, *ANNEXES, *PREPOSITIONS, "бис"})


class Cut(NamedTuple):
    where: str
    house: House | None
    unused: str


def split_head(head: str) -> tuple[str, str]:
    """Split the text before an address's first digit into its names, and the context to put before the digit.

    `Тула, ул. Мира, д. ` gives `Тула, ул. Мира` and `^, д. `. Thousands of rows share each half, so `cut_tail` runs
    once for each house number, not once for each row.
    """
    head = _fold_and_escape(head).replace(A_NAME, " ").replace(A_STREET, " ")
    last_two_segments = head[head.rfind(",", 0, max(head.rfind(","), 0)) + 1 :]  # which many towns share
    stand_in, length = _context(last_two_segments) or _context(head) or ("", len(head))
    return head[: len(head) - length], stand_in + head[len(head) - length :]


@lru_cache(maxsize=1 << 16)
def _context(ending: str) -> tuple[str, int] | None:
    """What stands for the last name of a digit-free text, and how many characters after it bear on the next number."""
    lower, end = ending.lower(), len(ending)
    if len(lower) != end or _GARDEN_NAME.search(lower):
        return None
    while found := _TRAILING_WORD.search(lower, max(0, len(ending) - 2 * CONTEXT), end):
        if found[1] not in TELLING_WORDS:
            name = lower[: found.end(1)].rpartition(",")[2]
            if lower[found.end(1) : found.end(1) + 1].isalpha():
                return None
            is_street = name.endswith(("ая", "яя")) or ROAD_TYPE.search(name)
            return A_STREET if is_street else A_NAME, len(ending) - found.end(1)
        end = found.start()
    return None


def _fold_and_escape(text: str) -> str:
    return fold(text).replace(AFTER_HOUSE, ",").replace(BY_KORPUS, "№")


def cut_tail(tail: str) -> Cut:
    """Cut the house number out. What names a place after it goes behind AFTER_HOUSE in `where`."""
    tail = _fold_and_escape(tail)
    lower = tail.lower()
    if len(lower) != len(tail):
        tail = lower
    start = _find_house(lower)
    house, rest = take_house(tail[start:]) if start is not None else (None, "")
    if house is None:
        around = without_house(tail)
        return Cut(around.names.lstrip(A_NAME + A_STREET), None, around.remarks)
    before, after = before_house(tail[:start]), after_house(rest, house)
    if before.doubted and before.doubted.lower() != house.number + house.letter:  # or the number is given twice
        house = house.with_doubt(before.doubted, before.doubt)
    if after.doubted:
        house = house.with_doubt(after.doubted, after.doubt)
    where = before.names.lstrip(A_NAME + A_STREET)
    if not house.number and len(house.korpus) >= 3:  # Зеленоград, корп. 815
        where += BY_KORPUS
    if after.names:
        where += AFTER_HOUSE + after.names
    return Cut(where, house, ", ".join(filter(None, (before.remarks, after.remarks))))


def _find_house(text: str) -> int | None:
    """Where the house number begins, with its marker: at the first number that is nothing else."""
    marked_house = next(
        (found for found in _MARKED_HOUSE.finditer(text) if not _Number(text, found.end()).is_marked_ordinal()), None
    )
    for found in _NUMBER.finditer(text):
        number = _Number(text, found.start())
        if number.is_in_a_remark():
            continue
        marker = number.marker()
        if marked_house and number.start < marked_house.end():
            if number.is_part_before(marked_house.start(), marker):
                return number.start - len(marker)
            if not number.ends_address_before(marked_house.start()):
                continue
        if not number.is_in_a_name(marker):
            return number.start - len(marker)
    return None


class _Number:
    """A number in a lower-case address, and the questions that tell what it is."""

    def __init__(self, text: str, start: int) -> None:
        digits = _NUMBER.match(text, start)
        self.text, self.start, self.end = text, start, digits.end() if digits else start
        self.before = text[max(0, start - CONTEXT) : start]

    def marker(self) -> str:
        """The `д. `, `корп. ` or `№` before it."""
        found = None if _SETTLEMENT_BEFORE.search(self.before) else _MARKERS_BEFORE.search(self.before)
        return found[0] if found else ""

    def is_in_a_remark(self) -> bool:
        """`(вход 2)`, `кв. 7`, `в 50 м от дома`."""
        in_brackets = self.text.count("(", 0, self.start) > self.text.count(")", 0, self.start)
        return in_brackets or follows_a_remark(self.before) or bool(DISTANCE.match(self.text, self.start))

    def is_part_before(self, house: int, marker: str) -> bool:
        """`корп. 3, д. 17`: only a part or a plot may come just before a marked house."""
        return marker.startswith(("к", "стр", "уч")) and not re.search("[а-я]", self.text[self.end + 1 : house])

    def ends_address_before(self, house: int) -> bool:
        """Whether the marked house belongs to a second address or a remark: `Мира, 5; Ленина, д. 7`."""
        between = self.text[self.end : house]
        alone = self._opens_segment() and STREET_TYPE.search(between) and re.match(r"[^,]{0,9},", between)
        return bool(alone or re.search(r"[\n;]", between)) or between.count("(") > between.count(")")

    def is_in_a_name(self, marker: str) -> bool:
        """The first rule that applies decides. A bare № marks nothing: `мкр. № 2` is a name."""
        if marker and marker.strip(" .") not in NUMBER_SIGNS:
            return self.is_marked_ordinal()
        if _ORDINAL.match(self.text, self.end):  # 5-я Рабочая
            return True
        word = self._next_word()
        if word in DATE_WORDS:  # 8 Марта
            return True
        if word and word not in _NOT_NAMES and not _GLUED_PART.fullmatch(word) and not misspelt_role(word):
            return self._opens_name(word)
        if word.startswith(("эт", "под")) and word in REMARK_OPENERS and self._opens_segment():
            return self._counts_floors()
        return self._ends_name()

    def is_marked_ordinal(self) -> bool:
        """In `д. 2-я Ольховка, 5`, the д. is a деревня."""
        named = _ORDINAL.match(self.text, self.end) and re.match(r"\S*\s+[а-я]{3}", self.text[self.end :])
        return bool(named) and self._another_follows()

    def _opens_name(self, word: str) -> bool:
        """`Тула, 5 Рабочая`, `ул. 5 Рабочая` and `Тула 5 Рабочая 2`, but not `Мира 5 Тула` or `ул. Мира, 5 Тула`."""
        kind, _, opens = self._type_before()
        if opens:
            return True
        if self._opens_segment():
            like_a_street = word.endswith(("ая", "яя")) or STREET_TYPE.search(self.text[self.end :].partition(",")[0])
            return bool(word in TYPE_WORDS or (like_a_street and is_adjective(word))) or not self._follows_street()
        return self._another_follows() and (bool(kind) or word in TYPE_WORDS or is_adjective(word))

    def _counts_floors(self) -> bool:
        """`2 этаж`, but not the house of `2 этаж 3`."""
        after = _WORD_AFTER.match(self.text, self.end)
        return not (after and re.match(r"[\s.]*[0-9]", self.text[after.end() :]))

    def _ends_name(self) -> bool:
        """`мкр. 12`, `Березка-2, 15`, `СНТ Березка 2, 15` and `Северный мкр. 2, 15`, but not `Набережная 12`."""
        kind, word, opens = self._type_before()
        if opens:
            return self._another_follows() or word not in ("набережная", "наб")
        hyphenated = self.before.endswith("-") and self.before[-2:-1].strip() != ""
        of_an_area = kind == "area" and not re.match(r"\W*[а-я]", self.text[self.end :])
        of_a_garden = _GARDEN_NAME.search(self.before) and not STREET_TYPE.search(self.before.rpartition(",")[2][4:])
        ends_garden = of_a_garden and re.match(r"\W*,\s*[0-9]|\W+(?:уч|ул|линия|аллея)", self.text[self.end :])
        return self._another_follows() and bool(hyphenated or of_an_area or ends_garden)

    def _next_word(self) -> str:
        after = _WORD_AFTER.match(self.text, self.end)
        if not after or after[1].startswith("лит"):
            return ""
        glued = after.start(1) == self.end and len(after[1]) <= 3  # part of the number: 1АА, 5бис
        return "" if glued and after[1] not in TYPE_WORDS and after[1] not in DATE_WORDS else after[1]

    def _type_before(self) -> tuple[str, str, bool]:
        """The kind and the spelling of a type just before it, and whether that type has no name yet."""
        found = _WORD_BEFORE.search(self.text, self.start - len(self.before), self.start)
        if not found or found[2] == "ш" or found[2] not in TYPE_WORDS:
            return "", "", False
        return TYPE_WORDS[found[2]][0], found[2], found[1] in ("", ",", ";", "(")

    def _follows_street(self) -> bool:
        return bool(_NAMED_STREET.search(self.text, 0, self.start))

    def _opens_segment(self) -> bool:
        return bool(_OPENS_SEGMENT.search(self.before))

    def _another_follows(self) -> bool:
        return bool(_ANOTHER_NUMBER.match(self.text, self.end))
