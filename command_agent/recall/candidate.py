"""One stored command held against one request: the ways in which it may be meant."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from command_agent.core.definition import Definition
from command_agent.core.task import Task
from command_agent.recall.binding import Binder, Reading
from command_agent.recall.contest import contested_inputs, unproven
from command_agent.recall.echoes import EVERYDAY_NUMBERS, fixed_numbers, still_echoes
from command_agent.recall.likeness import resemble
from command_agent.recall.matching import Capture, Part, Request
from command_agent.recall.phrasing import parse_phrasing, unmark
from command_agent.recall.slots import slots_of
from command_agent.recall.tagging import FEWEST_PHRASINGS, tag
from command_agent.recall.values import Doubt
from command_agent.recall.vocabulary import Word
from command_agent.registry.registry import CommandRegistry


class Candidate:
    def __init__(
        self, definition: Definition, request: Request, task: Task, registry: CommandRegistry
    ) -> None:
        self.definition, self.request, self.task, self.registry = definition, request, task, registry
        names = frozenset(definition.inputs)
        self.phrasings = {text: parse_phrasing(text, names) for text in definition.phrasings}

    @cached_property
    def binder(self) -> Binder:
        slots = slots_of(self.definition, self.registry, self.task.now.date())
        return Binder(self.definition, slots, self.task, self.registry)

    @cached_property
    def contested(self) -> set[str]:
        return contested_inputs(self.definition, list(self.phrasings.values()), self.binder.slots)

    def fits(self) -> Iterator[Reading]:
        for text, parts in self.phrasings.items():
            if not self.request.has_words_of(parts) or not _significant_words(parts):
                continue
            for captures in self.request.readings(parts, self.binder.slots):
                if reading := self._read(text, parts, captures):
                    yield reading

    def tagged(self) -> Reading | None:
        slots = self.binder.slots
        if not any(slot.sort == "text" for slot in slots.values()):
            return None
        found = tag(self.definition, slots, self.request.text, self.registry)
        how = f"all its words are known from the {len(self.phrasings)} phrasings"
        if not found or not (reading := self.binder.bind(found.captures, how, vouched=True)):
            return None
        if not found.sure:
            reading.doubts.append(Doubt("it is unclear which words are the values"))
        return reading

    def likenesses(self) -> Iterator[Reading]:
        for text, parts in self.phrasings.items():
            found = resemble(self.request, parts, self.binder.slots, self.task)
            if found and (reading := self.binder.bind(found[1], "")):
                reading.doubts.insert(0, Doubt(f"its words differ from {_cited(text)}"))
                reading.rank = (-round(100 * found[0]),)
                yield reading

    def _read(self, phrasing: str, parts: Sequence[Part], found: Sequence[Capture]) -> Reading | None:
        captures = [capture for capture in found if not capture.restated]
        restated = [capture for capture in found if capture.restated]
        if restated and not self._are_echoes(restated, captures, phrasing):
            return None
        name = unproven(captures, self.contested, self.binder.slots)
        if name and len(self.phrasings) >= FEWEST_PHRASINGS:
            return None
        if reading := self.binder.bind(captures, f"it fits the phrasing {_cited(phrasing)}"):
            reading.doubts += [Doubt(f"the words for {name} could be another input's")] if name else []
            reading.rank = self._rank(parts, captures)
        return reading

    def _are_echoes(self, restated: Sequence[Capture], captures: Sequence[Capture], phrasing: str) -> bool:
        text, marks = unmark(phrasing, self.definition.inputs)
        before = {mark.name: text[mark.start : mark.end] for mark in marks}
        now = {capture.name: capture.text for capture in captures}
        fixed = fixed_numbers(self.definition)
        # Any other number in the steps may have been worked out from the one that changed.
        if not fixed <= set(EVERYDAY_NUMBERS) or any(float(echo.name) in fixed for echo in restated):
            return False
        return all(still_echoes(echo.name, echo.text, before, now) for echo in restated)

    def _rank(self, parts: Sequence[Part], captures: Sequence[Capture]) -> tuple[int, int]:
        """Spelled-out words beat free text, and then the request's own words beat their synonyms."""
        loose = [c for c in captures if self.binder.slots[c.name].sort == "text" and not c.quoted]
        said = {word.said for word in self.request.words}
        return sum(len(c.text.split()) for c in loose), any(
            w.said not in said for w in _significant_words(parts)
        )


def _significant_words(parts: Sequence[Part]) -> list[Word]:
    return [part for part in parts if isinstance(part, Word) and not part.filler]


def _cited(phrasing: str) -> str:
    line = " ".join(phrasing.split())
    return f"“{line if len(line) <= 160 else line[:159] + '…'}”"
