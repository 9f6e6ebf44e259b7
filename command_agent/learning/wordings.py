"""Giving a stored command more phrasings."""

from collections.abc import Iterable
from dataclasses import replace

from command_agent.core.definition import Definition
from command_agent.core.secrets import is_secret
from command_agent.core.task import MARK, Task
from command_agent.core.values import Json
from command_agent.language.marks import Gap, Mark, outline, parse_phrasing, unmark, write_phrasing
from command_agent.language.tokens import meaning
from command_agent.learning.literals import constants_of
from command_agent.learning.mentions import Mentions
from command_agent.learning.variables import Variable, share_out_places
from command_agent.plans.slots import slots_of
from command_agent.recall.recaller import Recaller
from command_agent.registry.registry import CommandRegistry

MOST_PHRASINGS = 200


def phrase(task: Task, definition: Definition, inputs: Json, registry: CommandRegistry) -> str | None:
    """The request as a phrasing of the command. None when it is unclear where some value stands."""
    mentions, slots = Mentions(registry.read(task)), slots_of(definition, registry, task.now)
    variables = [
        Variable(value, mentions.of(value, {"items": slot.schema} | slot.schema), name)
        for name, value in inputs.items()
        if (slot := slots.get(name)) and value is not None and name not in task.described
    ]
    share_out_places(variables)
    constants = constants_of(definition, registry)
    for variable in variables:
        slot, entry = slots[variable.name], definition.inputs[variable.name]
        is_also_fixed = len(variable.places) > 1 and any(variable.equals(c.value) for c in constants)
        if is_also_fixed or (slot.kind.name == "column" and len(slot.uses) > len(variable.places)):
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
    """The request has now run as this command, so an earlier "no" to it is dropped."""
    known = {outline(text, definition.inputs) for text in definition.phrasings}
    if phrasing is None or outline(phrasing, definition.inputs) in known or len(known) >= MOST_PHRASINGS:
        new: tuple[str, ...] = ()
    else:
        new = (phrasing,)
    rejected = tuple(text for text in definition.rejected if meaning(text) != meaning(request))
    return replace(definition, phrasings=definition.phrasings + new, rejected=rejected)


def with_suggestions(
    definition: Definition, suggested: Iterable[str], task: Task, registry: CommandRegistry
) -> Definition:
    """Add a planner's other wordings, if they mark the same inputs and no other command answers to them."""
    marked = _marked(definition.phrasings[0])
    hidden = [name for name, entry in definition.inputs.items() if is_secret(name, entry)]
    for suggestion in suggested:
        request, marks = unmark(suggestion, definition.inputs)
        if _marked(suggestion) != marked or not _wording(suggestion, definition):
            continue
        match = Recaller(registry).recall(replace(task, request=request)).match
        others = [command.definition for command in registry.worded_like(request) if command.definition]
        taken = (_wording(text, other) for other in others for text in other.phrasings)
        if not (match and match.sure) and _wording(suggestion, definition) not in taken:
            definition = with_phrasing(definition, write_phrasing(request, marks, hidden), request)
    return definition


def _marked(phrasing: str) -> set[str]:
    return {name for _, name in MARK.findall(phrasing)}


def _wording(phrasing: str, definition: Definition) -> list[str]:
    parts = parse_phrasing(phrasing, frozenset(definition.inputs))
    keys = [
        "" if isinstance(part, Gap) else part.key
        for part in parts
        if isinstance(part, Gap) or not part.filler
    ]
    return keys if any(keys) else []
