"""Which settlement each address and street belongs to: by outline, then by its tags, then by the nearest place node."""

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.spatial import KDTree

from etazh.address import regions
from etazh.address.names import read_name
from etazh.atlas.geography import METRES_PER_DEGREE, Floats, in_space, inside, metres
from etazh.atlas.ranks import CITY, GARDEN, NAMELESS, RADIUS_M, SUBURB, TOWN, VILLAGE
from etazh.atlas.settlements import PLACE_KINDS, Areas, Settlement, nameless

Numbers = NDArray[np.int32]
NONE = -1
REACH = 4  # radii; beyond this a place node claims nothing
CONTESTED = 2.5  # a second node this many times as far, in radii, may yet be the right one
OTHER_DISTRICT, HAS_OUTLINE = 4.0, 3.0  # what these multiply a node's distance by
TAG_REACH_M, STREET_GAP_M = 25_000, 400
FEW_ADDRESSES, TOWN_ADDRESSES = 5, 1000


def find_homes(points: pl.DataFrame, settlements: list[Settlement], areas: Areas) -> pl.DataFrame:
    """Add `home` and `rival` (-1 for none) to points with lat, lon, street, house, city, place, region and district.

    Settlements known only from tags are appended to `settlements`.
    """
    lat, lon = points["lat"].to_numpy(), points["lon"].to_numpy()
    home, rival = _by_outline(settlements, lat, lon), np.full(len(lat), NONE, np.int32)
    settled = np.zeros(len(lat), bool)
    _by_tag(points, "city", settlements, home, settled)
    _by_tag(points, "place", settlements, home, settled)
    _villages_within(settlements, lat, lon, home, rival, settled)
    if len(loose := np.flatnonzero(home == NONE)):
        home[loose], rival[loose] = _by_node(settlements, areas, lat[loose], lon[loose])
    if len(loose := np.flatnonzero(home == NONE)):
        settlements.append(nameless(float(np.median(lat[loose])), float(np.median(lon[loose])), areas))
        home[loose] = len(settlements) - 1
    cities = _cities_around(settlements, areas)
    rival = np.where(cities[home] == NONE, rival, cities[home])
    return _keep_streets_whole(points.with_columns(home=home, rival=rival))


def _by_outline(settlements: list[Settlement], lat: Floats, lon: Floats) -> Numbers:
    home = np.full(len(lat), NONE, np.int32)
    owners = [(number, shape) for number, one in enumerate(settlements) if one.rank != SUBURB for shape in one.outlines]
    owners.sort(key=lambda owner: -owner[1].area)
    for (number, _), members in zip(owners, inside([shape for _, shape in owners], lat, lon), strict=True):
        home[members] = number
    return home


def _by_tag(
    points: pl.DataFrame, tag: str, settlements: list[Settlement], home: Numbers, settled: NDArray[np.bool_]
) -> None:
    """Follow addr:city or addr:place, unless it names something larger than the outline that the point is in."""
    by_key: dict[str, list[int]] = {}
    for number, one in enumerate(settlements):
        for key in {name.key for name in one.names}:
            by_key.setdefault(key, []).append(number)
    columns = pl.col("row", "lat", "lon", "region", "district")
    tagged = points.lazy().with_row_index("row").drop_nulls(tag).select(tag, columns).collect()
    for (text,), group in sorted(tagged.partition_by(tag, as_dict=True).items()):
        name = read_name(str(text), PLACE_KINDS)
        if read_name(str(text), ("district",)).type and not name.type:
            continue
        rows, lat, lon = (group[column].to_numpy() for column in ("row", "lat", "lon"))
        named = np.full(len(rows), NONE, np.int32)
        nearest = np.full(len(rows), np.inf)
        for number in by_key.get(name.key, []):
            one = settlements[number]
            if (one.rank == SUBURB and tag == "city") or (name.type and (name.type == "снт") != (one.rank == GARDEN)):
                continue
            distance = metres(lat, lon, one.lat, one.lon)
            closer = distance < np.minimum(nearest, max(TAG_REACH_M, 2 * REACH * RADIUS_M[one.rank]))
            named[closer], nearest[closer] = number, distance[closer]
        # Inside an outline, an unknown addr:city is more likely a misspelling than a place.
        unknown = (named == NONE) & ((home[rows] == NONE) | (tag == "place") | (name.key in regions.large_towns()))
        while unknown.any() and name.words:
            first = int(unknown.argmax())
            members = unknown & (metres(lat, lon, lat[first], lon[first]) < TAG_REACH_M)
            named[members], unknown = len(settlements), unknown & ~members
            by_key.setdefault(name.key, []).append(len(settlements))
            settlements.append(_from_tags(str(text), group.filter(members), tag, int(home[rows[first]])))
        for number in np.unique(named[named != NONE]):
            chosen = rows[named == number]
            around = {int(old): settlements[old].rank for old in np.unique(home[chosen]) if old != NONE}
            smaller = [old for old, rank in around.items() if rank > settlements[number].rank and tag == "city"]
            chosen = chosen[~np.isin(home[chosen], smaller)]
            home[chosen] = number
            settled[chosen] = tag == "place"


