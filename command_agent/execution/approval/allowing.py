"""What `--allow` approves: `COMMAND`, `COMMAND:PROGRAM`, or a stored command's `NAME:fixed`."""

import shlex

from command_agent.core.command import Command
from command_agent.core.definition import Step
from command_agent.core.expressions import variables_in
from command_agent.core.patterns import lazy_compile
from command_agent.execution.binding import Bound
from command_agent.execution.scope import Scope

# With one of these set, the program's name may stand for other code.
_REDIRECTING = lazy_compile(r"PATH|(?:DY)?LD_.*")


def is_allowed(command: Command, step: Step, scope: Scope, bound: Bound) -> bool:
    allow = scope.run.policy.allow
    if command.name in allow or narrowest_name(command, bound) in allow:
        return True
    return bool(allow and (owner := _owner(scope)) and f"{owner}:fixed" in allow and _is_fixed(step, bound))


def narrowest_name(command: Command, bound: Bound) -> str:
    """`shell.run:git` for a command that runs a program, as it is spelled in the call."""
    lines = (name for name, schema in command.parameters.items() if schema.get("x-command-line"))
    words = bound.arguments.get(next(lines, ""))
    if not words or any(map(_REDIRECTING.fullmatch, bound.arguments.get("env") or ())):
        return command.name
    return f"{command.name}:{words[0]}"


def flag_for(command: Command, bound: Bound) -> str:
    return f"--allow {shlex.quote(narrowest_name(command, bound))}"


def _owner(scope: Scope) -> str | None:
    """The stored command whose file holds the step."""
    plan = scope.run.plan
    return scope.owner or (None if plan.revised or plan.route == "planned" else plan.command)


def _is_fixed(step: Step, bound: Bound) -> bool:
    """The file spells the whole call out: no input, reply, model or edit has a part in it."""
    own = {name for name, origin in bound.origins.items() if origin == "the command"} == bound.origins.keys()
    return own and not step.fill and variables_in(step.arguments) <= {"now", "today", "secrets"}
