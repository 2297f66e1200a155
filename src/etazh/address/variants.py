"""The plain ways to write the text between two commas: in the nominative, with one type word and no postal suffix."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import takewhile

from etazh.address import regions
from etazh.address.spelling import FEMININE, MASCULINE, gender_of, is_surname, key_of
from etazh.address.vocabulary import (
    OBLIQUE_TYPES,
    ONLY_TYPES,
    PREPOSITIONS,
    STRESSED_ADJECTIVES,
    SYNONYMS,
    TYPE_WORDS,
    Words,
)

_PREPOSITIONAL = (("ому", "ему", "ом", "ем"), ("ой", "ей", "ую", "юю"), ("ому", "ему", "ом", "ем"))  # by gender
_GENITIVE = (("ого", "его"), (), ("ого", "его"))  # a street's name may be a genitive already: Горького
_STREET_WORDS, _TOWN_WORDS = ("ул", "улица"), ("г", "гор", "город")


@lru_cache(maxsize=1 << 17)
def variants_of(tokens: Words) -> tuple[Words, ...]:
    """The likeliest comes first. The others are tried where the map does not know it."""
    if len(tokens) < 2:
        return (tokens,)
    variants = [tokens]
    for step in (_in_nominative, _with_one_type, _without_postal_suffix, _with_moscow_oblast):
        variants = [variant for tokens in variants for variant in step(tokens)]
    return tuple(dict.fromkeys(variants))


def _in_nominative(tokens: Words) -> list[Words]:
    """`на Невском проспекте`, `по ул. Садовой`, `в г. Туле`, `Московской обл.`"""
    if not any(
        token.lower() in PREPOSITIONS or token in OBLIQUE_TYPES or _is_region_or_town(token) for token in tokens
    ):
        return [tokens]
    variants: list[Words] = [()]
    at = 0
    while at < len(tokens):
        length, phrases = _take_phrase(tokens[at:], opens=at == 0)
        variants = [variant + phrase for variant in variants for phrase in phrases][:4]
        at += length
    return [*variants, tokens]


def _is_region_or_town(token: str) -> bool:
    return token in _TOWN_WORDS or TYPE_WORDS.get(token, ("",))[0] == "region"


def _take_phrase(tokens: Words, *, opens: bool) -> tuple[int, list[Words]]:
    """How many tokens make a phrase in another case, and its nominatives. Any other token stands for itself."""
    governed = tokens[0].lower() in PREPOSITIONS and len(tokens) > 1
    phrase = tokens[governed:]
    may_be_town = governed or _type_of(phrase[0]) == "город"
    if taken := _take_region_or_district(phrase) or (_take_town(phrase) if may_be_town else None):
        return taken[0] + governed, [taken[1]]
    if (governed or opens) and (street := _take_street_or_village(phrase, governed=governed)):
        return street[0] + governed, street[1]
    return 1, [tokens[:1]]


def _type_of(token: str) -> str:
    return TYPE_WORDS.get(OBLIQUE_TYPES.get(token, token), ("", ""))[1]


def _take_region_or_district(tokens: Words) -> tuple[int, Words] | None:
    """`Московской обл.`, `Борского района`, `Республике Татарстан`. A region must be one that exists."""
    at = next((at for at, token in enumerate(tokens[:4]) if _type_of(token)), None)
    if at is None:
        return None
    word = OBLIQUE_TYPES.get(tokens[at], tokens[at])
    if (kind := TYPE_WORDS[word][0]) not in ("region", "district"):
        return None
    gender = gender_of(word if word != tokens[at] else _type_of(word))
    names = tuple(_nominative(token, gender, genitive=True) or token for token in tokens[:at])
    if at > 1 and names[0] == tokens[0] and not tokens[0].endswith(("о", "ы")):  # not Наро-Фоминского, but Бор Борского
        return None
    if kind == "region":
        named = names or tokens[1:2]
        exists = regions.known_region(named) and (names != tokens[:at] or word != tokens[at])
        return (at + 1, (*names, word)) if exists else None
    agrees = names and names[-1] != tokens[at - 1] and word != tokens[at]
    return (at + 1, (*names, word)) if agrees else None


def _take_town(tokens: Words) -> tuple[int, Words] | None:
    """`Туле`, `г. Москвы`, `городе Нижнем Новгороде`: the large towns, whose nominatives are known."""
    typed = _type_of(tokens[0]) == "город"
    for end in range(min(len(tokens), 3 + typed), typed, -1):
        name = tuple(map(_known_nominative, tokens[typed:end]))
        if name != tokens[typed:end] and key_of(name) in regions.large_towns():
            return end, ("город", *name)
    return None


def _known_nominative(word: str) -> str:
    known = regions.known_words()
    if word in known or len(word) < 4:
        return word
    nouns = _noun_nominatives(word) if word[-1] in "аеиуыя" else []
    adjectives = (_nominative(word, gender, genitive=True) for gender in (MASCULINE, FEMININE))
    return next((one for one in (*nouns, *adjectives) if one and SYNONYMS.get(one, one) in known), word)


def _noun_nominatives(word: str) -> list[str]:
    return [word[:-1] + ending for ending in ("а", "", "о", "ь")]


def _take_street_or_village(tokens: Words, *, governed: bool) -> tuple[int, list[Words]] | None:
    """`Большой Ямской улице`, `ул. Садовой`, `проспекте Победы`, `селе Ольховке`, and a bare `Садовой`."""
    before = tuple(takewhile(lambda token: not _type_of(token), tokens))
    if tokens[0] in OBLIQUE_TYPES and len(tokens) > 1 and _type_of(tokens[1]) == "улица":  # на Набережной улице
        before = tokens[:1]
    if len(before) == len(tokens):
        names = _forms_in_gender(tokens, FEMININE) or _forms_in_gender(tokens, MASCULINE)
        return (len(tokens), names) if governed and names else None
    written = tokens[len(before)]
    word = OBLIQUE_TYPES.get(written, written)
    if (not governed and word == written) or (len(word) == 1 and word not in "гшс"):
        return None
    gender = gender_of(_type_of(word))
    if before:
        return (
            (len(before) + 1, [(*name, word) for name in names])
            if (names := _forms_in_gender(before, gender))
            else None
        )
    after = tuple(takewhile(lambda token: not _type_of(token) and token not in PREPOSITIONS, tokens[1:]))
    if not after:
        return None
    if names := _forms_in_gender(after, gender):
        # `по ул. Крупской` is in the nominative already.
        names = [after, *names] if is_surname(after[-1]) and not _has_stress(after[-1]) else [*names, after]
    elif TYPE_WORDS[word][0] == "settlement" and after[-1].endswith("е"):
        names = [after, *((*after[:-1], noun) for noun in _noun_nominatives(after[-1])[:3])]
    return len(after) + 1, [(word, *name) for name in names or [after]]


def _has_stress(adjective: str) -> bool:
    return adjective in STRESSED_ADJECTIVES


def _forms_in_gender(tokens: Words, gender: int) -> list[Words]:
    """The nominatives of a run of adjectives and numbers. A masculine one may end in -ый or in -ой."""
    names = [token if token.isdecimal() or len(token) == 1 else _nominative(token, gender) for token in tokens]
    if len(tokens) > 1 and tokens[0].endswith(("о", "е")):  # на Верхне-Волжской
        names[0] = tokens[0]
    if None in names or all(len(token) == 1 and token.isalpha() for token in tokens):
        return []
    name = tuple(filter(None, names))
    stressed = (*name[:-1], name[-1][:-2] + "ой")
    return [name, stressed] if name[-1].endswith(("ый", "ий")) else [name]


def _nominative(word: str, gender: int, *, genitive: bool = False) -> str | None:
    """Of an adjective in another case; None for any other word."""
    endings = _PREPOSITIONAL[gender] + (_GENITIVE[gender] if genitive else ())
    ending = next((ending for ending in endings if word.endswith(ending)), None)
    if not ending or len(stem := word.removesuffix(ending)) < 3:
        return None
    if gender == MASCULINE and _has_stress(stem + "ой"):
        return stem + "ой"
    if ending[0] in "ею":
        return stem + ("ий", "ая" if stem[-1] in "жчшщц" else "яя", "ее")[gender]
    return stem + ("ий" if stem[-1] in "гкх" else "ый", "ая", "ое")[gender]


def _with_one_type(tokens: Words) -> list[Words]:
    """Forms put their own `ул.` or `г.` before whatever is typed: `ул. Южный пр.`, `г. с. Ольховка`."""
    if len(tokens) < 3:
        return [tokens]
    if tokens[0] in _STREET_WORDS and (
        _is_plainly_a_type(tokens[1]) or _is_plainly_a_type(tokens[-1]) or tokens[-1] == "ш"
    ):
        return [tokens[1:], tokens]
    if tokens[-1] in _STREET_WORDS and _is_plainly_a_type(tokens[-2]):
        return [tokens[:-1], tokens]
    village = TYPE_WORDS.get(tokens[1], ("",))[0] == "settlement" and _type_of(tokens[1]) != "город"
    if tokens[0] in _TOWN_WORDS and village and key_of(tokens[1:]) not in regions.large_towns():
        # `г. п.` is a городское поселение, and Село Коломенское may be a name.
        return [tokens, tokens[1:]] if tokens[1] in ("п", "поселок") or len(tokens[1]) > 4 else [tokens[1:], tokens]
    return [tokens]


def _is_plainly_a_type(token: str) -> bool:
    """`пр-д` and `переулок` are; `Набережная` and `Вал` may be names, and `Ш.` and `Ал.` initials."""
    kind, name = TYPE_WORDS.get(token, ("", ""))
    if kind not in ("street", "area") or name in ("улица", "километр", "территория") or token in ("ш", "ал", "линии"):
        return False
    return token != name or token in ONLY_TYPES or token == "пр"


def _without_postal_suffix(tokens: Words) -> Iterator[Words]:
    """`Тула-5` is Тула's fifth post office, unless the map has a town of that name."""
    yield tokens
    if tokens[-1].isdecimal():
        name = tokens[:-2] if len(tokens[-2]) == 1 and tokens[-2].isupper() else tokens[:-1]  # Москва К-9
        if key_of(tuple(token for token in name if token not in _TOWN_WORDS)) in regions.large_towns():
            yield name


def _with_moscow_oblast(tokens: Words) -> list[Words]:
    """`М.О.` with no name of its own is Московская область; before one it is a муниципальный округ."""
    letters = tuple(token.lower() for token in tokens)
    if letters[:2] == ("м", "о") and (len(tokens) == 2 or _type_of(tokens[2]) or _type_of(tokens[-1]) == "район"):
        return [("мо", *tokens[2:]), tokens]
    if letters[-2:] == ("м", "о") and _type_of(tokens[0]) == "город":
        return [(*tokens[:-2], "мо"), tokens]
    return [tokens]
