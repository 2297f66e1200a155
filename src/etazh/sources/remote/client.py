"""One request to one source, over HTTP."""

import math
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote_plus
from urllib.request import getproxies, proxy_bypass

import httpx

from etazh.settings import Settings
from etazh.settings.remote import TwoGisSettings
from etazh.sources.remote.faults import Fault, TryLater
from etazh.sources.remote.protocol import Request, Source
from etazh.sources.remote.records import Answer, Question
from etazh.sources.remote.replies import Reply, read_retry_after

CONNECT_RETRIES = 2
LARGEST_REPLY = 64 * 2**20
LONGEST_MESSAGE = 300


@dataclass(frozen=True)
class Exchange:
    answers: Sequence[Answer | Question]
    seconds: float
    size: int


def source_named(name: str, settings: Settings) -> Source:
    if name == "2gis":
        from etazh.sources.remote.twogis import TwoGis

        return TwoGis()
    if name == "nominatim":
        from etazh.sources.remote.nominatim import Nominatim

        return Nominatim()
    from etazh.sources.remote.overpass import Overpass

    return Overpass()


class _SecretParameters(httpx.BaseTransport):
    """Adds the key to a request's URL on its way out, since httpx logs the URL that it was given."""

    def __init__(self, transport: httpx.BaseTransport, parameters: httpx.QueryParams) -> None:
        self._transport, self._parameters = transport, parameters

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        url = request.url.copy_with(params=self._parameters.merge(request.url.params) or None)
        parts: dict[str, Any] = {"headers": request.headers, "stream": request.stream, "extensions": request.extensions}
        return self._transport.handle_request(httpx.Request(request.method, url, **parts))

    def close(self) -> None:
        self._transport.close()


class Client:
    """Safe to share between threads. It obeys no limit: ask through `remote.line.Line`."""

    def __init__(self, name: str, settings: Settings, transport: httpx.BaseTransport | None = None) -> None:
        self.source = source_named(name, settings)
        self._setup = setup = settings.sources.enabled[name]
        url = httpx.URL(setup.url)
        self._url = url.copy_with(userinfo=b"", query=None)
        key = setup.key.get_secret_value() if isinstance(setup, TwoGisSettings) else ""
        private = url.params.merge({"key": key} if key else None)
        secrets = filter(None, (url.password, *private.values()))
        self._secrets = [form for secret in secrets for form in (secret, quote_plus(secret))]
        # Batches bound the connections, so the pool need not.
        pool = httpx.Limits(max_connections=None, max_keepalive_connections=None)
        # httpx ignores HTTPS_PROXY once it is given a transport.
        proxied = self._url.scheme == "https" and not proxy_bypass(setup.host)
        proxy = getproxies().get("https") if proxied else None
        self._traced = transport is None
        self._http = httpx.Client(
            headers={"User-Agent": settings.user_agent, "Accept": "application/json"},
            auth=(url.username, url.password) if url.userinfo else None,
            transport=_SecretParameters(
                transport or httpx.HTTPTransport(retries=CONNECT_RETRIES, limits=pool, proxy=proxy), private
            ),
        )

    def ask(
        self, questions: Sequence[Question], within: float = math.inf, go: Callable[[], None] = lambda: None
    ) -> Exchange:
        """Send one request, and give it up after `within` seconds. A `Fault`'s message holds no secret.

        `go` is called once the connection is open, and the request leaves when it returns.
        """
        try:
            reply, seconds = self._fetch(self.source.request(questions), min(self._setup.timeout, within), go)
            return Exchange(self.source.read(questions, reply), seconds, len(reply.body))
        except Fault as fault:
            message = fault.message
            for secret in self._secrets:
                message = message.replace(secret, "***")
            fault.message = " ".join("".join(c if c.isprintable() else " " for c in message[:LONGEST_MESSAGE]).split())
            fault.args = (fault.message,)
            raise fault from None

    def _fetch(self, request: Request, seconds: float, go: Callable[[], None]) -> tuple[Reply, float]:
        sent_at = time.monotonic()

        def trace(event: str, details: dict[str, Any]) -> None:
            nonlocal sent_at
            if event.endswith("send_request_headers.started") and details["request"].method != b"CONNECT":
                go()
                sent_at = time.monotonic()

        timeout = httpx.Timeout(seconds, connect=min(self._setup.connect_timeout, seconds))
        method = "GET" if request.form is None else "POST"
        url, extensions = self._locate(request), {"trace": trace}
        built = self._http.build_request(method, url, data=request.form, timeout=timeout, extensions=extensions)
        if not self._traced:
            go()
        try:
            with closing(self._http.send(built, stream=True)) as response:
                body = bytearray()
                for piece in response.iter_bytes():
                    body += piece
                    # httpx times each read alone, so a trickle would never end.
                    if time.monotonic() > sent_at + seconds:
                        raise httpx.ReadTimeout("too slow")
                    if len(body) > LARGEST_REPLY:
                        raise TryLater("unreadable", f"the reply is over {LARGEST_REPLY // 2**20} MB")
        except httpx.TimeoutException:
            raise TryLater("timeout", f"{self._setup.host} did not answer in time") from None
        except httpx.RequestError as error:
            raise TryLater("network", f"{self._setup.host}: {error or type(error).__name__}") from None
        wait = read_retry_after(response.headers.get("Retry-After"))
        return Reply(response.status_code, bytes(body), wait), time.monotonic() - sent_at

    def _locate(self, request: Request) -> httpx.URL:
        """The setting may name the server, the endpoint, or any path between them."""
        base = self._url.path.rstrip("/").removesuffix(".php")
        steps = request.path.split("/")
        overlap = max(count for count in range(1, len(steps) + 1) if base.endswith("/".join(steps[:count])))
        path = "/".join([base, *steps[overlap:]])
        if not base and request.usual_prefix:
            path = request.usual_prefix + path
        return self._url.copy_with(path=path).copy_merge_params(request.parameters)

    def close(self) -> None:
        self._http.close()
