"""The estimate for each row of a list, from the best of what is known about its house."""

from collections.abc import Sequence

import polars as pl

from etazh.atlas.address_index import GARDEN, VILLAGE
from etazh.estimate import rules
from etazh.estimate.learning import Estimator
from etazh.estimate.neighbours import neighbours_floors, street_houses, widen
from etazh.estimate.ranges import ESTIMATE, RANGE, estimate, first_estimate
from etazh.match.matcher import QUERY, Matches
from etazh.match.placing import NUMBER
from etazh.model.columns import beside
from etazh.model.fields import FLOORS_DISAGREE
from etazh.model.status import EstimateFrom, Status

_LOW_RISE = 2  # floors; a town with nine tenths of its houses no higher has a usual house, as a village has
_STATUS = pl.col("status")
_SETTLED = (_STATUS == Status.MATCHED) & pl.coalesce("known_floors", "floors_estimate").is_not_null()
_WANTS_ESTIMATE = (
    ~_SETTLED & (_STATUS != Status.NOT_FOUND) & pl.col("house").is_not_null() & pl.col("past_end").ne_missing(True)
)


def with_estimates(answers: pl.DataFrame, matches: Matches, estimator: Estimator) -> pl.DataFrame:
    """The map's answer to each query, with the fields of ESTIMATE."""
    own = estimator.estimates(answers["building"], "floors").rename({"floors": "known_floors"})
    rows = beside(answers, own, "building").with_row_index("row")
    wanted = rows.select(_WANTS_ESTIMATE).to_series()
    if not wanted.any():
        return rows
    asked = rows.filter(wanted).with_columns(number=NUMBER.fill_null(0))
    estimates = [pl.when(_STATUS != Status.AMBIGUOUS).then(_from_neighbours(asked, matches, estimator))]
    if asked["candidates"].count():
        estimates.append(pl.when(_STATUS == Status.AMBIGUOUS).then(_from_candidates(asked, matches, estimator)))
    if asked["place"].count():
        estimates.append(pl.when(_STATUS.is_in([Status.STREET, Status.SETTLEMENT])).then(_from_place(asked, estimator)))
    found = asked.select("row", first_estimate(*estimates))
    return rows.with_columns(rows[name].clone().scatter(found["row"], found[name]) for name in ESTIMATE)


