"""Options that several subcommands share, and the objects that they configure."""

import sys
from collections.abc import Callable
from contextvars import ContextVar
from typing import TYPE_CHECKING, Annotated, Any

import typer

from command_agent.cli.completion import complete_name
from command_agent.core.errors import Invalid
from command_agent.core.system import expand_home, read_utf8
from command_agent.core.values import Json

if TYPE_CHECKING:
    from command_agent.agent import PlanningAgent

MAX_INPUT_CHARACTERS = 50_000_000

Name = Annotated[str, typer.Argument(metavar="NAME", help="A command's name.", autocompletion=complete_name)]
RunId = Annotated[str, typer.Argument(metavar="ID", help="A run's id, its first characters, or 'last'.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON document, also on failure.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Approve ordinary writes and questions.")]
Allow = Annotated[
    list[str] | None,
    typer.Option(
        "--allow",
        metavar="COMMAND",
        help="Approve a command's calls. Narrower: shell.run:PROGRAM, or a stored command's NAME:fixed.",
    ),
]
Files = Annotated[
    list[str] | None,
    typer.Option("--file", metavar="NAME=PATH", help="An input's value from a file; - is standard input."),
]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show the steps and run none.")]
Rehearse = Annotated[bool, typer.Option("--rehearse", help="Make the reads, list the writes, make none.")]
Quiet = Annotated[bool, typer.Option("--quiet", "-q", help="Show only outputs, questions and errors.")]
NoInput = Annotated[bool, typer.Option("--no-input", help="Never wait for an answer.")]
Model = Annotated[str | None, typer.Option("--model", metavar="PROVIDER:NAME", help="The model to use.")]
Agent = Annotated[str | None, typer.Option("--agent", metavar="NAME", help="Act as this agent profile.")]
Conversation = Annotated[
    str | None, typer.Option("--conversation", metavar="NAME", help="Start or continue this conversation.")
]
Continue = Annotated[bool, typer.Option("--continue", "-c", help="Continue the latest conversation.")]

# In an interactive session, what gives its agent for a channel, planner, model and profile.
SHARED_AGENT: "ContextVar[Callable[..., PlanningAgent] | None]" = ContextVar("shared_agent", default=None)


class _AsGiven:
    def coerce(self, value: Any, param: Any, ctx: Any) -> Any:
        return () if value is None and (param.multiple or param.nargs == -1) else value


def skip_conversion(command: Any) -> None:
    """Have typer leave texts and flags as they are. It would import pydantic for them, a fifth of a run."""
    for parameter in command.get_params(typer.Context(command)):
        described = getattr(parameter, "type_descriptor", None)
        if described and described.annotation in (str, list[str], bool):
            parameter.get_runtime_param = _AsGiven
    for subcommand in getattr(command, "commands", {}).values():
        skip_conversion(subcommand)


def open_agent(
    *,
    yes: bool = False,
    quiet: bool = False,
    no_input: bool = False,
    planner: str = "auto",
    model: str | None = None,
    profile: str | None = None,
) -> "PlanningAgent":
    import atexit

    from command_agent.agent import PlanningAgent
    from command_agent.channels.console import ConsoleChannel

    channel = ConsoleChannel(yes, interactive=not no_input, quiet=quiet)
    if shared := SHARED_AGENT.get():
        return shared(channel, planner, model, profile)
    agent = PlanningAgent(channel=channel, planner=planner, model=model, profile=profile)
    atexit.register(agent.registry.close)
    return agent


def last_conversation(agent: "PlanningAgent") -> str:
    for address in agent.memory.addresses():
        if (address.user, address.agent) == ("", agent.profile or ""):
            return address.conversation
    raise Invalid("There is no conversation to continue. Start one with --conversation NAME.")


def read_inputs(pairs: list[str] | None, files: list[str] | None) -> Json:
    given = [_split(pair, "NAME=VALUE") for pair in pairs or ()]
    given += [(name, read_text(path)) for name, path in (_split(pair, "NAME=PATH") for pair in files or ())]
    inputs = dict(given)
    if len(inputs) < len(given):
        names = [name for name, _ in given]
        raise Invalid(f"The input {max(names, key=names.count)} is given twice.")
    return inputs


def read_text(path: str) -> str:
    """A file's text with its line ends as they are; `-` is standard input."""
    source = sys.stdin.fileno() if path == "-" else expand_home(path)
    text = read_utf8(source, MAX_INPUT_CHARACTERS + 1, path)
    if len(text) > MAX_INPUT_CHARACTERS:
        raise Invalid(f"{path} is over the limit of {MAX_INPUT_CHARACTERS:,} characters for an input.")
    return text


def _split(pair: str, form: str) -> tuple[str, str]:
    name, equals, value = pair.partition("=")
    if not equals or not name:
        raise Invalid(f"Write each input as {form}, with quotes around a value that has spaces.")
    return name, value
