"""The local stage: a column of addresses against the atlas and the registers."""

from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import polars as pl

from etazh.address.column import ParsedColumn
from etazh.address.cutting import MAX_LENGTH
from etazh.address.geocoder_text import geocoder_house, geocoder_text
from etazh.atlas.atlas import Atlas
from etazh.atlas.cache import open_atlas
from etazh.estimate.learning import Estimator, open_estimator, open_house_estimates
from etazh.estimate.rows import with_estimates, with_floor_areas
from etazh.match.matcher import QUERY, Matches, match
from etazh.match.placing import Placer, open_placer
from etazh.match.streets import Resolver
from etazh.messages import Message, encode_note
from etazh.messages.notes import note_of
from etazh.model.columns import beside
from etazh.model.frames import column_of, side_by_side
from etazh.model.sources import LAYER, MAP, OUTLINE, REGISTER, Source
from etazh.model.status import Status
from etazh.pipeline.points import with_points
from etazh.reporting import Reporter
from etazh.sources.local.map import map_answers
from etazh.sources.local.register import Register, open_registers
from etazh.sources.local.register_answers import building_answers, register_answers
from etazh.sources.local.registered_buildings import RegisteredBuildings, regions_on, register_buildings

PIECE_ROWS = 300_000


@dataclass(frozen=True)
class LocalSources:
    estimator: Estimator | None  # None with no map
    placer: Placer | None
    registers: Sequence[Register]  # and building layers
    registered: RegisteredBuildings | None  # None unless there are both
    has_register_files: bool  # which may hold other regions
    house_estimates: pl.DataFrame  # of the registers' houses, by key

    @property
    def atlas(self) -> Atlas | None:
        return self.estimator.atlas if self.estimator else None

    @cached_property
    def resolver(self) -> Resolver | None:
        return Resolver(self.atlas.index) if self.atlas else None

    @property
    def folders(self) -> list[Path]:
        """Where in the cache they lie."""
        return [
            *(folder for cache in (self.estimator, self.placer) if cache for folder in cache.folders),
            *(register.folder for register in self.registers),
        ]


def open_sources(
    extracts: Sequence[Path],
    register_files: Sequence[Path],
    home: Path,
    city: str | None,
    reporter: Reporter,
    regions: Collection[str | None] = (),
) -> LocalSources:
    """Index whatever has not been indexed yet. Of the registers, only the maps' regions and these are opened.

    None among the regions is an address that names none: it is taken to be on the maps, or with no map anywhere.
    """
    atlas = open_atlas(extracts, home, reporter) if extracts else None
    wanted = set(regions) - {None} | regions_on(atlas.index) if atlas and register_files else regions
    registers = open_registers(register_files, home, city, wanted, reporter)
    registered = register_buildings(atlas, registers, reporter) if atlas and registers else None
    estimator = open_estimator(atlas, registers, registered, reporter) if atlas else None
    placer = open_placer(atlas, registered.point_files if registered else None, reporter) if atlas else None
    return LocalSources(
        estimator,
        placer,
        registers,
        registered,
        bool(register_files),
        open_house_estimates(registers, estimator, reporter),
    )


def local_stage(
    parsed: ParsedColumn, sources: LocalSources, problems: pl.Series | None = None, *, for_geocoders: bool = True
) -> pl.DataFrame:
    """Each address as `frames.ROW`, with the sources' answers side by side. `problems` has notes on damaged rows."""
    if parsed.rows.height <= PIECE_ROWS:
        return match_piece(parsed, sources, problems, for_geocoders=for_geocoders)[0]
    numbers = []
    columns: dict[str, list[pl.Series]] = {}
    for rows, piece in parsed.pieces(PIECE_ROWS):
        numbers.append(rows)
        own_problems = None if problems is None else problems.gather(rows)
        fresh = replace(sources)  # with a resolver that holds no earlier piece's streets
        for column in match_piece(piece, fresh, own_problems, for_geocoders=for_geocoders)[0].drop("address"):
            columns.setdefault(column.name, []).append(column)
    # Back into the list's order two columns at a time, so that there are never two copies of all.
    order = pl.concat(numbers).arg_sort()
    with ThreadPoolExecutor(2) as pool:
        ordered = pool.map(lambda name: pl.concat(columns.pop(name), rechunk=True)[order], list(columns))
        return pl.DataFrame([parsed.rows["address"], *ordered])


