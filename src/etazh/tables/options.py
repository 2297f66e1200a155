"""What the user can say about how a file is read, and how a result is written."""

from dataclasses import dataclass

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


AUTOMATIC = ReadOptions()
PLAIN = WriteOptions()
