"""Addresses in one standard spelling, with their parts: the columns of `--add address`."""

import re
from collections.abc import Iterable
from itertools import pairwise

import polars as pl

from etazh.address import regions
from etazh.address.column import ParsedColumn, parse_column
from etazh.address.geocoder_text import spell_place, spell_street
from etazh.address.house_number import House
from etazh.address.names import STREET_KINDS, Name, read_name
from etazh.address.reading import Reading, is_large_town
from etazh.address.unread import FLAT
from etazh.address.where import Where
from etazh.model.status import Status

WRITTEN_POSTCODE = r"(?:^|[^0-9:.-])([1-6][0-9]{5})(?:$|[^0-9:])"  # no piece of a cadastral number or a point
UNSAID_TYPE = "улица"
_SHORT_TYPES = {"город": "г.", "поселок": "п.", "село": "с.", "деревня": "д.", "хутор": "х.", "снт": "СНТ"}
_PLACE_PARTS = pl.Schema(dict.fromkeys(("region", "district", "settlement", "street", "where_key"), pl.String()))
_HOUSE_PARTS = pl.Schema(dict.fromkeys(("house", "korpus", "stroenie", "litera", "number", "house_key"), pl.String()))


def standardise(addresses: pl.Series, result: pl.DataFrame) -> pl.DataFrame:
    """What a source is sure of is spelt as the source has it, so that one building has one address.

    `result` has each row's status, region, settlement, matched_address and osm_id.
    """
    matched = result["status"] == Status.MATCHED
    found = result.select(pl.when(matched | (result["status"] == Status.STREET)).then("matched_address")).to_series()
    own, mapped = parse_column(addresses), parse_column(found)
    parts = _place_parts(own, mapped, result).hstack(_house_parts(own, mapped, matched))
    is_city = pl.col("region").is_in([regions.NAMES[code] for code in regions.FEDERAL_CITIES.values()])
    region = pl.when(is_city).then("г. " + pl.col("region")).otherwise("region")
    region = pl.when(pl.col("settlement").str.starts_with(region).ne_missing(True)).then(region)
    names = pl.concat_str(region, "district", "settlement", "street", separator=", ", ignore_nulls=True)
    readable = pl.col("where_key").is_not_null() & (result["status"] != Status.INVALID)
    columns = {
        "standard_address": pl.concat_str(names, "number", separator=", ", ignore_nulls=True),
        "address_postcode": pl.lit(addresses.str.extract(WRITTEN_POSTCODE)),
        **{f"address_{part}": pl.col(part) for part in (*_PLACE_PARTS.names()[:4], *_HOUSE_PARTS.names()[:4])},
        "address_flat": pl.lit(own.rows["unused"].str.extract(FLAT).str.to_uppercase()),
    }
    building = pl.when(matched).then(result["osm_id"])
    return parts.select(
        *(pl.when(readable).then(value).alias(name) for name, value in columns.items()),
        building_key=pl.coalesce(building, pl.when(readable).then(pl.col("where_key") + "|" + pl.col("house_key"))),
    )


def _place_parts(own: ParsedColumn, mapped: ParsedColumn, result: pl.DataFrame) -> pl.DataFrame:
    rows = result.select("region", "settlement", own=own.rows["where"], mapped=mapped.rows["where"])
    distinct = rows.with_columns(text=mapped.rows["address"]).unique(rows.columns, maintain_order=True)
    spelt = []
    for region, settlement, ours, theirs, mapped_text in distinct.iter_rows():
        wheres = (None if at is None else parsed.wheres[at] for parsed, at in ((own, ours), (mapped, theirs)))
        written, on_map = wheres
        reading = _as_matched(written, on_map, settlement) if on_map else written and written.best
        texts = " ".join(where.text for where in (written, on_map) if where)
        spelt.append(_spell_reading(reading, region, texts, mapped_text) if reading else (None,) * len(_PLACE_PARTS))
    numbered = rows.join(distinct.with_row_index(), rows.columns, "left", nulls_equal=True, maintain_order="left")
    return pl.DataFrame(spelt, _PLACE_PARTS, orient="row")[numbered["index"]]


