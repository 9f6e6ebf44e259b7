"""Free text that could belong to another input than the one at whose place it stands."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise

from command_agent.core.definition import Definition
from command_agent.recall.matching import Capture, Part
from command_agent.recall.phrasing import Gap
from command_agent.recall.slots import Slot
from command_agent.recall.tagging import FEWEST_PHRASINGS


def contested_inputs(
    definition: Definition, phrasings: Sequence[Sequence[Part]], slots: Mapping[str, Slot]
) -> set[str]:
    """The free-text inputs whose place in a phrasing does not show that the words there are theirs."""
    free = {name for name, slot in slots.items() if slot.sort == "text" and slot.examples}
    optional = {name for name in free if definition.inputs[name].get("required") is False}
    if optional and len(phrasings) >= FEWEST_PHRASINGS:
        return free  # The wordings vary freely, so the tagger is the better judge.
    contested: set[str] = set()
    after_cue: dict[str, set[str]] = {}
    for parts in phrasings:
        for before, part in pairwise([None, *parts]):
            names = free.intersection(part.names) if isinstance(part, Gap) else set()
            if not isinstance(before, Gap):
                after_cue.setdefault(before.key if before else "", set()).update(names)
            elif names and free.intersection(before.names):
                contested |= names | set(before.names)  # Nothing shows where one ends.
    return contested.union(*(names for names in after_cue.values() if len(names) > 1 and names & optional))


def unproven(captures: Iterable[Capture], contested: set[str], slots: Mapping[str, Slot]) -> str | None:
    """A contested input whose words are not known as a value of it, and of it alone."""
    for capture in captures:
        if capture.name in contested and not capture.quoted and not capture.names_input:
            owners = [name for name, slot in slots.items() if capture.text.casefold() in slot.known]
            if owners != [capture.name]:
                return capture.name
    return None
