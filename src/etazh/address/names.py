"""Cutting the text between two commas into names: `г Москва Тверская ул` is a town and a street.

Every way to cut the text has a cost, which is the sum of the named costs below. The cheapest cut is the reading when no
map is at hand, and a map may choose one that costs up to MARGIN more.
"""

from functools import lru_cache
from typing import NamedTuple

from etazh.address import regions, vocabulary
from etazh.address.spelling import fold, is_adjective, is_surname, key_of, tokens_of, words_of
from etazh.address.variants import variants_of
from etazh.address.vocabulary import TYPE_WORDS, TYPES, Words

STREET_KINDS = ("street", "area", "settlement")  # what may stand where a map has a street
UNREAD = "unread"  # the kind of a number or a lone letter that is part of no name
MAX_TOKENS, MAX_NAME, MAX_TYPE = 40, 10, 5
MAX_CUTS, MARGIN = 8, 2.3

# What a name costs.
KNOWN_AND_TYPED = 0.3  # г. Тула, Тульская обл.
KNOWN = 0.4  # Тула
TYPED = 1.0  # ул. Мира
UNTYPED = 1.6  # Мира
UNLIKELY = 3.0  # added for anything that is hardly ever so, such as a type word with no name
# What is added for its type word.
TYPE_AFTER_NAME = 0.01  # Мира ул: this only breaks ties
TYPE_INSIDE_NAME = 1.7  # Кстово улица Мира
TYPE_IN_CAPITALS = 0.5  # Д. Ольховка
TYPE_LIKE_AN_INITIAL = 0.9  # Д. Бедного
RARE_TYPE = 1.6  # м., у. and ю.; д. А; область with a name of several words
# What is added for its other words.
KNOWN_ADJECTIVE = 1.0  # Тверская is a street more often than a region
ENDS_IN_RANK = 0.5  # ул. Маршала | Жукова
INITIAL_LIKE_A_TYPE = 1.2  # ул. Д. Бедного
PLAIN_INITIAL = 0.2  # ул. С.П. Королева, ул. М. Горького
STREET_TYPE_IN_NAME = 0.3  # ул. Окский Съезд, Ст. Басманная ул.
OTHER_TYPE_IN_NAME = 1.3  # с. Красная Слобода
TOWN_IN_TYPED_NAME = 0.5  # ул. Новая Москва
REGION_IN_PLACE = 0.5  # г. Пущино МО
EXTRA_WORD_OF_PLACE = 0.3  # for each word after the second
INITIAL_IN_PLACE = 0.5  # пос. М. Горького
PLACE_ENDS_LIKE_STREET = 0.2  # с. Белое Садовая
# What is added for the name that follows a street.
STREET_AFTER_STREET = 1.0
PLACE_AFTER_STREET = 0.1


class Name(NamedTuple):
    kind: str  # region, district, settlement, area, street, or "" with no type word
    type: str  # canonical, such as улица
    words: Words
    key: str  # the words, in an order that does not depend on the writer
    written: Words


Cut = tuple[float, tuple[Name, ...]]


def make_name(kind: str, type_: str, tokens: Words) -> Name:
    return Name(kind, type_, words_of(tokens), key_of(tokens), tokens)


def format_name(name: Name) -> str:
    """The name for a person to read."""
    return " ".join([name.type, *(token.capitalize() for token in name.written)]).strip()


@lru_cache(maxsize=1 << 17)
def read_name(text: str, kinds: tuple[str, ...]) -> Name:
    """Read text that is known to be a single name of one of these kinds, as on a map."""
    tokens = tokens_of(fold(text).partition("(")[0] or text)[:MAX_TOKENS]
    typed = [option for option in _typed_names(tokens) if option[1].kind in kinds]
    return min(typed)[1] if typed else make_name("", "", tokens)


@lru_cache(maxsize=1 << 17)
def _variants(text: str) -> tuple[Words, ...]:
    return variants_of(tokens_of(text)[:MAX_TOKENS])


def has_variants(text: str) -> bool:
    return len(_variants(text)) > 1


