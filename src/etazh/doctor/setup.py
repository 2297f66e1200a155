"""The settings, beyond their being readable."""

import os
from collections.abc import Callable, Iterator
from functools import partial

from etazh.dispatch.cluster import check_cluster
from etazh.doctor.findings import Finding
from etazh.errors import BadInput
from etazh.lanes.windows import lane_of, zone_of
from etazh.messages import Message
from etazh.schedule.lane_runner import scheduled_windows
from etazh.settings import Settings
from etazh.sources.remote.limits import check_policy

SUBJECT = "settings"
REMEDY = Message("doctor.change_setting")


def is_cluster(settings: Settings) -> bool:
    return settings.broker_url is not None or any(lane.cluster for lane in settings.lanes.values())


def check_settings(settings: Settings) -> Iterator[Finding]:
    faults = [*_find_refusals(settings), *_check_home(settings)]
    yield from faults or [Finding("ok", SUBJECT, Message("doctor.settings_valid", home=settings.home))]
    lists = [entry.file for lane in settings.lanes.values() for entry in lane.lists]
    for file in dict.fromkeys((*settings.osm, *settings.registers, *lists)):
        if not (os.path.isfile(file) and os.access(file, os.R_OK)):  # noqa: PTH113  (it never raises)
            text = Message("doctor.file_missing", file=file.absolute())
            yield Finding("warning", SUBJECT, text, Message("doctor.supply_file"))


def _find_refusals(settings: Settings) -> Iterator[Finding]:
    """What the other commands would refuse."""
    cluster = is_cluster(settings)
    checks: list[Callable[[], object]] = [partial(zone_of, settings)]
    checks += [partial(check_cluster, settings)] if cluster else []
    for name, source in settings.sources.enabled.items():
        checks.append(partial(check_policy, name, source, settings.contact, cluster=cluster))
    for name, lane in settings.lanes.items():
        checks.append(partial(scheduled_windows, settings, [name]) if lane.lists else partial(lane_of, settings, name))
    findings = {}
    for check in checks:
        try:
            check()
        except BadInput as error:
            findings[error.message] = Finding("failed", SUBJECT, error.message, REMEDY)
    yield from findings.values()


def _check_home(settings: Settings) -> Iterator[Finding]:
    nearest = next(folder for folder in (settings.home, *settings.home.parents) if os.path.exists(folder))  # noqa: PTH110
    if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
        text = Message("doctor.home_unwritable", home=settings.home)
        yield Finding("failed", SUBJECT, text, Message("doctor.change_home"))
