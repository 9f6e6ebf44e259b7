"""Letting a stored command stand for a new plan, as it is or with one more input."""

from dataclasses import replace
from datetime import date

from command_agent.core.definition import Definition, Step, walk
from command_agent.core.expressions import Verbatim, render, variables_in
from command_agent.core.task import Task, is_allowed
from command_agent.core.values import Json
from command_agent.learning.literals import Constant, kind_of
from command_agent.learning.naming import name_inputs
from command_agent.learning.parametrize import Lesson, input_schema
from command_agent.learning.revisions import with_arguments
from command_agent.learning.variables import Variable
from command_agent.plans.comparing import Comparison, compare, step_at
from command_agent.plans.walking import command_of, flatten, variables_read
from command_agent.registry.registry import CommandRegistry


def similar_commands(lesson: Lesson, task: Task, registry: CommandRegistry) -> list[Comparison]:
    """The stored commands that run the same commands in the same shape, closest first."""
    names = {step.run for step in walk(lesson.definition.steps) if step.run}
    stored = [
        c.definition for c in registry.calling(names) if c.definition and is_allowed(c.name, task.allowed)
    ]
    comparisons = [
        similar
        for definition in stored
        if (similar := compare_lesson(definition, lesson, task.now.date(), registry))
    ]
    return sorted(comparisons, key=lambda similar: len(similar.differences))


def compare_lesson(
    stored: Definition, lesson: Lesson, today: date, registry: CommandRegistry
) -> Comparison | None:
    return compare(
        stored, lesson.definition.with_values(lesson.values), lesson.values.values(), today, registry
    )


def called_command(lesson: Lesson, registry: CommandRegistry) -> Comparison | None:
    """A plan that does nothing but call one stored command is that command."""
    steps = lesson.definition.steps
    command = command_of(steps[0], registry) if len(steps) == 1 else None
    if not command or not command.definition or replace(steps[0], id="", run="", arguments={}) != Step(id=""):
        return None
    passed_on = {name: f"{{{{ {steps[0].id}.{name} }}}}" for name in command.definition.outputs}
    if (
        not lesson.definition.outputs.items() <= passed_on.items()
        or variables_read(steps[0]) - lesson.values.keys()
    ):
        return None
    return Comparison(command.definition, render(steps[0].arguments, lesson.values))


def widened(similar: Comparison, registry: CommandRegistry) -> tuple[Comparison, str] | None:
    """The stored command with its one differing constant as an input, and that input's name."""
    stored, new = similar.definition, similar.differences[0].new
    places = [found for difference in similar.differences if (found := step_at(stored, difference.path))]
    pairs = {repr((difference.stored, difference.new)) for difference in similar.differences}
    if len(places) != len(similar.differences) or len(pairs) > 1 or not isinstance(new, str | int | float):
        return None
    step, argument = places[0]
    command = command_of(step, registry)
    schema = flatten(command.parameters.get(argument)) if command else {}
    old = step.arguments.get(argument, schema.get("default"))
    is_template = isinstance(old, Verbatim) or "{{" in str([old, new])
    if old is None or is_template or variables_in([s.arguments.get(a) for s, a in places]):
        return None
    use = Constant(value=old, step=step, argument=argument, schema=schema, kind=kind_of(schema, registry))
    variable = Variable(old, uses=[use])
    name_inputs([variable], stored, registry)
    changes: dict[str, Json] = {}
    for step, argument in places:
        changes.setdefault(step.id, {})[argument] = f"{{{{ {variable.name} }}}}"
    entry = input_schema(new, [schema], []) | {"default": old}
    definition = replace(with_arguments(stored, changes), inputs=stored.inputs | {variable.name: entry})
    return Comparison(definition, similar.inputs | {variable.name: new}), variable.name
