"""Checking a remote source's candidate against the address that was asked, by the rules of the local match."""

from dataclasses import dataclass

from etazh.address import regions
from etazh.address.house_number import House, house_of
from etazh.address.names import STREET_KINDS, Name, read_name, shown
from etazh.address.parser import parse
from etazh.address.reading import Reading
from etazh.match import houses
from etazh.match.names import EXACT, MISSPELT, Fit, compare_streets, compare_words, same_district
from etazh.model.status import SCORES, score_of

PLACE_KINDS = ("settlement", "district", "area")


@dataclass(frozen=True)
class Candidate:
    region: str | None
    places: tuple[str, ...]
    street: str | None
    house: str | None
    siblings: tuple[str, ...] | None = None  # all of the street's houses with that number, if the source listed them


@dataclass(frozen=True)
class Verdict:
    status: str
    score: float
    note: str | None


def verify(address: str, candidate: Candidate) -> Verdict:
    """The best verdict over the address's readings."""
    asked = parse(address)
    verdicts = (_judge(reading, asked.house, candidate) for reading in asked.where.readings())
    return max(verdicts, key=lambda verdict: verdict.score)


def _verdict(status: str, note: str) -> Verdict:
    return Verdict(status, SCORES[status], note)


def _judge(reading: Reading, house: House | None, candidate: Candidate) -> Verdict:
    region = regions.region_named(candidate.region) if candidate.region else None
    names = [read_name(text, PLACE_KINDS) for text in candidate.places]
    place = _place_fit(reading, region, names) if region or names else EXACT
    if place is None:
        return _verdict("not_found", "the source's answer is in another town")
    street = _street_fit(reading, candidate, names)
    if street is None:
        return _verdict("settlement", "the source does not know the street")
    mapped = house_of(candidate.house or "")
    if house is None or mapped is None or mapped.base != house.base:
        return _verdict("street" if reading.street else "settlement", "the source does not know the house")
    choice = _house_fit(house, mapped, candidate.siblings, regions.PETERSBURG in (region, reading.region))
    if not choice.houses:
        return _verdict("street", f"the source has {mapped}, not {house}")
    sure = place.sure and street.sure and choice.rank < houses.DIFFERS
    note = "; ".join(filter(None, (place.note, street.note, choice.note))).replace("the map", "the source")
    status = "matched" if sure else "probable"
    return Verdict(status, score_of(status, bool(note)), note or None)


def _house_fit(asked: House, mapped: House, siblings: tuple[str, ...] | None, petersburg: bool) -> houses.Choice:
    """A local habit counts only where the rivals are known, and whichever way the town uses the slash."""
    if siblings is not None:
        rivals = (house for house in map(house_of, siblings) if house and house.base == asked.base)
        family = tuple(dict.fromkeys((mapped, *rivals)))
        choices = [houses.choose(asked, family, houses.Customs(petersburg, blocks)) for blocks in (False, True)]
        if not any(0 in choice.houses for choice in choices):
            return houses.Choice((), houses.DIFFERS, "")
        if all(0 in choice.houses and choice.rank < houses.DIFFERS for choice in choices):
            return choices[0]
    return houses.choose(asked, (mapped,), houses.Customs(petersburg), False)


def _place_fit(reading: Reading, region: str | None, names: list[Name]) -> Fit | None:
    if region and reading.region and region != reading.region:
        return None
    if not reading.places:
        return Fit(0, False, "the address names no town")
    fit = EXACT
    for asked in reading.places:
        if regions.FEDERAL_CITIES.get(asked.key, "") == region:
            continue
        fits = [(name, found) for name in names if (found := compare_words(asked, name)) and found.rank < MISSPELT]
        if any(name.kind != "district" for name, _ in fits):
            continue
        if fits and asked is not reading.innermost:
            continue
        if not fits and asked is reading.innermost:
            return None
        fit = Fit(0, False, f"the source does not place it in {shown(asked)}")
    districts = [name for name in names if name.kind == "district"]
    village = reading.innermost.type != "город" and reading.innermost.key not in regions.large_towns()
    agree = any(same_district(asked.words, name.words) for asked in reading.districts for name in names)
    return None if village and districts and reading.districts and not agree else fit


def _street_fit(reading: Reading, candidate: Candidate, names: list[Name]) -> Fit | None:
    mapped = read_name(candidate.street, STREET_KINDS) if candidate.street else None
    if reading.street is None:
        streetless = mapped is None or any(
            mapped.key == place.key and mapped.kind != "street" for place in reading.places
        )
        return EXACT if streetless else None
    if mapped is None:  # a microdistrict's houses have no street
        areas = (name for name in names if reading.street.kind == "area" and name.kind != "district")
        return next(filter(None, (compare_streets(reading.street, name) for name in areas)), None)
    fit = compare_streets(reading.street, mapped)
    if fit and fit.rank == MISSPELT:  # with no list of the town's streets, it may be a real name
        return fit._replace(sure=False)
    if fit and reading.street.type in ("", "пр") and mapped.type not in ("", "улица"):
        return Fit(fit.rank, False, f"the address does not say that it is a {mapped.type}")
    return fit
