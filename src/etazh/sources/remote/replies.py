"""What an HTTP reply means, as far as all sources agree."""

import math
import time
from dataclasses import dataclass
from datetime import UTC
from email.utils import parsedate_to_datetime
from typing import Annotated, TypeVar

from pydantic import Field, TypeAdapter, ValidationError

from etazh.sources.remote.faults import Fault, Refused, Rejected, Throttled, TryLater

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
            raise fault_for(self.status, f"HTTP {self.status}", self.retry_after)

    def parse(self, shape: TypeAdapter[T]) -> T:
        """The JSON body, which must have the given shape."""
        try:
            return shape.validate_json(self.body.replace(rb"\u0000", rb"\u0020"))  # PostgreSQL cannot store NUL
        except ValidationError:
            what = "an HTML page" if self.body.lstrip().startswith(b"<") else "a cut-off or malformed reply"
            raise TryLater("unreadable", f"{what} came instead of an answer") from None


def fault_for(code: int, message: str, retry_after: float | None = None) -> Fault:
    """The fault that a status code stands for, whether HTTP or the body carries it."""
    if code == 429 or (code == 503 and retry_after is not None):
        return Throttled(f"{message}: asked to slow down", retry_after)
    if code in (401, 402, 403, 406, 407, 451):
        return Refused(f"{message}: access is denied; check the key or login, the quota and `contact`")
    if code in (301, 308, 404, 405, 410):
        return Refused(f"{message}: there is no such service at this URL; check `url`")
    if code in (400, 413, 414, 422):
        return Rejected(message)
    return TryLater("server", message)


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
