"""Rewriting an address's unusual forms as ordinary ones, before it is read. Few rows have any."""

import re

import polars as pl

from etazh.address import regions
from etazh.address.spelling import fold
from etazh.address.transliteration import to_cyrillic
from etazh.address.vocabulary import LABEL_STEMS, LABEL_WORDS, NEAR, any_of, type_pattern
from etazh.address.where import Where

POSTCODE = "[0-9]{6}"
REPEATED_END = 9  # characters
# At the very start, also a mistyped postcode or the number of an item in a list.
_POSTCODE_OR_ITEM = (
    rf"(^|[^0-9]){POSTCODE}($|[^0-9])|^\s*(?:[0-9]{{5,7}}[\s,]|[0-9]{{3}} [0-9]{{3}},|[0-9]{{1,4}}[.)]\s)"
)
_COUNTRY = "643|россия|рф|российская федерация"
_LEADING_CODE = rf"^((?:[\s,.]|{POSTCODE}|{_COUNTRY})*)([0-9]{{2}})[\s,-]+(?:регион[\s,]+)?"
_LABEL_STEM = any_of(LABEL_STEMS)
_LABEL_WORD = rf"(?:{_LABEL_STEM}[а-я]*|{any_of(LABEL_WORDS)})(?![а-я])[\s.]*"
_METRO = r"(?:^|[\s,;(])(?:ст(?:анция)?\.? ?(?:м|метро|мцк)[. ]|м\. ?(?:проспект|улица|площадь|бульвар|шоссе))"
# Every row that `_rewrite` would change has one of these. Word boundaries would make the search several times slower.
_SIGNS_OF_UNUSUAL = (
    *("[a-z]", r"\s{8}", ":", "адрес", "нахожд", "^(?:[^,]*,){8}"),
    *("гсп", "москва,? [а-я]-[0-9]", _METRO, "дубль", _LEADING_CODE, r"\([0-9]{2}\)"),
)
_UNUSUAL = "(?i)" + "|".join(_SIGNS_OF_UNUSUAL)
_TEXT = pl.col("text").str
_IS_UNUSUAL = _TEXT.contains(_UNUSUAL) | _TEXT.head(-REPEATED_END).str.contains(_TEXT.tail(REPEATED_END), literal=True)

_BY_ADDRESS = re.compile(r"^.*(?<![а-я])по адресу[\s:]*", re.IGNORECASE | re.DOTALL)
_LABEL_WITH_COLON = re.compile(
    rf"(^|[,;])[^,;:0-9]*?(?<![а-я]){_LABEL_STEM}[^,;:]{{0,40}}:(?!\s*[0-9]{{1,4}}\s*(?:,|$))", re.IGNORECASE
)
_BARE_LABEL = re.compile(rf"(^|[,;])\s*(?=[^,;]*(?:адрес|нахожд))(?:{_LABEL_WORD})+-?", re.IGNORECASE)
_LANDMARK = re.compile(any_of(NEAR), re.IGNORECASE)
_POSTAL_SERVICE = re.compile(r"(?<![а-я])гсп(?![а-я])(?:\s?-\s?[0-9]{1,3}|\s[0-9]{1,3}(?=\s*,))?", re.IGNORECASE)
_POSTAL_ZONE = re.compile(r"(?<=[Мм]осква|МОСКВА),? [А-Я]-[0-9]{1,3}(?=\s*,)")  # Москва, К-9
_METRO_STATION = re.compile(
    rf"(?:{_METRO})[\s.]*[^\s,;()]+(?:(?!\s{type_pattern('street')}[\s.]+[а-я]{{3}})[^,;()0-9]|[0-9]+ года)*",
    re.IGNORECASE,
)
_DUPLICATE_MARK = re.compile(r"\s*\(дубль [0-9]+\)")  # the housing register's, on a house that it lists twice
_CODE_BEFORE = re.compile(rf"{_LEADING_CODE}(?=([^0-9]+)[0-9])", re.IGNORECASE)
_CODE_AFTER = re.compile(r"^([^(]+)\(([0-9]{2})\)")


