import itertools

import polars as pl
import pytest

from etazh.address.column import parse_column
from etazh.merge import merge
from etazh.messages import ENGLISH
from etazh.model.frames import KEYED_ANSWERS
from etazh.model.sources import DEFAULT_ORDER
from etazh.pipeline.local import local_stage, open_sources
from etazh.reporting import SILENT


@pytest.fixture(scope="session")
def mapped(tmp_path_factory):
    """Indexes drawings, and returns a function from addresses to their results (one, or a list)."""
    folder, numbers = tmp_path_factory.mktemp("maps"), itertools.count()

    def index(*drawings, registers=(), city=None):
        extracts = [drawing.save(folder / f"{next(numbers)}.osm") for drawing in drawings]
        sources = open_sources(extracts, registers, folder / "home", city, SILENT)

        def find(address, city=city):
            addresses = [address] if isinstance(address, str) else address
            local = local_stage(parse_column(pl.Series(addresses, dtype=pl.String), city), sources)
            rows = merge(local, KEYED_ANSWERS.to_frame(), DEFAULT_ORDER).to_dicts()
            rows = [row | {"note": ENGLISH.note(row["note"])} for row in rows]
            return rows[0] if isinstance(address, str) else rows

        return find

    return index
