"""What a header says its column holds."""

import re
import tomllib
from collections.abc import Sequence
from functools import lru_cache
from importlib.resources import files
from typing import Literal, NamedTuple

from etazh.errors import BadInput
from etazh.messages import Message

_WORDS = tomllib.loads(files("etazh.tables").joinpath("vocabulary.toml").read_text(encoding="utf-8"))
CELLS: dict[str, str] = {kind: f"(?i){pattern}" for kind, pattern in _WORDS["cells"].items()}

PLACES = ("region", "district", "town", "settlement")
NUMBERS = ("holding", "house", "fraction", "letter", "block", "building", "structure", "litera", "annex")
PARTS = (*PLACES, "street", "address", *NUMBERS)  # in the order that an address is put together

POINT_ROLES = ("lat", "lon", "point")

_LONGEST_HEADER = 200
_CYRILLIC = str.maketrans("aceopxykmthb", "асеорхукмтнв")


class Role(NamedTuple):
    name: str
    rank: int  # lower is surer


def plain(header: str | None) -> str:
    """A header with case, punctuation and look-alike letters levelled."""
    spaced = re.sub(r"(?<=[a-zа-я])(?=[A-ZА-Я])", " ", header or "").lower().replace("ё", "е")
    words = re.findall(r"[^\W_]+|№", spaced)
    return " ".join(word if word.isascii() else word.translate(_CYRILLIC) for word in words)


@lru_cache(maxsize=4096)
def header_role(header: str | None) -> Role | None:
    if not header or len(header) > _LONGEST_HEADER:
        return None
    text = plain(header)
    role = _role(text)
    if role and role.name == "address" and role.rank > 1:  # "Адрес (улица)" is the street
        part = _role(re.sub(r"^(адрес|address|addr) ", "", text))
        return part if part and part.name in PARTS and part.name != "address" else role
    return role


def _role(text: str) -> Role | None:
    for name, patterns in _WORDS["headers"].items():
        for rank, pattern in enumerate(patterns):
            if re.fullmatch(pattern, text):
                return None if name == "other" else Role(name, rank)
    return None


def pick(wanted: str | int, names: Sequence[str], what: Literal["sheet", "column"]) -> int:
    """The place of the sheet or column that the user named or numbered."""
    if isinstance(wanted, str):
        if wanted in names:
            return names.index(wanted)
        alike = [place for place, name in enumerate(names) if plain(wanted) and plain(name) == plain(wanted)]
        if len(alike) == 1:
            return alike[0]
    if str(wanted).isdecimal() and 1 <= int(wanted) <= len(names):
        return int(wanted) - 1
    raise BadInput(f"tables.no_such_{what}", wanted=wanted, names=quote_names(names))


def quote_names(names: Sequence[str | None], most: int = 12) -> Message:
    """Names of sheets or columns for a message, each in quotes and cut short."""
    quoted = [Message("tables.quoted", name=" ".join(name.split())[:40]) for name in names if name]
    if len(quoted) > most:
        return Message("tables.names_and_more", names=quoted[:most], more=len(quoted) - most)
    return Message("tables.names", names=quoted)
