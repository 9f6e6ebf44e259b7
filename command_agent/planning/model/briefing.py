"""The opening messages to the planning model: the rules, the commands, the data's shapes and the request."""

from collections.abc import Iterable

from command_agent.core.context import ChatMessage
from command_agent.core.definition import Step
from command_agent.core.expressions import as_template
from command_agent.core.request import Request
from command_agent.core.secrets import SECRET_PREFIX
from command_agent.core.settings import Settings
from command_agent.core.task import Task, is_allowed
from command_agent.core.values import Json, abridge
from command_agent.models.providers import positive
from command_agent.planning.model.catalog import Catalog, wire_size
from command_agent.planning.model.prompts import in_sections, prompt
from command_agent.planning.model.reply import SCHEMA
from command_agent.planning.model.shapes import describe_files, describe_variables, quoted

MAX_BYTES = "COMMAND_AGENT_PLANNER_MAX_BYTES"
DEFAULT_MAX_BYTES = 64_000

# What the standard commands may take, which keeps a file chore's request under 16 kB.
_STANDARD_BYTES = 8_600
# The model's name and options, the roles, and the headings of the commands.
_ENVELOPE_BYTES = 400
# A very long request or conversation goes over the limit sooner than it crowds out the commands.
_FEWEST_COMMAND_BYTES = 5_000


def opening(
    request: Request, catalog: Catalog, settings: Settings, setback: str = "", notes: Iterable[str] = ()
) -> list[ChatMessage]:
    """The first two messages. `notes` are the answers and previews of earlier rounds."""
    task = request.task
    rules = prompt("rules", python=prompt("python" if catalog.has_python else "no_python"))
    if catalog.has_tools or "://" in task.request:
        rules += f"\n\n{prompt('tool_rules')}"
    secrets = sorted(name for name in settings.names() if name.startswith(SECRET_PREFIX))
    likely = task.likely if task.likely and is_allowed(task.likely.command, task.allowed) else None
    situation = {
        "instructions": task.instructions,
        "likely": f"{likely.command} with {quoted(_by_reference(likely.inputs, task))}" if likely else "",
        "files": describe_files(request),
        "variables": describe_variables(request),
        "secrets": ", ".join(f"{{{{ secrets.{name.removeprefix(SECRET_PREFIX)} }}}}" for name in secrets),
        "done": _listed(task.done),
        "remaining": _listed(task.remaining),
        "notes": "\n".join(notes),
        "setback": setback,
        "outputs": ", ".join(task.outputs),
        "today": f"{task.now:%A %Y-%m-%d}",
        "request": task.request,
    }
    fixed = wire_size(rules) + wire_size(in_sections(situation)) + wire_size(quoted(SCHEMA)) + _ENVELOPE_BYTES
    room = max(int(positive(settings, MAX_BYTES, DEFAULT_MAX_BYTES)) - fixed, _FEWEST_COMMAND_BYTES)
    commands = catalog.sections(room, min(_STANDARD_BYTES, room), situation["files"])
    return [("system", rules), ("user", in_sections(commands | situation))]


def _by_reference(inputs: Json, task: Task) -> Json:
    """The inputs, with a reference for each one given beside the request, which the model must not see."""
    return {name: as_template(name) if name in task.inputs else value for name, value in inputs.items()}


def _listed(steps: Iterable[Step]) -> str:
    return "\n".join(quoted(abridge(step.to_dict(), 3000, 20)) for step in steps)
