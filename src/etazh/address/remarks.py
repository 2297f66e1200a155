"""What stands around a house number: names to keep, remarks to set aside, and words that put the house in doubt."""

import re
from functools import lru_cache
from typing import NamedTuple

from etazh.address import regions
from etazh.address.house_number import REMARK_OPENER, Doubt, House, markers
from etazh.address.spelling import is_adjective, key_of, tokens_of
from etazh.address.unread import find_unread
from etazh.address.vocabulary import (
    ANNEXES,
    DIRECTIONS,
    HOUSE_MARKERS,
    LANDMARKS,
    NEAR,
    NEAR_PREPOSITIONS,
    REMARK_OPENERS,
    SITE_PLAN,
    TYPE_WORDS,
    any_of,
    type_pattern,
)

# The words that bear on a number after them.
TELLING_WORDS = frozenset(
    " ".join([*TYPE_WORDS, *HOUSE_MARKERS, *REMARK_OPENERS, *NEAR, *NEAR_PREPOSITIONS, *LANDMARKS, *SITE_PLAN]).split()
)
STREET_TYPE = re.compile(type_pattern("street", "area"))
ROAD_TYPE = re.compile(type_pattern("street"))
_ANY_TYPE = type_pattern("street", "area", "settlement")
_TYPE_OPENS = re.compile(rf"(?:^|[,;])\s*{_ANY_TYPE}[\s.]*$", re.IGNORECASE)
_TYPE_CLOSES = re.compile(rf"\s{_ANY_TYPE}[\s.]*$", re.IGNORECASE)
_REMARK = re.compile(
    rf"\([^()]*\)?|(?<![а-я])(?:[0-9]+\W*[а-я]{{0,2}}\s*)?{REMARK_OPENER}(?!-л)[^,;\n]*", re.IGNORECASE
)
_EMPTY_PART = re.compile(r"(?<![а-я])(?:к|кор|корп|корпус|стр|строение|лит)(?![а-я])[\s./-]*", re.IGNORECASE)
# `д. б/н`, but not the type in `Ольховка д,`.
_NO_NUMBER = re.compile(rf"(?<![а-я])(?!(?<=~ )д,){markers('number')}[\s.№]*(?:б/н|-|№|нет)?\s*,?\s*$", re.IGNORECASE)
_BEARING = rf"\s+(?:(?:северо|юго)-)?{any_of(NEAR | DIRECTIONS)}(?![а-я.])"
DISTANCE = re.compile(rf"[0-9]{{1,4}}(?:[.,][0-9]{{1,3}})?\s*(?:метр[а-я]*|м|км)\.?(?:{_BEARING})+")
_NEAR_BEFORE = re.compile(
    rf"(?<![а-я])(?:(?:в\s+)?{DISTANCE.pattern}\s*|{any_of(NEAR)}[\s:,]*|{any_of(NEAR_PREPOSITIONS)}(?:\s+|$))"
    rf"(?:{any_of(LANDMARKS)}[\s.]*)?$",
    re.IGNORECASE,
)
_NEAR_AFTER = re.compile(
    rf"[\s,.(-]*((?:{any_of(NEAR)}(?:\s+с)?|в\s+{DISTANCE.pattern})(?:\s+{any_of(LANDMARKS)})?)[\s.)]*(?:[,;]|$)"
)
_REMARK_BEFORE = re.compile(rf"(?<![а-я]){REMARK_OPENER}[\s.:№]*$")
_SITE_PLAN_NUMBER = re.compile(rf"(?<![а-я]){any_of(SITE_PLAN)}[\s.№-]*[0-9][0-9.]*[а-я]?(?=\s*(?:,|$))", re.IGNORECASE)
_STRAY_NUMBER = re.compile(r",\s*([0-9]{1,3}[а-я]?)$", re.IGNORECASE)
# `(пос. Дачный)`, but not `(с торца)` or a station nearby.
_BRACKETED_PLACE = re.compile(
    rf"\((?!ст[\s.]|станция)({type_pattern('settlement')}(?:\.\s*|(?<=\w\w)\s+)(?-i:[А-Я])[^(),;]+)\)",
    re.IGNORECASE,
)
_ANNEX = re.compile(
    rf"[\s,.(-]*((?!корпус[\W_]*(?:нет|б/н|отсутств|{REMARK_OPENER}|[,;]|$))"  # a field that was left empty
    r"(?:[0-9]+-?[а-я]{0,2}\s+|[а-я]+[ыиоа][йя]\s+|стр[.\s]+)?"
    rf"{any_of(ANNEXES)}(?![а-я]|[\s-]секц)[^,;()\n]*)"
)


class Context(NamedTuple):
    names: str = ""
    remarks: str = ""
    doubted: str = ""  # the words that put the house in doubt
    doubt: Doubt = Doubt.UNREAD


@lru_cache(maxsize=1 << 14)
def follows_a_remark(before: str) -> bool:
    """Whether a number after this lower-case text is a flat's or the like. `ул. Парадная 4` is a house."""
    found = _REMARK_BEFORE.search(before)
    return bool(found and (found[0].startswith("кв") or not _TYPE_OPENS.search(before, 0, found.start())))


