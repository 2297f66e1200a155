"""The settings, beyond their being readable."""

import os
from collections.abc import Callable, Iterator
from functools import partial

from etazh.dispatch.cluster import check_cluster
from etazh.doctor.findings import Finding
from etazh.errors import BadInput
from etazh.lanes.windows import lane_of, zone_of
from etazh.schedule.lane_runner import scheduled_windows
from etazh.settings import Settings
from etazh.sources.remote.limits import check_policy

SUBJECT = "settings"
REMEDY = "change etazh.toml or the ETAZH_* variable as the line above says; variables outrank the file"


def is_cluster(settings: Settings) -> bool:
    return settings.broker_url is not None or any(lane.cluster for lane in settings.lanes.values())


def check_settings(settings: Settings) -> Iterator[Finding]:
    faults = [*_refusals(settings), *_home(settings)]
    yield from faults or [Finding("ok", SUBJECT, f"they are valid; state is kept in {settings.home}")]
    lists = [entry.file for lane in settings.lanes.values() for entry in lane.lists]
    for file in dict.fromkeys((*settings.osm, *settings.registers, *lists)):
        if not (os.path.isfile(file) and os.access(file, os.R_OK)):  # noqa: PTH113  (it never raises)
            remedy = "put the file there, or correct its path; a node that only runs a worker does not need it"
            yield Finding("warning", SUBJECT, f"{file.absolute()} is missing or cannot be read", remedy)


def _refusals(settings: Settings) -> Iterator[Finding]:
    """What the other commands would refuse."""
    cluster = is_cluster(settings)
    checks: list[Callable[[], object]] = [partial(zone_of, settings)]
    checks += [partial(check_cluster, settings)] if cluster else []
    for name, source in settings.sources.enabled.items():
        checks.append(partial(check_policy, name, source, settings.contact, cluster=cluster))
    for name, lane in settings.lanes.items():
        checks.append(partial(scheduled_windows, settings, [name]) if lane.lists else partial(lane_of, settings, name))
    messages = {}
    for check in checks:
        try:
            check()
        except BadInput as error:
            messages[str(error)] = Finding("failed", SUBJECT, str(error), REMEDY)
    yield from messages.values()


def _home(settings: Settings) -> Iterator[Finding]:
    nearest = next(folder for folder in (settings.home, *settings.home.parents) if os.path.exists(folder))  # noqa: PTH110
    if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
        remedy = "give this user that folder, or set ETAZH_HOME to another"
        yield Finding("failed", SUBJECT, f"{settings.home} cannot be written to", remedy)
