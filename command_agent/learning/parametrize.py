"""From a plan that ran to a command with inputs and a phrasing."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import Any

from command_agent.core.definition import Definition, walk
from command_agent.core.expressions import sole_expression
from command_agent.core.frozen import frozen
from command_agent.core.numbers import EVERYDAY_NUMBERS
from command_agent.core.schemas import convert, types_of
from command_agent.core.secrets import Secrets, is_secret
from command_agent.core.task import Task
from command_agent.core.values import Json, as_decimal, as_json_number, as_text, leaves
from command_agent.language.marks import Mark, marked_names, write_phrasing
from command_agent.language.tokens import bounded
from command_agent.learning.derived import depends_on, follow
from command_agent.learning.literals import (
    Constant,
    Pieces,
    constants_of,
    kind_of,
    replace_constants,
)
from command_agent.learning.mentions import LIST_SEPARATOR, Mentions
from command_agent.learning.naming import describe, name_inputs
from command_agent.learning.variables import Origins, Variable
from command_agent.plans.walking import arguments_of, command_of, flatten, variables_read, variables_used
from command_agent.registry.registry import CommandRegistry

_LIMITS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum")
_INHERITED = ("format", "x-exists", "x-as", "enum", "x-words", *_LIMITS)


@frozen
class Lesson:
    """A command made from one run.

    Attributes:
        values: The inputs of that run.
        remarks: Sentences for the user on what cannot change, or must always be given, and why.
        fault: Why it must not be stored, if it must not.
    """

    definition: Definition
    values: Json
    remarks: tuple[str, ...] = ()
    fault: str = ""


def parametrize(
    task: Task,
    plan: Definition,
    registry: CommandRegistry,
    secrets: Secrets,
    previewed: Sequence[str] = (),
    declared: bool = False,
) -> Lesson:
    """With `declared`, a model wrote the plan: its inputs are checked, and no others are looked for."""
    complete = declared and bool(plan.phrasings or plan.inputs.keys() - task.inputs.keys())
    origins = Origins(task, Mentions(task, registry), secrets, previewed, complete, _terms(plan, registry))
    constants, fed = constants_of(plan, registry), _argument_schemas(plan, registry)
    variables = origins.variables(plan, constants, {name: schemas[0] for name, schemas in fed.items()})
    name_inputs(variables, plan, registry)
    builder = _Builder(origins, variables, registry)
    for variable in variables:
        variable.is_target = _is_target(variable.name, fed.get(variable.name, []), plan, registry)
        if not complete and _is_coincidence(variable, len(fed.get(variable.name, ()))):
            builder.fix(variable, "the steps use it more often than the request says it")
    builder.fix_dependencies(plan)
    made = replace_constants(plan, registry, builder.pieces)
    read = variables_used(made.steps, made.outputs)
    unread = builder.fix_unread(read, marked_names(" ".join(plan.phrasings)))
    kept = [v for v in builder.active if v.name in read or v.needed == "given" or v.is_fixed]
    for unused in (v for v in kept if v.name not in read and v.name not in task.described):
        unused.declared = (unused.declared or {}) | {"required": False}  # such as an agent profile's own
    definition = _definition(task, made, kept, registry, complete)
    values = {variable.name: variable.value for variable in kept if variable.value is not None}
    remarks = dict.fromkeys(builder.remarks(kept, constants_of(made, registry)))
    code = (
        origins.reason_not_to_store(constant, kept) for constant in constants if origins.is_code(constant)
    )
    fault = next((f"its code holds a value that was {reason}" for reason in code if reason), "")
    if (dated := [v.name for v in unread if v.needed]) and not read & {"today", "now"}:
        fault = f"no step follows {dated[0]}, which is another day on another run"
    return Lesson(definition, values, (*map(secrets.mask, remarks),), fault)


class _Builder:
    """Decides which variables stay inputs, and what takes the place of each constant."""

    def __init__(self, origins: Origins, variables: list[Variable], registry: CommandRegistry) -> None:
        self.origins, self.variables, self.registry = origins, variables, registry
        self.fixed: dict[Variable, str] = {}  # with the reason
        today = origins.task.now.date().isoformat()
        said = any(variable.equals(today) and variable.places for variable in variables)
        # Said once more as a plain word, "photos in photos", a value may stand in the steps as that word.
        self.also_plain_words = [
            v
            for v in variables
            if origins.complete and v.places and not v.needed and self._is_said(Constant(value=v.value))
        ]
        self.clock = [] if said else [Variable(today, name="today", needed="clock")]

    @property
    def active(self) -> list[Variable]:
        return [v for v in self.variables if v.places or v.needed or v.declared is not None]

    def pieces(self, constant: Constant) -> Pieces | None:
        moving = [variable for variable in self.active if variable.places or variable.needed]
        moving = [variable for variable in moving if variable not in self.also_plain_words]
        if self.origins.complete:  # A model that wrote 30 beside its input of 30 may mean two things.
            moving = [v for v in moving if v.needed or v.declared is None or as_decimal(v.value) is None]
        return follow(constant, [*moving, *self.clock], self._is_said(constant))

    def fix(self, variable: Variable, reason: str) -> None:
        """Make its words a fixed part of the phrasing. A date such as "tomorrow" is asked for instead.

        An input that the plan declared stays as a `const`, so that no route can run it with another value.
        """
        variable.places = []
        if self.origins.is_from_clock(as_text(variable.value)):
            variable.needed = "worked out from the clock"
        else:
            self.fixed[variable] = reason
            if variable.declared is not None:
                variable.declared = variable.declared | {"const": variable.value}

    def fix_unread(self, read: set[str], marked: Collection[str]) -> list[Variable]:
        """Fix each declared input that the request says and no step reads, and return those.

        A later round of planning may have written its value, or something made from it, into the steps.
        """
        unread = []
        for variable in self.variables:
            if (
                variable.declared is None
                or variable.value is None
                or variable.needed
                or variable.name in read
            ):
                continue
            is_renamed = any(other.name in read and other.equals(variable.value) for other in self.variables)
            is_said = variable.places or variable.name in marked
            if is_said and not (is_renamed or variable in self.fixed):
                self.fix(variable, "no step uses the input that was planned for it")
                unread.append(variable)
        return unread

    def fix_dependencies(self, plan: Definition) -> None:
        """Fix each variable that some constant was derived from and cannot be rewritten to follow."""
        while True:
            left = self._unexplained_constants(plan)
            found = {
                variable: f"step {constant.step.id}" if constant.step else "an output or a default"
                for constant, pieces in left[::-1]
                for variable in self.active
                if variable.places and not variable.needed and variable not in self.also_plain_words
                if depends_on(variable, constant, pieces, self.origins.complete)
            }
            if not found:
                return
            for variable, place in found.items():
                self.fix(variable, f"a fixed part of {place} depends on it")

    def remarks(self, kept: list[Variable], constants: list[Constant]) -> Iterator[str]:
        reasons = {as_text(variable.value): reason for variable, reason in self.fixed.items()}
        for constant in constants if self.origins.complete else ():
            if (
                constant.form != "part"
                and constant.refers_to != "field"  # Columns and sheets are the job's layout, not its values.
                and constant.schema.get("format") != "sheet"
                and self._is_said(constant)
                and self.origins.is_value(constant, constants)
            ):
                reasons.setdefault(as_text(constant.value), "the plan has no input for it")
        yield from (f'"{value}" stays fixed, since {reason}.' for value, reason in reasons.items())
        for variable in kept:
            if variable.needed not in ("", "given", "secret"):
                yield f"It needs {variable.name} on every run, since this run's value was {variable.needed}."
            elif not (variable.needed or variable.places or variable.value is None or variable in self.fixed):
                yield (
                    f'{variable.name} is "{as_text(variable.value)}" unless you give another, '
                    "since no words of the request stand for it alone."
                )

    def _unexplained_constants(self, plan: Definition) -> list[tuple[Constant, Pieces | None]]:
        """Each constant that the phrasing does not account for, with what would replace it."""
        seen: list[tuple[Constant, Pieces | None]] = []

        def note(constant: Constant) -> Pieces | None:
            seen.append((constant, self.pieces(constant)))
            return seen[-1][1]

        replace_constants(plan, self.registry, note)
        defaults = [v.value for v in self.active if not v.places and not v.needed and v.value is not None]
        seen += [(Constant(value=value), None) for value in defaults]
        return [(constant, pieces) for constant, pieces in seen if not self._is_said(constant)]

    def _is_said(self, constant: Constant) -> bool:
        return self.origins.is_said(constant, [place for v in self.variables for place in v.places])


def with_fixed_inputs(
    stored: Definition, repaired: Definition, values: Json, registry: CommandRegistry
) -> Definition:
    """The repaired command. An input that its new steps do not follow allows only this run's value."""
    before = [constant.value for constant in constants_of(stored, registry)]
    new = [constant for constant in constants_of(repaired, registry) if constant.value not in before]
    added = [entry for name, entry in repaired.inputs.items() if name not in stored.inputs]
    new += [Constant(value=entry["default"]) for entry in added if "default" in entry]
    unread = variables_used(stored.steps, stored.outputs) - variables_used(repaired.steps, repaired.outputs)
    inputs = dict(repaired.inputs)
    for name, entry in stored.inputs.items():
        variable = Variable(values.get(name), name=name, declared=entry)
        if variable.value is None or is_secret(name, entry):
            continue
        if name in unread or any(depends_on(variable, constant, None, True) for constant in new):
            inputs[name] = entry | {"const": variable.value, "default": variable.value}
    return replace(repaired, inputs=inputs)


