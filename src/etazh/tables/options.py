"""What the user can say about how a file is read, and how a result is written."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from typing import TypeVar

from etazh.errors import BadInput
from etazh.messages import ENGLISH, LANGUAGES, Language
from etazh.model.fields import Group

# A column's name, or its number from 1.
ColumnName = str | int
_Code = TypeVar("_Code", bound=StrEnum)


@dataclass(frozen=True)
class ReadOptions:
    sheet: str | int | None = None  # a name, or a number from 1
    header_row: int | None = None  # from 1; 0 if there is no header
    address_columns: tuple[ColumnName, ...] = ()
    id_column: ColumnName | None = None
    floors_column: ColumnName | None = None
    encoding: str | None = None
    delimiter: str | None = None


@dataclass(frozen=True)
class WriteOptions:
    overwrite: bool = False  # replace a file that is not etazh's own
    language: Language = ENGLISH
    groups: tuple[Group, ...] = ()  # what `--add` asks for
    columns: tuple[str, ...] = ()  # the only ones to write


AUTOMATIC = ReadOptions()
PLAIN = WriteOptions()


def split_names(given: str | Iterable[str]) -> list[str]:
    """The values of a flag that may be repeated, or hold several with commas between."""
    texts = [given] if isinstance(given, str) else given
    return [name.strip() for text in texts for name in text.split(",") if name.strip()]


def codes_named(kind: type[_Code], given: str | Iterable[str], error: str = "export.unknown_code") -> tuple[_Code, ...]:
    """The codes that a flag names, in the order in which they are declared."""
    names = [name.lower() for name in split_names(given)]
    for name in names:
        if name not in list(kind):
            raise BadInput(error, name=name, known=list(kind))
    return tuple(code for code in kind if code in names)


def groups_named(given: str | Iterable[str]) -> tuple[Group, ...]:
    return codes_named(Group, given, "output.unknown_group")


def language_named(name: str) -> Language:
    if name.lower() not in LANGUAGES:
        raise BadInput("output.unknown_language", name=name, languages=LANGUAGES)
    return Language(name.lower())
