"""HTTP to a remote MCP server, which tells a call that was refused from one that may have acted."""

from contextlib import AsyncExitStack
from typing import Any
from urllib.parse import urlsplit

import anyio
import httpx2
from mcp.client.oauth import OAuthError
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client

from command_agent.commands.backoff import Backoff
from command_agent.commands.mcp.config import AUTH_SCHEME, ServerConfig
from command_agent.commands.mcp.login import stored_login

MAX_EVENT_BYTES = 50_000_000

# A 404 is also how a server says that a session has expired.
_REFUSALS = (401, 403, 404, 413, 429)


class NotAccepted(OAuthError):
    """The server did not take up a tool call. The SDK passes an `OAuthError` to that call's caller alone."""

    def __init__(self, message: str, status: int = 0, pause: str = "") -> None:
        super().__init__(message)
        self.status, self.pause = status, pause


class RemoteClient(httpx2.AsyncClient):
    """The SDK's HTTP client. `status` is that of the last POST or 401; `tokens` are the OAuth tokens sent."""

    def __init__(self, config: ServerConfig) -> None:
        self._config, self._login = config, stored_login(config)
        super().__init__(headers=config.headers, auth=self._login, timeout=httpx2.Timeout(None, connect=30))
        self.status = 0
        self.tokens: set[str] = set()

    def transport(self, stack: AsyncExitStack) -> Any:
        """The SDK's transport over this client. `stack` closes the client."""
        config = self._config
        path = urlsplit(config.url).path
        if config.transport == "sse" or (not config.transport and path.rstrip("/").endswith("/sse")):
            return sse_client(
                config.url, httpx_client_factory=lambda *_, **__: self, max_sse_event_size=MAX_EVENT_BYTES
            )
        stack.push_async_callback(self.aclose)
        return streamable_http_client(config.url, http_client=self, max_sse_event_size=MAX_EVENT_BYTES)

    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        if b'"method":"tools/call"' in request.content[:200]:
            return await self._send_call(request, options)
        backoff = Backoff()
        while (response := await self._send(request, options)).status_code == 429:
            if (pause := backoff.next_pause(response.headers.get("retry-after", ""))) is None:
                break
            await response.aclose()
            await anyio.sleep(pause)
        return response

    async def _send_call(self, request: httpx2.Request, options: Any) -> httpx2.Response:
        """Send a tool call once. Its caller retries a 429, so that the wait is no part of its timeout."""
        try:
            response = await self._send(request, options)
        except (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError):
            raise NotAccepted("it cannot be reached") from None
        if response.status_code in _REFUSALS:
            await response.aclose()
            raise NotAccepted("it refused", response.status_code, response.headers.get("retry-after", ""))
        return response

    async def _send(self, request: httpx2.Request, options: Any) -> httpx2.Response:
        response = await super().send(request, **options)
        if request.method == "POST" or response.status_code == 401:
            self.status = response.status_code
        if self._login and (header := response.request.headers.get("authorization")):
            self.tokens.add(AUTH_SCHEME.sub("", header, count=1))
        return response
