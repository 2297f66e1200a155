"""The keys under which decisions and remote answers are kept, and so the lists for which they hold.

A stored key is the row's own key and, after a tab, its scope:

    г. Тула, ул. Мира, 5      none: the text names one house in all Russia
    д. Ольховка, 9            where the map put it, so that another region's Ольховка has another key
    ул. Мира, 5               its list
    г. Тула, ул. Мира, школа  its list; and with no house number, its own key is its text
"""

import polars as pl

from etazh.address import regions
from etazh.address.column import Parsed
from etazh.address.where import Where
from etazh.model.frames import answers_of
from etazh.model.sources import MAP

SCOPE_SEPARATOR = "\t"
CELLS_PER_DEGREE = 10  # about 11 km by 6 km


def scoped_keys(parsed: Parsed, local: pl.DataFrame, list_token: str) -> pl.Series:
    """The stored key of each row of the local stage. A key that is not an address, such as a point, needs no scope."""
    where = parsed.rows["where"]
    rows = local.select(
        "key",
        "address",
        numbered=parsed.rows["house"].is_not_null() | where.is_null(),
        one_place=pl.Series(map(_names_one_place, parsed.wheres), dtype=pl.Boolean).gather(where).fill_null(True),
        any_place=pl.Series((bool(one.best.places) for one in parsed.wheres), dtype=pl.Boolean).gather(where),
    )
    scoped = (rows["key"].is_not_null() & ~(rows["numbered"] & rows["one_place"])).arg_true()
    if scoped.is_empty():
        return local["key"]
    rows = rows[scoped].hstack(answers_of(local[scoped], MAP).select("settlement", "lat", "lon"))
    cell = pl.concat_str((pl.col("lat", "lon") * CELLS_PER_DEGREE).floor().cast(pl.Int32), separator=",")
    resolved = pl.col("numbered") & pl.col("any_place") & pl.col("settlement").is_not_null()
    text = pl.col("address").str.replace_all(r"[\s\x00]+", " ").str.strip_chars()
    key = pl.concat_str(
        pl.when("numbered").then("key").otherwise(text),
        pl.coalesce(pl.when(resolved).then(cell), pl.lit(list_token)),
        separator=SCOPE_SEPARATOR,
    )
    return local["key"].clone().scatter(scoped, rows.select(key).to_series())


def _names_one_place(where: Where) -> bool:
    """Тула; Тульская обл., г. Венёв; Тульская обл., Венёвский р-н, д. Ольховка. Not Тульская обл., д. Ольховка."""
    places = where.best.places
    if not (places and where.region):
        return False
    outermost = places[0]
    large = outermost.type == "" and outermost.key in regions.large_towns()
    return large or outermost.type == "город" or bool(where.best.districts)


def own_key(key: str) -> str:
    """A stored key less its scope. Within one list, that is all that tells rows apart."""
    return key.partition(SCOPE_SEPARATOR)[0]


def own_keys(keys: pl.Expr) -> pl.Expr:
    return keys.str.split_exact(SCOPE_SEPARATOR, 1).struct[0]


def list_scope(list_token: str) -> str:
    """The ending of the keys that hold for this list only."""
    return SCOPE_SEPARATOR + list_token
