"""What must be downloaded, and the next server to try when one fails."""

import hashlib
import math
import ssl
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import httpx
import truststore
from filelock import FileLock

from etazh.atomic import touch_if_possible
from etazh.downloads.consent import Consent
from etazh.downloads.downloader import Downloader, Offer, RetryPolicy
from etazh.downloads.wanted import DownloadFailed, RemoteFile, WantedFile, stamp_of
from etazh.errors import EtazhError
from etazh.messages import Message
from etazh.reporting import Reporter
from etazh.settings import Settings

OPTIONAL_TIMEOUT = 10  # seconds
BACKOFF = 24 * 3600  # seconds for which later runs leave out a server of optional files that has held one up


@dataclass
class FileRequest:
    wanted: WantedFile
    kept: Path | None
    tried: int = 0
    failures: list[Message] = field(default_factory=list)
    fetched: Path | None = None

    def next_file(self) -> RemoteFile | None:
        """A region's own map that cannot be renewed is still better than its district's, so the kept one is last."""
        files = self.wanted.remote_files
        if self.fetched or self.tried == len(files) or (self.tried and files[self.tried - 1].path == self.kept):
            return None
        self.tried += 1
        return files[self.tried - 1]

    def accept(self, file: RemoteFile) -> None:
        try:
            self.wanted.check_once(file.path)
            self.fetched = file.path
        except DownloadFailed as error:
            self.fail(file, error.message)

    def fail(self, file: RemoteFile, cause: Message) -> None:
        self.failures.append(Message("common.about", subject=httpx.URL(file.url).host, message=cause))

    @property
    def is_essential(self) -> bool:
        return not (self.fetched or self.kept or self.wanted.optional)

    @property
    def link(self) -> str:
        return str(httpx.URL(self.wanted.link).copy_with(userinfo=b""))


@dataclass(frozen=True)
class Transfer:
    """One file, which may serve several regions."""

    file: RemoteFile
    offer: Offer
    optional: bool
    requests: list[FileRequest] = field(default_factory=list)

    def check(self, path: Path) -> None:
        """The file is worth keeping if it serves any of them."""
        *others, last = self.requests
        for request in others:
            with suppress(DownloadFailed):
                return request.wanted.check(path)
        return last.wanted.check(path)


class Servers:
    """Keeps the time that each server takes. One whose failures have taken a whole timeout is asked no more."""

    def __init__(self, folder: Path, *, refresh: bool) -> None:
        self._folder, self._refresh = folder, refresh
        self.seconds_used: dict[str, float] = defaultdict(float)
        self._seconds_wasted: dict[str, float] = defaultdict(float)
        self._given_up: dict[str, Message] = {}

    @contextmanager
    def asking(self, server: str, timeout: float, *, optional: bool) -> Iterator[None]:
        marker = self._folder / f".{hashlib.sha256(server.encode()).hexdigest()[:12]}.failed"
        if server in self._given_up:
            raise DownloadFailed(self._given_up[server])
        if optional and not self._refresh and marker.exists() and time.time() - marker.stat().st_mtime < BACKOFF:
            raise DownloadFailed("downloads.failed_lately")
        began = time.monotonic()
        try:
            yield
        except DownloadFailed as error:
            self._seconds_wasted[server] += time.monotonic() - began
            if self._seconds_wasted[server] >= timeout:
                self._given_up[server] = error.message
                if optional:
                    touch_if_possible(marker)
            raise
        finally:
            self.seconds_used[server] += time.monotonic() - began