def _as_matched(written: Where | None, on_map: Where, settlement: str | None) -> Reading:
    """The map's street and town. The row's own places are kept where they agree, since they have their types."""
    key = read_name(settlement or "", ("settlement",)).key

    def in_settlement(where: Where | None) -> Reading | None:
        # A type counts only as the best reading has it: in `тула м.горького 5`, Тула is no местечко.
        readings = (one for one in where.readings() if _has_no_new_types(one, where.best)) if where else ()
        return next((reading for reading in readings if reading.places and reading.innermost.key == key), None)

    theirs = in_settlement(on_map) or on_map.best
    return (in_settlement(written) or theirs)._replace(street=theirs.street, hints=())


def _has_no_new_types(reading: Reading, best: Reading) -> bool:
    return all(not place.type or place in best.places for place in reading.places)


def _spell_reading(
    reading: Reading, region_name: str | None, text: str, mapped_text: str | None
) -> tuple[str | None, ...]:
    """The region, district, settlement, street and key. A town's district is left out."""
    places, street = [_with_type(name) for name in reading.places], reading.street
    implied = (regions.large_towns()[name.key] for name in places if is_large_town(name))
    code = reading.region or (regions.region_named(region_name) if region_name else next(implied, None)) or ""
    districts = () if places and places[-1].type == "город" else reading.districts
    around = ",".join(sorted(name.key for name in (*districts, *places, *reading.hints)))
    return (
        regions.NAMES.get(code),
        _join(f"{_as_written(spell_place(name), text)} {name.type}" for name in districts),
        _join(
            f"{_SHORT_TYPES.get(one.type, one.type)} {_as_written(spell_place(one), text)}".strip() for one in places
        ),
        _on_the_map(street, mapped_text or "") or _as_written(_spell_street(street), text) if street else None,
        f"{code}|{around}|{f'{street.type or UNSAID_TYPE} {street.key}' if street else ''}",
    )


def _spell_street(street: Name) -> str:
    """`пр.` may be a проезд or a проспект, so it stays short. Both take the same endings."""
    if street.type != "пр":
        return spell_street(street)
    return spell_street(street._replace(type="проезд")).replace("проезд", "пр.")


def _with_type(place: Name) -> Name:
    return place._replace(type="город") if is_large_town(place) else place


def _on_the_map(street: Name, address: str) -> str | None:
    """The street as a source's address spells it, if that has its type in full."""
    segments = (segment for segment in address.split(", ") if street.type in segment.lower().split())
    return next((segment for segment in segments if read_name(segment, STREET_KINDS).key == street.key), None)


def _as_written(name: str, text: str) -> str:
    """Give a name back the hyphens and the capitals that `text` has: Ростов-на-Дону, 50 лет ВЛКСМ."""
    acronyms = set(re.findall(r"(?<=[а-я][ .])[А-Я]{2,6}\b|\b[А-Я]{2,6}(?= [а-я])", text))
    words = [word.upper() if word.upper() in acronyms else word for word in name.split()]
    spelt = words[0] if words else ""
    for before, word in pairwise(words):
        spelt += ("-" if f"{before}-{word}".lower() in text.lower() else " ") + word
    return spelt.replace("-На-", "-на-")


def _join(texts: Iterable[str]) -> str | None:
    return ", ".join(texts) or None


def _house_parts(own: ParsedColumn, mapped: ParsedColumn, matched: pl.Series) -> pl.DataFrame:
    houses = pl.DataFrame(list(map(_spell_house, [*own.houses, *mapped.houses])), _HOUSE_PARTS, orient="row")
    theirs = pl.when(matched).then(mapped.rows["house"] + len(own.houses))
    return houses[pl.select(pl.coalesce(theirs, own.rows["house"])).to_series()]


def _spell_house(house: House) -> tuple[str | None, ...]:
    number = (house.number + house.letter + house.second).upper()
    parts = {
        "вл." if house.holding else "д.": number,
        "корп.": house.korpus.upper(),
        "стр.": house.stroenie.upper(),
        "соор.": house.structure.upper(),
        "лит.": house.litera.upper(),
        "уч.": house.plot.upper(),
    }
    spelt = _join(f"{marker} {value}" for marker, value in parts.items() if value)
    if spelt and house.doubt:  # without these words it would be the address of another building
        spelt += f" ({house.doubt[1:].strip()})"
    return number or None, parts["корп."] or None, parts["стр."] or None, parts["лит."] or None, spelt, house.key
