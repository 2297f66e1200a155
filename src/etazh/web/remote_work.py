"""The state of remote work, with each source's reply time by the hour of the day."""

import time
from typing import Any

import sqlalchemy as sa

from etazh.dispatch.status import remote_status
from etazh.schedule.hours import reply_by_hour
from etazh.settings import Settings
from etazh.settings.remote import SOURCE_NAMES


def remote_work(engine: sa.Engine, settings: Settings) -> dict[str, Any]:
    by_hour = {name: hours for name in SOURCE_NAMES if (hours := reply_by_hour(engine, settings, name, time.time()))}
    return remote_status(engine, settings) | {"reply_seconds_by_hour": by_hour}
