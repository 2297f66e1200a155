"""What a list is called on a page and in a download."""

import re
from pathlib import PurePosixPath, PureWindowsPath

from etazh.store.lists import StoredList
from etazh.web.uploads import file_name

_FILE_ENDING = re.compile(r"(?i)\.(csv|tsv|txt|xls[xmb]?|ods|parquet|geojson|zip)(?=( \(\d+\))?$)")


def list_title(name: str) -> str:
    """A list that was given no name has its file's full path for one, and is shown by the file's name."""
    paths = (PurePosixPath(name), PureWindowsPath(name))
    return next((path.name for path in paths if path.is_absolute() and path.name), name)


def download_name(name: str, ending: str) -> str:
    stem = _FILE_ENDING.sub("", list_title(name))
    return file_name(re.sub(r"[/\\]", "-", f"{stem}.{ending}"))


def free_name(wanted: str, lists: list[StoredList]) -> str:
    taken = {name for stored in lists for name in (stored.name, list_title(stored.name))}
    names = (f"{wanted} ({number})" if number > 1 else wanted for number in range(1, len(taken) + 2))
    return next(name for name in names if name not in taken)
