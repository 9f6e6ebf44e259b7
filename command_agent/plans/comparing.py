"""What a plan does, apart from how it is written, so that two can be compared."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import date
from itertools import islice, product
from typing import Any

from command_agent.core.definition import Definition, Step, walk
from command_agent.core.errors import AgentError, Invalid
from command_agent.core.expressions import (
    literal,
    render,
    rewrite,
    sole_expression,
    variables_in,
)
from command_agent.core.frozen import frozen
from command_agent.core.kinds import Commands
from command_agent.core.schemas import conform
from command_agent.core.values import Json, as_decimal, as_json_number, map_leaves
from command_agent.plans.walking import (
    EXPRESSION_PART,
    command_named,
    command_of,
    flatten,
    replace_variables,
    substitute,
    variables_used,
    with_defaults,
)

MOST_GUESSES = 100

Path = tuple[str | int, ...]


@frozen
class Difference:
    path: Path
    stored: Any
    new: Any


@frozen
class Comparison:
    """With these inputs the stored command makes the plan's calls, but for the `differences`."""

    definition: Definition
    inputs: Json
    differences: tuple[Difference, ...] = ()


def skeleton(definition: Definition, registry: Commands) -> Json:
    """Steps and outputs, with steps named by their place and default arguments left out."""
    steps = list(walk(definition.steps))
    own = dict.fromkeys(name for s in steps for name in ([s.id, s.item] if s.for_each else [s.id]))
    names = {name: f"_{index}" for index, name in enumerate(own)}

    def describe(step: Step) -> Json:
        parameters = command.parameters if (command := command_of(step, registry)) else {}
        stated = {k: v for k, v in step.arguments.items() if parameters.get(k, {}).get("default", ()) != v}
        rest = {
            k: v for k, v in step.as_written.to_dict().items() if k not in ("id", "as", "steps", "parallel")
        }
        fill = {
            path: entry | {"from": [names.get(name, name) for name in entry.get("from", ())]}
            for path, entry in step.fill.items()
        }
        own = replace_variables(rest | {"with": stated, "fill": {}}, names)
        return {**own, "fill": fill, "steps": [describe(inner) for inner in step.steps]}

    outputs = replace_variables(definition.outputs, names)
    return {"steps": [describe(step) for step in definition.steps], "outputs": outputs}


def procedure(definition: Definition, values: Json, registry: Commands) -> Json:
    """A normal form that is equal for two definitions that make the same calls with these values."""
    known = with_defaults(definition, values)
    document = skeleton(definition, registry)
    _normalise_steps(document["steps"], known, registry)
    same: Json = map_leaves(plain, document | {"outputs": substitute(document["outputs"], known)})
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


def _normalise_steps(steps: list[Json], values: Json, registry: Commands) -> None:
    for step in steps:
        step.update(substitute({key: step[key] for key in step.keys() - {"steps", "fill"}}, values))
        for entry in step["fill"].values():
            entry["from"] = [literal([values[name]]) if name in values else name for name in entry["from"]]
        command = command_named(step["run"], registry) if "run" in step else None
        for name, schema in command.parameters.items() if command else ():
            value = step["with"].get(name)
            if value == schema.get("default"):
                step["with"].pop(name, None)
            elif isinstance(value, str) and flatten(schema).get("format") == "path":
                # Without its slash, a folder that is not there yet would be a file.
                is_folder = flatten(schema).get("x-exists") == "folder"
                step["with"][name] = (value.rstrip("/") if is_folder else value).removeprefix("./")
        _normalise_steps(step["steps"], values, registry)


def compare(
    stored: Definition, plan: Definition, said: Iterable[Any], today: date, registry: Commands
) -> Comparison | None:
    """The inputs with which a stored command comes closest to a plan. `said` are the request's values."""
    if [step.run for step in walk(stored.steps)] != [step.run for step in walk(plan.steps)]:
        return None
    target = procedure(plan, plan.values, registry)
    bound: Json = {}
    for difference in _differences(skeleton(stored, registry), target, ()):
        expression = sole_expression(difference.stored)
        default = _schema_at(stored, difference.path, registry).get("default")
        value = default if difference.new is None else difference.new
        if expression and expression.source in stored.inputs and not variables_in(value):
            bound.setdefault(expression.source, render(value, {}))
    best: Comparison | None = None
    for inputs in islice(_guesses(stored, bound, said), MOST_GUESSES):
        try:
            inputs = conform(inputs, stored.input_schema, today, partial=True)
        except AgentError:
            continue
        found = _differences(procedure(stored, inputs, registry), target, ())
        differences = tuple(d for d in found if _matters(d, stored, registry))
        if best is None or len(differences) < len(best.differences):
            best = Comparison(stored, inputs, differences)
        if not differences:
            break
    return best


def _guesses(stored: Definition, bound: Json, said: Iterable[Any]) -> Iterator[Json]:
    """Sets of inputs to try. One inside an argument takes each of its choices, or of the request's values."""
    read = variables_used(stored.steps, stored.outputs)
    unbound = [name for name in stored.inputs if name in read and name not in bound]
    values = sorted(said, key=lambda value: value in bound.values())
    defaults = with_defaults(stored, {})
    choices = [[*values, defaults[name]] if name in defaults else values for name in unbound]
    choices = [stored.inputs[name].get("enum", own) for name, own in zip(unbound, choices, strict=True)]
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


def _matters(difference: Difference, stored: Definition, registry: Commands) -> bool:
    """Whether a difference makes another job. An added check does not, nor does a missing kept answer."""
    schema = _schema_at(stored, difference.path, registry)
    adds_guard = difference.stored is None and "x-guard" in schema
    return not (adds_guard or (difference.new is None and "x-answer" in schema))


def _schema_at(definition: Definition, path: Path, registry: Commands) -> Json:
    found = step_at(definition, path)
    command = command_of(found[0], registry) if found else None
    return command.parameters.get(found[1], {}) if command and found else {}
