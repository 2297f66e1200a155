"""The counts by which a result is described: in the terminal, on the dashboard and on a workbook's summary sheet."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import polars as pl

STATUSES = ("matched", "probable", "ambiguous", "street", "settlement", "not_found", "invalid", "pending")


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
        .agg(rows=pl.len(), matched=(pl.col("status") == "matched").sum(), with_floors=stated)
    )
    statuses = counts("status")
    return {
        "rows": result.height,
        "status": {status: statuses[status] for status in STATUSES if status in statuses},
        "with_floors": result["floors"].count(),
        "with_estimate": result["floors_estimate"].count(),
        "floors_source": counts("floors_source"),
        "conflicts": result["conflict"].sum(),
        "remote": counts("remote"),
        "by_floors": floors.rename({"floors_count": "floors"}).sort("floors").to_dicts(),
        "by_region": regions.sort("rows", "region", descending=[True, False]).to_dicts(),
    }


def summary_lines(summary: dict[str, Any]) -> list[tuple[str, int]]:
    """The headline counts, each with its label."""
    return [
        ("rows", summary["rows"]),
        *summary["status"].items(),
        ("with floors", summary["with_floors"]),
        *((f"floors from {source}", count) for source, count in summary["floors_source"].items()),
        ("with an estimate only", summary["with_estimate"]),
        *([("sources disagree on floors", summary["conflicts"])] if summary["conflicts"] else []),
        *((f"remote {state}", count) for state, count in summary["remote"].items()),
        *((f"no register for {region}", count) for region, count in summary.get("without_register", {}).items()),
    ]
