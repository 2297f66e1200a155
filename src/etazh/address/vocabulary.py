"""The word lists of data/vocabulary.toml, as lookups."""

import re
import tomllib
from collections.abc import Iterable
from importlib.resources import files

Words = tuple[str, ...]

_DATA = tomllib.loads(files("etazh.address").joinpath("data/vocabulary.toml").read_text(encoding="utf-8"))


def _split_list(text: str) -> list[str]:
    return [" ".join(item.split()) for item in text.split(",") if item.strip()]


def _phrases(section: str) -> dict[Words, str]:
    return {tuple(form.split()): name for name, forms in _DATA[section].items() for form in _split_list(forms)}


def _words(*lists: str) -> frozenset[str]:
    return frozenset(word for name in lists for word in _split_list(_DATA["words"][name]))


def any_of(words: Iterable[str]) -> str:
    """A regular expression for any of these words, the longest first."""
    return "(?:" + "|".join(map(re.escape, sorted(words, key=lambda word: (-len(word), word)))) + ")"


ONLY_TYPES, TYPE_PREFIXES, SILENT, DATE_WORDS, RANKS, FIRST_NAMES, MODIFIERS, METRO_CITIES = map(
    _words, ("only_types", "type_prefixes", "silent", "months", "ranks", "first_names", "modifiers", "metro_cities")
)
ORGANISATIONS, ANNEXES, NEAR, NEAR_PREPOSITIONS, DIRECTIONS, LANDMARKS, SITE_PLAN = map(
    _words, ("organisations", "annexes", "near", "near_prepositions", "directions", "landmarks", "site_plan")
)
LABEL_STEMS, LABEL_WORDS, PREPOSITIONS, STRESSED_ADJECTIVES, NUMBER_SIGNS = map(
    _words, ("label_stems", "label_words", "prepositions", "stressed_adjectives", "number_signs")
)
FLATS, PREMISES, ROOMS, PHONES = map(_words, ("flats", "premises", "rooms", "phones"))
REMARK_OPENERS = FLATS | PREMISES | ROOMS | PHONES | ORGANISATIONS | _words("remarks")
COUNTRY = frozenset(tuple(name.split()) for name in _split_list(_DATA["words"]["country"]))

# Spelling -> (kind, canonical type). The kinds are region, district, settlement, area and street.
TYPES: dict[Words, tuple[str, str]] = {
    tuple(form.split()): (kind, name)
    for kind, types in _DATA["types"].items()
    for name, forms in types.items()
    for form in [name, *_split_list(forms)]
}
TYPES |= {
    (prefix, *form): meaning
    for form, meaning in TYPES.items()
    for prefix in TYPE_PREFIXES
    if meaning[0] in ("settlement", "area") and len(form[0]) > 1 and form[0] not in TYPE_PREFIXES
}
TYPE_WORDS = {form[0]: meaning for form, meaning in TYPES.items() if len(form) == 1}
TYPE_TOKENS = frozenset(token for form in TYPES for token in form)
TYPE_OPENERS = frozenset(form[0] for form in TYPES)

OBLIQUE_TYPES = {form[0]: word for form, word in _phrases("oblique_types").items()}

SYNONYMS = {form[0]: word for form, word in _phrases("synonyms").items()}
SIDES = _phrases("sides")
SIDE_WORDS = frozenset(SIDES.values())
TOWN_ALIASES = {form: tuple(name.split()) for form, name in _phrases("town_aliases").items()}
HOUSE_MARKERS: dict[str, str] = {form: role for role, forms in _DATA["house"].items() for form in _split_list(forms)}
HOUSE_MARKERS |= dict.fromkeys(NUMBER_SIGNS, "number")
OKRUG_PLACES = _phrases("okrugs")
ENGLISH_WORDS = _phrases("english")
HARD_TO_TRANSLITERATE = _split_list(_DATA["transliteration"]["words"])

_NUMERALS = {name: _split_list(text) for name, text in _DATA["numerals"].items()}
TENS = {word: 10 * place for place, word in enumerate(_NUMERALS["tens"], 2)}
ORDINALS = {
    stem + ending: value
    for stems, values in ((_NUMERALS["ordinal_stems"], range(1, 21)), (_NUMERALS["tens_stems"], range(20, 100, 10)))
    for stem, value in zip(stems, values, strict=True)
    for ending in _NUMERALS["endings"]
}


def type_pattern(*kinds: str) -> str:
    """A regular expression for a one-word type of these kinds."""
    return rf"(?<![а-я]){any_of(word for word, (kind, _) in TYPE_WORDS.items() if kind in kinds)}(?![а-я])"
