import re
from pathlib import Path

import pytest

SOURCE = Path(__file__).parents[1] / "src/etazh"
ORDER = [
    *("messages", "errors", "reporting", "atomic", "threads", "model", "settings"),
    *("address", "tables", "downloads", "atlas", "match", "sources", "estimate", "merge", "store"),
    *("lanes", "dispatch", "schedule", "review", "pipeline", "doctor", "api", "web", "cli"),
]


def test_every_package_has_its_place():
    found = {path.stem for path in SOURCE.iterdir() if path.suffix == ".py" or (path / "__init__.py").exists()}
    assert found - {"__init__", "__main__"} == set(ORDER)


@pytest.mark.parametrize("package", ORDER)
def test_each_package_imports_only_from_those_before_it(package):
    later = "|".join(ORDER[ORDER.index(package) + 1 :]) or "$^"
    upward = [
        f"{file.relative_to(SOURCE)} imports {name}"
        for file in [*SOURCE.glob(f"{package}.py"), *SOURCE.glob(f"{package}/**/*.py")]
        for name in re.findall(
            rf"^\s*(?:from etazh\.|import etazh\.|from etazh import )({later})\b",
            file.read_text(encoding="utf-8"),
            re.MULTILINE,
        )
    ]
    assert upward == []
