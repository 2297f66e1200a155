"""One file from a server that may stall, cut off or corrupt it."""

import hashlib
import math
import os
import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from pathlib import Path
from typing import TypeVar

import httpx
import tenacity

from etazh.downloads.wanted import DownloadFailed, stamp_of
from etazh.messages import Message
from etazh.reporting import Reporter

T = TypeVar("T")
LONGEST_PAUSE = 60
WHOLE_DOWNLOADS = 2


class Interrupted(DownloadFailed):
    """Trying again may help."""


@dataclass(frozen=True)
class RetryPolicy:
    timeout: float  # seconds of silence that count as a stall
    attempts: int  # in a row that bring nothing new
    pause: float  # seconds before the second attempt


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


class Downloader:
    def __init__(self, client: httpx.Client, policy: RetryPolicy, reporter: Reporter) -> None:
        self._client, self.policy, self._reporter = client, policy, reporter

    def offer(self, url: str) -> Offer:
        def ask() -> Offer:
            with self._client.stream("GET", url, headers={"Range": "bytes=0-0"}, timeout=self.policy.timeout) as reply:
                _check_status(reply)
            headers = reply.headers
            size = headers.get("Content-Range" if reply.status_code == 206 else "Content-Length", "").split("/")[-1]
            # Only maps have checksums. Geofabrik names one after the dated file, OSM France after the region alone.
            beside = (str(reply.url.copy_with(query=None)), url, url.replace("-latest.osm", ".osm"))
            return Offer(
                reply.url,
                int(size) if size.isdecimal() else None,
                headers.get("ETag"),
                headers.get("Last-Modified"),
                tuple(dict.fromkeys(f"{place}.md5" for place in beside if place.endswith(".pbf"))),
            )

        return self._retry(ask, attempts=min(2, self.policy.attempts))

    def is_current(self, offer: Offer, target: Path) -> bool:
        """Whether `target` is the file on offer: by the server's own marks of its version, or else by checksum."""
        record = _version_file(target)
        if record.exists() and record.read_text(encoding="utf-8") == f"{offer.version} {stamp_of(target)}":
            return True
        return target.exists() and (expected := self._checksum(offer)) is not None and expected == _md5_of(target)

    def download(self, offer: Offer, target: Path, check: Callable[[Path], None], within: float = math.inf) -> None:
        """Replace `target` with the file once it passes `check`. What an earlier attempt left is carried on."""
        partial = target.with_name(f"{target.name}.{offer.version}.part")
        is_versioned = bool(offer.etag or offer.modified)
        for earlier in partials_of(target):
            if earlier != partial or not (is_versioned or offer.checksum_urls):
                earlier.unlink()
        for _ in range(WHOLE_DOWNLOADS):
            expected = self._checksum(offer)
            self._complete(offer, partial, Message("downloads.downloading", file=target.name), within)
            # The file may have been rebuilt since its checksum was read.
            if expected is None or (actual := _md5_of(partial)) == expected or actual == self._checksum(offer):
                break
            partial.unlink()
            self._reporter.warn(Message("downloads.discarded", file=target.name))
        else:
            raise DownloadFailed("downloads.wrong_checksum")
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        _set_date(partial, offer.modified)
        try:
            check(partial)
        except DownloadFailed:
            partial.unlink()
            raise
        partial.replace(target)
        if is_versioned:
            _version_file(target).write_text(f"{offer.version} {stamp_of(target)}", encoding="utf-8")

    def _checksum(self, offer: Offer) -> str | None:
        def ask(url: str) -> str | None:
            with self._client.stream("GET", url, timeout=self.policy.timeout) as reply:
                if reply.status_code in (403, 404, 410):
                    return None
                _check_status(reply)
                found = re.search(rb"\b[0-9a-f]{32}\b", next(reply.iter_bytes(1024), b"").lower())
            return found[0].decode() if found else None

        return self._retry(lambda: next(filter(None, map(ask, offer.checksum_urls)), None))

    def _complete(self, offer: Offer, partial: Path, title: Message, within: float) -> None:
        partial.touch()
        began, begun_at = time.monotonic(), partial.stat().st_size
        with self._reporter.task(title, offer.size) as advance:
            advance(furthest := begun_at)

            def reached(size: int) -> None:
                nonlocal furthest
                advance(max(0, size - furthest))
                furthest = max(furthest, size)
                expected = seconds = time.monotonic() - began
                if offer.size and furthest > begun_at and seconds > self.policy.timeout:  # the speed is known by now
                    expected = seconds * (offer.size - begun_at) / (furthest - begun_at)
                if expected > within and size != offer.size:
                    raise DownloadFailed("downloads.too_slow")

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

            while not self._retry(carry_on):
                pass

    def _append(self, offer: Offer, partial: Path, reached: Callable[[int], None]) -> None:
        have = partial.stat().st_size
        if have and have == offer.size:
            return
        headers = {"Range": f"bytes={have}-"} if have else {}
        if have and (validator := offer.etag if offer.etag and offer.etag[:2] != "W/" else offer.modified):
            headers["If-Range"] = validator
        with self._client.stream("GET", offer.url, headers=headers, timeout=self.policy.timeout) as reply:
            resumed = reply.status_code == 206
            if reply.status_code == 416 or (resumed and f" {have}-" not in reply.headers.get("Content-Range", "")):
                partial.write_bytes(b"")
                raise Interrupted("downloads.wrong_part")
            _check_status(reply)
            # A fresh start may be a newer file than the one on offer.
            size = offer.size if resumed else int(reply.headers.get("Content-Length", 0)) or offer.size
            with partial.open("ab" if resumed else "wb") as file:
                for chunk in reply.iter_bytes():
                    file.write(chunk)
                    if size and file.tell() > size:
                        file.truncate(0)
                        raise DownloadFailed("downloads.too_long")
                    reached(file.tell())
                if size and file.tell() < size:
                    raise Interrupted("downloads.cut")

    def _retry(self, action: Callable[[], T], attempts: int | None = None) -> T:
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type((httpx.TransportError, Interrupted)),
            stop=tenacity.stop_after_attempt(attempts or self.policy.attempts),
            wait=tenacity.wait_exponential(multiplier=self.policy.pause, max=LONGEST_PAUSE),
            reraise=True,
        )
        try:
            return retrying(action)
        except httpx.TimeoutException:
            raise DownloadFailed("downloads.silent", seconds=float(self.policy.timeout)) from None
        except httpx.ConnectError as error:
            raise DownloadFailed("downloads.no_connection", cause=str(error)) from None
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise DownloadFailed("downloads.broken_reply", cause=str(error) or type(error).__name__) from None


def partials_of(target: Path) -> list[Path]:
    return list(target.parent.glob(f"{target.name}.*.part"))


def _version_file(target: Path) -> Path:
    return target.with_name(f".{target.name}.version")


def _md5_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False)).hexdigest()


def _check_status(reply: httpx.Response) -> None:
    if reply.status_code not in (200, 206):
        answer = Message("downloads.refused", status=f"{reply.status_code} {reply.reason_phrase}".strip())
        raise (
            Interrupted(answer) if reply.is_server_error or reply.status_code in (408, 429) else DownloadFailed(answer)
        )


def _set_date(path: Path, modified: str | None) -> None:
    """Give the file the time at which the server built it, which is its data's age."""
    try:
        built = parsedate_to_datetime(modified or "").timestamp()
    except ValueError:
        return
    os.utime(path, (built, built))
