"""What a plan does, apart from how it is written, so that two can be compared."""

import json
import re
from contextlib import suppress
from typing import Any

from command_agent.core.definition import Definition, Step, walk
from command_agent.core.errors import Invalid
from command_agent.core.expressions import (
    literal,
    rewrite,
)
from command_agent.core.kinds import Commands
from command_agent.core.values import Json, as_decimal, as_json_number, map_leaves
from command_agent.plans.walking import (
    EXPRESSION_PART,
    command_of,
    flatten,
    replace_variables,
    substitute,
    with_defaults,
)


def skeleton(definition: Definition, registry: Commands) -> Json:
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


def procedure(definition: Definition, values: Json, registry: Commands) -> Json:
    """Equal for two definitions that, given these values, make the same calls and give the same outputs."""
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
        command = command_of(Step(id="", run=step.get("run", "")), registry)
        for name, schema in command.parameters.items() if command else ():
            value = step["with"].get(name)
            if value == schema.get("default"):
                step["with"].pop(name, None)
            elif isinstance(value, str) and flatten(schema).get("format") == "path":
                # Without its slash, a folder that is not there yet would be a file.
                is_folder = flatten(schema).get("x-exists") == "folder"
                step["with"][name] = (value.rstrip("/") if is_folder else value).removeprefix("./")
        _normalise_steps(step["steps"], values, registry)
