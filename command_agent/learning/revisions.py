"""Changes to a command's steps that a run suggests. Each needs a person's yes."""

from collections.abc import Sequence
from dataclasses import replace
from difflib import unified_diff

from command_agent.core.definition import Definition, walk
from command_agent.core.documents import dump_document
from command_agent.core.expressions import literal, sole_expression, variables_in
from command_agent.core.secrets import is_secret
from command_agent.core.task import MARK, Call, step_id_of
from command_agent.core.values import Json
from command_agent.learning.literals import map_steps


def with_edits(definition: Definition, calls: Sequence[Call]) -> Definition:
    """With what the user typed at the approval prompt, where it replaced a constant or a default.

    An edit of a value that the request gave, or that a step computed, was meant for that run alone.
    """
    marked = {name for phrasing in definition.phrasings for _, name in MARK.findall(phrasing)}
    changes: dict[str, Json] = {}
    inputs = dict(definition.inputs)
    for step in walk(definition.steps):
        own = [c for c in calls if c.command == step.run and step_id_of(c.address) == step.id]
        for argument, value in own[0].edits.items() if own else ():
            if any(call.edits.get(argument) != value for call in own) or is_secret(argument):
                continue
            source = sole.source if (sole := sole_expression(step.arguments.get(argument))) else ""
            entry = inputs.get(source, {})
            if source not in marked and "default" in entry and "const" not in entry:
                inputs[source] = entry | {"default": value}
            elif not variables_in(step.arguments.get(argument)) and not any(
                p.startswith(argument) for p in step.fill
            ):
                changes.setdefault(step.id, {})[argument] = literal(value)
    return replace(with_arguments(definition, changes), inputs=inputs)


def with_hints(definition: Definition, ran: Definition) -> Definition:
    fills = {step.id: step.fill for step in walk(ran.steps)}
    return map_steps(definition, lambda step: replace(step, fill=fills.get(step.id, step.fill)))


def diff(old: Definition, new: Definition) -> str:
    before, after = (dump_document(definition.to_dict()).splitlines() for definition in (old, new))
    return "\n".join(unified_diff(before, after, f"{old.name} now", f"{old.name} changed", lineterm=""))


def with_arguments(definition: Definition, changes: dict[str, Json]) -> Definition:
    return map_steps(
        definition, lambda step: replace(step, arguments=step.arguments | changes.get(step.id, {}))
    )
