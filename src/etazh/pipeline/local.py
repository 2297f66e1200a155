"""The local stage: a column of addresses against the atlas and the registers."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from etazh.address.column import Parsed
from etazh.address.cutting import MAX_LENGTH
from etazh.address.geocoder_text import geocoder_house, geocoder_text
from etazh.atlas.atlas import Atlas
from etazh.atlas.cache import open_atlas
from etazh.estimate.learning import Learnt, learn
from etazh.estimate.rows import with_estimates
from etazh.match.matcher import QUERY, Matches, match
from etazh.messages import Message, encode_note
from etazh.messages.notes import note_of
from etazh.model.frames import ANSWER, column_of, side_by_side
from etazh.model.sources import MAP, REGISTER
from etazh.model.status import Status
from etazh.reporting import Reporter
from etazh.sources.local.map import map_answers
from etazh.sources.local.register import Register, open_registers

PIECE_ROWS = 300_000


@dataclass(frozen=True)
class LocalSources:
    learnt: Learnt | None  # None with no map
    registers: Sequence[Register]

    @property
    def atlas(self) -> Atlas | None:
        return self.learnt.atlas if self.learnt else None


def open_sources(
    extracts: Sequence[Path], register_files: Sequence[Path], home: Path, city: str | None, reporter: Reporter
) -> LocalSources:
    """Index whatever has not been indexed yet."""
    registers = open_registers(register_files, home, city, reporter)
    learnt = learn(open_atlas(extracts, home, reporter), registers, reporter) if extracts else None
    return LocalSources(learnt, registers)


def local_stage(
    parsed: Parsed, sources: LocalSources, problems: pl.Series | None = None, *, for_geocoders: bool = True
) -> pl.DataFrame:
    """Each address as `frames.ROW`, with the sources' answers side by side. `problems` has notes on damaged rows."""
    if parsed.rows.height <= PIECE_ROWS:
        return match_piece(parsed, sources, problems, for_geocoders=for_geocoders)[0]
    numbers = []
    columns: dict[str, list[pl.Series]] = {}
    for rows, piece in parsed.pieces(PIECE_ROWS):
        numbers.append(rows)
        own_problems = None if problems is None else problems.gather(rows)
        for column in match_piece(piece, sources, own_problems, for_geocoders=for_geocoders)[0].drop("address"):
            columns.setdefault(column.name, []).append(column)
    # Back into the list's order two columns at a time, so that there are never two copies of all.
    order = pl.concat(numbers).arg_sort()
    with ThreadPoolExecutor(2) as pool:
        ordered = pool.map(lambda name: pl.concat(columns.pop(name), rechunk=True)[order], list(columns))
        return pl.DataFrame([parsed.rows["address"], *ordered])


def match_piece(
    parsed: Parsed, sources: LocalSources, problems: pl.Series | None = None, *, for_geocoders: bool = True
) -> tuple[pl.DataFrame, Matches | None]:
    keys = parsed.keys()
    on_map, matches = _ask_map(parsed, sources.learnt)
    answers = {MAP: on_map.select(name for name in ANSWER if name in on_map)}
    if sources.registers:
        answers[REGISTER] = _ask_registers(parsed, keys, on_map, sources)
    has_house = pl.when(pl.col("house").is_not_null()).then(pl.lit(""))
    rows = parsed.rows.select("address", key=keys, query=_query(parsed, on_map) if for_geocoders else has_house)
    return _mark_invalid(side_by_side(rows, answers), problems), matches


def _ask_map(parsed: Parsed, learnt: Learnt | None) -> tuple[pl.DataFrame, Matches | None]:
    """The map's answer for each row, with the matcher's own columns."""
    if learnt is None:
        blank = {"status": pl.lit(Status.NOT_FOUND), "score": 0.0, "note": note_of("local.no_map")}
        labels = dict.fromkeys(("region", "street_label"), pl.lit(None, pl.String))
        return parsed.rows.select(QUERY).with_columns(**blank, **labels), None
    matches = match(parsed, learnt.atlas.index)
    answers = with_estimates(map_answers(matches, learnt.atlas), matches, learnt)
    return parsed.rows.select(QUERY).join(answers, QUERY, "left", nulls_equal=True, maintain_order="left"), matches


def _ask_registers(parsed: Parsed, keys: pl.Series, on_map: pl.DataFrame, sources: LocalSources) -> pl.DataFrame:
    by_address = pl.coalesce(pl.lit(register.floors_of(parsed, keys)) for register in sources.registers)
    floors, osm_id = by_address, pl.lit(None)
    if sources.learnt:
        known = sources.learnt.registered(on_map["building"]).rename({"floors": "by_building"})
        on_map = on_map.join(known, "building", "left", maintain_order="left")
        floors = pl.coalesce(by_address, pl.when(pl.col("status") == Status.MATCHED).then("by_building"))
        osm_id = pl.when(by_address.is_null() & floors.is_not_null()).then("osm_id")
    status = pl.when(floors.is_not_null()).then(pl.lit(Status.MATCHED))
    return on_map.select(status=status, floors=floors, osm_id=osm_id)


def _query(parsed: Parsed, on_map: pl.DataFrame) -> pl.Expr:
    as_written = parsed.by_where([geocoder_text(where) for where in parsed.wheres])
    as_mapped = pl.concat_str(on_map["region"], on_map["street_label"], separator=", ", ignore_nulls=True)
    street = pl.when(on_map["street_label"].is_not_null()).then(as_mapped).otherwise(as_written)
    return street + ", " + parsed.by_house([geocoder_house(house) for house in parsed.houses])


def _mark_invalid(rows: pl.DataFrame, problems: pl.Series | None) -> pl.DataFrame:
    """Blank out the rows that hold no usable address, and say why."""
    fault = rows.select(
        pl.coalesce(
            problems,
            pl.when(pl.col("address").str.len_chars() > MAX_LENGTH).then(
                pl.lit(encode_note(Message("local.too_long", limit=MAX_LENGTH)))
            ),
            pl.when(pl.col("key").is_null()).then(note_of("local.no_address")),
        )
    ).to_series()
    if not fault.count():
        return rows
    verdict = {"status": pl.lit(Status.INVALID), "score": pl.lit(0.0), "note": pl.lit(fault)}
    instead = {column_of(MAP, field): value for field, value in verdict.items()}
    return rows.with_columns(
        pl.when(fault.is_null()).then(name).otherwise(instead.get(name)).alias(name)
        for name in rows.columns
        if name != "address"
    )
