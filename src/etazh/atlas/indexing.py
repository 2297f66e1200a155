"""From an extract's layers to its address index."""

from pathlib import Path

import polars as pl

from etazh.address import regions
from etazh.address.house_number import house_of
from etazh.address.names import STREET_KINDS, read_name
from etazh.atlas import address_index
from etazh.atlas.address_index import NAME, RADIUS_M, SUBURB, TOWN, name_row
from etazh.atlas.assignment import NONE, assign_settlements
from etazh.atlas.atlas import BULK, IS_MINOR, OUTBUILDING_REACH_M
from etazh.atlas.borders import Borders
from etazh.atlas.geography import metres
from etazh.atlas.settlements import PLACE_KINDS, Settlement, add_surroundings, read_settlements

CARRIERS = {
    "outline": address_index.ON_OUTLINE,
    "part": address_index.ON_NODE,
    "node": address_index.ON_NODE,
    "entrance": address_index.ON_NODE,
    "business": address_index.ON_BUSINESS,
    "plot": address_index.ON_PLOT,
}


def index_layers(layers: Path, folder: Path) -> None:
    buildings = pl.scan_parquet(layers / "buildings.parquet")
    carriers = _carriers(layers, buildings)
    lines = pl.read_parquet(layers / "streets.parquet").rename({"name": "street_name"})
    implied = pl.read_parquet(layers / "interpolations.parquet").rename({"street": "street_name"})
    implied = implied.with_columns(number=pl.col("housenumber").cast(pl.Int32)).drop("housenumber")
    points = pl.concat([carriers, lines.drop("other_names"), implied], how="diagonal").with_row_index("point")
    del carriers
    points, names = _with_names(_with_suburbs(points))

    outlines = pl.read_parquet(layers / "places.parquet")
    borders = Borders(outlines)
    settlements = read_settlements(outlines)
    points = assign_settlements(points, settlements, borders).drop("city", "place", "region", "district")
    settlements += _suburbs_from_tags(points, settlements)
    add_surroundings(settlements, borders)

    points, streets = _streets(_streetless(points, settlements), names)
    streets = pl.concat([streets, _aliases(points, lines, streets)], how="diagonal")
    # Street lines and the numbers of addr:interpolation ways are no addresses, but help to place missing ones.
    guides = points.filter(pl.col("house").is_null()).select("street", "number", "lat", "lon", "line")
    guides.write_parquet(folder / "guides.parquet")
    count = buildings.select(pl.len()).collect().item()
    places, points = _places(settlements, points, borders), _addresses(points)
    address_index.write_index(folder, places, streets, points, count)


def _carriers(layers: Path, buildings: pl.LazyFrame) -> pl.DataFrame:
    """Each address with its parsed house number, and what tells a main building from its annex."""
    facts = buildings.select(
        "lat",
        "lon",
        floors=pl.when(~IS_MINOR).then(pl.col("floors").cast(pl.Int16)),
        reach=(metres(*map(pl.col, ("south", "west", "north", "east"))) / 2)
        .fill_null(0)
        .add(IS_MINOR * OUTBUILDING_REACH_M)
        .cast(pl.Float32),
        weight=BULK.cast(pl.Float32),
    )
    carriers = pl.scan_parquet(layers / "carriers.parquet").with_columns(
        pl.col("carrier").replace_strict(CARRIERS, return_dtype=pl.UInt8), pl.col("letter").fill_null("")
    )
    numbers = carriers.select("housenumber", "letter").unique().collect()
    houses = [
        (text, letter, house.base, house.code)
        for text, letter in numbers.iter_rows()
        for one in text.split(";")
        if (house := house_of(one, letter))
    ]
    parsed = pl.LazyFrame(houses, dict.fromkeys(("housenumber", "letter", "base", "house"), pl.String), orient="row")
    addresses = (
        carriers.join(parsed, on=["housenumber", "letter"], maintain_order="left")
        .drop("housenumber", "letter", "second")
        .rename({"street": "street_name"})
        .collect(engine="streaming")
    )
    return addresses.hstack(facts.collect(engine="streaming")[addresses["building"]])


def _read_names(texts: pl.Series) -> pl.DataFrame:
    texts = texts.drop_nulls().unique().sort()
    rows = [name_row(read_name(text, STREET_KINDS)) for text in texts.to_list()]
    return pl.DataFrame(rows, NAME, orient="row").with_columns(name=texts)


