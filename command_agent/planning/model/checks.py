"""Checking a model's plan before it runs, with all its faults reported at once."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from command_agent.core.command import Command
from command_agent.core.definition import Definition, Step, walk
from command_agent.core.errors import Invalid
from command_agent.core.expressions import expressions_in, sole_expression
from command_agent.core.schemas import conform
from command_agent.core.task import Task
from command_agent.core.values import Json, as_text
from command_agent.execution.check import plan_faults
from command_agent.execution.replies.shapes import ReplyShapes, Shape, describe, lists_in, merged
from command_agent.planning.model.reply import as_plan, refuse
from command_agent.plans.walking import command_of
from command_agent.registry.registry import CommandRegistry

MAX_STEPS = 50

# "Returns at most 5 events."
_STATED_LIMIT = re.compile(
    r"(?i)\b(?:returns?|gives?|lists?)\b[^.]{0,30}?\b(?:at most|up to|the first) (\d+)\b"
)


def checked_plan(
    reply: Json,
    task: Task,
    registry: CommandRegistry,
    more_faults: Callable[[Definition], list[str]] = lambda plan: [],
) -> Definition:
    plan, given = as_plan(reply, task), task.inputs | task.variables
    faults = [
        *_plan_faults(plan, task, finished=reply["action"] == "plan"),
        *_input_faults(plan, task),
        *_code_faults(plan),
        *plan_faults(plan, registry, known=given, allowed=task.allowed),
    ]
    try:
        faults += more_faults(plan)
    except Invalid:  # An expression that does not parse, which is among the faults already.
        if not faults:
            raise
    refuse(faults)
    return plan


def doubts(plan: Definition, task: Task, registry: CommandRegistry, shapes: ReplyShapes) -> list[str]:
    """Where the plan does not fit what its tools have replied before, or say of themselves."""
    checker = _ShapeChecker(registry, shapes)
    known = checker.steps(task.done, {})
    checker.found.clear()
    checker.template("outputs", plan.outputs, checker.steps(plan.steps, known))
    return list(dict.fromkeys(checker.found))


def _plan_faults(plan: Definition, task: Task, *, finished: bool) -> Iterator[str]:
    if not plan.steps and not (task.done and finished):
        yield "it has no steps. If no command can do this, decline"
    if len(list(walk((*task.done, *plan.steps)))) > MAX_STEPS:
        yield f"a plan has at most {MAX_STEPS} steps. Use for_each for what repeats"
    for name in {step.id for step in task.done}.intersection(step.id for step in plan.steps):
        yield f"a step {name!r} has run already. Give only new steps, with new ids"
    if finished and (missing := [name for name in task.outputs if name not in plan.outputs]):
        yield f"these outputs are missing: {', '.join(missing)}"


def _input_faults(plan: Definition, task: Task) -> Iterator[str]:
    for name, value in plan.values.items():
        try:
            conform({name: value}, plan.input_schema, task.now.date(), partial=True)
        except Invalid as error:
            yield f"input {error}"


def _code_faults(plan: Definition) -> Iterator[str]:
    import ast

    variables = {step.id for step in walk(plan.steps)}
    for step in (step for step in walk(plan.steps) if step.run == "python.compute"):
        try:
            tree = ast.parse(str(step.arguments.get("code", "")))
        except (SyntaxError, ValueError, RecursionError) as error:
            yield f"the code of step {step.id!r} is not Python 3.11: {error}"
            continue
        for node in ast.walk(tree):
            match node:
                case ast.Attribute(ast.Name(name), "result" | "rows" as key) if name in variables:
                    yield f"in the code of step {step.id!r}, {name} is a dict: write {name}[{key!r}]"


# What a variable is known to be, and the command that it came from.
_Known = dict[str, tuple[Shape, Command]]


class _ShapeChecker:
    def __init__(self, registry: CommandRegistry, shapes: ReplyShapes) -> None:
        self._registry, self._shapes = registry, shapes
        self.found: list[str] = []

    def steps(self, steps: Sequence[Step], outer: _Known) -> _Known:
        known = dict(outer)
        for step in steps:
            where, inner = f"step {step.id!r}", dict(known)
            self.template(where, step.for_each, known)
            if step.for_each is not None:
                inner.pop(step.item, None)
                inner |= self._item(step, known)
            self.template(where, [step.condition, step.arguments], inner)
            self.template(where, step.outputs, self.steps(step.steps, inner))
            known.pop(step.id, None)
            command = command_of(step, self._registry)
            if command and not command.learned and not self._registry.is_standard(command.name):
                self._limit(step, command)
                known[step.id] = self._shape(step, command), command
            self.template(where, step.expect, known)
        return known

    def template(self, where: str, template: Any, known: _Known) -> None:
        for expression in expressions_in(template):
            for use in (use for use in expression.uses() if use.variable in known):
                shape, command = known[use.variable]
                wrapped = set(shape.get("record", ())) & {"result", "text"}
                if not use.keys and use.filter in ("length", "count") and wrapped:
                    self.found.append(
                        f"{where}: {use.variable} is the wrapper {describe(shape)}, so its length "
                        "counts keys. Give that step `list`"
                    )
                key = _missing_key(shape, use.keys)
                if (
                    key is not None
                    and str(key) not in f"{command.description} {as_text(command.input_schema)}"
                ):
                    self.found.append(
                        f"{where}: {{{{ {expression.source} }}}} reads {key!r}, but so far {use.variable} "
                        f"has been {describe(shape)}. If you are sure of it, keep it"
                    )

    def _item(self, step: Step, known: _Known) -> _Known:
        expression = sole_expression(step.for_each)
        if not expression or not expression.path or expression.path[0] not in known:
            return {}
        shape, command = known[expression.path[0]]
        for key in expression.path[1:]:
            shape = _inside(shape, key) or {}
        return {step.item: (shape.get("list", {}), command)}

    def _shape(self, step: Step, command: Command) -> Shape:
        shape = self._shapes.get(command.name)
        if step.listing is not None:
            shape = {"list": {} if "from" in step.listing else merged(lists_in(shape))}
        return {"list": shape} if step.for_each is not None or step.repeat else shape

    def _limit(self, step: Step, command: Command) -> None:
        stated = _STATED_LIMIT.search(command.description)
        if stated and not {"limit", "cursor", "page", "offset"} & set(step.listing or ()):
            self.found.append(
                f"step {step.id!r}: {command.name} gives only {stated[1]} at a time. Give it `list` "
                "with paging or that `limit`, or `limit: 0` if any few will do"
            )


def _missing_key(shape: Shape, keys: Sequence[str | int]) -> str | int | None:
    """The first key that no variant of the shape has. An empty shape is unknown, and may have any."""
    for key in keys:
        inner = _inside(shape, key) if shape.keys() - {"null"} else {}
        if inner is None:
            return key
        shape = inner
    return None


def _inside(shape: Shape, key: str | int) -> Shape | None:
    if isinstance(key, int):
        return shape.get("list", None if shape.keys() <= {"record"} else {})
    found = [part for part in (shape.get("record", {}).get(key), shape.get("map")) if part is not None]
    # A tool that has only answered in words may yet give records.
    return merged(found) if found else None if shape.keys() & {"record", "list"} else {}
