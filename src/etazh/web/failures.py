"""Why a request is not served, as a message with an HTTP status."""

from collections.abc import Mapping
from typing import Any

from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from etazh.errors import BadInput, EtazhError, Locked, Stale
from etazh.messages import Message

VALUE_SHOWN = 40  # characters


class Refusal(HTTPException):
    def __init__(self, status: int, message: Message, headers: Mapping[str, str] | None = None) -> None:
        super().__init__(status, headers=headers)
        self.message = message


class NeedsConsent(Refusal):
    """The request would lose something. The message says what, and the same request without `ask_first` goes ahead."""

    def __init__(self, message: Message) -> None:
        super().__init__(409, message)


def as_refusal(error: Exception) -> Refusal:
    if isinstance(error, Refusal):
        return error
    if isinstance(error, HTTPException):
        return Refusal(error.status_code, Message("web.no_page" if error.status_code == 404 else "web.bad_request"))
    if isinstance(error, RequestValidationError):
        return Refusal(422, Message("common.several", messages=list(map(_bad_value, error.errors()))))
    if isinstance(error, Stale | Locked):
        return Refusal(409, error.message)
    if isinstance(error, EtazhError):
        return Refusal(400 if isinstance(error, BadInput) else 503, error.message)
    return Refusal(503, Message("web.database_silent"))


def _bad_value(fault: dict[str, Any]) -> Message:
    """One of Pydantic's faults, by its type and limits."""
    place, *path = fault["loc"]
    name, kind, limits = path[0] if path else place, fault["type"], fault.get("ctx", {})
    value = str(fault.get("input"))[:VALUE_SHOWN].encode(errors="replace").decode()  # JSON may hold half a character
    if kind == "json_invalid":
        return Message("web.bad_request")
    if kind == "missing":
        return Message("web.value_missing", name=name)
    if kind == "extra_forbidden":
        return Message("web.value_unknown", name=name)
    if "expected" in limits:
        return Message("web.value_not_offered", name=name, value=value, choices=limits["expected"].replace(" or", ","))
    if "ge" in limits:
        return Message("web.value_too_small", name=name, value=value, limit=int(limits["ge"]))
    if "le" in limits:
        return Message("web.value_too_large", name=name, value=value, limit=int(limits["le"]))
    if "max_length" in limits:
        return Message("web.value_too_long", name=name, limit=limits["max_length"])
    if kind.startswith(("int_", "float_")):
        return Message("web.value_not_a_number", name=name, value=value)
    return Message("web.value_bad", name=name, value=value)