def _is_target(name: str, fed: list[Json], plan: Definition, registry: CommandRegistry) -> bool:
    places = [schema.get("format") in ("path", "sheet") and "x-exists" not in schema for schema in fed]
    readers = (command_of(s, registry) for s in walk(plan.steps) if s.run and name in variables_read(s))
    return any(places) and all(places) and all(each and each.effect == "write" for each in readers)


def _is_coincidence(variable: Variable, references: int) -> bool:
    """Whether a column or a common number is used more often than said, and so may mean two things."""
    users = [use.step for use in variable.uses if use.step]
    # An aggregate keeps its column's name, so a step that reads it on means that same column.
    sums = {step.id for step in users if "function" in step.arguments}
    steps = {step.id for step in users if sums.isdisjoint(variables_read(step))}
    if variable.needed or not 0 < len(variable.places) < len(variable.uses) + bool(references):
        return False
    return (variable.is_field and len(steps) > len(variable.places)) or as_decimal(
        variable.value
    ) in EVERYDAY_NUMBERS


def _terms(plan: Definition, registry: CommandRegistry) -> set[str]:
    commands = filter(None, (command_of(step, registry) for step in walk(plan.steps)))
    manuals = " ".join(f"{command.description} {command.parameters}" for command in commands)
    steps = " ".join(map(as_text, leaves([step.to_dict() for step in plan.steps])))
    keys = re.findall(r"""(?:[\w\])}]\[|\.get\()["'](\w+)["']""", steps)
    return {*keys, *re.findall(r"[^\W\d]\w*", manuals)}


