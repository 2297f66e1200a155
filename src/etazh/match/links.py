"""Resolved "where" texts as two tables: the streets to look for a house in, and what a row gets if none has it."""

from collections.abc import Collection, Sequence
from typing import NamedTuple, get_args, get_type_hints

import polars as pl

from etazh.address import regions
from etazh.address.names import format_name
from etazh.atlas.address_index import RADIUS_M, SUBURB
from etazh.match.names import MISSPELT
from etazh.match.places import NO_TOWN, Gazetteer, Place
from etazh.match.streets import Link, StreetMatch
from etazh.messages import Message, encode_note
from etazh.model.status import Status

FOCUS_RADII = 2.5  # how far from a suburb's node its houses may stand


class _Link(NamedTuple):
    """A street in which to look for the houses of one where."""

    where: int
    street: int
    option: int  # the same for two extracts' copies of one street
    sure: bool
    typos: int
    where_note: str | None
    label: str
    region: str | None
    settlement: str | None
    petersburg: bool
    slash_blocks: bool
    focus_lat: float | None = None  # only houses this near to this point count
    focus_lon: float | None = None
    focus_m: float | None = None
    named_suburb: str | None = None  # the key of its name, to compare with `addr:suburb`
    suburb_needed: bool = False  # only that tag can tell that a house is in the place


class _Fallback(NamedTuple):
    fallback: str  # a status
    why: str | None
    house_missing: bool = False  # the place and the street are on the map
    region: str | None = None
    settlement: str | None = None
    label: str | None = None
    lat: float | None = None
    lon: float | None = None
    street: int | None = None
    place: int | None = None


def _schema(row: type) -> pl.Schema:
    types = {bool: pl.Boolean(), int: pl.UInt32(), float: pl.Float64(), str: pl.String()}
    return pl.Schema({name: types[(get_args(hint) or [hint])[0]] for name, hint in get_type_hints(row).items()})


_LINKS, _FALLBACKS = _schema(_Link), _schema(_Fallback)


def tabulate(resolved: Sequence[StreetMatch], gazetteer: Gazetteer) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The fallbacks, a row for each where, and the links."""
    fallbacks, links = [], []
    for where, one in enumerate(resolved):
        own = _links(where, one, gazetteer)
        links += own
        fallbacks.append(_street_fallback(one, own) or _place_fallback(one, own))
    return pl.DataFrame(fallbacks, _FALLBACKS, orient="row"), pl.DataFrame(links, _LINKS, orient="row")


def _links(where: int, one: StreetMatch, gazetteer: Gazetteer) -> list[_Link]:
    options = {link.option: at for at, link in enumerate(one.links)}
    found, links = one.found, []
    for link in one.links:
        street, fit, place = link.street, link.fit, gazetteer.place(link.street.place)
        rivals = _rivals_note(one, link, options)
        district = f" ({place.district})" if len(found.options) > 1 and place.district else ""
        row = _Link(
            where=where,
            street=street.number,
            option=options[link.option],
            sure=found.sure and fit.sure and not rivals,
            typos=found.misspelt + (fit.rank == MISSPELT),
            where_note=encode_note(found.note, *fit.notes, rivals) if found.note or fit.notes or rivals else None,
            label=", ".join(filter(None, (place.name + district, street.name))),
            region=place.region_name,
            settlement=place.name or None,
            petersburg=place.region == regions.PETERSBURG,
            slash_blocks=place.slash_blocks,
        )
        links.append(_with_focus(row, link.focus, is_hint=link.focus is found.focus) if link.focus else row)
    return links


def _rivals_note(one: StreetMatch, link: Link, options: Collection[tuple[int, str, str]]) -> Message | None:
    """Whether other places or streets fit as well. In `Ленина 1` the улица goes without saying, and the площадь not."""
    if len(one.found.options) > 1:
        return Message("match.fits_places")
    if len(options) == 1:
        return None
    untyped = one.reading.street and not one.reading.street.type
    if untyped and link.street.type == "улица" and sum(type_ == "улица" for _, type_, _ in options) == 1:
        return None
    return Message("match.fits_streets")


def _with_focus(row: _Link, focus: Place, *, is_hint: bool) -> _Link:
    """Keep to the part of the town that the address names: near its node, or by `addr:suburb` where it has none."""
    row = row._replace(named_suburb=" ".join(sorted(focus.words[0].split())))
    if focus.rank == SUBURB and focus.bounded:
        return row._replace(suburb_needed=not is_hint)
    return row._replace(focus_lat=focus.lat, focus_lon=focus.lon, focus_m=FOCUS_RADII * RADIUS_M[focus.rank])


def _street_fallback(one: StreetMatch, links: Sequence[_Link]) -> _Fallback | None:
    """The street, if the map surely has it."""
    for (street, *_), link in zip(one.links, links, strict=True):
        if one.reading.street and link.sure and link.focus_m is None and not link.suburb_needed:
            about = (link.region, link.settlement, link.label)
            return _Fallback(
                Status.STREET, link.where_note, True, *about, street.lat, street.lon, street.number, street.place
            )
    return None


def _place_fallback(one: StreetMatch, links: Sequence[_Link]) -> _Fallback:
    found = one.found
    if not found.options or not (found.options[0][0].name or links):
        return _Fallback(Status.NOT_FOUND, encode_note(found.note), False, regions.NAMES.get(one.reading.region or ""))
    if not one.reading.places:
        return _Fallback(Status.NOT_FOUND, encode_note(NO_TOWN))
    if len(found.options) > 1:
        names = [f"{place.name} ({place.district or place.region_name})" for place, *_ in found.options]
        return _Fallback(Status.AMBIGUOUS, encode_note(Message("match.several_places", places=names)))
    place, street_note = found.options[0][0], None if found.outer_only else _street_note(one, links)
    numbered_in_place = (link.street for link in links if link.sure and not (one.reading.street or link.named_suburb))
    return _Fallback(
        Status.SETTLEMENT,
        encode_note(found.note, street_note),
        not (found.outer_only or street_note),
        *(place.region_name, place.name, place.name, place.lat, place.lon),
        street=next(numbered_in_place, None),
        place=place.number,
    )


def _street_note(one: StreetMatch, links: Sequence[_Link]) -> Message | None:
    """What is wrong with the street, if the address names one."""
    asked = one.reading.street
    if asked and len({link.option for link in links}) > 1:
        return Message("match.several_streets", streets=list(dict.fromkeys(link.label for link in links)))
    if asked and not (links and one.links[0].fit.sure):
        return Message("match.not_mapped", name=format_name(asked))
    return None
