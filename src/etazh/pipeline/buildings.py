"""The buildings of a place, with no list to start from."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from etazh.address.column import parse_column
from etazh.atlas.atlas import Atlas
from etazh.atlas.cache import indexed_extracts, open_atlas
from etazh.atlas.osm.layers import check_extract
from etazh.atlas.whereabouts import lying_in, whereabouts
from etazh.downloads.fetching import SourceFiles, fetch
from etazh.errors import BadInput
from etazh.merge import merge
from etazh.messages import Message
from etazh.model.frames import side_by_side
from etazh.pipeline.export import Export
from etazh.pipeline.filters import EVERY_ROW, RowFilter
from etazh.pipeline.local import PIECE_ROWS, answers_on_buildings, open_sources
from etazh.reporting import SILENT, Reporter
from etazh.settings import Settings
from etazh.tables.options import PLAIN, WriteOptions
from etazh.tables.writing import check_result

# What a result says of how an address was matched, which means nothing here.
OF_THE_MATCH = ("status", "point_source", "point_error_m", "score", "conflict")


@dataclass(frozen=True)
class BuildingsQuery:
    osm: Sequence[Path] = ()
    registers: Sequence[Path] = ()
    city: str | None = None  # of the registers' entries that name no town
    rows: RowFilter = EVERY_ROW
    out: Path | None = None  # None writes no file
    writing: WriteOptions = PLAIN
    yes: bool = False  # download much without asking


def list_buildings(query: BuildingsQuery, settings: Settings, reporter: Reporter = SILENT) -> Export:
    """Every standing building with an outline that passes the filter, as the maps and registers describe it."""
    if query.out:
        check_result(query.out, query.registers or settings.registers, query.writing)
    files = _files(query, settings, reporter)
    registers = [*(query.registers or settings.registers), *files.registers]

    sources = open_sources(files.maps, registers, settings.home, query.city, reporter)
    assert sources.atlas
    with reporter.task(Message("export.listing_buildings", maps=[extract.name for extract in files.maps])):
        found = _in_places(sources.atlas, query.rows.places)
        pieces = []
        for start in range(0, max(found.height, 1), PIECE_ROWS):
            piece = found.slice(start, PIECE_ROWS)
            answers = answers_on_buildings(sources, piece.select("building", "region", "settlement", "matched_address"))
            local = side_by_side(piece.select(key="osm_id"), answers)
            result = merge(local, None, settings.merge_order, query.writing.groups)
            pieces.append(result.hstack(piece.select("building")).filter(query.rows.passes()).drop(OF_THE_MATCH))
        result = pl.concat(pieces)
        footprints = sources.atlas.facts(result["building"], ["footprint"])
        outlines = result.select("building").join(footprints, "building", "left", maintain_order="left")["footprint"]
    exported = Export(pl.DataFrame(), result.drop("building"), [(Message("export.buildings"), result.height)], outlines)
    if query.out:
        exported.write(query.out, query.writing)
    return exported


def _files(query: BuildingsQuery, settings: Settings, reporter: Reporter) -> SourceFiles:
    """The maps that are named; else the user's own that were indexed; else the place's region's; else all indexed."""
    if given := query.osm or settings.osm:
        for extract in given:
            check_extract(extract)
        return SourceFiles(given)
    indexed, places = indexed_extracts(settings.home), query.rows.places
    region = parse_column(pl.Series([", ".join(places)])).regions() if places else None
    if region is not None and region.count():
        own = [extract for extract in indexed if not extract.is_relative_to(settings.home)]
        if not (own and _has_places(open_atlas(own, settings.home, reporter), places)):
            return fetch(region, settings, reporter, yes=query.yes)
    if not indexed:
        raise BadInput("export.no_maps")
    return SourceFiles(indexed)


def _has_places(atlas: Atlas, places: Sequence[str]) -> bool:
    nothing = pl.DataFrame(schema={"place": pl.UInt32, "lat": pl.Float64, "lon": pl.Float64})
    return all(lying_in(atlas, nothing, place) is not None for place in places)


def _in_places(atlas: Atlas, places: Sequence[str]) -> pl.DataFrame:
    outlined = atlas.scan().filter("standing", pl.col("area_m2") > 0).select("building", "osm_id", "lat", "lon")
    found = whereabouts(atlas, outlined.collect().unique("osm_id", keep="first", maintain_order=True))
    for place in places:
        if (within := lying_in(atlas, found, place)) is None:
            raise BadInput("export.no_such_place", place=place)
        found = found.filter(within)
    return found
