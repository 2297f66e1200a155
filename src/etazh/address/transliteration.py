"""Addresses in Latin letters, back in Cyrillic: `Lipovaya Ulitsa 7, Tula` and `7 Lenin Street, Moscow`.

The schemes in use (BGN, GOST, ICAO, ISO 9, and none) do not agree, and most lose the soft sign. So a word is first
spelt by rule, and then replaced by a known word that sounds the same.
"""

import re
from functools import cache, lru_cache

from etazh.address import regions, vocabulary
from etazh.address.spelling import key_of, roman_value, tokens_of
from etazh.address.vocabulary import ENGLISH_WORDS, HOUSE_MARKERS, REMARK_OPENERS, TYPE_WORDS, any_of

_DIACRITICS = str.maketrans({"š": "sh", "č": "ch", "ž": "zh", "ŝ": "shch", "â": "ya", "û": "yu", "ë": "e", "è": "e"})
_WORD = re.compile(r"(?<![^\W\d_])[a-zščžŝâûëè](?:['’ʹ]{0,2}[a-zščžŝâûëè])*(?![^\W\d_])['’ʹ]?", re.I)
# At each place in a word, the first rule that fits is taken.
_RULES = [
    *(("shch|shh|sch", "щ"), ("zh", "ж"), ("kh", "х"), ("t?ch", "ч"), ("sh", "ш"), ("ph", "ф")),
    *(("(?<=[ln][ei]|oi)t[sz](?=k)", "ц"), ("ts(?=k|tv)", "тс"), ("t[szc]|cz", "ц")),
    *(("(?<=[aeiouy])ia|^ia|[yj]a", "я"), ("(?<![ds])iu|[yj]u", "ю")),
    *(("(?<=[aeiouy'])[yj][eo](?!n$)|^[yj]e|(?<=[^aeiouy])[yj]o", "е"), ("(?<=[^aeiouy])[yj]e(?=.)", "ье")),
    *(("(?<=[kgh])(?:[iy][iyj]|y)$", "ий"), ("y[iyj]$|(?<=[^aeiouy][nv])y$|(?<=[eo]v)y$|(?<=[aeo]n)y$", "ый")),
    *(("(?<=[aeiou])y|(?<=[aeio])i(?=$|sk|[nk][ao])|j", "й"), ("^e(?=n[egt]|le[kv]|k[sios]|t[a])", "э")),
    *(("l(?=n|sk|sh|ts|ch)|(?<=...)l$", "ль"), ("br(?=sk|$)", "брь"), ("['’ʹ]{2}", "ъ"), ("['’ʹ]", "ь")),
    *(("(?<=[a-z][aeiou])x(?=[aeiy])", "кс"), ("(?<![ln]i)c(?=[aou])", "к")),
    *zip("abcdefghiklmnopqrstuvwxyz", "абцдефгхиклмнопкрстуввхыз", strict=True),
]
_RULE = re.compile("|".join(f"({pattern})" for pattern, _ in _RULES))
_SOUNDS = str.maketrans({"ь": "", "ъ": "", "й": "и", "ы": "и", "э": "е", "я": "иа", "ю": "иу", "ц": "тс", "щ": "сч"})

_ENGLISH = re.compile(
    r"(?<![^\W_])" + any_of(map(" ".join, ENGLISH_WORDS)).replace(r"\ ", r"[\s.-]+") + r"(?![^\W\d_]|['’])\.?", re.I
)
_ENGLISH_ROAD = r"(?:street|str?|avenue|ave|lane|prospect|boulevard|blvd|square)(?![a-z])"
_NUMBER_FIRST = re.compile(rf"^\s*([0-9]+[a-z]?(?:/[0-9]+)?)\s+([^,0-9]+\s{_ENGLISH_ROAD}\.?)(?=\s*(?:,|$))", re.I)
_SURNAME = re.compile(rf"(?<=[a-z]{{2}})(ov|ev|in)(?=\s+{_ENGLISH_ROAD})", re.I)
_STREET_STR = re.compile(r"(?<=[a-z']\s)(?<![0-9][a-z]\s)str(?![a-z])", re.I)
_ORDINAL = re.compile(r"(?<=[0-9])(?:st|nd|rd|th)(?=\s+[a-z]{3})", re.I)
_FIRST_BUILDING = re.compile(r"^([^0-9]*)(?<![a-z])(?:building|bldg|bld)(?![a-z])", re.I)
_TOWN_REGION = re.compile(r"(?:^|(?<=,))\s*([а-я -]+?)\s+(?:область|край)(?![а-я])", re.I)


