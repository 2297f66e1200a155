"""Which columns hold the address, by their names and else by their cells."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from etazh.errors import BadInput
from etazh.messages import Message
from etazh.tables.contents import Sample, is_address, is_region, is_town, looks_like
from etazh.tables.vocabulary import NUMBERS, PARTS, PLACES, header_role, quote_names

MOST, NEARLY_ALL = 0.5, 0.9
BLOCKS_AT_MOST = 0.8  # the share of houses that have a корпус
UNTELLING = re.compile(r"(?i)column_\d+|№|номер|number|\w{1,2}\d*")  # names that a column of house numbers may bear
# In the order that they are tried.
CELL_TESTS: dict[str, str | Callable[[str], bool]] = {
    "house": "house",
    "block": "block",
    "address": is_address,
    "street": "street",
    "town": is_town,
    "region": is_region,
    "district": "district",
}


class NoAddress(BadInput):
    """The sheet is about something else."""


@dataclass(frozen=True)
class AddressColumn:
    """A column that holds the address or a part of it."""

    role: str  # one of PARTS
    column: int
    type_column: int | None = None  # holds "ул", "г" and the like


def columns_with_role(names: Sequence[str], role: str) -> list[tuple[int, int]]:
    """The rank and place of each column whose name gives it `role`, surest first."""
    found = enumerate(map(header_role, names))
    return sorted((guess.rank, place) for place, guess in found if guess and guess.name == role)


def find_parts(names: Sequence[str], sample: Sample) -> list[AddressColumn]:
    search = _RoleSearch(names, sample)
    search.take_named_columns()
    search.drop_misleading_names()
    search.correct_names_by_cells()
    if search.has_whole_address():
        search.drop_repeated_parts()
    elif search.has("address", "street", "house"):
        search.drop_address_without_number()
    elif not (search.has("house", "address") or search.has("house", "street")):
        search.complete_from_cells()
    search.check_complete()
    search.take_rare_litera_for_letter()
    return _in_address_order(list(search.roles.items()), names)


def chosen_parts(places: Sequence[int], names: Sequence[str], sample: Sample) -> list[AddressColumn]:
    """The columns that the user named: in an address's order if each one's role is plain, else in the user's."""
    if len(places) == 1:
        return [AddressColumn("address", places[0])]
    roles: list[str | None] = []
    for place in places:
        named = header_role(names[place])
        role = named.name if named and named.name in PARTS else _role_by_cells(place, sample)
        roles.append("block" if role == "house" and "house" in roles else role)
    if "building" in roles and not {"house", "address"} & set(roles):
        at = roles.index("building")
        roles[at] = "house" if _may_name_house(names[places[at]]) else "building"
    if None in roles:
        return [AddressColumn(role or "address", place) for role, place in zip(roles, places, strict=True)]
    return _in_address_order([(role, place) for role, place in zip(roles, places, strict=True) if role], names)


