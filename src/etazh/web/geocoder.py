"""Looking up the addresses of concurrent requests together, since several cost little more than one."""

import asyncio
from collections import defaultdict

from fastapi.concurrency import run_in_threadpool

from etazh.messages import Message
from etazh.model.fields import Group
from etazh.pipeline.lookup import Geocoder, Lookup, NoMap
from etazh.web.failures import Refusal

_Options = tuple[str | None, tuple[Group, ...]]
_Request = tuple[str, asyncio.Future[Lookup]]


class BatchingGeocoder:
    """One batch runs at a time, and the requests that come meanwhile make the next."""

    def __init__(self, geocoder: Geocoder) -> None:
        self._geocoder = geocoder
        self._waiting: dict[_Options, list[_Request]] = defaultdict(list)
        self._working: asyncio.Task[None] | None = None

    async def look_up(self, address: str, city: str | None = None, groups: tuple[Group, ...] = ()) -> Lookup:
        answer = asyncio.get_running_loop().create_future()
        self._waiting[city, groups].append((address, answer))
        if self._working is None or self._working.done():
            self._working = asyncio.create_task(self._work())
        try:
            found: Lookup = await answer
        except NoMap:
            raise Refusal(503, Message("web.nothing_to_look_in")) from None
        return found

    async def _work(self) -> None:
        while self._waiting:
            options = next(iter(self._waiting))
            addresses, answers = zip(*self._waiting.pop(options), strict=True)
            batch = asyncio.ensure_future(run_in_threadpool(self._geocoder.look_up, addresses, *options))
            await asyncio.wait([batch])
            for at, answer in enumerate(answers):
                if answer.cancelled():
                    continue
                if error := batch.exception():
                    answer.set_exception(error)
                else:
                    answer.set_result(batch.result()[at])
