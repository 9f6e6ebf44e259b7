"""Where a request says a value."""

import re
from collections.abc import Iterator
from typing import Any

from command_agent.core.definition import Definition
from command_agent.core.request import QUOTES, Span, Token
from command_agent.core.task import Task
from command_agent.core.values import Json, as_decimal, as_text
from command_agent.language.kinds import Formatted, stated_kind
from command_agent.language.marks import Mark, unmark
from command_agent.language.tokens import POSSESSIVE, fold
from command_agent.language.vocabulary import PREPOSITIONS
from command_agent.registry.registry import CommandRegistry

Place = tuple[int, int]

LIST_SEPARATOR = r"""["'”’]?(?:\s*,\s*(?:and\s+)?|\s+and\s+)["'“‘]?"""
_QUOTES = {*QUOTES, *QUOTES.values()}


class Mentions:
    def __init__(self, task: Task, registry: CommandRegistry) -> None:
        self.request, self.text, self.kinds = registry.read(task), task.request, registry.kinds()
        # The word "one" is a pronoun more often than a count.
        self.spans = [span for span in self.request.spans if span.text.casefold() != "one"]
        self._starts = {token.start for token in self.request.tokens}
        self._ends = {token.end for token in self.request.tokens}

    def of(self, value: Any, schema: Json) -> list[Place]:
        """Each place that says this value, in any spelling that recall would read back as it."""
        if isinstance(value, list):
            return self._of_list(value, schema.get("items") or {})
        is_bare_flag = isinstance(value, bool) and "x-words" not in schema
        if is_bare_flag or not isinstance(value, str | int | float | dict) or value == "":
            return []
        places = {*self._spelled(as_text(value), schema), *self._read_as(value, schema)}
        if (number := as_decimal(value)) is not None and not re.match(r"0\d", as_text(value)):
            numbers = [span for span in self.spans if span.kind == "number"]
            places |= {_inside(span) for span in numbers if as_decimal(span.value) == number}
            # "Twenty" is not said in "twenty five".
            wider = [(s.start, s.end) for s in numbers]
            places = {p for p in places if self.is_quoted(p) or not any(contains(w, p) for w in wider)}
        return sorted(place for place in places if not any(contains(other, place) for other in places))

    def marked(self, plan: Definition) -> list[Mark]:
        """The marks of the plan's own phrasing of the request, where their words mean the value."""
        shift = len(self.text) - len(self.text.lstrip())
        for phrasing in plan.phrasings:
            text, marks = unmark(phrasing.strip(), plan.inputs)
            if text.casefold().rstrip(".?!") == self.text.strip().casefold().rstrip(".?!"):
                moved = (Mark(mark.start + shift, mark.end + shift, mark.name) for mark in marks)
                return [own for mark in moved for own in self._verified(mark, plan.inputs[mark.name])]
        return []

    def _verified(self, mark: Mark, entry: Json) -> list[Mark]:
        value, kind = entry.get("value"), stated_kind(entry, self.kinds)
        if places := [place for place in self.of(value, entry) if overlap(place, (mark.start, mark.end))]:
            return [Mark(*place, mark.name) for place in places]
        words = POSSESSIVE.sub("", self.text[mark.start : mark.end])  # last month's
        if isinstance(kind, Formatted) and value in kind.readings(words, entry, self.request.task.now):
            return [Mark(mark.start, mark.start + len(words), mark.name)]
        return []

    def pointing_at(self, target: str) -> list[Span]:
        """The request's values whose kind has this `refers_to`."""
        return [s for s in self.spans if s.kind in self.kinds and self.kinds[s.kind].refers_to == target]

    def is_quoted(self, place: Place) -> bool:
        start, end = place
        return start > 0 and Token(self.text[start - 1 : end + 1], 0, 0).quoted == self.text[start:end]

    def word_after(self, place: Place) -> str:
        return next((token.word for token in self.request.tokens if token.start >= place[1]), "")

    def follows(self, place: Place, cues: frozenset[str]) -> bool:
        """Whether one of these words or pairs of words comes just before, apart from a comma or "the"."""
        words = [t.word for t in self.request.tokens if t.end <= place[0] and t.word not in (",", "the")]
        return not cues.isdisjoint([*words[-1:], " ".join(words[-2:])])

    def _read_as(self, value: Any, schema: Json) -> Iterator[Place]:
        """Where other words mean the value: "last Monday", "half an hour", or the words for a choice."""
        kind = stated_kind(schema, self.kinds)
        spans = [span for span in self.spans if span.kind in ("date", schema.get("format"))]
        if kind and not kind.refers_to and kind.name != "number":
            found = kind.candidates(schema, self.request)
            # In "at 3:30" the preposition belongs to the wording. In "in 3 days" it makes the value.
            bare = {(span.end, span.text) for span in found if span.value == value}
            for span in found:
                first, _, rest = span.text.partition(" ")
                spans += [] if first.casefold() in PREPOSITIONS and (span.end, rest) in bare else [span]
        # The full stop of "since May 4. Then" ends the sentence.
        same = {(span.start, span.text): span for span in spans if span.value == value}
        return (_inside(s) for s in same.values() if s.text[-1] != "." or (s.start, s.text[:-1]) not in same)

    def _spelled(self, text: str, schema: Json) -> Iterator[Place]:
        kind = self.kinds.get(str(schema.get("format")))
        any_case = "enum" in schema or (kind and kind.refers_to in ("field", "content"))
        pattern = "[ _-]".join(map(re.escape, fold(text).split())) if any_case else re.escape(text)
        for found in re.finditer(pattern or re.escape(text), self.text, re.IGNORECASE if any_case else 0):
            start, end = found.span()
            ending = re.match(r"/|['’]s?", self.text[end:])  # of a folder, or of an owner's name
            is_whole = end in self._ends or (ending and end + ending.end() in self._ends)
            if self.is_quoted((start, end)) or (start in self._starts and is_whole):
                yield start, end

    def _of_list(self, items: list[Any], schema: Json) -> list[Place]:
        """Only where the items stand together, in order: "a, b and c"."""
        runs = self.of(items[0], schema) if items else []
        for item in items[1:]:
            following = self.of(item, schema)
            runs = [
                (start, last)
                for start, end in runs
                for first, last in following
                if re.fullmatch(LIST_SEPARATOR, self.text[end:first])
            ]
        return [self._with_quotes(run) for run in runs] if len(items) > 1 else runs

    def _with_quotes(self, place: Place) -> Place:
        """A list takes in the quotation marks of its first and last items."""
        start, end = place
        return start - (self.text[start - 1 : start] in _QUOTES), end + (self.text[end : end + 1] in _QUOTES)


def _inside(words: Span) -> Place:
    quoted = Token(words.text, 0, 0).quoted is not None
    return words.start + quoted, words.end - quoted


def contains(outer: Place, inner: Place) -> bool:
    return outer != inner and outer[0] <= inner[0] and inner[1] <= outer[1]


def overlap(one: Place, other: Place) -> bool:
    return one[0] < other[1] and other[0] < one[1]
