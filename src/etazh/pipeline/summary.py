"""The counts by which a result is described: in the terminal, on the dashboard and on a workbook's summary sheet."""

from typing import TYPE_CHECKING, Any

from etazh.messages import Message
from etazh.model.sources import INTERPOLATED, SOURCES
from etazh.model.status import Mismatch, Status

if TYPE_CHECKING:
    import polars as pl

_POINTS = ("interpolated", "at_town_centre")
STATUSES = tuple(map(str, Status))


def rough_points() -> dict[str, "pl.Expr"]:
    """The kinds of point that are told apart among rows with no building."""
    import polars as pl

    interpolated = pl.col("point_source").eq_missing(INTERPOLATED)
    return {"interpolated": interpolated, "at_town_centre": (pl.col("status") == Status.SETTLEMENT) & ~interpolated}


def summarise(result: "pl.DataFrame") -> dict[str, Any]:
    import polars as pl

    def counts(column: str) -> dict[str, int]:
        return dict(
            result[column].drop_nulls().value_counts().sort("count", column, descending=[True, False]).iter_rows()
        )

    stated, estimated = pl.col("floors").count(), pl.col("floors_estimate").count()
    floors = (
        result.select("floors", "floors_estimate", "floors_best")
        .drop_nulls("floors_best")
        .group_by(floors_count="floors_best")
        .agg(stated=stated, estimated=estimated)
    )
    regions = (
        result.select("region", "status", "floors")
        .group_by("region")
        .agg(rows=pl.len(), matched=(pl.col("status") == Status.MATCHED).sum(), with_floors=stated)
    )
    statuses = counts("status")
    points = result.select(**rough_points()).sum().row(0, named=True)
    return {
        "rows": result.height,
        "status": {status: statuses[status] for status in STATUSES if status in statuses},
        **points,
        "with_floors": result["floors"].count(),
        "with_estimate": result["floors_estimate"].count(),
        "floors_source": counts("floors_source"),
        "conflicts": result["conflict"].sum(),
        "mismatches": {  # of what could be compared
            kind: result["mismatch"].is_in([kind, Mismatch.BOTH]).sum()
            for kind, column in ((Mismatch.POINT, "distance_m"), (Mismatch.FLOORS, "floors_difference"))
            if result[column].count()
        },
        "remote": counts("remote"),
        "by_floors": floors.rename({"floors_count": "floors"}).sort("floors").to_dicts(),
        "by_region": regions.sort("rows", "region", descending=[True, False]).to_dicts(),
    }


def summary_lines(summary: dict[str, Any]) -> list[tuple[Message, int]]:
    """The headline counts, each with its label."""
    without_register = summary.get("without_register", {})
    off_maps = rows_off_maps(summary)
    return [
        (Message("summary.rows"), summary["rows"]),
        *((Message(f"summary.status_{status}"), count) for status, count in summary["status"].items()),
        *((Message(f"summary.points_{kind}"), summary[kind]) for kind in _POINTS if summary.get(kind)),
        (Message("summary.with_floors"), summary["with_floors"]),
        *((_floors_from(name), count) for name, count in summary["floors_source"].items()),
        (Message("summary.with_estimate"), summary["with_estimate"]),
        *([(Message("summary.conflicts"), summary["conflicts"])] if summary["conflicts"] else []),
        *((Message(f"points.mismatches_{kind}"), count) for kind, count in summary.get("mismatches", {}).items()),
        *((Message(f"summary.remote_{state}"), count) for state, count in summary["remote"].items()),
        *((Message("summary.without_register", region=name), count) for name, count in without_register.items()),
        *([(Message("summary.off_maps"), off_maps)] if off_maps else []),
    ]


def rows_off_maps(summary: dict[str, Any]) -> int:
    """The rows that the maps place no nearer than their town, if they are most of the list; else 0."""
    count: int = summary["status"].get(Status.NOT_FOUND, 0) + summary.get("at_town_centre", 0)
    return count if 2 * count > summary["rows"] else 0


def _floors_from(source: str) -> Message:
    """A remote source goes by its name in every language."""
    if SOURCES[source].service:
        return Message("summary.floors_from", source=source)
    return Message(f"summary.floors_from_{source}")
