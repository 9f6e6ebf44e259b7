"""`command-agent mcp`: the stored commands as typed tools, and `do`."""

import asyncio
import hashlib
import json
import secrets
import sys
from collections.abc import AsyncIterator, Callable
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
from command_agent.core.channel import Channel
from command_agent.core.errors import AgentError, Invalid, suggest
from command_agent.core.result import Result
from command_agent.core.schemas import check_names, first_error
from command_agent.core.values import Json, as_text
from command_agent.serve.mcp_asking import Conversation, Pause

MAX_OPEN_CALLS = 64
MAX_REMEMBERED_QUESTIONS = 256

DO = types.Tool(
    name="do",
    description="Do a chore that is described in plain words. It recalls a stored command or plans a new "
    "one, and asks the user before any write. Prefer a stored command's own tool when one fits.",
    input_schema={
        "type": "object",
        "properties": {
            "request": {"type": "string", "description": "The chore, with its file names and values."},
            "inputs": {
                "type": "object",
                "description": "Values that the request marks as [description](name).",
            },
            "save": {"type": "string", "description": "A name to store the procedure under, as a new tool."},
        },
        "required": ["request"],
        "additionalProperties": False,
    },
)

Request = ServerRequestContext[Any, Any]


class _Asked(NamedTuple):
    call: str
    conversation: Conversation
    pause: Pause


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
    """The agent's own channel must never wait: it answers only what needs no person."""
    tools = _Tools(agent)
    return Server(
        "command-agent",
        version=metadata.version("command-agent"),
        instructions="These tools are tested procedures. A result whose status is `waiting` or `unsure` "
        "needs the user: show them its `error`, and do not call the tool again.",
        lifespan=tools.lifespan,
        on_list_tools=tools.list_tools,
        on_call_tool=tools.call_tool,
    )


class _Tools:
    def __init__(self, agent: PlanningAgent) -> None:
        self._agent = agent
        self._open: list[Conversation] = []
        self._asked: dict[str, _Asked] = {}

    @asynccontextmanager
    async def lifespan(self, _: Server[Any]) -> AsyncIterator[None]:
        try:
            yield
        finally:
            for conversation in self._open:
                conversation.hang_up()
            # A write under way may finish, so that its outcome is known.
            for conversation in self._open:
                conversation.thread.join()

    async def list_tools(self, request: Request, _: Any) -> types.ListToolsResult:
        stored = await asyncio.to_thread(self._agent.registry.stored)
        tools = [
            types.Tool(name=command.name, description=command.description, input_schema=command.input_schema)
            for command in stored
            if command.name != DO.name
        ]
        return types.ListToolsResult(tools=[DO, *tools])

    async def call_tool(
        self, request: Request, params: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        call = hashlib.sha256(
            json.dumps([params.name, params.arguments or {}], sort_keys=True).encode()
        ).hexdigest()
        try:
            conversation, coming = (
                self._go_on(call, params) if params.request_state else self._begin(request, params)
            )
        except AgentError as error:
            return _reply(Result(error.status, error=str(error)))
        is_modern = request.protocol_version in MODERN_PROTOCOL_VERSIONS
        try:
            while isinstance(reached := await asyncio.shield(asyncio.wrap_future(coming)), Pause):
                if is_modern and not reached.answer.done():
                    return self._ask_by_reply(_Asked(call, conversation, reached))
                if not is_modern:
                    reached.reply(await _ask_by_request(request, reached))
                coming = reached.following
        except BaseException:
            conversation.hang_up()
            raise
        if not is_modern and reached.route == "planned" and reached.command:
            await request.session.send_tool_list_changed()
        return _reply(reached)

    def _begin(
        self, request: Request, params: types.CallToolRequestParams
    ) -> tuple[Conversation, Future[Pause | Result]]:
        self._open = [conversation for conversation in self._open if conversation.thread.is_alive()]
        if len(self._open) >= MAX_OPEN_CALLS:
            raise Invalid(f"{MAX_OPEN_CALLS} calls are running or waiting for an answer. Finish those first.")
        conversation = Conversation(
            self._agent.executor.channel, self._work(params.name, params.arguments or {})
        )
        if not _can_ask(request):
            conversation.hang_up()
        self._open.append(conversation)
        conversation.thread.start()
        return conversation, conversation.first

    def _go_on(
        self, call: str, params: types.CallToolRequestParams
    ) -> tuple[Conversation, Future[Pause | Result]]:
        asked = self._asked.get(params.request_state or "")
        if asked is None or asked.call != call:
            raise Invalid("This answer is not to an open question about this call. See `command-agent runs`.")
        answer = (params.input_responses or {}).get(asked.pause.key)
        asked.pause.reply(answer if isinstance(answer, types.ElicitResult) else None)
        return asked.conversation, asked.pause.following

    def _ask_by_reply(self, asked: _Asked) -> types.InputRequiredResult:
        state = secrets.token_urlsafe()
        self._asked[state] = asked
        if len(self._asked) > MAX_REMEMBERED_QUESTIONS:
            answered = (key for key, earlier in self._asked.items() if earlier.pause.answer.done())
            del self._asked[next(answered, next(iter(self._asked)))]
        question = types.ElicitRequest(params=asked.pause.form)
        return types.InputRequiredResult(input_requests={asked.pause.key: question}, request_state=state)

    def _work(self, name: str, arguments: Json) -> Callable[[Channel], Result]:
        registry = self._agent.registry

        def work(channel: Channel) -> Result:
            agent = self._agent.using(channel)
            return (
                agent.do(**arguments, relayed=True)
                if name == DO.name
                else agent.run(name, arguments, relayed=True)
            )

        if name == DO.name:
            check_names(set(arguments), DO.input_schema)
            if fault := first_error(arguments, DO.input_schema):
                raise Invalid(f"{fault.path[0]} must be of type {fault.validator_value}.")
            if arguments.get("save") == DO.name:
                raise Invalid(f"{DO.name!r} is this tool's own name. Give `save` another.")
        elif "." in name or not ((command := registry.resolve(name)) and command.learned):
            offered = [DO.name, *(command.name for command in registry.stored())]
            raise Invalid(f"There is no tool named {name!r}.{suggest(name, offered)}")
        return work


def _can_ask(request: Request) -> bool:
    """An empty `elicitation` capability means forms."""
    capabilities = request.session.client_capabilities
    elicitation = capabilities.elicitation if capabilities else None
    return elicitation is not None and (elicitation.form is not None or elicitation.url is None)


async def _ask_by_request(request: Request, pause: Pause) -> types.ElicitResult | None:
    try:
        return await request.session.elicit_form(
            pause.form.message, pause.form.requested_schema, request.request_id
        )
    except (MCPError, ValueError):
        return None


def _reply(result: Result) -> types.CallToolResult:
    """Without the plan and the steps, which would cost the caller tokens."""
    document = {
        key: getattr(result, key)
        for key in ("status", "run", "route", "command", "outputs", "model", "error")
    }
    return types.CallToolResult(
        content=[types.TextContent(text=as_text(document))],
        structured_content=document,
        is_error=result.status != "done",
    )
