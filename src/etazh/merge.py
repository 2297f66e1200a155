"""The result: every source's answer, merged field by field."""

from collections.abc import Sequence

import polars as pl

from etazh.columns import ATTRIBUTION, FACTS, RESULT
from etazh.match.outcome import SCORES

DISAGREE = 2  # floors; a smaller difference is an attic or a basement counted differently
STOREY_M = 3.0
CHOSEN, TYPED = "chosen", "correction"  # a user's choice of building (or of none), and the floors that they typed

# The sources behind each name of the merge order. `osm` is the local match; `atlas`, the building at a remote point.
_FAMILIES = {
    "correction": (TYPED, CHOSEN),
    "register": ("register",),
    "2gis": ("2gis",),
    "osm": ("osm", "nominatim", "atlas", "overpass"),
}
_SHOWN = {"atlas": "osm", CHOSEN: "correction"}
_STATUSES = tuple(SCORES)  # the surest first


def _of(source: str, field: str) -> pl.Expr:
    return pl.col(f"{source}.{field}")


def side_by_side(local: pl.DataFrame, answers: pl.DataFrame) -> pl.DataFrame:
    """Each row with a `source.field` column for all that each source says of it."""
    wide = local.rename({field: f"osm.{field}" for field in FACTS} | {"register_floors": "register.floors"})
    for (source,), own in answers.partition_by("source", as_dict=True).items():
        own = own.select("key", pl.col(FACTS.names()).name.prefix(f"{source}."))
        wide = wide.join(own, on="key", how="left", maintain_order="left")
    return wide


def merge(local: pl.DataFrame, answers: pl.DataFrame, order: Sequence[str]) -> pl.DataFrame:
    """The result's columns less `remote` and `updated_at`, plus `conflict`: whether sources disagree on floors."""
    wide = side_by_side(local, answers)
    sources = [source for family in order for source in _FAMILIES[family] if f"{source}.floors" in wide.columns]
    locating = [source for source in sources if source not in (TYPED, "register")]
    rows = _overruled(wide.lazy(), locating)
    if CHOSEN in locating:  # the chosen building's facts are the map's, and have been moved there
        sources.remove(CHOSEN)
        locating.remove(CHOSEN)

    grades = {source: _of(source, "status").replace_strict(_STATUSES, range(7), default=7) for source in locating}
    best = pl.min_horizontal(grades.values())
    rows = rows.with_columns(
        by=pl.coalesce(pl.when(grades[source] == best).then(pl.lit(source)) for source in locating)
    )
    rows = rows.with_columns(status=pl.coalesce(pl.when(pl.col("by") == s).then(_of(s, "status")) for s in locating))

    def located(field: str) -> pl.Expr:
        """From the source that located the row."""
        if len(locating) == 1:
            return _of("osm", field)
        return pl.coalesce(pl.when(pl.col("by") == source).then(_of(source, field)) for source in locating)

    def agreeing(field: str, status: str | None = None) -> pl.Expr:
        """From the first source that has it, of those as sure of the place as the row is."""
        if len(locating) == 1 and status is None:
            return _of("osm", field)
        return pl.coalesce(
            pl.when(_of(source, "status") == (status or pl.col("status"))).then(_of(source, field))
            for source in locating
        )

    stated = {
        source: pl.when(_of(source, "status") == "matched").then(_of(source, "floors"))
        if source in locating
        else _of(source, "floors")
        for source in sources
    }
    shown = {source: pl.lit(_SHOWN.get(source, source)) for source in sources}
    conflict = (pl.max_horizontal(stated.values()) - pl.min_horizontal(stated.values()) >= DISAGREE).fill_null(False)
    versions = pl.concat_str(
        (pl.when(conflict).then(shown[source] + " " + stated[source].cast(pl.String)) for source in sources),
        separator=", ",
        ignore_nulls=True,
    )
    rows = rows.with_columns(
        *(located(field).alias(field) for field in ("lat", "lon", "score")),
        *(agreeing(field).alias(field) for field in ("matched_address", "osm_id", "osm_tags")),
        *(agreeing(field, "matched").alias(field) for field in ("height_m", "purpose")),
        *(pl.coalesce(agreeing(field), _of("osm", field)).alias(field) for field in ("region", "settlement")),
        floors=pl.coalesce(stated.values()),
        floors_source=pl.coalesce(pl.when(stated[source].is_not_null()).then(shown[source]) for source in sources),
        suspected=pl.when(pl.col("status") == "probable").then(agreeing("floors")),
        conflict=conflict,
        note=pl.concat_str(
            located("note"), pl.when(conflict).then("floors differ: " + versions), separator="; ", ignore_nulls=True
        ).replace("", None),
    )
    source = pl.when("decided").then(pl.lit("correction")).otherwise(pl.col("by").replace(_SHOWN))
    rows = _estimated(rows).with_columns(
        point_source=pl.when(pl.col("lat").is_not_null()).then(source),
        attribution=pl.when(pl.col("lat").is_not_null() | pl.col("floors_estimate").is_not_null()).then(
            pl.lit(ATTRIBUTION)
        ),
    )
    columns = [pl.col(name).cast(dtype) for name, dtype in RESULT.items() if name not in ("remote", "updated_at")]
    return rows.select(*columns, "conflict").collect()


