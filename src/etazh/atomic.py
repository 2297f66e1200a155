"""Files and folders that appear whole or not at all."""

import glob
import json
import os
import secrets
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

_MANIFEST = ".manifest.json"


@contextmanager
def atomic_file(path: Path) -> Iterator[Path]:
    """Yield a hidden path to write to; it replaces `path` once the block ends without an error."""
    partial = path.with_name(f".{path.name}.{secrets.token_hex(4)}.partial")
    try:
        yield partial
        _flush_to_disk(partial)
        if path.exists():
            shutil.copymode(path, partial)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def touch_if_possible(path: Path) -> None:
    """For a file whose age is all that it says, and that a folder which cannot be written does without."""
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()


def remove_partials(path: Path) -> None:
    """Remove what killed writers of `path` left behind."""
    for partial in path.parent.glob(f".{glob.escape(path.name)}.????????.partial"):
        with suppress(OSError):
            partial.unlink()


@contextmanager
def missing_folder(folder: Path) -> Iterator[Path | None]:
    """Yield a scratch folder that becomes `folder`, or None if that is built already. Builders take turns.

    A folder counts as missing once any file that was built in it is lost, cut short or changed.
    """
    if _is_intact(folder):
        yield None
        return
    folder.parent.mkdir(parents=True, exist_ok=True)
    partial = folder.with_name(f".{folder.name}.partial")
    with FileLock(folder.with_name(f".{folder.name}.lock")):
        if _is_intact(folder):
            yield None
            return
        for leftover in (folder, partial):
            shutil.rmtree(leftover, ignore_errors=True)
        partial.mkdir()
        try:
            yield partial
            _write_manifest(partial)
            partial.rename(folder)
        finally:
            shutil.rmtree(partial, ignore_errors=True)


def _write_manifest(folder: Path) -> None:
    files = {}
    for file in filter(Path.is_file, folder.rglob("*")):
        _flush_to_disk(file)
        status = file.stat()
        files[file.relative_to(folder).as_posix()] = (status.st_size, status.st_mtime_ns, _checksum(file))
    (folder / _MANIFEST).write_text(json.dumps(files), encoding="utf-8")


def _is_intact(folder: Path) -> bool:
    """A file is read through only if its time has changed, as it does when the cache is copied."""
    try:
        for name, (size, time, checksum) in json.loads((folder / _MANIFEST).read_bytes()).items():
            status = (folder / name).stat()
            if status.st_size != size or (status.st_mtime_ns != time and _checksum(folder / name) != checksum):
                return False
    except (FileNotFoundError, ValueError):
        return False
    return True


def _checksum(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(2**20):
            checksum = zlib.crc32(block, checksum)
    return checksum


def _flush_to_disk(path: Path) -> None:
    with path.open("rb+") as file:
        os.fsync(file.fileno())
