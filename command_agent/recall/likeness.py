"""The matcher for a request that only resembles a phrasing. It is offered, never run unasked."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from command_agent.core.kinds import Capture, Slot, Uncertain
from command_agent.core.matching import Candidate, Matcher, Search
from command_agent.core.request import Request, Span, Word
from command_agent.language.marks import Gap, Part, cited, parse_phrasing
from command_agent.language.vocabulary import DECISIVE, LIGHT, PREPOSITIONS

LEAST_OVERLAP = 0.6

_TIMES = {"before", "after", "since"}


class LikenessMatcher(Matcher):
    def propose(self, search: Search) -> Iterator[Candidate]:
        for definition in () if search.earlier else search.shortlist:
            for text in definition.phrasings:
                parts = parse_phrasing(text, frozenset(definition.inputs))
                expected = _content_words(parts)
                if not expected or len(expected & _content_words(search.request.words)) < LEAST_OVERLAP * len(
                    expected
                ):
                    continue
                if found := _resemble(search.request, parts, search.slots(definition)):
                    doubt = Uncertain(f"its words differ from {cited(text)}")
                    yield Candidate(definition, found[1], rank=(-round(100 * found[0]),), doubts=[doubt])


def _resemble(
    request: Request, parts: Sequence[Part], slots: Mapping[str, Slot]
) -> tuple[float, list[Capture]] | None:
    """How far the words overlap, and the values. Only the wording may differ: no value, and no clause."""
    expected = _content_words(parts)
    if (taken := _values(request, parts, slots)) is None:
        return None
    words = [word for word in request.words if not _within(word, taken.values())]
    rest = _content_words(words)
    overlap = len(expected & rest) / len(expected | rest)
    values = [span for span in request.spans if span.kind != "folder"]
    new_value = any(word.key in rest - expected and _within(word, values) for word in words)
    dropped = expected - rest and not rest - expected - LIGHT and _clauses(request.words) < _clauses(parts)
    added = rest - expected - LIGHT and not expected - rest and _clauses(request.words) > _clauses(parts)
    if overlap < LEAST_OVERLAP or (expected ^ rest) & (DECISIVE | _TIMES) or new_value or dropped or added:
        return None
    return overlap, [Capture.of(name, span.text) for name, span in taken.items()]


def _values(request: Request, parts: Sequence[Part], slots: Mapping[str, Slot]) -> dict[str, Span] | None:
    """For each marked input a free value of its type, best after the same word. None if one has none."""
    taken: dict[str, Span] = {}
    for gap in (part for part in parts if isinstance(part, Gap)):
        name, cue = gap.names[0], gap.before and gap.before.key
        if name in taken or name in request.task.inputs:
            continue
        fitting = [
            span
            for span in slots[name].kind.candidates(slots[name].schema, request)
            if not _within(span, taken.values()) and {cue, _key_before(span, request)} != {"from", "to"}
        ]
        if not fitting:
            return None
        taken[name] = next((span for span in fitting if _key_before(span, request) == cue), fitting[0])
    return taken


def _content_words(parts: Sequence[Part]) -> set[str]:
    return {part.key for part in parts if isinstance(part, Word) and not part.filler} - (
        PREPOSITIONS - _TIMES
    )


def _within(stretch: Word | Span, spans: Iterable[Span]) -> bool:
    return any(stretch.start < span.end and span.start < stretch.end for span in spans)


def _clauses(parts: Sequence[Part]) -> int:
    return sum(isinstance(part, Word) and part.opens_clause and not part.filler for part in parts)


def _key_before(span: Span, request: Request) -> str | None:
    return next((word.key for word in reversed(request.words) if word.end <= span.start), None)
