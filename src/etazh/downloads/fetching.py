"""The maps and open registers that a list needs."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from etazh.downloads.maps import wanted_map
from etazh.downloads.regions import Region, all_regions
from etazh.downloads.registers import wanted_export, wanted_national_table
from etazh.downloads.wanted import WantedFile
from etazh.errors import BadInput
from etazh.messages import Message
from etazh.reporting import Reporter
from etazh.settings import Settings

if TYPE_CHECKING:
    import httpx

OLD_DAYS = 180


@dataclass(frozen=True)
class SourceFiles:
    maps: Sequence[Path] = ()
    registers: Sequence[Path] = ()  # the regions' exports, then the nationwide table
    without_register: dict[str, int] = field(default_factory=dict)  # the rows of each region that has no export


def fetch(
    row_regions: pl.Series,
    settings: Settings,
    reporter: Reporter,
    *,
    maps: bool = True,
    registers: bool = True,
    yes: bool = False,
    refresh: bool = False,
    transport: "httpx.BaseTransport | None" = None,
) -> SourceFiles:
    """`row_regions` has each row's code, a list of the codes that it may have, or null. Kept files need no network."""
    regions = _count_regions(row_regions, reporter, must_choose_maps=maps)
    wanted_maps = [wanted_map(region, settings) for region in regions] if maps else []
    exports = {region: wanted_export(region, settings) for region in regions} if registers else {}
    wanted_registers = [*exports.values(), wanted_national_table(settings)] if registers else []

    kept = {wanted: wanted.kept_copy(reporter) for wanted in (*wanted_maps, *wanted_registers)}
    if due := {wanted: copy for wanted, copy in kept.items() if wanted.remote_files and (refresh or not copy)}:
        from etazh.downloads.plan import download

        kept |= download(due, settings, reporter, yes=yes, refresh=refresh, transport=transport)

    def paths_of(wanted: Sequence[WantedFile]) -> list[Path]:
        return list(dict.fromkeys(filter(None, map(kept.get, wanted))))

    if wanted_maps:
        _report_age(paths_of(wanted_maps), reporter)
    without_register = {region.name: regions[region] for region, export in exports.items() if not kept[export]}
    return SourceFiles(sorted(paths_of(wanted_maps)), paths_of(wanted_registers), without_register)


def _count_regions(row_regions: pl.Series, reporter: Reporter, *, must_choose_maps: bool) -> dict[Region, int]:
    """The rows of each region, the most first."""
    codes = row_regions.drop_nulls().alias("code")
    codes = codes.explode() if codes.dtype == pl.List else codes
    counts = codes.value_counts().sort("count", "code", descending=[True, False])
    if must_choose_maps and (unknown := row_regions.null_count()):
        if counts.is_empty():
            raise BadInput("downloads.no_region")
        reporter.warn(Message("downloads.rows_without_region", unknown=unknown, rows=len(row_regions)))
    rows = {all_regions()[code]: count for code, count in counts.iter_rows()}
    if rows:
        shares = [Message("downloads.region_rows", region=region.name, rows=count) for region, count in rows.items()]
        reporter.say(Message("downloads.rows_by_region", regions=shares))
    return rows


def _report_age(paths: Sequence[Path], reporter: Reporter) -> None:
    built = datetime.fromtimestamp(min(path.stat().st_mtime for path in paths), UTC)
    days = max(0, (datetime.now(UTC) - built).days)
    age = Message("downloads.age", date=f"{built:%Y-%m-%d}", count=days)
    if len(paths) == 1:
        message = Message("downloads.map_age", age=age)
    else:
        message = Message("downloads.oldest_map_age", maps=len(paths), age=age)
    if days > OLD_DAYS:
        reporter.warn(Message("downloads.old_map", message=message))
    else:
        reporter.say(message)
