"""A running MCP server, behind blocking calls. The SDK's event loop gets a thread of its own."""

import asyncio
import logging
import os
import re
import shutil
import sys
import tempfile
import threading
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import AsyncExitStack, suppress
from pathlib import Path
from typing import Any, TextIO, TypeVar
from urllib.parse import urlsplit

import anyio
import httpx2
from mcp import Client, MCPError, StdioServerParameters, types
from mcp.client.sse import sse_client
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError

from command_agent.commands.mcp.config import ServerConfig
from command_agent.core.errors import AgentError, Failed, Unavailable, Unsure
from command_agent.core.values import Json

MAX_TOOLS = 5_000
MAX_EVENT_BYTES = 50_000_000

Value = TypeVar("Value")

_KEEPER = str(Path(__file__).with_name("keeper.py"))
_TURNED_AWAY = (types.INVALID_PARAMS, types.METHOD_NOT_FOUND)

# With no handler, a server's stray line of output would be printed as a traceback.
for _logger in ("mcp", "client"):
    logging.getLogger(_logger).addHandler(logging.NullHandler())


class Connection:
    """Once lost, it stays lost: a restarted server would lack what the run's earlier calls set up."""

    def __init__(self, config: ServerConfig) -> None:
        self.config = config
        self._loop = asyncio.new_event_loop()
        self._ready: Future[tuple[Client, list[Json]]] = Future()
        self._ended: Future[BaseException | None] = Future()
        self._scope: anyio.CancelScope | None = None
        self._closing = False
        self._lost: Unavailable | None = None
        self._http_status = 0
        self._log = tempfile.TemporaryFile("a+", encoding="utf-8", errors="replace")  # noqa: SIM115
        threading.Thread(target=self._live, daemon=True).start()

    def tools(self) -> list[Json]:
        """Waits until the server has started."""
        if self._lost:
            raise self._lost
        try:
            return self._outcome(self._ready)[1]
        except Exception as error:
            raise self._lose("did not start", error) from None

    def call(self, tool: str, arguments: Json, *, writing: bool) -> Json:
        self.tools()
        if self._ended.done():
            raise self._lose(f"stopped before {tool} was called", self._ended.result())
        request = self._ready.result()[0].call_tool(tool, arguments)
        try:
            result = self._outcome(asyncio.run_coroutine_threadsafe(request, self._loop))
        except Exception as error:
            raise self._as_agent_error(tool, error, writing) from None
        return _as_json(result)

    def close(self) -> None:
        """Returns when the server's processes are gone."""
        self._closing = True
        with suppress(RuntimeError):  # the loop has ended by itself
            self._loop.call_soon_threadsafe(self._cancel)
        wait([self._ended], timeout=10)
        self._log.close()

    def _cancel(self) -> None:
        if self._scope:
            self._scope.cancel()

    def _outcome(self, future: Future[Value]) -> Value:
        futures: list[Future[Any]] = [future, self._ended]
        wait(futures, self.config.timeout, FIRST_COMPLETED)
        if future.done() and not future.cancelled():
            return future.result()
        if not future.done() and not self._ended.done():
            raise TimeoutError
        raise ConnectionResetError from self._ended.result(10)

    def _live(self) -> None:
        fault = None
        try:
            with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
                runner.run(self._serve())
        except Exception as error:
            fault = error
        finally:
            self._ended.set_result(fault)

    async def _serve(self) -> None:
        with anyio.CancelScope() as self._scope:
            if self._closing:
                return
            async with AsyncExitStack() as stack:
                transport = await self._transport(stack)
                client = Client(transport, cache=None, validate_tool_results=False)
                await stack.enter_async_context(client)
                self._ready.set_result((client, await _list_tools(client)))
                with anyio.CancelScope() as self._scope:  # from here on, the session is left politely
                    await anyio.sleep(0 if self._closing else float("inf"))

    async def _transport(self, stack: AsyncExitStack) -> Any:
        config = self.config
        if config.command:
            return _stdio(config, self._log)
        path = urlsplit(config.url).path
        if config.transport == "sse" or (not config.transport and path.rstrip("/").endswith("/sse")):
            return sse_client(config.url, config.headers, 30, 86_400, max_sse_event_size=MAX_EVENT_BYTES)

        async def note_status(response: httpx2.Response) -> None:
            if response.request.method == "POST":
                self._http_status = response.status_code

        http = httpx2.AsyncClient(
            headers=config.headers, timeout=None, event_hooks={"response": [note_status]}
        )
        await stack.enter_async_context(http)
        return streamable_http_client(config.url, http_client=http, max_sse_event_size=MAX_EVENT_BYTES)

    def _as_agent_error(self, tool: str, error: Exception, writing: bool) -> AgentError:
        if isinstance(error, MCPError) and not isinstance(error, ConnectionClosedError):
            kind = Unsure if writing and error.code not in _TURNED_AWAY else Failed
            return kind(self._message(f"did not carry out {tool}", error))
        lost = self._lose(f"did not finish {tool}", error)
        return Unsure(str(lost)) if writing else lost

    def _lose(self, what: str, error: BaseException | None) -> Unavailable:
        self._lost = Unavailable(self._message(what, error))
        return self._lost

    def _message(self, what: str, error: BaseException | None) -> str:
        mask = self.config.secrets().mask
        status = f" (HTTP {self._http_status})" if self._http_status >= 400 else ""
        self._log.seek(max(0, os.fstat(self._log.fileno()).st_size - 20_000))
        # The frames of a stack trace are indented, and would crowd out its message.
        lines = re.findall(r"^(?!Traceback)\S.*", mask(self._log.read()), re.MULTILINE)
        last = " ".join(lines[-3:])[-400:]
        return (
            f"The MCP server {self.config.name!r} {what}: {mask(self._cause(error))[:1000]}{status}. "
            + (f"Its last output: {last}\n" if last else "")
            + f"Check the server, and [mcp.{self.config.name}] in config.toml."
        )

    def _cause(self, error: BaseException | None) -> str:
        if isinstance(error, TimeoutError):
            return f"no answer came within its `timeout` of {self.config.timeout:g} s"
        if isinstance(error, BaseExceptionGroup):
            return self._cause(error.exceptions[0])
        if isinstance(error, ConnectionResetError) and error.__cause__:
            return self._cause(error.__cause__)
        if isinstance(error, ConnectionResetError | ConnectionClosedError | None):
            return "it exited" if self.config.command else "the connection closed"
        return (str(error).partition("\n")[0] or type(error).__name__).rstrip(".")


def _stdio(config: ServerConfig, log: TextIO) -> Any:
    words = [config.command, *config.args]
    if os.name == "posix":
        program = Path(config.command).expanduser()
        name = str(config.cwd / program) if "/" in config.command else config.command
        if not (found := shutil.which(name, path=config.env.get("PATH"))):
            raise Failed(f"there is no program {config.command!r}")
        words = [sys.executable, "-I", "-S", _KEEPER, str(os.getpid()), found, *config.args]
    parameters = StdioServerParameters(command=words[0], args=words[1:], env=config.env, cwd=config.cwd)
    return stdio_client(parameters, errlog=log)


async def _list_tools(client: Client) -> list[Json]:
    tools: list[Json] = []
    cursor = None
    while client.server_capabilities.tools is not None:
        page = await client.list_tools(cursor=cursor)
        tools += map(_as_json, page.tools)
        if len(tools) > MAX_TOOLS:
            raise Failed(f"it lists more than {MAX_TOOLS:,} tools")
        if not (cursor := page.next_cursor):
            break
    return tools


def _as_json(message: Any) -> Json:
    return dict(message.model_dump(mode="json", by_alias=True, exclude_none=True))
