"""One file from a server that may stall, cut off or corrupt it."""

import hashlib
import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from pathlib import Path
from typing import TypeVar

import httpx
import tenacity

from etazh.reporting import Reporter
from etazh.settings.maps import MapSettings

T = TypeVar("T")
ABSENT = (404, 410)
LONGEST_PAUSE = 60
WHOLE_DOWNLOADS = 2


class Failed(Exception):
    """Trying again at once would not help."""


class Interrupted(Failed):
    """Trying again may help."""


@dataclass(frozen=True)
class Offer:
    """A file as the server has it now."""

    url: httpx.URL  # after redirects, so that every piece comes from the same day's file
    size: int | None
    etag: str | None
    modified: str | None
    checksum_urls: tuple[str, ...]

    @property
    def version(self) -> str:
        identity = (self.url.path, self.size, self.etag, self.modified)
        return hashlib.sha256(repr(identity).encode()).hexdigest()[:12]


def md5_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False)).hexdigest()


class Downloader:
    def __init__(self, client: httpx.Client, settings: MapSettings, reporter: Reporter) -> None:
        self._client, self._settings, self._reporter = client, settings, reporter

    def offer(self, url: str) -> Offer | None:
        """What `url` leads to, or None if the server has no such file."""

        def ask() -> Offer | None:
            with self._client.stream("GET", url, headers={"Range": "bytes=0-0"}) as reply:
                if reply.status_code in ABSENT:
                    return None
                _check_status(reply)
            headers = reply.headers
            size = headers.get("Content-Range" if reply.status_code == 206 else "Content-Length", "").split("/")[-1]
            # Geofabrik names a checksum after the dated file, OSM France after the region alone.
            beside = (str(reply.url.copy_with(query=None)), url, url.replace("-latest.osm", ".osm"))
            return Offer(
                reply.url,
                int(size) if size.isdecimal() else None,
                headers.get("ETag"),
                headers.get("Last-Modified"),
                tuple(dict.fromkeys(f"{place}.md5" for place in beside)),
            )

        return self._persist(ask, attempts=min(2, self._settings.attempts))

    def checksum(self, offer: Offer) -> str | None:
        def ask(url: str) -> str | None:
            with self._client.stream("GET", url) as reply:
                if reply.status_code in (*ABSENT, 403):
                    return None
                _check_status(reply)
                found = re.search(rb"\b[0-9a-f]{32}\b", next(reply.iter_bytes(1024), b"").lower())
            return found[0].decode() if found else None

        return self._persist(lambda: next(filter(None, map(ask, offer.checksum_urls)), None))

    def download(self, offer: Offer, target: Path) -> None:
        """Replace `target` with the checked file. What an earlier attempt left is carried on."""
        partial = target.with_name(f"{target.name}.{offer.version}.part")
        for stale in set(target.parent.glob(f"{target.name}.*.part")) - {partial}:
            stale.unlink()
        for _ in range(WHOLE_DOWNLOADS):
            expected = self.checksum(offer)
            self._complete(offer, partial, f"Downloading {target.name}")
            # The file may have been rebuilt since its checksum was read.
            if expected is None or (actual := md5_of(partial)) == expected or actual == self.checksum(offer):
                break
            partial.unlink()
            self._reporter.warn(f"{target.name} does not match its checksum and was discarded")
        else:
            raise Failed("it does not match its checksum")
        with partial.open("rb+") as file:
            is_extract = b"OSMHeader" in file.read(32)
            os.fsync(file.fileno())
        if not is_extract:
            partial.unlink()
            raise Failed("the server sent something other than a map")
        if expected is None:
            self._reporter.warn(f"the server has no checksum for {target.name}, so only its size was checked")
        _date(partial, offer.modified)
        partial.replace(target)

    def _complete(self, offer: Offer, partial: Path, title: str) -> None:
        partial.touch()
        with self._reporter.task(title, offer.size) as advance:
            furthest = 0

            def reached(size: int) -> None:
                nonlocal furthest
                advance(max(0, size - furthest))
                furthest = max(furthest, size)

            def carry_on() -> bool:
                """Whether the file is whole. An attempt that gets further than any before is no failure."""
                before = furthest
                try:
                    self._append(offer, partial, reached)
                except (httpx.TransportError, Interrupted):
                    if furthest == before:
                        raise
                    return False
                return True

            reached(partial.stat().st_size)
            while not self._persist(carry_on):
                pass

    def _append(self, offer: Offer, partial: Path, reached: Callable[[int], None]) -> None:
        have = partial.stat().st_size
        if have and have == offer.size:
            return
        headers = {"Range": f"bytes={have}-"} if have else {}
        if have and (validator := offer.etag if offer.etag and offer.etag[:2] != "W/" else offer.modified):
            headers["If-Range"] = validator
        with self._client.stream("GET", offer.url, headers=headers) as reply:
            resumed = reply.status_code == 206
            if reply.status_code == 416 or (resumed and f" {have}-" not in reply.headers.get("Content-Range", "")):
                partial.write_bytes(b"")
                raise Interrupted("the server sent the wrong part of the file")
            _check_status(reply)
            # A fresh start may be a newer file than the one on offer.
            size = offer.size if resumed else int(reply.headers.get("Content-Length", 0)) or offer.size
            with partial.open("ab" if resumed else "wb") as file:
                for chunk in reply.iter_bytes():
                    file.write(chunk)
                    reached(file.tell())
                    if size and file.tell() > size:
                        file.truncate(0)
                        raise Failed("the server sent more than the file's stated size")
                if size and file.tell() < size:
                    raise Interrupted("the connection was cut")

    def _persist(self, action: Callable[[], T], attempts: int | None = None) -> T:
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type((httpx.TransportError, Interrupted)),
            stop=tenacity.stop_after_attempt(attempts or self._settings.attempts),
            wait=tenacity.wait_exponential(multiplier=self._settings.pause, max=LONGEST_PAUSE),
            reraise=True,
        )
        try:
            return retrying(action)
        except httpx.TimeoutException:
            raise Failed(f"the server was silent for {self._settings.timeout:g} s") from None
        except httpx.ConnectError as error:
            raise Failed(f"no connection: {error}") from None
        except httpx.HTTPError as error:
            raise Failed(str(error) or "the connection was cut") from None


def _check_status(reply: httpx.Response) -> None:
    if reply.status_code not in (200, 206):
        passing = reply.is_server_error or reply.status_code in (408, 429)
        raise (Interrupted if passing else Failed)(f"the server answered {reply.status_code} {reply.reason_phrase}")


def _date(path: Path, modified: str | None) -> None:
    """Give the file the time at which the server built it, which is the map's age."""
    try:
        built = parsedate_to_datetime(modified or "").timestamp()
    except ValueError:
        return
    os.utime(path, (built, built))
