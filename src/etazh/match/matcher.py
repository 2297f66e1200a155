"""Matching a parsed column against an address index, by joins."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from etazh.address.column import Parsed
from etazh.address.house_number import House
from etazh.atlas.address_index import DISPUTED, ON_PLOT, AddressIndex
from etazh.atlas.geography import metres
from etazh.match import houses
from etazh.match.links import tabulate
from etazh.match.streets import Resolved, Resolver
from etazh.messages import encode_note
from etazh.messages.notes import joined, note_of
from etazh.model.status import Status

MAX_LISTED = 8

QUERY = ("where", "house")
_SITE = ("lat", "lon", "reach", "weight")


@dataclass(frozen=True)
class Matches:
    """`queries` has a row for each distinct where and house: status, building, candidates, label, note and so on.

    It is `exact` where the very address was found, however spelt, with no local habit, other name or typo.
    """

    queries: pl.DataFrame
    addresses: pl.DataFrame  # every mapped house of the streets that were named
    resolved: Sequence[Resolved]


def match(parsed: Parsed, index: AddressIndex) -> Matches:
    resolver = Resolver(index)
    resolved = resolver.resolve(parsed.wheres)
    wheres, links = tabulate(resolved, resolver.gazetteer)
    addresses = index.addresses(links["street"]).rename({"house": "mapped"})
    queries = parsed.rows.select(QUERY).drop_nulls("where").unique(maintain_order=True).with_row_index("query")
    queries = queries.hstack(parsed.house_texts.select(pl.col("code", "base").gather(queries["house"])))
    hits = _decide(_in_named_suburb(_candidates(queries, links, addresses), links, addresses), links)
    return Matches(_outcomes(queries, wheres, hits), addresses, resolved)


def _metres(lat: str, lon: str) -> pl.Expr:
    distance: pl.Expr = metres(*map(pl.col, ("lat", "lon", lat, lon)))
    return distance


def _candidates(queries: pl.DataFrame, links: pl.DataFrame, addresses: pl.DataFrame) -> pl.DataFrame:
    """For each query, the mapped addresses that are closest to it."""
    ways = links.with_row_index("link").select(
        "link", "where", "street", "option", "petersburg", "slash_blocks", "focus_lat", "focus_lon", "focus_m"
    )
    asks = queries.drop_nulls("house").select("query", "where", "code", "base").join(ways, on="where")
    in_focus = (_metres("focus_lat", "focus_lon") < pl.col("focus_m")).fill_null(True)
    columns = ["query", "link", "option", "mapped", "building", "carrier", "doubt", "suburb", *_SITE]
    exact = asks.join(addresses.with_columns(code="mapped"), on=["street", "code"]).filter(in_focus)
    others = asks.join(exact, on="query", how="anti").join(addresses, on=["street", "base"]).filter(in_focus)

    family = ["code", "petersburg", "slash_blocks", "family"]
    others = others.with_columns(family=pl.col("mapped").unique().sort().str.join(";").over("query", "option"))
    choices = []
    for code, petersburg, slash_blocks, mapped in others.select(family).unique().iter_rows():
        codes = mapped.split(";")
        choice = houses.choose(
            House.from_code(code), tuple(map(House.from_code, codes)), houses.Customs(petersburg, slash_blocks)
        )
        note = encode_note(choice.note)
        choices += [(code, petersburg, slash_blocks, mapped, codes[at], choice.rank, note) for at in choice.houses]
    schema: dict[str, Any] = {**others.select(*family, "mapped").schema, "rank": pl.Int32, "house_note": pl.String}
    chosen = others.join(pl.DataFrame(choices, schema, orient="row"), on=[*family, "mapped"])
    chosen = chosen.filter(pl.col("rank") == pl.col("rank").min().over("query"))
    return pl.concat(
        [
            exact.select(*columns, rank=pl.lit(houses.SAME, pl.Int32), house_note=pl.lit(None, pl.String)),
            chosen.select(*columns, "rank", "house_note"),
        ]
    )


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
    shared = pl.col("query").is_duplicated()
    several = candidates.filter(shared)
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
    rows = pl.concat(
        [candidates.filter(~shared).with_columns(first=True, ambiguous=False, annex=False), listed], how="diagonal"
    )
    codes = rows["mapped"].unique()
    spelt = pl.col("mapped").replace_strict(
        codes, [str(House.from_code(code)) for code in codes], return_dtype=pl.String
    )
    about = links.select("street", "sure", "typos", "where_note", "label", "region", "settlement")[rows["link"]]
    rows = rows.hstack(about).with_columns(street_label="label", label=pl.col("label") + ", " + spelt)
    rivals = (
        rows.filter("ambiguous")
        .group_by("query", maintain_order=True)
        .agg(candidates=pl.col("building").head(MAX_LISTED), labels=pl.col("label").head(MAX_LISTED))
    )
    return rows.filter("first").join(rivals, on="query", how="left")


def _outcomes(queries: pl.DataFrame, wheres: pl.DataFrame, hits: pl.DataFrame) -> pl.DataFrame:
    """Each query's status and note: those of its building, else those of its street or place."""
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
    hits = hits.select(
        "query",
        "candidates",
        "labels",
        building=pl.when(~pl.col("ambiguous")).then("building"),
        status=pl.when("ambiguous")
        .then(pl.lit(Status.AMBIGUOUS))
        .when(certain)
        .then(pl.lit(Status.MATCHED))
        .otherwise(pl.lit(Status.PROBABLE)),
        note=joined("where_note", "house_note", carrier_note),
        exact=certain & ~pl.col("ambiguous") & pl.col("where_note").is_null() & (pl.col("rank") <= houses.RESPELT),
        hit_label="label",
        hit_street="street",
        hit_street_label=pl.when("sure").then("street_label"),
        hit_region="region",
        hit_settlement="settlement",
    )
    hit, ambiguous = pl.col("status").is_not_null(), pl.col("status") == Status.AMBIGUOUS
    house_note = (
        pl.when(pl.col("house").is_null()).then(note_of("match.no_house")).otherwise(note_of("match.house_missing"))
    )
    rows = queries.join(hits, on="query", how="left", maintain_order="left")
    return rows.hstack(wheres[rows["where"]]).select(
        "query",
        *QUERY,
        "base",
        "building",
        "candidates",
        "labels",
        "exact",
        pl.when(~hit).then(pl.col("lat", "lon", "place")),
        street=pl.when(~hit).then("street").when(~ambiguous).then("hit_street"),
        status=pl.coalesce("status", "fallback"),
        note=pl.when(hit).then("note").otherwise(joined("why", pl.when("house_missing").then(house_note))),
        street_label=pl.when(pl.col("fallback") == Status.STREET)
        .then("label")
        .when(~ambiguous)
        .then("hit_street_label"),
        label=pl.when(~hit).then("label").when(~ambiguous).then("hit_label"),
        region=pl.when(hit & ~ambiguous).then("hit_region").otherwise("region"),
        settlement=pl.when(hit & ~ambiguous).then("hit_settlement").otherwise("settlement"),
    )
