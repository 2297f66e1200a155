"""One spelling for each word: case, ё, Latin look-alikes, numerals and short forms."""

import re
import unicodedata
from functools import lru_cache

from etazh.address import vocabulary
from etazh.address.vocabulary import Words

MASCULINE, FEMININE, NEUTER = range(3)
_LOOK_ALIKES = str.maketrans("ABCEHKMOPTXYacekmopxyËë", "АВСЕНКМОРТХУасекморхуЕе")
_PLAIN = str.maketrans("ёЁ–—−‑\\\u00a0\t", "еЕ----/  ", "\u00ad\u200b\u200c\u200d\u200e\u200f\ufeff\u0301")
_ODD = re.compile(r"[^а-яА-Я0-9 .,/№()~^-]")
_LETTERS = re.compile(r"[^\W\d_]+")
_CYRILLIC = re.compile(r"[а-яА-Я]")
_ROMAN = re.compile(r"(X{0,3})(IX|IV|V?I{0,3})")
_ROMAN_UNITS = ("", "I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX")
ORDINAL_ENDING = r"(?:ая|ья|яя|ый|ий|ой|ое|ье|ого|его|го|ти|ми|ых|я|й)"
_ORDINAL = re.compile(rf"(?<=\d)(?: ?- ?(?:{ORDINAL_ENDING}|е|и|х|м)| ?{ORDINAL_ENDING})(?![а-я])", re.IGNORECASE)
_TOKEN = re.compile(r"[0-9]{1,9}|[^\W\d_]+(?:[-/][^\W\d_]+)*")
_SHORT_MODIFIERS = {"б": "больш", "м": "мал", "ст": "стар"}
_JOINTS = re.compile(r"[-/]")
_ADJECTIVE = re.compile(r".{2,}(ая|яя|ий|ый|ое|ые|ие|ов|ев|ин|[^в]ой|[внд]ка|ики)")


def fold(text: str) -> str:
    """Cyrillic for Latin look-alikes, е for ё, plain dashes and spaces. Case is kept."""
    if not _ODD.search(text):
        return text
    return _LETTERS.sub(_one_alphabet, unicodedata.normalize("NFC", text).translate(_PLAIN))


def _one_alphabet(found: re.Match[str]) -> str:
    word = found[0]
    if len(word) > 1 and _ROMAN.fullmatch(roman := word.replace("Х", "X")):
        return roman
    twin = word.translate(_LOOK_ALIKES)
    return twin if _CYRILLIC.search(word) or not re.search("[a-zA-Z]", twin) else word


def roman_value(word: str) -> int | None:
    roman = _ROMAN.fullmatch(word)
    return 10 * len(roman[1]) + _ROMAN_UNITS.index(roman[2]) if roman else None


def tokens_of(text: str) -> Words:
    """Words and numbers in lower case. A lone capital stays one: Д.Бедного is no деревня."""
    cased = not text.isupper()
    tokens: list[str] = []
    for token in _TOKEN.findall(_ORDINAL.sub(" ", text)):
        lower = token.lower()
        if token[0] in "XVI" and (roman := roman_value(token)):
            tokens.append(str(roman))
        elif len(token) == 1:
            tokens.append(token if cased else lower)
        elif lower.isalpha() or lower in vocabulary.TYPE_TOKENS or lower in vocabulary.OBLIQUE_TYPES:
            tokens.append(lower)
        else:
            tokens.extend(_JOINTS.split(lower))
    return tuple(tokens)


@lru_cache(maxsize=1 << 17)
def words_of(tokens: Words) -> Words:
    """A name's tokens in their canonical form, in the order written."""
    lower = tuple(token.lower() for token in tokens)
    lower = vocabulary.TOWN_ALIASES.get(lower, lower)
    words: list[str] = []
    for place, token in enumerate(lower):
        before = lower[place - 1] if place else ""
        if (side := vocabulary.SIDES.get((before, token))) and not _are_initials(lower, place):
            words[-1] = side
        elif (value := vocabulary.ORDINALS.get(token)) and value < 10 and before in vocabulary.TENS:
            words[-1] = str(vocabulary.TENS[before] + value)
        elif number := value or vocabulary.TENS.get(token):
            words.append(str(number))
        elif token.isdecimal():
            words.append(str(int(token)))
        elif token not in vocabulary.SILENT or len(lower) == 1:
            words.append(vocabulary.SYNONYMS.get(token, token))
    if not any(len(word) > 2 and word not in vocabulary.MODIFIERS and not word.isdecimal() for word in words):
        # Where it is the whole name, its ending counts: Новая is not Новый.
        in_full = {vocabulary.SYNONYMS.get(token): token for token in lower}
        return tuple(in_full.get(word, word) if word in vocabulary.MODIFIERS else word for word in words)
    return _with_modifiers(tuple(words))


@lru_cache(maxsize=1 << 17)
def key_of(tokens: Words) -> str:
    """A name's words, in an order that does not depend on the writer."""
    return " ".join(sorted(words_of(tokens)))


def _are_initials(tokens: Words, place: int) -> bool:
    """В.О. and П.С. before a surname are initials."""
    return len(tokens[place]) == 1 and place + 1 < len(tokens) and not tokens[place + 1].isdecimal() and place == 1


def _with_modifiers(words: Words) -> Words:
    """Б. and М. beside an adjective are Большая and Малая; beside a surname they stay initials."""
    letters = [word for word in words if (len(word) == 1 and word.isalpha()) or word in _SHORT_MODIFIERS]
    if len(letters) != 1 or letters[0] not in _SHORT_MODIFIERS or not any(is_adjective(word) for word in words):
        return words
    return tuple(_SHORT_MODIFIERS.get(word, word) for word in words)


def gender_of(type_: str) -> int:
    """Of a type in full: переулок, улица, шоссе."""
    return (
        NEUTER
        if type_.endswith(("е", "о"))
        else FEMININE
        if type_.endswith(("а", "я", "ь")) or not type_
        else MASCULINE
    )


def is_surname(word: str) -> bool:
    """Whether a word has the ending of a surname in a street's name: Кирова, Горького, Ковалевской, Шевченко."""
    return word.endswith(
        ("ова", "ева", "ина", "ына", "ого", "его", "ской", "цкой", "овой", "евой", "иной", "енко", "ых")
    )


def is_adjective(word: str) -> bool:
    """Whether a word looks like a street's own name (Ямская, Головин, Ордынка), not a person's."""
    return bool(_ADJECTIVE.fullmatch(word)) and not is_surname(word)
