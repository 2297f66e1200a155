"""The package as users get it: from a wheel or a git URL, away from the checkout."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def call(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_runs_the_main_job(source, tmp_path):
    project, site, pip = tmp_path / "project", tmp_path / "site", [sys.executable, "-m", "pip"]
    shutil.copytree(ROOT / "src", project / "src")
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, project)
    if source == "wheel":
        call(*pip, "wheel", "--no-deps", "--no-build-isolation", project)
        package = next(tmp_path.glob("etazh-*.whl"))
    else:
        git = ["git", "-C", project, "-c", "user.name=test", "-c", "user.email=test@example.org"]
        for step in (["init"], ["add", "."], ["commit", "-m", "all"]):
            call(*git, *step)
        package = f"git+{project.as_uri()}"
    call(*pip, "install", "--no-deps", "--no-build-isolation", "--target", site, package)

    sources = {file.relative_to(ROOT / "src") for file in (ROOT / "src/etazh").rglob("*.*") if file.suffix != ".pyc"}
    assert [file for file in sources if not (site / file).exists()] == []
    environment = os.environ | {"PYTHONPATH": str(site)}
    assert str(site) in call(sys.executable, "-c", "import etazh; print(etazh.__file__)", env=environment)
    listing = shutil.copy(ROOT / "examples/addresses.csv", tmp_path)
    summary = call(site / "bin/etazh", "run", listing, "--osm", ROOT / "examples/town.osm", env=environment)
    assert "matched" in summary and (tmp_path / "addresses.etazh.xlsx").exists()
