"""How long a run may take: its lane's window and deadline, by the calendar."""

import time
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from etazh.errors import BadInput, WorkLeft, naming
from etazh.settings import Settings
from etazh.settings.durations import duration, duration_flag
from etazh.settings.lanes import LANE_NAME, Lane, Window


def zone_of(settings: Settings) -> ZoneInfo | None:
    """The configured time zone; None stands for this machine's."""
    try:
        return ZoneInfo(settings.timezone) if settings.timezone else None
    except (KeyError, ValueError, OSError):
        raise BadInput("lanes.bad_timezone", name=settings.timezone) from None


def local_time(moment: float, settings: Settings) -> datetime:
    return datetime.fromtimestamp(moment, UTC).astimezone(zone_of(settings))


def lane_of(settings: Settings, name: str, deadline: str | None = None, window: str | None = None) -> Lane:
    """The lane's settings under the flags. A lane needs no table in etazh.toml."""
    if not LANE_NAME.fullmatch(name):
        raise BadInput("lanes.bad_name")
    flags: dict[str, object] = {}
    if deadline is not None:
        flags["deadline"] = duration_flag("--deadline", deadline)
    if window is not None:
        with naming("--window"):
            flags["window"] = Window.parse(window)
    return settings.lanes.get(name, Lane()).model_copy(update=flags)


def seconds_allowed(settings: Settings, lane: Lane, now: float | None = None) -> float | None:
    """Until the deadline or the window's end, whichever is sooner. Outside the window, raises `WorkLeft`."""
    if lane.window is None:
        return lane.deadline
    now = time.time() if now is None else now
    opens, closes = lane.window.span(now, zone_of(settings))
    if now < opens:
        moment = f"{local_time(opens, settings):%Y-%m-%d %H:%M %Z}"
        raise WorkLeft("lanes.outside_window", window=str(lane.window), opens=moment, wait=duration(opens - now))
    return min(closes - now, lane.deadline or closes)
