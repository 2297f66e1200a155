import os
import shutil
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

import etazh
from etazh.atlas.cache import drop_other_versions
from etazh.atomic import missing_folder
from tests.drawing import Drawing

ROWS = pl.DataFrame({"address": ["Ольховка, улица Мира, 1", "Ольховка, улица Мира, 2"]})


@pytest.fixture
def floors():
    """Runs the list against a map and a register, and gives its floors."""
    town = Drawing()
    town.place("Ольховка", 0, 0)
    town.house(0, 0, "улица Мира", 1, levels=2)
    town.house(50, 0, "улица Мира", 2)
    extract = town.save("map.osm")

    def run(listed=5):
        register = Path(f"register{listed}.csv")
        register.write_text(f'address,floors\n"Ольховка, улица Мира, 2",{listed}\n', encoding="utf-8")
        return etazh.enrich(ROWS, osm=[extract], register=[register])["floors"].to_list()

    return run


def built(folder):
    """Whether the folder had to be built."""
    with missing_folder(folder) as scratch:
        if scratch:
            (scratch / "table").write_bytes(b"0123456789")
            drop_other_versions(folder)
        return scratch is not None


@pytest.mark.parametrize(
    "damage",
    [
        pytest.param(lambda file: file.write_bytes(file.read_bytes()[:5]), id="truncated"),
        pytest.param(lambda file: file.write_bytes(bytes(file.stat().st_size)), id="zeroed"),
        pytest.param(Path.unlink, id="lost"),
    ],
)
@pytest.mark.parametrize("name", ["table", ".manifest.json"])
def test_a_damaged_folder_is_built_again(damage, name):
    folder = Path("kind-1")
    assert (built(folder), built(folder)) == (True, False)
    os.utime(folder / name, (0, 0))  # as a copy or a backup would
    assert not built(folder)
    damage(folder / name)
    assert (built(folder), built(folder)) == (True, False)


@pytest.mark.parametrize(
    "pattern",
    ["*/files/*", "**/layers-*/*", "**/layers-*/*/*", "**/estimates-*/*", "registers/**/*.parquet"],
)
def test_truncated_cache_files_do_not_change_the_result(floors, home, pattern):
    assert floors() == [2, 5]
    files = [file for file in home.glob(pattern) if file.is_file() and not file.name.startswith(".")]
    assert files
    for file in files:
        os.truncate(file, file.stat().st_size // 2)
    assert floors() == [2, 5]


def test_folders_of_other_code_go_and_only_a_few_of_other_inputs_stay():
    for age, name in enumerate(["other-0", "kind-old", "kind-old-a", *(f"kind-new-{inputs}" for inputs in "abcde")]):
        built(Path(name))
        os.utime(name, (age, age))
    assert sorted(map(str, Path().glob("[a-z]*"))) == [*(f"kind-new-{inputs}" for inputs in "bcde"), "other-0"]


def test_estimates_do_not_pile_up(floors, home):
    assert [floors(listed)[1] for listed in range(1, 7)] == [1, 2, 3, 4, 5, 6]
    assert 0 < len(list(home.glob("**/estimates-*"))) <= 4


@pytest.mark.parametrize(
    ("edited", "outdated"),
    [
        ("atlas/tags.py", [True, True]),
        ("atlas/purposes.py", [True, True]),
        ("address/data/vocabulary.toml", [False, True]),
        ("cli/app.py", [False, False]),
    ],
)
def test_an_edit_outdates_every_cache_that_it_could_change(edited, outdated):
    def versions():
        code = "from etazh.atlas.cache import code_version as version; print(version('atlas/osm'), version('estimate'))"
        return subprocess.check_output([sys.executable, "-c", code], text=True).split()

    shutil.copytree(Path(etazh.__file__).parent, "etazh")
    before = versions()
    with Path("etazh", edited).open("a", encoding="utf-8") as file:
        file.write("# edited\n")
    assert [old != new for old, new in zip(before, versions(), strict=True)] == outdated
