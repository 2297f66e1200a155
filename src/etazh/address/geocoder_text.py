"""An address rewritten the way maps spell it, for a geocoder that knows no abbreviations."""

import re
from functools import lru_cache

from etazh.address import regions
from etazh.address.names import Name
from etazh.address.spelling import is_adjective
from etazh.address.vocabulary import DATE_WORDS, MODIFIERS, SIDE_WORDS, SILENT, SYNONYMS
from etazh.address.where import Where

_MASCULINE = re.compile(r".*[^аяеоь]")
_ENDINGS = {
    "больш": ("ой", "ая", "ое"),
    "верхн": ("ий", "яя", "ее"),
    "нижн": ("ий", "яя", "ее"),
    "средн": ("ий", "яя", "ее"),
}


def geocoder_text(where: Where) -> str:
    """Region, district, places and street."""
    best = where.best
    large = bool(best.places) and best.innermost.key in regions.large_towns() and best.innermost.type in ("", "город")
    parts = [regions.NAMES.get(best.region or "", "")]
    if not large and not (best.places and best.innermost.type == "город"):
        parts += [f"{_plain(name)} район" for name in best.districts if name.type == "район"]
    parts += [_plain(name) for name in best.places]
    if best.street:
        parts.append(_street(best.street))
    return ", ".join(dict.fromkeys(filter(None, parts)))


@lru_cache(maxsize=1 << 14)
def _plain(name: Name) -> str:
    words = " ".join(token.capitalize() for token in name.written)
    return regions.NAMES[regions.FEDERAL_CITIES[name.key]] if name.key in regions.FEDERAL_CITIES else words


@lru_cache(maxsize=1 << 16)
def _street(name: Name) -> str:
    """`ул. Парковая 9-я` is `9-я Парковая улица`; `ул. им. М.Горького` is `улица Горького`."""
    type_ = "" if name.type == "пр" else name.type
    gender = 2 if type_.endswith(("е", "о")) else 0 if _MASCULINE.fullmatch(type_) else 1
    written = {SYNONYMS.get(token, token): token for token in name.written}
    numbers, modifiers, words = [], [], []
    for at, word in enumerate(name.words):
        if word.isdecimal() and DATE_WORDS.isdisjoint(name.words[at + 1 : at + 2]):
            numbers.append(f"{word}-{'йяе'[gender]}")
        elif word in MODIFIERS:
            full = written.get(word, "")
            ending = _ENDINGS.get(word, ("ый", "ая", "ое"))[gender]
            modifiers.append((full if len(full) > len(word) + 1 else word + ending).capitalize())
        elif word in SIDE_WORDS:
            words.append(".".join(word.upper()) + ".")
        elif word not in SILENT and (len(word) > 1 or word == "и" or word.isdecimal() or name.kind == "area"):
            words.append(word if word in ("и", "лет", "года") else word.capitalize())
    after = all(is_adjective(word.lower()) and not word.endswith(("ов", "ев", "ка")) for word in words)
    middle = [*modifiers, *words, type_] if after else [type_, *modifiers, *words]
    return " ".join(filter(None, [*numbers, *middle]))