def clean(addresses: pl.Series) -> pl.Series:
    """The addresses in Cyrillic, with no postcodes, labels, metro stations or region numbers."""
    unusual = addresses.to_frame("text").select(_IS_UNUSUAL).to_series().arg_true()
    if len(unusual):
        addresses = addresses.clone().scatter(unusual, [_rewrite(text) for text in addresses.gather(unusual)])
    return addresses.str.replace_all(_POSTCODE_OR_ITEM, "$1,$2")


def _rewrite(text: str) -> str:
    text = re.sub(r"[^\S\n]+", " ", re.sub(r"\s*\n\s*", "\n", text))  # long blanks would slow every later search
    text = _name_kladr_fields(_drop_labels(_drop_repeat(to_cyrillic(text))))
    for remark in (_POSTAL_SERVICE, _POSTAL_ZONE, _METRO_STATION, _DUPLICATE_MARK):
        text = remark.sub(",", text)
    return _drop_region_number(text)


def _drop_repeat(text: str) -> str:
    """Joined columns may give the street and the house twice, or the whole address."""
    segments = [segment.strip() for segment in re.split(r"[,;\n]", text)]
    for count in range(len(segments) // 2, 0, -1):
        if segments[-count:] == segments[-2 * count : -count] and re.search(
            r"\w{3}.*[0-9]", " ".join(segments[-count:])
        ):
            return ", ".join(segments[:-count])
    return text


def _drop_labels(text: str) -> str:
    """`Адрес доставки:` and `ООО Заря, по адресу`. A label that speaks of a landmark has to stay."""

    def drop(label: re.Match[str]) -> str:
        return label[0] if _LANDMARK.search(label[0]) else ","

    for pattern in (_BY_ADDRESS, _LABEL_WITH_COLON, _BARE_LABEL):
        text = pattern.sub(drop, text)
    return text[1:] if text.startswith(", ") else text


def _name_kladr_fields(text: str) -> str:
    """A КЛАДР string has fixed places for its fields: `643,300000,71,,Тула г,,Липовая ул,7,2,21`."""
    fields = [field.strip() for field in text.split(",")]
    if len(fields) == 10 and re.fullmatch(f"(?i){_COUNTRY}|", fields[0]):
        del fields[0]
    if len(fields) != 9 or not re.fullmatch(f"{POSTCODE}|", fields[0]) or all(fields[1:6]):
        return text
    _, region, *names, house, korpus, flat = fields
    if not re.fullmatch(r"(?i)(?:дом|д)?[\s.№]*[0-9][^\s]*(?: [а-я])?", house):
        return text
    region = regions.NAMES[regions.BY_NUMBER[region]] if region in regions.BY_NUMBER else region
    marked = [
        f"{marker} {value}" if re.fullmatch(r"[0-9]+\w?|\w", value) else value
        for marker, value in (("д.", house), ("корп.", korpus), ("кв.", flat))
        if value not in ("", "-", "0")
    ]
    return ", ".join(filter(None, (region, *names, *marked)))


def _drop_region_number(text: str) -> str:
    """`77 г. Москва` and `Тульская обл. (71)`. Beside another region's name, the number is something else."""
    if (found := _CODE_BEFORE.match(text)) and _is_number_of(found[2], found[3]):
        return found[1] + text[found.end() :]
    if found and found[2] in regions.BY_NUMBER and found[3].startswith("г.") and not Where(fold(found[3])).region:
        return f"{found[1]}({found[2]}), {text[found.end() :]}"  # a small town cannot vouch for it, so it stays unread
    if (found := _CODE_AFTER.match(text)) and _is_number_of(found[2], found[1]):
        where = Where(fold(re.sub(POSTCODE, "", found[1])))
        return text if where.best.street or re.search(r"[0-9]\W*$", found[1]) else found[1] + text[found.end() :]
    return text


def _is_number_of(number: str, names: str) -> bool:
    return number in regions.BY_NUMBER and regions.includes(regions.BY_NUMBER[number], Where(fold(names)).region or "")
