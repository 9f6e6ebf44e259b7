"""Requests that resemble a phrasing without fitting it. These are only ever offered, never run unasked."""

from collections.abc import Mapping, Sequence

from command_agent.core.task import Task
from command_agent.recall.grounding import Span, ground
from command_agent.recall.matching import Capture, Part, Request
from command_agent.recall.phrasing import Gap
from command_agent.recall.slots import Slot
from command_agent.recall.vocabulary import DECISIVE, Word, telling

LEAST_OVERLAP = 0.6

_SPAN_KINDS = {
    "number": ("number",),
    "numeral": ("number",),
    "date": ("date",),
    "day": ("date",),
    "column": ("column",),
    "cell": ("cell", "quoted"),
    "shaped": ("url", "pattern", "file", "new_path", "quoted"),
}


def resemble(
    request: Request, parts: Sequence[Part], slots: Mapping[str, Slot], task: Task
) -> tuple[float, list[Capture]] | None:
    """How far the words overlap, and for each marked input the first free value of its type."""
    expected = telling([part for part in parts if isinstance(part, Word)])
    if not expected or len(expected & request.telling) < LEAST_OVERLAP * len(expected):
        return None
    taken: list[Span] = []
    captures: dict[str, Capture] = {}
    for gap in (part for part in parts if isinstance(part, Gap) and part.names[0] not in task.inputs):
        slot = slots[gap.names[0]]
        free = [s for s in ground(task).spans if not any(s.start < t.end and t.start < s.end for t in taken)]
        fitting = [span for span in free if span.kind in _kinds(slot)]
        cued = [span for span in fitting if gap.before and _key_before(span, request) == gap.before.key]
        if slot.name not in captures and (span := next(iter(cued + fitting), None)):
            taken.append(span)
            quoted = span.text[0] in "\"'“‘`«"
            captures[slot.name] = Capture(slot.name, span.text[1:-1] if quoted else span.text, quoted)
    rest = telling([w for w in request.words if not any(s.start <= w.start < s.end for s in taken)])
    overlap = len(expected & rest) / len(expected | rest)
    if overlap < LEAST_OVERLAP or (expected ^ rest) & DECISIVE:
        return None
    return overlap, list(captures.values())


def _key_before(span: Span, request: Request) -> str | None:
    return next((word.key for word in reversed(request.words) if word.end <= span.start), None)


def _kinds(slot: Slot) -> tuple[str, ...]:
    if slot.sort != "path":
        return _SPAN_KINDS.get(slot.sort, ("quoted",))
    existing = {"file": ("file",), "folder": ("folder",), "any": ("file", "folder")}
    return existing.get(str(slot.schema.get("x-exists")), ("new_path", "file", "folder"))
