"""Make an extract shaped like a real region's: python benchmarks/real_shaped.py OUT.osm.pbf [--nodes 100000000]

Most nodes belong to roads and forests, node ids are spread up to 13 billion and way ids up to 1.4 billion, and
villages are bare place nodes within district boundaries. Every 10,000 nodes make a village of 300 buildings.
"""

import argparse
import io
from pathlib import Path

import numpy as np
import osmium
import polars as pl

MAX_NODE_ID, MAX_WAY_ID = 13_000_000_000, 1_400_000_000
NODES_PER_VILLAGE = 10_000
HOUSES, ROADS, FORESTS = 300, 300, 49
ROAD_NODES, FOREST_NODES, BORDER_NODES = 12, 100, 200
WAYS_PER_VILLAGE = HOUSES + ROADS + FORESTS + 1
# Villages lie on a grid, a district to each row of it.
VILLAGES_PER_DISTRICT, VILLAGE_DEGREES = 100, 0.05
STREETS = [f"{name}%20%улица" for name in ("Центральная", "Лесная", "Школьная", "Новая", "Полевая", "Садовая")]


def make(path: Path, nodes: int = 100_000_000) -> None:
    villages = max(1, nodes // NODES_PER_VILLAGE)
    districts = np.array_split(np.arange(villages), -(-villages // VILLAGES_PER_DISTRICT))
    steps = MAX_NODE_ID // (villages * NODES_PER_VILLAGE), MAX_WAY_ID // (villages * WAYS_PER_VILLAGE)
    with osmium.SimpleWriter(osmium.io.File(path, "pbf,add_metadata=false"), overwrite=True) as writer:
        for part in (_nodes, _ways, _relations):
            for district in districts:
                text = io.BytesIO()
                part(district, *steps).write_csv(text, include_header=False, separator=" ", quote_style="never")
                osmium.apply(osmium.io.FileBuffer(text.getvalue(), "opl"), writer)


def _circles(centres, radius, count):
    return (np.asarray(centres)[:, None] + radius * np.exp(2j * np.pi * np.arange(count) / count)).ravel()


def _village(number, random):
    """Its nodes as lon + i lat: houses, roads, forests, a piece of the district's border, pylons, the place node."""

    def scattered(count, spread):
        return random.uniform(-spread, spread, count) + 1j * random.uniform(-spread, spread, count)

    plots = np.arange(HOUSES) % 50 * 0.0006 + np.arange(HOUSES) // 50 * 0.0006j
    sizes = random.uniform(0.00005, 0.0002, (HOUSES, 1))
    houses = plots[:, None] + sizes * np.array([0, 2, 2 + 0.6j, 0.6j])
    roads = scattered(ROADS, 0.02)[:, None] + scattered(ROADS * ROAD_NODES, 0.0003).reshape(ROADS, -1).cumsum(axis=1)
    forests = _circles(scattered(FORESTS, 0.02), 0.002, FOREST_NODES)
    border = _circles([0], VILLAGE_DEGREES * 0.49, BORDER_NODES)
    points = np.concatenate([houses.ravel(), roads.ravel(), forests, border])
    points = np.concatenate([points, scattered(NODES_PER_VILLAGE - len(points) - 1, 0.02), [0]])
    row, column = divmod(number, VILLAGES_PER_DISTRICT)
    return points + 35 + 50j + VILLAGE_DEGREES * (column + 1j * row)


def _nodes(villages, node_step, _):
    random = np.random.default_rng(villages[0])
    points = np.concatenate([_village(number, random) for number in villages])
    index = pl.int_range(pl.len()) + int(villages[0]) * NODES_PER_VILLAGE
    from_end = NODES_PER_VILLAGE - index % NODES_PER_VILLAGE
    place = pl.format("Tplace=village,name=Деревня%20%{}", index // NODES_PER_VILLAGE)
    tags = pl.when(from_end == 1).then(place).when(from_end <= 5).then(pl.lit("Tshop=convenience"))
    return pl.DataFrame({"x": points.real, "y": points.imag}).select(
        id=pl.format("n{}", index * node_step + 1),
        tags=tags.when(from_end <= 100).then(pl.lit("Tpower=tower")).otherwise(pl.lit("T")),
        x=pl.format("x{}", pl.col("x").round(7)),
        y=pl.format("y{}", pl.col("y").round(7)),
    )


def _village_ways():
    """Each way's tags and its nodes, counted from the village's first."""
    ways, first = [], 0

    def add(tags, count, closed=True):
        nonlocal first
        ways.append((tags, [*range(first, first + count), *[first] * closed]))
        first += count

    for house in range(HOUSES):
        address = f",addr:street={STREETS[house // 50]},addr:housenumber={house % 50 + 1}" * (house % 5 < 2)
        add("building=yes" + address + f",building:levels={1 + house % 7 // 5}" * (house % 10 in (0, 3)), 4)
    for road in range(ROADS):
        name = f",name={STREETS[road % len(STREETS)]}" * (road % 5 == 0)
        add("highway=residential,surface=unpaved" + name, ROAD_NODES, closed=False)
    for forest in range(FORESTS):
        add("natural=wood" * (forest > 10), FOREST_NODES)
    add("", BORDER_NODES)
    return pl.DataFrame(ways, schema=["tags", "refs"], orient="row")


def _ways(villages, node_step, way_step):
    ways = pl.DataFrame({"village": villages}).join(_village_ways(), how="cross", maintain_order="left_right")
    refs = (pl.col("refs") + pl.col("village") * NODES_PER_VILLAGE) * node_step + 1
    return ways.select(
        id=pl.format("w{}", (pl.int_range(pl.len()) + int(villages[0]) * WAYS_PER_VILLAGE) * way_step + 1),
        tags="T" + pl.col("tags"),
        refs="Nn" + refs.cast(pl.List(pl.String)).list.join(",n"),
    )


def _relations(villages, _, way_step):
    def outer(village, way):
        return f"w{(village * WAYS_PER_VILLAGE + way) * way_step + 1}@outer"

    rows = [
        (
            f"r{village * 20 + forest + 1}",
            "Ttype=multipolygon,natural=wood",
            "M" + outer(village, HOUSES + ROADS + forest),
        )
        for village in villages
        for forest in range(11)
    ]
    tags = f"Ttype=boundary,boundary=administrative,admin_level=6,name=Район%20%{villages[0] // VILLAGES_PER_DISTRICT}"
    borders = ",".join(outer(village, WAYS_PER_VILLAGE - 1) for village in villages)
    return pl.DataFrame([*rows, (f"r{villages[-1] * 20 + 19}", tags, "M" + borders)], orient="row")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("out", type=Path)
    parser.add_argument("--nodes", type=int, default=100_000_000)
    arguments = parser.parse_args()
    make(arguments.out, arguments.nodes)