def _from_tags(text: str, group: pl.DataFrame, tag: str, around: int) -> Settlement:
    large = read_name(text, PLACE_KINDS).key in regions.large_towns()
    rank = CITY if large and tag == "city" else TOWN if group.height > TOWN_ADDRESSES else VILLAGE
    lat, lon, region, district = group.select(
        pl.col("lat", "lon").median(), pl.col("region", "district").drop_nulls().mode().sort().first()
    ).row(0)
    settlement = Settlement.named(text, rank, lat, lon)
    settlement.tagged, settlement.region, settlement.districts = group.height, region, [district] if district else []
    settlement.parents = [around] if around != NONE else []
    return settlement


def _villages_within(
    settlements: list[Settlement], lat: Floats, lon: Floats, home: Numbers, rival: Numbers, settled: NDArray[np.bool_]
) -> None:
    """Give a bare village node inside a city's limits the addresses around it; the city stays their rival."""
    bare = [number for number, one in enumerate(settlements) if _is_bare(one) and CITY < one.rank < SUBURB]
    ranks = np.array([one.rank for one in settlements] + [SUBURB])
    rows = np.flatnonzero((ranks[home] <= TOWN) & ~settled)
    if not bare or not len(rows):
        return
    centres = np.array([[settlements[number].lat, settlements[number].lon] for number in bare])
    distance, nearest = KDTree(in_space(*centres.T)).query(
        in_space(lat[rows], lon[rows]), distance_upper_bound=RADIUS_M[TOWN]
    )
    close = np.isfinite(distance)
    rows, distance, village = rows[close], distance[close], np.array(bare, np.int32)[nearest[close]]
    city_of = _by_outline(settlements, *np.array([[one.lat, one.lon] for one in settlements]).T)
    within = (city_of[village] == home[rows]) & (ranks[village] > ranks[home[rows]])
    within &= distance < np.array(RADIUS_M)[ranks[village]]
    rival[rows[within]], home[rows[within]] = home[rows[within]], village[within]


def _cities_around(settlements: list[Settlement], areas: Areas) -> Numbers:
    """The city that each smaller place lies in, whose streets may run through it.

    A city with no outline, as in an extract that cuts it open, holds what is near its centre and in its district.
    """
    lat, lon = np.array([[one.lat, one.lon] for one in settlements], float).reshape(-1, 2).T
    ranks, districts = np.array([one.rank for one in settlements]), areas.district_of(lat, lon)
    around = np.full(len(settlements), NONE, np.int32)
    for number, city in enumerate(settlements):
        if city.rank > TOWN:
            continue
        for members in inside(city.outlines, lat, lon):
            around[members[ranks[members] > TOWN]] = number
        if city.rank == CITY and not city.outlines:
            near = (metres(lat, lon, city.lat, city.lon) < RADIUS_M[CITY]) & (districts == districts[number])
            for member in np.flatnonzero(near & (ranks > TOWN) & (ranks < NAMELESS)):
                around[member] = number
                settlements[member].parents.append(number)
    return around


