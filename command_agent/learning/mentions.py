"""Where a request says a value."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from command_agent.core.request import Request, Span, Token
from command_agent.core.values import Json, as_decimal, as_text
from command_agent.language.tokens import fold

Place = tuple[int, int]

_QUOTES = set("\"'“‘”’")
LIST_SEPARATOR = r"""["'”’]?(?:\s*,\s*(?:and\s+)?|\s+and\s+)["'“‘]?"""


class Mentions:
    def __init__(self, request: Request) -> None:
        self.request, self.grounding = request.text, request
        self._starts = {token.start for token in self.grounding.tokens}
        self._ends = {token.end for token in self.grounding.tokens}

    def of(self, value: Any, schema: Json) -> list[Place]:
        """Each place that says this value, in any spelling that recall would read back as it."""
        if isinstance(value, list):
            return self._of_list(value, schema.get("items") or {})
        if isinstance(value, bool) or not isinstance(value, str | int | float) or value == "":
            return []
        places = set(self._spelled(as_text(value), schema))
        if isinstance(value, str):
            kinds = ("date", schema.get("format"))
            places |= {self._inside(s) for s in self.readings if s.kind in kinds and s.value == value}
        if (number := as_decimal(value)) is not None and not re.match(r"0\d", as_text(value)):
            numbers = [span for span in self.readings if span.kind == "number"]
            places |= {self._inside(span) for span in numbers if as_decimal(span.value) == number}
            # "Twenty" is not said in "twenty five".
            wider = [(s.start, s.end) for s in numbers]
            places = {p for p in places if self.is_quoted(p) or not any(contains(w, p) for w in wider)}
        return sorted(place for place in places if not any(contains(other, place) for other in places))

    @cached_property
    def readings(self) -> list[Span]:
        """The word "one" is left out: it is a pronoun more often than a count."""
        return [span for span in self.grounding.spans if span.text.casefold() != "one"]

    def is_quoted(self, place: Place) -> bool:
        start, end = place
        return start > 0 and Token(self.request[start - 1 : end + 1], 0, 0).quoted == self.request[start:end]

    def word_after(self, place: Place) -> str:
        return next((token.word for token in self.grounding.tokens if token.start >= place[1]), "")

    def _inside(self, span: Span) -> Place:
        quoted = Token(span.text, 0, 0).quoted is not None
        return span.start + quoted, span.end - quoted

    def _spelled(self, text: str, schema: Json) -> Iterator[Place]:
        any_case = schema.get("format") in ("column", "cell") or "enum" in schema
        pattern = "[ _-]".join(map(re.escape, fold(text).split())) if any_case else re.escape(text)
        for found in re.finditer(pattern or re.escape(text), self.request, re.IGNORECASE if any_case else 0):
            start, end = found.span()
            is_folder = self.request[end : end + 1] == "/" and end + 1 in self._ends
            if self.is_quoted((start, end)) or (start in self._starts and (end in self._ends or is_folder)):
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
                if re.fullmatch(LIST_SEPARATOR, self.request[end:first])
            ]
        return [self._with_quotes(run) for run in runs] if len(items) > 1 else runs

    def _with_quotes(self, place: Place) -> Place:
        """A list takes in the quotation marks of its first and last items."""
        start, end = place
        return start - (self.request[start - 1 : start] in _QUOTES), end + (
            self.request[end : end + 1] in _QUOTES
        )


def contains(outer: Place, inner: Place) -> bool:
    return outer != inner and outer[0] <= inner[0] and inner[1] <= outer[1]


def overlap(one: Place, other: Place) -> bool:
    return one[0] < other[1] and other[0] < one[1]
