"""Which columns hold the address, by their names and else by their cells."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from etazh.errors import BadInput
from etazh.tables.contents import Sample, is_address, is_region, is_town, looks_like
from etazh.tables.vocabulary import NUMBERS, PARTS, PLACES, header_role, listed

MOST, NEARLY_ALL = 0.5, 0.9
UNTELLING = re.compile(r"(?i)column_\d+|№|номер|number|\w{1,2}\d*")  # names that a column of house numbers may bear
HINT = "name it with --address-column, once for each part"


class NoAddress(BadInput):
    """The sheet is about something else."""


@dataclass(frozen=True)
class Part:
    role: str  # one of PARTS
    column: int
    type_column: int | None = None  # holds "ул", "г" and the like


def ranked(names: Sequence[str], role: str) -> list[tuple[int, int]]:
    """The rank and place of each column whose name gives it `role`, surest first."""
    found = enumerate(map(header_role, names))
    return sorted((guess.rank, place) for place, guess in found if guess and guess.name == role)


def find_parts(names: Sequence[str], sample: Sample) -> list[Part]:
    found = {role: place for role in PARTS if (place := _named(role, names, sample)) is not None}
    for rank, place in ranked(names, "house"):
        if rank and place != found["house"]:
            found.setdefault("building", place)  # beside house_number, building_number is the строение
    if "region" in found and sample.share(found["region"], lambda cell: is_region(cell) or is_town(cell)) < MOST:
        del found["region"]  # a firm's own territories
    for part in found.keys() & {"holding", "building", "structure", "annex"}:
        if sample.cells(found[part]) and sample.share(found[part], _is_number) < MOST:
            del found[part]  # a building's name or kind

    if "house" in found and sample.share(found["house"], is_address) >= MOST:
        found.setdefault("address", found.pop("house"))
    for _, place in ranked(names, "address"):  # "Адрес 1" may be the town and "Адрес 2" the rest
        if place not in found.values() and (role := _role_by_cells(place, sample)) in PLACES:
            found.setdefault(role, place)
    if _has_whole_address(found, sample):
        found.pop("street", None)
        for role in NUMBERS if "house" in found else ():
            if role in found and (role == "house" or sample.repeated(found[role], found["address"]) >= NEARLY_ALL):
                del found[role]  # the same address once more, in pieces
    elif "address" in found and {"street", "house"} <= found.keys():
        if sample.share(found["address"], "street") >= MOST or not sample.cells(found["address"]):
            del found["address"]
    elif not ("house" in found and found.keys() & {"address", "street"}):
        _complete(found, names, sample)
    if "address" not in found and not ("house" in found and found.keys() - set(NUMBERS)):
        if "street" in found:
            raise BadInput(f"no column of house numbers was found among {listed(names)}; {HINT}")
        raise NoAddress(f"no address column was found among {listed(names)}; {HINT}")
    if "litera" in found and "letter" not in found and sample.fullness(found["litera"]) <= MOST:
        found["letter"] = found.pop("litera")  # where литеры are in use, every building has one
    return _in_order(list(found.items()), names)


def _has_whole_address(found: dict[str, int], sample: Sample) -> bool:
    if "address" not in found or sample.share(found["address"], "numbered") < MOST:
        return False
    return "house" not in found or sample.repeated(found["house"], found["address"]) >= MOST


def chosen_parts(places: Sequence[int], names: Sequence[str], sample: Sample) -> list[Part]:
    """The columns that the user named: in an address's order if each one's role is plain, else in the user's."""
    if len(places) == 1:
        return [Part("address", places[0])]
    roles: list[str | None] = []
    for place in places:
        named = header_role(names[place])
        role = named.name if named and named.name in PARTS else _role_by_cells(place, sample)
        roles.append("block" if role == "house" and "house" in roles else role)
    if None in roles:
        return [Part(role or "address", place) for role, place in zip(roles, places, strict=True)]
    return _in_order([(role, place) for role, place in zip(roles, places, strict=True) if role], names)


def _in_order(found: Sequence[tuple[str, int]], names: Sequence[str]) -> list[Part]:
    parts = [Part(role, place, next((at for _, at in ranked(names, f"{role}_type")), None)) for role, place in found]
    return sorted(parts, key=lambda part: PARTS.index(part.role))


