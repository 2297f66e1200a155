"""What a building's walls are made of, from a register's words or a map's tag."""

import polars as pl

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
WALLS = tuple(_WORDS)


def walls_of(words: pl.Series) -> pl.Series:
    """Null where the words name none of WALLS, as with plaster or glass, which only face a wall."""
    distinct = words.drop_nulls().unique().to_frame("words")
    text = pl.col("words").str.to_lowercase()
    terms = distinct.select(
        pl.coalesce(pl.when(text.str.contains(pattern)).then(pl.lit(term)) for term, pattern in _WORDS.items())
    )
    return words.replace_strict(distinct["words"], terms.to_series(), default=None, return_dtype=pl.String)
