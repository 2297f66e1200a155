"""What an HTTP reply means, as far as all sources agree."""

import math
import time
from dataclasses import dataclass
from datetime import UTC
from email.utils import parsedate_to_datetime
from typing import Annotated, TypeVar

from pydantic import Field, TypeAdapter, ValidationError

from etazh.messages import Message
from etazh.sources.remote.faults import Fault, FaultKind, Refused, Rejected, Throttled, TryLater

T = TypeVar("T")
Latitude = Annotated[float, Field(ge=-90, le=90)]
Longitude = Annotated[float, Field(ge=-180, le=180)]
LONGEST_WAIT = 86_400


@dataclass(frozen=True)
class Reply:
    status: int
    body: bytes
    retry_after: float | None = None

    def check_status(self) -> None:
        if self.status != 200:
            raise fault_for(self.status, Message("remote.http_status", status=self.status), self.retry_after)

    def parse(self, shape: TypeAdapter[T]) -> T:
        """The JSON body, which must have the given shape."""
        try:
            return shape.validate_json(self.body.replace(rb"\u0000", rb"\u0020"))  # PostgreSQL cannot store NUL
        except ValidationError:
            is_page = self.body.lstrip().startswith(b"<")
            raise TryLater(FaultKind.UNREADABLE, Message("remote.html" if is_page else "remote.malformed")) from None


def fault_for(code: int, error: Message, retry_after: float | None = None) -> Fault:
    """The fault that a status code stands for, whether HTTP or the body carries it."""
    if code == 429 or (code == 503 and retry_after is not None):
        return Throttled(Message("remote.slow_down", error=error), retry_after)
    if code in (401, 402, 403, 406, 407, 451):
        return Refused(Message("remote.denied", error=error))
    if code in (301, 308, 404, 405, 410):
        return Refused(Message("remote.no_service", error=error))
    if code in (400, 413, 414, 422):
        return Rejected(error)
    return TryLater(FaultKind.SERVER, error)


def read_retry_after(header: str | None) -> float | None:
    """Seconds from a Retry-After header, which holds either them or a date."""
    if header is None:
        return None
    try:
        seconds = float(header)
    except ValueError:
        try:
            date = parsedate_to_datetime(header)
        except (ValueError, OverflowError):
            return None
        seconds = date.replace(tzinfo=date.tzinfo or UTC).timestamp() - time.time()
    return None if math.isnan(seconds) else min(max(seconds, 0), LONGEST_WAIT)
