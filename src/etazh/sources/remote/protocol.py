"""What a source must do: build a request and read the reply. Transport, retries and limits are not its concern."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

from etazh.sources.remote.records import Answer, Question
from etazh.sources.remote.replies import Reply


@dataclass(frozen=True)
class Request:
    path: str  # added to the source's URL unless that already ends with it
    parameters: dict[str, str] = field(default_factory=dict, repr=False)
    form: dict[str, str] | None = None  # makes the request a POST
    usual_prefix: str = ""  # goes before the path when the URL has none of its own


class Source(Protocol):
    batched: bool  # one request carries a whole batch
    probe: Question  # a working source always answers this

    def request(self, questions: Sequence[Question]) -> Request:
        """The request for one question, or for a batch."""

    def read(self, questions: Sequence[Question], reply: Reply) -> Sequence[Answer | Question]:
        """An answer for each question, or a `Fault`. A source that is not batched may give a follow-up question."""