def download(
    due: dict[WantedFile, Path | None],
    settings: Settings,
    reporter: Reporter,
    *,
    yes: bool,
    refresh: bool,
    transport: httpx.BaseTransport | None,
) -> dict[WantedFile, Path]:
    """Fetch or renew each of `due`, which comes with its kept copy. Only a map with no copy can fail the run."""
    requests = [FileRequest(wanted, kept) for wanted, kept in due.items()]
    consent = Consent(settings, reporter, yes=yes)
    with httpx.Client(
        headers={"User-Agent": settings.user_agent, "Accept-Encoding": "identity"},
        verify=truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
        follow_redirects=True,
        transport=transport,
    ) as client:
        plan = DownloadPlan(requests, client, settings, reporter, refresh=refresh)
        # Each round takes the next server for whatever the last round failed to get.
        while transfers := plan.next_round():
            essential = {one.file.path: one.offer for one in transfers if not one.optional}
            optional = {one.file.path: one.offer for one in transfers if one.optional}
            refusal = consent.ask(essential, optional)
            for transfer in transfers:
                plan.carry_out(transfer, refusal if transfer.optional else None)
    for request in (request for request in requests if not request.fetched):
        if request.kept:
            reporter.warn(Message("downloads.not_refreshed", file=request.kept.name, causes=request.failures))
        else:
            with suppress(OSError):
                request.wanted.folder.mkdir(parents=True, exist_ok=True)
            by_hand = {"title": request.wanted.title, "link": request.link, "folder": request.wanted.folder}
            reporter.warn(Message("downloads.not_fetched", causes=request.failures, **by_hand))
    return {request.wanted: request.fetched for request in requests if request.fetched}


class DownloadPlan:
    def __init__(
        self,
        requests: Sequence[FileRequest],
        client: httpx.Client,
        settings: Settings,
        reporter: Reporter,
        *,
        refresh: bool,
    ) -> None:
        self._requests, self._time_limit = requests, settings.open_data.time_limit
        self._servers = Servers(settings.home / "open_data", refresh=refresh)
        maps = settings.maps
        self._for_maps = Downloader(client, RetryPolicy(maps.timeout, maps.attempts, maps.pause), reporter)
        self._for_optional = Downloader(client, RetryPolicy(min(maps.timeout, OPTIONAL_TIMEOUT), 1, 0), reporter)

    def next_round(self) -> list[Transfer]:
        transfers: dict[RemoteFile, Transfer] = {}
        for request in self._requests:
            while file := request.next_file():
                try:
                    transfer = transfers.get(file) or self._ask_for(file, optional=request.wanted.optional)
                except DownloadFailed as error:
                    request.fail(file, error.message)
                    continue
                if transfer:
                    transfers.setdefault(file, transfer).requests.append(request)
                    break
                request.accept(file)
            if file is None and request.is_essential:
                raise self._no_map(request)
        return list(transfers.values())

    def _ask_for(self, file: RemoteFile, *, optional: bool) -> Transfer | None:
        """None if the file that is kept is the server's."""
        downloader = self._for_optional if optional else self._for_maps
        with self._servers.asking(file.server, downloader.policy.timeout, optional=optional):
            offer = downloader.offer(file.url)
            return None if downloader.is_current(offer, file.path) else Transfer(file, offer, optional)

    def carry_out(self, transfer: Transfer, refusal: Message | None) -> None:
        file, failure = transfer.file, refusal
        try:
            if not transfer.optional:
                _save(transfer, self._for_maps, math.inf)
            elif not refusal:
                with self._servers.asking(file.server, self._for_optional.policy.timeout, optional=True):
                    _save(transfer, self._for_optional, self._time_limit - self._servers.seconds_used[file.server])
        except DownloadFailed as error:
            failure = error.message
        except OSError as error:
            failure = Message("downloads.cannot_save", folder=file.path.parent, cause=error.strerror or str(error))
            if any(request.is_essential for request in transfer.requests):
                raise EtazhError(failure) from None
        for request in transfer.requests:
            if failure:
                request.fail(file, failure)
            else:
                request.accept(file)

    def _no_map(self, failed: FileRequest) -> EtazhError:
        links = [request.link for request in self._requests if request.is_essential]
        return EtazhError(
            "downloads.no_map",
            title=failed.wanted.title,
            causes=failed.failures,
            links=links,
            folder=failed.wanted.folder,
            flags=[f"--osm {link.rpartition('/')[2]}" for link in links],
        )


def _save(transfer: Transfer, downloader: Downloader, within: float) -> None:
    path = transfer.file.path
    before = stamp_of(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_name(f".{path.name}.lock")):
        if stamp_of(path) == before:  # else another run has fetched it meanwhile
            downloader.download(transfer.offer, path, transfer.check, within)
