"""Failures that end a command with one clear line and a documented exit code."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from etazh.messages import ENGLISH, Message


class EtazhError(Exception):
    """The job failed. It takes a message's code and arguments, or the message; `str` words it in English."""

    exit_code = 1

    def __init__(self, code: str | Message, /, **arguments: Any) -> None:
        self.message = code if isinstance(code, Message) else Message(code, **arguments)
        super().__init__(self.message)

    def __str__(self) -> str:
        return ENGLISH.word(self.message)


class BadInput(EtazhError):
    """A file, flag or setting cannot be used. The message names the cause and the fix."""

    exit_code = 2


class Stale(BadInput):
    """A decision, or its undoing, was made on a version of the row that has since changed."""


class Locked(EtazhError):
    """Another run holds this lane."""

    exit_code = 3


class WorkLeft(EtazhError):
    """The run stopped early or is outside its window; the same command carries on."""

    exit_code = 75


@contextmanager
def naming(subject: object) -> Iterator[None]:
    """Put a file's or a flag's name in front of whatever is wrong with it."""
    try:
        yield
    except BadInput as error:
        raise BadInput("common.about", subject=subject, message=error.message) from None
