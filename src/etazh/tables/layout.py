"""How a file was read, to show to the user."""

from dataclasses import dataclass

from etazh.messages import Message
from etazh.tables.vocabulary import quote_names

DELIMITERS = {",": "commas", ";": "semicolons", "\t": "tabs", None: "none"}


@dataclass(frozen=True)
class Layout:
    sheets: tuple[str, ...]
    skipped_sheets: tuple[str, ...]  # hidden, or without addresses
    encoding: str | None  # of a text file
    delimiter: str | None
    header_row: int | None  # from 1; 0 if there is no header; None for Parquet and frames
    columns: tuple[str, ...]
    address_columns: tuple[str, ...]
    id_column: str | None
    remarks: tuple[Message, ...]
    point_columns: tuple[str, ...] = ()
    house_id_columns: tuple[str, ...] = ()
    floors_column: str | None = None

    def describe(self) -> Message:
        facts = []
        if self.sheets:
            kind = "file" if self.encoding else "sheet" if len(self.sheets) == 1 else "sheets"
            facts.append(Message(f"tables.from_{kind}", names=quote_names(self.sheets)))
        if self.encoding:
            kind = DELIMITERS.get(self.delimiter, "other")
            facts.append(Message(f"tables.delimited_{kind}", encoding=self.encoding, delimiter=self.delimiter))
        if self.header_row:
            facts.append(Message("tables.header_in_row", row=self.header_row))
        elif self.header_row == 0:
            facts.append(Message("tables.no_header"))
        if self.address_columns:
            facts.append(Message("tables.address_from", names=quote_names(self.address_columns)))
        if self.point_columns:
            facts.append(Message("points.from_columns", names=quote_names(self.point_columns)))
        if self.house_id_columns:
            facts.append(Message("ids.from_columns", names=quote_names(self.house_id_columns)))
        if self.floors_column:
            facts.append(Message("points.floors_from", names=quote_names([self.floors_column])))
        if self.id_column:
            facts.append(Message("tables.id_from", names=quote_names([self.id_column])))
        if self.skipped_sheets:
            facts.append(Message("tables.sheets_not_read", names=quote_names(self.skipped_sheets)))
        return Message("common.several", messages=[*facts, *self.remarks])
