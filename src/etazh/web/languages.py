"""The language of a request, and how figures and labels read in it."""

import re
from typing import Annotated

from fastapi import Depends
from starlette.requests import HTTPConnection

from etazh.messages import LANGUAGES, Language
from etazh.model.fields import labels_of

COOKIE = "etazh_language"
_RANGE = re.compile(r"\s*([a-z]+)[^;]*(?:;\s*q=([01](?:\.[0-9]*)?))?\s*")


class PageLanguage(Language):
    """Prefers the dashboard's wording of a message, which names controls where the command line's names flags."""

    def __init__(self, code: str) -> None:
        super().__init__(code, "dashboard")

    def field(self, value: object, name: str) -> str:
        """The value of a result's field."""
        if labels := labels_of(name):
            return self.label(str(value), labels.kind)
        return self.format_field(value, "g" if isinstance(value, float) else "")

    def number(self, value: float | None, digits: int = 0) -> str:
        return "" if value is None else self.format_field(value, f",.{digits}f")


API_LANGUAGE = PageLanguage("en")  # of the API's data; its errors follow the request


def language_of(request: HTTPConnection) -> PageLanguage:
    """The one chosen on the page, else the browser's favourite of the two, else English."""
    if (chosen := request.cookies.get(COOKIE, "")) in LANGUAGES:
        return PageLanguage(chosen)
    ranges = filter(None, map(_RANGE.fullmatch, request.headers.get("accept-language", "")[:300].lower().split(",")))
    known = [(weight, found[1]) for found in ranges if found[1] in LANGUAGES and (weight := float(found[2] or 1))]
    return PageLanguage(max(known, key=lambda pair: pair[0], default=(0, LANGUAGES[0]))[1])


RequestLanguage = Annotated[PageLanguage, Depends(language_of)]
