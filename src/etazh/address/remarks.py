"""What stands around a house number: remarks to set aside, and words that mean another building than this one."""

import re
from functools import lru_cache

from etazh.address.house_number import INSIDE, NEAR_MARK, any_of, markers
from etazh.address.spelling import is_adjective
from etazh.address.vocabulary import (
    ANNEXES,
    DIRECTIONS,
    HOUSE_MARKERS,
    INTERIOR,
    LANDMARKS,
    NEAR,
    NEAR_PREPOSITIONS,
    TYPE_WORDS,
)


def _types(*kinds: str) -> str:
    return rf"(?<![а-я]){any_of(word for word, (kind, _) in TYPE_WORDS.items() if kind in kinds)}(?![а-я])"


# The words that bear on a number after them.
TELLING_WORDS = frozenset(
    " ".join([*TYPE_WORDS, *HOUSE_MARKERS, *INTERIOR, *NEAR, *NEAR_PREPOSITIONS, *LANDMARKS]).split()
)
TYPED = re.compile(_types("street", "area"))
_ANY_TYPE = _types("street", "area", "settlement")
_TYPE_OPENS, _TYPE_CLOSES = (
    re.compile(pattern, re.IGNORECASE) for pattern in (rf"(?:^|[,;])\s*{_ANY_TYPE}[\s.]*$", rf"\s{_ANY_TYPE}[\s.]*$")
)
_REMARK = re.compile(rf"\([^()]*\)?|(?<![а-я])(?:[0-9]+\W*[а-я]{{0,2}}\s*)?{INSIDE}(?!-л)[^,;\n]*", re.IGNORECASE)
_EMPTY_PART = re.compile(r"(?<![а-я])(?:к|кор|корп|корпус|стр|строение|лит)(?![а-я])[\s.-]*", re.IGNORECASE)
_NO_NUMBER = re.compile(rf"(?<![а-я]){markers('number')}[\s.№]*(?:б/н|-|№|нет)?\s*,?\s*$", re.IGNORECASE)
_BEARING = rf"\s+(?:(?:северо|юго)-)?{any_of(NEAR | DIRECTIONS)}(?![а-я.])"
DISTANCE = re.compile(rf"[0-9]{{1,4}}(?:[.,][0-9]{{1,3}})?\s*(?:метр[а-я]*|м|км)\.?(?:{_BEARING})+")
_NEAR_BEFORE = re.compile(
    rf"(?<![а-я])(?:(?:в\s+)?{DISTANCE.pattern}\s*|{any_of(NEAR)}[\s:,]*|{any_of(NEAR_PREPOSITIONS)}(?:\s+|$))"
    rf"(?:{any_of(LANDMARKS)}[\s.]*)?$",
    re.IGNORECASE,
)
_INSIDE_BEFORE = re.compile(rf"(?<![а-я]){INSIDE}[\s.:№]*$")
_NEAR_AFTER = re.compile(
    rf"[\s,.(-]*(?:{any_of(NEAR)}(?:\s+с)?|в\s+{DISTANCE.pattern})(?:\s+{any_of(LANDMARKS)})?[\s.)]*(?:[,;]|$)"
)
# `(пос. Дачный)`, but not `(с торца)` or a station nearby.
_BRACKETED_PLACE = re.compile(
    rf"\((?!ст[\s.]|станция)({_types('settlement')}(?:\.\s*|(?<=\w\w)\s+)(?-i:[А-Я])[^(),;]+)\)", re.IGNORECASE
)
_HOUSE_LIKE = re.compile(r"[0-9]{1,3}(?![0-9]|-[а-я]|\s*[а-я]{3})")
_ANNEX = re.compile(
    rf"[\s,.(-]*(?!корпус[\W_]*(?:нет|б/н|отсутств|{INSIDE}|[,;]|$))"  # a field that was left empty
    r"(?:[0-9]+-?[а-я]{0,2}\s+|[а-я]+[ыиоа][йя]\s+|стр[.\s]+)?"
    rf"{any_of(ANNEXES)}(?![а-я]|[\s-]секц)[^,;()\n]*"
)


@lru_cache(maxsize=1 << 14)
def follows_a_remark(before: str) -> bool:
    """Whether a number after this lower-case text is a flat's or the like. `ул. Парадная 4` is a house."""
    found = _INSIDE_BEFORE.search(before)
    return bool(found and (found[0].startswith("кв") or not _TYPE_OPENS.search(before, 0, found.start())))


def without_house(text: str) -> tuple[str, str]:
    """Part an address that has no house number into its names and a remark."""
    if remark := next((found for found in _REMARK.finditer(text) if not _is_name(found, house_follows=False)), None):
        return text[: remark.start()], text[remark.start() :].strip()
    return _NO_NUMBER.sub("", text), ""


@lru_cache(maxsize=1 << 14)
def before_house(text: str) -> tuple[str, str]:
    """The names in the text before a house, and what in it puts the house in doubt."""
    if near := _NEAR_BEFORE.search(text):
        text = text[: near.start()]
    text = _REMARK.sub(lambda found: found[0] if _is_name(found, house_follows=True) else "", text)
    text = _NO_NUMBER.sub("", text).rstrip(" ,")
    stray = re.search(r",\s*([0-9]{1,3}[а-я]?)$", text.lower())  # ул. Мира, 12, дом 3
    return text, NEAR_MARK + near[0] if near else stray[1] if stray else ""


def _is_name(remark: re.Match[str], *, house_follows: bool) -> bool:
    """Brackets may hold a place, and so may `п. Лесная школа`. `кв. 5` is a квартал if no street has come before it."""
    earlier = remark.string[: remark.start()]
    if remark[0][0] == "(":
        return True
    if re.match(r"(?i).*кв(?![а-я])", remark[0]):
        return house_follows and not TYPED.search(earlier.lower())
    if _TYPE_OPENS.search(earlier) or _TYPE_CLOSES.search(remark[0]):
        return True
    word = remark[0].strip().lower()
    return word.isalpha() and (is_adjective(word) or (house_follows and bool(re.search(r"[^\s,;.]\s+$", earlier))))


def after_house(text: str, *, opens: bool) -> tuple[str, str, str]:
    """Sort what follows the house into names of places, remarks, and words that put the house in doubt.

    A number that `opens` the address is doubted if another follows the street: `5, ул. Мира, 40`.
    """
    if not text.strip(" .,)"):
        return "", "", ""
    annex, near = _ANNEX.match(text.lower()), _NEAR_AFTER.match(text.lower())
    doubt = NEAR_MARK + near[0] if near else annex[0] if annex else ""
    first, *more = re.split(r"[\n;]", text[annex.end() if annex else 0 :], maxsplit=1)
    first = _BRACKETED_PLACE.sub(r",\1,", first)
    unused = [found[0] for found in _REMARK.finditer(first)]
    places: list[str] = []
    for segment in _EMPTY_PART.sub(",", _REMARK.sub(",", first)).split(","):
        segment = segment.strip(" .)").removeprefix("по ")
        numbered = re.search(r"[0-9]", segment) and not TYPED.search(segment.lower())
        if opens and places and not doubt and _HOUSE_LIKE.match(segment.lower()):
            doubt = segment.lower()
        (unused if numbered or len(segment) < 2 else places).append(segment)
    return ",".join(places), ", ".join(filter(None, (part.strip(" ,.\r\n") for part in [*unused, *more]))), doubt