@lru_cache(maxsize=1 << 17)
def best_cut(text: str) -> tuple[Name, ...]:
    """The cheapest cut. Most text between commas is one name, and needs no search."""
    tokens = _variants(text)[0]
    if 0 < len(tokens) <= MAX_NAME and (options := _single_names(tokens)):
        cost, name = min(options)
        # With no well-known word among them, two names cost more than this.
        if cost < 2 * TYPED and regions.known_words().isdisjoint(name.words + tokens):
            return (name,)
    return _cuts(tokens)[0][1]


@lru_cache(maxsize=1 << 17)
def cuts_of(text: str) -> tuple[Cut, ...]:
    """The plausible ways to cut `text` into names: the best, then the best of each other variant, then the rest."""
    (best, *rest), *others = map(_cuts, _variants(text))
    return (best, *((best[0], cuts[0][1]) for cuts in others), *rest)


@lru_cache(maxsize=1 << 17)
def _cuts(tokens: Words) -> tuple[Cut, ...]:
    if not tokens:
        return ((0.0, ()),)
    found: list[Cut] = []
    for end in range(1, min(len(tokens), MAX_NAME) + 1):
        head = tokens[:end]
        if head in vocabulary.COUNTRY:
            found.extend(_cuts(tokens[end:]))
        for cost, name in _single_names(head):
            found.extend((cost + more + _order_cost(name, rest), (name, *rest)) for more, rest in _cuts(tokens[end:]))
    if not found:  # a type word with no name, which says nothing, or a number or a letter, which may
        unread = () if tokens[0] in vocabulary.TYPE_OPENERS - {"а", "б"} else (make_name(UNREAD, "", tokens[:1]),)
        return tuple((cost + UNLIKELY, (*unread, *names)) for cost, names in _cuts(tokens[1:]))
    found.sort()
    return tuple(cut for cut in found[:MAX_CUTS] if cut[0] <= found[0][0] + MARGIN)


def _order_cost(name: Name, rest: tuple[Name, ...]) -> float:
    if not rest or name.kind != "street":
        return 0.0
    return STREET_AFTER_STREET if rest[0].kind == "street" else PLACE_AFTER_STREET


@lru_cache(maxsize=1 << 18)
def _single_names(tokens: Words) -> tuple[tuple[float, Name], ...]:
    """What these tokens can be as one name."""
    options = sorted(_typed_names(tokens))[:2]
    name = make_name("", "", tokens)
    if name.key in vocabulary.SIDE_WORDS:
        return ((UNTYPED, name),)
    region = regions.known_region(name.words)
    if region and name.key not in regions.FEDERAL_CITIES and not regions.TYPE_TOKENS.isdisjoint(name.words):
        return ((KNOWN_AND_TYPED, name._replace(kind="region")),)
    if name.key in regions.large_towns() or region:
        options.append((KNOWN + KNOWN_ADJECTIVE * is_adjective(name.key), name))
    elif not all(len(word) == 1 or word.isdecimal() for word in name.words):
        options.append((UNTYPED + _words_cost(tokens, ""), name))
    return tuple(option for option in options if option[0] < UNTYPED + UNLIKELY)


def _typed_names(tokens: Words) -> list[tuple[float, Name]]:
    """Every way to take a type word from the start or the end of the tokens or, for a street, from the middle."""
    options = []
    for start, token in enumerate(tokens):
        if token.lower() not in vocabulary.TYPE_OPENERS:
            continue
        for end in range(start + 1, min(start + MAX_TYPE, len(tokens)) + 1):
            form = tokens[start:end]
            meaning = TYPES.get(form) or (TYPES.get((token.lower(),)) if len(form) == 1 else None)
            if meaning is None:
                continue
            rest = tuple(word for word in tokens[:start] + tokens[end:] if not _repeats_type(word, meaning))
            middle = start > 0 and end < len(tokens)
            if not rest or (middle and (meaning[0] not in ("street", "area") or len(token) == 1)):
                continue
            name = make_name(*meaning, rest)
            cost = KNOWN_AND_TYPED if name.type == "город" and name.key in regions.large_towns() else TYPED
            cost += _words_cost(rest, name.kind) + _type_cost(form, name) + TYPE_AFTER_NAME * bool(start)
            if middle and not _may_surround_type(tokens[:start], tokens[end:]):
                cost += TYPE_INSIDE_NAME
            if name.words:
                options.append((cost, name))
    return options


