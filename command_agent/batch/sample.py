"""What a batch would do, for the person who approves it."""

from typing import Any

from command_agent.batch.table import Row
from command_agent.channels.terminal import one_line
from command_agent.core.command import Command
from command_agent.core.definition import walk
from command_agent.core.errors import AgentError
from command_agent.core.expressions import render, variables_in
from command_agent.core.values import Json

SAMPLE_ROWS = 3


def describe(command: Command, rows: list[Row]) -> str:
    lines = []
    for row in rows[:SAMPLE_ROWS]:
        lines += [f"Row {row.number}", *(f"  {line}" for line in _calls(command, row.shown))]
    if (rest := len(rows) - SAMPLE_ROWS) > 0:
        lines.append(f"… and {rest:,} more")
    return "\n".join(lines)


def _calls(command: Command, inputs: Json) -> list[str]:
    if command.definition is None:
        return [_call(command.name, inputs)]
    known = {name: own["default"] for name, own in command.parameters.items() if "default" in own} | inputs
    return [
        _call(
            step.run,
            {name: _filled_in(template, known) for name, template in step.arguments.items()}
            | dict.fromkeys(step.fill, "(a model fills it)"),
        )
        + (f"  if {step.condition}" if step.condition else "")
        + (f"  for each of {one_line(step.for_each, 60)}" if step.for_each else "")
        for step in walk(command.definition.steps)
        if step.run
    ]


def _call(name: str, arguments: Json) -> str:
    return "  ".join([name, *(f"{key}={one_line(value, 60)}" for key, value in arguments.items())])


def _filled_in(template: Any, known: Json) -> Any:
    """What depends on an earlier step stays a template."""
    try:
        return render(template, known) if set(variables_in(template)) <= set(known) else template
    except AgentError:
        return template
