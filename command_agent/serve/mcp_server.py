"""`command-agent mcp`: the MCP server, which starts each tool call and relays its questions."""

import asyncio
import json
import secrets
import sys
from collections.abc import AsyncIterator
from concurrent.futures import Future
from contextlib import asynccontextmanager, redirect_stdout
from importlib import metadata
from typing import Any, NamedTuple

import anyio
from mcp import MCPError, types
from mcp.server import NotificationOptions, Server, ServerRequestContext
from mcp.server.stdio import stdio_server
from mcp.types.version import MODERN_PROTOCOL_VERSIONS

from command_agent.agent import PlanningAgent
from command_agent.core.errors import AgentError, Invalid
from command_agent.core.result import Result
from command_agent.core.values import sha256
from command_agent.serve.mcp_asking import Elicitation, ToolCall
from command_agent.serve.mcp_tools import as_reply, list_tools, work_for

MAX_OPEN_CALLS = 64
MAX_REMEMBERED_QUESTIONS = 256

Request = ServerRequestContext[Any, Any]


class _Asked(NamedTuple):
    digest: str
    call: ToolCall
    pause: Elicitation


def serve_stdio(agent: PlanningAgent) -> None:
    """Serve until the input closes."""
    server = build_server(agent)

    async def serve() -> None:
        async with stdio_server() as (incoming, outgoing):
            # The SDK diverts the descriptor, but a plugin's buffered print would be flushed after that ends.
            with redirect_stdout(sys.stderr):
                await server.run(
                    incoming,
                    outgoing,
                    server.create_initialization_options(NotificationOptions(tools_changed=True)),
                )
                agent.registry.close()

    anyio.run(serve)


def build_server(agent: PlanningAgent) -> Server[Any]:
    """The MCP server for an agent, whose own channel must answer at once and ask nobody."""
    handlers = _Handlers(agent)
    return Server(
        "command-agent",
        version=metadata.version("command-agent"),
        instructions="These tools are tested procedures. A result whose status is `waiting` or `unsure` "
        "needs the user: show them its `error`, and do not call the tool again.",
        lifespan=handlers.lifespan,
        on_list_tools=handlers.list_tools,
        on_call_tool=handlers.call_tool,
    )


class _Handlers:
    def __init__(self, agent: PlanningAgent) -> None:
        self._agent = agent
        self._open: list[ToolCall] = []
        self._asked: dict[str, _Asked] = {}

    @asynccontextmanager
    async def lifespan(self, _: Server[Any]) -> AsyncIterator[None]:
        try:
            yield
        finally:
            for call in self._open:
                call.stop_asking()
            # A write under way may finish, so that its outcome is known.
            for call in self._open:
                call.thread.join()

    async def list_tools(self, request: Request, _: Any) -> types.ListToolsResult:
        return types.ListToolsResult(tools=await asyncio.to_thread(list_tools, self._agent.registry))

    async def call_tool(
        self, request: Request, params: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        digest = sha256(json.dumps([params.name, params.arguments or {}], sort_keys=True))
        # A client that dropped a question and calls again gets it again: a new run would wait for that one.
        unanswered = (a for a in self._asked.values() if a.digest == digest and not a.pause.answer.done())
        if not params.request_state and (asked := next(unanswered, None)):
            return self._ask_by_reply(asked)
        try:
            call, next_stop = (
                self._go_on(digest, params) if params.request_state else self._begin(request, params)
            )
        except AgentError as error:
            return as_reply(Result(error.status, error=str(error)))
        is_modern = request.protocol_version in MODERN_PROTOCOL_VERSIONS
        try:
            while isinstance(reached := await asyncio.shield(asyncio.wrap_future(next_stop)), Elicitation):
                if is_modern and not reached.answer.done():
                    return self._ask_by_reply(_Asked(digest, call, reached))
                if not is_modern:
                    reached.reply(await _ask_by_request(request, reached))
                next_stop = reached.following
        except AgentError as error:
            return as_reply(Result(error.status, error=str(error)))
        except BaseException:
            call.stop_asking()
            raise
        if not is_modern and reached.route == "planned" and reached.command:
            await request.session.send_tool_list_changed()
        return as_reply(reached)

    def _begin(
        self, request: Request, params: types.CallToolRequestParams
    ) -> tuple[ToolCall, Future[Elicitation | Result]]:
        self._open = [call for call in self._open if call.thread.is_alive()]
        if len(self._open) >= MAX_OPEN_CALLS:
            raise Invalid(f"{MAX_OPEN_CALLS} calls are running or waiting for an answer. Finish those first.")
        work = work_for(params.name, params.arguments or {}, self._agent.registry)
        call = ToolCall(self._agent.executor.channel, lambda own: work(self._agent.using(own)))
        if not _can_ask(request):
            call.stop_asking()
        self._open.append(call)
        call.thread.start()
        return call, call.first

    def _go_on(
        self, digest: str, params: types.CallToolRequestParams
    ) -> tuple[ToolCall, Future[Elicitation | Result]]:
        asked = self._asked.get(params.request_state or "")
        if asked is None or asked.digest != digest:
            raise Invalid("This answer is not to an open question about this call. See `command-agent runs`.")
        answer = (params.input_responses or {}).get(asked.pause.key)
        asked.pause.reply(answer if isinstance(answer, types.ElicitResult) else None)
        return asked.call, asked.pause.following

    def _ask_by_reply(self, asked: _Asked) -> types.InputRequiredResult:
        state = secrets.token_urlsafe()
        self._asked[state] = asked
        if len(self._asked) > MAX_REMEMBERED_QUESTIONS:
            answered = (key for key, earlier in self._asked.items() if earlier.pause.answer.done())
            del self._asked[next(answered, next(iter(self._asked)))]
        question = types.ElicitRequest(params=asked.pause.form)
        return types.InputRequiredResult(input_requests={asked.pause.key: question}, request_state=state)


def _can_ask(request: Request) -> bool:
    """Whether the client can show a form. An empty `elicitation` capability means that it can."""
    capabilities = request.session.client_capabilities
    elicitation = capabilities.elicitation if capabilities else None
    return elicitation is not None and (elicitation.form is not None or elicitation.url is None)


async def _ask_by_request(request: Request, pause: Elicitation) -> types.ElicitResult | None:
    try:
        return await request.session.elicit_form(
            pause.form.message, pause.form.requested_schema, request.request_id
        )
    except (MCPError, ValueError):
        return None
