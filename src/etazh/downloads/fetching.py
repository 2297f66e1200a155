"""The maps that a list needs."""

from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from etazh.downloads.catalogue import RegionMaps, maps_of
from etazh.errors import BadInput, EtazhError
from etazh.reporting import Reporter
from etazh.settings import Settings

if TYPE_CHECKING:
    import httpx

OLD_DAYS = 180
ADVICE = "add the region to the addresses, give the town with --city, or pass a map with --osm"


def maps_folder(settings: Settings) -> Path:
    return settings.home / "maps"


def fetch_maps(
    regions: pl.Series,
    settings: Settings,
    reporter: Reporter,
    *,
    yes: bool = False,
    refresh: bool = False,
    transport: "httpx.BaseTransport | None" = None,
) -> list[Path]:
    """The extracts that cover `regions`, a code or null for each row. Kept maps need no network."""
    counts = regions.drop_nulls().alias("code").value_counts().sort("count", "code", descending=[True, False])
    if unknown := regions.null_count():
        if counts.is_empty():
            raise BadInput(f"no address names a region or a large town, so no map can be chosen; {ADVICE}")
        reporter.warn(
            f"Rows that name neither a region nor a town of over 100,000 people: {unknown:,} of {len(regions):,}. "
            f"They are looked for only on the other rows' maps; {ADVICE}"
        )
    if counts.is_empty():
        return []
    needed = [maps_of(code, settings.maps) for code in counts["code"]]
    shares = (f"{region.name} ({rows:,})" for region, rows in zip(needed, counts["count"], strict=True))
    reporter.say(f"Rows by region: {', '.join(shares)}")

    folder = maps_folder(settings)
    if due := [region for region in needed if refresh or _kept(region, folder) is None]:
        from etazh.downloads.plan import Wanted, download_maps

        try:
            folder.mkdir(parents=True, exist_ok=True)
            wanted = [Wanted(region, _kept(region, folder)) for region in due]
            download_maps(wanted, folder, settings, reporter, yes=yes, transport=transport)
        except OSError as error:
            raise EtazhError(f"cannot save the maps in {folder}: {error.strerror or error}") from None
    paths = sorted({path for region in needed if (path := _kept(region, folder))})
    _report_age(paths, reporter)
    return paths


def _kept(region: RegionMaps, folder: Path) -> Path | None:
    return next(filter(Path.is_file, (folder / extract.file_name for extract in region.extracts)), None)


def _report_age(paths: list[Path], reporter: Reporter) -> None:
    built = datetime.fromtimestamp(min(path.stat().st_mtime for path in paths), UTC)
    days = max(0, (datetime.now(UTC) - built).days)
    age = f"from {built:%Y-%m-%d}, {days} day{'' if days == 1 else 's'} old"
    text = f"The map is {age}" if len(paths) == 1 else f"The oldest of {len(paths)} maps is {age}"
    if days > OLD_DAYS:
        reporter.warn(f"{text}; --refresh-maps fetches the newest")
    else:
        reporter.say(text)