def _with_suburbs(points: pl.DataFrame) -> pl.DataFrame:
    """Read `addr:suburb`, unless it names a city's district. A house with no street is numbered within its suburb."""
    texts = [text for text in points["suburb"].drop_nulls().unique() if not read_name(text, ("district",)).type]
    keys = [read_name(text, PLACE_KINDS).key or None for text in texts]
    key = pl.col("suburb").replace_strict(texts, keys, default=None, return_dtype=pl.String)
    return points.with_columns(suburb=key, suburb_name=pl.when(key.is_not_null()).then("suburb")).with_columns(
        place=pl.coalesce("place", pl.when(pl.col("street_name").is_null()).then("suburb_name"))
    )


def _suburbs_from_tags(points: pl.DataFrame, settlements: list[Settlement]) -> list[Settlement]:
    """The suburbs that only `addr:suburb` tells of."""
    namesakes: dict[str, list[Settlement]] = {}
    for one in settlements:
        for name in one.names:
            namesakes.setdefault(name.key, []).append(one)
    groups = points.drop_nulls("suburb").group_by("home", "suburb")
    tagged = groups.agg(pl.col("suburb_name").min(), pl.col("lat", "lon").first(), pl.len()).sort("home", "suburb")
    suburbs = []
    for home, key, text, lat, lon, count in tagged.iter_rows():
        if all(metres(lat, lon, one.lat, one.lon) > 3 * RADIUS_M[SUBURB] for one in namesakes.get(key, [])):
            suburb = Settlement.named(text, SUBURB, lat, lon)
            suburb.rank, suburb.tagged, suburb.parents = SUBURB, count, [home]
            suburbs.append(suburb)
    return suburbs