def _argument_schemas(plan: Definition, registry: CommandRegistry) -> dict[str, list[Json]]:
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


def _definition(
    task: Task, made: Definition, variables: list[Variable], registry: CommandRegistry, complete: bool
) -> Definition:
    fed = _argument_schemas(made, registry)
    variables = sorted(variables, key=lambda variable: variable.places[:1] or [(len(task.request), 0)])
    inputs = {v.name: _entry(v, fed.get(v.name, []), task, registry) for v in variables}
    marks = [Mark(*place, variable.name) for variable in variables for place in variable.places]
    phrasing = write_phrasing(task.request, marks, [v.name for v in variables if v.needed == "secret"])
    description = made.description
    for variable in sorted(variables, key=lambda variable: -len(as_text(variable.value))):
        # A model describes the whole family, as in "the first or last meeting".
        is_example = variable.places and not complete
        if (is_example or variable.needed) and variable.value not in (None, "", []):
            items = variable.value if isinstance(variable.value, list) else [variable.value]
            pattern = LIST_SEPARATOR.join(bounded(as_text(item)) for item in items)
            description = re.sub(rf"(?<!<){pattern}(?!\w*>)", f"<{variable.name}>", description)
    return replace(
        made,
        inputs=inputs,
        phrasings=(phrasing,),
        rejected=(),
        description=description or describe(phrasing, inputs),
    )


def _entry(variable: Variable, fed: list[Json], task: Task, registry: CommandRegistry) -> Json:
    declared = {key: value for key, value in (variable.declared or {}).items() if key != "value"}
    if fed and all(types_of(schema) and types_of(schema) <= {"number", "integer"} for schema in fed):
        declared.pop("type", None)  # A model may send a count as "2".
    if not fed and variable.kind:
        fed = [{"format": variable.kind.name}]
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
    if variable.is_fixed:  # A run's value is converted before it is compared: "20" to 20, or back.
        entry["const"] = convert(entry["const"], entry, task.now.date())
    # A column or an option is part of what the job is, so `run` need not repeat it.
    is_setting = Constant(value=None, schema=entry, kind=kind_of(entry, registry)).is_name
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
    if kept.get("format") == "column" and any(schema.get("format") != "column" for schema in fed):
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
