"""Checking a remote source's candidate against the address that was asked, by the rules of the local match."""

from dataclasses import dataclass

from etazh.address import regions
from etazh.address.house_number import House, house_of
from etazh.address.names import STREET_KINDS, Name, format_name, read_name
from etazh.address.parser import parse
from etazh.address.reading import Reading
from etazh.match import houses
from etazh.match.names import EXACT, MISSPELT, Fit, compare_streets, compare_words, same_district
from etazh.match.places import NO_TOWN
from etazh.messages import Message
from etazh.model.status import Status, score_of

PLACE_KINDS = ("settlement", "district", "area")
# The local match's notes, as they read of a remote source.
_OF_A_SOURCE = {
    "match.respelt": "match.source_respelt",
    "match.by_habit": "match.source_by_habit",
    "match.map_has": "match.source_has",
}


@dataclass(frozen=True)
class Candidate:
    region: str | None
    places: tuple[str, ...]
    street: str | None
    house: str | None
    siblings: tuple[str, ...] | None = None  # all of the street's houses with that number, if the source listed them
    litera: str = ""  # where the source keeps it apart from the number


@dataclass(frozen=True)
class Agreement:
    """How far a candidate agrees with an address."""

    status: Status
    notes: tuple[Message, ...] = ()

    @property
    def score(self) -> float:
        return score_of(self.status, bool(self.notes))


def verify(address: str, candidate: Candidate) -> Agreement:
    """The best agreement over the address's readings."""
    asked = parse(address)
    agreements = (_compare(reading, asked.house, candidate) for reading in asked.where.readings())
    return max(agreements, key=lambda agreement: agreement.score)


def _compare(reading: Reading, house: House | None, candidate: Candidate) -> Agreement:
    region = regions.region_named(candidate.region) if candidate.region else None
    names = [read_name(text, PLACE_KINDS) for text in candidate.places]
    place = _place_fit(reading, region, names) if region or names else EXACT
    if place is None:
        return Agreement(Status.NOT_FOUND, (Message("match.source_other_town"),))
    street = _street_fit(reading, candidate, names)
    if street is None:
        return Agreement(Status.SETTLEMENT, (Message("match.source_no_street"),))
    mapped = house_of(candidate.house or "", candidate.litera)
    if house is None or mapped is None or mapped.base != house.base:
        return Agreement(Status.STREET if reading.street else Status.SETTLEMENT, (Message("match.source_no_house"),))
    choice = _house_fit(house, mapped, candidate.siblings, regions.PETERSBURG in (region, reading.region))
    if not choice.houses:
        return Agreement(Status.STREET, (Message("match.source_has", mapped=[str(mapped)], asked=str(house)),))
    sure = place.sure and street.sure and choice.rank < houses.DIFFERS
    notes = filter(None, (*place.notes, *street.notes, choice.note))
    reworded = tuple(Message(_OF_A_SOURCE.get(note.code, note.code), **note.arguments) for note in notes)
    return Agreement(Status.MATCHED if sure else Status.PROBABLE, reworded)


def _house_fit(asked: House, mapped: House, siblings: tuple[str, ...] | None, petersburg: bool) -> houses.Choice:
    """A local habit counts only where the rivals are known, and whichever way the town uses the slash."""
    if siblings is not None:
        rivals = (house for house in map(house_of, siblings) if house and house.base == asked.base)
        family = tuple(dict.fromkeys((mapped, *rivals)))
        choices = [houses.choose(asked, family, houses.Customs(petersburg, blocks)) for blocks in (False, True)]
        if not any(0 in choice.houses for choice in choices):
            return houses.Choice((), houses.DIFFERS)
        if all(0 in choice.houses and choice.rank < houses.DIFFERS for choice in choices):
            return choices[0]
    return houses.choose(asked, (mapped,), houses.Customs(petersburg), False)


def _place_fit(reading: Reading, region: str | None, names: list[Name]) -> Fit | None:
    if region and reading.region and not regions.includes(reading.region, region):
        return None
    if not reading.places:
        return EXACT.doubted(NO_TOWN)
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
        fit = EXACT.doubted(Message("match.source_unplaced", name=format_name(asked)))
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
        return fit.doubted(Message("match.type_unsaid", type=mapped.type))
    return fit
