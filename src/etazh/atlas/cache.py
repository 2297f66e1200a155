"""Building each extract's part of the atlas once, and finding it again.

atlas/files/<hash of a path>.json     the size, time and content hash of a file when it was last read
atlas/<content hash>/<layers>/        what the extract holds
atlas/<content hash>/<layers>/<directory>/
"""

import hashlib
import json
import shutil
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from etazh.atlas.atlas import Atlas, Part
from etazh.atlas.osm import layers
from etazh.atomic import atomic_file, missing_folder
from etazh.errors import BadInput
from etazh.reporting import SILENT, Reporter


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


@cache
def code_version(*packages: str) -> str:
    """A hash of these packages' code and word lists, so that a cache never outlives the rules that made it."""
    root = Path(__file__).parents[1]
    files = sorted(
        file for name in packages for file in (root / name).rglob("*") if file.suffix in (".py", ".toml", ".csv")
    )
    return digest(*(file.read_bytes() for file in files))


def cache_of(file: Path, root: Path) -> Path:
    """The folder for what is derived from a file's content. It is hashed again only when its size or time changes."""
    file = file.resolve()
    stamp_file = root / "files" / f"{digest(str(file))}.json"
    seen = json.loads(stamp_file.read_bytes()) if stamp_file.exists() else {}
    status = file.stat()
    stamp = {"path": str(file), "size": status.st_size, "time": [status.st_mtime_ns, status.st_ctime_ns]}
    if stamp.items() <= seen.items():
        return root / str(seen["content"])
    with file.open("rb") as opened:
        content = hashlib.file_digest(opened, "sha256").hexdigest()[:24]
    stamp_file.parent.mkdir(parents=True, exist_ok=True)
    with atomic_file(stamp_file) as partial:
        partial.write_text(json.dumps({**stamp, "content": content}), encoding="utf-8")
    if seen and seen["content"] not in {stamp["content"] for stamp in _stamps(root)}:
        shutil.rmtree(root / seen["content"], ignore_errors=True)
    return root / content


def _stamps(root: Path) -> list[dict[str, str]]:
    return [json.loads(file.read_bytes()) for file in sorted(root.glob("files/*.json"))]


def drop_other_versions(folder: Path) -> None:
    """Remove the siblings of `kind-version` that earlier code built."""
    for other in folder.parent.glob(f"{folder.name.partition('-')[0]}-*"):
        if other != folder:
            shutil.rmtree(other, ignore_errors=True)


def indexed_extracts(home: Path) -> list[Path]:
    """The extracts that were indexed before and are still there."""
    root = home / "atlas"
    stamps = [stamp for stamp in _stamps(root) if any((root / stamp["content"]).glob("layers-*"))]
    return [path for stamp in stamps if (path := Path(stamp["path"])).is_file()]


def open_atlas(extracts: Sequence[Path], home: Path, reporter: Reporter = SILENT) -> Atlas:
    """The atlas of these extracts; any that is not indexed yet is indexed now."""
    for extract in extracts:
        if not extract.is_file():
            layers.check_extract(extract)
    try:
        folders = {cache_of(extract, home / "atlas"): extract for extract in extracts}
    except OSError as error:
        raise BadInput(f"{error.filename}: {error.strerror}") from None
    for folder, extract in folders.items():
        if not _layers(folder).is_dir():
            layers.check_extract(extract)
    return Atlas([_part(extract, folder, reporter) for folder, extract in sorted(folders.items())])


def _layers(folder: Path) -> Path:
    return folder / f"layers-{layers.VERSION}"


def _part(extract: Path, folder: Path, reporter: Reporter) -> Part:
    part = Part(extract, _layers(folder), _layers(folder) / f"directory-{code_version('address', 'atlas')}")
    with missing_folder(part.layers) as scratch:
        if scratch:
            layers.extract_layers(extract, scratch, reporter)
            drop_other_versions(part.layers)
    with missing_folder(part.directory) as scratch:
        if scratch:
            from etazh.atlas.indexing import index_layers

            with reporter.task(f"Placing the addresses of {extract.name}"):
                index_layers(part.layers, scratch)
            drop_other_versions(part.directory)
    return part
