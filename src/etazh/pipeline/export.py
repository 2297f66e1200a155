"""A result on its way out: the chosen rows, as a file or a frame."""

from dataclasses import dataclass
from pathlib import Path

import polars as pl
import sqlalchemy as sa

from etazh.atlas.atlas import Atlas
from etazh.atlas.cache import open_atlas
from etazh.errors import BadInput
from etazh.messages import Message
from etazh.model.fields import Group
from etazh.pipeline.filters import EVERY_ROW, RowFilter
from etazh.pipeline.results import ListResult, load_result
from etazh.pipeline.summary import summarise, summary_lines
from etazh.reporting import SILENT, Reporter
from etazh.store.durable import reading
from etazh.store.lists import StoredList, find_list
from etazh.store.results import ListPart, load_part
from etazh.tables.gis import Geometry, with_geometry
from etazh.tables.options import PLAIN, WriteOptions
from etazh.tables.presentation import combine
from etazh.tables.writing import check_result, write_result


@dataclass(frozen=True)
class Export:
    """All that goes into a result's file."""

    own: pl.DataFrame
    result: pl.DataFrame  # notes are encoded
    summary: list[tuple[Message, int]]
    outlines: pl.Series | None = None  # WKB
    list_file: str | None = None

    def write(self, out: Path, options: WriteOptions) -> None:
        write_result(self.own, self.result, out, self.summary, options, self.list_file, self.outlines)

    def as_frame(self, options: WriteOptions) -> pl.DataFrame:
        frame = combine(self.own, self.result, options.language, options.columns)
        if self.outlines is None:
            return frame
        return with_geometry(frame, Geometry(self.result["lat"], self.result["lon"], self.outlines))


def export_of(
    own: pl.DataFrame, published: ListResult, options: WriteOptions, atlas: Atlas | None, list_file: str | None
) -> Export:
    result = published.table()
    outlines = _outlines(atlas, result["osm_id"]) if Group.FOOTPRINT in options.groups else None
    return Export(own, result, summary_lines(published.summary), outlines, list_file)


def export(
    engine: sa.Engine,
    home: Path,
    name: str | None,
    out: Path | None,
    options: WriteOptions = PLAIN,
    rows: RowFilter = EVERY_ROW,
    reporter: Reporter = SILENT,
) -> Export:
    """A stored list's result with every answer and decision so far, written to `out` if given. It stores nothing."""

    def load(connection: sa.Connection) -> tuple[StoredList, pl.DataFrame, ListResult]:
        stored = find_list(connection, name)
        if out:
            check_result(out, map(Path, stored.about["inputs"]), options)
        return stored, load_part(connection, stored.id, ListPart.OWN), load_result(connection, stored, options.groups)

    stored, own, published = reading(engine, load)
    if rows != EVERY_ROW:
        chosen = rows.rows_of(published.result)
        own, published = own[chosen], ListResult(published.result[chosen], summarise(published.result[chosen]))
    atlas = _atlas_of(stored, home, reporter) if Group.FOOTPRINT in options.groups else None
    exported = export_of(own, published, options, atlas, Path(stored.setup.file or stored.name).name)
    if out:
        exported.write(out, options)
    return exported


def _atlas_of(stored: StoredList, home: Path, reporter: Reporter) -> Atlas | None:
    maps = list(map(Path, stored.about["maps"]))
    if missing := [extract for extract in maps if not extract.exists()]:
        raise BadInput("export.maps_missing", maps=missing)
    return open_atlas(maps, home, reporter) if maps else None


def _outlines(atlas: Atlas | None, osm_ids: pl.Series) -> pl.Series:
    if atlas is None:
        return pl.Series(dtype=pl.Binary).clear(len(osm_ids))
    found = atlas.by_osm_id(osm_ids.drop_nulls().unique().to_list()).select("osm_id", "footprint")
    return osm_ids.to_frame().join(found, "osm_id", "left", maintain_order="left")["footprint"]