class _RoleSearch:
    """The steps of `find_parts`. Each example is a header, then a row after the slash."""

    def __init__(self, names: Sequence[str], sample: Sample) -> None:
        self.names, self.sample = names, sample
        self.roles: dict[str, int] = {}  # each role's column

    def has(self, *roles: str) -> bool:
        return all(role in self.roles for role in roles)

    def has_any(self, *roles: str) -> bool:
        return any(role in self.roles for role in roles)

    def mostly(self, role: str, test: str | Callable[[str], bool]) -> bool:
        return role in self.roles and self.sample.share(self.roles[role], test) >= MOST

    def take_named_columns(self) -> None:
        """`Город;Улица;Дом`. Beside `house_number`, `building_number` is the строение."""
        self.roles = {role: place for role in PARTS if (place := self._best_named(role)) is not None}
        for rank, place in columns_with_role(self.names, "house"):
            if rank and place != self.roles["house"]:
                self.roles.setdefault("building", place)

    def drop_misleading_names(self) -> None:
        """`Регион / Центр-2` is a firm's own territory, and `Строение / склад` a kind of building."""
        if not self.mostly("region", lambda cell: is_region(cell) or is_town(cell)):
            self.roles.pop("region", None)
        for role in self.roles.keys() & {"holding", "building", "structure", "annex"}:
            if self.sample.cells(self.roles[role]) and not self.mostly(role, _is_number):
                del self.roles[role]

    def correct_names_by_cells(self) -> None:
        """`Дом / ул. Мира, 5` is an address, `Адрес 1 / Тула` a town, and `street,building / Мира,5` has a house."""
        if self.mostly("house", is_address):
            self.roles.setdefault("address", self.roles.pop("house"))
        for _, place in columns_with_role(self.names, "address"):
            if place not in self.roles.values() and (role := _role_by_cells(place, self.sample)) in PLACES:
                self.roles.setdefault(role, place)
        numbered = self.has("house") or self.mostly("address", "numbered") or self.mostly("street", "numbered")
        if not numbered and self.has("building") and _may_name_house(self.names[self.roles["building"]]):
            self.roles["house"] = self.roles.pop("building")

    def has_whole_address(self) -> bool:
        """`Адрес;Дом / ул. Мира, 5;5` has, and `Адрес;Дом / Микрорайон 3;5` has not."""
        return self.mostly("address", "numbered") and (not self.has("house") or self._share_in_address("house") >= MOST)

    def drop_repeated_parts(self) -> None:
        """`Адрес;Улица;Дом / ул. Мира, 5;Мира;5` gives the same address once more, in pieces."""
        self.roles.pop("street", None)
        if self.roles.pop("house", None) is not None:
            for role in self.roles.keys() & set(NUMBERS):
                if self._share_in_address(role) >= NEARLY_ALL:
                    del self.roles[role]

    def drop_address_without_number(self) -> None:
        """`Адрес;Улица;Дом / ул. Мира;Мира;5` says the street twice."""
        if self.mostly("address", "street") or not self.sample.cells(self.roles["address"]):
            del self.roles["address"]

    def complete_from_cells(self) -> None:
        """Fill in what the header leaves unsaid, or all of it where there is none."""
        if not self.has("address") and self.mostly("street", "numbered"):  # `Улица / ул. Мира, 5`
            self.roles["address"] = self.roles.pop("street")
            return
        unnamed = self._unnamed_columns()
        if self.has("address"):
            if "address" not in unnamed or self.mostly("address", _is_words):
                return
            del self.roles["address"]  # `Адрес;Где / 17;ул. Мира, 5`
        self._take_unnamed_street(unnamed)
        self._take_unnamed_places(unnamed)
        if not self.has("address"):
            self._take_unnamed_numbers(unnamed)
        elif self.has("house"):
            self.roles = {role: place for role, place in self.roles.items() if role not in NUMBERS}

    def check_complete(self) -> None:
        if self.has("address") or (self.has("house") and self.roles.keys() - set(NUMBERS)):
            return
        names, advice = quote_names(self.names), Message("tables.name_the_columns")
        if self.has("street"):
            raise BadInput("tables.no_house_column", names=names, advice=advice)
        raise NoAddress("tables.no_address_column", names=names, advice=advice)

    def take_rare_litera_for_letter(self) -> None:
        """Where литеры are in use every building has one, so a half-empty `Литера` holds the А of 12А."""
        if self.has("litera") and not self.has("letter") and self.sample.fullness(self.roles["litera"]) <= MOST:
            self.roles["letter"] = self.roles.pop("litera")

    def _share_in_address(self, role: str) -> float:
        return self.sample.repeated(self.roles[role], self.roles["address"])

    def _best_named(self, role: str) -> int | None:
        """`Фактический адрес` outranks `Юридический адрес`, unless it is empty or has no house numbers."""
        found = columns_with_role(self.names, role)
        if role == "address" and len(found) > 1:
            found = [(rank, at) for rank, at in found if self.sample.share(at, "numbered") >= MOST] or found[:1]
        found = [(rank, place) for rank, place in found if self.sample.cells(place)] or found[:1]
        rivals = [place for rank, place in found if rank == found[0][0]]
        if role in ("address", "street") and len({tuple(self.sample.cells(place)) for place in rivals}) > 1:
            raise self._rivals_error("tables.rivals_for_address", rivals)
        return rivals[0] if rivals else None

    def _unnamed_columns(self) -> dict[str | None, list[int]]:
        """The columns whose names say nothing, by the role that their cells suggest."""
        unnamed: dict[str | None, list[int]] = {}
        for place, name in enumerate(self.names):
            if name and not header_role(name):
                unnamed.setdefault(_role_by_cells(place, self.sample), []).append(place)
        return unnamed

    def _take_unnamed_street(self, unnamed: dict[str | None, list[int]]) -> None:
        """`Имя;Где / Заря;Тула, Мира 5`."""
        for role in ("address", "street"):
            if role in unnamed and not self.has_any("address", "street"):
                if len(unnamed[role]) > 1:
                    raise self._rivals_error("tables.rivals_for_address", unnamed[role])
                self.roles[role] = unnamed[role][0]

    def _take_unnamed_places(self, unnamed: dict[str | None, list[int]]) -> None:
        """`г. Тула;ул. Мира;5`, where the header names no place."""
        if not self.has_any(*PLACES):
            self.roles |= {role: unnamed[role][0] for role in PLACES if role in unnamed}

    def _take_unnamed_numbers(self, unnamed: dict[str | None, list[int]]) -> None:
        """`Тула;Мира;5;2`: the house, then the street and the town before it and the корпус after it."""
        numbers = unnamed.get("house", [])
        words = [place for place in unnamed.get(None, []) if self.sample.share(place, _is_words) >= MOST]
        house = self.roles["house"] if self.has("house") else self._likely_house(numbers, words)
        if house is None:
            return
        self.roles["house"] = house
        if house - 1 in words:
            self.roles.setdefault("street", house - 1)
        town = self.roles.get("street", 0) - 1
        if town in words and not self.has("settlement") and (self.has_any(*PLACES) or self.sample.share(town, is_town)):
            self.roles.setdefault("town", town)
        for role, place in zip(("block", "building"), unnamed.get("block", []), strict=False):
            self.roles.setdefault(role, place)
        nameless = house + 1 in numbers and self.names[house + 1].startswith("column_")
        if nameless and self.sample.fullness(house + 1) < BLOCKS_AT_MOST:
            self.roles.setdefault("block", house + 1)

    def _likely_house(self, numbers: list[int], words: list[int]) -> int | None:
        """Among columns of small numbers, the one after the street, else the one with letters and fractions."""
        lettered = [place for place in numbers if not all(map(_is_whole_number, self.sample.cells(place)))]
        numbers = [place for place in numbers if place in lettered or UNTELLING.fullmatch(self.names[place].strip())]
        if not self.has("street"):
            towns = [self.roles[role] for role in ("town", "settlement") if self.has(role)]
            return next((place + 2 for place in towns if place + 1 in words and place + 2 in numbers), None)
        if self.roles["street"] + 1 in numbers:
            return self.roles["street"] + 1
        likely = lettered or [place for place in numbers if not _counts_rows(self.sample.cells(place))]
        if len(likely) > 1:
            raise self._rivals_error("tables.rivals_for_house", likely)
        return likely[0] if likely else None

    def _rivals_error(self, code: str, rivals: Sequence[int]) -> BadInput:
        columns = [
            Message("tables.numbered_column", number=at + 1, name=quote_names([self.names[at]])) for at in rivals[:12]
        ]
        return BadInput(code, columns=columns, advice=Message("tables.choose_the_columns"))


