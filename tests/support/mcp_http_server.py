"""The SDK's own MCP and authorization servers on loopback, with faults on request."""

import secrets
import socket
import threading
import time

import uvicorn
from mcp.server.auth.middleware.auth_context import get_access_token
from mcp.server.auth.provider import AccessToken, AuthorizationCode, RefreshToken, construct_redirect_uri
from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions, RevocationOptions
from mcp.server.mcpserver import MCPServer
from mcp.shared.auth import OAuthToken
from mcp_fixtures import eventually
from starlette.requests import Request
from starlette.responses import Response


class Accounts:
    """An authorization provider whose user always agrees. Each refresh token works once."""

    def __init__(self):
        self.clients, self.codes, self.access, self.refresh, self.issued = {}, {}, {}, {}, []

    async def get_client(self, client_id):
        return self.clients.get(client_id)

    async def register_client(self, client_info):
        self.clients[client_info.client_id] = client_info

    async def authorize(self, client, params):
        code = secrets.token_hex(16)
        fields = params.model_dump(exclude={"state", "scopes"})
        self.codes[code] = AuthorizationCode(
            code=code, scopes=[], expires_at=time.time() + 300, client_id=client.client_id, **fields
        )
        return construct_redirect_uri(str(params.redirect_uri), code=code, state=params.state)

    async def load_authorization_code(self, client, authorization_code):
        return self.codes.pop(authorization_code, None)

    async def exchange_authorization_code(self, client, grant, scopes=()):
        access, refresh = secrets.token_hex(16), secrets.token_hex(16)
        fields = {"client_id": client.client_id, "scopes": [], "resource": grant.resource}
        self.access[access] = AccessToken(token=access, **fields)
        self.refresh[refresh] = RefreshToken(token=refresh, **fields)
        self.issued += [access, refresh]
        return OAuthToken(access_token=access, refresh_token=refresh, expires_in=3600)

    async def exchange_refresh_token(self, client, refresh_token, scopes):
        del self.refresh[refresh_token.token]
        return await self.exchange_authorization_code(client, refresh_token)

    async def load_refresh_token(self, client, refresh_token):
        return self.refresh.get(refresh_token)

    async def load_access_token(self, token):
        return self.access.get(token)

    async def revoke_token(self, token):
        self.access.clear()
        self.refresh.clear()


class HttpServer:
    """`faults` holds, by MCP method, the statuses that answer its next requests in place of the server."""

    def __init__(self, path="mcp", login=False, registers=True):
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.origin = f"http://127.0.0.1:{self.listener.getsockname()[1]}"
        self.url = f"{self.origin}/{path}"
        self.notes, self.faults, self.accounts = [], {}, Accounts()
        auth = AuthSettings(
            issuer_url=self.origin,
            resource_server_url=self.url,
            validate_token_resource=True,
            client_registration_options=ClientRegistrationOptions(enabled=registers),
            revocation_options=RevocationOptions(enabled=True),
        )
        options = {"auth": auth, "auth_server_provider": self.accounts} if login else {}
        server = MCPServer("notes", log_level="CRITICAL", **options)

        @server.tool()
        def add(text: str) -> str:
            self.notes.append(text)
            return f"added with {token.token}" if (token := get_access_token()) else "added"

        self.inner = server.sse_app() if path == "sse" else server.streamable_http_app()
        config = uvicorn.Config(self.app, interface="asgi3", log_config=None, timeout_graceful_shutdown=1)
        self.server = uvicorn.Server(config)
        self.thread = threading.Thread(target=self.server.run, args=[[self.listener]], daemon=True)

    async def app(self, scope, receive, send):
        if scope.get("method") != "POST":
            return await self.inner(scope, receive, send)
        body = await Request(scope, receive).body()
        for method, statuses in self.faults.items():
            if statuses and f'"{method}"'.encode() in body:
                return await Response("", statuses.pop(0), {"Retry-After": "0"})(scope, receive, send)
        unread = [{"type": "http.request", "body": body}]

        async def receive_again():
            return unread.pop() if unread else await receive()

        return await self.inner(scope, receive_again, send)

    def __enter__(self):
        self.thread.start()
        assert eventually(lambda: self.server.started)
        return self

    def __exit__(self, *_):
        self.server.should_exit = True
        self.thread.join(10)
