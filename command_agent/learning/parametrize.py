"""From a plan that ran to a command with inputs and a phrasing."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from command_agent.core.definition import Definition, walk
from command_agent.core.expressions import sole_expression, variables_in
from command_agent.core.schemas import types_of
from command_agent.core.secrets import Secrets
from command_agent.core.task import Task
from command_agent.core.values import Json, as_decimal, as_json_number, as_text
from command_agent.language.marks import Mark, write_phrasing
from command_agent.language.numbers import EVERYDAY_NUMBERS
from command_agent.learning.following import follow, leaks
from command_agent.learning.literals import Constant, Pieces, constants_of, replace_constants
from command_agent.learning.mentions import LIST_SEPARATOR, Mentions
from command_agent.learning.naming import describe, name_inputs
from command_agent.learning.variables import Origins, Variable, bounded
from command_agent.plans.walking import arguments_of, flatten, variables_read
from command_agent.registry.registry import CommandRegistry

_INHERITED = ("format", "x-exists", "enum", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum")


@dataclass(frozen=True)
class Lesson:
    """`values` are the inputs of the run that taught it. `needed` says why one must always be given."""

    definition: Definition
    values: Json
    needed: dict[str, str]


def parametrize(
    task: Task, plan: Definition, registry: CommandRegistry, secrets: Secrets, previewed: Sequence[str] = ()
) -> Lesson:
    origins = Origins(task, Mentions(registry.read(task)), secrets, previewed)
    constants, fed = constants_of(plan, registry), _fed_arguments(plan, registry)
    variables = origins.variables(plan, constants, {name: schemas[0] for name, schemas in fed.items()})
    for variable in variables:
        if _is_coincidence(variable, len(fed.get(variable.name, ()))):
            variable.places = []
    name_inputs(variables, {name for step in walk(plan.steps) for name in (step.id, step.item)})
    builder = _Builder(origins, variables)
    builder.pin_what_leaks(plan, registry)
    made = replace_constants(plan, registry, builder.pieces)
    read = variables_in(made.outputs).union(*map(variables_read, made.steps))
    kept = [v for v in builder.active if v.name in read or v.needed == "given"]
    for unused in (v for v in kept if v.name not in read and v.name not in task.described):
        unused.declared = (unused.declared or {}) | {"required": False}  # such as an agent profile's own
    return _lesson(task, made, kept, _fed_arguments(made, registry))


class _Builder:
    def __init__(self, origins: Origins, variables: list[Variable]) -> None:
        self.origins, self.variables = origins, variables
        today = origins.task.now.date().isoformat()
        said = any(variable.equals(today) and variable.places for variable in variables)
        self.clock = [] if said else [Variable(today, name="today", needed="clock")]

    @property
    def active(self) -> list[Variable]:
        return [v for v in self.variables if v.places or v.needed or v.declared is not None]

    def pieces(self, constant: Constant) -> Pieces | None:
        moving = [variable for variable in self.active if variable.places or variable.needed]
        return follow(constant, [*moving, *self.clock], self._is_said(constant))

    def pin_what_leaks(self, plan: Definition, registry: CommandRegistry) -> None:
        """A value that some constant depends on, but cannot follow, stays a fixed word of the phrasing."""
        while True:
            left = self._left_over(plan, registry)
            marked = [variable for variable in self.active if variable.places and not variable.needed]
            pinned = [v for v in marked if any(leaks(v, constant, pieces) for constant, pieces in left)]
            if not pinned:
                return
            for variable in pinned:
                variable.places = []

    def _left_over(self, plan: Definition, registry: CommandRegistry) -> list[tuple[Constant, Pieces | None]]:
        """Each constant that the phrasing does not account for, with what would replace it."""
        seen: list[tuple[Constant, Pieces | None]] = []

        def note(constant: Constant) -> Pieces | None:
            seen.append((constant, self.pieces(constant)))
            return seen[-1][1]

        replace_constants(plan, registry, note)
        defaults = [v.value for v in self.active if not v.places and not v.needed and v.value is not None]
        seen += [(Constant(value=value), None) for value in defaults]
        return [(constant, pieces) for constant, pieces in seen if not self._is_said(constant)]

    def _is_said(self, constant: Constant) -> bool:
        return self.origins.is_said(constant, [place for v in self.variables for place in v.places])


def _is_coincidence(variable: Variable, references: int) -> bool:
    """Used more often than it is said, a column or an everyday number may be playing two parts."""
    users = [use.step for use in variable.uses if use.step]
    # An aggregate keeps its column's name, so a step that reads it on means that same column.
    sums = {step.id for step in users if "function" in step.arguments}
    steps = {step.id for step in users if sums.isdisjoint(variables_read(step))}
    if variable.needed or len(variable.uses) + bool(references) <= len(variable.places):
        return False
    is_column = any(use.schema.get("format") == "column" for use in variable.uses)
    return (is_column and len(steps) > len(variable.places)) or as_decimal(variable.value) in EVERYDAY_NUMBERS


def _fed_arguments(plan: Definition, registry: CommandRegistry) -> dict[str, list[Json]]:
    """For each variable, the schemas of the arguments that are exactly it. A loop's list feeds its item's."""
    fed: dict[str, list[Json]] = {}
    for step in walk(plan.steps):
        for _, value, schema in arguments_of(step, registry):
            if expression := sole_expression(value):
                fed.setdefault(expression.source, []).append(schema)
    for step in walk(plan.steps):
        if (looped := sole_expression(step.for_each)) and step.item in fed:
            fed.setdefault(looped.source, []).append({"type": "array", "items": fed[step.item][0]})
    return fed


def _lesson(task: Task, made: Definition, variables: list[Variable], fed: dict[str, list[Json]]) -> Lesson:
    variables = sorted(variables, key=lambda variable: variable.places[:1] or [(len(task.request), 0)])
    inputs = {v.name: _entry(v, fed.get(v.name, []), task) for v in variables}
    marks = [Mark(*place, variable.name) for variable in variables for place in variable.places]
    phrasing = write_phrasing(task.request, marks, [v.name for v in variables if v.needed == "secret"])
    description = made.description
    for variable in sorted(variables, key=lambda variable: -len(as_text(variable.value))):
        if (variable.places or variable.needed) and variable.value not in (None, "", []):
            items = variable.value if isinstance(variable.value, list) else [variable.value]
            pattern = LIST_SEPARATOR.join(bounded(as_text(item)) for item in items)
            description = re.sub(rf"(?<!<){pattern}(?!\w*>)", f"<{variable.name}>", description)
    definition = replace(
        made,
        inputs=inputs,
        phrasings=(phrasing,),
        rejected=(),
        description=description or describe(phrasing, inputs),
    )
    values = {variable.name: variable.value for variable in variables if variable.value is not None}
    needed = {v.name: v.needed for v in variables if v.needed not in ("", "given", "secret")}
    return Lesson(definition, values, needed)


def _entry(variable: Variable, fed: list[Json], task: Task) -> Json:
    declared = {key: value for key, value in (variable.declared or {}).items() if key != "value"}
    if fed and all(types_of(schema) and types_of(schema) <= {"number", "integer"} for schema in fed):
        declared.pop("type", None)  # A model may send a count as "2".
    if not fed and variable.format:
        fed = [{"format": variable.format}]
    entry = (
        input_schema(variable.value, fed, [task.request[start:end] for start, end in variable.places])
        | declared
    )
    if description := task.described.get(variable.name):
        entry["description"] = description
    if variable.needed == "secret":
        return {k: v for k, v in entry.items() if k not in ("default", "examples", "const")} | {
            "secret": True
        }
    # A column or an option is part of what the job is, so `run` need not repeat it.
    is_setting = flatten(entry.get("items", entry)).get("format") == "column" or "enum" in entry
    if variable.value is not None and not variable.needed and (is_setting or not variable.places):
        entry["default"] = variable.value
    elif variable.needed not in ("", "given"):
        entry.pop("default", None)
    return entry


def input_schema(value: Any, fed: list[Json], said: list[str]) -> Json:
    """The type of the value, with the format and limits of the first argument that it feeds."""
    first = fed[0] if fed else {}
    if isinstance(value, list):
        items = [flatten(schema.get("items")) or {"format": schema.get("format")} for schema in fed]
        plain = value and all(isinstance(item, str | int | float) for item in value)
        return {"type": "array"} | ({"items": input_schema(value[0], items, [])} if plain else {})
    kept = {key: first[key] for key in _INHERITED if first.get(key) is not None}
    if any(schema.get("format") != "column" for schema in fed) and kept.get("format") == "column":
        del kept["format"]
    kind = _type(value, first, said)
    if kind in ("number", "integer") or kept.get("format") in ("lines", "table"):
        kept.pop("format", None)
    if isinstance(value, str) and re.fullmatch(r"\d{4}-\d\d-\d\d", value):
        kept["format"] = "date"
    return ({"type": kind} if kind else {}) | kept


def _type(value: Any, fed: Json, said: list[str]) -> str | None:
    types, number = types_of(fed), as_decimal(value)
    if value is None or isinstance(value, bool | dict):
        return None if value is None else "boolean" if isinstance(value, bool) else "object"
    is_code = isinstance(value, str) and (number is None or str(as_json_number(number)) != value)
    if number is not None and types and "string" not in types:
        return "integer" if "integer" in types and "number" not in types else "number"
    if is_code or (types - {"null"} == {"string"} and all(text == as_text(value) for text in said)):
        return "number" if number is not None and any(text != value for text in said) else "string"
    return "string" if isinstance(value, str) and not types and said in ([], [value]) else "number"