def to_cyrillic(text: str) -> str:
    """In a Cyrillic address only Latin markers are respelt (`7 str3`), unless its street is in Latin letters too."""
    words = _WORD.findall(text)
    if not words:
        return text
    if not re.search("[а-яё]", text.lower()) or any(map(_is_street_type, words)):
        return _TOWN_REGION.sub(_name_region, _WORD.sub(_respell, _translate_english(text)))
    return _WORD.sub(lambda word: _respell(word) if _is_marker(word) else word[0], text)


def _is_street_type(word: str) -> bool:
    russian = ENGLISH_WORDS.get((word.lower(),)) if len(word) > 2 else None
    return len(word) > 1 and TYPE_WORDS.get(russian or _cyrillic_word(word.lower()), ("",))[0] == "street"


def _is_marker(word: re.Match[str]) -> bool:
    russian = _cyrillic_word(word[0].lower())
    if len(word[0]) == 1:  # the s of `7s3`; other lone letters may be look-alikes
        return word[0] in "sd" and bool(re.match(r"[\s.]*[0-9]", word.string[word.end() :]))
    return russian in REMARK_OPENERS or (russian in HOUSE_MARKERS and not word[0].isupper())


def _translate_english(text: str) -> str:
    """`7 Lenin Street` is `Lenina улица, 7`."""
    text = _SURNAME.sub(r"\1a", _NUMBER_FIRST.sub(r"\2, \1", text))
    text = _FIRST_BUILDING.sub(r"\1дом", _ORDINAL.sub("-я", _STREET_STR.sub("улица", text)))
    return _ENGLISH.sub(lambda found: ENGLISH_WORDS[tuple(re.findall("[a-z]+", found[0].lower()))], text)


def _name_region(found: re.Match[str]) -> str:
    """English names a region after its town: Tula Region is Тульская область."""
    town = key_of(tokens_of(found[1]))
    region = {"москва": "RU-MOS", "петербург санкт": "RU-LEN"}.get(town) or regions.large_towns().get(town)
    return regions.NAMES[region] if region else found[0]


def _respell(word: re.Match[str]) -> str:
    latin = word[0]
    if (len(latin) > 1 and roman_value(latin)) or latin.lower() in vocabulary.NUMBER_SIGNS:
        return latin
    if re.search(r"[0-9]-$", word.string[: word.start()]) and latin in ("y", "i", "j"):  # 1-y
        return "й"
    cyrillic = _cyrillic_word(latin.lower())
    return cyrillic.upper() if latin.isupper() else cyrillic.capitalize() if latin[0].isupper() else cyrillic


@lru_cache(maxsize=1 << 14)
def _cyrillic_word(latin: str) -> str:
    spelt = _RULE.sub(lambda found: _RULES[(found.lastindex or 1) - 1][1], latin.translate(_DIACRITICS))
    return _known_words().get(_sound(spelt), spelt) if len(spelt) > 3 else spelt


def _sound(word: str) -> str:
    """The word without the differences that Latin letters lose."""
    return re.sub("и+е|и+", lambda found: found[0][-1], word.translate(_SOUNDS))


@cache
def _known_words() -> dict[str, str]:
    lists = (
        *(vocabulary.HARD_TO_TRANSLITERATE, regions.known_words(), vocabulary.TYPE_TOKENS, vocabulary.SYNONYMS),
        *(vocabulary.RANKS, vocabulary.FIRST_NAMES, vocabulary.DATE_WORDS, vocabulary.ORDINALS),
        *(vocabulary.HOUSE_MARKERS, vocabulary.REMARK_OPENERS),
    )
    by_sound: dict[str, set[str]] = {}
    for word in (word for words in lists for word in words):
        by_sound.setdefault(_sound(word), set()).add(word)
    return {sound: words.pop() for sound, words in by_sound.items() if len(words) == 1}
