"""Which settlement each address and street belongs to: by outline, then by its tags, then by the nearest place node.

A closed border is never crossed, and a tag speaks only of the object that carries it.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import polars as pl
import shapely
from numpy.typing import NDArray
from scipy.spatial import KDTree

from etazh.address import regions
from etazh.address.names import Name, read_name
from etazh.atlas.address_index import CITY, DISPUTED, GARDEN, NAMELESS, ON_BUSINESS, RADIUS_M, SUBURB, TOWN, VILLAGE
from etazh.atlas.borders import OUTSIDE, Borders, Zones, no_border_between, same_region
from etazh.atlas.geography import METRES_PER_DEGREE, Floats, in_space, inside, metres
from etazh.atlas.settlements import PLACE_KINDS, Settlement, centres_of, nameless

Numbers = NDArray[np.int32]
Rows = NDArray[np.intp]
Flags = NDArray[np.bool_]
NONE = -1

REACH = 4  # radii; beyond this a place node claims nothing
CONTESTED = 2.5  # a second node this many times as far, in radii, may yet be the right one
NEAREST_NODES = 4  # of each rank; the very nearest may lie beyond a border
OUTLINE_HANDICAP = 3.0  # what the distance to a place counts for outside its outline
FRINGE_M = 200  # an outline may be drawn this much too tight

TAG_REACH_M = 25_000
NEIGHBOURS_M = 300
TAG_SUPPORT = ((3, NEIGHBOURS_M), (10, 2000))  # so many buildings within so many metres bear out a tag that they share
FEW_BUILDINGS, TOWN_BUILDINGS = 5, 1000

STREET_GAP_M = 400
UNCONTESTED_WEIGHT = 1_000_000


def assign_settlements(points: pl.DataFrame, settlements: list[Settlement], borders: Borders) -> pl.DataFrame:
    """Add `home` and `rival` (-1 for none) to points with a position, an address and the tags of their locality.

    An address that may belong to two places gets a row in each. Settlements known only from tags are appended.
    """
    assignment = _Assignment(points, settlements, borders)
    assignment.follow_tag("city")
    assignment.follow_tag("place")
    assignment.give_inner_villages_their_surroundings()
    assignment.give_the_rest_to_nodes()
    assignment.leave_the_rest_nameless()
    assignment.make_cities_rivals_of_their_villages()
    return _with_copies(_keep_streets_whole(assignment.as_frame()), settlements)


class _Assignment:
    """The state of each point, which the steps change in place."""

    def __init__(self, points: pl.DataFrame, settlements: list[Settlement], borders: Borders) -> None:
        self.points, self.settlements, self.borders = points, settlements, borders
        self.lat, self.lon = points["lat"].to_numpy(), points["lon"].to_numpy()
        self.zones = borders.zones(self.lat, self.lon)
        self.home = _smallest_outline(settlements, self.lat, self.lon)
        self.in_outline = self.home != NONE
        self.rival = np.full(points.height, NONE, np.int32)
        self.claimant = np.full(points.height, NONE, np.int32)  # a place that it lies just outside, or that it names
        self.disputed = np.zeros(points.height, bool)  # its own tag names another place than its home
        self.numbered_in_place = np.zeros(points.height, bool)

    def as_frame(self) -> pl.DataFrame:
        return self.points.with_columns(
            home=self.home,
            rival=self.rival,
            claimant=self.claimant,
            carrier=pl.when(pl.lit(self.disputed)).then(DISPUTED).otherwise("carrier").cast(pl.UInt8),
        )

    def _place_zones(self) -> Zones:
        return self.borders.zones(*centres_of(self.settlements))

    def follow_tag(self, tag: str) -> None:
        """Follow `addr:city` or `addr:place`, and make a settlement of a name that the map has no node for."""
        by_key: dict[str, list[int]] = {}
        for number, one in enumerate(self.settlements):
            for key in {name.key for name in one.names}:
                by_key.setdefault(key, []).append(number)
        tagged = self.points.select(tag).with_row_index("row").drop_nulls().group_by(tag).agg("row").sort(tag)
        by_name: dict[tuple[str, str], tuple[str, list[int]]] = {}
        for text, numbers in tagged.iter_rows():
            name = read_name(text, PLACE_KINDS)
            if name.words and (name.type or not read_name(text, ("district",)).type):
                by_name.setdefault((name.type, name.key), (text, []))[1].extend(numbers)
        place_zones = list(self._place_zones())
        by_position = self._homes_by_position() if tag == "city" and by_name else self.home.copy()
        for text, numbers in by_name.values():
            name, rows = read_name(text, PLACE_KINDS), np.array(numbers, np.intp)
            namesakes = [number for number in by_key.get(name.key, []) if _answers(self.settlements[number], name, tag)]
            named = self._nearest_namesake(rows, namesakes)
            for number in np.unique(named[named != NONE]):
                self._follow_known_name(rows[named == number], number, place_zones[number], tag, by_position)
            for group in self._groups_of_unknown_name(rows[named == NONE], name, tag, by_position):
                by_key.setdefault(name.key, []).append(len(self.settlements))
                place_zones.append(self.zones[group[0]])
                self.settlements.append(self._settlement_from_tags(text, group, tag))
                self._move(group, len(self.settlements) - 1, tag)

    def _homes_by_position(self) -> Numbers:
        """Where each point with `addr:city` would belong without it."""
        homes = self.home.copy()
        loose = np.flatnonzero(self.points["city"].is_not_null().to_numpy() & ~self.in_outline)
        homes[loose] = self._nearest_nodes(loose)[0]
        return homes

    def _nearest_namesake(self, rows: Rows, namesakes: list[int]) -> Numbers:
        named, nearest = np.full(len(rows), NONE, np.int32), np.full(len(rows), np.inf)
        for number in namesakes:
            one = self.settlements[number]
            distance = metres(self.lat[rows], self.lon[rows], one.lat, one.lon)
            closer = distance < np.minimum(nearest, max(TAG_REACH_M, 2 * REACH * RADIUS_M[one.rank]))
            named[closer], nearest[closer] = number, distance[closer]
        return named

    def _follow_known_name(self, rows: Rows, number: int, zone: Zones, tag: str, by_position: Numbers) -> None:
        place = self.settlements[number]
        if tag == "place":  # the house is numbered within that place, so its name is the address itself
            self._move(rows[same_region(self.zones[rows], zone)], number, tag)
            return
        lat, lon = self.lat[rows], self.lon[rows]
        within = no_border_between(self.zones[rows], zone, place.rank)
        if place.outlines:
            within = _smallest_outline([place], lat, lon) != NONE
        expected = (by_position[rows] == number) | (metres(lat, lon, place.lat, place.lon) < RADIUS_M[place.rank])
        believed = self._borne_out(rows, ~(expected & within), by_position)
        if not place.outlines:
            smaller = [old for old in np.unique(self.home[rows]) if old != NONE and self._rank(old) > place.rank]
            self._move(rows[within & believed & ~np.isin(self.home[rows], smaller)], number, tag)
        self.claimant[rows[~within & believed & same_region(self.zones[rows], zone)]] = number
        contradicted = rows[~(within & believed)]
        self.disputed[contradicted] = ~self.in_outline[contradicted]

    def _rank(self, number: int) -> int:
        return self.settlements[number].rank

    def _groups_of_unknown_name(self, rows: Rows, name: Name, tag: str, by_position: Numbers) -> list[Rows]:
        """The points that name each place of this name. No such place spans two regions."""
        if tag == "city":
            # Inside an outline, an unknown addr:city is more likely a misspelling than a place.
            rows = rows if name.key in regions.large_towns() else rows[~self.in_outline[rows]]
            believed = self._borne_out(rows, np.ones(len(rows), bool), by_position)
            self.disputed[rows[~believed]] = ~self.in_outline[rows[~believed]]
            rows = rows[believed]
        groups = []
        while len(rows):
            near = metres(self.lat[rows], self.lon[rows], self.lat[rows[0]], self.lon[rows[0]]) < TAG_REACH_M
            near &= same_region(self.zones[rows], self.zones[rows[0]])
            groups.append(rows[near])
            rows = rows[~near]
        return groups

    def _borne_out(self, rows: Rows, in_question: Flags, by_position: Numbers) -> Flags:
        """Which of the points that share an `addr:city` to believe.

        One restaurant in the middle of Нижний Новгород says Гороховец. Its tag would count if other buildings
        nearby said the same, if no neighbour or outline contradicted it, or if nothing else placed it.
        """
        stray: Flags = in_question & (by_position[rows] != NONE)
        if stray.any():
            witnesses = KDTree(self._positions(self._one_for_each_building(rows)))
            for count, reach in TAG_SUPPORT:
                distances = witnesses.query(self._positions(rows[stray]), [count], distance_upper_bound=reach)[0]
                stray[stray] = np.isinf(distances[:, 0])
        if stray.any():
            own = set(rows.tolist())
            around = self._all_points.query_ball_point(self._positions(rows[stray]), NEIGHBOURS_M)
            has_house = self.points["house"].is_not_null().to_numpy()
            contradicted = [any(has_house[other] and other not in own for other in others) for others in around]
            stray[stray] = self.in_outline[rows[stray]] | contradicted
        return ~stray

    def _one_for_each_building(self, rows: Rows) -> Rows:
        """A shop's tags are often its head office's, so they vouch for nothing."""
        points = self.points.select("building", "carrier")[rows].with_columns(row=rows)
        return points.filter(pl.col("carrier") != ON_BUSINESS).unique("building")["row"].to_numpy()

    def _positions(self, rows: Rows) -> Floats:
        return in_space(self.lat[rows], self.lon[rows])

    @cached_property
    def _all_points(self) -> KDTree:
        return KDTree(in_space(self.lat, self.lon), balanced_tree=False)

    def _move(self, rows: Rows, number: int, tag: str) -> None:
        self.home[rows], self.numbered_in_place[rows], self.disputed[rows] = number, tag == "place", False

    def _settlement_from_tags(self, text: str, rows: Rows, tag: str) -> Settlement:
        large = read_name(text, PLACE_KINDS).key in regions.large_towns()
        rank = CITY if large and tag == "city" else TOWN if len(rows) > TOWN_BUILDINGS else VILLAGE
        middle = self._middle(rows)
        place = Settlement.named(text, rank, self.lat[middle], self.lon[middle])
        usual = self.points.select("region", "district")[rows].select(pl.all().drop_nulls().mode().sort().first())
        place.region, district = usual.row(0)
        place.districts = [district] if district else []
        place.tagged = max(1, len(self._one_for_each_building(rows)))
        place.spread_m = float(np.quantile(metres(self.lat[rows], self.lon[rows], place.lat, place.lon), 0.9))
        place.parents = [int(self.home[middle])] if self.home[middle] != NONE else []
        return place

    def _middle(self, rows: Rows) -> int:
        """The point nearest to the middle of these, which lies on the same side of every border as they do."""
        lat, lon = self.lat[rows], self.lon[rows]
        return int(rows[metres(lat, lon, np.median(lat), np.median(lon)).argmin()])

    def give_inner_villages_their_surroundings(self) -> None:
        """Give a bare village node inside a city's limits the addresses around it; the city stays their rival."""
        ranks = np.array([one.rank for one in self.settlements] + [SUBURB])  # the last stands for NONE
        bare = [number for number, one in enumerate(self.settlements) if one.is_bare_node and CITY < one.rank < SUBURB]
        rows = np.flatnonzero((ranks[self.home] <= TOWN) & ~self.numbered_in_place)
        if not bare or not len(rows):
            return
        lat, lon = centres_of(self.settlements)
        nodes = KDTree(in_space(lat[bare], lon[bare]))
        distance, nearest = nodes.query(self._positions(rows), distance_upper_bound=RADIUS_M[TOWN])
        close = np.isfinite(distance)
        rows, distance, village = rows[close], distance[close], np.array(bare, np.int32)[nearest[close]]
        city = self.home[rows]
        within = (_smallest_outline(self.settlements, lat, lon)[village] == city) & (ranks[village] > ranks[city])
        within &= distance < np.array(RADIUS_M)[ranks[village]]
        self.rival[rows[within]], self.home[rows[within]] = city[within], village[within]

    def give_the_rest_to_nodes(self) -> None:
        loose = np.flatnonzero(self.home == NONE)
        self.home[loose], self.rival[loose] = self._nearest_nodes(loose)
        fringe = self._fringe_of(loose)
        self.claimant[loose] = np.where(self.claimant[loose] == NONE, fringe, self.claimant[loose])

    def _fringe_of(self, rows: Rows) -> Numbers:
        """The town or village whose outline each point lies just outside, with no border between."""
        fringe, place_zones = np.full(len(rows), NONE, np.int32), self._place_zones()
        owners = [(number, one) for number, one in enumerate(self.settlements) if one.outlines and one.rank < GARDEN]
        margin = FRINGE_M / METRES_PER_DEGREE
        shapes = [
            shapely.union_all(shapely.buffer(shapely.simplify(one.outlines, margin / 4), margin, quad_segs=2))
            for _, one in owners
        ]
        for (number, one), members in zip(owners, inside(shapes, self.lat[rows], self.lon[rows]), strict=True):
            fringe[members[no_border_between(self.zones[rows[members]], place_zones[number], one.rank)]] = number
        return fringe

    def _nearest_nodes(self, rows: Rows) -> tuple[Numbers, Numbers]:
        """The nearest place with no outline, in radii of its kind, and the second nearest where it is close behind."""
        best, second, outlined = np.full((3, len(rows)), np.inf)
        home, rival = np.full((2, len(rows)), NONE, np.int32)
        has_outline = np.array([bool(one.outlines) for one in self.settlements], bool)
        for place, cost in self._costs(rows) if len(rows) else ():
            outlined = np.where(has_outline[place], np.minimum(outlined, cost * OUTLINE_HANDICAP), outlined)
            cost[has_outline[place]] = np.inf
            wins, runner_up = cost < best, (cost >= best) & (cost < second)
            second[wins], rival[wins] = best[wins], home[wins]
            best[wins], home[wins] = cost[wins], place[wins]
            second[runner_up], rival[runner_up] = cost[runner_up], place[runner_up]
        # What stands by one village's outline is not a distant village's.
        home[best > np.maximum(outlined, 1)] = NONE
        rival[(second > best * CONTESTED) | (home == NONE)] = NONE
        return home, rival

    def _costs(self, rows: Rows) -> Iterator[tuple[Numbers, Floats]]:
        """For each rank's nearest places in turn: each point's place, and the distance to it in radii."""
        lat, lon = centres_of(self.settlements)
        positions, zones, place_zones = self._positions(rows), self.zones[rows], self._place_zones()
        # A place known only from tags holds the ground that they cover, and beyond it only what no node reaches.
        ground = np.array([one.spread_m + NEIGHBOURS_M if one.tagged else np.inf for one in self.settlements])
        for rank in range(SUBURB):
            numbers = np.flatnonzero([one.rank == rank and _claims_ground(one) for one in self.settlements])
            if not len(numbers):
                continue
            count = list(range(1, min(len(numbers), NEAREST_NODES) + 1))
            distances, nearest = KDTree(in_space(lat[numbers], lon[numbers])).query(positions, count)
            for distance, place in zip(distances.T, numbers[nearest].T.astype(np.int32), strict=True):
                radii = distance / RADIUS_M[rank]
                reached = (radii < REACH) & no_border_between(zones, place_zones[place], rank)
                yield place, np.where(reached, radii + REACH * (distance > ground[place]), np.inf)

    def leave_the_rest_nameless(self) -> None:
        loose = np.flatnonzero(self.home == NONE)
        for zone in np.unique(self.zones[loose, 0]):
            rows = loose[self.zones[loose, 0] == zone]
            region, middle = self.borders.open_region if zone == OUTSIDE else None, self._middle(rows)
            self.home[rows] = len(self.settlements)
            self.settlements.append(nameless(self.lat[middle], self.lon[middle], region))

    def make_cities_rivals_of_their_villages(self) -> None:
        """A city's streets may run through a smaller place in it.

        A city with no outline, as in an extract that cuts it open, holds what is near its centre on its own side of
        every border.
        """
        lat, lon = centres_of(self.settlements)
        ranks, zones = np.array([one.rank for one in self.settlements]), self._place_zones()
        smaller = (ranks > TOWN) & (ranks < NAMELESS)
        around = np.full(len(ranks), NONE, np.int32)
        for number in np.flatnonzero(ranks <= TOWN):
            city = self.settlements[number]
            for members in inside(city.outlines, lat, lon):
                around[members[smaller[members]]] = number
            if city.rank == CITY and not city.outlines and _claims_ground(city):
                near = metres(lat, lon, city.lat, city.lon) < RADIUS_M[CITY]
                for member in np.flatnonzero(near & smaller & no_border_between(zones, zones[number], CITY)):
                    around[member] = number
                    self.settlements[member].parents.append(int(number))
        self.rival = np.where(around[self.home] == NONE, self.rival, around[self.home])


