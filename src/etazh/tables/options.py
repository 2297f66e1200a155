"""What the user can say about a file in place of etazh's own reading of it."""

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


AUTOMATIC = ReadOptions()
