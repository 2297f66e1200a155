"""The ids by which registers know a house, written where an address would be."""

import polars as pl

FIAS_ID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
CADASTRAL_NUMBER = r"\d{2}:\d{2}:\d{1,7}:\d{1,7}"
HOUSE_ID = rf"(?i)^[\s{{]*({FIAS_ID}|{CADASTRAL_NUMBER})[\s}}]*$"


def read_house_ids(texts: pl.Series) -> pl.Series | None:
    """The id in each text that is one, as `standard_id` has it; None if no text is."""
    if not texts.str.contains(HOUSE_ID).any():
        return None
    return texts.to_frame("id").select(standard_id(pl.col("id").str.extract(HOUSE_ID))).to_series()


def standard_id(text: pl.Expr) -> pl.Expr:
    """Lists pad a cadastral number's parts with zeros in different ways."""
    return text.str.to_lowercase().str.replace_all(r":0+(\d)", ":$1")
