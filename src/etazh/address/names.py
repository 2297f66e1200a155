"""Cutting the text between two commas into names: `г Москва Тверская ул` is a town and a street."""

from functools import lru_cache
from typing import NamedTuple

from etazh.address import regions, vocabulary
from etazh.address.spelling import fold, is_adjective, is_surname, tokens_of, words_of
from etazh.address.vocabulary import TYPE_WORDS, TYPES, Words

STREET_KINDS = ("street", "area", "settlement")  # what may stand where a map has a street
MAX_TOKENS, MAX_NAME, MAX_TYPE = 40, 10, 5
MAX_CUTS, MARGIN = 8, 2.3

# Costs. The cheapest cut is the reading when no map is at hand.
KNOWN, TYPED, UNTYPED, UNLIKELY = 0.4, 1.0, 1.6, 3.0


class Name(NamedTuple):
    kind: str  # region, district, settlement, area, street, or "" with no type word
    type: str  # canonical, such as улица
    words: Words
    key: str  # the words, in an order that does not depend on the writer
    written: Words


Cut = tuple[float, tuple[Name, ...]]


def make_name(kind: str, type_: str, tokens: Words) -> Name:
    words = words_of(tokens)
    return Name(kind, type_, words, " ".join(sorted(words)), tokens)


def shown(name: Name) -> str:
    """The name for a person to read."""
    return " ".join([name.type, *(token.capitalize() for token in name.written)]).strip()


@lru_cache(maxsize=1 << 17)
def read_name(text: str, kinds: tuple[str, ...]) -> Name:
    """Read text that is known to be a single name of one of these kinds, as on a map."""
    tokens = tokens_of(fold(text).partition("(")[0] or text)[:MAX_TOKENS]
    typed = [option for option in _typed(tokens) if option[1].kind in kinds]
    return min(typed)[1] if typed else make_name("", "", tokens)


@lru_cache(maxsize=1 << 17)
def best_cut(text: str) -> tuple[Name, ...]:
    """The cheapest cut. Most text between commas is one name, and needs no search."""
    tokens = tokens_of(text)[:MAX_TOKENS]
    if 0 < len(tokens) <= MAX_NAME and (options := _names(tokens)):
        cost, name = min(options)
        # With no well-known word among them, two names cost more than this.
        if cost < 2 * TYPED and regions.known_words().isdisjoint(name.words + tokens):
            return (name,)
    return _cuts(tokens)[0][1]


@lru_cache(maxsize=1 << 17)
def cuts_of(text: str) -> tuple[Cut, ...]:
    """The plausible ways to cut `text` into names, cheapest first."""
    return _cuts(tokens_of(text)[:MAX_TOKENS])


@lru_cache(maxsize=1 << 17)
def _cuts(tokens: Words) -> tuple[Cut, ...]:
    if not tokens:
        return ((0.0, ()),)
    found: list[Cut] = []
    for end in range(1, min(len(tokens), MAX_NAME) + 1):
        head = tokens[:end]
        if head in vocabulary.COUNTRY:
            found.extend(_cuts(tokens[end:]))
        for cost, name in _names(head):
            found.extend((cost + more + _clash(name, rest), (name, *rest)) for more, rest in _cuts(tokens[end:]))
    if not found:  # a type word with no name
        return tuple((cost + UNLIKELY, names) for cost, names in _cuts(tokens[1:]))
    found.sort()
    return tuple(cut for cut in found[:MAX_CUTS] if cut[0] <= found[0][0] + MARGIN)


def _clash(name: Name, rest: tuple[Name, ...]) -> float:
    """Two streets, or a street before the place that holds it, are the less usual reading."""
    if not rest or name.kind != "street":
        return 0.0
    return 1.0 if rest[0].kind == "street" else 0.1


