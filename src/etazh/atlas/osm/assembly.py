"""Turning the dumps into layers, a few batches of buildings at a time so that memory stays level."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import polars as pl

from etazh.atlas.osm import opl
from etazh.atlas.osm.buildings import BuildingBatch, read_buildings
from etazh.atlas.osm.carriers import CARRIERS, assign_addresses
from etazh.atlas.osm.interpolations import read_interpolations
from etazh.atlas.osm.places import read_places, read_streets
from etazh.atlas.osm.surroundings import RELATION_BATCH_BYTES, Surroundings, read_surroundings
from etazh.messages import Message
from etazh.reporting import Reporter
from etazh.threads import COMPUTING_THREADS

ROW_GROUP = 8192


def assemble(dumps: Path, folder: Path, reporter: Reporter) -> int:
    """Write the layers and return the number of building outlines."""
    total = sum((dumps / name).stat().st_size for name in ("buildings.opl", "relations.opl"))
    with reporter.task(Message("osm.joining"), total) as advance:
        around = read_surroundings(dumps)
        places = read_places(dumps, around.ways)
        read_streets(dumps, places).write_parquet(folder / "streets.parquet")
        read_interpolations(dumps, around).write_parquet(folder / "interpolations.parquet")
        places.filter(pl.col("place").ne_missing("square")).write_parquet(folder / "places.parquet")
        count, pieces = _write_pieces(dumps, around, advance)

        buildings = pl.scan_ipc([dumps / f"buildings-{piece}" for piece in range(pieces)]).with_row_index("building")
        buildings.sink_parquet(folder / "buildings.parquet", row_group_size=ROW_GROUP, compression="lz4")
        carriers = pl.scan_ipc([dumps / f"carriers-{piece}" for piece in range(pieces)])
        carriers.sink_parquet(folder / "carriers.parquet", compression="lz4")
    return count


def _write_pieces(dumps: Path, around: Surroundings, advance: Callable[[int], None]) -> tuple[int, int]:
    count = 0
    hosts, on_plots, numbered = [], [], []
    for piece, batch in enumerate(_batches(dumps, around, advance)):
        shift = pl.col("building") + count
        batch.buildings.write_ipc(dumps / f"buildings-{piece}")
        batch.carriers.with_columns(shift).select(CARRIERS.names()).write_ipc(dumps / f"carriers-{piece}")
        hosts.append(batch.hosts.with_columns(shift))
        on_plots.append(batch.on_plots.with_columns(shift))
        numbered.append(batch.carriers.join(batch.on_plots, on="building", how="semi").select(shift, "housenumber"))
        count += batch.buildings.height
    carriers, alone = assign_addresses(around, pl.concat(hosts), pl.concat(on_plots), pl.concat(numbered), count)
    alone.write_ipc(dumps / f"buildings-{len(hosts)}")
    carriers.write_ipc(dumps / f"carriers-{len(hosts)}")
    return count, len(hosts) + 1


def _batches(dumps: Path, around: Surroundings, advance: Callable[[int], None]) -> Iterator[BuildingBatch]:
    """The batches in the file's order. Polars, NumPy and Shapely let go of the interpreter, so threads serve."""
    running: deque[Future[BuildingBatch]] = deque()
    with ThreadPoolExecutor(COMPUTING_THREADS) as pool:
        for name, size in (("buildings.opl", None), ("relations.opl", RELATION_BATCH_BYTES)):
            for text in opl.batches(dumps / name, size):
                running.append(pool.submit(read_buildings, text, around))
                if len(running) > COMPUTING_THREADS:
                    yield running.popleft().result()
                advance(len(text))
        while running:
            yield running.popleft().result()
