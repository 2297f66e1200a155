"""Matching a parsed column against an address index, by joins."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import polars as pl

from etazh.address.column import ParsedColumn
from etazh.address.house_number import House
from etazh.atlas.address_index import DISPUTED, ON_PLOT, AddressIndex
from etazh.atlas.geography import metres
from etazh.match import houses
from etazh.match.links import tabulate
from etazh.match.streets import Resolver, StreetMatch
from etazh.messages import encode_note
from etazh.messages.notes import join_notes, note_of
from etazh.model.columns import beside, collect, map_distinct, named
from etazh.model.status import Status

MAX_LISTED = 8

QUERY = ("where", "house")
_WAY = ["link", "where", "street", "option", "petersburg", "slash_blocks", "focus_lat", "focus_lon", "focus_m"]
_CANDIDATE = [
    "query",
    "link",
    "option",
    "mapped",
    "building",
    "carrier",
    "doubt",
    "suburb",
    "lat",
    "lon",
    "reach",
    "weight",
]
_THE_SAME = pl.lit(houses.SAME, pl.Int32).alias("rank"), pl.lit(None, pl.String).alias("house_note")
_ALONE = [
    *(pl.lit(False).alias(name) for name in ("ambiguous", "annex")),
    pl.lit(None, pl.List(pl.UInt32)).alias("candidates"),
    pl.lit(None, pl.List(pl.String)).alias("labels"),
]


@dataclass(frozen=True)
class Matches:
    """`queries` has a row for each distinct where and house: status, building, candidates, label, note and so on.

    It is `exact` where the very address was found, however spelt, with no local habit, other name or typo.
    """

    queries: pl.DataFrame
    addresses: pl.DataFrame  # every mapped house of the streets that were named
    resolved: Sequence[StreetMatch]


def match(parsed: ParsedColumn, index: AddressIndex, resolver: Resolver | None = None) -> Matches:
    """A `resolver` that is kept between calls spares reading the index's places and streets again."""
    resolver = resolver or Resolver(index)
    resolved = resolver.resolve(parsed.wheres)
    wheres, links = tabulate(resolved, resolver.gazetteer)
    addresses = index.addresses(links["street"]).rename({"house": "mapped"})
    asked = collect(parsed.rows[QUERY].lazy().drop_nulls("where").unique(maintain_order=True).with_row_index("query"))
    asked = asked.hstack(parsed.house_texts["code", "base"][asked["house"]])
    hits = _decide(_in_named_suburb(_candidates(asked, links, addresses), links, addresses), links)
    return Matches(_outcomes(asked, wheres, hits), addresses, resolved)


def _metres(lat: str, lon: str) -> pl.Expr:
    distance: pl.Expr = metres(*map(pl.col, ("lat", "lon", lat, lon)))
    return distance


def _candidates(queries: pl.DataFrame, links: pl.DataFrame, addresses: pl.DataFrame) -> pl.DataFrame:
    """For each query, the mapped addresses that are closest to it."""
    ways = links.with_row_index("link")[_WAY]
    asks = queries["query", "where", "code", "base"].join(ways, on="where")
    exact = _in_focus(asks.drop("base").join(addresses, left_on=["street", "code"], right_on=["street", "mapped"]))
    exact = exact.rename({"code": "mapped"})[_CANDIDATE].with_columns(_THE_SAME)
    if exact["query"].n_unique() == queries.height:
        return exact
    others = _in_focus(asks.join(exact, on="query", how="anti").join(addresses, on=["street", "base"]))
    return pl.concat([exact, _closest_of_same_number(others)]) if others.height else exact


def _in_focus(candidates: pl.DataFrame) -> pl.DataFrame:
    if not candidates["focus_m"].count():
        return candidates
    return candidates.filter((_metres("focus_lat", "focus_lon") < pl.col("focus_m")).fill_null(True))