def _smallest_outline(settlements: list[Settlement], lat: Floats, lon: Floats) -> Numbers:
    home = np.full(len(lat), NONE, np.int32)
    owners = [(number, shape) for number, one in enumerate(settlements) if one.rank != SUBURB for shape in one.outlines]
    owners.sort(key=lambda owner: -owner[1].area)
    for (number, _), members in zip(owners, inside([shape for _, shape in owners], lat, lon), strict=True):
        home[members] = number
    return home


def _answers(place: Settlement, name: Name, tag: str) -> bool:
    """Whether a tag with this name may mean the place: no suburb is a city, and `СНТ Заря` is not the village Заря."""
    if place.rank == SUBURB and tag == "city":
        return False
    return not name.type or (name.type == "снт") == (place.rank == GARDEN)


def _claims_ground(place: Settlement) -> bool:
    """Allotments end at their fence, and a few tags say nothing of the buildings around them."""
    return not (place.rank == GARDEN and place.outlines) and not 0 < place.tagged < FEW_BUILDINGS


def _with_copies(points: pl.DataFrame, settlements: list[Settlement]) -> pl.DataFrame:
    """Repeat a house under the place that has a doubtful claim on it, and under the village that its street left."""
    houses = points.filter(pl.col("house").is_not_null(), (pl.col("claimant") != NONE) | pl.col("moved"))
    claimed = houses.filter(pl.col("claimant") != NONE, pl.col("claimant") != pl.col("home"))
    bounded = [number for number, one in enumerate(settlements) if not one.is_bare_node]
    left = houses.filter("moved", pl.col("rival").is_in(bounded))
    no_rival = pl.lit(NONE, pl.Int32)
    copies = [
        claimed.with_columns(home="claimant", rival=no_rival, carrier=pl.lit(DISPUTED, pl.UInt8)),
        left.with_columns(home="rival", rival=no_rival),
    ]
    return pl.concat([points, *copies]).drop("claimant", "moved")


