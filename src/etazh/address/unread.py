"""Accounting for every number and lone letter beside a house. One with no known role may mean another building."""

import re

from etazh.address.house_number import MARKER, PART_MARKER, PART_ROLES, REMARK_OPENER
from etazh.address.spelling import ORDINAL_ENDING
from etazh.address.vocabulary import (
    DATE_WORDS,
    FLATS,
    HOUSE_MARKERS,
    NUMBER_SIGNS,
    ORGANISATIONS,
    PHONES,
    PREMISES,
    REMARK_OPENERS,
    ROOMS,
    TYPE_TOKENS,
    TYPES,
    any_of,
    type_pattern,
)

_ROMAN = r"(?-i:[IVX]{1,6})"
_SIGN = rf"[\s.:-]*(?:{any_of(NUMBER_SIGNS)}[\s.]*)?"
_LABEL = (
    rf"(?:(?:[а-яa-z]-?)?[0-9]+(?:[./-][0-9]+|[/-]?[а-яa-z][0-9]*(?![а-яa-z]))*(?: [а-я](?=\s*(?:[,;)]|$)))?"
    rf"|(?:{_ROMAN}|[а-я])(?![\w.]))"
)
_INSIDE = any_of(FLATS | PREMISES | ROOMS) + "(?![а-я])"
_BEFORE_LIST = r"(?:[\s.:№-]|с\s(?=[0-9н])|номер[а-я]*|на поэтажном плане|n(?=[o\s.]*[0-9])o?)*"
_IN_LIST = r"\s*(?:[,-]|и|по|(?=№))\s*(?:с\s)?№*\s*"
_COUNT = rf"-?[0-9]+(?:-?(?:{ORDINAL_ENDING}|ом|м))?\s*"
_ROAD = type_pattern("street")
_PART_OF_ADDRESS = rf"(?<![а-я]){MARKER}(?<!№)[\s.]*[0-9]|{_ROAD}"
_NO_VALUE = r"нет|б/н|отсутств[а-я]*|жилой дом|мкд|(?<=стр. )(?=(?!лит)[а-я]{7})"  # registers describe a house in стр.
_NUMBERED_AREA = any_of(form[0] for form, (_, name) in TYPES.items() if name in ("микрорайон", "квартал"))
FLAT = rf"(?i)\b{any_of(FLATS)}{_SIGN}([0-9]+(?:/[0-9]+|-?[а-я]\b)?)"

# What a number or a lone letter may be. At each place in the text, the first role that fits is taken.
_ROLES = {
    "тел. (831) 123-45-67": rf"(?:{any_of(PHONES)}|т(?=\.))[\s.:+(]*[0-9](?:[0-9]|[\s()-]+[0-9]{{2}})*",
    "+7 910 123-45-67": r"(?:\+7|8)[\s(-]*[0-9]{3}(?:[\s)-]*[0-9]){7}(?![0-9])",
    "(4872) 12-34-56": r"(?:\([0-9]{3,5}\)\s*|[0-9]{3}[\s-])?[0-9]{2,3}-[0-9]{2}-[0-9]{2}(?![0-9])|9[0-9]{9}(?![0-9])",
    "52:18:0060012:34": r"[0-9]{2}:[0-9]{2}:[0-9,]*:[0-9]+",
    "2 этаж": rf"{_COUNT}{_INSIDE}(?![\s.№]*+(?!{_COUNT}{_INSIDE}(?![\s.№]*[0-9]))[0-9])",
    "пом. 1, 2 и 5": rf"{any_of(ROOMS)}(?![а-я]){_BEFORE_LIST}{_LABEL}(?:{_IN_LIST}(?=[0-9]|[а-я]-?[0-9]){_LABEL})*",
    "кв. 7": rf"(?:{_INSIDE}|(?:участок|уч)(?![а-я])){_SIGN}{_LABEL}",
    "магазин 24 часа": rf"{any_of(ORGANISATIONS)}(?![а-я])(?:(?!{_PART_OF_ADDRESS})[^,;()\n])*",
    "50 м от метро": r"[0-9]+\s*(?:м|метр[а-я]*|мин[а-я]*)\.?\s+(?:от|до)(?![а-я])",
    "9-этажный": r"(?:стр[\s.]*)?[0-9]+[\s-]*(?:этажн|секцион|подъездн|квартирн|комнатн)[а-я]+",
    "8 Марта": rf"(?:[0-9]+(?:-?{ORDINAL_ENDING})?|{_ROMAN})[\s-]*{any_of(DATE_WORDS)}(?![а-я])",
    "3-я Дачная": rf"[0-9]+-?{ORDINAL_ENDING}\s+(?:{_ROAD}|[а-я]{{3,}}(?:ая|яя)(?![а-я])|[а-я]+\s+{_ROAD})",
    "ул. 3-я": rf"(?={_ROAD})[а-я-]+[\s.]+(?:[а-я]+\s+)?[0-9]+-{ORDINAL_ENDING}(?![а-я])",
    "мкр. 12": rf"(?:^|(?<=[,;(]))\s*{_NUMBERED_AREA}{_SIGN}[0-9]+[а-я]?(?![а-я])|{_COUNT}{_NUMBERED_AREA}(?![а-я])",
    "корп. нет": rf"{PART_MARKER}(?![а-я])[\s./-]*(?:стр[\s.-]*)?(?:{_NO_VALUE}|(?=[,;)]|$|{REMARK_OPENER}))"
    r"(?<!\s[а-я])(?<!\s[а-я]\s)",
    "г. Тула": r"[гдспхмш](?:\.\s*|\s+)(?=[а-я]{2})|(?<=[а-я]{2}\s)[гдспхш]\.?(?=\s*(?:,|$))",
    "с торца": r"(?-i:[авиокус])\s+(?=[а-я]{2}|г\.)",
    "И.И. Иванов": r"[а-я]\.\s*[а-я]\.|(?<![0-9])[а-я]\.\s*(?=[а-я]{3})",
}
_KNOWN = re.compile("(?<![^\\W_])(?:" + "|".join(_ROLES.values()) + ")", re.IGNORECASE)
_TOKEN = re.compile(r"[^\W\d_]+(?:[-/][^\W\d_]+)*|\d+")
_SEGMENT_END = re.compile(r"[,;\n]|$")


def find_unread(text: str) -> tuple[int, int] | None:
    """The span of the segments that hold a number or a lone letter with no role: `копр. 2` in `, копр. 2, кв. 5`."""
    text = text.lower() if text.isupper() and len(text.split()) > 1 else text
    left = _KNOWN.sub(lambda found: " " * len(found[0]), text)
    unread = [token for token in _TOKEN.finditer(left) if _needs_a_role(token[0])]
    if not unread:
        return None
    start = max(text.rfind(sign, 0, unread[0].start()) for sign in ",;\n") + 1
    end = _SEGMENT_END.search(text, unread[-1].end())
    return start, end.start() if end else len(text)


def _needs_a_role(token: str) -> bool:
    """Numbers of any script (`7`, `²`, `IV`), lone letters (`Б`, `А/Б`), and a `корпус` whose value was not read."""
    lower = token.lower()
    if len(lower) > 1 and (lower in TYPE_TOKENS or lower in REMARK_OPENERS or lower == "б/н"):
        return False
    return (
        any(map(str.isnumeric, token))
        or all(len(part) == 1 for part in re.split("[-/]", token))
        or bool(re.fullmatch(_ROMAN, token))
        or HOUSE_MARKERS.get(lower) in PART_ROLES
    )
