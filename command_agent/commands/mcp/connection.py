"""A running MCP server, behind blocking calls. The SDK's event loop gets a thread of its own."""

import asyncio
import logging
import os
import re
import shutil
import sys
import tempfile
import threading
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import AsyncExitStack, suppress
from pathlib import Path
from time import sleep
from typing import Any, TextIO, TypeVar

import anyio
from mcp import Client, MCPError, StdioServerParameters, types
from mcp.client.oauth import AuthorizationRequiredError, OAuthError
from mcp.client.stdio import stdio_client
from mcp.shared.exceptions import ConnectionClosedError, RequestTimeoutError

from command_agent.commands.backoff import Backoff
from command_agent.commands.mcp.config import ServerConfig
from command_agent.commands.mcp.remote import NotAccepted, RemoteClient
from command_agent.core.errors import AgentError, Failed, Unavailable, Unsure
from command_agent.core.secrets import Secrets
from command_agent.core.values import Json

MAX_TOOLS = 5_000

Value = TypeVar("Value")

_SUPERVISOR = str(Path(__file__).with_name("supervisor.py"))
# The SDK times a call out and tells the server to cancel it. This much later, we stop waiting for the SDK.
_SECONDS_TO_CANCEL = 10

# With no handler, a server's stray line of output would be printed as a traceback.
for _logger in ("mcp", "client"):
    logging.getLogger(_logger).addHandler(logging.NullHandler())


class Connection:
    """One run's session with a server. It never reconnects, as what earlier calls set up would be gone."""

    def __init__(self, config: ServerConfig) -> None:
        self.config = config
        self._loop = asyncio.new_event_loop()
        self._ready: Future[tuple[Client, list[Json]]] = Future()
        self._ended: Future[BaseException | None] = Future()
        self._scope: anyio.CancelScope | None = None
        self._closing = False
        self._lost: Unavailable | None = None
        self._http: RemoteClient | None = None
        self._log = tempfile.TemporaryFile("a+", encoding="utf-8", errors="replace")  # noqa: SIM115
        threading.Thread(target=self._run_loop, daemon=True).start()

    def tools(self) -> list[Json]:
        """The server's tools. This waits until it has started."""
        if self._lost:
            raise self._lost
        try:
            return self._outcome(self._ready, self.config.timeout)[1]
        except Exception as error:
            raise self._mark_lost("did not start", error) from None

    def call(self, tool: Json, arguments: Json, tell: Callable[[str], None]) -> Json:
        """The tool's result. A rate limit is waited out, and `tell` is told so."""
        backoff = Backoff()
        while True:
            self.tools()
            if self._ended.done():
                raise self._mark_lost(f"stopped before {tool['name']} was called", self._ended.result())
            request = self._ready.result()[0].call_tool(tool["name"], arguments, self.config.timeout)
            try:
                result = asyncio.run_coroutine_threadsafe(request, self._loop)
                return _as_json(self._outcome(result, self.config.timeout + _SECONDS_TO_CANCEL))
            except NotAccepted as error:
                if error.status != 429 or (pause := backoff.next_pause(error.pause)) is None:
                    raise self._as_agent_error(tool, error) from None
            except Exception as error:
                raise self._as_agent_error(tool, error) from None
            tell(f"The MCP server {self.config.name!r} is limiting requests. Waiting {pause:g} s.")
            sleep(pause)

    def secrets(self, shortest: int = 1) -> Secrets:
        """The credentials that the server was given, which it may repeat in what it sends."""
        secrets = self.config.secrets(shortest)
        secrets.add("token", sorted(self._http.tokens.copy()) if self._http else [])
        return secrets

    def close(self) -> None:
        """End the session, and wait until the server's processes are gone."""
        self._closing = True
        with suppress(RuntimeError):  # the loop has ended by itself
            self._loop.call_soon_threadsafe(self._cancel)
        wait([self._ended], timeout=10)
        self._log.close()

    def _cancel(self) -> None:
        if self._scope:
            self._scope.cancel()

    def _outcome(self, future: Future[Value], seconds: float) -> Value:
        futures: list[Future[Any]] = [future, self._ended]
        wait(futures, seconds, FIRST_COMPLETED)
        if future.done() and not future.cancelled():
            return future.result()
        if not future.done() and not self._ended.done():
            raise TimeoutError
        raise ConnectionResetError from self._ended.result(10)

    def _run_loop(self) -> None:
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
                transport = self._transport(stack)
                client = Client(transport, cache=None, validate_tool_results=False)
                await stack.enter_async_context(client)
                self._ready.set_result((client, await _list_tools(client)))
                with (
                    anyio.CancelScope() as self._scope
                ):  # cancelling this scope still closes the session cleanly
                    await anyio.sleep(0 if self._closing else float("inf"))

    def _transport(self, stack: AsyncExitStack) -> Any:
        if self.config.command:
            return _stdio(self.config, self._log)
        self._http = RemoteClient(self.config)
        return self._http.transport(stack)

    def _as_agent_error(self, tool: Json, error: Exception) -> AgentError:
        """The error to raise. For a write it is `Unsure`, unless the server is known to have refused."""
        name, writing = tool["name"], not self.config.only_reads(tool)
        if isinstance(error, OAuthError):
            return Unavailable(self._message(f"did not take up {name}, so nothing was changed", error))
        if isinstance(error, MCPError) and not isinstance(error, ConnectionClosedError | RequestTimeoutError):
            # Some servers also say INVALID_PARAMS after the tool ran, if its output breaks its schema.
            bad_arguments = error.code == types.INVALID_PARAMS and "outputSchema" not in tool
            was_refused = bad_arguments or error.code == types.METHOD_NOT_FOUND
            kind = Unsure if writing and not was_refused else Failed
            return kind(self._message(f"answered {name} with an error", error))
        lost = self._mark_lost(f"did not finish {name}", error)
        return Unsure(str(lost)) if writing else lost

    def _mark_lost(self, what: str, error: BaseException | None) -> Unavailable:
        self._lost = Unavailable(self._message(what, error))
        return self._lost

    def _message(self, what: str, error: BaseException | None) -> str:
        mask, error, name = self.secrets().mask, _root(error), self.config.name
        code = error.status if isinstance(error, NotAccepted) else self._http.status if self._http else 0
        status = f" (HTTP {code})" if code >= 400 else ""
        remedy = f"Check the server, and [mcp.{name}] in config.toml."
        if isinstance(error, AuthorizationRequiredError) or (code == 401 and self.config.takes_login):
            remedy = f"Log in with `command-agent mcp-login {name}`, or check its `headers` in config.toml."
        self._log.seek(max(0, os.fstat(self._log.fileno()).st_size - 20_000))
        # The frames of a stack trace are indented, and would crowd out its message.
        lines = re.findall(r"^(?!Traceback)\S.*", mask(self._log.read()), re.MULTILINE)
        last = " ".join(lines[-3:])[-400:]
        return (
            f"The MCP server {self.config.name!r} {what}: {mask(self._cause(error))[:1000]}{status}. "
            + (f"Its last output: {last}\n" if last else "")
            + remedy
        )

    def _cause(self, error: BaseException | None) -> str:
        if isinstance(error, TimeoutError | RequestTimeoutError):
            return f"no answer came within its `timeout` of {self.config.timeout:g} s"
        if isinstance(error, ConnectionResetError | ConnectionClosedError | None):
            return "it exited" if self.config.command else "the connection closed"
        return (str(error).partition("\n")[0] or type(error).__name__).rstrip(".")


