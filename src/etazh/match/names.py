"""Whether two names are those of one street or place, and finding a name among many."""

from collections import defaultdict
from collections.abc import Container, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

from rapidfuzz import process
from rapidfuzz.distance import OSA

from etazh.address.names import Name, format_name
from etazh.address.spelling import is_adjective, is_surname
from etazh.address.vocabulary import DATE_WORDS, FIRST_NAMES, MODIFIERS, RANKS, SIDE_WORDS, TYPE_WORDS, Words
from etazh.messages import Message

# How close two names are. The ranks of a wrong type add to those of the words.
SAME, OTHER_NAME, SHORTENED, MISSPELT, OTHER_TYPE = range(5)
NO_ORDINAL = OTHER_TYPE  # Садовая улица may as well be 2-я Садовая улица as Садовая набережная

MIN_TYPO_LENGTH = 6
LONG_WORD, VERY_LONG_WORD = 8, 10  # the longer a word, the less likely that another name lies one edit away
MAX_DISTRICT_SUFFIX = 7  # Бор and Борский
_VOWELS = "аеиоуыэюяй"
_SOUND_ALIKE = (set("оа"), set("еияэй"), set("иы"), set("ьъ"))
_KEYBOARD = "йцукенгшщзхъ фывапролджэ ячсмитьбю"


class Fit(NamedTuple):
    rank: int  # lower is closer
    sure: bool
    notes: tuple[Message, ...] = ()

    def doubted(self, note: Message) -> "Fit":
        return Fit(self.rank, False, (*self.notes, note))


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
    if same_type(asked, mapped):
        return compare_words(asked, mapped) or _ordinal_left_out(asked, mapped)
    if _words_and_type(asked) == _words_and_type(mapped):
        return EXACT  # ул. Сибирский тракт
    return _other_type(asked, mapped)


def _words_and_type(name: Name) -> list[str]:
    return sorted(TYPE_WORDS.get(word, ("", word))[1] for word in (*name.words, name.type) if word not in ("улица", ""))


def _ordinal_left_out(asked: Name, mapped: Name) -> Fit | None:
    """`ул. Липовая` may be 2-я Липовая улица, but `ул. Марта` is not улица 8 Марта."""
    unnumbered = [word for word in mapped.words if not word.isdecimal()]
    is_ordinal = mapped.kind == "street" and mapped.type != "километр" and DATE_WORDS.isdisjoint(unnumbered)
    if is_ordinal and len(mapped.words) == len(unnumbered) + 1 > 1 and sorted(unnumbered) == sorted(asked.words):
        return Fit(NO_ORDINAL, False, (Message("match.no_ordinal", name=format_name(asked)),))
    return None


def _other_type(asked: Name, mapped: Name) -> Fit | None:
    """`пер. Жукова` may be улица Жукова, provided that nothing else about the name is in doubt."""
    fit = compare_words(asked, mapped)
    numbered = all(word.isdecimal() or len(word) == 1 for word in asked.words)  # 7-я улица is not 7-й переулок
    if (
        not fit
        or not fit.sure
        or fit.rank > SHORTENED
        or numbered
        or (asked.kind == "street") != (mapped.kind == "street")
    ):
        return None
    theirs, ours = (mapped.type, asked.type) if fit.rank == SAME else (format_name(mapped), format_name(asked))
    return Fit(OTHER_TYPE + fit.rank, False, (Message("match.map_has", mapped=[theirs], asked=ours),))


def compare_words(asked: Name, mapped: Name) -> Fit | None:
    """Compare two names, types aside. Numbers and Большая/Малая never bend."""
    if asked.key == mapped.key or _letters_and_numbers(asked.words) == _letters_and_numbers(mapped.words):
        return EXACT
    ours = [word for word in asked.words if word not in mapped.words]
    theirs = [word for word in mapped.words if word not in asked.words]
    if len(ours) == len(theirs) == 1 and _is_typo(ours[0], theirs[0]):
        return Fit(MISSPELT, _is_common_slip(ours[0], theirs[0]), (Message("match.misspelt", name=format_name(asked)),))
    if len(ours) == len(asked.words) or not (ours or theirs):
        return None
    if set(ours + theirs) <= SIDE_WORDS:  # Средний проспект and Средний проспект В.О.
        return None if ours and theirs else Fit(SHORTENED, True)
    return _same_person(asked, mapped, ours, theirs)


