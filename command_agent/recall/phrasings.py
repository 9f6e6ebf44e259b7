"""The matcher for a request that is worded as one of a command's phrasings."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise, permutations

from command_agent.core.definition import Definition
from command_agent.core.kinds import Capture, Slot, Uncertain
from command_agent.core.matching import Candidate, Matcher, Search
from command_agent.core.numbers import EVERYDAY_NUMBERS, read_number
from command_agent.core.request import Word
from command_agent.core.values import as_text, leaves
from command_agent.language.marks import Gap, Part, cited, parse_phrasing, unmark
from command_agent.language.text import TEXT
from command_agent.recall.alignment import Aligner, OtherNumber
from command_agent.recall.tagging import FEWEST_PHRASINGS

MOST_NUMBERS = 8

_RELATIONS: dict[int, tuple[Callable[..., float], ...]] = {
    1: (lambda a: a + 1, lambda a: a - 1, lambda a: a * 2, lambda a: a / 2, lambda a: 100 - a),
    2: (lambda a, b: a + b, lambda a, b: a - b),
}


class PhrasingMatcher(Matcher):
    def propose(self, search: Search) -> Iterator[Candidate]:
        aligner = Aligner(search.request)
        for definition in search.shortlist:
            phrasings = {
                text: parse_phrasing(text, frozenset(definition.inputs)) for text in definition.phrasings
            }
            fitting = [
                text
                for text, parts in phrasings.items()
                if aligner.has_words_of(parts) and _content_words(parts)
            ]
            if not fitting:
                continue
            slots = search.slots(definition)
            for text in fitting:
                ambiguous = _ambiguous_inputs(definition, phrasings[text], list(phrasings.values()), slots)
                for found in aligner.readings(phrasings[text], slots):
                    captures = [capture for capture in found if not isinstance(capture, OtherNumber)]
                    name = _first_unproven(captures, ambiguous, slots)
                    if (name and len(phrasings) >= FEWEST_PHRASINGS) or not _changed_numbers_follow(
                        found, text, definition
                    ):
                        continue
                    yield Candidate(
                        definition,
                        captures,
                        f"it fits the phrasing {cited(text)}",
                        _rank(phrasings[text], captures, slots, aligner.words),
                        [Uncertain(f"the words for {name} could be another input's")] if name else [],
                        lesson={"known": _has_wording(phrasings[text], aligner.words)},
                    )


class ShortPhrasingMatcher(PhrasingMatcher):
    """For a phrasing that leaves inputs out. It comes later, so that a reading with every input wins."""

    def propose(self, search: Search) -> Iterator[Candidate]:
        lacking = {
            verdict.definition.name
            for verdict in search.earlier
            if set(verdict.definition.input_schema["required"]) - verdict.inputs.keys()
        }
        if shortlist := [definition for definition in search.shortlist if definition.name in lacking]:
            for candidate in super().propose(replace(search, shortlist=shortlist)):
                yield replace(candidate, asks=True)


def _content_words(parts: Sequence[Part]) -> list[Word]:
    return [part for part in parts if isinstance(part, Word) and not part.filler]


def _has_wording(parts: Sequence[Part], words: Sequence[Word]) -> bool:
    """Whether the request has the phrasing's very words in their order, and so can teach no new wording."""
    said = (word.said for word in words)
    return all(part.said in said for part in parts if isinstance(part, Word) and not part.pause)


def _rank(
    parts: Sequence[Part], captures: Sequence[Capture], slots: Mapping[str, Slot], words: Sequence[Word]
) -> tuple[int, int]:
    """Spelled-out words beat free text, and then the request's own words beat their synonyms."""
    free = sum(len(c.text.split()) for c in captures if slots[c.name].kind is TEXT and not c.quoted)
    return free, not {word.said for word in _content_words(parts)} <= {word.said for word in words}


def _ambiguous_inputs(
    definition: Definition,
    own: Sequence[Part],
    phrasings: Sequence[Sequence[Part]],
    slots: Mapping[str, Slot],
) -> set[str]:
    """The free-text inputs whose place in the `own` phrasing does not show that the words are theirs."""
    free = {name for name, slot in slots.items() if slot.kind is TEXT and slot.examples}
    optional = {name for name in free if definition.inputs[name].get("required") is False}
    if optional and len(phrasings) >= FEWEST_PHRASINGS:
        return free  # The wordings vary freely, so the tagger is the better judge.
    marked = {name for part in own if isinstance(part, Gap) for name in part.names}
    ambiguous: set[str] = set()
    after_cue: dict[str, set[str]] = {}
    for parts in phrasings:
        for before, part in pairwise([None, *parts]):
            names = free.intersection(part.names) if isinstance(part, Gap) else set()
            if not isinstance(before, Gap):
                after_cue.setdefault(before.key if before else "", set()).update(names)
            elif names and free.intersection(before.names) and not (before.shape or before.quoted):
                # Nothing shows where one ends. A phrasing that has only one of them may be given both.
                pair = names | set(before.names)
                ambiguous |= pair if parts is own or not pair <= marked else set()
    return ambiguous.union(*(names for names in after_cue.values() if len(names) > 1 and names & optional))


def _first_unproven(
    captures: Iterable[Capture], ambiguous: set[str], slots: Mapping[str, Slot]
) -> str | None:
    """An ambiguous input whose words are not known as a value of it, and of it alone."""
    for capture in captures:
        if capture.name in ambiguous and not capture.quoted and not capture.names_input:
            owners = [name for name, slot in slots.items() if capture.text.casefold() in slot.known]
            if owners != [capture.name]:
                return capture.name
    return None


def _changed_numbers_follow(found: Sequence[Capture], phrasing: str, definition: Definition) -> bool:
    """Whether each unmarked number that changed still follows from the inputs, as it did in the phrasing.

    In "30 matches, then 15 more; the average of all 45" no step uses the 45, so it is no input.
    """
    changed = [capture for capture in found if isinstance(capture, OtherNumber)]
    if not changed:
        return True
    fixed = _fixed_numbers(definition)
    # Any other number in the steps may have been worked out from the one that changed.
    if not fixed <= set(EVERYDAY_NUMBERS) or any(float(number.name) in fixed for number in changed):
        return False
    text, marks = unmark(phrasing, definition.inputs)
    before = {mark.name: read_number(text[mark.start : mark.end]) for mark in marks}
    now = {capture.name: read_number(capture.text) for capture in found}
    names = [name for name in before if None not in (before[name], now.get(name))]
    if len(names) > MOST_NUMBERS:
        return False
    then, later = (_derived([numbers[name] or 0 for name in names]) for numbers in (before, now))
    pairs = set(zip(then, later, strict=True))
    return all((read_number(number.name), read_number(number.text)) in pairs for number in changed)


def _fixed_numbers(definition: Definition) -> set[float]:
    """The numbers written into a command's steps, outputs and defaults."""
    defaults = [entry.get("default") for entry in definition.inputs.values()]
    texts = map(
        as_text, leaves([[step.to_dict() for step in definition.steps], definition.outputs, defaults])
    )
    return {float(number) for text in texts for number in re.findall(r"(?<![\w.])\d+(?:\.\d+)?", text)}


def _derived(numbers: Sequence[float]) -> Iterator[float]:
    for count, relations in _RELATIONS.items():
        for operands in permutations(numbers, count):
            yield from (round(relation(*operands), 9) for relation in relations)
