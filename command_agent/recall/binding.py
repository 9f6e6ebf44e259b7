"""From the words captured for a command to its inputs, with any reason to doubt them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from command_agent.core.definition import Definition
from command_agent.core.errors import Invalid
from command_agent.core.schemas import conform
from command_agent.core.task import Task
from command_agent.core.values import Json
from command_agent.recall.matching import Capture
from command_agent.recall.procedure import plain, with_defaults
from command_agent.recall.slots import Slot
from command_agent.recall.values import Doubt, Mismatch, check_text, items_of, read_value
from command_agent.recall.vetoes import Vetoes
from command_agent.registry.registry import CommandRegistry

_LIMITS = {"pattern", "const", "multipleOf", "minLength", "maxLength", "minItems", "maxItems"}
_LIMITS |= {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"}


@dataclass
class Reading:
    """One way to take a request as a command.

    Attributes:
        rank: Lower is a closer fit. Readings of equal rank fit equally.
        how: What the match rests on, as a clause.
    """

    definition: Definition
    how: str
    rank: tuple[int, ...] = ()
    inputs: Json = field(default_factory=dict)
    doubts: list[Doubt] = field(default_factory=list)

    @property
    def possible(self) -> bool:
        return not any(doubt.fatal for doubt in self.doubts)


@dataclass
class Binder:
    definition: Definition
    slots: dict[str, Slot]
    task: Task
    registry: CommandRegistry

    def bind(self, captures: Sequence[Capture], how: str, *, vouched: bool = False) -> Reading | None:
        """None when some words are not of their input's type. `vouched` free text needs no more evidence."""
        reading = Reading(self.definition, how)
        spoken = [capture for capture in captures if not capture.names_input]
        items = [(capture, items_of(capture, self.slots[capture.name])) for capture in spoken]
        try:
            values = [[read_value(i, self.slots[i.name], self.task) for i in parts] for _, parts in items]
        except Mismatch:
            return None
        # Paths first, then columns: each is needed to check the next.
        order = {"path": 0, "column": 2, "cell": 3}
        pairs = sorted(
            zip(items, values, strict=True), key=lambda p: order.get(self.slots[p[0][0].name].sort, 1)
        )
        known = with_defaults(self.definition, self.task.inputs)
        vetoes = Vetoes(self.definition, known, self.task, self.registry)
        known |= {c.name: read[0] for (c, _), read in pairs if not self.slots[c.name].many}
        for (capture, parts), read in pairs:
            slot = self.slots[capture.name]
            for index, part in enumerate(parts):
                try:
                    read[index] = self._vet(part, read[index], vetoes, vouched)
                except Doubt as doubt:
                    reading.doubts.append(doubt)
            known[slot.name] = value = read if slot.many else read[0]
            earlier = reading.inputs.setdefault(slot.name, self.task.inputs.get(slot.name, value))
            if plain(earlier) != plain(value):
                reading.doubts.append(
                    Doubt(f"it would need two different values for {slot.name}", fatal=True)
                )
        reading.inputs |= {name: value for name, value in self.task.inputs.items() if name in self.slots}
        reading.doubts += self._doubts(reading.inputs, vetoes, bool(reading.doubts))
        return reading

    def _vet(self, capture: Capture, value: Any, vetoes: Vetoes, vouched: bool) -> Any:
        slot = self.slots[capture.name]
        if slot.sort == "column":
            return vetoes.column(capture, slot)
        if slot.sort == "cell":
            return vetoes.cell(capture, slot)
        if slot.sort == "path":
            vetoes.check_path(value, slot)
        elif slot.sort in ("date", "day"):
            vetoes.check_day(capture.text)
        elif slot.sort == "text" and not vouched:
            check_text(capture, slot, self.task)
        return value

    def _doubts(self, inputs: Json, vetoes: Vetoes, doubted: bool) -> list[Doubt]:
        definition, task = self.definition, self.task
        named = task.described.keys() - set(task.outputs)
        required = definition.input_schema["required"]
        faults = {
            "it has no input": [name for name in {*task.inputs, *named} if name not in definition.inputs],
            "it has no output": [name for name in task.outputs if name not in definition.outputs],
            # The executor asks for a secret, so the request need not hold it.
            "the request gives no": [
                name for name in required if name not in {*inputs, *named} and not self.slots[name].secret
            ],
        }
        doubts = [
            Doubt(f"{fault} {', '.join(sorted(names))}", fatal=fault.startswith("it"))
            for fault, names in faults.items()
            if names
        ]
        if not doubted and not doubts:
            try:
                self._check_limits(inputs)
                vetoes.check_paths_differ(self.slots.values())
                vetoes.check_steps()
            except Doubt as doubt:
                return [doubt]
        return doubts

    def _check_limits(self, inputs: Json) -> None:
        for name, value in inputs.items():
            if _LIMITS & self.definition.inputs[name].keys():
                try:
                    conform({name: value}, self.definition.input_schema, self.task.now.date(), partial=True)
                except Invalid:
                    raise Doubt(f"the value of {name} is outside what it allows", fatal=True) from None