def _closest_of_same_number(others: pl.DataFrame) -> pl.DataFrame:
    """Where `12А` is not on the street, what `houses.choose` makes of its 12, 12Б and 12 к1."""
    asked = ["code", "petersburg", "slash_blocks"]
    families = others.group_by("query", "option", *asked).agg(family=pl.col("mapped").unique())
    families = families.with_columns(pl.col("family").list.sort().list.join(";"))
    family, choices = [*asked, "family"], []
    for code, petersburg, slash_blocks, mapped in families[family].unique().iter_rows():
        codes = mapped.split(";")
        choice = houses.choose(
            House.from_code(code), tuple(map(House.from_code, codes)), houses.Customs(petersburg, slash_blocks)
        )
        note = encode_note(choice.note)
        choices += [(code, petersburg, slash_blocks, mapped, codes[at], choice.rank, note) for at in choice.houses]
    schema: dict[str, Any] = {**families[family].schema, "mapped": pl.String, "rank": pl.Int32, "house_note": pl.String}
    picks = families.join(pl.DataFrame(choices, schema, orient="row"), family).drop("family")
    chosen = others.join(picks, ["query", "option", *asked, "mapped"])
    return chosen.filter(pl.col("rank") == pl.col("rank").min().over("query"))[*_CANDIDATE, "rank", "house_note"]


def _in_named_suburb(candidates: pl.DataFrame, links: pl.DataFrame, addresses: pl.DataFrame) -> pl.DataFrame:
    """Let `addr:suburb` choose between twin addresses, and mark the houses that it does not put in the named suburb.

    Suburbs nest, so another name counts against a house only where the street has houses with the named one too.
    """
    if not links["named_suburb"].count():
        return candidates.with_columns(other_suburb=False)
    tagged = addresses.select("street", named_suburb="suburb", on_street=True).drop_nulls().unique()
    wanted = links.select("street", "named_suburb", "suburb_needed")
    wanted = wanted.join(tagged, ["street", "named_suburb"], "left", maintain_order="left")
    agrees = (pl.col("suburb") == pl.col("named_suburb")).fill_null(False)
    contradicts = (pl.col("on_street") & (pl.col("suburb") != pl.col("named_suburb"))).fill_null(False)
    return (
        candidates.hstack(wanted[candidates["link"]])
        .filter(agrees | ~agrees.any().over("query"))
        .select(*candidates.columns, other_suburb=contradicts | (pl.col("suburb_needed") & ~agrees))
    )


def _decide(candidates: pl.DataFrame, links: pl.DataFrame) -> pl.DataFrame:
    """One row for each query that has candidates: its main building, or the buildings that fit equally."""
    shared = candidates["query"].is_duplicated()
    if not shared.any():
        return _with_labels(candidates, links).with_columns(_ALONE)
    alone = _with_labels(candidates.filter(~shared), links).with_columns(_ALONE)
    return pl.concat([alone, _main_or_rivals(candidates.filter(shared), links)[alone.columns]])


def _with_labels(candidates: pl.DataFrame, links: pl.DataFrame) -> pl.DataFrame:
    about = links["street", "sure", "typos", "where_note", "label", "region", "settlement"][candidates["link"]]
    spelt = map_distinct(candidates["mapped"], lambda code: f", {House.from_code(code)}")
    return candidates.hstack([*about.rename({"label": "street_label"}), (about["label"] + spelt).alias("label")])


