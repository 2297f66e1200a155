"""Who may use the dashboard, from where, and with how large a request."""

import base64
import hmac
import ipaddress
import re
import time
from collections import Counter
from contextlib import suppress

from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.types import Message as AsgiMessage

from etazh.messages import Message
from etazh.settings.web import WebSettings
from etazh.web.failures import Refusal
from etazh.web.languages import language_of

HEALTH = "/healthz"
PLAIN_BODY_BYTES = 100_000
WRONG_PASSWORDS_A_MINUTE = 20
WRONG_PASSWORDS_A_PEER = 10 * WRONG_PASSWORDS_A_MINUTE  # a minute, from all the clients behind one proxy
_CHALLENGE = {"WWW-Authenticate": 'Basic realm="etazh", charset="UTF-8"'}


def _ip(name: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    with suppress(ValueError):
        return ipaddress.ip_address(name.strip("[]"))
    return None


def is_loopback(name: str) -> bool:
    address = _ip(name)
    return address.is_loopback if address else name.lower() == "localhost"


class AccessControl:
    def __init__(self, app: ASGIApp, web: WebSettings, own_host: str) -> None:
        self._app, self._web = app, web
        self._names = {_name(host) for host in (*web.allowed_hosts, own_host.lower())}
        self._minute, self._wrong = 0, Counter[object]()
        images = " ".join(filter(None, ("'self'", web.tiles_origin)))
        self._headers = {
            "Content-Security-Policy": f"default-src 'none'; script-src 'self'; style-src 'self'; img-src {images}; "
            "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
            "X-Content-Type-Options": "nosniff",
            "Cross-Origin-Resource-Policy": "same-origin",
            "Referrer-Policy": "strict-origin",
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        headers = Headers(scope=scope)
        is_upload = headers.get("content-type", "").startswith("multipart/form-data")
        upload_bytes = self._web.max_upload_mb * 10**6
        limit, received = upload_bytes if is_upload else PLAIN_BODY_BYTES, 0
        too_large = Refusal(413, Message("web.upload_too_large", limit=limit / 10**6))

        async def receive_within_limit() -> AsgiMessage:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > limit:
                raise too_large
            return message

        async def send_with_headers(message: AsgiMessage) -> None:
            if message["type"] == "http.response.start":
                kept = "no-cache" if scope["path"].startswith("/static/") else "no-store"
                MutableHeaders(scope=message).update({**self._headers, "Cache-Control": kept})
            await send(message)

        refusal = None if scope["path"] == HEALTH else self._refusal(scope, headers)
        if not refusal and int(headers.get("content-length", 0)) > limit:
            refusal = too_large
        app = self._app
        if refusal:
            error = language_of(HTTPConnection(scope)).word(refusal.message)
            app = JSONResponse({"error": error}, refusal.status_code, refusal.headers)
        await app(scope, receive_within_limit, send_with_headers)

    def _refusal(self, scope: Scope, headers: Headers) -> Refusal | None:
        host = headers.get("host", "").lower()
        # Another site can point its own name at this machine, but it cannot go by a bare address.
        if not (_name(host) in self._names or is_loopback(_name(host)) or (self._web.password and _ip(_name(host)))):
            return Refusal(400, Message("web.unknown_host"))
        origin = headers.get("origin")
        foreign = origin is not None and origin.lower().partition("://")[2] not in (host, *self._web.allowed_hosts)
        by_link = scope["method"] == "GET" and headers.get("sec-fetch-mode") == "navigate"
        if foreign or (headers.get("sec-fetch-site") in ("cross-site", "same-site") and not by_link):
            return Refusal(403, Message("web.other_site"))
        return self._check_password((scope.get("client") or ("",))[0], headers)

    def _check_password(self, peer: str, headers: Headers) -> Refusal | None:
        if self._web.password is None:
            return None
        if (minute := int(time.monotonic() // 60)) != self._minute:
            self._minute, self._wrong = minute, Counter()
        client = (peer, _client_behind_proxy(headers))
        if self._wrong[client] >= WRONG_PASSWORDS_A_MINUTE or self._wrong[peer] >= WRONG_PASSWORDS_A_PEER:
            return Refusal(429, Message("web.too_many_passwords"), {"Retry-After": "60"})
        if authorization := headers.get("authorization"):
            if hmac.compare_digest(_password(authorization), self._web.password.get_secret_value().encode()):
                return None
            self._wrong.update([client, peer])
        return Refusal(401, Message("web.give_password"), _CHALLENGE)


def _client_behind_proxy(headers: Headers) -> str:
    """What tells apart the clients that share a peer's address: the proxy's word for them, else their browsers.

    A peer can make these up, so it has a limit of its own too.
    """
    for name in ("x-forwarded-for", "x-real-ip", "forwarded"):
        if hops := headers.getlist(name):
            return hops[-1].rpartition(",")[2].strip()
    return headers.get("user-agent", "")


def _name(host: str) -> str:
    return re.sub(r":[0-9]+$", "", host)


def _password(authorization: str) -> bytes:
    scheme, _, value = authorization.partition(" ")
    if scheme.lower() == "bearer":
        return value.encode("latin-1")
    with suppress(ValueError):
        return base64.b64decode(value).partition(b":")[2]
    return b""
