from pathlib import Path

import polars as pl
import pytest

import etazh
from tests.drawing import Drawing


@pytest.fixture
def tula():
    """A town with улица Мира 1, which has five floors, and улица Мира 3, which states none."""
    drawing = Drawing()
    drawing.place("Тула", 0, 0, "city")
    drawing.house(0, 0, "улица Мира", "1", levels=5)
    drawing.house(50, 0, "улица Мира", "3")
    return drawing


@pytest.fixture
def run(tula):
    """Runs addresses on the town's map with these registers, each a path or a CSV's text. Gives a dict for each."""

    def call(addresses, *registers, **options):
        files = [Path(f"register{at}.csv") if isinstance(one, str) else one for at, one in enumerate(registers)]
        for file, text in zip(files, registers, strict=True):
            if isinstance(text, str):
                file.write_text(text, encoding="utf-8")
        frame = pl.DataFrame({"address": addresses})
        return etazh.enrich(frame, osm=tula.save("tula.osm"), register=files, **options).to_dicts()

    return call
