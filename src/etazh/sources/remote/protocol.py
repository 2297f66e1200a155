"""What a remote source is asked, and what it must do: build a request and read the reply.

Transport, retries and limits are not its concern. To add a source, subclass `RemoteSource` in a file of this package
and give it a line in `model.sources`.
"""

import math
import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING

from etazh.model.fields import Answer
from etazh.model.sources import SERVICES
from etazh.model.status import Status

if TYPE_CHECKING:
    from etazh.sources.remote.limits import Policy
    from etazh.sources.remote.replies import Reply

NOT_FOUND = Answer(Status.NOT_FOUND)
WELL_KNOWN_ADDRESS = "Москва, Тверская улица, 13"


@dataclass(frozen=True, slots=True)
class Point:
    """Where the geocoder `via` put an address."""

    via: str
    lat: float
    lon: float
    exact: bool
    region: str | None = None
    settlement: str | None = None


@dataclass(frozen=True, slots=True)
class Question:
    key: str
    address: str  # as the row has it; candidates are checked against this
    query: str  # in the map's spelling
    floors_only: bool = False  # the building is known
    point: Point | None = None  # for a source that surveys


@dataclass(frozen=True)
class Request:
    path: str  # added to the source's URL unless that already ends with it
    parameters: dict[str, str] = field(default_factory=dict)
    form: dict[str, str] | None = None  # makes the request a POST
    usual_prefix: str = ""  # goes before the path when the URL has none of its own


class RemoteSource(ABC):
    batched = False  # whether one request carries a whole batch
    test_question = Question("", WELL_KNOWN_ADDRESS, WELL_KNOWN_ADDRESS)  # a working source always answers this
    policy: "Policy | None" = None  # of its public server
    key_parameter = "key"  # carries the key of a paid source

    @abstractmethod
    def request(self, questions: Sequence[Question]) -> Request:
        """The request for one question, or for a batch."""

    @abstractmethod
    def read(self, questions: Sequence[Question], reply: "Reply") -> Sequence[Answer | Question]:
        """An answer for each question, or a `Fault`. A source that is not batched may give a follow-up question."""

    def most_questions(self, query: str) -> int:
        """How many questions one address may take, follow-ups included."""
        return 1

    def requests_for(self, questions: int, batch_size: int) -> int:
        return math.ceil(questions / batch_size) if self.batched else questions


@cache
def remote_source(name: str) -> RemoteSource:
    """A source's file is imported only once the source is used."""
    source: RemoteSource = pkgutil.resolve_name(f"{__package__}.{SERVICES[name].implementation}")()
    return source
