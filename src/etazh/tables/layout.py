"""How a file was read, to show to the user."""

from dataclasses import dataclass

from etazh.tables.vocabulary import listed

DELIMITERS = {",": "commas", ";": "semicolons", "\t": "tabs", None: "one column"}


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
    remarks: tuple[str, ...]

    def describe(self) -> str:
        facts = []
        if self.sheets:
            kind = "file" if self.encoding else "sheet" if len(self.sheets) == 1 else "sheets"
            facts.append(f"{kind} {listed(self.sheets)}")
        if self.encoding:
            facts.append(f"{self.encoding}, {DELIMITERS.get(self.delimiter) or repr(self.delimiter)}")
        if self.header_row is not None:
            facts.append(f"header in row {self.header_row}" if self.header_row else "no header")
        facts.append(f"address from {listed(self.address_columns)}")
        if self.id_column:
            facts.append(f"id from {listed([self.id_column])}")
        if self.skipped_sheets:
            facts.append(f"sheets not read: {listed(self.skipped_sheets)}")
        return "; ".join([*facts, *self.remarks])
