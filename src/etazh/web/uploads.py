"""Uploaded lists and registers. A request names one only by a random id."""

import re
import secrets
import shutil
import time
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from etazh.messages import Message
from etazh.store.lists import StoredList
from etazh.web.failures import Refusal

UNUSED_SECONDS = 7 * 86_400
NAME_BYTES = 200


@dataclass(frozen=True)
class Upload:
    file: Path

    @property
    def id(self) -> str:
        return self.file.parents[1].name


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
        self.root = (home / "uploads").resolve()

    def add(self, content: BinaryIO, sent_name: str | None) -> Upload:
        folder = self.root / secrets.token_hex(16) / "file"
        folder.mkdir(parents=True)
        return Upload(save_as(content, folder, sent_name))

    def get(self, upload_id: str) -> Upload:
        for file in self.root.glob(f"{upload_id}/file/*") if re.fullmatch(r"[0-9a-f]{32}", upload_id) else ():
            return Upload(file)
        raise Refusal(404, Message("web.no_upload"))

    def at(self, file: str | Path | None) -> Upload | None:
        """The upload that lies at this path, if one does."""
        return Upload(Path(file)) if file and Path(file).is_relative_to(self.root) else None

    def sweep(self, lists: list[StoredList]) -> None:
        """Remove the old uploads that no list was last run with."""
        used = {upload.id for stored in lists for upload in map(self.at, stored.about["inputs"]) if upload}
        for folder in self.root.glob("*"):
            if folder.name not in used and time.time() - folder.stat().st_mtime > UNUSED_SECONDS:
                shutil.rmtree(folder, ignore_errors=True)
