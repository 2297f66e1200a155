"""The open registers: each region's export from ФРТ, and the nationwide table of ГИС ЖКХ."""

from functools import partial
from pathlib import Path, PurePosixPath

from pydantic import HttpUrl

from etazh.address.column import parse_column
from etazh.address.regions import NAMES, includes
from etazh.downloads.regions import Region, all_regions
from etazh.downloads.wanted import DownloadFailed, RemoteFile, WantedFile
from etazh.errors import BadInput
from etazh.messages import Message
from etazh.reporting import Reporter
from etazh.settings import Settings
from etazh.settings.maps import FRT_URL, GISGKH_URL

SAMPLE = 500  # addresses by which a register's region is told
UNFINISHED = (".part", ".crdownload")  # downloads under way, etazh's own or a browser's


def wanted_export(region: Region, settings: Settings) -> WantedFile:
    server = settings.maps.server(settings.open_data.frt_url, FRT_URL)
    url = f"{str(server or FRT_URL).rstrip('/')}/{region.frt_export}"
    path = settings.home / "open_data" / region.code / f"reestrmkd-{region.code}.zip"
    return _wanted_register(Message("downloads.register_of", region=region.name), server, url, path, region)


def wanted_national_table(settings: Settings) -> WantedFile:
    server = settings.maps.server(settings.open_data.gisgkh_url, GISGKH_URL)
    url = server or GISGKH_URL
    path = settings.home / "open_data/gisgkh" / f"gisgkh{PurePosixPath(url.path or '').suffix}"
    return _wanted_register(Message("downloads.national_table"), server, str(url), path, None)


def kept_registers(settings: Settings, reporter: Reporter) -> list[Path]:
    """Those that are on this machine already, the regions' exports first."""
    regions = [region for region in all_regions().values() if (settings.home / "open_data" / region.code).is_dir()]
    wanted = [*(wanted_export(region, settings) for region in regions), wanted_national_table(settings)]
    return [path for one in wanted if (path := one.kept_copy(reporter))]


def _wanted_register(title: Message, server: HttpUrl | None, url: str, path: Path, region: Region | None) -> WantedFile:
    return WantedFile(
        title,
        (RemoteFile(str(server), url, path),) if server else (),
        copies=partial(_newest_first, path.parent),
        check_content=partial(_check_register, region),
        checked=path.with_name(".checked"),
        link=url,
        folder=path.parent,
        optional=True,
    )


def _newest_first(folder: Path) -> list[Path]:
    """A register has a folder to itself, so a file saved there by hand may keep any name."""
    files = (file for file in folder.glob("[!.~]*") if file.is_file() and file.suffix not in UNFINISHED)
    return sorted(files, key=lambda file: file.stat().st_mtime, reverse=True)


def _check_register(region: Region | None, path: Path) -> None:
    from etazh.tables.registers import read_register

    try:
        addresses = read_register(path).rows["address"]
    except BadInput as error:
        raise DownloadFailed("downloads.not_a_register", cause=error.message) from None
    if region:
        named = parse_column(addresses.gather_every(len(addresses) // SAMPLE + 1)).regions().drop_nulls().mode().sort()
        if len(named) and not any(includes(code, region.code) for code in named):
            raise DownloadFailed("downloads.register_of_elsewhere", region=NAMES[named[0]])
