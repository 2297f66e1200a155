"""A program that prints, as JSON, what tells where an extract is of: its towns and its first nodes' points.

It is a process of its own so that it can work within the map's folder: on Windows libosmium opens only ASCII paths.
"""

import json
import os
import sys
from itertools import islice
from pathlib import Path

import osmium
from osmium.filter import TagFilter
from osmium.osm import NODE, Node

POINTS = 1000


def print_landmarks(path: Path) -> None:
    os.chdir(path.parent)
    extract = osmium.io.File(path.name, "pbf")
    towns = osmium.FileProcessor(extract, NODE).with_filter(TagFilter(("place", "city"), ("place", "town")))
    named = [
        (town.tags[key], town.lon, town.lat)
        for town in towns
        for key in ("name", "name:ru")
        if key in town.tags and isinstance(town, Node) and town.location.valid()
    ]
    nodes = islice(osmium.FileProcessor(extract, NODE), POINTS)
    points = [(node.lon, node.lat) for node in nodes if isinstance(node, Node) and node.location.valid()]
    print(json.dumps({"towns": named, "points": points}))


if __name__ == "__main__":
    print_landmarks(Path(sys.argv[1]))