def _in_address_order(found: Sequence[tuple[str, int]], names: Sequence[str]) -> list[AddressColumn]:
    parts = [
        AddressColumn(role, place, next((at for _, at in columns_with_role(names, f"{role}_type")), None))
        for role, place in found
    ]
    return sorted(parts, key=lambda part: PARTS.index(part.role))


def _role_by_cells(place: int, sample: Sample) -> str | None:
    return next((role for role, test in CELL_TESTS.items() if sample.share(place, test) >= MOST), None)


def _may_name_house(name: str) -> bool:
    """`building` and `Здание` may; `Строение` may not."""
    return any(rank for rank, _ in columns_with_role([name], "building"))


def _is_number(cell: str) -> bool:
    return len(cell) < 3 or cell[0].isdigit() or looks_like("block", cell) or looks_like("house", cell)


def _is_words(cell: str) -> bool:
    return re.search(r"(?i)[а-яё]{3}", cell) is not None and not looks_like("block", cell)


def _is_whole_number(cell: str) -> bool:
    return re.fullmatch(r"\d+([.,]0+)?", cell) is not None


def _counts_rows(cells: Sequence[str]) -> bool:
    return cells[0] == "1" and all(cell.isdecimal() for cell in cells) and list(cells) == sorted(set(cells), key=int)
