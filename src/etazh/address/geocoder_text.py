"""An address rewritten the way maps spell it, for a geocoder that knows no abbreviations."""

from functools import lru_cache

from etazh.address import regions
from etazh.address.house_number import House
from etazh.address.names import Name
from etazh.address.reading import is_large_town
from etazh.address.spelling import gender_of, is_adjective
from etazh.address.vocabulary import DATE_WORDS, MODIFIERS, RANKS, SIDE_WORDS, SILENT, SYNONYMS, TYPE_WORDS, Words
from etazh.address.where import Where

_ENDINGS = {
    "больш": ("ой", "ая", "ое"),
    "верхн": ("ий", "яя", "ее"),
    "нижн": ("ий", "яя", "ее"),
    "средн": ("ий", "яя", "ее"),
}


def geocoder_text(where: Where) -> str:
    """Region, district, places and street."""
    best = where.best
    large = bool(best.places) and is_large_town(best.innermost)
    parts = [regions.NAMES.get(best.region or "", "")]
    if not large and not (best.places and best.innermost.type == "город"):
        parts += [f"{spell_place(name)} район" for name in best.districts if name.type == "район"]
    parts += [spell_place(name) for name in best.places]
    if best.street:
        parts.append(spell_street(best.street))
    return ", ".join(dict.fromkeys(filter(None, parts)))


def geocoder_house(house: House) -> str:
    """Registers file 12А as `12, к. А` or `12, стр. А`; maps do not."""
    if house.number and not (house.letter or house.second):
        if house.korpus.isalpha():
            return str(house._replace(letter=house.korpus, korpus=""))
        if house.stroenie.isalpha() and not house.korpus:
            return str(house._replace(letter=house.stroenie, stroenie=""))
    return str(house)


@lru_cache(maxsize=1 << 14)
def spell_place(name: Name) -> str:
    words = " ".join(token.capitalize() for token in name.written)
    return regions.NAMES[regions.FEDERAL_CITIES[name.key]] if name.key in regions.FEDERAL_CITIES else words


@lru_cache(maxsize=1 << 16)
def spell_street(name: Name) -> str:
    """`ул. Парковая 9-я` is `9-я Парковая улица`; `ул. им. М.Горького` is `улица Горького`."""
    type_ = "" if name.type == "пр" else name.type
    last = name.words[-1]
    if type_ == "улица" and len(name.words) > 1 and TYPE_WORDS.get(last) == ("street", last):  # ул. Окский Съезд
        return spell_street(name._replace(type=last, words=name.words[:-1]))
    gender = gender_of(type_)
    written = {SYNONYMS.get(token, token): token for token in name.written}
    numbers, modifiers, words = [], [], []
    for at, word in enumerate(name.words):
        if word.isdecimal() and not any(map(_is_counted, name.words[at + 1 : at + 2])):
            numbers.append(f"{word}-{'йяе'[gender]}")
        elif word in MODIFIERS:
            full = written.get(word, "")
            ending = _ENDINGS.get(word, ("ый", "ая", "ое"))[gender]
            modifiers.append((full if len(full) > len(word) + 1 else word + ending).capitalize())
        elif word in SIDE_WORDS:
            words.append(".".join(word.upper()) + ".")
        elif word == "и" and name.kind != "area" and not _joins_two_names(name.words, at):
            continue
        elif word not in SILENT and (len(word) > 1 or word == "и" or word.isdecimal() or name.kind == "area"):
            words.append(word if word in ("и", "лет", "года") else word.capitalize())
    after = all(is_adjective(word.lower()) and not word.endswith(("ов", "ев", "ка")) for word in words)
    middle = [*modifiers, *words, type_] if after else [type_, *modifiers, *words]
    return " ".join(filter(None, [*numbers, *middle]))


def _is_counted(word: str) -> bool:
    """Whether a number before this word is no ordinal: 8 Марта, 26 Бакинских Комиссаров."""
    return word in DATE_WORDS or word.endswith(("их", "ых"))


def _joins_two_names(words: Words, at: int) -> bool:
    """Whether this и is that of `Минина и Пожарского`, and not the initial of `Академика И. Блохиной`."""
    return 0 < at < len(words) - 1 and all(
        len(word) > 1 and word not in RANKS for word in (words[at - 1], words[at + 1])
    )
