"""Rows that come with a point: the building at it, and the choice that it makes among an address's candidates."""

import polars as pl

from etazh.address.column import ParsedColumn
from etazh.address.points import LAT, LON, point_text
from etazh.atlas.atlas import BULK, IS_MINOR, Atlas
from etazh.atlas.whereabouts import whereabouts
from etazh.errors import BadInput
from etazh.estimate.learning import Estimator
from etazh.messages import Message
from etazh.messages.notes import join_notes, note_of
from etazh.model.columns import by_status, replace_rows
from etazh.model.status import NOTED, SCORES, Status
from etazh.reporting import Reporter
from etazh.sources.local.map import list_candidates

REACH_M = 15  # from a point to the outline of its probable building
CANDIDATE_REACH_M = 50  # the same, where the address has narrowed the choice
SWAP_SAMPLE = 2000
_CANDIDATES = pl.List(pl.Struct({"osm_id": pl.String}))
_STATUS = pl.col("status")


def with_points(
    on_map: pl.DataFrame, keys: pl.Series, parsed: ParsedColumn, estimator: Estimator
) -> tuple[pl.DataFrame, pl.Series]:
    """The map's answers and the rows' keys, once the points have had their say."""
    rows = parsed.rows.select("where", lat=LAT, lon=LON, text=point_text()).hstack(
        on_map.select("status", "candidates")
    )
    rows = rows.with_row_index("key").drop_nulls("lat")
    found = []
    if (alone := rows.filter(pl.col("where").is_null())).height:
        found.append(_buildings_at(alone, estimator.atlas))
    undecided = rows.filter(_STATUS == Status.AMBIGUOUS, pl.col("candidates").is_not_null())
    if undecided.height and (settled := _candidates_at(undecided, estimator.atlas)).height:
        found.append(settled)
        # Rows with one address may now be on different buildings, so a decision on one must not hold for the others.
        keys = keys.clone().scatter(settled["key"], keys[settled["key"]] + "@" + settled["text"])
    if not found:
        return on_map, keys
    answers = _answers(pl.concat(found, how="diagonal"), estimator)
    return replace_rows(on_map, answers["key"], answers.drop("key", "text", strict=False)), keys


def _outlines_near(points: pl.DataFrame, atlas: Atlas, reach_m: float) -> pl.DataFrame:
    """The standing buildings near each point or, if any holds it, those that do. A canopy yields to its building."""
    near = atlas.near(points.filter(pl.col("lat").abs() < 90), reach_m).filter("standing")
    near = near.filter(pl.col("contains") == pl.col("contains").any().over("key"))
    return near.filter(~(pl.col("contains") & IS_MINOR) | IS_MINOR.all().over("key"))


def _buildings_at(points: pl.DataFrame, atlas: Atlas) -> pl.DataFrame:
    """Outlines that overlap at a point leave no doubt only if they agree on the floors: not a tower and its podium."""
    near = _outlines_near(points, atlas, REACH_M).sort("key", BULK, "osm_id", descending=[False, True, False])
    near = whereabouts(atlas, near.select("key", "building", "osm_id", "lat", "lon", "contains", "floors"))
    one = (pl.len() == 1) | (pl.col("contains").first() & (pl.col("floors").drop_nulls().n_unique() <= 1))
    address = pl.col("matched_address").fill_null(pl.col("osm_id"))
    found = near.group_by("key").agg(
        pl.col("building", "contains", "region", "settlement", "matched_address").first(),
        *list_candidates(address),
        one=one,
    )
    rows = points.select("key", "lat", "lon").join(found, "key", "left", maintain_order="left")
    lost = rows["one"].is_null()
    why_lost = _why_no_building(rows, atlas) if lost.any() else pl.lit(None, pl.String)
    sure, several = pl.col("one") & pl.col("contains"), ~pl.col("one")
    return rows.select(
        "key",
        "region",
        "settlement",
        pl.when("one").then(pl.col("building", "matched_address")),
        candidates=pl.when(several).then("candidates"),
        status=pl.when(lost)
        .then(pl.lit(Status.NOT_FOUND))
        .when(several)
        .then(pl.lit(Status.AMBIGUOUS))
        .when(sure)
        .then(pl.lit(Status.MATCHED))
        .otherwise(pl.lit(Status.PROBABLE)),
        note=pl.when(lost)
        .then(why_lost)
        .when(several)
        .then("several")
        .when(~sure)
        .then(note_of("points.beside_building", metres=pl.lit(REACH_M))),
    )


