"""Telling the user what will be downloaded, and asking first if it is much."""

import math
import shutil
from pathlib import Path

from etazh.downloads.downloader import Offer, partials_of
from etazh.errors import BadInput
from etazh.messages import Message
from etazh.reporting import Reporter
from etazh.settings import Settings

MEGABYTE, GIGABYTE = 10**6, 10**9
Offers = dict[Path, Offer]


class Consent:
    def __init__(self, settings: Settings, reporter: Reporter, *, yes: bool) -> None:
        self._home, self._reporter = settings.home, reporter
        self._allowance = math.inf if yes else settings.maps.ask_above_mb * MEGABYTE

    def ask(self, maps: Offers, optional: Offers) -> Message | None:
        """One question covers both. Raises if the maps cannot be had, and gives the reason if only the rest cannot."""
        offers = maps | optional
        files = [Message("downloads.file", file=path.name, size=_size(offer.size)) for path, offer in offers.items()]
        hosts = list(dict.fromkeys(offer.url.host for offer in offers.values()))
        self._reporter.say(Message("downloads.plan", hosts=hosts, folder=self._home, size=_amount(offers), files=files))
        if lack := self._lack_of_room(maps):
            raise BadInput(lack)
        refusal = self._lack_of_room(offers)
        offers = maps if refusal else offers
        # An optional file of unknown size is bounded by its time limit.
        unbounded = any(offer.size is None for offer in maps.values()) and self._allowance < math.inf
        if not (unbounded or _total(offers) > self._allowance):
            return refusal
        if self._reporter.confirm(Message("downloads.question", size=_amount(offers))):
            return refusal
        if unbounded or _total(maps) > self._allowance:
            raise BadInput("downloads.maps_need_consent", size=_amount(maps))
        return Message("downloads.needs_consent", size=_amount(offers))

    def _lack_of_room(self, offers: Offers) -> Message | None:
        begun = sum(partial.stat().st_size for path in offers for partial in partials_of(path))
        free = shutil.disk_usage(next(filter(Path.exists, (self._home, *self._home.parents)))).free
        if _total(offers) - begun > free:
            return Message("downloads.no_room", size=_amount(offers), folder=self._home, free=_size(free))
        return None


def _total(offers: Offers) -> int:
    return sum(offer.size or 0 for offer in offers.values())


def _amount(offers: Offers) -> Message:
    total = _total(offers)
    if all(offer.size is not None for offer in offers.values()):
        return _size(total)
    return Message("downloads.over", size=_size(total)) if total else _size(None)


def _size(size: int | None) -> Message:
    if size is None:
        return Message("downloads.unknown_size")
    if size >= GIGABYTE:
        return Message("downloads.gigabytes", size=size / GIGABYTE)
    return Message("downloads.megabytes", size=max(size / MEGABYTE, 1.0))