def with_floor_areas(answers: pl.DataFrame, by_key: pl.DataFrame, on_buildings: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """A register's answers, with an estimate from the floor area of each house that has no floors and no better one.

    `on_buildings` are the map's answers for the same rows. Their estimates from floor area know the footprint too.
    """
    better = list(map(str, (EstimateFrom.HEIGHT, EstimateFrom.PLAN, EstimateFrom.FLOOR_AREA)))
    has_better = (answer["estimate_from"].is_in(better).fill_null(False) for answer in on_buildings)
    wanted = pl.col("floors").is_null() & pl.col("floors_estimate").is_null() & ~pl.any_horizontal(False, *has_better)
    keys = answers.select(pl.when(wanted).then("key"))
    if not keys["key"].count():
        return answers
    found = beside(keys, by_key, "key")
    return answers.with_columns(pl.coalesce(name, found[name]) for name in ESTIMATE)


def _from_neighbours(asked: pl.DataFrame, matches: Matches, estimator: Estimator) -> pl.Series:
    """From the row's probable building or likely outline if it has one, with a range that takes in its neighbours'."""
    addresses = matches.addresses.select("street", "base", "building").join(asked.select("street"), "street", "semi")
    houses = street_houses(addresses, estimator.estimates(addresses["building"], "floors", "area_m2"))
    firsts = pl.Series(estimator.atlas.index.first_building)
    extracts = houses.unique("street").select(
        "street", extract=pl.lit(firsts).search_sorted(pl.col("building"), "right") - 1
    )
    likely = _likely_buildings(asked, estimator)
    around = neighbours_floors(asked.select("street", "number", likely["area_m2"]), houses)

    floors, low, high = (pl.lit(likely[end]) for end in RANGE)
    probable = pl.lit(asked["status"] == Status.PROBABLE) & floors.is_not_null()
    # An outline whose floors are only the usual for its size says less than the neighbours that it resembles.
    on_outline = pl.lit(likely["own"]) | pl.col("floors_estimate").is_null()
    rows = around.with_columns(asked["street"]).join(extracts, on="street", how="left", maintain_order="left")
    rows = rows.with_columns(
        floors_estimate=pl.when(probable | on_outline).then(floors).otherwise("floors_estimate"),
        floors_low=pl.min_horizontal("floors_low", pl.when(probable | on_outline).then(low)),
        floors_high=pl.max_horizontal("floors_high", pl.when(probable | on_outline).then(high)),
        estimate_from=pl.when(probable)
        .then(pl.lit(EstimateFrom.LIKELY_BUILDING))
        .otherwise(pl.lit(EstimateFrom.STREET)),
    )
    basis = (
        pl.when(probable)
        .then(pl.lit(EstimateFrom.LIKELY_BUILDING))
        .when(floors.is_not_null())
        .then(pl.lit(EstimateFrom.LIKELY_OUTLINE))
        .otherwise(pl.lit(EstimateFrom.STREET))
    )
    return widen(rows, estimator.widening).select(estimate(basis, *map(pl.col, RANGE))).to_series()


def _likely_buildings(asked: pl.DataFrame, estimator: Estimator) -> pl.DataFrame:
    """For each row, the `area_m2` and RANGE of the building that may be its own, and if that is its `own` figure."""
    rows = asked.select("known_floors", *RANGE, building=pl.coalesce("building", "likely_building"))
    facts = estimator.atlas.facts(rows["building"], ("floors", "height_m", "area_m2", "purpose"))
    rows = rows.join(facts, on="building", how="left", maintain_order="left")
    own = [pl.coalesce("known_floors", "floors", end).alias(end) for end in RANGE]
    if facts["height_m"].count():
        rows = rows.with_columns(by_height=rules.from_height(facts.clear()))
        own = [pl.coalesce(value, pl.col("by_height").struct[end]) for value, end in zip(own, RANGE, strict=True)]
    rows = rows.select("area_m2", *own, usual=rules.usual_for_footprint())
    ends = (pl.coalesce(end, pl.col("usual").struct[end]) for end in RANGE)
    return rows.select("area_m2", *ends, own=pl.col("floors_estimate").is_not_null())


def _from_candidates(asked: pl.DataFrame, matches: Matches, estimator: Estimator) -> pl.Series:
    """The floors of an ambiguous row's candidates, where they agree."""
    listed = matches.queries.select(*QUERY, building="candidates").drop_nulls().explode("building")
    listed = listed.join(estimator.estimates(listed["building"], "floors"), on="building", how="left")
    floors, low, high = (pl.coalesce("floors", end) for end in RANGE)
    agree = floors.is_not_null().all() & (floors.max() - floors.min() < FLOORS_DISAGREE)
    agreed = listed.group_by(QUERY).agg(
        agreed=pl.when(agree).then(floors.quantile(0.5, "higher")), low=low.min(), high=high.max()
    )
    rows = asked.select(QUERY).join(agreed, on=QUERY, how="left", maintain_order="left")
    return rows.select(estimate(EstimateFrom.CANDIDATES, *map(pl.col, ("agreed", "low", "high")))).to_series()


def _from_place(asked: pl.DataFrame, estimator: Estimator) -> pl.Series:
    """The usual house of a village, or of a low-rise town in which the row's street is known."""
    places = estimator.usual_houses.with_columns(estimator.atlas.index.places["rank"]).select(
        pl.all().gather(asked["place"])
    )
    village = pl.col("rank").is_between(VILLAGE, GARDEN)
    low_rise = (pl.col("floors_high") <= _LOW_RISE) & (asked["status"] == Status.STREET)
    return places.select(
        pl.coalesce(
            pl.when(village | low_rise).then(estimate(EstimateFrom.SETTLEMENT, *map(pl.col, RANGE))),
            pl.when(village).then(estimate(EstimateFrom.TYPICAL, *map(pl.lit, rules.COTTAGE))),
        )
    ).to_series()