def _is_bare(settlement: Settlement) -> bool:
    return not settlement.outlines and not settlement.tagged


def _by_node(settlements: list[Settlement], areas: Areas, lat: Floats, lon: Floats) -> tuple[Numbers, Numbers]:
    """The nearest place, in radii of its kind, and the second nearest where it is close behind."""
    centres = np.array([[one.lat, one.lon] for one in settlements], float).reshape(-1, 2)
    districts, own_districts = areas.district_of(lat, lon), areas.district_of(*centres.T)
    handicap = np.array([HAS_OUTLINE if one.outlines else 1.0 for one in settlements])
    # A few addresses that name an unknown place may be mistakes, so it claims only what nothing else reaches.
    last_resort = np.array([REACH * HAS_OUTLINE * (0 < one.tagged < FEW_ADDRESSES) for one in settlements])
    space = in_space(lat, lon)
    best, second = np.full((2, len(lat)), np.inf)
    home, rival = np.full((2, len(lat)), NONE, np.int32)
    for rank in range(SUBURB):
        numbers = np.array([number for number, one in enumerate(settlements) if one.rank == rank], np.int32)
        if not len(numbers):
            continue
        count = list(range(1, min(len(numbers), 3) + 1))
        distances, nearest = KDTree(in_space(*centres[numbers].T)).query(space, count)
        for distance, place in zip(distances.T, numbers[nearest].T, strict=True):
            radii = distance / RADIUS_M[rank]
            cost = np.where(radii < REACH, radii * handicap[place] + last_resort[place], np.inf)
            cost[own_districts[place] != districts] *= OTHER_DISTRICT
            wins, runner_up = cost < best, (cost >= best) & (cost < second)
            second[wins], rival[wins] = best[wins], home[wins]
            best[wins], home[wins] = cost[wins], place[wins]
            second[runner_up], rival[runner_up] = cost[runner_up], place[runner_up]
    rival[second > best * CONTESTED] = NONE
    return home, rival


def _keep_streets_whole(points: pl.DataFrame) -> pl.DataFrame:
    """Move the contested end of a street to the settlement that holds the rest: it adjoins, and repeats no number."""
    contested = points.filter(pl.col("rival") != NONE, pl.col("street").is_not_null())
    if contested.is_empty():
        return points
    extent = {
        "south": pl.col("lat").min(),
        "north": pl.col("lat").max(),
        "west": pl.col("lon").min(),
        "east": pl.col("lon").max(),
        "houses": pl.col("house").drop_nulls(),
    }
    weight = (pl.col("rival") == NONE).any() * 1_000_000 + pl.len()
    streets = points.join(contested.select("street"), on="street", how="semi").group_by("street", "home")
    whole = streets.agg(weight=weight, **extent)
    ends = contested.group_by("street", "home", "rival").agg(**extent)
    ends = ends.join(whole.select("street", "home", own_weight="weight"), on=["street", "home"])
    ends = ends.join(whole, left_on=["street", "rival"], right_on=["street", "home"], suffix="_rest")
    gap_north = pl.max_horizontal(pl.col("south") - pl.col("north_rest"), pl.col("south_rest") - pl.col("north"))
    gap_east = pl.max_horizontal(pl.col("west") - pl.col("east_rest"), pl.col("west_rest") - pl.col("east"))
    moves = ends.filter(
        pl.col("own_weight") < pl.min_horizontal("weight", 1_000_000),
        pl.max_horizontal(gap_north, gap_east * pl.col("south").radians().cos()) * METRES_PER_DEGREE < STREET_GAP_M,
        pl.col("houses").list.set_intersection("houses_rest").list.len() == 0,
    ).select("street", "home", "rival", move=True)
    return (
        points.join(moves, on=["street", "home", "rival"], how="left", maintain_order="left")
        .with_columns(
            home=pl.when("move").then("rival").otherwise("home"), rival=pl.when("move").then("home").otherwise("rival")
        )
        .drop("move")
    )
