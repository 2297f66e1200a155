"""What a run wants from the download servers, and the copy of it that is kept already."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from etazh.errors import EtazhError
from etazh.messages import Message
from etazh.reporting import Reporter


class DownloadFailed(EtazhError):
    """The file cannot be had, or is not what was wanted. Trying again at once would not help."""


@dataclass(frozen=True)
class RemoteFile:
    server: str  # as the settings give it
    url: str
    path: Path  # where it is kept


@dataclass(frozen=True, eq=False)
class WantedFile:
    """A region's map, or a register."""

    title: Message
    remote_files: tuple[RemoteFile, ...]  # the best first
    copies: Callable[[], list[Path]]  # the files that may hold it, whether downloaded or saved by hand; the best first
    check_content: Callable[[Path], None]  # raises DownloadFailed
    checked: Path  # records which file passed that check, so that it is read only once
    link: str  # from which to fetch it by hand
    folder: Path  # in which to save it then
    optional: bool = False  # a run neither fails for it nor waits long

    def check(self, path: Path) -> None:
        with path.open("rb") as file:
            if file.read(200).lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<"):
                raise DownloadFailed("downloads.web_page")
        self.check_content(path)
        with suppress(OSError):  # a folder that cannot be written still serves
            self.checked.write_text(stamp_of(path), encoding="utf-8")

    def check_once(self, path: Path) -> None:
        if not (self.checked.exists() and self.checked.read_text(encoding="utf-8") == stamp_of(path)):
            self.check(path)

    def kept_copy(self, reporter: Reporter) -> Path | None:
        for path in filter(Path.is_file, self.copies()):
            try:
                self.check_once(path)
            except DownloadFailed as error:
                reporter.warn(Message("downloads.copy_unused", file=path, cause=error.message))
            except OSError as error:
                reporter.warn(Message("downloads.copy_unused", file=path, cause=error.strerror or str(error)))
            else:
                return path
        return None


def stamp_of(path: Path) -> str:
    """Changes whenever the file does, but not when it is renamed. Empty if there is no file."""
    if not path.exists():
        return ""
    status = path.stat()
    return f"{status.st_ino} {status.st_size} {status.st_mtime_ns}"
