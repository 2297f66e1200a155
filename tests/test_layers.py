import re
from pathlib import Path

ORDER = ["address", "tables", "maps", "atlas", "match", "floors", "sources", "store", "remote", "run", "web", "cli"]


def test_each_package_imports_only_from_those_before_it():
    source = Path(__file__).parents[1] / "src/etazh"
    upward = [
        f"{file.relative_to(source)} imports {later}"
        for at, package in enumerate(ORDER)
        for file in (source / package).rglob("*.py")
        for later in ORDER[at + 1 :]
        if re.search(rf"^\s*(from|import) etazh\.{later}\b", file.read_text(encoding="utf-8"), re.MULTILINE)
    ]
    assert upward == []
