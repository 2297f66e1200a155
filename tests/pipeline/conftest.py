import shutil
from pathlib import Path

import polars as pl
import pytest

from etazh.settings import load_settings
from etazh.store.database import open_store

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture(scope="session")
def town():
    return EXAMPLES / "town.osm"


@pytest.fixture(scope="session")
def indexed_home(tmp_path_factory, town):
    from etazh.pipeline.local import open_sources
    from etazh.reporting import SILENT

    home = tmp_path_factory.mktemp("indexed")
    open_sources([town], [], home, None, SILENT)
    return home


@pytest.fixture
def example(home, indexed_home):
    """The example list in the working folder, with its town indexed already."""
    shutil.copytree(indexed_home, home)
    return Path(shutil.copy(EXAMPLES / "addresses.csv", "addresses.csv"))


@pytest.fixture
def sql():
    def query(text):
        engine = open_store(load_settings())
        with engine.connect() as connection:
            rows = [tuple(row) for row in connection.exec_driver_sql(text)]
        engine.dispose()
        return rows

    return query


@pytest.fixture(scope="session")
def read():
    return lambda path: pl.read_csv(path, infer_schema=False)
