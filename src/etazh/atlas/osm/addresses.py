"""The addresses in an object's tags, under each of the schemes for corner buildings."""

import polars as pl

from etazh.atlas.osm import opl

# A house number's key, then the keys of its street and its place.
ADDRESS_SCHEMES = (
    ("addr:housenumber", "addr:street", "addr:place"),
    ("addr2:housenumber", "addr2:street", "addr2:place"),
    ("addr3:housenumber", "addr3:street", "addr3:place"),
    ("addr4:housenumber", "addr4:street", "addr4:place"),
    ("addr:housenumber2", "addr:street2", "addr:place2"),
    ("addr:housenumber3", "addr:street3", "addr:place3"),
    ("addr:housenumber_2", "addr:street_2", "addr:place_2"),
)
_LOCALITY = {
    "city": ("addr:city", "addr:town", "addr:village", "addr:hamlet"),
    "suburb": ("addr:suburb", "addr:quarter", "addr:neighbourhood"),
    "district": ("addr:district",),
    "region": ("addr:region", "addr:province", "addr:state"),
}
ADDRESS_KEYS = (
    *(key for scheme in ADDRESS_SCHEMES for key in scheme),
    *(key for keys in _LOCALITY.values() for key in keys),
    "addr:letter",
)
_FRACTION = r"^(\d+\p{L}?)\s*/\s*(\d+(?:\p{L}\b)?)"


def has_address() -> pl.Expr:
    """Whether `tags` may hold a house number."""
    return pl.col("tags").str.contains(r"addr\d?:housenumber")


def locality(name: str) -> pl.Expr:
    return pl.coalesce(map(_text, _LOCALITY[name])).alias(name)


def addresses(owners: pl.DataFrame, owner: str, associated: pl.DataFrame) -> pl.DataFrame:
    """A row for each address in `osm_tags`, beside the column `owner`. `associated` gives streets by `id`."""
    tags = owners.select(owner, "id").hstack(opl.tag_columns(owners["osm_tags"], ADDRESS_KEYS))
    objects = tags.lazy().join(associated.lazy(), on="id", how="left", maintain_order="left")
    first_street, first_place = pl.coalesce(_text("addr:street"), "street"), _text("addr:place")
    found = []
    for position, keys in enumerate(ADDRESS_SCHEMES):
        number, street, place = map(_text, keys)
        if position and tags[keys[0]].null_count() == tags[keys[1]].null_count() == tags.height:
            continue
        if position:
            # "14/9" with a second street is 9/14 on that street.
            first = _text("addr:housenumber")
            turned = first.str.replace(_FRACTION, "${2}/${1}")
            number = pl.coalesce(number, pl.when(street.is_not_null() & first.str.contains(_FRACTION)).then(turned))
        on_first = (street.is_null() & place.is_null()) if position else pl.lit(True)
        address = objects.filter(number.is_not_null()).select(
            owner,
            *map(locality, _LOCALITY),
            second=pl.lit(position > 0),
            housenumber=number,
            letter=_text("addr:letter"),
            street=pl.when(on_first).then(first_street).otherwise(street),
            place=pl.coalesce(place, first_place),
        )
        found.append(address)
    listed = pl.concat(found).with_columns(pl.col("housenumber").str.split(";")).explode("housenumber")
    return listed.with_columns(_text("housenumber")).drop_nulls("housenumber").collect()


def _text(key: str) -> pl.Expr:
    text = pl.col(key).str.strip_chars()
    return pl.when(text != "").then(text)
