"""Small files, saved the ways that users save them."""

import shutil
import subprocess
import zipfile
from pathlib import Path

import openpyxl
import pytest

from etazh.messages import ENGLISH
from etazh.tables.options import ReadOptions
from etazh.tables.reading import read_list


def text_file(text, encoding="utf-8", name="list.csv"):
    Path(name).write_bytes(text.encode(encoding))
    return Path(name)


def read_text(text, **options):
    return read_list(text_file(text), ReadOptions(**options))


def described(table):
    return ENGLISH.word(table.layout.describe())


def problems_of(table):
    return list(map(ENGLISH.note, table.problems))


def through_libreoffice(paths, kind, *options):
    """Open the files in LibreOffice, and save them as `kind` in a folder of their own."""
    if not shutil.which("soffice"):
        pytest.skip("LibreOffice is not installed")
    profile = f"-env:UserInstallation={Path('libreoffice').absolute().as_uri()}"
    command = ["soffice", profile, "--headless", *options, "--convert-to", kind, "--outdir", "saved", *map(str, paths)]
    subprocess.run(command, check=True, capture_output=True, timeout=300)
    return [Path("saved", path.name).with_suffix(f".{kind.partition(':')[0]}") for path in paths]


def workbook(*rows, name="list.xlsx", merge=(), hidden=(), **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, cells in (sheets or {"Лист1": rows}).items():
        sheet = book.create_sheet(title)
        sheet.sheet_state = "hidden" if title in hidden else "visible"
        for row in cells:
            sheet.append(row)
        for span in merge:
            sheet.merge_cells(span)
    book.save(name)
    return Path(name)


def zipped(members, name="list.zip"):
    with zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED) as archive:
        for member, content in members.items():
            archive.writestr(member, content)
    return Path(name)