def _main_or_rivals(several: pl.DataFrame, links: pl.DataFrame) -> pl.DataFrame:
    """Outlines that share an address on one site are a house and its annexes. Further apart, they are rivals."""
    several = several.filter(pl.col("carrier") == pl.col("carrier").min().over("query", "option", "mapped"))
    several = several.sort("query", "weight", "building", "link", descending=[False, True, False, False])
    main = [pl.col(name).first().over("query").alias(f"main_{name}") for name in ("lat", "lon", "reach")]
    gap = _metres("main_lat", "main_lon") - pl.col("reach") - pl.col("main_reach")
    elsewhere = pl.struct("option", "mapped") != pl.struct("option", "mapped").first().over("query")
    same_spot = _metres("main_lat", "main_lon") == 0
    several = several.with_columns(main).with_columns(
        first=pl.col("query").is_first_distinct(),
        apart=((gap > houses.SAME_SITE_M) | (elsewhere & ~same_spot)).fill_null(elsewhere),
        annex=~same_spot,
    )
    several = several.with_columns(
        pl.col("apart").any().over("query").alias("ambiguous"), pl.col("annex").any().over("query")
    )
    listed = several.filter(pl.col("first") | pl.col("apart")).unique(
        ["query", "link", "mapped", "lat", "lon"], maintain_order=True
    )
    rows = _with_labels(listed, links)
    rivals = (
        rows.filter("ambiguous")
        .group_by("query", maintain_order=True)
        .agg(candidates=pl.col("building").head(MAX_LISTED), labels=pl.col("label").head(MAX_LISTED))
    )
    return rows.filter("first").join(rivals, on="query", how="left")


def _outcomes(queries: pl.DataFrame, wheres: pl.DataFrame, hits: pl.DataFrame) -> pl.DataFrame:
    """Each query's status and note: those of its building, else those of its street or place."""
    rows = beside(queries.hstack(wheres[queries["where"]]), hits.select(_of_hit()), "query")
    return rows.select(_of_hit_or_fallback())


@cache
def _of_hit() -> list[pl.Expr]:
    bends = pl.col("typos") + (pl.col("rank") == houses.HABIT)
    certain = pl.col("sure") & (pl.col("rank") < houses.DIFFERS) & ~pl.col("doubt") & ~pl.col("other_suburb")
    certain &= bends < 2
    carrier_note = (
        pl.when(pl.col("carrier") == DISPUTED)
        .then(note_of("match.disputed"))
        .when("other_suburb")
        .then(note_of("match.other_suburb"))
        .when(pl.col("carrier") == ON_PLOT)
        .then(note_of("match.on_plot"))
        .when("doubt")
        .then(note_of("match.on_foreign_point"))
        .when("annex")
        .then(note_of("match.main_outline"))
    )
    return named(
        pl.col("query", "candidates", "labels"),
        building=pl.when(~pl.col("ambiguous")).then("building"),
        status=pl.when("ambiguous")
        .then(pl.lit(Status.AMBIGUOUS))
        .when(certain)
        .then(pl.lit(Status.MATCHED))
        .otherwise(pl.lit(Status.PROBABLE)),
        note=join_notes("where_note", "house_note", carrier_note),
        exact=certain & ~pl.col("ambiguous") & pl.col("where_note").is_null() & (pl.col("rank") <= houses.RESPELT),
        hit_label=pl.col("label"),
        hit_street=pl.col("street"),
        hit_street_label=pl.when("sure").then("street_label"),
        hit_region=pl.col("region"),
        hit_settlement=pl.col("settlement"),
    )


@cache
def _of_hit_or_fallback() -> list[pl.Expr]:
    hit, ambiguous = pl.col("status").is_not_null(), pl.col("status") == Status.AMBIGUOUS
    house_note = (
        pl.when(pl.col("house").is_null()).then(note_of("match.no_house")).otherwise(note_of("match.house_missing"))
    )
    return named(
        pl.col("query", *QUERY, "base", "building", "candidates", "labels", "exact"),
        pl.when(~hit).then(pl.col("lat", "lon", "place")),
        street=pl.when(~hit).then("street").when(~ambiguous).then("hit_street"),
        status=pl.coalesce("status", "fallback"),
        note=pl.when(hit).then("note").otherwise(join_notes("why", pl.when("house_missing").then(house_note))),
        street_label=pl.when(pl.col("fallback") == Status.STREET)
        .then("label")
        .when(~ambiguous)
        .then("hit_street_label"),
        label=pl.when(~hit).then("label").when(~ambiguous).then("hit_label"),
        region=pl.when(hit & ~ambiguous).then("hit_region").otherwise("region"),
        settlement=pl.when(hit & ~ambiguous).then("hit_settlement").otherwise("settlement"),
    )
