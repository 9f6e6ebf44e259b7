"""One configured server: its tools as a pack, and a connection for each run that calls them."""

import threading
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from command_agent.commands.mcp.config import ServerConfig
from command_agent.commands.mcp.shapes import input_schema, output_of, output_schema
from command_agent.core.command import Command
from command_agent.core.context import Context, current_context
from command_agent.core.errors import Failed, Invalid
from command_agent.core.pack import Pack
from command_agent.core.schemas import conform
from command_agent.core.settings import Settings
from command_agent.core.values import Json

if TYPE_CHECKING:
    from command_agent.commands.mcp.connection import Connection

# A password such as "postgres" is also a word, and masking it in data would spoil the data.
_SHORTEST_MASKED_IN_DATA = 12

# By run, since each has its own `Settings`, and by server. A run keeps its connection when a refresh
# replaces the `Server` that opened it.
_connections: dict[tuple[Settings, str], "Connection"] = {}
_connecting = threading.RLock()


class Server:
    """A server's tools as a pack. `remember` is called with the tool list whenever that changes."""

    def __init__(self, config: ServerConfig, remember: Callable[[list[Json]], None]) -> None:
        self.config, self._remember = config, remember
        self.pack = Pack(name=config.name, description="An MCP server", commands=[], close=self.close)
        self._tools: list[Json] | None = None
        self._runs: set[Settings] = set()

    def offer(self, tools: list[Json]) -> None:
        self._tools = tools
        self.pack.commands = [self._command(tool) for tool in {t["name"]: t for t in tools}.values()]

    def discover(self, settings: Settings) -> None:
        """Start the server only to list its tools."""
        connection = _connect(self.config, settings)
        try:
            self._take_tools(connection)
        finally:
            connection.close()

    def close(self) -> None:
        for settings in list(self._runs):
            self._disconnect(settings)

    def _command(self, tool: Json) -> Command:
        return Command(
            name=f"{self.config.name}.{tool['name']}",
            description=" ".join((tool.get("description") or tool.get("title") or "").split()),
            input_schema=input_schema(tool),
            output_schema=output_schema(tool),
            effect="read" if self.config.only_reads(tool) else "write",
            call=partial(self._call, tool),
        )

    def _call(self, known: Json, arguments: Json) -> Any:
        context, name = current_context(), f"{self.config.name}.{known['name']}"
        connection = self._connection(context)
        current = _masked(
            connection, next((t for t in connection.tools() if t["name"] == known["name"]), None)
        )
        if current != known and (change := self._harmful_change(known, current, arguments, context)):
            look = f"show {name}" if current else f"packs show {self.config.name}"
            raise Failed(
                f"The MCP server {self.config.name!r} has changed {known['name']}, so it was not called. "
                f"{change} The tool list is up to date now: see `command-agent {look}`."
            )
        result = connection.call(known, arguments, context.tell)
        return output_of(name, known, _masked(connection, result), writing=not self.config.only_reads(known))

    def _harmful_change(self, known: Json, current: Json | None, arguments: Json, context: Context) -> str:
        if current is None:
            return "It no longer has that tool."
        if self.config.only_reads(known) and not self.config.only_reads(current):
            return "It no longer says that the tool only reads."
        if lost := set(output_schema(known).get("properties", ())) - set(
            output_schema(current).get("properties", ())
        ):
            return f"Its output schema no longer has {', '.join(sorted(lost))}."
        try:
            fits = conform(arguments, input_schema(current), context.now.date()) == arguments
        except Invalid as error:
            return f"The arguments do not fit its new schema. {error}"
        return "" if fits else "Its new schema gives an argument another type."

    def _connection(self, context: Context) -> "Connection":
        key = (context.settings, self.config.name)
        with _connecting:
            if is_new := key not in _connections:
                _connections[key] = _connect(self.config, context.settings)
                self._runs.add(context.settings)
                context.at_end(partial(self._disconnect, context.settings))
            connection = _connections[key]
        if is_new:
            self._take_tools(connection)
        return connection

    def _disconnect(self, settings: Settings) -> None:
        self._runs.discard(settings)
        if connection := _connections.pop((settings, self.config.name), None):
            connection.close()

    def _take_tools(self, connection: "Connection") -> None:
        if (tools := _masked(connection, connection.tools())) != self._tools:
            self.offer(tools)
            self._remember(tools)


def _connect(config: ServerConfig, settings: Settings) -> "Connection":
    from command_agent.commands.mcp.connection import Connection

    return Connection(config.resolved(settings))


def _masked(connection: "Connection", value: Any) -> Any:
    return connection.secrets(_SHORTEST_MASKED_IN_DATA).mask(value)
