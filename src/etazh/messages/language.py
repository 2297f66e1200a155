"""Wording messages from the catalogues: `en/tables.po` and `ru/tables.po` hold the codes that start `tables.`.

A text names its arguments as `str.format` does. `{rows:,}` and `{share:.1f}` take the language's separators, a list is
joined by its format (`{rows:; }`) or else by commas, and an argument called `count` chooses among plural forms.
"""

import io
import string
from dataclasses import dataclass
from functools import cache, lru_cache
from gettext import GNUTranslations
from pathlib import Path
from typing import Any

from etazh.messages.message import Message, decode_note

LANGUAGES = ("en", "ru")


@dataclass(frozen=True)
class Language(string.Formatter):
    code: str = "en"
    context: str = ""  # an entry with this `msgctxt` is preferred: the dashboard's advice names no flags

    def word(self, message: Message) -> str:
        count = message.arguments.get("count")
        return self.vformat(_text(self, message.code, count if isinstance(count, int) else None), (), message.arguments)

    def text(self, code: str, /, **arguments: Any) -> str:
        return self.word(Message(code, **arguments))

    def note(self, note: str | None) -> str | None:
        """A stored note, which may hold several messages."""
        return "; ".join(map(self.word, decode_note(note))) or None

    def label(self, code: str | None, kind: str) -> str:
        """What to call a status, a source, a purpose or a field. One with no label, such as a new source, is itself."""
        label = self.text(f"labels.{kind}_{code}")
        return (code or "") if label == f"labels.{kind}_{code}" else label

    def share(self, count: int, total: int) -> str:
        return self.format_field(100 * count / total, ".1f") + "%" if total else ""

    def word_within(self, data: Any) -> Any:
        """Plain data with every message in it worded."""
        if isinstance(data, dict):
            return {name: self.word_within(value) for name, value in data.items()}
        if isinstance(data, list | tuple):
            return [self.word_within(value) for value in data]
        return self.word(data) if isinstance(data, Message) else data

    def format_field(self, value: Any, format_spec: str) -> str:
        if isinstance(value, Message):
            return self.word(value)
        if isinstance(value, list | tuple):
            return (format_spec or ", ").join(self.format_field(item, "") for item in value)
        if isinstance(value, float) or (isinstance(value, int) and format_spec):
            return format(value, format_spec).translate(_separators(self.code))
        return format(value, format_spec)


ENGLISH = Language()


@lru_cache(maxsize=4096)
def _text(language: Language, code: str, count: int | None) -> str:
    catalogue = _catalogue(language.code, code.partition(".")[0])
    if count is not None:
        for plural in (catalogue.npgettext(language.context, code, code, count), catalogue.ngettext(code, code, count)):
            if plural != code:
                return plural
    in_context = catalogue.pgettext(language.context, code)
    return catalogue.gettext(code) if in_context == code else in_context


@cache
def _catalogue(language: str, name: str) -> GNUTranslations:
    from babel.messages import mofile, pofile

    compiled = io.BytesIO()
    with (Path(__file__).with_name(language) / f"{name}.po").open("rb") as source:
        mofile.write_mo(compiled, pofile.read_po(source, locale=language))
    compiled.seek(0)
    return GNUTranslations(compiled)


@cache
def _separators(language: str) -> dict[int, str]:
    from babel import numbers

    return {ord(","): numbers.get_group_symbol(language), ord("."): numbers.get_decimal_symbol(language)}
