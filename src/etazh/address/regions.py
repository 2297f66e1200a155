"""Russia's regions and large towns, known without a map."""

import csv
from functools import cache, lru_cache
from importlib.resources import files

from rapidfuzz.distance import OSA

from etazh.address.spelling import fold, tokens_of, words_of
from etazh.address.vocabulary import COUNTRY, OKRUG_PLACES, TOWN_ALIASES, TYPES, Words

FEDERAL_CITIES = {"москва": "RU-MOW", "петербург санкт": "RU-SPE", "севастополь": "RU-SEV"}
PETERSBURG = "RU-SPE"
OBLAST_OF_OKRUG = {"RU-KHM": "RU-TYU", "RU-YAN": "RU-TYU", "RU-NEN": "RU-ARK"}
TYPE_TOKENS = frozenset(token for form, (kind, _) in TYPES.items() if kind == "region" for token in form)


def _rows(name: str) -> list[dict[str, str]]:
    return list(csv.DictReader(files("etazh.address").joinpath("data", name).read_text(encoding="utf-8").splitlines()))


def _key(words: Words) -> str:
    return " ".join(sorted(word for word in words if word not in TYPE_TOKENS))


def _key_of(text: str) -> str:
    return _key(words_of(tokens_of(fold(text))))


_REGIONS = _rows("regions.csv")
NAMES = {row["code"]: row["name"] for row in _REGIONS}
BY_NUMBER = {row["number"]: row["code"] for row in _REGIONS}  # the tax service's numbers, as in КЛАДР
OKRUG_OF_PLACE = {_key_of(" ".join(words)): code for words, code in OKRUG_PLACES.items()}
_CODES = {_key_of(name): row["code"] for row in _REGIONS for name in [row["name"], *row["aliases"].split("|")] if name}


@cache
def _regions_by_town() -> dict[str, tuple[str, ...]]:
    towns: dict[str, tuple[str, ...]] = {}
    for row in _rows("towns.csv"):
        key = _key_of(row["name"])
        towns[key] = (*towns.get(key, ()), row["region"])
    return towns


def regions_of_town(key: str) -> tuple[str, ...]:
    """The regions that have a town named like this large one."""
    return _regions_by_town().get(key, ())


@cache
def large_towns() -> dict[str, str | None]:
    """The region of each large town, by the key of its name; None where two regions have one."""
    return {key: codes[0] if len(codes) == 1 else None for key, codes in _regions_by_town().items()}


@cache
def known_words() -> frozenset[str]:
    """Every word in the names of the country, its regions and its large towns."""
    names = [*_CODES, *large_towns(), *map(" ".join, (*COUNTRY, *TOWN_ALIASES))]
    return frozenset(word for name in names for word in name.split())


@lru_cache(maxsize=1 << 16)
def known_region(words: Words) -> str | None:
    """The ISO 3166-2 code of the region with exactly this name."""
    return _CODES.get(_key(words))


@lru_cache(maxsize=1 << 12)
def region_id(words: Words) -> str:
    """A region's code, forgiving one slip. A region that etazh does not know is identified by its name."""
    key = _key(words)
    if key in _CODES:
        return _CODES[key]
    close = {code for name, code in _CODES.items() if len(name) > 7 and OSA.distance(key, name) == 1}
    return close.pop() if len(close) == 1 else key


def region_named(text: str) -> str:
    """The id of the region that a map or a remote source calls `text`."""
    return region_id(words_of(tuple(token for token in tokens_of(fold(text)) if token not in ("г", "город"))))


def includes(named: str, region: str) -> bool:
    """Whether an address that names one region may lie in `region`: Тюменская область includes Югра."""
    return named in (region, OBLAST_OF_OKRUG.get(region))
