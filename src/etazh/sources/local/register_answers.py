"""The registers, or the layers, as one source: what they say of each row's address, and of its building."""

from collections.abc import Sequence

import polars as pl

from etazh.address import regions
from etazh.address.column import ParsedColumn
from etazh.atlas.purposes import HOMES, building_purpose
from etazh.match.matcher import Matches
from etazh.messages.notes import note_of
from etazh.model.columns import map_distinct
from etazh.model.sources import INTERPOLATED, REGISTER, REGISTER_CREDITS, Source
from etazh.model.status import SCORES, EstimateFrom, Status
from etazh.sources.local.register import Register, rows_by_region
from etazh.sources.local.register_entries import FACTS, combine_entries, is_outbuilding, oblast_of, regions_of
from etazh.sources.local.registered_buildings import RegisteredBuildings

# Above this many floors, a count that includes basements usually does include one.
_USUALLY_NO_BASEMENT = 5
_REGION_CODES = {name: oblast_of(code) for code, name in regions.NAMES.items()}
_ATTRIBUTIONS = {
    mask: "; ".join(credit for at, credit in enumerate(REGISTER_CREDITS.values()) if mask >> at & 1)
    for mask in range(1, 1 << len(REGISTER_CREDITS))
}


def register_answers(
    source: Source,
    registers: Sequence[Register],
    registered: RegisteredBuildings | None,
    parsed: ParsedColumn,
    keys: pl.Series,
    on_map: pl.DataFrame,
    matches: Matches | None,
) -> pl.DataFrame:
    """The answer for each row, with the entry's `key` and other FACTS. The first register to have a field gives it."""
    in_regions = regions_of(parsed)
    by_region = rows_by_region(parsed, keys, in_regions)
    asked = [(register, own) for register in registers if (own := register.rows_in_reach(by_region)) is not None]
    found = [register.find(parsed, own) for register, own in asked]
    nothing = registers[0].houses.clear().with_columns(row=pl.lit(None, pl.UInt32), respelt=False)
    entries = pl.concat([nothing, *found])
    if matches:
        entries = _drop_namesakes(entries, parsed, matches, in_regions, on_map["region"])
        entries = entries.filter(~is_outbuilding(pl.lit(_matched_footprints(on_map)[entries["row"]])))
    if len(found) > 1:
        entries = entries.group_by("row").agg(combine_entries("key", "address", "region", "lat", "lon"))
    rows = on_map.select("building", "kind", pl.col("status", "purpose", "region", "osm_id").name.prefix("map_"))
    rows = rows.with_row_index("row").join(entries, "row", "left", maintain_order="left")
    rows = rows.with_columns(building=pl.when(pl.col("map_status") == Status.MATCHED).then("building"))
    answers = _answers(source, _with_buildings(rows, source, registered))
    no_street = on_map["status"].is_in([Status.SETTLEMENT, Status.NOT_FOUND])
    for register, own in asked if no_street.any() else ():
        wanted = own.filter((no_street & answers["status"].is_null())[own["row"]])
        if wanted.height and register.houses["lat"].count() and (placed := register.place(parsed, wanted)).height:
            answers = _with_placed(answers, placed)
    return answers


def _drop_namesakes(
    entries: pl.DataFrame, parsed: ParsedColumn, matches: Matches, named_regions: pl.Series, mapped_regions: pl.Series
) -> pl.DataFrame:
    """A register lists few of a region's villages, so its only Ивановка need not be the row's. The map has all."""
    fit_several = pl.Series(
        len(one.found.options) > 1 and len(one.reading.places) < 2 and not one.reading.districts
        for one in matches.resolved
    ).cast(pl.Boolean)
    mapped = map_distinct(mapped_regions[entries["row"]], _REGION_CODES.get)
    in_doubt = pl.lit(fit_several[parsed.rows["where"][entries["row"]]]) & pl.col("respelt")
    elsewhere = (pl.col("region") != mapped) & pl.col("region").ne_missing(named_regions[entries["row"]])
    return entries.filter(~in_doubt, elsewhere.ne_missing(True))


def _matched_footprints(on_map: pl.DataFrame) -> pl.Series:
    return on_map.select(pl.when(pl.col("status") == Status.MATCHED).then("footprint_m2")).to_series()


