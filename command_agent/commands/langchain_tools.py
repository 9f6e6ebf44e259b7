"""A LangChain tool as a command. Tools are recognised by class name, as LangChain is slow to import."""

from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import Any

from command_agent.core.command import Command, Effect
from command_agent.core.errors import Failed, Invalid, Unsure
from command_agent.core.functions import wait_for
from command_agent.core.settings import Settings
from command_agent.core.values import Json


def is_tool(candidate: object) -> bool:
    return _inherits(candidate, "BaseTool")


def from_tool(tool: Any, settings: Settings) -> Command:
    """The tool as a command: a write, unless `reads` under `[langchain]` in `config.toml` names it."""
    if tool.handle_tool_error or tool.handle_validation_error:
        # These turn a failure into an ordinary result, which the next step would take for data.
        tool = tool.model_copy(update={"handle_tool_error": False, "handle_validation_error": False})
    takes_one_text = _inherits(tool, "Tool") and tool.args_schema is None
    only_async = getattr(tool, "func", None) is None and getattr(tool, "coroutine", None) is not None

    effect: Effect = "read" if any(fnmatchcase(tool.name, name) for name in _reads(settings)) else "write"

    def call(arguments: Json) -> Any:
        from langsmith import tracing_context

        given = arguments["tool_input"] if takes_one_text else _validated(tool, arguments)
        # A LANGSMITH_TRACING meant for another program would upload the arguments, secrets included.
        with tracing_context(enabled=False):
            result = wait_for(tool.ainvoke(given)) if only_async else tool.invoke(given)
        if _inherits(result, "ToolMessage") and result.status == "error":
            raise (Unsure if effect == "write" else Failed)(f"{tool.name} reported: {result.text[:2000]}")
        return result

    schema = {"properties": tool.args, "required": list(tool.args)} if takes_one_text else _schema_of(tool)
    closed = {"additionalProperties": False} if schema.get("properties") else {}
    return Command(
        name=tool.name,
        description=" ".join(tool.description.split()),
        input_schema={"type": "object"} | closed | schema,
        effect=effect,
        call=call,
    )


def _validated(tool: Any, arguments: Json) -> Json:
    """Run the tool's own validators first: an error from inside the call may come after it has acted."""
    if validate := getattr(tool.tool_call_schema, "model_validate", None):
        try:
            validate(arguments)
        except ValueError as error:
            raise Failed(f"{tool.name} does not take these arguments: {str(error)[:1000]}") from None
    return arguments


def _schema_of(tool: Any) -> Json:
    schema = tool.tool_call_schema
    document = schema if isinstance(schema, dict) else schema.model_json_schema()
    return {key: value for key, value in document.items() if key not in ("title", "description")}


def _reads(settings: Settings) -> Iterable[str]:
    match settings.config.get("langchain", {"reads": []}):
        case {"reads": list(patterns)} if all(isinstance(pattern, str) for pattern in patterns):
            return patterns
    raise Invalid('[langchain] in config.toml takes a list of tool names, such as reads = ["search_*"].')


def _inherits(value: object, name: str) -> bool:
    return any(
        kind.__name__ == name and kind.__module__.startswith("langchain_core.")
        for kind in type(value).__mro__
    )
