"""Notes in frames: building them as expressions, and wording a column of them."""

import polars as pl

from etazh.messages.language import Language
from etazh.messages.message import NOTE_SEPARATOR, Message, encode_note


def note_of(code: str, /, **arguments: pl.Expr | str) -> pl.Expr:
    """The encoded message for each row. An argument is an expression or a column's name."""
    if not arguments:
        return pl.lit(encode_note(Message(code)))
    return pl.struct(pl.lit(code).alias("code"), schema=None, eager=False, **arguments).struct.json_encode()


def join_notes(*notes: pl.Expr | str) -> pl.Expr:
    """One note with the messages of all; null where there are none."""
    return pl.concat_str(notes, separator=NOTE_SEPARATOR, ignore_nulls=True).replace("", None)


def word_notes(notes: pl.Series, language: Language) -> pl.Series:
    distinct = notes.drop_nulls().unique()
    return notes.replace_strict(distinct, list(map(language.note, distinct)), default=None, return_dtype=pl.String)
