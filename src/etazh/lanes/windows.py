"""How long a run may take: its lane's window and deadline, by the calendar."""

import time
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from etazh.errors import BadInput, WorkLeft
from etazh.settings import Settings
from etazh.settings.durations import format_duration, parse_duration
from etazh.settings.lanes import LANE_NAME, Lane, Window


def zone_of(settings: Settings) -> ZoneInfo | None:
    """The configured time zone; None stands for this machine's."""
    try:
        return ZoneInfo(settings.timezone) if settings.timezone else None
    except (KeyError, ValueError, OSError):
        raise BadInput(f"bad settings: timezone: {settings.timezone!r} is not a name like Europe/Moscow") from None


def local_time(moment: float, settings: Settings) -> datetime:
    return datetime.fromtimestamp(moment, UTC).astimezone(zone_of(settings))


def lane_of(settings: Settings, name: str, deadline: str | None = None, window: str | None = None) -> Lane:
    """The lane's settings under the flags. A lane needs no table in etazh.toml."""
    if not LANE_NAME.fullmatch(name):
        raise BadInput("--lane takes up to 40 letters, digits, hyphens and underscores")
    flags: dict[str, object] = {}
    for flag, text, parse in (("deadline", deadline, parse_duration), ("window", window, Window.parse)):
        try:
            if text is not None:
                flags[flag] = parse(text)
        except ValueError as error:
            raise BadInput(f"--{flag}: {error}") from None
    if flags.get("deadline") == 0:
        raise BadInput("--deadline must be longer than 0s")
    return settings.lanes.get(name, Lane()).model_copy(update=flags)


def seconds_allowed(settings: Settings, lane: Lane, now: float | None = None) -> float | None:
    """Until the deadline or the window's end, whichever is sooner. Outside the window, raises `WorkLeft`."""
    if lane.window is None:
        return lane.deadline
    now = time.time() if now is None else now
    opens, closes = lane.window.span(now, zone_of(settings))
    if now < opens:
        raise WorkLeft(
            f"outside the window {lane.window}: it opens at {local_time(opens, settings):%Y-%m-%d %H:%M %Z}, "
            f"in {format_duration(opens - now)}"
        )
    return min(closes - now, lane.deadline or closes)