def without_house(text: str) -> Context:
    """Part an address that has no house number into its names and a remark."""
    if remark := next((found for found in _REMARK.finditer(text) if not _is_name(found, house_follows=False)), None):
        return Context(text[: remark.start()], text[remark.start() :].strip())
    return Context(_NO_NUMBER.sub("", text))


@lru_cache(maxsize=1 << 14)
def before_house(text: str) -> Context:
    """Sort what comes before the house. In `ул. Мира, оф. 5, напротив д. 3`, only the street is a name."""
    if near := _NEAR_BEFORE.search(text):
        text = text[: near.start()]
    remarks = [found[0] for found in _REMARK.finditer(text) if not _is_name(found, house_follows=True)]
    text = _REMARK.sub(lambda found: "" if found[0] in remarks else found[0], text)
    doubted = [remark for remark in remarks if find_unread(remark)] + _SITE_PLAN_NUMBER.findall(text)
    text = _NO_NUMBER.sub("", _SITE_PLAN_NUMBER.sub("", text)).rstrip(" ,")
    if stray := _STRAY_NUMBER.search(text):  # ул. Мира, 12, дом 3
        text, doubted = text[: stray.start()], [*doubted, stray[1]]
    if near:
        return Context(text, _join(remarks), near[0], Doubt.LANDMARK)
    return Context(text, _join(remarks), _join(doubted))


def _is_name(remark: re.Match[str], *, house_follows: bool) -> bool:
    """Brackets may hold a place, and so may `п. Лесная школа`. `кв. 5` is a квартал if no street has come before it."""
    earlier = remark.string[: remark.start()]
    if remark[0][0] == "(":
        return not re.match(rf"\(\W*(?:[0-9]+\W*[а-я]{{0,2}}\s*)?{REMARK_OPENER}", remark[0].lower())
    if re.match(r"(?i).*кв(?![а-я])", remark[0]):
        return house_follows and not STREET_TYPE.search(earlier.lower())
    if _TYPE_OPENS.search(earlier) or _TYPE_CLOSES.search(remark[0]):
        return True
    word = remark[0].strip().lower()
    return word.isalpha() and (is_adjective(word) or (house_follows and bool(re.search(r"[^\s,;.]\s+$", earlier))))


def after_house(text: str, house: House) -> Context:
    """Sort what follows the house. In `, кв. 7, Тула, 2`, the town is a name, the flat a remark and the 2 a doubt."""
    if not text or not (text := _without_repeat(text, house)).strip(" .,)"):
        return Context()
    annex = _ANNEX.match(text.lower())
    names, remarks = _names_and_remarks(text[annex.end() if annex else 0 :])
    if near := _NEAR_AFTER.match(text.lower()):
        return Context(names, remarks, text[slice(*near.span(1))], Doubt.LANDMARK)
    unread = find_unread(text)
    if annex:
        return Context(names, remarks, text[annex.start(1) : max(annex.end(), unread[1] if unread else 0)])
    if not unread:
        return Context(names, remarks)
    if second := _second_address(text[: unread[1]]):
        return Context(names, remarks, second, Doubt.SECOND_ADDRESS)
    return Context(names, remarks, text[slice(*unread)])


def _without_repeat(text: str, house: House) -> str:
    """Joined columns may say a thing twice: `6В, В` and `40, д. 40`."""
    repeat = re.match(r"(?i)[\s,]+(?:(?:дом|д)[\s.№]*([0-9]+))?([а-я]?)\s*(?=,|$)", text)
    repeats = repeat and repeat[1] in (None, house.number) and repeat[2].lower() == house.letter
    return text[repeat.end() :] if repeat and repeats else text


def _names_and_remarks(text: str) -> tuple[str, str]:
    """A semicolon or a new line ends the address, and all that follows is a remark."""
    first, *more = re.split(r"[\n;]", text, maxsplit=1)
    first = _BRACKETED_PLACE.sub(r",\1,", first)
    first = re.sub(r"\(([^()]+)\)", lambda found: f",{found[1]}," if _is_large_town(found[1]) else found[0], first)
    remarks = [found[0] for found in _REMARK.finditer(first)]
    names: list[str] = []
    for segment in _EMPTY_PART.sub(",", _REMARK.sub(",", first)).split(","):
        segment = segment.strip(" .)")
        numbered = re.search(r"[0-9]", segment) and not STREET_TYPE.search(segment.lower())
        (remarks if numbered or len(segment) < 2 else names).append(segment)
    return ",".join(names), _join([*remarks, *more])


def _is_large_town(text: str) -> bool:
    return key_of(tokens_of(text)) in regions.large_towns()


def _second_address(text: str) -> str:
    """The end of `text` from the segment that names a street, if a number follows the street."""
    street = ROAD_TYPE.search(text.lower())
    if not street or not re.search("[0-9]", text[street.end() :]):
        return ""
    return text[max(text.rfind(sign, 0, street.start()) for sign in ",;\n(") + 1 :].strip(" /)")


def _join(parts: list[str]) -> str:
    return ", ".join(filter(None, (part.strip(" ,.\r\n") for part in parts)))
