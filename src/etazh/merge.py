"""The result: every source's answer, merged field by field. Sources are known only by rank and abilities."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import polars as pl

from etazh.address.standard import standardise
from etazh.messages.notes import join_notes, note_of
from etazh.model.columns import by_status, collect
from etazh.model.fields import FLOORS_DISAGREE, RESULT_FIELDS, STOREY_M, Group, Taken, result_fields
from etazh.model.frames import column_of, schema_of, sources_in
from etazh.model.sources import SOURCES, Ability, Source, sources_by_rank
from etazh.model.status import USUAL_POINT_ERROR_M, Basis, EstimateFrom, Status

ESTIMATE = [field.name for field in RESULT_FIELDS.values() if field.taken is Taken.ESTIMATE]
RANGE_SHARE = 0.25  # either way, around floors from a height or from a probable building that came with no range

_STATUS, _LOCATED_BY = pl.col("status"), pl.col("located_by")
_GRADES = {status: grade for grade, status in enumerate(Status)}


def merge(
    local: pl.DataFrame, answers: pl.DataFrame | None, order: Sequence[str], groups: Iterable[Group] = ()
) -> pl.DataFrame:
    """The result's columns less `remote` and `updated_at`, plus `conflict`: whether sources disagree on floors.

    `local` has the local sources' answers side by side, and `answers` those kept by key. Notes stay encoded.
    """
    rows = local
    by_source = {} if answers is None else answers.partition_by("source", as_dict=True, include_key=False)
    for (name,), own in by_source.items():
        known = {one.name: column_of(SOURCES[name], one.name) for one in own.drop("key") if one.count()}
        rows = rows.join(
            own.select("key", **{new: old for old, new in known.items()}), "key", "left", maintain_order="left"
        )
    groups = tuple(groups)
    answered = tuple(group for group in groups if group != Group.ADDRESS)
    *steps, columns = _plan(frozenset(rows.columns), tuple(order), answered)
    merged = rows.lazy()
    for step in filter(None, steps):
        merged = merged.with_columns(step)
    result = collect(merged.select(columns))
    if Group.ADDRESS in groups:  # a building that is listed by no address of the user's has only the map's
        return result.hstack(standardise(rows.get_column("address", default=result["matched_address"]), result))
    return result


@dataclass(frozen=True)
class _Sources:
    """The sources that have answered, by rank, and what each says."""

    ranked: Sequence[Source]
    columns: frozenset[str]

    def says(self, source: Source, field: str) -> pl.Expr:
        name = column_of(source, field)
        return pl.col(name) if name in self.columns else pl.lit(None)

    def knowing(self, field: str) -> list[Source]:
        return [source for source in self.ranked if column_of(source, field) in self.columns]

    def able(self, ability: Ability) -> list[Source]:
        return [source for source in self.ranked if ability & source.abilities]

    def is_(self, source: Source, status: Status | pl.Expr) -> pl.Expr:
        return self.says(source, "status").eq_missing(status)

    def stated(self, source: Source, field: str) -> pl.Expr:
        """The field where the source is sure of the building."""
        return pl.when(self.is_(source, Status.MATCHED)).then(self.says(source, field))

    def if_located(self, source: Source, value: pl.Expr) -> pl.Expr:
        return value if len(self.ranked) == 1 else pl.when(_LOCATED_BY.eq(source.name)).then(value)

    def as_sure(self, field: str) -> pl.Expr:
        if len(self.ranked) == 1:
            return self.says(self.ranked[0], field)
        return _first(pl.when(self.is_(one, _STATUS)).then(self.says(one, field)) for one in self.knowing(field))


def _first(values: Iterable[pl.Expr]) -> pl.Expr:
    first, *others = list(values) or [pl.lit(None)]
    return pl.coalesce(first, *others) if others else first


def _name_in_result(source: Source) -> pl.Expr:
    return pl.lit(source.shown_as or source.name)


@lru_cache(maxsize=64)
def _plan(columns: frozenset[str], order: tuple[str, ...], groups: tuple[Group, ...]) -> list[list[pl.Expr]]:
    """The merge as steps that each add columns, and lastly the columns to keep."""
    sources = _Sources([source for source in sources_by_rank(order) if source in sources_in(columns)], columns)
    fields = [field for field in result_fields(*groups) if field.name not in ("remote", "updated_at")]
    taken = [field for field in fields if field.taken not in (None, Taken.ESTIMATE) and field.name != "status"]
    return [
        _keep_the_maps_doubts(sources),
        _follow_the_users_choice(sources),
        [_locating_source(sources).alias("located_by")],
        [_take(sources, "status")],
        [_take(sources, field.name) for field in taken] + _sources_of_fields(sources) + [_conflict(sources)],
        [_estimating_source(sources).alias("estimated_by")],
        _estimate(sources),
        _conclusions(sources),
        [*(pl.col(name).cast(dtype) for name, dtype in schema_of(fields).items()), pl.col("conflict")],
    ]


def _keep_the_maps_doubts(sources: _Sources) -> list[pl.Expr]:
    """A second reader of the same map cannot settle what the first left `ambiguous`, or `probable` on that building.

    The building at a point does settle it, if the point is an independent source's.
    """
    readers = sources.able(Ability.READS_MAP)
    geocoders = [source for source in readers if Ability.GEOCODES in source.abilities]
    if len(readers) < 2 or not geocoders:
        return []
    first, *others = geocoders
    building = sources.says(first, "osm_id")
    same_building = pl.any_horizontal(False, *(sources.says(other, "osm_id") == building for other in others))
    doubted = sources.is_(first, Status.AMBIGUOUS) | (sources.is_(first, Status.PROBABLE) & same_building)
    independent = _first(sources.stated(one, "lat") for one in sources.knowing("lat") if one not in readers)
    return [
        pl.when(doubted.ne_missing(True) | (independent.is_not_null() & (source not in others))).then(
            sources.says(source, "status")
        )
        for source in readers
        if source != first
    ]


def _follow_the_users_choice(sources: _Sources) -> list[pl.Expr]:
    """Once a user has picked a building, or none, only what is said of that building or of the address counts."""
    choices = sources.able(Ability.OVERRULES)
    if not choices:
        return []
    decided = _first(sources.says(choice, "status") for choice in choices).is_not_null()
    chosen = _first(sources.says(choice, "osm_id") for choice in choices)

    def status(source: Source) -> pl.Expr:
        building = sources.says(source, "osm_id")
        of_address = building.is_null() & (Ability.KEYED_BY_ADDRESS in source.abilities)
        kept = pl.when(~decided | of_address).then(sources.says(source, "status"))
        return kept.when(building == chosen).then(pl.lit(Status.MATCHED))

    return [status(source) for source in sources.ranked if source not in choices]


def _locating_source(sources: _Sources) -> pl.Expr:
    """The user's choice, else the surest source. One keyed by address needs a point, and yields to its equals."""
    finders, keyed = sources.able(Ability.GEOCODES), sources.able(Ability.KEYED_BY_ADDRESS)
    statuses = {
        source: sources.says(source, "status")
        if source not in keyed
        else pl.when(sources.says(source, "lat").is_not_null()).then(sources.says(source, "status"))
        for source in (
            *finders,
            *(one for one in keyed if one in sources.knowing("lat")),
            *sources.able(Ability.SURVEYS),
        )
    }
    choices = [
        pl.when(sources.says(one, "status").is_not_null()).then(pl.lit(one.name))
        for one in sources.able(Ability.OVERRULES)
    ]
    if len(statuses) < 2:
        return _first([*choices, *(pl.lit(source.name) for source in statuses)])
    grades = {source: by_status(_GRADES, status) for source, status in statuses.items()}
    best = pl.min_horizontal(grades.values())
    return _first([*choices, *(pl.when(grade == best).then(pl.lit(one.name)) for one, grade in grades.items())])


