"""A rehearsal makes the reads and lists the writes. What only a write could tell stays unknown."""

from collections.abc import Sequence
from typing import Any

from command_agent.core.command import Command
from command_agent.core.definition import Step
from command_agent.core.events import Message
from command_agent.core.expressions import variables_in
from command_agent.core.values import Json, abridge, as_text, map_leaves
from command_agent.execution.binding import Bound
from command_agent.execution.explaining import explain
from command_agent.execution.files.paths import files_named, paths_of
from command_agent.execution.scope import Scope


class Unknown(dict[str, Any]):
    """The value of a step that a rehearsal did not make."""


def stands_in(command: Command, step: Step, scope: Scope, bound: Bound, address: str) -> bool:
    """Whether the call is not to be made: a write, or a read of a file that a listed write would change."""
    run = scope.run
    if not run.policy.rehearse:
        return False
    files = set(files_named(paths_of(command, bound.arguments), run.path))
    if not command.writes(bound.arguments):
        if spoiled := not files.isdisjoint(run.tally.unwritten):
            run.tell(Message(f"Step {address} ({command.name}) would read a file that is written first."))
        return spoiled
    kept = command.keeps(bound.arguments) if command.keeps else ()
    run.tally.unwritten |= files - {run.path(text).resolve() for text in kept if len(files) > 1}
    _list(command.name, bound.arguments, explain(step, scope, bound.arguments), scope)
    return True


def is_known(value: Any) -> bool:
    """Whether a call really gave this value. A skipped step or a rehearsed write gives none."""
    return value is not None and not isinstance(value, Unknown)


def is_unknown(template: Any, scope: Scope) -> bool:
    return scope.run.policy.rehearse and any(
        holds_unknown(scope.variables.get(name)) for name in variables_in(template)
    )


def list_unknown(step: Step, scope: Scope, address: str) -> Unknown:
    """List the writes of a step that needs an unknown value, with those expressions as they are written."""
    scope.run.tell(
        Message(f"Step {address} depends on a write that was not made, so it is listed as written.")
    )
    _list_steps([step], scope.inner({}))
    return Unknown()


def _list_steps(steps: Sequence[Step], scope: Scope) -> None:
    for step in steps:
        inner = scope.inner({} if step.for_each is None else {step.item: Unknown()})
        command = scope.run.plan.commands.get(step.run)
        if command is None:
            _list_steps(step.steps, inner)
        elif command.definition:
            unknown = dict.fromkeys(command.definition.inputs, Unknown())
            _list_steps(command.definition.steps, scope.inner(unknown))
        elif command.effect == "write":
            _list(command.name, _as_far_as_known(step.arguments, inner), {}, scope)
        scope.variables[step.id] = Unknown()


def _as_far_as_known(arguments: Json, scope: Scope) -> Any:
    return map_leaves(lambda leaf: leaf if is_unknown(leaf, scope) else scope.render(leaf), arguments)


def _list(command: str, arguments: Json, notes: dict[str, str], scope: Scope) -> None:
    run = scope.run
    masked = run.secrets.mask(arguments)
    run.tally.listed.append({"run": command, "with": masked})
    parts = (
        f"{name}={abridge(as_text([abridge(value, 100, 3)])[1:-1], 300)}"
        + (f" ({notes[name]})" if name in notes else "")
        for name, value in masked.items()
    )
    run.tell(Message(f"Would call {command}  {'  '.join(parts)}".strip()))


def holds_unknown(value: Any, depth: int = 0) -> bool:
    """A loop or a group gives its steps' values in a list."""
    is_nested = isinstance(value, list) and depth < 3
    return isinstance(value, Unknown) or (
        is_nested and any(holds_unknown(v, depth + 1) for v in value[:1000])
    )
