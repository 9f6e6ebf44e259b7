"""The page and the API as one application, on a loopback port."""

import re
import secrets
import socket
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

import uvicorn
from fastapi import Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import Response
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from command_agent.agent import PlanningAgent
from command_agent.channels.terminal import say
from command_agent.core.errors import AgentError, Conflict, Invalid, Unavailable, missing_extra
from command_agent.core.settings import Settings
from command_agent.serve import api, views
from command_agent.serve.desk import Desk
from command_agent.serve.guard import Guard

TOKEN = "COMMAND_AGENT_SERVE_TOKEN"


def serve(agent: PlanningAgent, port: int = 8765, *, slack: bool = False) -> None:
    """Serve until interrupted. The link is printed on standard output."""
    desk, given = Desk(agent), _given_token(agent.registry.settings)
    token = given or secrets.token_urlsafe(32)
    with ExitStack() as stack, suppress(KeyboardInterrupt):
        listener = stack.enter_context(_listen(port))
        if slack:
            try:
                from command_agent.serve.slack import SlackApprovals
            except ImportError:
                raise missing_extra("Slack", "slack") from None
            stack.enter_context(SlackApprovals(desk))
        server = make_server(desk, token)
        say(f"Serving {Path.cwd()}.", f" The token is {TOKEN}." if given else "", " Ctrl-C stops.")
        print(
            f"http://127.0.0.1:{listener.getsockname()[1]}/{'' if given else f'#token={token}'}", flush=True
        )
        server.run([listener])


def make_server(desk: Desk, token: str) -> uvicorn.Server:
    app = _build_app(desk, lambda: server.should_exit)
    config = uvicorn.Config(
        Guard(app, token),
        log_level="error",
        lifespan="off",
        ws="none",
        proxy_headers=False,
        server_header=False,
    )
    server: uvicorn.Server = uvicorn.Server(config)
    return server


def _build_app(desk: Desk, stopping: Callable[[], bool]) -> FastAPI:
    app = FastAPI(
        title="command-agent", version="1", openapi_url="/api/openapi.json", docs_url=None, redoc_url=None
    )
    # The guard checks the token. This only puts it in the description.
    described = [Depends(HTTPBearer(auto_error=False))]
    groups = (api.starting_routes, api.command_routes, api.run_routes, api.file_routes, api.schedule_routes)
    for router in (*(routes(desk) for routes in groups), api.event_routes(desk, stopping)):
        app.include_router(
            router, prefix="/api", dependencies=described, generate_unique_id_function=lambda r: r.name
        )
    for kind in (AgentError, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, _refuse)
    app.mount("/", StaticFiles(directory=Path(__file__).with_name("page"), html=True))
    return app


def _refuse(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return api.json_response({"error": error.detail}, error.status_code)
    if isinstance(error, RequestValidationError):
        # Without the value, which may be a secret.
        faults = [f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}." for fault in error.errors()[:5]]
        return api.json_response({"error": " ".join(faults)}, 422)
    statuses = ((Conflict, 409), (Invalid, 400), (Unavailable, 503))
    return api.json_response(
        views.fault(error), next((code for kind, code in statuses if isinstance(error, kind)), 500)
    )


def _given_token(settings: Settings) -> str | None:
    if settings.from_folder(TOKEN):
        raise Invalid(
            f"Anyone can leave a .env in a folder. Set {TOKEN} in the environment or the home's .env."
        )
    if (token := settings.get(TOKEN)) and not re.fullmatch(r"[!-~]{16,}", token):
        raise Invalid(f"{TOKEN} needs 16 or more ASCII characters, and no spaces. Unset it to have one made.")
    return token


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise Invalid(
            f"Cannot listen on port {port}: {error.strerror}. Choose another with --port."
        ) from None
