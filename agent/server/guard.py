"""The checks that every request and socket passes before any route sees it: Host, Origin, token and size."""

import hashlib
import hmac
import re
from contextlib import suppress
from ipaddress import ip_address, ip_network
from urllib.parse import unquote

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from agent.server.refusals import Refusal, response_to
from agent.wiring.settings import Settings

MB = 2**20
OPEN = re.compile(r"/(health|docs|openapi\.json|static/.+)?")  # these hold no data
TAKE_FILES = ("/runs", "/check", "/page/check")
HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+))(?::\d{1,5})?")
ALWAYS = {"x-content-type-options": "nosniff", "referrer-policy": "no-referrer", "cache-control": "no-store"}


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host == "localhost"


def client_of(scope: Scope) -> str:
    """Whom a request counts against. One IPv6 subscriber has a whole /64."""
    try:
        address = ip_address(scope["client"][0].partition("%")[0])
    except (ValueError, TypeError):
        return "unknown"
    address = getattr(address, "ipv4_mapped", None) or address
    return str(address if address.version == 4 else ip_network((address, 64), strict=False))


def _name_in(host: str) -> str:
    return found[1] or found[2] if (found := HOST.fullmatch(host)) else ""


def _digest(token: str) -> bytes:
    return hashlib.sha256(token.encode(errors="replace")).digest()


class Guard:
    def __init__(self, app: ASGIApp, settings: Settings, token: str) -> None:
        self._app, self._settings, self._token = app, settings, _digest(token)
        urls = (url.lower().rstrip("/") for url in settings.public_url)
        self._origins = {re.sub(r"^(https://.*):443$|^(http://.*):80$", r"\1\2", url) for url in urls}
        self._names = {settings.host.lower(), *(_name_in(origin.partition("://")[2]) for origin in self._origins)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_marked(message: Message) -> None:
            if message["type"] == "http.response.start":
                for name, value in ALWAYS.items():
                    MutableHeaders(scope=message).setdefault(name, value)
            await send(message)

        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        headers = Headers(scope=scope)
        try:
            self._check_site(scope, headers)
            if not (scope.get("method") in ("GET", "HEAD") and OPEN.fullmatch(scope["path"])):
                self._check_token(scope, headers)
            limited = self._limit(scope, headers, receive)
        except HTTPException as refusal:
            return await response_to(refusal)(scope, receive, send_marked)
        await self._app(scope, limited, send_marked)

    def _check_site(self, scope: Scope, headers: Headers) -> None:
        """Keeps out other sites' pages, also those whose name has been pointed at this address."""
        host, is_exposed = headers.get("host", "").lower(), not is_loopback(self._settings.host)
        if is_exposed and scope["path"] == "/health":  # a platform's probe uses a name of its own
            return
        is_known = is_loopback(name := _name_in(host)) or name in self._names
        with suppress(ValueError):
            is_known = is_known or (is_exposed and bool(ip_address(name)))
        if not is_known:
            raise HTTPException(403, f"The host {host[:100]!r} is not this server's. Add it with --public-url URL.")
        origin = headers.get("origin")
        if origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}", *self._origins):
            raise HTTPException(403, f"Pages from {origin[:100]!r} may not use this server. See --public-url.")

    def _check_token(self, scope: Scope, headers: Headers) -> None:
        scheme, _, token = headers.get("authorization", "").partition(" ")
        given = [token.strip()] if scheme.lower() == "bearer" else []
        given += [unquote(p.removeprefix("bearer.")) for p in scope.get("subprotocols", ()) if p.startswith("bearer.")]
        if not any(hmac.compare_digest(_digest(token), self._token) for token in given[:2]):
            detail = "The token is missing or wrong. Send the server's as: Authorization: Bearer TOKEN"
            raise HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})

    def _limit(self, scope: Scope, headers: Headers, receive: Receive) -> Receive:
        """A declared size is refused before it is read, and a chunked body as soon as it has grown too large."""
        if scope["type"] != "http":
            return receive
        body, files = self._settings.max_body, self._settings.max_upload if scope["path"] in TAKE_FILES else 0
        room = body * MB + files * MB * 4 // 3  # files may come as base64
        too_large = too_large_for(self._settings, {"Connection": "close"})
        if int(headers.get("content-length", 0)) > room:
            raise too_large

        async def counting() -> Message:
            nonlocal room
            message = await receive()
            if (room := room - len(message.get("body", b""))) < 0:
                raise too_large
            return message

        return counting


def too_large_for(settings: Settings, headers: dict[str, str] | None = None) -> Refusal:
    detail = (
        f"The request is too large. This server takes {settings.max_body} MB (--max-body), "
        f"and {settings.max_upload} MB of files with a new run or a check (--max-upload)."
    )
    plain = (
        f"That is too much to send. This server takes {settings.max_upload} MB of files and {settings.max_body} MB of "
        "text. Leave something out, or ask whoever runs it to allow more."
    )
    return Refusal(413, detail, plain, headers)
