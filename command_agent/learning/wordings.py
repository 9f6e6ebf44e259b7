"""Giving a stored command more phrasings."""

from dataclasses import replace
from typing import Any

from command_agent.core.definition import Definition
from command_agent.core.secrets import is_secret
from command_agent.core.task import Task
from command_agent.core.values import Json
from command_agent.language.marks import (
    Gap,
    Mark,
    marked_names,
    outline,
    parse_phrasing,
    unmark,
    write_phrasing,
)
from command_agent.language.tokens import meaning
from command_agent.learning.literals import constants_of
from command_agent.learning.mentions import Mentions, overlap
from command_agent.learning.variables import Variable, resolve_overlaps
from command_agent.plans.slots import slots_of
from command_agent.recall.recaller import Recaller
from command_agent.registry.registry import CommandRegistry

MOST_PHRASINGS = 200


def phrase(task: Task, definition: Definition, inputs: Json, registry: CommandRegistry) -> str | None:
    """The request as a phrasing of the command. None when it is unclear where some value stands."""
    mentions, slots = Mentions(task, registry), slots_of(definition, registry, task.now)
    variables = [
        Variable(value, mentions.of(value, {"items": slot.schema} | slot.schema), name)
        for name, value in inputs.items()
        if (slot := slots.get(name)) and value is not None and name not in task.described
        if not _is_fixed(name, definition)
    ]
    resolve_overlaps(variables)
    constants = constants_of(definition, registry)
    for variable in variables:
        slot, entry = slots[variable.name], definition.inputs[variable.name]
        is_also_fixed = len(variable.places) > 1 and any(variable.equals(c.value) for c in constants)
        if is_also_fixed or (slot.kind.refers_to == "field" and len(slot.uses) > len(variable.places)):
            variable.places = []
        is_default = "default" in entry and variable.value == entry["default"]
        if not (variable.places or is_default or slot.secret or variable.name in task.inputs):
            return None
    marks = [Mark(*place, variable.name) for variable in variables for place in variable.places]
    secret = [
        variable for variable in variables if is_secret(variable.name, definition.inputs[variable.name])
    ]
    text = write_phrasing(task.request, marks, [variable.name for variable in secret])
    return None if any(str(variable.value) in text for variable in secret) else text


def with_phrasing(definition: Definition, phrasing: str | None, request: str) -> Definition:
    """Add the phrasing if it is new, and drop an earlier "no" to the request, which has now run."""
    known = {outline(text, definition.inputs) for text in definition.phrasings}
    if phrasing is None or outline(phrasing, definition.inputs) in known or len(known) >= MOST_PHRASINGS:
        new: tuple[str, ...] = ()
    else:
        new = (phrasing,)
    rejected = tuple(text for text in definition.rejected if meaning(text) != meaning(request))
    return replace(definition, phrasings=definition.phrasings + new, rejected=rejected)


def with_suggestions(
    definition: Definition, plan: Definition, task: Task, registry: CommandRegistry, declared: bool
) -> tuple[Definition, list[str]]:
    """Add the plan's other wordings that are safe. Also gives a remark on each that was left out.

    Those of a model that `declared` its inputs may be short: an input that one omits is asked for, or has
    its default.
    """
    hidden = [name for name, entry in definition.inputs.items() if is_secret(name, entry)]
    fixed = [name for name in plan.inputs if _is_fixed(name, definition)]
    remarks = []
    for suggestion in plan.phrasings:
        request, marks = unmark(suggestion, [*definition.inputs, *fixed])
        phrasing = write_phrasing(request, [mark for mark in marks if mark.name not in fixed], hidden)
        asked = replace(task, request=request)
        reason = _unsafe_reason(phrasing, asked, definition, plan, registry, declared)
        if reason or (reason := _conflict_reason(phrasing, asked, definition, registry)):
            remarks.append(
                f'The wording "{unmark(phrasing, definition.inputs)[0]}" was left out, since {reason}.'
            )
        else:
            definition = with_phrasing(definition, phrasing, request)
    return definition, remarks


def _is_fixed(name: str, definition: Definition) -> bool:
    """Whether the command takes no other value for it, so that its words stay unmarked in a phrasing."""
    return name not in definition.inputs or "const" in definition.inputs[name]


def _unsafe_reason(
    phrasing: str,
    task: Task,
    definition: Definition,
    plan: Definition,
    registry: CommandRegistry,
    short: bool,
) -> str:
    """Why a wording might be recalled with values that it does not mean."""
    marked, own = marked_names(phrasing), marked_names(definition.phrasings[0])
    if not _wording(phrasing, definition):
        return "it has no words of its own"
    if unknown := marked - own - definition.inputs.keys():
        return f"there is no input {min(unknown)}"
    if marked != own and not short:
        return "it marks other inputs than the request"
    mentions, marks = Mentions(task, registry), unmark(phrasing, definition.inputs)[1]

    def says(value: Any, schema: Json) -> bool:
        places = mentions.of(value, schema)
        return any(not any(overlap(place, (m.start, m.end)) for m in marks) for place in places)

    for name, entry in plan.inputs.items():
        schema = None if _is_fixed(name, definition) else definition.inputs[name]
        if (
            schema is None
            and name in marked_names(" ".join(plan.phrasings))
            and not says(entry.get("value"), entry)
        ):
            return f"it does not keep to the fixed {name}"
        if (
            schema
            and name not in marked
            and any(says(v, schema) for v in schema.get("enum", [entry.get("value")]))
        ):
            return f"it does not mark its words for {name}"
    return ""


def _conflict_reason(phrasing: str, task: Task, definition: Definition, registry: CommandRegistry) -> str:
    for other in registry.worded_like(task.request):
        known = other.definition
        if known and _wording(phrasing, definition) in (_wording(text, known) for text in known.phrasings):
            return f"it means {other.name}"
    match = Recaller(registry).recall(task).match
    return f"it means {match.command}" if match and match.sure else ""


def _wording(phrasing: str, definition: Definition) -> list[str]:
    parts = parse_phrasing(phrasing, frozenset(definition.inputs))
    keys = [
        "" if isinstance(part, Gap) else part.key
        for part in parts
        if isinstance(part, Gap) or not part.filler
    ]
    return keys if any(keys) else []
