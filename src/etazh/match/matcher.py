"""Matching a parsed column against a directory, by joins."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from etazh.address import regions
from etazh.address.column import Parsed
from etazh.address.house_number import House
from etazh.address.names import shown
from etazh.atlas.directory import ON_PLOT, Directory
from etazh.collector import collector_paused
from etazh.match import houses
from etazh.match.places import NO_TOWN, Gazetteer
from etazh.match.streets import Resolved, Resolver, focus_radius

APART_M = 100  # outlines that share an address are one house if the gap between them is smaller
MAX_LISTED = 8

_WHERES = pl.Schema(
    {
        "fallback": pl.String,
        "lat": pl.Float64,
        "lon": pl.Float64,
        "street": pl.UInt32,
        "label": pl.String,
        "region": pl.String,
        "settlement": pl.String,
        "why": pl.String,
    }
)
_LINKS = pl.Schema(
    {
        "where": pl.UInt32,
        "street": pl.UInt32,
        "option": pl.UInt32,
        "sure": pl.Boolean,
        "where_note": pl.String,
        "label": pl.String,
        "region": pl.String,
        "settlement": pl.String,
        "petersburg": pl.Boolean,
        "slash_blocks": pl.Boolean,
        "focus_lat": pl.Float64,
        "focus_lon": pl.Float64,
        "focus_m": pl.Float64,
    }
)
QUERY = ("where", "house")


@dataclass(frozen=True)
class Matches:
    """`queries` has a row for each distinct where and house: status, building, candidates, label, note and so on."""

    queries: pl.DataFrame
    addresses: pl.DataFrame  # every mapped house of the streets that were named
    resolved: Sequence[Resolved]


@collector_paused()
def match(parsed: Parsed, directory: Directory) -> Matches:
    resolver = Resolver(directory)
    resolved = resolver.resolve(parsed.wheres)
    wheres, links = _tabulate(resolved, resolver.gazetteer)
    addresses = directory.addresses(links["street"]).rename({"house": "mapped"})
    asked = pl.DataFrame(
        [(house.code, house.base) for house in parsed.houses],
        dict.fromkeys(("code", "base"), pl.String),
        orient="row",
    ).with_row_index("house")
    queries = parsed.rows.select(QUERY).drop_nulls("where").unique(maintain_order=True).with_row_index("query")
    queries = queries.join(asked, on="house", how="left", maintain_order="left")
    hits = _decide(_candidates(queries, links, addresses), links)
    return Matches(_outcomes(queries, wheres, hits), addresses, resolved)


def _tabulate(resolved: Sequence[Resolved], gazetteer: Gazetteer) -> tuple[pl.DataFrame, pl.DataFrame]:
    wheres, links = [], []
    for number, one in enumerate(resolved):
        options = {link.option: at for at, link in enumerate(one.links)}
        several_places = len(one.found.options) > 1
        labels = []
        for street, fit, option, focus in one.links:
            place = gazetteer.place(street.place)
            # With no type given, улица is the one that goes without saying.
            usual = len(options) == 1 or (_lacks_type(one) and street.type == "улица" and _alone(option, options))
            note = "; ".join(filter(None, (one.found.note, fit.note)))
            if (several_places or not usual) and not note:
                note = "the address fits several " + ("places" if several_places else "streets")
            district = f" ({place.district})" if several_places and place.district else ""
            labels.append(", ".join(filter(None, (place.name + district, street.name))))
            links.append(
                (
                    number,
                    street.number,
                    options[option],
                    one.found.sure and fit.sure and usual and not several_places,
                    note or None,
                    labels[-1],
                    place.region_name,
                    place.name or None,
                    place.region == regions.PETERSBURG,
                    place.slash_blocks,
                    focus and focus.lat,
                    focus and focus.lon,
                    focus and focus_radius(focus),
                )
            )
        wheres.append(_fallback(one, labels, links[len(links) - len(labels) :], len(options)))
    return pl.DataFrame(wheres, _WHERES, orient="row").with_row_index("where"), pl.DataFrame(
        links, _LINKS, orient="row"
    )


def _lacks_type(one: Resolved) -> bool:
    return one.reading.street is not None and not one.reading.street.type


def _alone(option: tuple[int, str, str], options: dict[tuple[int, str, str], int]) -> bool:
    return sum(other[1] == option[1] for other in options) == 1


def _fallback(one: Resolved, labels: list[str], links: Sequence[Sequence[object]], options: int) -> tuple[object, ...]:
    """What a row gets when its house is not on the map."""
    found, street = one.found, one.reading.street
    if not found.options or not (found.options[0][0].name or one.links):
        return "not_found", None, None, None, None, regions.NAMES.get(one.reading.region or ""), None, found.note
    place = found.options[0][0]
    sure = [(link, row) for link, row in zip(one.links, links, strict=True) if row[3] and not link.focus]
    if sure and street:
        link, row = sure[0]
        return "street", link.street.lat, link.street.lon, link.street.number, *row[5:8], "the house is not on the map"
    if not one.reading.places:
        return "not_found", None, None, None, None, None, None, NO_TOWN
    if len(found.options) > 1:
        names = (f"{copies[0].name} ({copies[0].district or copies[0].region_name})" for copies in found.options)
        return "ambiguous", None, None, None, None, None, None, f"several places fit: {'; '.join(names)}"
    if options > 1 and street:
        why = f"several streets fit, and none has the house: {'; '.join(dict.fromkeys(labels))}"
    elif street and not (one.links and one.links[0].fit.sure):
        why = f"{shown(street)} is not on the map"
    else:
        why = "the house is not on the map"
    why = found.note if found.outer_only else "; ".join(filter(None, (found.note, why)))
    return "settlement", place.lat, place.lon, None, place.name, place.region_name, place.name, why


def _metres(lat: str, lon: str) -> pl.Expr:
    east = (pl.col("lon") - pl.col(lon)) * pl.col("lat").radians().cos()
    return ((pl.col("lat") - pl.col(lat)) ** 2 + east**2).sqrt() * 111_320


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
    schema = {**others.select(*family, "mapped").schema, "rank": pl.Int32, "house_note": pl.String}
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
        hit_label="label",
        hit_street="street",
        hit_street_label=pl.when("sure").then("street_label"),
        hit_region="region",
        hit_settlement="settlement",
    )
    hit, ambiguous = pl.col("status").is_not_null(), pl.col("status") == "ambiguous"
    no_house = pl.col("house").is_null() & pl.col("fallback").is_in(["street", "settlement"])
    why = pl.when(no_house).then(
        pl.col("why").str.replace("the house is not on the map", "the address has no house number")
    )
    joined = queries.join(hits, on="query", how="left", maintain_order="left")
    joined = joined.hstack(wheres.drop("where")[joined["where"]])
    return joined.select(
        *QUERY,
        "building",
        "candidates",
        "labels",
        pl.when(~hit).then(pl.col("lat", "lon")),
        street=pl.when(~hit).then("street").when(~ambiguous).then("hit_street"),
        status=pl.coalesce("status", "fallback"),
        note=pl.when(hit).then("note").otherwise(why.otherwise("why")),
        street_label=pl.when(pl.col("fallback") == "street").then("label").when(~ambiguous).then("hit_street_label"),
        label=pl.when(~hit).then("label").when(~ambiguous).then("hit_label"),
        region=pl.when(hit & ~ambiguous).then("hit_region").otherwise("region"),
        settlement=pl.when(hit & ~ambiguous).then("hit_settlement").otherwise("settlement"),
    )
