"""Whether two names are those of one street or place, and finding a name among many."""

from collections import defaultdict
from collections.abc import Container, Iterable, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

from rapidfuzz import process
from rapidfuzz.distance import OSA

from etazh.address.names import Name, shown
from etazh.address.spelling import is_adjective, is_surname
from etazh.address.vocabulary import FIRST_NAMES, MODIFIERS, RANKS, SIDE_WORDS, TYPE_WORDS, Words

SAME, OTHER_NAME, SHORTENED, MISSPELT, OTHER_TYPE = 0, 1, 2, 3, 4
MIN_TYPO_LENGTH, LONG_WORD = 6, 8
_VOWELS = "аеиоуыэюяй"
_KEYBOARD = "йцукенгшщзхъ фывапролджэ ячсмитьбю"


class Fit(NamedTuple):
    rank: int  # lower is closer
    sure: bool
    note: str = ""


EXACT = Fit(SAME, True)


@lru_cache(maxsize=1 << 16)
def name_of(kind: str, type_: str, words: str) -> Name:
    """A name as the address index stores it."""
    split = tuple(words.split())
    return Name(kind, type_, split, " ".join(sorted(split)), split)


def same_type(asked: Name, mapped: Name) -> bool:
    """Whether the type words agree. A missing type agrees with any."""
    types = {asked.type, mapped.type}
    return (
        len(types) == 1
        or "" in types
        or types in ({"пр", "проспект"}, {"пр", "проезд"})
        or ("территория" in types and "street" not in (asked.kind, mapped.kind))
    )


def compare_streets(asked: Name, mapped: Name) -> Fit | None:
    if not same_type(asked, mapped) and _with_type(asked) == _with_type(mapped):
        return EXACT  # ул. Сибирский тракт
    fit = compare_words(asked, mapped)
    if fit is None or same_type(asked, mapped):
        return fit
    numbered = all(word.isdecimal() or len(word) == 1 for word in asked.words)
    if numbered or fit.rank > SHORTENED or (asked.kind == "street") != (mapped.kind == "street"):
        return None
    return Fit(OTHER_TYPE + fit.rank, False, f"the map has {mapped.type}, not {asked.type}")


def _with_type(name: Name) -> list[str]:
    return sorted(TYPE_WORDS.get(word, ("", word))[1] for word in (*name.words, name.type) if word not in ("улица", ""))


def compare_words(asked: Name, mapped: Name) -> Fit | None:
    """Compare two names, types aside. Numbers and Большая/Малая never bend."""
    if asked.key == mapped.key or _squashed(asked.words) == _squashed(mapped.words):
        return EXACT
    ours = [word for word in asked.words if word not in mapped.words]
    theirs = [word for word in mapped.words if word not in asked.words]
    common = [word for word in asked.words if word in mapped.words]
    if len(ours) == len(theirs) == 1 and (sure := _slip(ours[0], theirs[0])) is not None:
        return Fit(MISSPELT, sure, f"{shown(asked)} is taken for a misspelling")
    if not common or not (ours or theirs):
        return None
    if set(ours + theirs) <= SIDE_WORDS:
        return None if ours and theirs else Fit(SHORTENED, True)
    main = [word for word in common if len(word) > 2 and word not in RANKS and not word.isdecimal()]
    if not main or main[-1] in FIRST_NAMES or main[-1] in MODIFIERS:
        return None
    ours, theirs = _without_initials(ours, theirs)
    theirs, ours = _without_initials(theirs, ours)
    extra_ours, extra_theirs = (_personal(side, main[-1]) for side in (ours, theirs))
    if extra_ours is None or extra_theirs is None or extra_ours & extra_theirs:
        return None
    if extra_ours and extra_theirs:  # Маршала Жукова and Георгия Жукова
        return Fit(SHORTENED, False, f"{shown(asked)} may be another person's street")
    return Fit(SHORTENED, True)


def _squashed(words: Words) -> tuple[str, list[str]]:
    """Верхне-Волжская is Верхневолжская."""
    return "".join(word for word in words if not word.isdecimal()), [word for word in words if word.isdecimal()]


def _without_initials(letters: list[str], words: list[str]) -> tuple[list[str], list[str]]:
    """Strike out each initial together with the word that it stands for."""
    left, words = [], list(words)
    for letter in letters:
        word = next((word for word in words if word[0] == letter), None) if len(letter) == 1 else None
        if word and letter.isalpha():
            words.remove(word)
        else:
            left.append(letter)
    return left, words


