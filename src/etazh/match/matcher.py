"""Matching a parsed column against an address index, by joins."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from etazh.address.column import Parsed
from etazh.address.house_number import House
from etazh.atlas.address_index import ON_PLOT, AddressIndex
from etazh.atlas.geography import metres
from etazh.match import houses
from etazh.match.links import HOUSE_MISSING, tabulate
from etazh.match.streets import Resolved, Resolver

APART_M = 100  # outlines that share an address are one house if the gap between them is smaller
MAX_LISTED = 8

QUERY = ("where", "house")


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
    hits = _decide(_candidates(queries, links, addresses), links)
    return Matches(_outcomes(queries, wheres, hits), addresses, resolved)


def _metres(lat: str, lon: str) -> pl.Expr:
    distance: pl.Expr = metres(*map(pl.col, ("lat", "lon", lat, lon)))
    return distance


def _candidates(queries: pl.DataFrame, links: pl.DataFrame, addresses: pl.DataFrame) -> pl.DataFrame:
    """For each query, the mapped addresses that are closest to it."""
    ways = links.with_row_index("link").drop("sure", "where_note", "label", "region", "settlement")
    asks = queries.drop_nulls("house").select("query", "where", "code", "base").join(ways, on="where")
    in_focus = (_metres("focus_lat", "focus_lon") < pl.col("focus_m")).fill_null(True)
    columns = ["query", "link", "option", "mapped", "building", "carrier", "doubt", "lat", "lon", "reach", "weight"]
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
        choices += [(code, petersburg, slash_blocks, mapped, codes[at], *choice[1:]) for at in choice.houses]
    schema: dict[str, Any] = {**others.select(*family, "mapped").schema, "rank": pl.Int32, "house_note": pl.String}
    chosen = others.join(pl.DataFrame(choices, schema, orient="row"), on=[*family, "mapped"])
    chosen = chosen.filter(pl.col("rank") == pl.col("rank").min().over("query"))
    return pl.concat(
        [
            exact.select(*columns, rank=pl.lit(houses.SAME, pl.Int32), house_note=pl.lit(None, pl.String)),
            chosen.select(*columns, "rank", "house_note"),
        ]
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
        apart=((gap > APART_M) | (elsewhere & ~same_spot)).fill_null(elsewhere),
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
    about = links.select("street", "sure", "where_note", "label", "region", "settlement")[rows["link"]]
    rows = rows.hstack(about).with_columns(street_label="label", label=pl.col("label") + ", " + spelt)
    rivals = (
        rows.filter("ambiguous")
        .group_by("query", maintain_order=True)
        .agg(candidates=pl.col("building").head(MAX_LISTED), labels=pl.col("label").head(MAX_LISTED))
    )
    return rows.filter("first").join(rivals, on="query", how="left")


def _outcomes(queries: pl.DataFrame, wheres: pl.DataFrame, hits: pl.DataFrame) -> pl.DataFrame:
    certain = pl.col("sure") & (pl.col("rank") < houses.DIFFERS) & ~pl.col("doubt")
    carrier_note = (
        pl.when(pl.col("doubt") & (pl.col("carrier") == ON_PLOT))
        .then(pl.lit("the address is on the plot, not on a building"))
        .when("doubt")
        .then(pl.lit("the address is on a point inside a building that has another"))
        .when("annex")
        .then(pl.lit("several outlines share the address; this is the main one"))
    )
    hits = hits.select(
        "query",
        "candidates",
        "labels",
        building=pl.when(~pl.col("ambiguous")).then("building"),
        status=pl.when("ambiguous")
        .then(pl.lit("ambiguous"))
        .when(certain)
        .then(pl.lit("matched"))
        .otherwise(pl.lit("probable")),
        note=pl.concat_str("where_note", "house_note", carrier_note, separator="; ", ignore_nulls=True).replace(
            "", None
        ),
        exact=certain & ~pl.col("ambiguous") & pl.col("where_note").is_null() & (pl.col("rank") <= houses.RESPELT),
        hit_label="label",
        hit_street="street",
        hit_street_label=pl.when("sure").then("street_label"),
        hit_region="region",
        hit_settlement="settlement",
    )
    hit, ambiguous = pl.col("status").is_not_null(), pl.col("status") == "ambiguous"
    no_house = pl.col("house").is_null() & pl.col("fallback").is_in(["street", "settlement"])
    why = pl.when(no_house).then(pl.col("why").str.replace(HOUSE_MISSING, "the address has no house number"))
    joined = queries.join(hits, on="query", how="left", maintain_order="left")
    joined = joined.hstack(wheres[joined["where"]])
    return joined.select(
        *QUERY,
        "building",
        "candidates",
        "labels",
        "exact",
        pl.when(~hit).then(pl.col("lat", "lon")),
        street=pl.when(~hit).then("street").when(~ambiguous).then("hit_street"),
        status=pl.coalesce("status", "fallback"),
        note=pl.when(hit).then("note").otherwise(why.otherwise("why")),
        street_label=pl.when(pl.col("fallback") == "street").then("label").when(~ambiguous).then("hit_street_label"),
        label=pl.when(~hit).then("label").when(~ambiguous).then("hit_label"),
        region=pl.when(hit & ~ambiguous).then("hit_region").otherwise("region"),
        settlement=pl.when(hit & ~ambiguous).then("hit_settlement").otherwise("settlement"),
    )
