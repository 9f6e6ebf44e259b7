"""The MCP servers of `config.toml` as packs, with their tool lists cached in the home."""

import json
import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

from command_agent.commands.mcp.config import ServerConfig
from command_agent.commands.mcp.server import Server
from command_agent.core.errors import Failed, Invalid, Unavailable
from command_agent.core.pack import Pack
from command_agent.core.settings import Settings
from command_agent.core.values import Json
from command_agent.registry.disk import write_file

# A server that hangs would otherwise hold up every listing and every plan for its whole timeout.
SECONDS_BEFORE_RETRY = 600


def load_server(
    settings: Settings, name: str, table: Any, packs: Collection[str], *, refresh: bool = False
) -> tuple[Pack, str]:
    """The server's pack and its cache file. The server is started only if its tools are not known."""
    if name in packs:
        raise Invalid(f"Another pack has that name. Rename the server, for example to [mcp.{name}-mcp].")
    config = ServerConfig.from_table(name, table)
    path = settings.home / "index" / "mcp-1" / f"{name}.json"

    def remember(**fields: Any) -> None:
        with suppress(Failed):  # only speed is lost
            write_file(path, json.dumps({"digest": config.digest, **fields}).encode(), durable=False)

    server = Server(config, lambda tools: remember(tools=tools))
    match {} if refresh else _cached(path, config):
        case {"tools": list(tools)}:
            server.offer(tools)
        case {"silent": str(problem), "until": float(until), "timeout": config.timeout} if (
            time.time() < until
        ):
            raise Unavailable(f"{problem} To try it again now: command-agent mcp --refresh")
        case _:
            started = time.time()
            try:
                server.discover(settings)
            except Unavailable as error:
                if time.time() - started >= config.timeout and "tools" not in _cached(path, config):
                    remember(
                        silent=str(error), until=time.time() + SECONDS_BEFORE_RETRY, timeout=config.timeout
                    )
                raise
    return server.pack, str(path)


def _cached(path: Path, config: ServerConfig) -> Json:
    with suppress(OSError, ValueError):
        match document := json.loads(path.read_bytes()):
            case {"digest": config.digest}:
                return dict(document)
    return {}