def _with_names(points: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Number the street names. addr:place may hold a street or a microdistrict, and addr:street a village."""
    names = _read_names(pl.concat([points["street_name"], points["place"]]))

    def among(column: str, condition: pl.Expr) -> pl.Expr:
        return pl.col(column).is_in(names.filter(condition)["name"].implode())

    kind, street, place = pl.col("kind"), pl.col("street_name"), pl.col("place")
    like_street = kind.is_in(["street", "area"]) | ((kind == "") & pl.col("key").str.contains(r"^[\d ]+\w?$"))
    no_street = street.is_null() | (street == place)
    is_village = among("street_name", kind == "settlement")
    points = points.with_columns(
        street_name=pl.when(no_street & among("place", like_street))
        .then(place)
        .when(~no_street.fill_null(False) & ~is_village)
        .then(street),
        place=pl.when(is_village).then(street).when(~among("place", like_street)).then(place),
    ).with_columns(told=pl.col("place").is_not_null())
    names = names.with_columns(street=pl.struct("type", "key").rank("dense"))
    numbered = names.select("street", street_name="name")
    return points.join(numbered, on="street_name", how="left", maintain_order="left"), names


def _streetless(points: pl.DataFrame, settlements: list[Settlement]) -> pl.DataFrame:
    """Houses without a street get street 0. In a town, a bare number only means that the street was left out."""
    towns = [number for number, one in enumerate(settlements) if one.rank <= TOWN]
    by_korpus = pl.col("house").str.starts_with("|")  # Zelenograd's, known by the корпус with or without a street
    bare = pl.col("street").is_null() & (pl.col("told") | ~pl.col("home").is_in(towns))
    streetless = points.filter(bare | by_korpus).with_columns(street=pl.lit(0, pl.UInt32), street_name=pl.lit(""))
    return pl.concat([points.drop_nulls("street"), streetless])


def _streets(points: pl.DataFrame, names: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """One street for each name in each place. A name without a type joins the улица, or the only street, so named."""
    spellings = points.group_by("home", "street_name").agg(uses=pl.len())
    spellings = (
        spellings.join(names.drop("street"), left_on="street_name", right_on="name", how="left")
        .with_columns(pl.col(NAME.names()).fill_null(""))
        .sort(pl.col("type") == "", "uses", "street_name", descending=[False, True, False])
    )
    type_, group = pl.col("type"), ("home", "key")
    usual = pl.when((type_ == "улица").any()).then(pl.lit("улица")).when(type_.n_unique() == 2).then(type_.first())
    spellings = spellings.with_columns(type=pl.when(type_ == "").then(usual.over(group).fill_null("")).otherwise(type_))
    spellings = spellings.with_columns(street=pl.struct("home", "type", "key").rank("dense") - 1)
    numbers = points.select("home", "street_name").join(
        spellings.select("home", "street_name", "street"), on=["home", "street_name"], how="left", maintain_order="left"
    )
    points = points.with_columns(numbers["street"])
    # The middle one of its own points, so that the point of a bent street is on it.
    along = points.select("street", "lat", "lon").sort(pl.col("lat") + pl.col("lon"), "lat")
    middle = along.group_by("street").agg(pl.col("lat", "lon").get(pl.len() // 2))
    streets = spellings.unique("street", keep="first").select(
        "street", *NAME.names(), place=pl.col("home").cast(pl.UInt32), name="street_name", alias=False
    )
    return points, streets.join(middle, on="street")


def _aliases(points: pl.DataFrame, lines: pl.DataFrame, streets: pl.DataFrame) -> pl.DataFrame:
    """The old and other names of each street's lines."""
    on_lines = points.filter(pl.col("house").is_null()).select("street", "street_name", "lat", "lon")
    others = on_lines.join(lines, on=["street_name", "lat", "lon"]).select("street", other="other_names")
    others = others.explode("other").drop_nulls().unique()
    named = others.join(_read_names(others["other"]), left_on="other", right_on="name").drop("other")
    named = named.join(streets, on=["street", "type", "key"], how="anti").unique(["street", "type", "key"])
    return named.join(streets.select("street", "place", "name", "lat", "lon"), on="street").with_columns(alias=True)


def _addresses(points: pl.DataFrame) -> pl.DataFrame:
    addresses = points.drop("street_name", "home", "rival", "told", "line", "number").drop_nulls("house")
    own = addresses.filter(pl.col("carrier") == address_index.ON_OUTLINE).select("building", "street", "base")
    guests = addresses.filter(pl.col("carrier") != address_index.ON_OUTLINE).join(own, on="building", suffix="_own")
    same_street, same_number = pl.col("street") == pl.col("street_own"), pl.col("base") == pl.col("base_own")
    # A node in an outline of another address may be misplaced; on another street it is usually a corner house's.
    contradicted = guests.group_by("point").agg(
        doubt=~(same_street & same_number).any()
        & (same_street | (pl.col("carrier") == address_index.ON_BUSINESS)).any()
    )
    doubted = pl.col("point").is_in(contradicted.filter("doubt")["point"].implode())
    addresses = addresses.select(
        *("street", "base", "house", "building", "carrier", "lat", "lon", "reach", "weight", "floors", "suburb"),
        doubt=doubted | (pl.col("carrier") >= address_index.ON_PLOT),
    )
    # Where a building carries one address several times, the most trusted carrier speaks.
    several = addresses["building"].is_duplicated()
    firsts = addresses.filter(several).sort("carrier", "doubt").unique(["street", "house", "building"], keep="first")
    return pl.concat([addresses.filter(~several), firsts])


def _places(settlements: list[Settlement], points: pl.DataFrame, borders: Borders) -> pl.DataFrame:
    contests = points.filter(pl.col("rival") != NONE).group_by("rival").agg(pl.col("home").unique().sort())
    rivals = dict(contests.iter_rows())
    rows = [
        {
            "name": one.name,
            "words": list(dict.fromkeys(" ".join(name.words) for name in one.names)),
            "rank": one.rank,
            "lat": one.lat,
            "lon": one.lon,
            "region": one.region and regions.region_named(one.region),
            "region_name": one.region and regions.NAMES.get(regions.region_named(one.region), one.region),
            "district": one.districts[0] if one.districts else None,
            "districts": [" ".join(read_name(name, ("district",)).words) for name in one.districts],
            "parents": one.parents,
            "rivals": rivals.get(number, []),
            "bounded": bool(one.tagged or (one.outlines and one.rank != SUBURB)),
            "outside": [] if one.region else borders.closed_regions,
        }
        for number, one in enumerate(settlements)
    ]
    return pl.DataFrame(rows, address_index.PLACES)
