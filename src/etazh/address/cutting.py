"""Finding the house number among an address's other numbers: ул. 8 Марта, мкр. 12, 5-я Рабочая, кв. 7."""

import re
from functools import lru_cache
from typing import NamedTuple

from etazh.address.house_number import INSIDE, MARKER, House, markers, take_house
from etazh.address.remarks import (
    DISTANCE,
    TELLING_WORDS,
    TYPED,
    after_house,
    before_house,
    follows_a_remark,
    without_house,
)
from etazh.address.spelling import ORDINAL_ENDING, fold, is_adjective
from etazh.address.vocabulary import ANNEXES, DATE_WORDS, HOUSE_MARKERS, INTERIOR, TYPE_WORDS
from etazh.address.where import AFTER_HOUSE, BY_KORPUS

MAX_LENGTH = 1000
# At the very start, also a mistyped postcode or the number of an item in a list.
POSTCODE = r"(^|[^0-9])[0-9]{6}($|[^0-9])|^\s*(?:[0-9]{5,7}[\s,]|[0-9]{3} [0-9]{3},|[0-9]{1,4}[.)]\s)"
HEAD = r"^[^0-9]*"
A_NAME = "~"  # stands in a tail for the name that came before it
_NUMBER = re.compile(r"(?<![0-9])[0-9]+")
_WORD = r"[а-я]+(?:[-/][а-я]+)*"
_MARKED = re.compile(rf"(?<![а-я])(?<![а-я][/-])(?:{MARKER}[\s.:№-]*)+$")
_SURE = re.compile(rf"(?<![а-я])(?<![а-я][/-])(?!№|n){markers('number', 'holding')}[\s.:№]*(?=[0-9])")
_SETTLEMENT_BEFORE = re.compile(r"[~а-я] (?:с|ст)\.?\s+$")  # `Белое с 2` is house 2, not строение 2
_WORD_BEFORE = re.compile(rf"(^|[,;(]|[^,;(\s])\s*?(?<![а-я])({_WORD})[\s.№]*$")
_OPENS = re.compile(r"(?:^|[,;(\n])[\s№]*$")
_ORDINAL = re.compile(rf" ?-? ?{ORDINAL_ENDING}(?![а-я])|-[еихм]\s+(?!{MARKER}(?![а-я])|{INSIDE})[а-я]{{3}}")
_WORD_AFTER = re.compile(rf"(?:-[0-9]+(?:-?{ORDINAL_ENDING})?|-?[а-я])??[\s-]*(?<![а-я])(?=[а-я][-/]?[а-я])({_WORD})")
_ANOTHER = re.compile(rf"(?:(?!(?<![а-я]){INSIDE})[^()])*?(?<![0-9/-])[0-9]")
_TRAILING_WORD = re.compile(rf"(?<![а-я])({_WORD})[^а-я]*$")


class Cut(NamedTuple):
    where: str
    house: House | None
    unused: str


@lru_cache(maxsize=1 << 16)
def _context(ending: str) -> int:
    """How many characters at the end of a digit-free text bear on the number that follows."""
    lower, end = ending.lower(), len(ending)
    while found := _TRAILING_WORD.search(lower, 0, end):
        if found[1] not in TELLING_WORDS:
            return len(ending) - found.end(1)
        end = found.start()
    return len(ending)


def _unmarked(text: str) -> str:
    return fold(text).replace(AFTER_HOUSE, ",").replace(BY_KORPUS, "№")


def split_head(head: str) -> tuple[str, str]:
    """Split the text before an address's first digit into its names, and the context to put before the digit.

    Thousands of rows share each half, so `cut_tail` runs once for each house number, not once for each row.
    """
    head = _unmarked(head).replace(A_NAME, " ")
    split = len(head) - _context(head[-32:]) if len(head.lower()) == len(head) else 0
    if split and head[split - 1].isalpha() and not head[split : split + 1].isalpha():
        return head[:split], A_NAME + head[split:]
    return "", head


