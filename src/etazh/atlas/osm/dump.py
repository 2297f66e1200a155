"""Sifting an extract into text files of the objects that the atlas needs, with no Python run per object.

The files are in osmium's OPL format, with coordinates on the ways. This runs as a process of its own: osmium
holds the interpreter's lock while it reads, and gives back its table of node locations only at exit.

pyosmium's own area assembly hands each building to Python, which alone takes longer than all of indexing does this way
(docs/benchmarks.md has the trial). OPL is therefore read as columns, and osmium's version is capped.
"""

import os
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from typing import Any

import osmium
from osmium.filter import EntityFilter, IdFilter, InvertFilter, KeyFilter, TagFilter
from osmium.osm import NODE, NOTHING, RELATION, WAY

from etazh.errors import BadInput, EtazhError
from etazh.messages import Message

ADMIN_LEVELS = range(4, 11)
NOT_BUILDINGS = ("no", "entrance")
GROUNDS = ("school", "kindergarten", "college", "university", "hospital")
_UNPLACED = re.compile(rb"n(-\d+)xy")
_AREA_KEYS = ("building:part", "addr:housenumber", "addr2:housenumber", "place")
_NODE_KEYS = (
    *("addr:housenumber", "addr2:housenumber", "addr:flats", "entrance", "place"),
    *("amenity", "shop", "office", "healthcare", "craft", "tourism", "leisure"),
)


def dump(source: Path, file_format: str, folder: Path) -> None:
    """Write nodes, relations, associations, buildings, streets, interpolations, areas and members, as NAME.opl."""
    # On Windows libosmium opens files through the ANSI API, so it is given only ASCII paths: the reader works within
    # `folder`, and an extract with any other letter in its path is copied there.
    path = str(source.absolute())
    if not path.isascii():
        path = shutil.copyfile(source, folder / "extract").name
    command = [sys.executable, "-P", "-X", "utf8", "-m", __name__, path, file_format, str(folder)]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8", errors="replace")
    cause = done.stderr.strip().rpartition("\n")[2] or Message("osm.reader_ended", status=done.returncode)
    if done.returncode == BadInput.exit_code:
        raise BadInput("osm.damaged", file=source, cause=cause)
    if done.returncode:
        raise EtazhError("osm.reader_failed", file=source, cause=cause)
    for spent in ("locations", "extract"):
        (folder / spent).unlink(missing_ok=True)


def _sift(source: osmium.io.File, folder: Path, from_editor: bool) -> None:
    # Ways get a pass of their own. It has to know the relations' members, and a file may list ways before nodes.
    locations = osmium.NodeLocationsForWays(osmium.index.create_map(f"sparse_file_array,{folder / 'locations'}"))
    locations.ignore_errors()
    decoders = osmium.io.ThreadPool(2)
    with ExitStack() as files, osmium.io.Reader(source, NODE | RELATION, decoders) as reader:
        node_keys = KeyFilter(*_NODE_KEYS)
        node_keys.enable_for(NODE)
        polygons = TagFilter(("type", "multipolygon"), ("type", "boundary"))
        associations = TagFilter(("type", "associatedStreet"), ("type", "street"))
        branches = [
            _branch(files, folder / "nodes.opl", EntityFilter(NODE)),
            _branch(files, folder / "associations.opl", EntityFilter(RELATION), associations),
            _branch(files, folder / "relations.opl", EntityFilter(RELATION), polygons, _areas("building")),
        ]
        osmium.apply(reader, locations, node_keys, *branches)

    with (folder / "relations.opl").open("rb") as lines:
        members = [int(ref) for line in lines for ref in re.findall(rb"w(-?\d+)@", line.rpartition(b" ")[2])]
    # osmium's id sets and location tables hold no negative ids, which editors give to new objects.
    wanted = [IdFilter(members)] if min(members, default=0) >= 0 else []
    with ExitStack() as files, osmium.io.Reader(source, WAY, decoders) as reader:
        building = KeyFilter("building"), InvertFilter(TagFilter(*(("building", no) for no in NOT_BUILDINGS)))
        branches = [
            _branch(files, folder / "buildings.opl", *building, locations),
            _branch(files, folder / "streets.opl", KeyFilter("highway"), KeyFilter("name", "name:ru"), locations),
            _branch(files, folder / "interpolations.opl", KeyFilter("addr:interpolation"), locations),
            _branch(files, folder / "areas.opl", InvertFilter(*building), _areas(), locations),
            _branch(files, folder / "members.opl", *wanted, locations),
        ]
        osmium.apply(reader, *branches)
    # A sorted file has its negative ids first; an editor's may have them anywhere.
    if from_editor or any(first.id < 0 for first in islice(osmium.FileProcessor(source), 1)):
        paths = [folder / f"{name}.opl" for name in ("buildings", "streets", "interpolations", "areas", "members")]
        if unfinished := list(filter(_has_new_nodes, paths)):
            _locate_new_nodes(source, unfinished)


def _areas(*more_keys: str) -> Any:
    tags = [("landuse", "allotments"), *(("amenity", kind) for kind in GROUNDS)]
    tags += [("admin_level", str(level)) for level in ADMIN_LEVELS]
    return InvertFilter(InvertFilter(KeyFilter(*_AREA_KEYS, *more_keys)), InvertFilter(TagFilter(*tags)))


def _branch(files: ExitStack, path: Path, *handlers: Any) -> Any:
    """A handler that writes whatever gets through `handlers`, and lets every object go on to the next branch."""
    writer = osmium.SimpleWriter(osmium.io.File(path, "opl,locations_on_ways=true,add_metadata=false"))
    chain = [*handlers, files.enter_context(writer), EntityFilter(NOTHING)]
    files.callback(chain.clear)  # keeps the handlers alive while osmium points to them
    return InvertFilter(*chain)


def _locate_new_nodes(source: osmium.io.File, paths: list[Path]) -> None:
    """Fill in the coordinates of nodes with negative ids."""
    known = {
        str(node.id).encode(): f"n{node.id}x{node.lon:.7f}y{node.lat:.7f}".encode()
        for node in osmium.FileProcessor(source, NODE)
        if isinstance(node, osmium.osm.Node) and node.id < 0 and node.location.valid()
    }
    for path in paths:
        path.write_bytes(_UNPLACED.sub(lambda ref: known.get(ref[1], ref[0]), path.read_bytes()))


def _has_new_nodes(path: Path) -> bool:
    with path.open("rb") as lines:
        return any(map(_UNPLACED.search, lines))


if __name__ == "__main__":
    try:
        os.chdir(sys.argv[3])
        _sift(osmium.io.File(sys.argv[1], sys.argv[2]), Path(), from_editor=sys.argv[2] != "pbf")
    except (RuntimeError, ValueError, osmium.InvalidLocationError) as error:
        print(error, file=sys.stderr)
        sys.exit(1 if re.search("No space|Write failed|mmap|resize|quota", str(error)) else BadInput.exit_code)
