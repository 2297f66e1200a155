"""What a building's walls are made of, from a register's words or a map's tag."""

import re

import polars as pl

from etazh.model.columns import map_distinct

# The first match wins, so the narrower phrase stands before the wider.
_WORDS = {
    "mixed": r"смешан|комбинир|mixed",
    "monolithic": r"монолит|monolith",
    "panel": r"панел|panel",
    "block": r"блок|блоч|block",
    "brick": r"кирпич|brick",
    "wood": r"дерев|брус|бревен|щитов|каркасно-засып|wood|timber|\blog",
    "stone": r"камен|stone|granite",
    "concrete": r"бетон|ж/б|concrete",
    "metal": r"металл|metal|steel",
}


def walls_of(words: pl.Series) -> pl.Series:
    """Null where the words name no material of walls, as with plaster or glass, which only face a wall."""
    return map_distinct(words, _term)


def _term(words: str) -> str | None:
    return next((term for term, pattern in _WORDS.items() if re.search(pattern, words.lower())), None)