def _root(error: BaseException | None) -> BaseException | None:
    """The error inside the SDK's exception groups, and inside our own "the session ended"."""
    if isinstance(error, BaseExceptionGroup):
        return _root(error.exceptions[0])
    return _root(error.__cause__) if isinstance(error, ConnectionResetError) and error.__cause__ else error


def _stdio(config: ServerConfig, log: TextIO) -> Any:
    words = [config.command, *config.args]
    if os.name == "posix":
        program = Path(config.command).expanduser()
        name = str(config.cwd / program) if "/" in config.command else config.command
        if not (found := shutil.which(name, path=config.env.get("PATH"))):
            raise Failed(f"there is no program {config.command!r}")
        words = [sys.executable, "-I", "-S", _SUPERVISOR, str(os.getpid()), found, *config.args]
    parameters = StdioServerParameters(command=words[0], args=words[1:], env=config.env, cwd=config.cwd)
    return stdio_client(parameters, errlog=log)


async def _list_tools(client: Client) -> list[Json]:
    """Every tool, following cursors until one is absent or repeats. Even "" can be a real cursor."""
    tools: dict[str, Json] = {}
    cursor, followed = None, set[str | None]()
    while client.server_capabilities.tools is not None and cursor not in followed:
        followed.add(cursor)
        try:
            page = await client.list_tools(cursor=cursor)
        except MCPError as error:
            if cursor == "" and error.code == types.INVALID_PARAMS:  # this server meant "no more" by it
                break
            raise
        tools |= {tool.name: _as_json(tool) for tool in page.tools}
        if len(tools) > MAX_TOOLS:
            raise Failed(f"it lists more than {MAX_TOOLS:,} tools")
        cursor = page.next_cursor
    return list(tools.values())


def _as_json(message: Any) -> Json:
    return dict(message.model_dump(mode="json", by_alias=True, exclude_none=True))
