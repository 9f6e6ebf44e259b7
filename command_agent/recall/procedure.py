"""What a definition does, apart from how it is written, so that two can be compared."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from command_agent.core.command import Command
from command_agent.core.definition import Definition, Step, walk
from command_agent.core.errors import AgentError, Invalid
from command_agent.core.expressions import (
    Expression,
    expressions_in,
    literal,
    rewrite,
    sole_expression,
    split,
    variables_in,
)
from command_agent.core.values import Json, as_decimal, as_json_number, as_text, map_leaves
from command_agent.registry.registry import CommandRegistry

# One part of an expression. A name is a variable unless it is a key, a filter or a keyword argument.
EXPRESSION_PART = re.compile(
    r"""(?P<text>'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+")
    | (?P<key>[.|]\s*[A-Za-z_]\w*|[A-Za-z_]\w*(?=\s*=(?!=))) | (?P<variable>[A-Za-z_]\w*)
    | (?P<number>\d+(?:\.\d+)?) | \S""",
    re.VERBOSE | re.DOTALL,
)


def command_of(step: Step, registry: CommandRegistry) -> Command | None:
    """None for a group, and for a command that is gone or broken, which the executor will report."""
    try:
        return registry.resolve(step.run) if step.run else None
    except Invalid:
        return None


def flatten(schema: Any) -> Json:
    """A schema with the keywords of its choices lifted, so that `Column | None` still shows its format."""
    if not isinstance(schema, dict):
        return {}
    choices = [flatten(choice) for choice in schema.get("anyOf", ())]
    return {key: value for choice in choices for key, value in choice.items() if key != "type"} | schema


def arguments_of(step: Step, registry: CommandRegistry) -> Iterator[tuple[tuple[str | int, ...], Any, Json]]:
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
    templates = [step.arguments, step.condition, step.for_each, step.repeat, step.outputs, step.expect]
    filled = {re.split(r"[.\[]", name)[0] for fill in step.fill.values() for name in fill.get("from", ())}
    return variables_in(templates).union(filled, *map(variables_read, step.steps))


def replace_variables(template: Any, sources: Mapping[str, str]) -> Any:
    def replace(part: re.Match[str]) -> str:
        return sources.get(part[0], part[0]) if part["variable"] else part[0]

    return rewrite(template, lambda expression: EXPRESSION_PART.sub(replace, expression.source))


def settle(template: Any, values: Json) -> Any:
    """The template with these variables' values put in, and all that then can be worked out, worked out."""

    def settle_part(part: Expression, embed: Callable[[Any], Any]) -> Any:
        used = {found[0] for found in EXPRESSION_PART.finditer(part.source) if found["variable"]}
        if used <= values.keys() | {"true", "false", "none"}:
            with suppress(AgentError):
                return literal(embed(part.evaluate(values)))
        known = {name: json.dumps(values[name], ensure_ascii=False) for name in used & values.keys()}
        return replace_variables(f"{{{{ {part.source} }}}}", known)

    def settle_leaf(leaf: Any) -> Any:
        if not expressions_in(leaf):
            return leaf
        if sole := sole_expression(leaf):
            return settle_part(sole, lambda value: value)
        return "".join(part if isinstance(part, str) else settle_part(part, as_text) for part in split(leaf))

    return map_leaves(settle_leaf, template)


def with_defaults(definition: Definition, values: Json) -> Json:
    return {name: e["default"] for name, e in definition.inputs.items() if "default" in e} | values


def skeleton(definition: Definition, registry: CommandRegistry) -> Json:
    """Steps and outputs, with steps named by their place and default arguments left out."""
    steps = list(walk(definition.steps))
    own = dict.fromkeys(name for s in steps for name in ([s.id, s.item] if s.for_each else [s.id]))
    names = {name: f"_{index}" for index, name in enumerate(own)}

    def describe(step: Step) -> Json:
        parameters = command.parameters if (command := command_of(step, registry)) else {}
        stated = {k: v for k, v in step.arguments.items() if parameters.get(k, {}).get("default", ()) != v}
        rest = {k: v for k, v in step.to_dict().items() if k not in ("id", "as", "steps", "parallel")}
        fill = {
            path: entry | {"from": [names.get(name, name) for name in entry.get("from", ())]}
            for path, entry in step.fill.items()
        }
        own = replace_variables(rest | {"with": stated, "fill": {}}, names)
        return {**own, "fill": fill, "steps": [describe(inner) for inner in step.steps]}

    steps_and_outputs = [describe(step) for step in definition.steps], definition.outputs
    return {"steps": steps_and_outputs[0], "outputs": replace_variables(steps_and_outputs[1], names)}


def procedure(definition: Definition, values: Json, registry: CommandRegistry) -> Json:
    """Equal for two definitions that, given these values, make the same calls and give the same outputs."""
    known = with_defaults(definition, values)
    document = skeleton(definition, registry)
    _settle_steps(document["steps"], known, registry)
    same: Json = map_leaves(plain, document | {"outputs": settle(document["outputs"], known)})
    return same


def plain(leaf: Any) -> Any:
    """One spelling for a scalar: "12" is 12, and an expression's spaces and quotation marks are alike."""
    if not isinstance(leaf, str):
        return leaf
    if (number := as_decimal(leaf)) is not None and str(as_json_number(number)) == leaf:
        return as_json_number(number)
    with suppress(Invalid):
        return rewrite(leaf, lambda found: " ".join(map(_spelling, EXPRESSION_PART.finditer(found.source))))
    return leaf


def _spelling(part: re.Match[str]) -> str:
    return json.dumps(part[0][1:-1]) if part["text"] else "".join(part[0].split())


def _settle_steps(steps: list[Json], values: Json, registry: CommandRegistry) -> None:
    for step in steps:
        step.update(settle({key: step[key] for key in step.keys() - {"steps", "fill"}}, values))
        for entry in step["fill"].values():
            entry["from"] = [literal([values[name]]) if name in values else name for name in entry["from"]]
        command = command_of(Step(id="", run=step.get("run", "")), registry)
        for name, schema in command.parameters.items() if command else ():
            value = step["with"].get(name)
            if value == schema.get("default"):
                step["with"].pop(name, None)
            elif isinstance(value, str) and flatten(schema).get("format") == "path":
                # Without its slash, a folder that is not there yet would be a file.
                is_folder = flatten(schema).get("x-exists") == "folder"
                step["with"][name] = (value.rstrip("/") if is_folder else value).removeprefix("./")
        _settle_steps(step["steps"], values, registry)
