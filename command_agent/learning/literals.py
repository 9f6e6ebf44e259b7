"""Every constant in a plan, wherever it hides: in an argument, a hint, a key or an expression."""

import ast
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from command_agent.core.definition import Definition, Step, walk
from command_agent.core.expressions import Expression, Program, Verbatim, literal, render, split, variables_in
from command_agent.core.frozen import frozen
from command_agent.core.kinds import Kind
from command_agent.core.values import Json
from command_agent.plans.walking import EXPRESSION_PART, command_of, flatten
from command_agent.registry.registry import CommandRegistry

Pieces = Sequence[str | Expression]


@frozen(kw_only=True)
class Constant:
    """A value that is written into a plan.

    Attributes:
        form: Where it stands: as a "whole" argument, as a "part" of a text beside an expression, as an
            "operand" in one, as a "key" or index, or as "source" code or a template. No input can take
            the place of a key, or stand inside source.
        kind: The kind that its argument's `format` names. For a list, that of its items.
        is_program: The source is Python, not a template.
        beside_table: Its step takes a table.
    """

    value: Any
    form: Literal["whole", "part", "operand", "key", "source"] = "whole"
    step: Step | None = None
    argument: str = ""
    schema: Json = field(default_factory=dict)
    kind: Kind | None = None
    is_program: bool = False
    beside_table: bool = False

    @property
    def refers_to(self) -> str:
        return self.kind.refers_to if self.kind else ""

    @property
    def is_name(self) -> bool:
        """Whether it picks an option or a field by name, so that no other text can be built into it."""
        return "enum" in self.schema or self.refers_to == "field"


Change = Callable[[Constant], Pieces | None]


def map_steps(definition: Definition, change: Callable[[Step], Step]) -> Definition:
    def visit(step: Step) -> Step:
        return change(replace(step, steps=tuple(map(visit, step.steps))))

    return replace(definition, steps=tuple(map(visit, definition.steps)))


def replace_constants(plan: Definition, registry: CommandRegistry, change: Change) -> Definition:
    """The plan with each constant replaced by the pieces that `change` gives for it, if it gives any.

    A list of scalars is offered whole before its items are.
    """
    walker = _Walker(registry, change, {step.id for step in walk(plan.steps)})
    outputs = walker.mapping(plan.outputs, Constant(value=None))
    return replace(plan, steps=tuple(map(walker.step, plan.steps)), outputs=outputs)


def constants_of(plan: Definition, registry: CommandRegistry) -> list[Constant]:
    found: list[Constant] = []
    replace_constants(plan, registry, found.append)
    return found


def kind_of(schema: Json, registry: CommandRegistry) -> Kind | None:
    """The kind that a schema's `format` names, or that of its items."""
    return registry.kinds().get(str(flatten(schema.get("items")).get("format") or schema.get("format")))


@dataclass
class _Walker:
    registry: CommandRegistry
    change: Change
    step_ids: set[str]

    def step(self, step: Step) -> Step:
        command = command_of(step, self.registry)
        schemas = command.parameters if command else {}
        takes_table = any(flatten(schemas.get(name)).get("format") == "table" for name in step.arguments)
        place = Constant(value=None, step=step, beside_table=takes_table)
        hint = replace(place, argument="hint")
        return replace(
            step,
            for_each=self.value(step.for_each, replace(place, argument="for_each")),
            arguments={
                name: self.value(value, self._at(place, name, schemas.get(name)))
                for name, value in step.arguments.items()
            },
            fill={
                path: fill | ({"hint": self.value(fill["hint"], hint)} if "hint" in fill else {})
                for path, fill in step.fill.items()
            },
            condition=self.value(step.condition, place),
            repeat={key: self._limit(value, place) for key, value in step.repeat.items()},
            steps=tuple(map(self.step, step.steps)),
            outputs=self.mapping(step.outputs, place),
        )

    def mapping(self, outputs: Json, place: Constant) -> Json:
        return {name: self.value(value, replace(place, argument=name)) for name, value in outputs.items()}

    def value(self, value: Any, place: Constant) -> Any:
        if isinstance(value, dict):
            schemas = place.schema.get("properties", {})
            is_scope = place.step and place.step.source and place.step.arguments.get(place.argument) is value
            for key in () if is_scope else value.keys() - schemas.keys():  # A scope's keys name variables.
                self.change(replace(place, value=key, form="key", schema={}, kind=None))
            return {
                key: self.value(part, self._at(place, key, schemas.get(key))) for key, part in value.items()
            }
        if isinstance(value, list):
            plain = value and all(isinstance(v, str | int | float) and "{{" not in str(v) for v in value)
            if plain and (pieces := self.change(replace(place, value=value))):
                return _as_template(pieces)
            item = replace(place, schema=flatten(place.schema.get("items")) or place.schema)
            return [self.value(part, item) for part in value]
        if value is None or value == "" or isinstance(value, bool):
            return value
        if isinstance(value, str) and variables_in(value):
            return "".join(self._part(part, place) for part in split(value))
        if isinstance(value, Verbatim):
            place = replace(place, form="source", is_program=isinstance(value, Program))
        pieces = self.change(replace(place, value=render(value, {})))
        return _as_template(pieces) if pieces else value

    def _at(self, place: Constant, argument: str, schema: Any) -> Constant:
        schema = flatten(schema)
        return replace(place, argument=argument, schema=schema, kind=kind_of(schema, self.registry))

    def _limit(self, value: Any, place: Constant) -> Any:
        if isinstance(value, str):
            return self.value(value, place)
        self.change(replace(place, value=value, form="key"))
        return value

    def _part(self, part: str | Expression, place: Constant) -> str:
        if isinstance(part, str):
            return _as_template(self.change(replace(place, value=part, form="part")) or [part])
        source = EXPRESSION_PART.sub(lambda found: self._operand(found, place), part.source)
        return f"{{{{ {source} }}}}"

    def _operand(self, found: re.Match[str], place: Constant) -> str:
        before, after = found.string[: found.start()].rstrip(), found.string[found.end() :].lstrip()
        place = replace(place, schema={}, argument="", kind=None)
        if found[0].startswith(".") and found["key"]:
            # The first key after a step is one of its command's outputs. Deeper ones come from the data.
            if re.split(r"[^\w.]", before)[-1] not in self.step_ids:
                self.change(replace(place, value=found[0][1:].strip(), form="key"))
            return found[0]
        if not found["text"] and not found["number"]:
            return found[0]
        try:
            value = ast.literal_eval(found[0])
        except (SyntaxError, ValueError):
            return found[0]
        position = re.search(r"[\w\])]\[-?$", before) and after.startswith("]")
        fixed = (position and found["number"]) or before.endswith("round(")
        pieces = self.change(replace(place, value=value, form="key" if fixed else "operand"))
        if not pieces:
            return found[0]
        sources = [repr(piece) if isinstance(piece, str) else piece.source for piece in pieces]
        if len(sources) == 1 and sources[0].isidentifier():
            return sources[0]
        return f"({' ~ '.join(f'({source})' if ' ' in source else source for source in sources)})"


def _as_template(pieces: Pieces) -> str:
    texts: list[str] = []
    for piece in pieces:
        if isinstance(piece, Expression) and texts and texts[-1].endswith("{"):
            texts[-1] = texts[-1][:-1] + "{{ '{' }}"  # or it would read as the expression's own brace
        texts.append(literal(piece) if isinstance(piece, str) else f"{{{{ {piece.source} }}}}")
    return "".join(texts)
