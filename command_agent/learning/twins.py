"""Finding that a plan is a stored command with certain inputs, or differs from one only in a constant."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date
from itertools import islice, product
from typing import Any

from command_agent.core.definition import Definition, Step, walk
from command_agent.core.errors import AgentError
from command_agent.core.expressions import render, sole_expression, variables_in
from command_agent.core.schemas import conform
from command_agent.core.task import Task, is_allowed
from command_agent.core.values import Json
from command_agent.learning.parametrize import Lesson
from command_agent.plans.comparing import procedure, skeleton
from command_agent.plans.walking import command_of, variables_read
from command_agent.registry.registry import CommandRegistry

MOST_GUESSES = 100

Path = tuple[str | int, ...]


@dataclass(frozen=True)
class Difference:
    path: Path
    stored: Any
    new: Any


@dataclass(frozen=True)
class Twin:
    """With these inputs the stored command makes the plan's calls, but for the `differences`."""

    definition: Definition
    inputs: Json
    differences: tuple[Difference, ...] = ()


def stored_twins(lesson: Lesson, task: Task, registry: CommandRegistry) -> list[Twin]:
    """The stored commands that run the same commands in the same shape, closest first."""
    names = {step.run for step in walk(lesson.definition.steps) if step.run}
    stored = [
        c.definition for c in registry.calling(names) if c.definition and is_allowed(c.name, task.allowed)
    ]
    twins = [
        twin for definition in stored if (twin := compare(definition, lesson, task.now.date(), registry))
    ]
    return sorted(twins, key=lambda twin: len(twin.differences))


def compare(stored: Definition, lesson: Lesson, today: date, registry: CommandRegistry) -> Twin | None:
    if [step.run for step in walk(stored.steps)] != [step.run for step in walk(lesson.definition.steps)]:
        return None
    target = procedure(lesson.definition, lesson.values, registry)
    bound: Json = {}
    for difference in _differences(skeleton(stored, registry), target, ()):
        expression = sole_expression(difference.stored)
        value = _default_at(stored, difference.path, registry) if difference.new is None else difference.new
        if expression and expression.source in stored.inputs and not variables_in(value):
            bound.setdefault(expression.source, render(value, {}))
    best: Twin | None = None
    for inputs in islice(_guesses(stored, bound, lesson), MOST_GUESSES):
        try:
            inputs = conform(inputs, stored.input_schema, today, partial=True)
        except AgentError:
            continue
        differences = tuple(_differences(procedure(stored, inputs, registry), target, ()))
        if best is None or len(differences) < len(best.differences):
            best = Twin(stored, inputs, differences)
        if not differences:
            break
    return best


def wrapped_twin(lesson: Lesson, registry: CommandRegistry) -> Twin | None:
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
    return Twin(command.definition, render(steps[0].arguments, lesson.values))


def _guesses(stored: Definition, bound: Json, lesson: Lesson) -> Iterator[Json]:
    """An input that is only part of an argument cannot be read off it, so the request's values are tried."""
    read = variables_in(stored.outputs).union(*map(variables_read, stored.steps))
    unbound = [name for name in stored.inputs if name in read and name not in bound]
    values = sorted(lesson.values.values(), key=lambda value: value in bound.values())
    choices = [
        [*values, *([e["default"]] if "default" in e else [])]
        for e in map(stored.inputs.__getitem__, unbound)
    ]
    return (bound | dict(zip(unbound, guess, strict=True)) for guess in product(*choices))


def _differences(stored: Any, new: Any, path: Path) -> Iterator[Difference]:
    if isinstance(stored, dict) and isinstance(new, dict):
        for key in {**stored, **new}:
            yield from _differences(stored.get(key), new.get(key), (*path, key))
    elif isinstance(stored, list) and isinstance(new, list) and len(stored) == len(new):
        for index, pair in enumerate(zip(stored, new, strict=True)):
            yield from _differences(*pair, (*path, index))
    elif stored != new or isinstance(stored, bool) != isinstance(new, bool):
        yield Difference(path, stored, new)


def step_at(definition: Definition, path: Path) -> tuple[Step, str] | None:
    """The step and the argument that a path such as steps.0.with.count names."""
    steps, rest = definition.steps, path
    while len(rest) > 2 and rest[0] == "steps" and isinstance(rest[1], int):
        step, rest = steps[rest[1]], rest[2:]
        if len(rest) == 2 and rest[0] == "with":
            return step, str(rest[1])
        steps = step.steps
    return None


def _default_at(definition: Definition, path: Path, registry: CommandRegistry) -> Any:
    found = step_at(definition, path)
    command = command_of(found[0], registry) if found else None
    return command.parameters.get(found[1], {}).get("default") if command and found else None
