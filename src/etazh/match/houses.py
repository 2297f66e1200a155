"""Choosing among the houses of one street that share a number: 16, 16А, 16/1, 16 к1."""

from functools import lru_cache
from typing import Any, NamedTuple

from etazh.address.house_number import NEAR_MARK, House

SAME, RESPELT, HABIT, DIFFERS = range(4)
MAX_BLOCK = 9  # after a slash, a larger number is never a корпус
CORNER, BLOCK, LITERA_A = "corner", "block", "litera"
_HABITS = {
    CORNER: "a corner number on one side only",
    BLOCK: "a корпус written as a fraction",
    LITERA_A: "литера А on one side only",
}
_DOUBTED = "“{}” beside the house number may mean another building"
_LANDMARK = "the address is of a place near this house"


class Customs(NamedTuple):
    petersburg: bool = False  # every building has a литера, written in many ways
    slash_blocks: bool = False  # in this town 16/1 is a building beside 16, not a corner house


class Choice(NamedTuple):
    houses: tuple[int, ...]  # indexes of the closest houses; none if all are plainly other buildings
    rank: int  # below DIFFERS, it is this very house
    note: str


@lru_cache(maxsize=1 << 16)
def choose(asked: House, mapped: tuple[House, ...], customs: Customs, rivals_known: bool = True) -> Choice:
    """Pick from all of a street's houses with the asked number. A local habit counts only without a rival."""
    if asked.doubt:
        choice = choose(asked._replace(doubt=""), mapped, customs, rivals_known)
        note = _LANDMARK if NEAR_MARK in asked.doubt else _DOUBTED.format(asked.doubt)
        return choice._replace(rank=max(choice.rank, DIFFERS), note=note)
    if asked in mapped:
        return Choice((mapped.index(asked),), SAME, "")
    ours, theirs = _plain(asked, customs), [_plain(house, customs) for house in mapped]
    related = {at: found for at, house in enumerate(theirs) if (found := _relate(ours, house, customs))}
    if not related:
        return Choice((), DIFFERS, "")
    rank = min(found[0] for found in related.values())
    closest = tuple(at for at, found in related.items() if found[0] == rank)
    note = f"{asked} is on the map as {' or '.join(str(mapped[at]) for at in closest)}"
    if rank == RESPELT and any(found[1] == (LITERA_A,) for found in related.values()):
        rank = DIFFERS  # литера А may as well be the house without a letter
    if rank == HABIT:
        closest = tuple(at for at in closest if BLOCK in related[at][1]) or closest
        habits = related[closest[0]][1]
        others = [house for house in theirs if house != theirs[closest[0]]]
        contested = any(_rival(ours, house, habits, customs) for house in others)
        if rivals_known and len({theirs[at] for at in closest}) == 1 and not contested:
            return Choice(closest, HABIT, f"{note}: {', '.join(_HABITS[habit] for habit in habits)}")
        rank = DIFFERS
    if rank >= DIFFERS:
        spelt = (f"{mapped[at]}{' with an addition' * bool(mapped[at].doubt)}" for at in closest)
        note = f"the map has {' and '.join(spelt)}, not {asked}"
    return Choice(closest, rank, note)


def _plain(house: House, customs: Customs) -> House:
    """In St Petersburg `стр. А`, `к. А` and `к. 3А` all give the литера."""
    if not customs.petersburg or house.litera:
        return house
    if house.stroenie.isalpha():
        return house._replace(stroenie="", litera=house.stroenie)
    if house.korpus[-1:].isalpha():
        return house._replace(korpus=house.korpus[:-1], litera=house.korpus[-1])
    if house.second[-1:].isalpha():
        return house._replace(second=house.second[:-1], litera=house.second[-1])
    return house


