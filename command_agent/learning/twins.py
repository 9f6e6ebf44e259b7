"""Finding that a plan is a stored command with certain inputs, or differs from one only in a constant."""

from dataclasses import replace
from datetime import date

from command_agent.core.definition import Definition, Step, walk
from command_agent.core.expressions import render
from command_agent.core.task import Task, is_allowed
from command_agent.learning.parametrize import Lesson
from command_agent.plans.comparing import Comparison, compare
from command_agent.plans.walking import command_of, variables_read
from command_agent.registry.registry import CommandRegistry


def stored_twins(lesson: Lesson, task: Task, registry: CommandRegistry) -> list[Comparison]:
    """The stored commands that run the same commands in the same shape, closest first."""
    names = {step.run for step in walk(lesson.definition.steps) if step.run}
    stored = [
        c.definition for c in registry.calling(names) if c.definition and is_allowed(c.name, task.allowed)
    ]
    twins = [
        twin
        for definition in stored
        if (twin := compare_lesson(definition, lesson, task.now.date(), registry))
    ]
    return sorted(twins, key=lambda twin: len(twin.differences))


def compare_lesson(
    stored: Definition, lesson: Lesson, today: date, registry: CommandRegistry
) -> Comparison | None:
    return compare(
        stored, lesson.definition.with_values(lesson.values), lesson.values.values(), today, registry
    )


def wrapped_twin(lesson: Lesson, registry: CommandRegistry) -> Comparison | None:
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