def _keep_streets_whole(points: pl.DataFrame) -> pl.DataFrame:
    """Move the contested end of a street to the settlement that holds the rest: it adjoins, and repeats no number."""
    contested = points.filter(pl.col("rival") != NONE, pl.col("street").is_not_null())
    extent = {
        "south": pl.col("lat").min(),
        "north": pl.col("lat").max(),
        "west": pl.col("lon").min(),
        "east": pl.col("lon").max(),
        "houses": pl.col("house").drop_nulls(),
    }
    weight = (pl.col("rival") == NONE).any() * UNCONTESTED_WEIGHT + pl.len()
    streets = points.join(contested.select("street"), on="street", how="semi").group_by("street", "home")
    whole = streets.agg(weight=weight, **extent)
    ends = contested.group_by("street", "home", "rival").agg(**extent)
    ends = ends.join(whole.select("street", "home", own_weight="weight"), on=["street", "home"])
    ends = ends.join(whole, left_on=["street", "rival"], right_on=["street", "home"], suffix="_rest")
    gap_north = pl.max_horizontal(pl.col("south") - pl.col("north_rest"), pl.col("south_rest") - pl.col("north"))
    gap_east = pl.max_horizontal(pl.col("west") - pl.col("east_rest"), pl.col("west_rest") - pl.col("east"))
    moves = ends.filter(
        pl.col("own_weight") < pl.min_horizontal("weight", UNCONTESTED_WEIGHT),
        pl.max_horizontal(gap_north, gap_east * pl.col("south").radians().cos()) * METRES_PER_DEGREE < STREET_GAP_M,
        pl.col("houses").list.set_intersection("houses_rest").list.len() == 0,
    ).select("street", "home", "rival", move=True)
    return (
        points.join(moves, on=["street", "home", "rival"], how="left", maintain_order="left")
        .with_columns(
            home=pl.when("move").then("rival").otherwise("home"),
            rival=pl.when("move").then("home").otherwise("rival"),
            moved=pl.col("move").fill_null(False),
        )
        .drop("move")
    )
