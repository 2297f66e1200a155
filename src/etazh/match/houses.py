"""Choosing among the houses of one street that share a number: 16, 16А, 16/1, 16 к1."""

from enum import StrEnum
from functools import lru_cache
from typing import Any, NamedTuple

from etazh.address.house_number import House
from etazh.messages import Message

# How close a mapped house is. From DIFFERS on, the rank grows with the number of parts that differ.
SAME, RESPELT, HABIT, DIFFERS = range(4)
SAME_SITE_M = 100  # outlines that share an address are one house if the gap between them is smaller
MAX_BLOCK = 9  # after a slash, a larger number is never a корпус


class Habit(StrEnum):
    """Ways in which one house gets two numbers. Any one of them may be forgiven, but not two at once."""

    CORNER = "corner"  # 72/32 and 72
    BLOCK = "block"  # 16/1 and 16 к1
    LITERA_A = "litera"  # in St Petersburg, 35 литА and 35
    FILED_LETTER = "letter"  # 12 к. А and 12А, which on its own is only another spelling


class Customs(NamedTuple):
    petersburg: bool = False  # every building has a литера, written in many ways
    slash_blocks: bool = False  # in this town 16/1 is a building beside 16, not a corner house


class Choice(NamedTuple):
    houses: tuple[int, ...]  # indexes of the closest houses; none if all are plainly other buildings
    rank: int  # below DIFFERS, it is this very house
    note: Message | None = None


class _Relation(NamedTuple):
    rank: int
    habits: tuple[Habit, ...] = ()


@lru_cache(maxsize=1 << 16)
def choose(asked: House, mapped: tuple[House, ...], customs: Customs, rivals_known: bool = True) -> Choice:
    """Pick from all of a street's houses with the asked number. A local habit counts only without a rival."""
    if asked.doubt:
        choice = choose(asked.without_doubt(), mapped, customs, rivals_known)
        return choice._replace(rank=max(choice.rank, DIFFERS), note=asked.doubt_note())
    if asked in mapped:
        return Choice((mapped.index(asked),), SAME)
    ours, theirs = _with_litera(asked, customs), [_with_litera(house, customs) for house in mapped]
    related = {at: found for at, house in enumerate(theirs) if (found := _relate(ours, house, customs))}
    if not related:
        return Choice((), DIFFERS)
    rank = min(found.rank for found in related.values())
    closest = tuple(at for at, found in related.items() if found.rank == rank)
    # 33 литА may be 33А, but as well the house without a letter.
    if rank == RESPELT and all(found.habits != (Habit.LITERA_A,) for found in related.values()):
        spelt = [str(mapped[at]) for at in closest]
        return Choice(closest, RESPELT, Message("match.respelt", asked=str(asked), mapped=spelt))
    if rank == HABIT:
        closest = tuple(at for at in closest if Habit.BLOCK in related[at].habits) or closest
        chosen, habits = theirs[closest[0]], related[closest[0]].habits
        contested = any(_is_rival(ours, house, habits, customs) for house in theirs if house != chosen)
        if rivals_known and _is_one_bend(habits) and not contested and all(theirs[at] == chosen for at in closest):
            why = [Message(f"match.habit_{habit}") for habit in habits]
            return Choice(closest, HABIT, Message("match.by_habit", asked=str(asked), mapped=str(chosen), habits=why))
    others = [_name_in_note(mapped[at]) for at in closest]
    return Choice(closest, max(rank, DIFFERS), Message("match.map_has", mapped=others, asked=str(asked)))


def _is_one_bend(habits: tuple[Habit, ...]) -> bool:
    """Литера А is the house itself, so adding it bends nothing: 3 литА is 3/14, but 29/31 литА is not surely 29А."""
    return len(set(habits) - {Habit.LITERA_A}) <= 1


def _name_in_note(house: House) -> Message | str:
    return Message("match.with_addition", house=str(house)) if house.doubt else str(house)


def _with_litera(house: House, customs: Customs) -> House:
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


def _relate(ours: House, theirs: House, customs: Customs) -> _Relation | None:
    """How close two houses are, and which habits explain the difference. None if they are plainly different."""
    if not customs.petersburg and (_may_count_buildings(ours, theirs) or _may_count_buildings(theirs, ours)):
        return _Relation(DIFFERS)
    one, other = _as_letter(ours, theirs), _as_letter(theirs, ours)
    refiled = [Habit.FILED_LETTER] if (one, other) != (ours, theirs) else []
    if one.second.replace("-", "/") == other.second.replace("-", "/"):  # 21-23 and 21/23
        one = one._replace(second=other.second)
    if one == other:
        return _Relation(RESPELT)
    habits: list[Habit] = []
    one = _by_habit(one, other, customs, habits)
    other = _by_habit(other, one, customs, habits)
    if one == other:
        return _Relation(HABIT, (*habits, *refiled))
    parts = _differing_parts(one, other)
    return None if parts is None else _Relation(DIFFERS + 2 * parts + bool(habits))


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


def _by_habit(one: House, other: House, customs: Customs, habits: list[Habit]) -> House:
    """Rewrite `one` as `other` would be written, where a local habit allows, and add that habit to `habits`."""
    if customs.petersburg and one.litera == "а" and not other.litera:
        habits.append(Habit.LITERA_A)
        one = one._replace(litera="")
    if one.second.startswith("/") and not other.second:
        after = one.second[1:]
        if after == other.korpus and not one.korpus:
            habits.append(Habit.BLOCK)
            one = one._replace(second="", korpus=after)
        elif after.isdecimal() and not (customs.slash_blocks and int(after) <= MAX_BLOCK):
            habits.append(Habit.CORNER)
            one = one._replace(second="")
    return one


def _is_rival(asked: House, house: House, habits: tuple[Habit, ...], customs: Customs) -> bool:
    """Whether another house of this number might as well be the one meant."""
    if Habit.CORNER in habits and asked.second and house.letter != asked.letter:
        return False  # 15А is plainly not 15/14
    if Habit.CORNER in habits or (Habit.LITERA_A in habits and not asked.litera):
        return not asked.korpus or house.korpus in ("", asked.korpus)
    if Habit.BLOCK in habits:  # 16 к2 is plainly not 16/1, but 16 may be the corner house 16/1
        return not (house.korpus or house.second or house.letter or (customs.slash_blocks and asked.korpus))
    other_litera = (house.litera or house.letter) not in ("", "а")
    return not other_litera and not (asked.korpus and house.korpus != asked.korpus)


def _differing_parts(one: House, other: House) -> int | None:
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
