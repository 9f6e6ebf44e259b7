"""Deciding whether a request is a job that has been done before."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from command_agent.core.definition import Definition
from command_agent.core.task import Match, Recollection, Task, is_allowed
from command_agent.recall.binding import Binder, Reading
from command_agent.recall.likeness import resemble
from command_agent.recall.matching import Capture, Part, Request
from command_agent.recall.phrasing import parse_phrasing
from command_agent.recall.procedure import procedure
from command_agent.recall.rejections import is_rejected, resembles_rejected
from command_agent.recall.slots import slots_of
from command_agent.recall.values import Doubt
from command_agent.recall.vocabulary import Word, read_words
from command_agent.registry.registry import CommandRegistry


class Recaller:
    def __init__(self, registry: CommandRegistry) -> None:
        self.registry = registry

    def recall(self, task: Task) -> Recollection:
        """A sure match, a likely one or none, and the reason."""
        stored = [c.definition for c in self.registry.worded_like(task.request) if c.definition]
        stored = [definition for definition in stored if is_allowed(definition.name, task.allowed)]
        if not stored:
            return Recollection(None, "No stored command is worded like this.")
        request = Request(task.request, read_words(task.request))
        candidates = [_Candidate(definition, request, task, self.registry) for definition in stored]
        rejected = [c for c in candidates if is_rejected(c.definition, task)]
        candidates = [candidate for candidate in candidates if candidate not in rejected]
        readings = [reading for candidate in candidates for reading in candidate.fits()]
        if not any(not reading.doubts for reading in readings):
            if rejected:
                return Recollection(None, f"You said that this does not mean {rejected[0].definition.name}.")
            readings = readings or [reading for candidate in candidates for reading in candidate.likenesses()]
        return self._decide(sorted(readings, key=lambda reading: reading.rank), task)

    def _decide(self, readings: list[Reading], task: Task) -> Recollection:
        if sure := [reading for reading in readings if not reading.doubts]:
            best = sure[0]
            name = best.definition.name
            if rival := self._rival(best, sure):
                other = rival.definition.name
                why = f"{name} and {other} fit equally." if other != name else f"{name} fits in two ways."
                return Recollection(Match(name, best.inputs, sure=False), why)
            return Recollection(Match(name, best.inputs), f"This is {name}: {best.how}.")
        if not readings:
            return Recollection(None, "No stored command's phrasing accounts for all of the words.")
        offers = [r for r in readings if r.possible and not resembles_rejected(r.definition, task)]
        best = min(offers or readings, key=lambda reading: len(reading.doubts))
        name, reason = best.definition.name, max(best.doubts, key=lambda doubt: doubt.fatal).reason
        match = Match(name, best.inputs, sure=False) if offers else None
        return Recollection(match, f"This is worded like {name}, but {reason}.")

    def _rival(self, best: Reading, sure: Sequence[Reading]) -> Reading | None:
        """A reading that fits as well and would do something else."""
        equals = [r for r in sure[1:] if r.rank == best.rank]
        equals = [r for r in equals if (r.definition.name, r.inputs) != (best.definition.name, best.inputs)]
        calls = procedure(best.definition, best.inputs, self.registry) if equals else None
        for other in equals:
            if other.definition is best.definition and _spells_out(other) != _spells_out(best):
                return other
            if procedure(other.definition, other.inputs, self.registry) != calls:
                return other
        return None


def _spells_out(reading: Reading) -> dict[str, object]:
    entries = reading.definition.inputs
    return {name: value for name, value in reading.inputs.items() if value != entries[name].get("default")}


class _Candidate:
    """One stored command, held against one request."""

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

    def fits(self) -> Iterator[Reading]:
        for text, parts in self.phrasings.items():
            if not self.request.has_words_of(parts) or not _significant_words(parts):
                continue
            for captures in self.request.readings(parts, self.binder.slots):
                if reading := self.binder.bind(captures, f"it fits the phrasing {_cited(text)}"):
                    reading.doubts += filter(None, [self.binder.contested(captures)])
                    reading.rank = self._rank(parts, captures)
                    yield reading

    def likenesses(self) -> Iterator[Reading]:
        for text, parts in self.phrasings.items():
            found = resemble(self.request, parts, self.binder.slots, self.task)
            if found and (reading := self.binder.bind(found[1], "")):
                reading.doubts.insert(0, Doubt(f"its words differ from {_cited(text)}"))
                reading.rank = (-round(100 * found[0]),)
                yield reading

    def _rank(self, parts: Sequence[Part], captures: Sequence[Capture]) -> tuple[int, int]:
        """A phrasing that spells words out beats one that takes them as free text; its own words beat synonyms."""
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