def _repeats_type(word: str, meaning: tuple[str, str]) -> bool:
    """The second `улица` of `ул. Садовая улица`, but not the name of `ул. Набережная`."""
    return len(word) > 1 and TYPE_WORDS.get(word) == meaning and (word == meaning[1]) == (word in vocabulary.ONLY_TYPES)


def _type_cost(form: Words, name: Name) -> float:
    if form[0].lower() in "мую" and len(form) == 1:
        return RARE_TYPE
    if form[0].isupper():
        if name.key in regions.large_towns():
            return 0.0
        return TYPE_LIKE_AN_INITIAL if form[0] == "Ш" or is_surname(name.key) else TYPE_IN_CAPITALS
    if len(name.key) == 1 and name.key.isalpha():
        return RARE_TYPE
    if name.kind == "region" and (len(name.words) > 1 or name.type == "автономный округ"):
        return RARE_TYPE
    return 0.0


def _may_surround_type(before: Words, after: Words) -> bool:
    """`2-я улица Бебеля` and `Средний проспект В.О.` are one name; `Кстово улица Мира` is two."""
    return any(
        all(
            word.isdecimal() or word in vocabulary.MODIFIERS or word in vocabulary.SIDE_WORDS or len(word) == 1
            for word in side
        )
        for side in (words_of(before), words_of(after))
    )


def _words_cost(tokens: Words, kind: str) -> float:
    """What it costs to take these tokens for the name proper, without its type."""
    cost = ENDS_IN_RANK * (tokens[-1] in vocabulary.RANKS)
    initials = sum(len(token) == 1 and token.isalpha() for token in tokens)
    for token in tokens:
        if token in TYPE_WORDS or token == "ж/д":
            cost += _type_in_name_cost(token, kind, initials)
        elif len(tokens) > 1 and key_of((token,)) in regions.large_towns() and not is_adjective(token):
            cost += TOWN_IN_TYPED_NAME if kind else UNTYPED
        elif len(tokens) > 1 and kind == "settlement" and not is_adjective(token) and regions.known_region((token,)):
            cost += REGION_IN_PLACE
    return cost if kind in ("street", "area") else cost + _place_cost(tokens, kind, initials)


def _type_in_name_cost(token: str, kind: str, initials: int) -> float:
    """A type written in full may be part of a name, and a one-letter one an initial. Other short forms are neither."""
    if len(token) == 1 and kind in ("street", "area"):
        return PLAIN_INITIAL if initials > 1 or token in "мую" else INITIAL_LIKE_A_TYPE
    if token == "ст" and kind == "street":  # Старая
        return STREET_TYPE_IN_NAME
    abbreviated = token == "ж/д" or "-" in token or (len(token) < 4 and token not in (*TYPE_WORDS[token], "км"))
    if abbreviated or token in vocabulary.ONLY_TYPES:
        return UNLIKELY
    return STREET_TYPE_IN_NAME if TYPE_WORDS[token][0] == "street" and token != "проспект" else OTHER_TYPE_IN_NAME


def _place_cost(tokens: Words, kind: str, initials: int) -> float:
    """Places have short names, and seldom take in the word that follows them."""
    cost = EXTRA_WORD_OF_PLACE * max(0, len(tokens) - 2) + INITIAL_IN_PLACE * bool(initials and kind)
    if len(tokens) == 1:
        return cost
    if kind == "district" and tokens[0].endswith("кий"):  # р-н Борский | Линда
        cost += UNTYPED * (len(tokens) - 1)
    if kind == "settlement" and TYPE_WORDS.get(tokens[0], ("",))[0] == "street":  # проезд Олимпийской Деревни
        cost += UNTYPED
    if tokens[-1].endswith(("ая", "яя")) and tokens[0] not in vocabulary.SYNONYMS:
        cost += PLACE_ENDS_LIKE_STREET
    return cost
