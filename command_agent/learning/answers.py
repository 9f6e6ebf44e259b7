"""Keeping in a stored command what the person said about ambiguous data, so that it is asked once."""

from collections.abc import Sequence
from dataclasses import replace

from command_agent.core.definition import Definition, Step, walk
from command_agent.core.expressions import literal, variables_in
from command_agent.core.task import Call, step_id_of


def with_answers(definition: Definition, calls: Sequence[Call]) -> Definition:
    """With each answer as an argument of its step. One that an expression gives is left as it is."""

    def visit(step: Step) -> Step:
        arguments = dict(step.arguments)
        for call in (call for call in calls if call.answers and _step_of(call, definition, calls) is step):
            for name, answer in literal(call.answers).items():
                given = arguments.get(name)
                if not variables_in(given):
                    both_maps = isinstance(given, dict) and isinstance(answer, dict)
                    arguments[name] = given | answer if both_maps else answer
        return replace(step, arguments=arguments, steps=tuple(map(visit, step.steps)))

    return replace(definition, steps=tuple(map(visit, definition.steps)))


def _step_of(call: Call, definition: Definition, calls: Sequence[Call]) -> Step | None:
    """The step with the call's id or, as learning may rename steps, the only one that it can have been."""
    steps = [step for step in walk(definition.steps) if step.run == call.command]
    if named := [step for step in steps if step.id == step_id_of(call.address)]:
        return named[0]
    callers = {step_id_of(other.address) for other in calls if other.command == call.command}
    return steps[0] if len(steps) == len(callers) == 1 else None
