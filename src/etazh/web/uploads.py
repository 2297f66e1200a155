"""Uploaded lists, and how their owners want them read. A request names one only by a random id."""

import re
import secrets
import shutil
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import polars as pl
from pydantic import BaseModel, ConfigDict, Field

from etazh.address import regions
from etazh.address.column import Parsed, parse_column
from etazh.address.names import shown
from etazh.errors import BadInput
from etazh.messages import Message, decode_note
from etazh.store.lists import StoredList
from etazh.tables.grid import as_text
from etazh.tables.options import ReadOptions
from etazh.tables.reading import read_cells, read_list
from etazh.web.failures import Refusal

PREVIEW_ROWS = 6
UNUSED_SECONDS = 7 * 86_400
NAME_BYTES = 200


class Choices(BaseModel):
    """Whatever is left out, etazh works out."""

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
    maps: list[str] = Field(
        default=[], description="Ids from /api/maps; with none, the maps of the settings or downloads"
    )
    yes: bool = Field(default=False, description="Download maps above the size that needs consent")

    @property
    def options(self) -> ReadOptions:
        given = self.model_dump(include={"sheet", "header_row", "id_column", "encoding", "delimiter"})
        return ReadOptions(address_columns=tuple(self.address_columns), **given)


@dataclass(frozen=True)
class Upload:
    file: Path

    @property
    def id(self) -> str:
        return self.file.parents[1].name

    @property
    def choices(self) -> Choices:
        """As they were at its last run."""
        kept = self.file.parents[1] / "choices.json"
        return Choices.model_validate_json(kept.read_bytes()) if kept.exists() else Choices()

    def keep(self, choices: Choices) -> None:
        (self.file.parents[1] / "choices.json").write_text(choices.model_dump_json(), encoding="utf-8")


def file_name(sent: str | None) -> str:
    """The name that a browser sent, with nothing in it that a file system would act on."""
    name = re.sub(r'[\x00-\x1f<>:"|?*]', "_", re.split(r"[/\\]", sent or "")[-1])
    name = name.encode(errors="ignore")[-NAME_BYTES:].decode(errors="ignore").strip(". ") or "list"
    return f"_{name}" if re.match(r"(?i)(con|prn|aux|nul|com\d|lpt\d)(\.|$)", name) else name


def save_as(content: BinaryIO, folder: Path, sent_name: str | None) -> Path:
    path = folder / file_name(sent_name)
    with path.open("wb") as file:
        shutil.copyfileobj(content, file)
    return path


def with_bare_names(message: Message, folder: Path) -> Message:
    """The message with each file under this folder called as its sender knows it."""

    def shorten(value: object) -> object:
        if isinstance(value, Message):
            return with_bare_names(value, folder)
        if isinstance(value, list | tuple):
            return list(map(shorten, value))
        return Path(value).name if isinstance(value, str | Path) and Path(value).is_relative_to(folder) else value

    return Message(message.code, **{name: shorten(value) for name, value in message.arguments.items()})


class Uploads:
    def __init__(self, home: Path) -> None:
        self.root = home / "uploads"

    def add(self, content: BinaryIO, sent_name: str | None) -> Upload:
        folder = self.root / secrets.token_hex(16) / "file"
        folder.mkdir(parents=True)
        return Upload(save_as(content, folder, sent_name))

    def get(self, upload_id: str) -> Upload:
        for file in self.root.glob(f"{upload_id}/file/*") if re.fullmatch(r"[0-9a-f]{32}", upload_id) else ():
            return Upload(file)
        raise Refusal(404, Message("web.no_upload"))

    def of(self, stored: StoredList) -> Upload | None:
        """The upload that a list was last run from."""
        files = map(Path, stored.about["inputs"])
        return next((Upload(file) for file in files if file.is_relative_to(self.root) and file.is_file()), None)

    def sweep(self, lists: list[StoredList]) -> None:
        """Remove the old uploads that no list was last run from."""
        used = {upload.id for upload in map(self.of, lists) if upload}
        for folder in self.root.glob("*"):
            if folder.name not in used and time.time() - folder.stat().st_mtime > UNUSED_SECONDS:
                shutil.rmtree(folder, ignore_errors=True)


def free_name(wanted: str, lists: list[StoredList]) -> str:
    taken = {name for stored in lists for name in (stored.name, Path(stored.name).name)}
    names = (f"{wanted} ({number})" if number > 1 else wanted for number in range(1, len(taken) + 2))
    return next(name for name in names if name not in taken)


def preview(upload: Upload, choices: Choices) -> dict[str, Any]:
    """How the file reads under these choices. If it does not, `problem` says why, beside the columns to pick."""
    about: dict[str, Any] = {"id": upload.id, "file": upload.file.name, "problem": None, "layout": None, "parsed": []}
    try:
        table = read_list(upload.file, choices.options)
    except BadInput as error:
        try:
            cells = read_cells(upload.file, choices.options)
        except BadInput:
            cells = pl.DataFrame()
        return about | _sample(cells) | {"problem": with_bare_names(error.message, upload.file.parent)}
    parsed = parse_column(table.addresses.head(PREVIEW_ROWS), choices.city)
    readings = [
        _reading(parsed, *pair) for pair in zip(parsed.rows.to_dicts(), table.problems.head(PREVIEW_ROWS), strict=True)
    ]
    return about | _sample(table.own) | {"layout": vars(table.layout), "parsed": readings}


def _reading(parsed: Parsed, row: dict[str, Any], problem: str | None) -> dict[str, Any]:
    if problem or row["where"] is None:
        return {"address": row["address"], "problem": decode_note(problem)[0] if problem else Message("web.no_address")}
    reading = parsed.wheres[row["where"]].best
    return {
        "address": row["address"],
        "problem": None,
        "region": regions.NAMES.get(reading.region or ""),
        "place": ", ".join(map(shown, (*reading.districts, *reading.places))) or None,
        "street": shown(reading.street) if reading.street else None,
        "house": None if row["house"] is None else str(parsed.houses[row["house"]]),
    }


def _sample(cells: pl.DataFrame) -> dict[str, Any]:
    sample = list(zip(*(as_text(column).to_list() for column in cells.head(PREVIEW_ROWS)), strict=True))
    return {"rows": cells.height, "columns": cells.columns, "sample": sample}
