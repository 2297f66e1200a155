"""Telling what kind of extract a file is, and whether it is whole, without reading it through."""

import os
from pathlib import Path
from typing import BinaryIO

from etazh.errors import BadInput

_COMPRESSED = {b"\x1f\x8b": "osm.gz", b"BZh": "osm.bz2"}
_MAX_BLOCK_HEADER = 64 * 1024
_DATASIZE_FIELD = 3


def detect_format(path: Path) -> str:
    """The extract's format as osmium names it. It goes by content, since downloads get renamed."""
    try:
        with path.open("rb") as file:
            head, size = file.read(4096), file.seek(0, os.SEEK_END)
            if not size:
                raise BadInput("osm.empty", file=path)
            if head[6:15] == b"OSMHeader":
                kind, whole = "pbf", _blocks_fill(file, size)
            elif b"<osm " in head or b"<osm>" in head:
                file.seek(max(0, size - 4096))
                tail = file.read()
                # An Overpass server that runs out of time says so in a remark and closes the document.
                kind, whole = "osm", b"</osm>" in tail and b"<remark> runtime error" not in tail
            else:
                kind, whole = next((kind for magic, kind in _COMPRESSED.items() if head.startswith(magic)), ""), True
    except FileNotFoundError:
        raise BadInput("osm.missing", file=path) from None
    except OSError as error:
        raise BadInput("osm.unreadable", file=path, cause=error.strerror) from None
    if not kind:
        raise BadInput("osm.not_an_extract", file=path)
    if not whole:
        raise BadInput("osm.truncated", file=path)
    return kind


def _blocks_fill(file: BinaryIO, size: int) -> bool:
    """Whether a PBF file's last block ends where the file does."""
    end = 0
    while end < size:
        file.seek(end)
        header_size = int.from_bytes(file.read(4), "big")
        if header_size > _MAX_BLOCK_HEADER:
            return False
        try:
            end += 4 + header_size + _block_size(file.read(header_size))
        except IndexError:
            return False
    return end == size


def _block_size(header: bytes) -> int:
    """The `datasize` of a BlobHeader message, whose other fields are strings."""
    at = 0
    while True:
        field, (number, at) = header[at] >> 3, _varint(header, at + 1)
        if field == _DATASIZE_FIELD:
            return number
        at += number


def _varint(data: bytes, at: int) -> tuple[int, int]:
    number = shift = 0
    while True:
        number |= (data[at] & 0x7F) << shift
        at, shift = at + 1, shift + 7
        if data[at - 1] < 0x80:
            return number, at
