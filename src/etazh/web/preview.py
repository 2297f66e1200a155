"""What the owner of an uploaded file chooses about its run, and how the file reads under those choices."""

from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import polars as pl
from pydantic import BaseModel, ConfigDict, Field

from etazh.address import regions
from etazh.address.column import ParsedColumn, parse_column
from etazh.address.names import format_name
from etazh.address.points import LAT
from etazh.errors import BadInput
from etazh.messages import Message, decode_note
from etazh.tables.grid import as_text
from etazh.tables.layers import is_layer
from etazh.tables.opening import sheet_names
from etazh.tables.options import ReadOptions
from etazh.tables.reading import read_cells, read_list
from etazh.tables.registers import columns_for
from etazh.web.uploads import Upload, with_bare_names

PREVIEW_ROWS = 6
READING = {"sheet", "header_row", "id_column", "encoding", "delimiter"}
FIELDS_OF_A_REGISTER = ("floors", "year_built", "flats", "total_area")


class Choices(BaseModel):
    """Whatever is left out, etazh works out. A query writes an empty list as one blank item."""

    model_config = ConfigDict(extra="forbid", str_max_length=300)

    sheet: str | None = None
    header_row: int | None = Field(default=None, ge=0, le=10**7)
    address_columns: list[str] = []
    id_column: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    city: str | None = None
    name: str | None = Field(
        default=None, pattern=r"^[^\x00-\x1f]*$", description="Of a new list; a taken one gets a number"
    )
    replace: int | None = Field(default=None, description="The id of a list to update in place of making a new one")
    maps: list[str] | None = Field(
        default=None, description="Ids from /api/maps. By default, the replaced list's, the settings' or downloads"
    )
    registers: list[str] | None = Field(
        default=None,
        description="Ids of uploads or from a list's sources. By default, the replaced list's or the settings'",
    )
    open_data: bool | None = Field(
        default=None, description="Fetch the open registers. By default, with downloaded maps"
    )
    yes: bool = Field(default=False, description="Download maps above the size that needs consent")
    ask_first: bool = Field(default=False, description="Answer 409 if the replaced list would lose rows or a source")

    @property
    def options(self) -> ReadOptions:
        if self.address_columns and not any(self.address_columns):
            raise BadInput("web.tick_a_column")
        return ReadOptions(
            address_columns=tuple(filter(None, self.address_columns)), **self.model_dump(include=READING)
        )

    def page_of(self, upload_id: str) -> str:
        """The upload's page with these choices filled in."""
        chosen = self.model_dump(exclude_defaults=True, exclude={"ask_first"})
        query = urlencode({name: "" if value == [] else value for name, value in chosen.items()}, doseq=True)
        return f"/uploads/{upload_id}?{query}"


def preview(upload: Upload, choices: Choices) -> dict[str, Any]:
    """How the file reads under these choices. If it does not, `problem` says why, beside the columns to pick."""
    about: dict[str, Any] = {"id": upload.id, "file": upload.file.name, "sheets": sheet_names(upload.file)}
    try:
        table = read_list(upload.file, choices.options)
    except BadInput as error:
        problem = with_bare_names(error.message, upload.file.parent)
        cells = _any_cells(upload.file, choices.model_copy(update={"address_columns": []}))
        return about | _sample(upload.file, cells) | {"problem": problem, "layout": None, "parsed": []}
    parsed = parse_column(table.addresses.head(PREVIEW_ROWS), choices.city)
    readings = [
        _reading(parsed, *pair) for pair in zip(parsed.rows.to_dicts(), table.problems.head(PREVIEW_ROWS), strict=True)
    ]
    return about | _sample(upload.file, table.own) | {"problem": None, "layout": vars(table.layout), "parsed": readings}


def _any_cells(file: Path, choices: Choices) -> pl.DataFrame:
    try:
        return read_cells(file, choices.options)
    except BadInput:
        return pl.DataFrame()


def _reading(parsed: ParsedColumn, row: dict[str, Any], problem: str | None) -> dict[str, Any]:
    if not problem and row["where"] is None and row.get(LAT) is not None:
        return {"address": row["address"], "problem": Message("web.found_by_point")}
    if problem or row["where"] is None:
        return {"address": row["address"], "problem": decode_note(problem)[0] if problem else Message("web.no_address")}
    reading = parsed.wheres[row["where"]].best
    return {
        "address": row["address"],
        "problem": None,
        "region": regions.NAMES.get(reading.region or ""),
        "place": ", ".join(map(format_name, (*reading.districts, *reading.places))) or None,
        "street": format_name(reading.street) if reading.street else None,
        "house": None if row["house"] is None else str(parsed.houses[row["house"]]),
    }


def _sample(file: Path, cells: pl.DataFrame) -> dict[str, Any]:
    return {
        "rows": cells.height,
        "columns": cells.columns,
        "sample": list(zip(*(as_text(column).to_list() for column in cells.head(PREVIEW_ROWS)), strict=True)),
        "like_a_register": is_layer(file) or any(columns_for(field, cells.columns) for field in FIELDS_OF_A_REGISTER),
    }
