"""What every request must pass: the right Host and Origin, the token, and a bounded body."""

import hmac
import re

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from command_agent.serve.files import MAX_FILE_BYTES

MAX_BODY_BYTES = 8_000_000

# Any port, so that a tunnel can forward another one.
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d{1,5})?", re.IGNORECASE)
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "img-src 'self' data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Guard:
    """ASGI middleware that refuses other requests, and adds the security headers to every response."""

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app, self._token = app, token.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        received = 0

        async def receive_within_limit() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if complaint := _too_large(scope["path"], received):
                raise HTTPException(413, complaint)
            return message

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        app = self._app
        if scope["type"] == "http" and (refusal := self._refusal(scope["path"], Headers(scope=scope))):
            app = JSONResponse({"error": refusal[1]}, refusal[0])
        await app(scope, receive_within_limit, send_with_headers)

    def _refusal(self, path: str, headers: Headers) -> tuple[int, str] | None:
        host = headers.get("host", "")
        if not _LOOPBACK.fullmatch(host):
            return 403, "This server answers only to 127.0.0.1 and localhost."
        if headers.get("origin", f"http://{host}") != f"http://{host}":
            return 403, "Requests from other sites are refused."
        scheme, _, token = headers.get("authorization", "").partition(" ")
        is_right = hmac.compare_digest(token.encode("latin-1"), self._token) and scheme.lower() == "bearer"
        if path.startswith("/api/") and not is_right:
            return (
                401,
                "Send the token as `Authorization: Bearer TOKEN`, or open the link that `serve` printed.",
            )
        length = headers.get("content-length", "")
        complaint = length.isdecimal() and _too_large(path, int(length))
        return (413, complaint) if complaint else None


def _too_large(path: str, size: int) -> str | None:
    if path.startswith("/api/files/"):
        return f"A file is limited to {MAX_FILE_BYTES:,} bytes." if size > MAX_FILE_BYTES else None
    if size > MAX_BODY_BYTES:
        return (
            f"A request is limited to {MAX_BODY_BYTES:,} bytes. Put large data in a file, and pass its path."
        )
    return None
