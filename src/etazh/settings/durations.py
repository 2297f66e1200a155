"""Lengths of time as people write them: 4h30m, 90s."""

import re
from typing import Annotated

from pydantic import BeforeValidator, Field

UNITS = {"d": 86_400, "h": 3_600, "m": 60, "s": 1}
PART = re.compile(r"(\d{1,9}(?:\.\d+)?)\s*([dhms])\s*")


def parse_duration(text: str) -> float:
    """Seconds in `text`. Every number needs its unit."""
    written = text.strip().lower()
    if not written or PART.sub("", written):
        raise ValueError("write a length of time like 4h30m, 45m or 90s")
    return sum(float(number) * UNITS[unit] for number, unit in PART.findall(written))


def format_duration(seconds: float) -> str:
    """The two largest units of `seconds`, in the form that `parse_duration` reads."""
    left = round(seconds)
    parts: list[str] = []
    for unit, size in UNITS.items():
        count, left = divmod(left, size)
        if count or parts:
            parts.append(f"{count}{unit}" if count else "")
    return "".join(parts[:2]) or "0s"


def _seconds(value: object) -> object:
    return parse_duration(value) if isinstance(value, str) and value.strip()[-1:].isalpha() else value


# A setting in seconds, written as a number or with units.
Duration = Annotated[float, BeforeValidator(_seconds), Field(gt=0, le=366 * UNITS["d"])]
