from pathlib import Path
from tempfile import mkdtemp

import polars as pl
import pytest

from etazh.atlas.osm.layers import extract_layers
from tests.drawing import Drawing


class Layers:
    def __init__(self, folder):
        for file in folder.iterdir():
            setattr(self, file.stem, pl.read_parquet(file))

    def building(self, osm_id):
        return self.buildings.row(by_predicate=pl.col("osm_id") == osm_id, named=True)

    def place(self, name):
        return self.places.row(by_predicate=pl.col("name") == name, named=True)

    def addresses(self, osm_id, columns=("street", "housenumber")):
        return set(self.carriers.filter(building=self.building(osm_id)["building"]).select(columns).rows())


@pytest.fixture
def town():
    return Drawing()


@pytest.fixture
def extract(tmp_path):
    """Gives the layers of a drawing or a file."""

    def layers(source):
        folder = Path(mkdtemp(prefix="слои, ", dir=tmp_path))
        extract_layers(source.save(tmp_path / "map.osm") if isinstance(source, Drawing) else source, folder)
        return Layers(folder)

    return layers
