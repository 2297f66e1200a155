"""The keys under which decisions and remote answers are kept, and so the lists for which they hold.

A stored key is the row's own key and, after a tab, its scope:

    г. Тула, ул. Мира, 5      none: the text names one house in all Russia
    д. Ольховка, 9            where the map put it, so that another region's Ольховка has another key
    ул. Мира, 5               its list; in these two, a postcode is part of the own key
    г. Тула, ул. Мира, 7      its list, if the map has several such houses
    г. Тула, ул. Мира, школа  its list; and with no house number, its own key is its text
"""

from collections.abc import Callable

import polars as pl

from etazh.address import regions
from etazh.address.column import ParsedColumn
from etazh.address.reading import is_large_town
from etazh.address.standard import WRITTEN_POSTCODE
from etazh.address.where import BY_KORPUS, Where
from etazh.model.frames import answers_of
from etazh.model.sources import MAP
from etazh.model.status import Status

SCOPE_SEPARATOR = "\t"
CELLS_PER_DEGREE = 10  # about 11 km by 6 km


def scoped_keys(parsed: ParsedColumn, local: pl.DataFrame, list_token: str) -> pl.Series:
    """The stored key of each row of the local stage. A key that is not an address, such as a point, needs no scope."""
    on_map = answers_of(local, MAP).select("status", "region", "settlement", "lat", "lon")
    rows = _rows(parsed, local["key"]).hstack(on_map)
    one_house = pl.col("numbered") & pl.col("status").ne_missing(Status.AMBIGUOUS)
    everywhere = one_house & pl.col("one_place") & ~pl.lit(_is_namesake(parsed, on_map))
    scoped = rows.select(pl.col("key").is_not_null() & ~everywhere).to_series().arg_true()
    if scoped.is_empty():
        return local["key"]
    cell = pl.concat_str((pl.col("lat", "lon") * CELLS_PER_DEGREE).floor().cast(pl.Int32), separator=",")
    resolved = one_house & pl.col("any_place") & pl.col("settlement").is_not_null()
    scope = pl.coalesce(pl.when(resolved).then(cell), pl.lit(list_token))
    rows = rows[scoped]
    own = pl.concat_str(_own_key(), _which_twin(rows, parsed.wheres), separator="|", ignore_nulls=True)
    keys = rows.select(pl.concat_str(own, scope, separator=SCOPE_SEPARATOR))
    return local["key"].clone().scatter(scoped, keys.to_series())


def keys_within_list(parsed: ParsedColumn) -> pl.Series:
    """The own key of each address, for which no map is needed."""
    return _rows(parsed, parsed.keys()).select(_own_key()).to_series()


def _rows(parsed: ParsedColumn, keys: pl.Series) -> pl.DataFrame:
    where = parsed.rows["where"]

    def by_where(holds: Callable[[Where], bool]) -> pl.Series:
        return pl.Series(map(holds, parsed.wheres), dtype=pl.Boolean).gather(where)

    return parsed.rows.select(
        "address",
        "where",
        key=keys,
        numbered=(parsed.rows["house"].is_not_null() & ~by_where(_lacks_its_street)) | where.is_null(),
        one_place=by_where(_names_one_place).fill_null(True),
        any_place=by_where(lambda one: bool(one.best.places)),
    )


def _own_key() -> pl.Expr:
    """Where the names leave the place open, a postcode may be all that tells two houses apart."""
    address = pl.col("address")
    postcode = pl.when(~pl.col("one_place")).then(address.str.extract(WRITTEN_POSTCODE))
    numbered = pl.concat_str("key", postcode, separator="|", ignore_nulls=True)
    return pl.when("numbered").then(numbered).otherwise(address.str.replace_all(r"[\s\x00]+", " ").str.strip_chars())


def _which_twin(rows: pl.DataFrame, wheres: list[Where]) -> pl.Series:
    """The district and postcode of ambiguous rows that share a key but differ in these, and so may mean two houses."""
    twins = (rows["status"].eq_missing(Status.AMBIGUOUS) & rows["one_place"]).arg_true()
    numbers = rows["where"][twins]
    districts = ["" if at is None else ",".join(name.key for name in wheres[at].best.districts) for at in numbers]
    postcode = pl.col("address").str.extract(WRITTEN_POSTCODE).fill_null("")
    written = rows[twins].select(
        "key", which=(pl.lit(pl.Series(districts, dtype=pl.String)) + postcode).replace("", None)
    )
    clashing = written.select(pl.when(pl.col("which").drop_nulls().n_unique().over("key") > 1).then("which"))
    return rows["key"].clear(rows.height).scatter(twins, clashing.to_series())


def _is_namesake(parsed: ParsedColumn, on_map: pl.DataFrame) -> pl.Series:
    """Whether the map's place is not known to be in the region that the text implies: Октябрьский, the village."""
    implied = parsed.by_where([None if where.best.region else where.region for where in parsed.wheres])
    names = on_map["region"].drop_nulls().unique()
    mapped = on_map["region"].replace_strict(names, list(map(regions.region_named, names)), return_dtype=pl.String)
    return implied.is_not_null() & on_map["settlement"].is_not_null() & implied.ne_missing(mapped)


def _lacks_its_street(where: Where) -> bool:
    """`Тула, 5` is no one house, whereas a village may number its houses with no street."""
    places = where.best.places
    return not where.best.street and len(places) == 1 and is_large_town(places[0]) and BY_KORPUS not in where.text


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