def _overruled(rows: pl.LazyFrame, locating: Sequence[str]) -> pl.LazyFrame:
    """Set aside the answers that a user's choice, or the map's own doubt, overrules."""
    rows = rows.with_columns(own_id=_of("osm", "osm_id"), decided=False)
    if "nominatim" in locating:  # it reads the same map, so it cannot tell apart what the map cannot
        same_doubt = (_of("osm", "status") == "probable") & (_of("nominatim", "osm_id") == _of("osm", "osm_id"))
        doubted = (_of("osm", "status") == "ambiguous") | same_doubt.fill_null(False)
        rows = rows.with_columns(
            pl.when(~doubted | _by_2gis(source, locating)).then(_of(source, "status"))
            for source in ("nominatim", "atlas", "overpass")
            if source in locating
        )
    if CHOSEN not in locating:
        return rows
    decided = _of(CHOSEN, "status").is_not_null()
    # While the map still has the chosen building at this address, its present facts are used.
    renewed = (_of(CHOSEN, "osm_id") == _of("osm", "osm_id")).fill_null(False)
    verdict = ("status", "score", "note")
    return rows.with_columns(
        *(
            pl.when(decided & (~renewed | (field in verdict)))
            .then(
                pl.coalesce(_of(CHOSEN, field), _of("osm", field))
                if field in ("region", "settlement")
                else _of(CHOSEN, field)
            )
            .otherwise(_of("osm", field))
            .alias(f"osm.{field}")
            for field in FACTS
        ),
        *(pl.when(~decided).then(_of(source, "status")) for source in locating if source not in ("osm", CHOSEN)),
        # What a register says of the building that was given up is a neighbour's floors.
        pl.when(~decided | renewed | pl.col("register_by_building").ne_missing(True)).then(_of("register", "floors")),
        decided=decided,
    )


def _by_2gis(source: str, locating: Sequence[str]) -> pl.Expr:
    if source == "nominatim" or "2gis" not in locating:
        return pl.lit(False)
    return (_of("2gis", "status") == "matched").fill_null(False)


def _estimated(rows: pl.LazyFrame) -> pl.LazyFrame:
    """Where no source states floors: from the height, else a probable building's, else the local estimate."""
    own, low, high = pl.col("floors_estimate"), pl.col("floors_low"), pl.col("floors_high")
    # The local estimate is of the local match's building, or of its street.
    same_building = pl.col("own_id").eq_missing(pl.col("osm_id")) | (pl.col("osm_id").is_null() & ~pl.col("decided"))
    holds = own.is_not_null() & (same_building | (pl.col("own_id").is_null() & pl.col("lat").is_not_null()))
    from_height = (pl.col("height_m") / STOREY_M).round().clip(1).cast(pl.Int32)
    all_local = holds & pl.col("own_id").is_not_null() & _same("height_m") & (pl.col("by") == "osm")
    other = pl.when(~all_local).then(pl.coalesce(from_height, "suspected"))
    margin = (other / 4).ceil().cast(pl.Int32)
    wanted = pl.col("floors").is_null()
    rows = rows.with_columns(
        floors_estimate=pl.when(wanted).then(pl.coalesce(other, pl.when(holds).then(own))),
        floors_low=pl.when(wanted).then(pl.coalesce((other - margin).clip(1), pl.when(holds).then(low))),
        floors_high=pl.when(wanted).then(pl.coalesce(other + margin, pl.when(holds).then(high))),
    )
    return rows.with_columns(
        floors_best=pl.coalesce("floors", own),
        floors_basis=pl.when(~wanted)
        .then(pl.lit("stated"))
        .when(pl.col("height_m").is_not_null())
        .then(pl.lit("from_height"))
        .when(own.is_not_null())
        .then(pl.lit("estimated")),
    )


def _same(field: str) -> pl.Expr:
    return pl.col(field).is_null() | pl.col(field).eq_missing(_of("osm", field))
