"""The tools that `command-agent mcp` offers: how each is described, and what a call of it does."""

from collections.abc import Callable
from functools import partial

from mcp import types

from command_agent.agent import PlanningAgent
from command_agent.core.command import Command
from command_agent.core.definition import walk
from command_agent.core.errors import Invalid, suggest
from command_agent.core.result import EXIT_CODES, Result
from command_agent.core.schemas import check_names, first_error
from command_agent.core.secrets import Secrets
from command_agent.core.task import MAX_REQUEST_LENGTH, Task, named_outputs
from command_agent.core.values import Json, as_text
from command_agent.execution.executor import new_task
from command_agent.execution.replies.shapes import SHAPES_OWNER, ReplyShapes
from command_agent.journal.storage import Storage
from command_agent.planning.model import plan_from_reply, planning_brief
from command_agent.plans.walking import command_of
from command_agent.registry.registry import CommandRegistry

Work = Callable[[PlanningAgent], Result]

_TEXT_OR_NULL = {"anyOf": [{"type": "string"}, {"type": "null"}]}
# Without the plan and the steps, which would cost the caller tokens.
_RESULT: Json = {
    "status": {"type": "string", "enum": list(EXIT_CODES)},
    "run": _TEXT_OR_NULL,
    "route": _TEXT_OR_NULL,
    "command": _TEXT_OR_NULL,
    "outputs": {"type": "object"},
    "model": {"type": "object"},
    "error": _TEXT_OR_NULL,
}
_REQUEST = {
    "request": {"type": "string", "description": "The chore, with its file names and values."},
    "inputs": {"type": "object", "description": "Values that the request marks as [description](name)."},
}


def _takes(**more: Json) -> Json:
    properties = _REQUEST | more
    return {
        "type": "object",
        "properties": properties,
        "required": ["request"],
        "additionalProperties": False,
    }


def _gives(outputs: Json) -> Json:
    return {"type": "object", "properties": _RESULT | {"outputs": outputs}, "required": list(_RESULT)}


DO = types.Tool(
    name="do",
    description="Do a chore that is described in plain words. It recalls a stored command or plans a new "
    "one, and asks the user before any write. Prefer a stored command's own tool when one fits. If it "
    "declines, you can plan the chore yourself: see planning_brief.",
    input_schema=_takes(
        save={"type": "string", "description": "A name to store the procedure under, as a new tool."},
        plan={"type": "object", "description": "Your reply to planning_brief for this request."},
    ),
    output_schema=_gives({"type": "object"}),
    annotations=types.ToolAnnotations(read_only_hint=False),
)
BRIEF = types.Tool(
    name="planning_brief",
    description="Get the rules and commands with which to plan a chore yourself. Nothing is run. Pass the "
    "JSON object that the brief asks for to `do` as `plan`, with the same request, and `save` to keep it.",
    input_schema=_takes(find={"type": "string", "description": "Names of, or words for, more commands."}),
    output_schema=_gives({"type": "object", "properties": {"brief": {"type": "string"}}}),
    annotations=types.ToolAnnotations(read_only_hint=True),
)
_OWN = {tool.name: tool for tool in (DO, BRIEF)}


def list_tools(registry: CommandRegistry) -> list[types.Tool]:
    only_reads: dict[str, bool] = {}
    stored = [
        types.Tool(
            name=command.name,
            description=command.description,
            input_schema=command.input_schema,
            output_schema=_gives(command.output_schema),
            annotations=types.ToolAnnotations(read_only_hint=_only_reads(command, registry, only_reads)),
        )
        for command in registry.stored()
        if command.name not in _OWN
    ]
    return [DO, *stored, BRIEF]


def work_for(name: str, arguments: Json, registry: CommandRegistry) -> Work:
    """What a call of this tool does, or `Invalid`."""
    if tool := _OWN.get(name):
        check_names(set(arguments), tool.input_schema)
        if fault := first_error(arguments, tool.input_schema):
            raise Invalid(f"{fault.path[0]} must be of type {fault.validator_value}.")
        if arguments.get("save") in _OWN:
            raise Invalid(f"{arguments['save']!r} is the name of a tool of this server. Give `save` another.")
        return partial(_do if tool is DO else _brief, **arguments)
    if "." in name or not ((command := registry.resolve(name)) and command.learned):
        offered = [*_OWN, *(command.name for command in registry.stored())]
        raise Invalid(f"There is no tool named {name!r}.{suggest(name, offered)}")
    return lambda agent: agent.run(name, arguments, relayed=True)


def as_reply(result: Result) -> types.CallToolResult:
    document = {key: getattr(result, key) for key in _RESULT}
    return types.CallToolResult(
        content=[types.TextContent(text=as_text(document))],
        structured_content=document,
        is_error=result.status != "done",
    )


def _do(
    agent: PlanningAgent,
    request: str,
    inputs: Json | None = None,
    save: str | None = None,
    plan: Json | None = None,
) -> Result:
    if plan is not None:
        plan = plan_from_reply(plan, _task(request, inputs), agent.registry).plan.to_dict()
    return agent.do(request, inputs, plan, save, relayed=True)


def _brief(agent: PlanningAgent, request: str, inputs: Json | None = None, find: str = "") -> Result:
    shapes = ReplyShapes(Storage(agent.executor.journal, SHAPES_OWNER))
    brief = planning_brief(_task(request, inputs), agent.registry, find, shapes)
    return Result("done", outputs={"brief": Secrets(agent.registry.settings).mask(brief)})


def _task(request: str, inputs: Json | None) -> Task:
    if not request.strip() or len(request) > MAX_REQUEST_LENGTH:
        raise Invalid(f"A request has 1 to {MAX_REQUEST_LENGTH:,} characters. Pass long text in `inputs`.")
    wanted = tuple(name for name in named_outputs(request) if name not in (inputs or {}))
    return new_task(request, inputs=inputs or {}, outputs=wanted)


def _only_reads(command: Command | None, registry: CommandRegistry, known: dict[str, bool]) -> bool:
    """Whether no step can write, at any depth. A command that is missing or calls itself may write."""
    if command is None or command.definition is None:
        return command is not None and command.effect == "read"
    if command.name not in known:
        known[command.name] = False
        called = (command_of(step, registry) for step in walk(command.definition.steps) if step.run)
        known[command.name] = all(_only_reads(each, registry, known) for each in called)
    return known[command.name]