def _with_placed(answers: pl.DataFrame, placed: pl.DataFrame) -> pl.DataFrame:
    """Answer with a point among the register's houses where neither it nor the map has the house."""
    placed = placed.select(
        "row",
        "lat",
        "lon",
        "point_error_m",
        status=pl.lit(Status.STREET),
        score=SCORES[Status.STREET],
        point_source=pl.lit(INTERPOLATED),
        note=note_of("match.between_registered"),
        attribution=pl.col("credits").replace_strict(_ATTRIBUTIONS, default=None),
    )
    return answers.with_columns(
        answers[name].clone().scatter(placed["row"], placed[name]) for name in placed.drop("row").columns
    )


def building_answers(source: Source, registered: RegisteredBuildings, on_map: pl.DataFrame) -> pl.DataFrame:
    """The answer for each of these buildings of the map, whatever address it is asked by."""
    rows = on_map.select("building", "kind", pl.col("status", "purpose", "region", "osm_id").name.prefix("map_"))
    rows = rows.join(registered.facts(source, rows["building"]), "building", "left", maintain_order="left")
    no_address = dict.fromkeys(("key", "address", "region", "lat", "lon"), None)
    return _answers(source, rows.with_columns(osm_id="map_osm_id", **no_address))


def _with_buildings(rows: pl.DataFrame, source: Source, registered: RegisteredBuildings | None) -> pl.DataFrame:
    """Fill the gaps from what is registered under the matched building's other addresses, or on its footprint.

    The answer then names that building, so that it lapses if a user picks another.
    """
    if registered is None:
        return rows.with_columns(osm_id=None)
    rows = rows.join(registered.facts(source, rows["building"]), "building", "left", maintain_order="left", suffix="_")
    gaps_filled = pl.any_horizontal(pl.col(name).is_null() & pl.col(f"{name}_").is_not_null() for name in FACTS)
    return rows.with_columns(
        *(pl.coalesce(name, f"{name}_") for name in FACTS),
        credits=pl.coalesce(pl.col("credits") | pl.col("credits_"), "credits", "credits_"),
        osm_id=pl.when(gaps_filled).then("map_osm_id"),
    )


def _answers(source: Source, rows: pl.DataFrame) -> pl.DataFrame:
    known = pl.col("credits").is_not_null()
    locates = pl.col("lat").is_not_null() & (pl.col("map_status") != Status.MATCHED)
    most = pl.when(pl.col("floors").is_null()).then("floors_with_basements")
    region_name = pl.lit(map_distinct(rows["region"].cast(pl.String), regions.NAMES.get))
    return rows.select(
        *(name for name in ("key", "osm_id", "lat", "lon", *FACTS) if name != "purpose"),
        status=pl.when(known).then(pl.lit(Status.MATCHED)),
        point_source=pl.lit(None, pl.String),
        point_error_m=pl.lit(None, pl.Float64),
        note=pl.lit(None, pl.String),
        score=pl.when(locates).then(SCORES[Status.MATCHED]),
        matched_address=pl.when(locates).then("address"),
        region=pl.when(pl.col("map_region").is_null()).then(region_name),
        purpose=_purpose(rows["kind"]) if source == REGISTER else "purpose",
        attribution=pl.col("credits").replace_strict(_ATTRIBUTIONS, default=None),
        floors_estimate=most - (most > _USUALLY_NO_BASEMENT),
        floors_low=(most - 1).clip(1),
        floors_high=most,
        estimate_from=pl.when(most.is_not_null()).then(pl.lit(EstimateFrom.FLOORS_WITH_BASEMENTS)),
    )


def _purpose(kinds: pl.Series) -> pl.Expr:
    """A register with no types is taken to list homes, which outranks a shop inside but not the building's own tag.

    Where the map knows what kind of home it is, that stands.
    """
    built_as = pl.lit(map_distinct(kinds, lambda kind: building_purpose({"building": kind})))
    mapped = pl.when(pl.col("map_status") == Status.MATCHED).then("map_purpose")
    is_home = mapped.is_in(HOMES)
    from_tenant = ~is_home & (built_as.ne_missing(mapped) | (mapped == "commercial"))
    registered = pl.coalesce("purpose", pl.when("untyped", from_tenant).then(pl.lit("residential")))
    sharper = is_home & ((registered == "residential") | ((registered == "apartments") & (mapped == "dormitory")))
    return pl.when(sharper.ne_missing(True)).then(registered)