def _named(role: str, names: Sequence[str], sample: Sample) -> int | None:
    found = ranked(names, role)
    if role == "address" and len(found) > 1:
        found = [(rank, place) for rank, place in found if sample.share(place, "numbered") >= MOST] or found[:1]
    found = [(rank, place) for rank, place in found if sample.cells(place)] or found[:1]
    rivals = [place for rank, place in found if rank == found[0][0]]
    if role in ("address", "street") and len({tuple(sample.cells(place)) for place in rivals}) > 1:
        raise _undecided("an address", rivals, names)
    return rivals[0] if rivals else None


def _undecided(what: str, rivals: Sequence[int], names: Sequence[str]) -> BadInput:
    columns = ", ".join(f"{place + 1} ({listed([names[place]])})" for place in rivals[:12])
    return BadInput(f"columns {columns} could each hold {what}; choose with --address-column, once for each part")


def _role_by_cells(place: int, sample: Sample) -> str | None:
    tests: dict[str, str | Callable[[str], bool]] = {
        "house": "house",
        "block": "block",
        "address": is_address,
        "street": "street",
        "town": is_town,
        "region": is_region,
        "district": "district",
    }
    return next((role for role, test in tests.items() if sample.share(place, test) >= MOST), None)


def _complete(found: dict[str, int], names: Sequence[str], sample: Sample) -> None:
    """Fill in from the cells what the header leaves unsaid."""
    if found.keys() & {"street", "address"} == {"street"} and sample.share(found["street"], "numbered") >= MOST:
        found["address"] = found.pop("street")
        return
    free = [place for place, name in enumerate(names) if name and not header_role(name)]
    seen: dict[str | None, list[int]] = {}
    for place in free:
        seen.setdefault(_role_by_cells(place, sample), []).append(place)
    if "address" in found:
        if "address" in seen and sample.share(found["address"], _is_words) < MOST:
            del found["address"]
        else:
            return
    for role in ("address", "street"):
        if role in seen and not found.keys() & {"address", "street"}:
            if len(seen[role]) > 1:
                raise _undecided("an address", seen[role], names)
            found[role] = seen[role][0]
    named_places = found.keys() & set(PLACES)
    for role in ("region", "district", "town"):
        if role in seen and not named_places:
            found[role] = seen[role][0]
    if "address" in found:
        for role in NUMBERS if "house" in found else ():
            found.pop(role, None)
        return

    words = [place for place in seen.get(None, []) if sample.share(place, _is_words) >= MOST]
    if "house" not in found and (house := _house(found, seen.get("house", []), words, names, sample)) is not None:
        found["house"] = house
    if "house" not in found:
        return
    before, after = found["house"] - 1, found["house"] + 1
    if "street" not in found and before in words:
        found["street"] = before
    town = found.get("street", 0) - 1
    if town in words and "settlement" not in found and (found.keys() & set(PLACES) or sample.share(town, is_town)):
        found.setdefault("town", town)
    for role, place in zip(("block", "building"), seen.get("block", []), strict=False):
        found.setdefault(role, place)
    if after in seen.get("house", []) and names[after].startswith("column_") and sample.fullness(after) < 0.8:
        found.setdefault("block", after)


def _house(
    found: dict[str, int], numbers: list[int], words: list[int], names: Sequence[str], sample: Sample
) -> int | None:
    """Among columns of small numbers, the one after the street, else the one with letters and fractions."""
    numbers = [
        place for place in numbers if UNTELLING.fullmatch(names[place].strip()) or not _all_digits(place, sample)
    ]
    if "street" not in found:
        towns = [found[role] for role in ("town", "settlement") if role in found]
        return next((place + 2 for place in towns if place + 1 in words and place + 2 in numbers), None)
    if found["street"] + 1 in numbers:
        return found["street"] + 1
    likely = [place for place in numbers if not _all_digits(place, sample)] or [
        place for place in numbers if not _counts_rows(sample.cells(place))
    ]
    if len(likely) > 1:
        raise _undecided("the house number", likely, names)
    return likely[0] if likely else None


def _is_number(cell: str) -> bool:
    return len(cell) < 3 or cell[0].isdigit() or looks_like("block", cell)


def _is_words(cell: str) -> bool:
    return re.search(r"(?i)[а-яё]{3}", cell) is not None and not looks_like("block", cell)


def _all_digits(place: int, sample: Sample) -> bool:
    return all(re.fullmatch(r"\d+([.,]0+)?", cell) for cell in sample.cells(place))


def _counts_rows(cells: Sequence[str]) -> bool:
    return cells[0] == "1" and all(cell.isdecimal() for cell in cells) and list(cells) == sorted(set(cells), key=int)