@lru_cache(maxsize=1 << 18)
def _names(tokens: Words) -> tuple[tuple[float, Name], ...]:
    """What these tokens can be as one name."""
    options = sorted(_typed(tokens))[:2]
    name = make_name("", "", tokens)
    if name.key in vocabulary.SIDE_WORDS:
        return ((UNTYPED, name),)
    region = regions.known_region(name.words)
    if region and name.key not in regions.FEDERAL_CITIES and not regions.TYPE_TOKENS.isdisjoint(name.words):
        return ((KNOWN - 0.1, name._replace(kind="region")),)
    if name.key in regions.large_towns() or region:
        options.append((KNOWN + is_adjective(name.key), name))
    elif not all(len(word) == 1 or word.isdecimal() for word in name.words):
        options.append((UNTYPED + _word_costs(tokens, ""), name))
    return tuple(option for option in options if option[0] < UNTYPED + UNLIKELY)


def _typed(tokens: Words) -> list[tuple[float, Name]]:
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
            rest = tuple(word for word in tokens[:start] + tokens[end:] if not _repeats(word, meaning))
            middle = start > 0 and end < len(tokens)
            if not rest or (middle and (meaning[0] not in ("street", "area") or len(token) == 1)):
                continue
            name = make_name(*meaning, rest)
            cost = KNOWN - 0.1 if meaning[1] == "город" and name.key in regions.large_towns() else TYPED
            cost += _word_costs(rest, meaning[0]) + _type_cost(form, name) + 0.01 * bool(start)
            if middle and not _belongs_before_type(tokens[:start], tokens[end:]):
                cost += UNTYPED + 0.1
            if name.words:
                options.append((cost, name))
    return options


def _repeats(word: str, meaning: tuple[str, str]) -> bool:
    return len(word) > 1 and TYPE_WORDS.get(word) == meaning and (word == meaning[1]) == (word in vocabulary.ONLY_TYPES)


def _type_cost(form: Words, name: Name) -> float:
    """A capital letter before a surname is rather an initial, and м., у. and ю. are seldom types."""
    if form[0].lower() in "мую" and len(form) == 1:
        return UNTYPED
    if form[0].isupper():
        initial = form[0] == "Ш" or is_surname(name.key)
        return 0.0 if name.key in regions.large_towns() else 0.9 if initial else 0.5
    if len(name.key) == 1 and name.key.isalpha():
        return UNTYPED
    if name.kind == "region":
        return 0.0 if len(name.words) == 1 and name.type != "автономный округ" else UNTYPED
    return 0.0


def _belongs_before_type(before: Words, after: Words) -> bool:
    """`2-я улица Бебеля` and `Средний проспект В.О.` are one name; `Кстово улица Мира` is two."""
    return any(
        all(
            word.isdecimal() or word in vocabulary.MODIFIERS or word in vocabulary.SIDE_WORDS or len(word) == 1
            for word in side
        )
        for side in (words_of(before), words_of(after))
    )


def _word_costs(tokens: Words, kind: str) -> float:
    cost = 0.5 * (tokens[-1] in vocabulary.RANKS)
    initials = sum(len(token) == 1 and token.isalpha() for token in tokens)
    for token in tokens:
        if token == "ж/д":
            cost += UNLIKELY
        elif token in TYPE_WORDS:
            if len(token) == 1:
                cost += UNLIKELY if kind not in ("street", "area") else 0.2 if initials > 1 or token in "мую" else 1.2
            elif token == "ст" and kind == "street":  # Старая
                cost += 0.3
            elif (
                token in vocabulary.ONLY_TYPES
                or (len(token) < 4 and token not in (*TYPES[token,], "км"))
                or "-" in token
            ):
                cost += UNLIKELY
            else:
                cost += 0.3 if TYPE_WORDS[token][0] == "street" and token != "проспект" else 1.3
        elif len(tokens) > 1 and token in regions.large_towns() and not is_adjective(token):
            cost += 0.5 if kind else UNTYPED
    if kind == "district" and len(tokens) > 1 and tokens[0].endswith("кий"):
        cost += UNTYPED * (len(tokens) - 1)
    if kind == "settlement" and len(tokens) > 1 and TYPE_WORDS.get(tokens[0], ("",))[0] == "street":
        cost += UNTYPED  # проезд Олимпийской Деревни is no village
    if kind not in ("street", "area"):
        cost += 0.3 * max(0, len(tokens) - 2) + 0.5 * bool(initials and kind)
        if len(tokens) > 1 and tokens[-1].endswith(("ая", "яя")) and tokens[0] not in vocabulary.SYNONYMS:
            cost += 0.2
    return cost
