"""Lengths of time as people write them: 4h30m, 90s."""

import re
from typing import Annotated

from pydantic import BeforeValidator, Field

from etazh.errors import naming
from etazh.messages import Message
from etazh.settings.section import InvalidValue

UNITS = {"d": 86_400, "h": 3_600, "m": 60, "s": 1}
PART = re.compile(r"(\d{1,9}(?:\.\d+)?)\s*([dhms])\s*")


def parse_duration(text: str) -> float:
    """Seconds in `text`. Every number needs its unit."""
    written = text.strip().lower()
    if not written or PART.sub("", written):
        raise InvalidValue("settings.write_duration")
    return sum(float(number) * UNITS[unit] for number, unit in PART.findall(written))


def duration(seconds: float) -> Message:
    """The two largest units of `seconds`. In English it has the form that `parse_duration` reads."""
    left, counts = round(seconds), list[tuple[str, int]]()
    for unit, size in UNITS.items():
        count, left = divmod(left, size)
        if count or counts:
            counts.append((unit, count))
    parts = [Message(f"settings.unit_{unit}", value=count) for unit, count in counts[:2] if count]
    if len(parts) == 2:
        return Message("settings.two_units", first=parts[0], second=parts[1])
    return parts[0] if parts else Message("settings.unit_s", value=0)


def duration_flag(flag: str, text: str) -> float:
    """The seconds that a flag such as --deadline gives."""
    with naming(flag):
        if seconds := parse_duration(text):
            return seconds
        raise InvalidValue("settings.zero_duration")


def _seconds(value: object) -> object:
    return parse_duration(value) if isinstance(value, str) and value.strip()[-1:].isalpha() else value


# A setting in seconds, written as a number or with units.
Duration = Annotated[float, BeforeValidator(_seconds), Field(gt=0, le=366 * UNITS["d"])]
