"""What the user can say about how a file is read, and how a result is written."""

from collections.abc import Iterable
from dataclasses import dataclass

from etazh.errors import BadInput
from etazh.messages import ENGLISH, LANGUAGES, Language
from etazh.model.fields import Group

# A column's name, or its number from 1.
ColumnName = str | int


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


def groups_named(given: str | Iterable[str]) -> tuple[Group, ...]:
    names = [name.lower() for name in split_names(given)]
    for name in names:
        if name not in list(Group):
            raise BadInput("output.unknown_group", name=name, groups=list(Group))
    return tuple(group for group in Group if group in names)


def language_named(name: str) -> Language:
    if name.lower() not in LANGUAGES:
        raise BadInput("output.unknown_language", name=name, languages=LANGUAGES)
    return Language(name.lower())
