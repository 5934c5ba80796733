"""Who may ask what: checked once, before any route sees a request."""

import ipaddress
import re
import secrets
from urllib.parse import parse_qs

from fastapi.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_BODY_BYTES = 2**20
MAX_URL_BYTES = 32 * 2**10

_PORT = re.compile(r":\d+$")
_PAGE = re.compile(r"/|/docs|/static/.*|/healthz|/openapi\.json|/opensearch\.xml")
"""These hold nothing from the log."""
_NO_SNIFFING = (b"x-content-type-options", b"nosniff")

Refusal = tuple[int, str]


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class Guard:
    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self.app, self.token = app, token.encode() if token else None
        self._known_host: bytes | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        headers: dict[bytes, bytes] = dict(scope["headers"])
        refusal = _too_large(scope, headers) or self._unwelcome(scope, headers)
        if refusal:
            status, detail = refusal
            extra = {"WWW-Authenticate": "Bearer"} if status == 401 else None
            return await JSONResponse({"detail": detail}, status, extra)(scope, receive, send)

        async def send_marked(message: Message) -> None:
            if "headers" in message:
                message["headers"].append(_NO_SNIFFING)
            await send(message)

        return await self.app(scope, receive, send_marked)

    def _unwelcome(self, scope: Scope, headers: dict[bytes, bytes]) -> Refusal | None:
        host = headers.get(b"host", b"")
        # Without a token, a site could point its own name at 127.0.0.1 and then count as this origin.
        if not self.token and host != self._known_host:
            if not is_loopback(_PORT.sub("", host.decode("latin-1"))):
                return (
                    403,
                    "This server answers to localhost only. To use another name, start it with a token.",
                )
            self._known_host = host
        foreign = _from_another_site(headers, host)
        if (foreign or self.token) and not _PAGE.fullmatch(scope["path"]):
            if foreign:
                return 403, "Requests from other sites are refused."
            if self.token and not secrets.compare_digest(_token_in(scope, headers), self.token):
                return 401, "This server needs its token, as `Authorization: Bearer TOKEN`."
        return None


def _from_another_site(headers: dict[bytes, bytes], host: bytes) -> bool:
    origin = headers.get(b"origin")
    if origin is not None and origin.partition(b"://")[2].lower() != host.lower():
        return True
    # Images and scripts send no Origin, and their timing alone could show what the log holds.
    return headers.get(b"sec-fetch-site", b"none") not in (b"none", b"same-origin")


def _too_large(scope: Scope, headers: dict[bytes, bytes]) -> Refusal | None:
    if len(scope["query_string"]) + len(scope["path"]) > MAX_URL_BYTES:
        return 414, f"A URL can have at most {MAX_URL_BYTES:,} bytes."
    if b"transfer-encoding" in headers:
        return 411, "Send the body with a Content-Length."
    if int(headers.get(b"content-length", 0)) > MAX_BODY_BYTES:
        return 413, f"A body can have at most {MAX_BODY_BYTES:,} bytes."
    return None


def _token_in(scope: Scope, headers: dict[bytes, bytes]) -> bytes:
    scheme, _, token = headers.get(b"authorization", b"").partition(b" ")
    if scheme.lower() == b"bearer":
        return token
    if scope["path"] == "/osjson":  # a browser's search box cannot send a header
        query: str = scope["query_string"].decode("latin-1")
        return parse_qs(query).get("token", [""])[0].encode()
    return b""
