"""Building each extract's part of the atlas once, and finding it again.

atlas/files/<hash of a path>.json     the size, time and content hash of a file when it was last read
atlas/<content hash>/<layers>/        what the extract holds
atlas/<content hash>/<layers>/<index>/
"""

import hashlib
import json
import re
import shutil
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

from etazh.atlas.atlas import Atlas, IndexedExtract
from etazh.atlas.osm import layers
from etazh.atomic import atomic_file, missing_folder
from etazh.errors import BadInput
from etazh.messages import Message
from etazh.reporting import SILENT, Reporter

_SOURCE = Path(__file__).parents[1]
_IMPORT = re.compile(r"from etazh\.?([\w.]*) import (\([^)]*\)|.*)")
# Lists that use one map with different registers take turns without building anything again.
_OTHER_INPUTS_KEPT = 3


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


@cache
def code_version(*names: str) -> str:
    """A hash of the code and word lists of these packages or modules ("atlas/osm"), and of all that they import.

    It goes into the name of a cached folder, so that the folder never outlives the rules that made it.
    """
    waiting = [file for name in names for file in (*(_SOURCE / name).rglob("*.py"), *_module_files(name))]
    files: set[Path] = set()
    while waiting:
        if (file := waiting.pop()) not in files:
            files.add(file)
            waiting += _imported_files(file)
    folders = {folder for file in files for folder in (file.parent, file.parent / "data")}
    files.update(file for folder in folders for pattern in ("*.toml", "*.csv") for file in folder.glob(pattern))
    return digest(*map(_file_digest, sorted(files)))


def _module_files(name: str) -> list[Path]:
    return [file for file in (_SOURCE / f"{name}.py", _SOURCE / name / "__init__.py") if file.exists()]


@cache
def _imported_files(module: Path) -> list[Path]:
    names = []
    for package, members in _IMPORT.findall(module.read_text(encoding="utf-8")):
        folder = package.replace(".", "/")
        names += [folder, *(f"{folder}/{member}" for member in re.findall(r"\b[a-z]\w*", members))]
    return [file for name in names if name for file in _module_files(name.lstrip("/"))]


@cache
def _file_digest(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()


def cache_of(file: Path, root: Path) -> Path:
    """The folder for what is derived from a file's content. It is hashed again only when its size or time changes."""
    file = file.resolve()
    stamp_file = root / "files" / f"{digest(str(file))}.json"
    seen = _read_stamp(stamp_file)
    status = file.stat()
    stamp = {"path": str(file), "size": status.st_size, "time": [status.st_mtime_ns, status.st_ctime_ns]}
    if stamp.items() <= seen.items():
        return root / str(seen["content"])
    with file.open("rb") as opened:
        content = hashlib.file_digest(opened, "sha256").hexdigest()[:24]
    stamp_file.parent.mkdir(parents=True, exist_ok=True)
    with atomic_file(stamp_file) as scratch:
        scratch.write_text(json.dumps({**stamp, "content": content}), encoding="utf-8")
    if seen and seen["content"] not in {stamp["content"] for stamp in _stamps(root)}:
        shutil.rmtree(root / seen["content"], ignore_errors=True)
    return root / content


def _read_stamp(file: Path) -> dict[str, Any]:
    """Empty if the stamp is missing or damaged, so that its file is hashed again."""
    try:
        return dict(json.loads(file.read_bytes()))
    except (FileNotFoundError, ValueError):
        return {}


def _stamps(root: Path) -> list[dict[str, Any]]:
    return [stamp for file in sorted(root.glob("files/*.json")) if (stamp := _read_stamp(file))]


def build_once(folder: Path, write: Callable[[Path], None], title: Message, reporter: Reporter) -> Path:
    """A folder of the cache. If it is missing or damaged, `write` fills it first, as a step with this title."""
    with missing_folder(folder) as scratch:
        if scratch:
            with reporter.task(title):
                write(scratch)
            drop_other_versions(folder)
    return folder


def drop_other_versions(folder: Path) -> None:
    """Clear up around a folder named `kind-code` or `kind-code-inputs` that is being built.

    Its siblings that other code built are removed, and of those built from other inputs all but the newest few.
    """
    kind, code, *_ = folder.name.split("-")
    others = [other for other in folder.parent.glob(f"{kind}-*") if other != folder]
    with suppress(FileNotFoundError):  # another process is clearing up too
        current = [other for other in others if other.name.startswith(f"{kind}-{code}-")]
        kept = sorted(current, key=lambda other: other.stat().st_mtime_ns)[-_OTHER_INPUTS_KEPT:]
        for other in set(others).difference(kept):
            shutil.rmtree(other, ignore_errors=True)
            other.with_name(f".{other.name}.lock").unlink(missing_ok=True)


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
        raise BadInput("common.about", subject=error.filename, message=error.strerror) from None
    for folder, extract in folders.items():
        if not _layers(folder).is_dir():
            layers.check_extract(extract)
    return Atlas([_part(extract, folder, reporter) for folder, extract in sorted(folders.items())])


def _layers(folder: Path) -> Path:
    return folder / f"layers-{code_version('atlas/osm')}"


def _part(extract: Path, folder: Path, reporter: Reporter) -> IndexedExtract:
    part = IndexedExtract(extract, _layers(folder), _layers(folder) / f"index-{code_version('address', 'atlas')}")
    with missing_folder(part.layers) as scratch:
        if scratch:
            layers.extract_layers(extract, scratch, reporter)
            drop_other_versions(part.layers)
    build_once(part.index, partial(_write_index, part.layers), Message("osm.indexing", file=extract.name), reporter)
    return part


def _write_index(layers_folder: Path, folder: Path) -> None:
    from etazh.atlas.indexing import index_layers

    index_layers(layers_folder, folder)
