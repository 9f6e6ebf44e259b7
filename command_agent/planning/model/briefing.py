"""The first message to the planning model: the commands, the shapes of the data and the request."""

from collections.abc import Iterable

from command_agent.core.context import Turn
from command_agent.core.definition import Step
from command_agent.core.request import Request
from command_agent.core.secrets import SECRET_PREFIX
from command_agent.core.settings import Settings
from command_agent.core.task import Task, is_allowed
from command_agent.core.values import Json, abridge
from command_agent.planning.model.prompts import in_sections, prompt
from command_agent.planning.model.reply import SCHEMA
from command_agent.planning.model.shapes import describe_files, describe_variables, quoted
from command_agent.planning.model.shortlist import Shortlist, wire_size

MAX_REQUEST_BYTES = 12_000

# The model's name and options, the roles, and the headings of the commands.
_ENVELOPE_BYTES = 350
# A very long request or conversation goes over the limit sooner than it crowds out the commands.
_FEWEST_COMMAND_BYTES = 5_000


def brief(request: Request, shortlist: Shortlist, settings: Settings, setback: str) -> list[Turn]:
    rules = prompt("rules")
    secrets = sorted(name for name in settings.names() if name.startswith(SECRET_PREFIX))
    task = request.task
    likely = task.likely if task.likely and is_allowed(task.likely.command, task.allowed) else None
    situation = {
        "instructions": task.instructions,
        "likely": f"{likely.command} with {quoted(_from_request(likely.inputs, task))}" if likely else "",
        "files": describe_files(request),
        "variables": describe_variables(request),
        "secrets": ", ".join(f"{{{{ secrets.{name.removeprefix(SECRET_PREFIX)} }}}}" for name in secrets),
        "done": _listed(task.done),
        "remaining": _listed(task.remaining),
        "setback": setback,
        "outputs": ", ".join(task.outputs),
        "today": f"{task.now:%A %Y-%m-%d}",
        "request": task.request,
    }
    fixed = wire_size(rules) + wire_size(in_sections(situation)) + wire_size(quoted(SCHEMA))
    budget = max(MAX_REQUEST_BYTES - _ENVELOPE_BYTES - fixed, _FEWEST_COMMAND_BYTES)
    return [("system", rules), ("user", in_sections(shortlist.sections(budget) | situation))]


def _from_request(inputs: Json, task: Task) -> Json:
    return {name: f"{{{{ {name} }}}}" if name in task.inputs else value for name, value in inputs.items()}


def _listed(steps: Iterable[Step]) -> str:
    return "\n".join(quoted(abridge(step.to_dict(), 500, 20)) for step in steps)
