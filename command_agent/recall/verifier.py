"""Reading a candidate's words through the kinds of its inputs, and finding every reason to doubt it."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

from command_agent.core.definition import Definition, walk
from command_agent.core.errors import Invalid
from command_agent.core.kinds import Capture, Commands, Facts, Reading, Slot, Uncertain
from command_agent.core.matching import Candidate, Verdict
from command_agent.core.request import Request
from command_agent.core.schemas import conform
from command_agent.core.task import MARK
from command_agent.core.values import Json, as_text, leaves
from command_agent.language.tokens import bounded, fold, split_list
from command_agent.plans.comparing import plain
from command_agent.plans.walking import command_of, known_arguments, with_defaults

_LIMITS = {"pattern", "const", "multipleOf", "minLength", "maxLength", "minItems", "maxItems"}
_LIMITS |= {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"}


def verify(
    candidate: Candidate, slots: Mapping[str, Slot], request: Request, registry: Commands
) -> Verdict | None:
    """None when some words are not of their input's kind."""
    definition, given = candidate.definition, request.task.inputs
    facts = Facts(request, definition, slots, with_defaults(definition, candidate.values | given), registry)
    if any(capture.name not in slots for capture in candidate.captures):
        return None
    captures = [capture for capture in candidate.captures if not capture.names_input]
    read = []
    for capture in sorted(captures, key=lambda capture: slots[capture.name].kind.order):
        slot = slots[capture.name]
        items = [(item, reading) for item in _items(capture, slot) if (reading := _read(item, slot, request))]
        if len(items) < max(len(_items(capture, slot)), 1):
            return None
        read.append((slot, items))
        facts.values.update({} if slot.many else {slot.name: items[0][1].value})
    inputs, doubts = dict(candidate.values), list(candidate.doubts)
    for slot, items in read:
        checked = [
            r if isinstance(r, Uncertain) else slot.kind.check(r.value, c, slot, facts) for c, r in items
        ]
        doubts += [reading for reading in checked if isinstance(reading, Uncertain)]
        value = facts.values[slot.name] = [r.value for r in checked] if slot.many else checked[0].value
        if plain(inputs.setdefault(slot.name, given.get(slot.name, value))) != plain(value):
            doubts.append(Uncertain(f"it would need two different values for {slot.name}", fatal=True))
    inputs |= {name: value for name, value in given.items() if name in slots}
    doubts += _wrong_names(inputs, facts, candidate.asks)
    if len(doubts) == len(candidate.doubts) and (objection := next(_objections(inputs, facts), None)):
        doubts.append(objection)
    return Verdict(candidate, inputs, doubts)


def unsaid_constants(definition: Definition, text: str, given: Collection[str]) -> Iterator[Uncertain]:
    """A doubt for each `const` input that is neither given nor said: the request may mean another value."""
    for name, entry in definition.inputs.items():
        if "const" in entry and name not in given:
            value = " ".join(map(as_text, leaves(entry["const"])))
            spellings = [value, *entry.get("x-words", {}).get(value, ())]
            if not any(re.search(bounded(fold(spelling)), fold(text)) for spelling in spellings):
                yield Uncertain(f"it works only when {name} is {value}", fatal=True)


def _items(capture: Capture, slot: Slot) -> list[Capture]:
    if not slot.many:
        return [capture]
    items = [Capture.of(slot.name, item, vouched=capture.vouched) for item in split_list(capture.text)]
    return [replace(item, quoted=item.quoted or capture.quoted) for item in items]


def _read(capture: Capture, slot: Slot, request: Request) -> Reading:
    is_value = capture.quoted or (capture.text.strip() and not MARK.search(capture.text))
    return slot.kind.read(capture, slot, request) if is_value else None


def _wrong_names(inputs: Json, facts: Facts, asks: bool) -> Iterator[Uncertain]:
    """Inputs and outputs that only one of the request and the command has."""
    definition, task = facts.definition, facts.request.task
    named = task.described.keys() - set(task.outputs)
    # The executor asks for a secret, so the request need not hold it.
    required = {name for name in definition.input_schema["required"] if not facts.slots[name].secret}
    for fault, names, fatal in (
        ("it has no input", {*task.inputs, *named} - definition.inputs.keys(), True),
        ("it has no output", set(task.outputs) - definition.outputs.keys(), True),
        ("the request gives no", set() if asks else required - {*inputs, *named}, False),
    ):
        if names:
            yield Uncertain(f"{fault} {', '.join(sorted(names))}", fatal=fatal)


def _objections(inputs: Json, facts: Facts) -> Iterator[Uncertain]:
    """Those of the inputs' limits, of each step's command, and of each kind."""
    definition = facts.definition
    for name, value in inputs.items():
        if _LIMITS & definition.inputs[name].keys():
            try:
                conform({name: value}, definition.input_schema, facts.request.task.now.date(), partial=True)
            except Invalid:
                yield Uncertain(f"the value of {name} is outside what it allows", fatal=True)
    for step in walk(definition.steps):
        command = command_of(step, facts.commands)
        if command and command.veto and (reason := command.veto(known_arguments(step, facts.values))):
            yield Uncertain(reason.rstrip("."), fatal=True)
    yield from filter(None, (kind.check_command(facts) for kind in facts.commands.kinds().values()))