def _personal(words: Iterable[str], surname: str) -> set[str] | None:
    """Which of rank and given name these extra words add to a surname; None if they add anything else."""
    kinds = set()
    for word in words:
        if word in RANKS:
            kinds.add("rank")
        elif word in FIRST_NAMES or (len(word) == 1 and word.isalpha() and not is_adjective(surname)):
            kinds.add("name")
        elif is_surname(surname) and word[-1] in "аяы" and not (is_adjective(word) or is_surname(word)):
            if word in TYPE_WORDS:
                return None
            kinds.add("name")
        else:
            return None
    return kinds


@lru_cache(maxsize=1 << 14)
def _slip(typed: str, meant: str) -> bool | None:
    """None unless one word is one edit from the other; True if the edit is a slip that people make.

    Other real names lie one edit away too, so the first letter and the ending must stand: Томская is not Омская,
    and Ленино is not Ленина.
    """
    if min(len(typed), len(meant)) < MIN_TYPO_LENGTH - 1 or len(meant) < MIN_TYPO_LENGTH or typed.isdecimal():
        return None
    if typed[0] != meant[0] or OSA.distance(typed, meant) != 1:
        return None
    if sorted(typed) == sorted(meant):
        return True
    if typed[-1] != meant[-1]:
        return None
    at = next((at for at, pair in enumerate(zip(typed, meant, strict=False)) if pair[0] != pair[1]), -1)
    if len(typed) != len(meant):
        longer = max(typed, meant, key=len)
        return len(longer) >= LONG_WORD or longer[at] in (longer[at - 1], "ь", "ъ")
    pair = typed[at] + meant[at]
    if set(pair) <= set("оа") or set(pair) <= set("еияэй") or set(pair) <= set("иы") or set(pair) <= set("ьъ"):
        return True
    near = pair in _KEYBOARD or pair[::-1] in _KEYBOARD or set(pair) <= set(_VOWELS)
    return len(meant) >= LONG_WORD + 2 * (not near)


class NameIndex:
    """Finds the few names worth comparing with a given one."""

    def __init__(self, keys: Sequence[str]) -> None:
        self._by_key: defaultdict[str, list[int]] = defaultdict(list)
        for place, key in enumerate(keys):
            self._by_key[key].append(place)

    @cached_property
    def _by_word(self) -> dict[str, list[int]]:
        index = defaultdict(list)
        for key, places in self._by_key.items():
            for word in key.split():
                index[word].extend(places)
        return index

    @cached_property
    def _by_letter(self) -> dict[str, list[str]]:
        index = defaultdict(list)
        for word in self._by_word:
            index[word[0]].append(word)
        return index

    def exact(self, name: Name) -> list[int]:
        return self._by_key.get(name.key, [])

    def similar(self, name: Name, real_words: Container[str]) -> set[int]:
        """Names that share a word with this one, or nearly do. A word in `real_words` is no misspelling."""
        found: set[int] = set()
        by_word = self._by_word
        for word, halves in _search_words(name.words):
            if word in by_word:
                found.update(by_word[word])
                continue
            found.update(place for half in halves if half in by_word for place in by_word[half])
            if len(word) >= MIN_TYPO_LENGTH - 1 and word[0] in self._by_letter and word not in real_words:
                for close, _, _ in process.extract(word, self._by_letter[word[0]], scorer=OSA.distance, score_cutoff=1):
                    found.update(by_word[close])
        return found


@lru_cache(maxsize=1 << 16)
def _search_words(words: Words) -> list[tuple[str, list[str]]]:
    """The telling words of a name, each with the first halves that a map may write apart: верхне(волжская)."""
    telling = [word for word in words if len(word) > 2 and word not in RANKS and word not in MODIFIERS]
    return [
        (word, [word[:cut] for cut in range(3, len(word) - 3) if word[cut - 1] in "ое"])
        for word in dict.fromkeys([*(telling or words), _squashed(words)[0]])
    ]


def same_district(one: Words, other: Words) -> bool:
    """Районы get renamed after their towns and back: Борский район is городской округ Бор."""
    return len(one) == len(other) and all(map(_same_root, one, other))


def _same_root(one: str, other: str) -> bool:
    short, long = sorted((one, other), key=len)
    if is_adjective(short) and short.endswith(("ий", "ый", "ое", "ая", "ой")):
        return short[:-2] == long[:-2]
    root = short.rstrip(_VOWELS + "ь") if len(short) > 3 else short
    return short == long or (len(root) >= 3 and len(long) - len(root) <= 7 and long.startswith(root))
