"""Russian and English. Pages and the core are written in English; texts/ holds the rest."""

import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from fastapi import Request

CODES = ("en", "ru")
COOKIE = "etazh_language"
_RANGE = re.compile(r"\s*([a-z]+)[^;]*(?:;\s*q=([01](?:\.[0-9]*)?))?\s*")


@dataclass(frozen=True)
class Language:
    code: str
    texts: Mapping[str, str]
    labels: Mapping[str, str]
    messages: Sequence[tuple[re.Pattern[str], str]]

    def text(self, english: str, *values: object) -> str:
        return self.texts.get(english, english).format(*values)

    def label(self, code: str | None, kind: str | None = None) -> str:
        """What to call a status, a source or another of the core's codes. `kind` tells like codes apart."""
        return self.labels.get(f"{kind}_{code}" if kind else code or "", (code or "").replace("_", " "))

    def message(self, english: str | None) -> str:
        """A note or an error of the core, clause by clause. A clause with no translation stays as it is."""
        return "; ".join(map(self._clause, (english or "").split("; ")))

    def _clause(self, english: str) -> str:
        for pattern, translation in self.messages:
            if found := pattern.fullmatch(english):
                return translation.format(*map(self._clause, found.groups()))
        lead, colon, rest = english.partition(": ")
        return f"{lead}: {self._clause(rest)}" if colon and len(english) < 500 else english

    def number(self, value: float | None, digits: int = 0) -> str:
        if value is None:
            return ""
        english = f"{value:,.{digits}f}"
        return english if self.code == "en" else english.replace(",", "\xa0").replace(".", ",")

    def share(self, count: int, total: int) -> str:
        return f"{self.number(100 * count / total, 1)}%" if total else ""

    def duration(self, seconds: float) -> str:
        hours, minutes = divmod(round(seconds) // 60, 60)
        if hours:
            return self.text("{} h {} min", hours, minutes)
        return self.text("{} min {} s", minutes, round(seconds) % 60) if minutes else self.text("{} s", round(seconds))


@cache
def language(code: str) -> Language:
    words = tomllib.loads((Path(__file__).with_name("texts") / f"{code}.toml").read_text(encoding="utf-8"))
    messages = [
        (re.compile(re.escape(english).replace(r"\{\}", "(.{1,300}?)")), translation)
        for english, translation in words.get("messages", {}).items()
    ]
    return Language(code, words.get("texts", {}), words["labels"], messages)


def language_of(request: Request) -> Language:
    """The one chosen on the page, else the browser's favourite of the two, else English."""
    if (chosen := request.cookies.get(COOKIE)) in CODES:
        return language(chosen)
    ranges = filter(None, map(_RANGE.fullmatch, request.headers.get("accept-language", "")[:300].lower().split(",")))
    known = [(weight, found[1]) for found in ranges if found[1] in CODES and (weight := float(found[2] or 1))]
    return language(max(known, key=lambda pair: pair[0], default=(0, CODES[0]))[1])
