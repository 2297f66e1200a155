"""Who may use the dashboard, from where, and with how large a request."""

import base64
import hmac
import ipaddress
import re
import time
from contextlib import suppress

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from etazh.settings.web import WebSettings

HEALTH = "/healthz"
PLAIN_BODY_BYTES = 100_000
WRONG_PASSWORDS_A_MINUTE = 20
_CHALLENGE = {"WWW-Authenticate": 'Basic realm="etazh", charset="UTF-8"'}


def _ip(name: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    with suppress(ValueError):
        return ipaddress.ip_address(name.strip("[]"))
    return None


def is_loopback(name: str) -> bool:
    address = _ip(name)
    return address.is_loopback if address else name.lower() == "localhost"


class Guard:
    def __init__(self, app: ASGIApp, web: WebSettings, own_host: str) -> None:
        self._app, self._web = app, web
        self._names = {_name(host) for host in (*web.allowed_hosts, own_host.lower())}
        self._minute, self._wrong = 0, dict[str, int]()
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
        too_large = f"the upload is over the limit of {limit / 10**6:g} MB"

        async def counted() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > limit:
                raise HTTPException(413, too_large)
            return message

        async def marked(message: Message) -> None:
            if message["type"] == "http.response.start":
                kept = "no-cache" if scope["path"].startswith("/static/") else "no-store"
                MutableHeaders(scope=message).update({**self._headers, "Cache-Control": kept})
            await send(message)

        refusal = None if scope["path"] == HEALTH else self._refusal(scope, headers)
        if not refusal and int(headers.get("content-length", 0)) > limit:
            refusal = _refused(413, too_large)
        await (refusal or self._app)(scope, counted, marked)

    def _refusal(self, scope: Scope, headers: Headers) -> Response | None:
        host = headers.get("host", "").lower()
        # Another site can point its own name at this machine, but it cannot go by a bare address.
        if not (_name(host) in self._names or is_loopback(_name(host)) or (self._web.password and _ip(_name(host)))):
            return _refused(400, "the dashboard is not known by this name; add it to web.allowed_hosts")
        origin = headers.get("origin")
        foreign = origin is not None and origin.lower().partition("://")[2] not in (host, *self._web.allowed_hosts)
        by_link = scope["method"] == "GET" and headers.get("sec-fetch-mode") == "navigate"
        if foreign or (headers.get("sec-fetch-site") in ("cross-site", "same-site") and not by_link):
            return _refused(403, "requests from other sites are refused; behind a proxy, set web.allowed_hosts")
        return self._unless_password((scope.get("client") or ("",))[0], headers.get("authorization"))

    def _unless_password(self, client: str, authorization: str | None) -> Response | None:
        if self._web.password is None:
            return None
        if (minute := int(time.monotonic() // 60)) != self._minute:
            self._minute, self._wrong = minute, {}
        if self._wrong.get(client, 0) >= WRONG_PASSWORDS_A_MINUTE:
            return _refused(429, "too many wrong passwords; wait a minute", {"Retry-After": "60"})
        if authorization:
            if hmac.compare_digest(_password(authorization), self._web.password.get_secret_value().encode()):
                return None
            self._wrong[client] = self._wrong.get(client, 0) + 1
        return _refused(401, "give the dashboard's password, with any user name", _CHALLENGE)


def _name(host: str) -> str:
    return re.sub(r":[0-9]+$", "", host)


def _password(authorization: str) -> bytes:
    scheme, _, value = authorization.partition(" ")
    if scheme.lower() == "bearer":
        return value.encode("latin-1")
    with suppress(ValueError):
        return base64.b64decode(value).partition(b":")[2]
    return b""


def _refused(status: int, message: str, headers: dict[str, str] | None = None) -> Response:
    return JSONResponse({"error": message}, status, headers)
