"""Looking into a plan's steps: their commands, their arguments, and the variables they read."""

import json
import re
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import count
from typing import Any

from command_agent.core.command import Command
from command_agent.core.definition import Definition, Step, walk
from command_agent.core.errors import AgentError, Invalid
from command_agent.core.expressions import (
    BUILT_IN_VARIABLES,
    Expression,
    as_template,
    expressions_in,
    literal,
    rewrite,
    sole_expression,
    split,
    variables_in,
)
from command_agent.core.kinds import Commands
from command_agent.core.patterns import lazy_compile
from command_agent.core.values import Json, as_text, leaves, map_leaves

# One part of an expression. A name is a variable unless it is a key, a filter or a keyword argument.
EXPRESSION_PART = lazy_compile(
    r"""(?P<text>'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+")
    | (?P<key>[.|]\s*[A-Za-z_]\w*|[A-Za-z_]\w*(?=\s*=(?!=))) | (?P<variable>[A-Za-z_]\w*)
    | (?P<number>\d+(?:\.\d+)?) | \S""",
    re.VERBOSE | re.DOTALL,
)


def command_named(name: str, registry: Commands) -> Command | None:
    """The command, or None if it is missing or its file is broken."""
    try:
        return registry.resolve(name)
    except Invalid:
        return None


def command_of(step: Step, registry: Commands) -> Command | None:
    """The command that a step runs. None for a group, or for a command that the executor will report."""
    return command_named(step.run, registry) if step.run else None


def flatten(schema: Any) -> Json:
    """A schema with the keywords of its choices lifted, so that `Column | None` still shows its format."""
    if not isinstance(schema, dict):
        return {}
    choices = [flatten(choice) for choice in schema.get("anyOf", ())]
    return {key: value for choice in choices for key, value in choice.items() if key != "type"} | schema


def arguments_of(step: Step, registry: Commands) -> Iterator[tuple[tuple[str | int, ...], Any, Json]]:
    """Each scalar among a step's arguments, with its path and its schema."""

    def descend(path: tuple[str | int, ...], value: Any, schema: Json) -> Iterator[Any]:
        if isinstance(value, dict):
            for key, part in value.items():
                own = schema.get("properties", {}).get(key, schema.get("additionalProperties"))
                yield from descend((*path, key), part, flatten(own))
        elif isinstance(value, list):
            for index, part in enumerate(value):
                yield from descend((*path, index), part, flatten(schema.get("items")))
        else:
            yield path, value, schema

    command = command_of(step, registry)
    return descend((), step.arguments, command.input_schema if command else {})


def variables_read(step: Step) -> set[str]:
    """The variables that a step reads, with those that the steps inside it read."""
    return variables_in([step.templates, fill_templates(step)]) | variables_used(step.steps)


def variables_used(steps: Iterable[Step], outputs: Json | None = None) -> set[str]:
    """The variables that any of these steps or outputs reads."""
    return variables_in(outputs).union(*map(variables_read, steps))


def new_step_id(command: str, taken: Container[str]) -> str:
    """An unused id for a step, from its command's name: `read`, then `read_2`."""
    stem = re.sub(r"\W+|^(?=\d)", "_", command.rpartition(".")[2], flags=re.ASCII) or "step"
    ids = (f"{stem}_{number}" if number > 1 else stem for number in count(1))
    return next(id for id in ids if id not in taken and id not in BUILT_IN_VARIABLES and Expression(id).path)


def fill_templates(step: Step) -> list[Any]:
    return [[fill.get("hint"), *map(as_template, fill.get("from", ()))] for fill in step.fill.values()]


def replace_variables(template: Any, sources: Mapping[str, str]) -> Any:
    def replace(part: re.Match[str]) -> str:
        return sources.get(part[0], part[0]) if part["variable"] else part[0]

    return rewrite(template, lambda expression: EXPRESSION_PART.sub(replace, expression.source))


def substitute(template: Any, values: Json) -> Any:
    """The template with these variables' values put in, and all that then can be worked out, worked out."""

    def put_part(part: Expression, embed: Callable[[Any], Any]) -> Any:
        used = {found[0] for found in EXPRESSION_PART.finditer(part.source) if found["variable"]}
        if used <= values.keys() | {"true", "false", "none"}:
            with suppress(AgentError):
                return literal(embed(part.evaluate(values)))
        known = {name: json.dumps(values[name], ensure_ascii=False) for name in used & values.keys()}
        return replace_variables(f"{{{{ {part.source} }}}}", known)

    def put_leaf(leaf: Any) -> Any:
        if not expressions_in(leaf):
            return leaf
        if sole := sole_expression(leaf):
            return put_part(sole, lambda value: value)
        return "".join(part if isinstance(part, str) else put_part(part, as_text) for part in split(leaf))

    return map_leaves(put_leaf, template)


def with_defaults(definition: Definition, values: Json) -> Json:
    return {name: e["default"] for name, e in definition.inputs.items() if "default" in e} | values


def known_arguments(step: Step, values: Json) -> Json:
    """The arguments that these values settle before anything runs."""
    arguments = substitute(step.arguments, values)
    return {k: v for k, v in arguments.items() if not any("{{" in str(leaf) for leaf in leaves(v))}


def upstream(step: Step, definition: Definition) -> list[Step]:
    """The step, and every step whose output reaches it."""
    steps = {each.id: each for each in walk(definition.steps)}
    found, pending = {step.id: step}, [step]
    while pending:
        for name in variables_read(pending.pop()) & steps.keys() - found.keys():
            found[name] = steps[name]
            pending.append(steps[name])
    return list(found.values())