def cut_tail(tail: str) -> Cut:
    """Cut the house number out. What names a place after it goes behind AFTER_HOUSE in `where`."""
    tail = _unmarked(tail)
    lower = tail.lower()
    if len(lower) != len(tail):
        tail = lower
    start = _house_start(lower)
    house, length = take_house(lower[start:]) if start is not None else (None, 0)
    if start is None or house is None:
        before, unused = without_house(tail)
        return Cut(before.removeprefix(A_NAME), None, unused)
    before, early_doubt = before_house(tail[:start])
    places, unused, late_doubt = after_house(tail[start + length :], opens=not before)
    before = before.removeprefix(A_NAME)
    if early_doubt == house.number + house.letter:  # the number is given twice
        early_doubt = ""
    if early_doubt or late_doubt:
        house = house.doubted_for(f"{early_doubt} {late_doubt}")
    if not house.number and len(house.korpus) >= 3:
        before += BY_KORPUS
    return Cut(f"{before}{AFTER_HOUSE}{places}" if places else before, house, unused)


def _house_start(text: str) -> int | None:
    """Where the house number begins, with its marker."""
    sure = next((found for found in _SURE.finditer(text) if not _in_a_name(text, found.end(), True)), None)
    for found in _NUMBER.finditer(text):
        before = text[max(0, found.start() - 40) : found.start()]
        if text.count("(", 0, found.start()) > text.count(")", 0, found.start()) or follows_a_remark(before):
            continue
        if DISTANCE.match(text, found.start()):
            continue
        marked = None if _SETTLEMENT_BEFORE.search(before) else _MARKED.search(before)
        if sure and found.start() < sure.end():
            # Only a корпус or a plot may come before a marked house; other numbers belong to names.
            if (
                marked
                and re.match(r"к|стр|уч", marked[0])
                and not re.search("[а-я]", text[found.end() + 1 : sure.start()])
            ):
                return found.start() - len(marked[0])
            if not _complete_before(text, found, sure):
                continue
        if marked and marked[0].strip() in ("№", "n") and _in_a_name(text, found.start(), False):
            continue
        if not _in_a_name(text, found.start(), bool(marked)):
            return found.start() - (len(marked[0]) if marked else 0)
    return None


def _complete_before(text: str, number: re.Match[str], sure: re.Match[str]) -> bool:
    """Whether the marked house belongs to a second address or a remark: `Мира, 5; Ленина, д. 7`."""
    between = text[number.end() : sure.start()]
    alone = _OPENS.search(text, 0, number.start()) and TYPED.search(between) and re.match(r"[^,]{0,9},", between)
    return bool(alone or re.search(r"[\n;]", between)) or between.count("(") > between.count(")")


def _in_a_name(text: str, start: int, marked: bool) -> bool:
    digits = _NUMBER.match(text, start)
    end = digits.end() if digits else start
    if _ORDINAL.match(text, end):
        return not marked or bool(re.match(r"\S*\s+[а-я]{3}", text[end:]) and _ANOTHER.match(text, end))
    if marked:
        return False
    after = _WORD_AFTER.match(text, end)
    word = after[1] if after and not after[1].startswith("лит") else ""
    if after and after.start(1) == end and len(word) <= 3 and word not in TYPE_WORDS and word not in DATE_WORDS:
        word = ""  # part of the number: 1АА, 5бис
    if word in DATE_WORDS:
        return True
    before = _WORD_BEFORE.search(text, max(0, start - 40), start)
    kind = TYPE_WORDS.get(before[2], ("", ""))[0] if before and before[2] != "ш" else ""
    # `мкр. 12` names the microdistrict; in `Северный мкр. 12` the name has come already.
    nameless_type = bool(kind and before and before[1] in ("", ",", ";", "("))
    another = bool(_ANOTHER.match(text, end))
    if (
        word
        and word not in HOUSE_MARKERS
        and word not in INTERIOR
        and word not in ANNEXES
        and word != "бис"
        and not re.fullmatch(rf"[а-я]?{MARKER}|к[^м](-.)?|с[^тлп](/.)?", word)
    ):
        opens = nameless_type or bool(_OPENS.search(text, 0, start))
        return opens or (another and (bool(kind) or word in TYPE_WORDS or is_adjective(word)))
    if word in INTERIOR and _OPENS.search(text, 0, start) and word.startswith(("эт", "под")):
        return not re.match(r"[\s.]*[0-9]", text[after.end() :] if after else "")
    if nameless_type:
        return another or (kind == "area" or (before is not None and before[2] not in ("набережная", "наб")))
    hyphenated = text[start - 1 : start] == "-" and text[start - 2 : start - 1].strip() != ""
    return another and (hyphenated or (kind == "area" and not re.match(r"\W*[а-я]", text[end:])))