def _relate(ours: House, theirs: House, customs: Customs) -> tuple[int, tuple[str, ...]] | None:
    """How close two houses are, and which habits explain the difference."""
    if not customs.petersburg and (_may_count_buildings(ours, theirs) or _may_count_buildings(theirs, ours)):
        return DIFFERS, ()
    ours, theirs = _as_letter(ours, theirs), _as_letter(theirs, ours)
    if ours.second.replace("-", "/") == theirs.second.replace("-", "/"):
        ours = ours._replace(second=theirs.second)
    if ours == theirs:
        return RESPELT, ()
    habits: list[str] = []
    one, other = _by_habit(ours, theirs, customs, habits)
    other, one = _by_habit(other, one, customs, habits)
    if one == other:
        return HABIT, tuple(habits)
    distance = _distance(one, other)
    return None if distance is None else (DIFFERS + 2 * distance + bool(habits), ())


def _may_count_buildings(house: House, other: House) -> bool:
    """A литера mostly counts the buildings of one plot, from А for the house itself: `12, лит. А` may be 12 or 12А."""
    bare = house._replace(litera="")
    if not house.litera or house.letter:
        return False
    return other == bare._replace(letter=house.litera) or (other == bare and house.litera == "а")


def _as_letter(house: House, other: House) -> House:
    """Registers have no field for a letter, so 12А is filed as `12, к. А` or `12, лит. А`."""
    for part, letter in (("korpus", house.korpus), ("stroenie", house.stroenie), ("litera", house.litera)):
        if not letter.isalpha() or letter == getattr(other, part):
            continue
        emptied: dict[str, Any] = {part: ""}
        if letter == other.letter and house.letter in ("", letter):
            return house._replace(**emptied, letter=letter)
        if house.second and house.second + letter == other.second:
            return house._replace(**emptied, second=other.second)
    return house


def _by_habit(one: House, other: House, customs: Customs, habits: list[str]) -> tuple[House, House]:
    """Rewrite `one` as `other` would be written, where a local habit allows."""
    if customs.petersburg and one.litera == "а" and not other.litera:
        habits.append(LITERA_A)
        one = one._replace(litera="")
    if one.second.startswith("/") and not other.second:
        after = one.second[1:]
        if after == other.korpus and not one.korpus:
            habits.append(BLOCK)
            one = one._replace(second="", korpus=after)
        elif after.isdecimal() and not (customs.slash_blocks and int(after) <= MAX_BLOCK):
            habits.append(CORNER)
            one = one._replace(second="")
    return one, other


def _rival(asked: House, house: House, habits: tuple[str, ...], customs: Customs) -> bool:
    """Whether another house of this number might as well be the one meant."""
    if CORNER in habits and asked.second and house.letter != asked.letter:
        return False  # 15А is plainly not 15/14
    if CORNER in habits or (LITERA_A in habits and not asked.litera):
        return not asked.korpus or house.korpus in ("", asked.korpus)
    if BLOCK in habits:  # 16 к2 is plainly not 16/1, but 16 may be the corner house 16/1
        return not (house.korpus or house.second or house.letter or (customs.slash_blocks and asked.korpus))
    other_litera = (house.litera or house.letter) not in ("", "а")
    return not other_litera and not (asked.korpus and house.korpus != asked.korpus)


def _distance(one: House, other: House) -> int | None:
    """The number of parts that one side lacks or has in another role; None where two parts contradict each other."""
    if bool(one.number) != bool(other.number):  # к815 and 815
        return 1 if sum(map(bool, one[:8])) == sum(map(bool, other[:8])) == 1 else None
    # Fields 1 to 6 run from the letter to the литера.
    differing = [pair for pair in zip(one[1:7], other[1:7], strict=True) if pair[0] != pair[1]]
    ours, theirs = ([pair[side].lstrip("/-") for pair in differing if pair[side]] for side in (0, 1))
    if sorted(ours) == sorted(theirs):
        return int(one.holding != other.holding)
    only_ours, only_theirs = set(ours) - set(theirs), set(theirs) - set(ours)
    if only_ours and only_theirs:
        longer, shorter = sorted((one.second, other.second), key=len, reverse=True)
        extended = one._replace(second="") == other._replace(second="") and longer.startswith(shorter)
        return 1 if extended and not longer[len(shorter)].isdecimal() else None  # 13/14 and 13/14/2
    return len(only_ours) + len(only_theirs) + (one.holding != other.holding)
