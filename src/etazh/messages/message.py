"""A message before it is worded, and the form in which frames and the store keep it."""

import json
from dataclasses import dataclass
from typing import Any

NOTE_SEPARATOR = "\n"  # JSON escapes any newline inside a message


@dataclass(frozen=True, init=False)
class Message:
    """`code` is `catalogue.name`. An argument is a text, a number, a path, another message, or a list of those."""

    code: str
    arguments: dict[str, Any]

    def __init__(self, code: str, /, **arguments: Any) -> None:
        object.__setattr__(self, "code", code)
        object.__setattr__(self, "arguments", arguments)

    def __hash__(self) -> int:
        return hash(self.code)


def encode_note(*messages: Message | None) -> str | None:
    """A note as it is stored: a line of JSON for each message, or None if there are none."""
    return NOTE_SEPARATOR.join(_ENCODER.encode(message) for message in messages if message) or None


def decode_note(note: str | None) -> list[Message]:
    return [_DECODER.decode(line) for line in note.split(NOTE_SEPARATOR)] if note else []


def note_as_message(note: str | None) -> Message | None:
    return Message("common.several", messages=decode_note(note)) if note else None


def _to_json(value: object) -> object:
    return {"code": value.code, **value.arguments} if isinstance(value, Message) else str(value)


def _from_json(fields: dict[str, Any]) -> Message:
    return Message(fields.pop("code"), **fields)


_ENCODER = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=_to_json)
_DECODER = json.JSONDecoder(object_hook=_from_json)