def _same_person(asked: Name, mapped: Name, ours: list[str], theirs: list[str]) -> Fit | None:
    """Compare names that share a surname and differ in the words `ours` and `theirs`: Жукова and Маршала Жукова."""
    shared = [word for word in asked.words if word in mapped.words]
    surname = next(
        (word for word in reversed(shared) if len(word) > 2 and word not in RANKS and not word.isdecimal()), ""
    )
    if not surname or surname in FIRST_NAMES or surname in MODIFIERS:
        return None
    ours, theirs = _without_initials(ours, theirs)
    theirs, ours = _without_initials(theirs, ours)
    our_roles, their_roles = (
        {_role(word, surname, name) for word in words} for words, name in ((ours, asked), (theirs, mapped))
    )
    # A map puts a given name first, so what it has after a surname is more of the surname: Новикова-Прибоя.
    if None in our_roles | their_roles or our_roles & their_roles or "trailing" in their_roles:
        return None
    if "trailing" in our_roles and their_roles:
        return None
    if "trailing" in our_roles or (our_roles and their_roles):  # Маршала Жукова and Георгия Жукова
        return Fit(SHORTENED, False, (Message("match.other_person", name=format_name(asked)),))
    return Fit(SHORTENED, True)


def _role(word: str, surname: str, name: Name) -> str | None:
    """What a word adds to a surname: a rank, a given name, or a trailing word that only looks like a given name."""
    if word in RANKS:
        return "rank"
    if word in FIRST_NAMES or (len(word) == 1 and word.isalpha() and not is_adjective(surname)):
        return "given"
    in_genitive = word[-1] in "аяы" and not (is_adjective(word) or is_surname(word) or word in TYPE_WORDS)
    if not (in_genitive and is_surname(surname)):
        return None
    return "given" if name.words.index(word) < name.words.index(surname) else "trailing"


def _letters_and_numbers(words: Words) -> tuple[str, list[str]]:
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


@lru_cache(maxsize=1 << 14)
def _is_typo(typed: str, meant: str) -> bool:
    """Whether one edit made `typed` of `meant`.

    Other real names lie one edit away too, so the first letter must stand (Томская is not Омская), and the last may be
    lost or garbled but not turned into another ending (Ленино is not Ленина).
    """
    if len(typed) < MIN_TYPO_LENGTH - 1 or len(meant) < MIN_TYPO_LENGTH or typed.isdecimal():
        return False
    if typed[0] != meant[0] or OSA.distance(typed, meant) != 1:
        return False
    return typed[-1] == meant[-1] or sorted(typed) == sorted(meant) or _has_broken_ending(typed, meant)


def _has_broken_ending(typed: str, meant: str) -> bool:
    """`Татарска` and `Татарскач` for Татарская."""
    garbled = typed[-1] not in _VOWELS + "ь" and not is_adjective(typed) and not is_surname(typed)
    return len(meant) > MIN_TYPO_LENGTH and (typed == meant[:-1] or garbled)


def _is_common_slip(typed: str, meant: str) -> bool:
    """Whether a typo is of a kind that people make so often that it leaves no doubt."""
    if sorted(typed) == sorted(meant):  # two letters swapped
        return True
    if typed[-1] != meant[-1]:
        return False
    at = next((at for at, pair in enumerate(zip(typed, meant, strict=False)) if pair[0] != pair[1]), -1)
    if len(typed) != len(meant):  # a letter lost or added; in a short word, only a doubled one or a sign
        longer = max(typed, meant, key=len)
        return len(longer) >= LONG_WORD or longer[at] in (longer[at - 1], "ь", "ъ")
    pair = typed[at] + meant[at]
    if any(set(pair) <= letters for letters in _SOUND_ALIKE):
        return True
    near = pair in _KEYBOARD or pair[::-1] in _KEYBOARD or set(pair) <= set(_VOWELS)
    return len(meant) >= (LONG_WORD if near else VERY_LONG_WORD)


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
        for word in dict.fromkeys([*(telling or words), _letters_and_numbers(words)[0]])
    ]


def same_district(one: Words, other: Words) -> bool:
    """Районы get renamed after their towns and back: Борский район is городской округ Бор."""
    return len(one) == len(other) and all(map(_same_root, one, other))


def _same_root(one: str, other: str) -> bool:
    short, long = sorted((one, other), key=len)
    if is_adjective(short) and short.endswith(("ий", "ый", "ое", "ая", "ой")):
        return short[:-2] == long[:-2]
    root = short.rstrip(_VOWELS + "ь") if len(short) > 3 else short
    return short == long or (len(root) >= 3 and len(long) - len(root) <= MAX_DISTRICT_SUFFIX and long.startswith(root))
