"""What must be downloaded, the user's consent to it, and the downloads."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import httpx
from filelock import FileLock

from etazh.downloads.catalogue import Extract, RegionMaps
from etazh.downloads.download import Downloader, Failed, Offer, md5_of
from etazh.errors import BadInput, EtazhError
from etazh.reporting import Reporter
from etazh.settings import Settings

MEGABYTE = 1_000_000


@dataclass(frozen=True)
class Wanted:
    region: RegionMaps
    kept: Path | None  # its map from an earlier run


def download_maps(
    wanted: Sequence[Wanted],
    folder: Path,
    settings: Settings,
    reporter: Reporter,
    *,
    yes: bool,
    transport: httpx.BaseTransport | None,
) -> None:
    """Fetch the maps that are missing or out of date. A kept map stays in use if it cannot be renewed."""
    with httpx.Client(
        headers={"User-Agent": settings.user_agent, "Accept-Encoding": "identity"},
        timeout=settings.maps.timeout,
        follow_redirects=True,
        transport=transport,
    ) as client:
        downloader = Downloader(client, settings.maps, reporter)
        try:
            offers = _offers(wanted, folder, downloader)
        except Failed as cause:
            if missing := [one.region.extracts[0] for one in wanted if one.kept is None]:
                raise _by_hand(missing, cause, folder) from None
            reporter.warn(f"the maps were not refreshed ({cause}), so the kept ones are used")
            return
        if not offers:
            return
        _agree(offers, folder, settings.maps.ask_above_mb, reporter, yes=yes)
        for extract, offer in offers.items():
            target = folder / extract.file_name
            before = _stamp(target)
            try:
                with FileLock(folder / f".{target.name}.lock"):
                    if _stamp(target) == before:  # else another run fetched it meanwhile
                        downloader.download(offer, target)
            except Failed as cause:
                if before is None:
                    left = [one for one in offers if not (folder / one.file_name).exists()]
                    raise _by_hand(left, cause, folder) from None
                reporter.warn(f"{target.name} was not refreshed ({cause}), so the kept one is used")


def _stamp(path: Path) -> tuple[int, int] | None:
    return (path.stat().st_ino, path.stat().st_mtime_ns) if path.exists() else None


def _offers(wanted: Sequence[Wanted], folder: Path, downloader: Downloader) -> dict[Extract, Offer]:
    offers: dict[Extract, Offer] = {}
    for one in wanted:
        for extract in one.region.extracts:
            if extract.server and (offer := offers.get(extract) or downloader.offer(extract.url)):
                target = folder / extract.file_name
                if not (target.exists() and downloader.checksum(offer) == md5_of(target)):
                    offers[extract] = offer
                break
        else:
            raise Failed(f"the server has no map of {one.region.name}")
    return offers


def _size(size: int | None) -> str:
    if size is None:
        return "size unknown"
    return f"{size / MEGABYTE / 1000:.1f} GB" if size >= 1000 * MEGABYTE else f"{max(size / MEGABYTE, 1):.0f} MB"


def _agree(offers: dict[Extract, Offer], folder: Path, ask_above_mb: float, reporter: Reporter, *, yes: bool) -> None:
    total = sum(offer.size or 0 for offer in offers.values())
    unsized = any(offer.size is None for offer in offers.values())
    amount = _size(total) if not unsized else f"over {_size(total)}" if total else "an unknown amount"
    files = ", ".join(f"{extract.file_name} ({_size(offer.size)})" for extract, offer in offers.items())
    hosts = " and ".join(dict.fromkeys(offer.url.host for offer in offers.values()))
    reporter.say(f"Maps to download from {hosts} into {folder}, {amount} in all: {files}")
    begun = sum(part.stat().st_size for extract in offers for part in folder.glob(f"{extract.file_name}.*.part"))
    if total - begun > (free := shutil.disk_usage(folder).free):
        raise BadInput(f"the maps need {amount} and {folder} has {_size(free)} free; make room or set ETAZH_HOME")
    if (unsized or total > ask_above_mb * MEGABYTE) and not yes and not reporter.confirm(f"Download {amount}?"):
        raise BadInput(f"the maps come to {amount}; pass --yes to download them, or --osm FILE to use your own")


def _by_hand(extracts: Sequence[Extract], cause: Failed, folder: Path) -> EtazhError:
    urls = " ".join(str(httpx.URL(extract.url).copy_with(userinfo=b"")) for extract in extracts)
    flags = " ".join(f"--osm {extract.file_name}" for extract in extracts)
    return EtazhError(
        f"cannot download the maps ({cause}). Run again to carry on, or fetch {urls} yourself, "
        f"then save into {folder} or pass {flags}"
    )