def _take(sources: _Sources, field: str) -> pl.Expr:
    knowing = sources.knowing(field)
    match RESULT_FIELDS[field].taken:
        case Taken.WITH_POINT:
            value = _first(sources.if_located(one, sources.says(one, field)) for one in knowing)
        case Taken.AS_SURE:
            value = sources.as_sure(field)
        case Taken.ANY:
            value = _first([sources.as_sure(field), *(sources.says(one, field) for one in knowing)])
        case _:
            value = _first(sources.stated(one, field) for one in knowing)
    return value.alias(field)


def _sources_of_fields(sources: _Sources) -> list[pl.Expr]:
    named = [name for name, field in RESULT_FIELDS.items() if field.taken and f"{name}_source" in RESULT_FIELDS]
    return [
        _first(
            pl.when(sources.stated(one, field).is_not_null()).then(_name_in_result(one))
            for one in sources.knowing(field)
        ).alias(f"{field}_source")
        for field in named
    ]


def _conflict(sources: _Sources) -> pl.Expr:
    """Whether sources disagree on the floors. Floors that a user typed are a verdict on that, not one more opinion."""
    corrections = sources.able(Ability.CORRECTS)
    stated = [sources.stated(one, "floors") for one in sources.knowing("floors") if one not in corrections]
    if len(stated) < 2:
        return pl.lit(False).alias("conflict")
    return (pl.max_horizontal(stated) - pl.min_horizontal(stated) >= FLOORS_DISAGREE).fill_null(False).alias("conflict")


