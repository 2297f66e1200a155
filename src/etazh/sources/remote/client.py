"""One request to one source, over HTTP."""

import math
import ssl
import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote_plus
from urllib.request import getproxies, proxy_bypass

import httpx
import truststore

from etazh.messages import Message
from etazh.model.fields import Answer
from etazh.settings import Settings
from etazh.sources.remote.faults import Fault, FaultKind, NotSent, TryLater
from etazh.sources.remote.protocol import Question, Request, remote_source
from etazh.sources.remote.replies import Reply, read_retry_after

CONNECT_RETRIES = 2
LARGEST_REPLY_MB = 64
LONGEST_QUOTE = 300  # characters of a server's own text in a message


@dataclass(frozen=True)
class PreparedRequest:
    questions: Sequence[Question]
    request: httpx.Request


@dataclass(frozen=True)
class Exchange:
    answers: Sequence[Answer | Question]
    seconds: float
    size: int


class _SecretParameters(httpx.BaseTransport):
    """Adds the key to a request's URL on its way out, since httpx logs the URL that it was given."""

    def __init__(self, transport: httpx.BaseTransport, parameters: httpx.QueryParams) -> None:
        self._transport, self._parameters = transport, parameters

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        if self._parameters:
            url = request.url.copy_with(params=self._parameters.merge(request.url.params))
            request = httpx.Request(
                request.method, url, headers=request.headers, stream=request.stream, extensions=request.extensions
            )
        return self._transport.handle_request(request)

    def close(self) -> None:
        self._transport.close()


def _network_transport(url: httpx.URL) -> httpx.HTTPTransport:
    # httpx ignores HTTPS_PROXY once it is given a transport.
    proxied = url.scheme == "https" and not proxy_bypass(url.host)
    return httpx.HTTPTransport(
        verify=truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
        proxy=getproxies().get("https") if proxied else None,
        retries=CONNECT_RETRIES,
        limits=httpx.Limits(max_connections=None, max_keepalive_connections=None),  # batches bound the connections
    )


class Client:
    """Safe to share between threads. It obeys no limit: the dispatcher sees to those."""

    def __init__(self, name: str, settings: Settings, transport: httpx.BaseTransport | None = None) -> None:
        self.source = remote_source(name)
        self._setup = setup = settings.sources.enabled[name]
        url = httpx.URL(setup.url)
        self._url = url.copy_with(userinfo=b"", query=None)
        private = url.params.merge({self.source.key_parameter: setup.key.get_secret_value()} if setup.key else None)
        secrets = filter(None, (url.password, *private.values()))
        self._secrets = [form for secret in secrets for form in (secret, quote_plus(secret))]
        self._http = httpx.Client(
            headers={"User-Agent": settings.user_agent, "Accept": "application/json"},
            auth=(url.username, url.password) if url.userinfo else None,
            transport=_SecretParameters(transport or _network_transport(url), private),
        )

    def ask(self, questions: Sequence[Question], within: float = math.inf) -> Exchange:
        return self.send(self.prepare(questions), within)

    def prepare(self, questions: Sequence[Question]) -> PreparedRequest:
        """Build a request ahead of its time, so that it can leave on the dot."""
        request = self.source.request(questions)
        method = "GET" if request.form is None else "POST"
        return PreparedRequest(questions, self._http.build_request(method, self._url_of(request), data=request.form))

    def send(self, prepared: PreparedRequest, within: float = math.inf) -> Exchange:
        """Give the request up after `within` seconds at most. A `Fault`'s message holds no secret."""
        sent_at = time.monotonic()
        try:
            reply = self._fetch(prepared.request, min(self._setup.timeout, within))
            seconds = time.monotonic() - sent_at
            return Exchange(self.source.read(prepared.questions, reply), seconds, len(reply.body))
        except Fault as fault:
            fault.message = self._redact(fault.message)
            raise fault from None

    def _fetch(self, request: httpx.Request, seconds: float) -> Reply:
        ends, host = time.monotonic() + seconds, self._setup.host
        timeout = httpx.Timeout(seconds, connect=min(self._setup.connect_timeout, seconds))
        request.extensions["timeout"] = timeout.as_dict()
        try:
            with closing(self._http.send(request, stream=True)) as response:
                body = bytearray()
                for piece in response.iter_bytes():
                    body += piece
                    if time.monotonic() > ends:  # httpx times each read alone, so a trickle would never end
                        raise TryLater(FaultKind.TIMEOUT, Message("remote.timeout", host=host))
                    if len(body) > LARGEST_REPLY_MB * 2**20:
                        raise TryLater(FaultKind.UNREADABLE, Message("remote.too_large", megabytes=LARGEST_REPLY_MB))
        except httpx.RequestError as error:
            fault = NotSent if isinstance(error, httpx.ConnectError | httpx.ConnectTimeout) else TryLater
            if isinstance(error, httpx.TimeoutException):
                raise fault(FaultKind.TIMEOUT, Message("remote.timeout", host=host)) from None
            reason = str(error) or type(error).__name__
            raise fault(FaultKind.NETWORK, Message("common.about", subject=host, message=reason)) from None
        return Reply(response.status_code, bytes(body), read_retry_after(response.headers.get("Retry-After")))

    def _url_of(self, request: Request) -> httpx.URL:
        """The setting may name the server, the endpoint, or any path between them."""
        base = self._url.path.rstrip("/").removesuffix(".php")
        steps = request.path.split("/")
        overlap = max(count for count in range(1, len(steps) + 1) if base.endswith("/".join(steps[:count])))
        path = "/".join([base, *steps[overlap:]])
        if not base and request.usual_prefix:
            path = request.usual_prefix + path
        return self._url.copy_with(path=path).copy_merge_params(request.parameters)

    def _redact(self, value: Any) -> Any:
        """A message that quotes the server, made short, printable and free of the secrets that it was sent."""
        if isinstance(value, Message):
            return Message(value.code, **{name: self._redact(part) for name, part in value.arguments.items()})
        if not isinstance(value, str):
            return value
        for secret in self._secrets:
            value = value.replace(secret, "***")
        return " ".join("".join(sign if sign.isprintable() else " " for sign in value[:LONGEST_QUOTE]).split())

    def close(self) -> None:
        self._http.close()