def match_piece(
    parsed: ParsedColumn, sources: LocalSources, problems: pl.Series | None = None, *, for_geocoders: bool = True
) -> tuple[pl.DataFrame, Matches | None]:
    keys = parsed.keys()
    on_map, matches = _ask_map(parsed, sources)
    row_keys = keys
    if sources.estimator and parsed.has_points:
        on_map, row_keys = with_points(on_map, keys, parsed, sources.estimator)
    answers = {MAP: on_map}
    for source in (REGISTER, LAYER):
        if registers := [register for register in sources.registers if register.source == source]:
            answers[source] = register_answers(source, registers, sources.registered, parsed, keys, on_map, matches)
    if sources.estimator and sources.registered:
        answers[OUTLINE] = _outlines_under_points(answers, sources.estimator, sources.registered)
    if REGISTER in answers:
        on_buildings = [answers[source] for source in (MAP, OUTLINE) if sources.estimator]
        answers[REGISTER] = with_floor_areas(answers[REGISTER], sources.house_estimates, on_buildings)
    has_house = pl.when(pl.col("house").is_not_null()).then(pl.lit(""))
    rows = parsed.rows.select("address", key=row_keys, query=_query(parsed, on_map) if for_geocoders else has_house)
    return _mark_invalid(side_by_side(rows, answers), problems), matches


def answers_on_buildings(sources: LocalSources, buildings: pl.DataFrame) -> dict[Source, pl.DataFrame]:
    """What each source would say of a row that is `matched` to each `building`, whose other columns the map keeps."""
    assert sources.estimator
    on_map = sources.estimator.with_facts(buildings.with_columns(status=pl.lit(Status.MATCHED)))
    if sources.registered is None:
        return {MAP: on_map}
    return {MAP: on_map} | {
        source: building_answers(source, sources.registered, on_map) for source in (REGISTER, LAYER)
    }


def _ask_map(parsed: ParsedColumn, sources: LocalSources) -> tuple[pl.DataFrame, Matches | None]:
    """The map's answer for each row, with the matcher's own columns."""
    estimator, placer = sources.estimator, sources.placer
    if estimator is None or placer is None:
        blank = {"status": pl.lit(Status.NOT_FOUND), "score": pl.lit(0.0), "note": note_of("local.no_map")}
        texts = dict.fromkeys(("region", "street_label", "kind", "purpose", "osm_id"), pl.lit(None, pl.String))
        return parsed.rows.select(QUERY).with_columns(**blank, **texts, building=pl.lit(None, pl.UInt32)), None
    matches = placer.place(match(parsed, estimator.atlas.index, sources.resolver))
    answers = with_estimates(map_answers(matches, estimator.atlas), matches, estimator)
    if answers.height == parsed.rows.height:  # every row is a query of its own, and they are in the rows' order
        return answers, matches
    return parsed.rows[QUERY].join(answers, QUERY, "left", nulls_equal=True, maintain_order="left"), matches


def _outlines_under_points(
    answers: Mapping[Source, pl.DataFrame], estimator: Estimator, registered: RegisteredBuildings
) -> pl.DataFrame:
    """For each row that a register locates and the map does not, the map's answer for the building at that point."""
    keys = [pl.lit(answers[source]["key"]) for source in (REGISTER, LAYER) if source in answers]
    rows = answers[MAP].select(key=pl.when(pl.col("status") != Status.MATCHED).then(pl.coalesce(keys)))
    rows = beside(rows, registered.outlines, "key")
    return estimator.with_facts(rows).with_columns(
        status=pl.when(pl.col("building").is_not_null()).then(pl.lit(Status.MATCHED))
    )


def _query(parsed: ParsedColumn, on_map: pl.DataFrame) -> pl.Expr:
    as_written = parsed.by_where([geocoder_text(where) for where in parsed.wheres])
    as_mapped = pl.concat_str(on_map["region"], on_map["street_label"], separator=", ", ignore_nulls=True)
    street = pl.when(on_map["street_label"].is_not_null()).then(as_mapped).otherwise(as_written)
    return street + ", " + parsed.by_house([geocoder_house(house) for house in parsed.houses])


def _mark_invalid(rows: pl.DataFrame, problems: pl.Series | None) -> pl.DataFrame:
    """Blank out the rows that hold no usable address, and say why."""
    if not (rows["key"].has_nulls() or (problems is not None and problems.count())):
        return rows
    too_long = pl.lit(encode_note(Message("local.too_long", limit=MAX_LENGTH)))
    unread = (
        pl.when(pl.col("address").str.len_chars() > MAX_LENGTH).then(too_long).otherwise(note_of("local.no_address"))
    )
    fault = rows.select(pl.coalesce(problems, pl.when(pl.col("key").is_null()).then(unread))).to_series()
    verdict = {"status": pl.lit(Status.INVALID), "score": pl.lit(0.0), "note": pl.lit(fault)}
    instead = {column_of(MAP, field): value for field, value in verdict.items()}
    return rows.with_columns(
        pl.when(fault.is_null()).then(name).otherwise(instead.get(name)).alias(name)
        for name in rows.columns
        if name != "address"
    )
