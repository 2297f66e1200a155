"""A region's map: which files hold it, and whether a file truly covers the region."""

import json
import subprocess
import sys
from functools import partial
from pathlib import Path

import polars as pl

from etazh.address.column import parse_column
from etazh.downloads.regions import Region, all_regions
from etazh.downloads.wanted import DownloadFailed, RemoteFile, WantedFile
from etazh.messages import Message
from etazh.settings import Settings
from etazh.settings.maps import DISTRICTS_URL


def maps_folder(settings: Settings) -> Path:
    return settings.home / "maps"


def wanted_map(region: Region, settings: Settings) -> WantedFile:
    """The region's own file, or else its federal district's."""
    folder, maps = maps_folder(settings), settings.maps
    servers = {region.extract: maps.base_url, region.district_extract: maps.server(maps.fallback_url, DISTRICTS_URL)}
    paths = {stem: folder / f"{stem.rpartition('/')[2]}-latest.osm.pbf" for stem in servers}
    remote_files = tuple(
        RemoteFile(str(server), f"{str(server).rstrip('/')}/{stem}-latest.osm.pbf", paths[stem])
        for stem, server in servers.items()
        if server
    )
    return WantedFile(
        Message("downloads.map_of", region=region.name),
        remote_files,
        copies=lambda: list(paths.values()),
        check_content=partial(_check_coverage, region),
        checked=folder / f".{region.code}.checked",
        link=remote_files[0].url,
        folder=folder,
    )


def _check_coverage(region: Region, path: Path) -> None:
    """A map must show a large town of its region, or show no large town at all and lie around there.

    Bounds alone cannot tell: OSM France writes none into its files, and those of neighbouring districts overlap widely.
    """
    command = [sys.executable, "-P", "-m", "etazh.downloads.landmarks", str(path)]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)
    if done.returncode:
        raise DownloadFailed("downloads.not_a_map")
    landmarks = json.loads(done.stdout)
    towns = pl.Series([f"г. {name}" for name, *_ in landmarks["towns"]], dtype=pl.String)
    shown = {
        code
        for codes, (_, *point) in zip(parse_column(towns).possible_regions().to_list(), landmarks["towns"], strict=True)
        for code in codes or ()
        if len(codes) == 1 or all_regions()[code].is_around(*point)  # of two towns of one name, as Киров, which it is
    }
    if not (region.code in shown if shown else any(region.is_around(*point) for point in landmarks["points"])):
        raise DownloadFailed("downloads.map_of_elsewhere", region=region.name)
