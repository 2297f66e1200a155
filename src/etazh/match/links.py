"""Resolved "where" texts as two tables: the streets to look for a house in, and what a row gets if none has it."""

from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from etazh.address import regions
from etazh.address.names import shown
from etazh.atlas.address_index import RADIUS_M
from etazh.match.places import NO_TOWN, Gazetteer
from etazh.match.streets import Resolved

HOUSE_MISSING = "the house is not on the map"
FOCUS_RADII = 2.5


class _Link(NamedTuple):
    where: int
    street: int
    option: int
    sure: bool
    where_note: str | None
    label: str
    region: str | None
    settlement: str | None
    petersburg: bool
    slash_blocks: bool
    focus_lat: float | None
    focus_lon: float | None
    focus_m: float | None


class _Fallback(NamedTuple):
    fallback: str
    why: str
    region: str | None = None
    settlement: str | None = None
    label: str | None = None
    lat: float | None = None
    lon: float | None = None
    street: int | None = None


_NUMBER, _TEXT, _FLAG, _REAL = pl.UInt32(), pl.String(), pl.Boolean(), pl.Float64()
_LINKS = pl.Schema(zip(_Link._fields, [*[_NUMBER] * 3, _FLAG, *[_TEXT] * 4, _FLAG, _FLAG, *[_REAL] * 3], strict=True))
_FALLBACKS = pl.Schema(zip(_Fallback._fields, [*[_TEXT] * 5, _REAL, _REAL, _NUMBER], strict=True))


def tabulate(resolved: Sequence[Resolved], gazetteer: Gazetteer) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The fallbacks, a row for each where, and the links."""
    fallbacks, links = [], []
    for where, one in enumerate(resolved):
        own = _links(where, one, gazetteer)
        links += own
        fallbacks.append(_fallback(one, own))
    return pl.DataFrame(fallbacks, _FALLBACKS, orient="row"), pl.DataFrame(links, _LINKS, orient="row")


def _links(where: int, one: Resolved, gazetteer: Gazetteer) -> list[_Link]:
    options = {link.option: at for at, link in enumerate(one.links)}
    several_places = len(one.found.options) > 1
    # With no type given, улица is the one that goes without saying.
    implied = one.reading.street and not one.reading.street.type and sum(kind == "улица" for _, kind, _ in options) == 1
    links = []
    for street, fit, option, focus in one.links:
        place = gazetteer.place(street.place)
        single = not several_places and (len(options) == 1 or bool(implied and street.type == "улица"))
        note = "; ".join(filter(None, (one.found.note, fit.note)))
        if not single and not note:
            note = f"the address fits several {'places' if several_places else 'streets'}"
        district = f" ({place.district})" if several_places and place.district else ""
        links.append(
            _Link(
                where,
                street.number,
                options[option],
                one.found.sure and fit.sure and single,
                note or None,
                ", ".join(filter(None, (place.name + district, street.name))),
                place.region_name,
                place.name or None,
                place.region == regions.PETERSBURG,
                place.slash_blocks,
                focus.lat if focus else None,
                focus.lon if focus else None,
                FOCUS_RADII * RADIUS_M[focus.rank] if focus else None,
            )
        )
    return links


def _fallback(one: Resolved, links: Sequence[_Link]) -> _Fallback:
    found, asked = one.found, one.reading.street
    if not found.options or not (found.options[0][0].name or links):
        return _Fallback("not_found", found.note, regions.NAMES.get(one.reading.region or ""))
    for (street, *_), link in zip(one.links, links, strict=True):
        if asked and link.sure and link.focus_m is None:
            about = (link.region, link.settlement, link.label)
            return _Fallback("street", HOUSE_MISSING, *about, street.lat, street.lon, street.number)
    if not one.reading.places:
        return _Fallback("not_found", NO_TOWN)
    if len(found.options) > 1:
        names = (f"{place.name} ({place.district or place.region_name})" for place, *_ in found.options)
        return _Fallback("ambiguous", f"several places fit: {'; '.join(names)}")
    if asked and len({link.option for link in links}) > 1:
        why = f"several streets fit, and none has the house: {'; '.join(dict.fromkeys(link.label for link in links))}"
    elif asked and not (links and one.links[0].fit.sure):
        why = f"{shown(asked)} is not on the map"
    else:
        why = HOUSE_MISSING
    why = found.note if found.outer_only else "; ".join(filter(None, (found.note, why)))
    place = found.options[0][0]
    return _Fallback("settlement", why, place.region_name, place.name, place.name, place.lat, place.lon)
