"""Looking up the addresses of concurrent requests together, since several cost little more than one."""

import asyncio
from collections import defaultdict

from fastapi.concurrency import run_in_threadpool

from etazh.messages import Message
from etazh.model.fields import Group
from etazh.pipeline.lookup import Geocoder, Lookup, NoMap
from etazh.web.failures import Refusal

PAUSE_SECONDS, MOST_PAUSES = 0.002, 10

_Options = tuple[str | None, tuple[Group, ...]]
_Request = tuple[str, asyncio.Future[Lookup]]


class BatchingGeocoder:
    """One batch runs at a time, and the requests that come meanwhile make the next."""

    def __init__(self, geocoder: Geocoder) -> None:
        self._geocoder = geocoder
        self._waiting: dict[_Options, list[_Request]] = defaultdict(list)
        self._working: asyncio.Task[None] | None = None
        self._last_batch = 0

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
            await self._let_requests_gather()
            options = next(iter(self._waiting))
            requests = self._waiting.pop(options)
            await self._answer(requests, options)
            self._last_batch = len(requests)

    async def _let_requests_gather(self) -> None:
        """The clients of the last batch are about to ask again. Waiting while they do halves the number of batches."""
        for _ in range(MOST_PAUSES if self._last_batch > 1 else 0):
            count = sum(map(len, self._waiting.values()))
            await asyncio.sleep(PAUSE_SECONDS)
            if count == sum(map(len, self._waiting.values())):
                return

    async def _answer(self, requests: list[_Request], options: _Options) -> None:
        try:
            found = await run_in_threadpool(self._geocoder.look_up, [address for address, _ in requests], *options)
        except Exception as error:
            if len(requests) > 1:  # so that one client's address cannot fail the others'
                for request in requests:
                    await self._answer([request], options)
            elif not requests[0][1].cancelled():
                requests[0][1].set_exception(error)
            return
        for (_, answer), result in zip(requests, found, strict=True):
            if not answer.cancelled():
                answer.set_result(result)