def _why_no_building(points: pl.DataFrame, atlas: Atlas) -> pl.Expr:
    return (
        pl.when(atlas.covers(points))
        .then(note_of("points.no_building", metres=pl.lit(REACH_M)))
        .when(atlas.covers(_swap_axes(points)))
        .then(note_of("points.swapped"))
        .otherwise(note_of("points.off_the_map"))
    )


def _candidates_at(rows: pl.DataFrame, atlas: Atlas) -> pl.DataFrame:
    """The `ambiguous` rows whose point lies in one of their candidates, or in no building and near just one."""
    listed = (
        rows.select("key", osm_id=pl.col("candidates").str.json_decode(_CANDIDATES)).explode("osm_id").unnest("osm_id")
    )
    near = _outlines_near(rows, atlas, CANDIDATE_REACH_M).join(listed, ["key", "osm_id"], "semi")
    chosen = near.filter(pl.col("key").is_unique()).select("key", "building", "lat", "lon", "contains")
    return (
        whereabouts(atlas, chosen)
        .join(rows.select("key", "text"), "key")
        .select(
            *("key", "text", "building", "region", "settlement", "matched_address"),
            status=pl.when("contains").then(pl.lit(Status.MATCHED)).otherwise(pl.lit(Status.PROBABLE)),
            note=pl.when("contains").then(note_of("points.chose_inside")).otherwise(note_of("points.chose_beside")),
        )
    )


def _answers(found: pl.DataFrame, estimator: Estimator) -> pl.DataFrame:
    rows = estimator.with_facts(found.rename({"note": "point_note"}))
    matched = _STATUS == Status.MATCHED
    return rows.with_columns(
        score=by_status(SCORES) - NOTED * (matched & pl.col("point_note").is_not_null()),
        note=join_notes("point_note", pl.when(matched).then("note")),
    ).drop("point_note")


def _swap_axes(points: pl.DataFrame) -> pl.DataFrame:
    return points.select(lat="lon", lon="lat")


def checked_for_swap(parsed: ParsedColumn, atlas: Atlas | None, reporter: Reporter) -> ParsedColumn:
    """Refuse a list of points whose latitudes are longitudes. Beside addresses, such points are only set aside.

    The maps tell, if there are any yet; else whether the points lie in Russia.
    """
    if not parsed.has_points:
        return parsed
    points = parsed.rows.select("where", lat=LAT, lon=LON).drop_nulls("lat")
    points = points.gather_every(points.height // SWAP_SAMPLE + 1)
    as_written, swapped = (_count_located(one, atlas) for one in (points, _swap_axes(points)))
    if swapped <= 4 * as_written or swapped < points.height / 4:
        return parsed
    message = Message("points.swapped_list", lat=f"{points['lat'][0]:g}", lon=f"{points['lon'][0]:g}")
    if points["where"].null_count() > points.height / 2:
        raise BadInput(message)
    reporter.warn(Message("points.not_used", cause=message))
    return parsed.without_points()


def _count_located(points: pl.DataFrame, atlas: Atlas | None) -> int:
    if atlas:
        return int(atlas.covers(points).sum())
    from etazh.atlas.locating import regions_at

    return regions_at(points["lat"], points["lon"]).count()


def regions_to_fetch(parsed: ParsedColumn) -> pl.Series:
    """The regions that each readable row may lie in, by its address or else by its point."""
    regions, readable = parsed.possible_regions(), parsed.rows["where"].is_not_null()
    if not parsed.has_points:
        return regions.filter(readable)
    from etazh.atlas.locating import regions_at

    lat, lon = parsed.rows.select(pl.when(regions.is_null()).then(pl.col(LAT, LON)))
    return regions.zip_with(regions.is_not_null(), regions_at(lat, lon)).filter(readable | lat.is_not_null())
