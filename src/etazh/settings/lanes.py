"""Lanes, their windows and the probe."""

import re
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, tzinfo
from pathlib import Path
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, model_validator

from etazh.settings.durations import Duration
from etazh.settings.section import InvalidValue, Section

DEFAULT_LANE = "default"
LANE_NAME = re.compile(r"[\w-]{1,40}")


@dataclass(frozen=True)
class Window:
    """A daily span by the wall clock. It may cross midnight."""

    opens: time
    closes: time

    @classmethod
    def parse(cls, text: str) -> Self:
        clock = r"\s*([01]?\d|2[0-3]|24(?=:00)):([0-5]\d)\s*"
        if not (found := re.fullmatch(rf"{clock}[-–—]{clock}", text)):
            raise InvalidValue("settings.write_window")
        if (int(found[1]), found[2]) == (int(found[3]), found[4]):
            raise InvalidValue("settings.empty_window")
        return cls(time(int(found[1]) % 24, int(found[2])), time(int(found[3]) % 24, int(found[4])))

    def __str__(self) -> str:
        return f"{self.opens:%H:%M}-{self.closes:%H:%M}"

    def span(self, now: float, zone: tzinfo | None) -> tuple[float, float]:
        """When the window that is open at `now`, or else the next one, opens and closes. No zone means local time."""
        today = datetime.fromtimestamp(now, zone).date()
        spans = (self._span_from(today + timedelta(days), zone) for days in (-1, 0, 1, 2))
        return next((opens, closes) for opens, closes in spans if closes > max(now, opens))

    def _span_from(self, day: date, zone: tzinfo | None) -> tuple[float, float]:
        last = day if self.closes > self.opens else day + timedelta(1)
        return datetime.combine(day, self.opens, zone).timestamp(), datetime.combine(
            last, self.closes, zone
        ).timestamp()


def _window(value: object) -> object:
    return value if isinstance(value, Window) else Window.parse(str(value))


class LaneList(Section):
    """A list that a lane runs: its path, or a table with the path as `file` and some of `run`'s options."""

    file: Path
    out: Path | None = None
    name: str | None = None
    city: str | None = None
    no_osm: bool = False

    @model_validator(mode="before")
    @classmethod
    def _bare_path(cls, value: object) -> object:
        return {"file": value} if isinstance(value, str | Path) else value


class Lane(Section):
    lists: tuple[LaneList, ...] = ()
    window: Annotated[Window, BeforeValidator(_window)] | None = None
    deadline: Duration | None = None
    connections: int | None = Field(default=None, ge=1)  # to each source, from this lane
    cluster: bool = False


class ProbeSettings(Section):
    requests: int = Field(default=10, ge=1, le=1_000)  # in a round
    every: Duration = 1_800
    length: Duration = 86_400
    history: Duration = 28 * 86_400  # older reply times are left out of advice
    spare: float = Field(default=0.25, ge=0, le=10)  # added to a recommended window
    warn_above: float = Field(default=0.8, gt=0, le=1)  # the share of its window that a run may need unwarned