def _estimating_source(sources: _Sources) -> pl.Expr:
    """Whose estimate counts where no floors are stated; or, where none is as good, what the merge makes one from."""

    def own(condition: pl.Expr, source: Source) -> pl.Expr:
        return pl.when(condition & sources.says(source, "floors_estimate").is_not_null()).then(pl.lit(source.name))

    def of_this_building(source: Source) -> pl.Expr:
        other = sources.says(source, "osm_id") != pl.col("osm_id")
        return sources.says(source, "status").is_not_null() & other.ne_missing(True)

    # A chosen building's own estimate comes before the wider one that the map made while it was in doubt.
    estimating = sorted(sources.knowing("floors_estimate"), key=lambda one: Ability.OVERRULES not in one.abilities)
    height = pl.col("height_m")
    probable = _STATUS.eq(Status.PROBABLE)
    in_turn = [
        *(
            own(sources.is_(one, Status.MATCHED) & height.eq_missing(sources.says(one, "height_m")), one)
            for one in estimating
        ),
        pl.when(height.is_not_null()).then(pl.lit(EstimateFrom.HEIGHT)),
        *(own(probable & _LOCATED_BY.eq(one.name), one) for one in estimating),
        pl.when(probable & sources.as_sure("floors").is_not_null()).then(pl.lit(EstimateFrom.LIKELY_BUILDING)),
        *(own(of_this_building(one), one) for one in estimating),
    ]
    return pl.when(pl.col("floors").is_null()).then(_first(in_turn))


def _estimate(sources: _Sources) -> list[pl.Expr]:
    by = pl.col("estimated_by")
    floors = (
        pl.when(by == EstimateFrom.HEIGHT)
        .then((pl.col("height_m").cast(pl.Float64) / STOREY_M).round().clip(1))
        .when(by == EstimateFrom.LIKELY_BUILDING)
        .then(sources.as_sure("floors"))
    )
    margin = (floors * RANGE_SHARE).ceil()
    made = (floors, (floors - margin).clip(1), floors + margin, pl.when(floors.is_not_null()).then(by))
    return [
        _first(
            [*(pl.when(by == one.name).then(sources.says(one, field)) for one in sources.knowing(field)), value]
        ).alias(field)
        for field, value in zip(ESTIMATE, made, strict=True)
    ]


def _conclusions(sources: _Sources) -> list[pl.Expr]:
    has_point = pl.col("lat").is_not_null()
    usual_error = by_status(USUAL_POINT_ERROR_M)
    locator = _first(sources.if_located(one, _name_in_result(one)) for one in sources.ranked)
    versions = _versions_of_floors(sources)
    differ = note_of(
        "merge.floors_differ", versions=pl.concat_str(versions or [None], separator=", ", ignore_nulls=True)
    )
    columns = {
        "point_source": pl.when(has_point).then(pl.coalesce("point_source", locator)),
        "point_error_m": pl.when(has_point).then(pl.coalesce("point_error_m", usual_error)),
        "floors_best": pl.coalesce("floors", "floors_estimate"),
        "floors_basis": pl.when(pl.col("floors").is_not_null())
        .then(pl.lit(Basis.STATED))
        .when(pl.col("height_m").is_not_null())
        .then(pl.lit(Basis.FROM_HEIGHT))
        .when(pl.col("floors_estimate").is_not_null())
        .then(pl.lit(Basis.ESTIMATED)),
        "note": join_notes("note", pl.when("conflict").then(differ)) if len(versions) > 1 else pl.col("note"),
        "attribution": _attribution(sources),
    }
    return [value.alias(name) for name, value in columns.items()]


def _versions_of_floors(sources: _Sources) -> list[pl.Expr]:
    """Such as "osm 5". The map and the building that a user chose on it go by one name, and are not told twice."""
    versions: list[pl.Expr] = []
    earlier: dict[str, list[pl.Expr]] = defaultdict(list)
    for source in sources.knowing("floors"):
        name, floors = source.shown_as or source.name, sources.stated(source, "floors")
        is_new = pl.all_horizontal(True, *(floors.ne_missing(other) for other in earlier[name]))
        versions.append(pl.when(is_new).then(pl.lit(f"{name} ") + floors.cast(pl.String)))
        earlier[name].append(floors)
    return versions


def _attribution(sources: _Sources) -> pl.Expr:
    """The credit of each source that gave the row its point, its estimate or a fact of its building."""
    used: dict[str | None, list[pl.Expr]] = {}
    own_credits = []
    for source in sources.ranked:
        gave_point = _LOCATED_BY.eq(source.name) & pl.col("lat").is_not_null()
        gave = gave_point | pl.col("estimated_by").eq_missing(source.name) | sources.is_(source, Status.MATCHED)
        if source in sources.knowing("attribution"):
            own_credits.append(pl.when(gave).then(sources.says(source, "attribution")))
            gave &= sources.says(source, "attribution").is_null()
        if source.credit:
            used.setdefault(source.credit, []).append(gave)
    credits = [*(pl.when(pl.any_horizontal(gave)).then(pl.lit(credit)) for credit, gave in used.items()), *own_credits]
    if len(credits) < 2:
        return _first(credits)
    return pl.concat_str(credits, separator="; ", ignore_nulls=True).replace("", None)
