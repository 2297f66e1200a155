"""What a building's OpenStreetMap tags say of its floors, height and purpose."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass

from etazh.atlas.purposes import ORGANISATION_KEYS, building_purpose
from etazh.messages import Message, encode_note
from etazh.model.fields import MAX_FLOORS, MAX_HEIGHT_M, MIN_HEIGHT_M

MIN_FLOOR_HEIGHT_M = 1.8
# A tower's floor count on a cottage or a garage is a slip, often the house number in the wrong field.
_MAX_FLOORS_OF = {"detached": 5, "bungalow": 3, "cabin": 3, "hut": 3, "shed": 3, "kiosk": 3, "garage": 9}

_NOT_STANDING = {
    "ruin": ("ruins", "ruin", "collapsed", "destroyed", "demolished", "razed"),
    "building_site": ("construction", "proposed", "planned"),
    "roof": ("roof", "canopy", "carport"),
}
_STATES = {value: state for state, values in _NOT_STANDING.items() for value in values}

# A building that is gone or yet to come may keep its address and floors under a prefixed key.
_LIFECYCLE_KEYS = {f"{value}:building": state for value, state in _STATES.items() if state != "roof"}

_LEVEL_KEYS = ("building:levels", "building:levels:aboveground", "levels")
_HEIGHT_KEYS = ("height", "building:height")
# Every key that `describe` reads.
FACT_KEYS = (
    *("building", "building:part", "building:use", "residential", "ruins", "historic", "landuse"),
    *_LIFECYCLE_KEYS,
    *_LEVEL_KEYS,
    *_HEIGHT_KEYS,
    *ORGANISATION_KEYS,
)

_NUMBER = r"\d+(?:[.,]\d+)?"
_METRES_IN = {
    **dict.fromkeys(("", "m", "м", "meter", "meters", "metre", "metres", "метр", "метра", "метров"), 1.0),
    **dict.fromkeys(("ft", "feet", "foot", "'", "′", "фут", "фута", "футов"), 0.3048),
    **dict.fromkeys(("in", '"', "″"), 0.0254),
    **dict.fromkeys(("cm", "см"), 0.01),
    **dict.fromkeys(("mm", "мм"), 0.001),
    **dict.fromkeys(("km", "км"), 1000.0),
    "yd": 0.9144,
}


@dataclass(frozen=True)
class BuildingFacts:
    floors: int | None
    height_m: float | None
    purpose: str | None
    standing: bool
    note: str | None  # encoded: why `floors` is empty or differs from the tag


def describe(tags: Mapping[str, str]) -> BuildingFacts:
    """Read the tags of a building or of a building's part."""
    purpose = building_purpose(tags)
    if state := _state_unless_standing(tags):
        return BuildingFacts(None, None, purpose, False, encode_note(Message(f"osm.mapped_as_{state}")))

    height = next(filter(None, (read_height(tags[key]) for key in _HEIGHT_KEYS if key in tags)), None)
    key = next((key for key in _LEVEL_KEYS if key in tags), None)
    if key is None:
        return BuildingFacts(None, height, purpose, True, None)
    floors, remark = read_levels(tags[key], _MAX_FLOORS_OF.get(tags.get("building", ""), MAX_FLOORS))
    note = remark and Message("osm.tag_remark", tag=f"{key}={tags[key]}", remark=remark)
    if floors and height and height < floors * MIN_FLOOR_HEIGHT_M:
        # Of the two, the height is the usual slip: the floor count typed twice, or the height of a podium.
        note, height = note or Message("osm.height_too_low", height=height, floors=floors), None
    return BuildingFacts(floors, height, purpose, True, encode_note(note))


def _state_unless_standing(tags: Mapping[str, str]) -> str | None:
    if tags.get("ruins") == "yes" or tags.get("historic") == "ruins":
        return "ruin"
    if kind := tags.get("building") or tags.get("building:part") or tags.get("landuse"):
        return _STATES.get(kind)
    return next((state for key, state in _LIFECYCLE_KEYS.items() if key in tags), None)


def read_levels(text: str, limit: int = MAX_FLOORS) -> tuple[int | None, Message | None]:
    """The floor count in a `building:levels` value, and a remark if it is not a plain count."""
    text = re.sub(r"\s*-?(этаж[а-я]*|эт\.?|floors?|levels?|storeys?)$", "", text.strip().lower())
    # "2,5" is two and a half floors, but "5,9" and "2,5,9" are lists.
    text = re.sub(r"^([1-4]),5$", r"\1.5", text)
    if re.fullmatch(r"-\d+", text):
        return None, Message("osm.levels_implausible")
    pieces = re.split(r"\s*(?:[;,/\\–—-]|\.\.+)\s*|\s+", text.strip(";, "))
    if not all(re.fullmatch(r"[0-9]+(\.[0-9]+)?", piece) for piece in pieces):
        return None, Message("osm.levels_inexact")
    low, high = min(map(float, pieces)), max(map(float, pieces))
    if not 0 < high <= limit:
        return None, Message("osm.levels_implausible")
    floors = max(1, math.floor(high))
    if low != high:
        return floors, Message("osm.levels_range", low=low, high=high)
    return floors, None if floors == high else Message("osm.levels_rounded", floors=floors)


def read_height(text: str) -> float | None:
    """Metres from a `height` value in any usual unit; the greatest of a list or range."""
    heights = [_metres(piece) for piece in re.split(r"(?<=\S)\s*[;–-]\s*", text.strip().lower())]
    if None in heights:
        return None
    height = max(filter(None, heights), default=0)
    return round(height, 2) if MIN_HEIGHT_M <= height <= MAX_HEIGHT_M else None


def _metres(text: str) -> float | None:
    """One length, which may have two terms, as 30'6" has."""
    found = re.fullmatch(rf"({_NUMBER})\s*([^\d\s.,]*)\.?(?:(?<=\D)\s*({_NUMBER})\s*([^\d\s.,]+))?", text)
    if not found:
        return None
    terms = [(number, unit) for number, unit in (found.group(1, 2), found.group(3, 4)) if number]
    if any(unit not in _METRES_IN for _, unit in terms):
        return None
    return sum(float(number.replace(",", ".")) * _METRES_IN[unit] for number, unit in terms)
