"""Requests that resemble a phrasing without fitting it. These are only ever offered, never run unasked."""

from collections.abc import Iterable, Mapping, Sequence

from command_agent.core.task import Task
from command_agent.recall.grounding import Span, ground
from command_agent.recall.matching import Capture, Part, Request
from command_agent.recall.phrasing import Gap
from command_agent.recall.slots import Slot
from command_agent.recall.vocabulary import DECISIVE, LIGHT, PREPOSITIONS, Word

LEAST_OVERLAP = 0.6

_TIMES = {"before", "after", "since"}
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
    """How far the words overlap, and the values. Only the wording may differ: no value, and no clause."""
    expected = _telling(parts)
    if not expected or len(expected & _telling(request.words)) < LEAST_OVERLAP * len(expected):
        return None
    if (taken := _values(request, parts, slots, task)) is None:
        return None
    words = [word for word in request.words if not _within(word, taken.values())]
    rest = _telling(words)
    overlap = len(expected & rest) / len(expected | rest)
    values = [span for span in ground(task).spans if span.kind != "folder"]
    new_value = any(word.key in rest - expected and _within(word, values) for word in words)
    dropped = expected - rest and not rest - expected - LIGHT and _clauses(request.words) < _clauses(parts)
    added = rest - expected - LIGHT and not expected - rest and _clauses(request.words) > _clauses(parts)
    if overlap < LEAST_OVERLAP or (expected ^ rest) & (DECISIVE | _TIMES) or new_value or dropped or added:
        return None
    return overlap, [Capture.of(name, span.text) for name, span in taken.items()]


def _values(
    request: Request, parts: Sequence[Part], slots: Mapping[str, Slot], task: Task
) -> dict[str, Span] | None:
    """For each marked input a free value of its type, best after the same word. None if one has none."""
    taken: dict[str, Span] = {}
    for gap in (part for part in parts if isinstance(part, Gap)):
        name, cue = gap.names[0], gap.before and gap.before.key
        if name in taken or name in task.inputs:
            continue
        fitting = [
            span
            for span in ground(task).spans
            if span.kind in _kinds(slots[name])
            and not _within(span, taken.values())
            and {cue, _key_before(span, request)} != {"from", "to"}
        ]
        if not fitting:
            return None
        taken[name] = next((span for span in fitting if _key_before(span, request) == cue), fitting[0])
    return taken


def _telling(parts: Sequence[Part]) -> set[str]:
    return {part.key for part in parts if isinstance(part, Word) and not part.filler} - (
        PREPOSITIONS - _TIMES
    )


def _within(stretch: Word | Span, spans: Iterable[Span]) -> bool:
    return any(stretch.start < span.end and span.start < stretch.end for span in spans)


def _clauses(parts: Sequence[Part]) -> int:
    return sum(isinstance(part, Word) and part.opens_clause and not part.filler for part in parts)


def _key_before(span: Span, request: Request) -> str | None:
    return next((word.key for word in reversed(request.words) if word.end <= span.start), None)


def _kinds(slot: Slot) -> tuple[str, ...]:
    if slot.sort != "path":
        return _SPAN_KINDS.get(slot.sort, ("quoted",))
    existing = {"file": ("file",), "folder": ("folder",), "any": ("file", "folder")}
    return existing.get(str(slot.schema.get("x-exists")), ("new_path", "file", "folder"))
