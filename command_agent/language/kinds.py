"""The kinds that belong to no pack, and finding the kind that a schema asks for."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

from command_agent.core.dates import lacks_year, parse_date
from command_agent.core.formats import choices_named, is_converted, readings
from command_agent.core.kinds import Capture, Facts, Kind, Reading, Slot, Uncertain, Value
from command_agent.core.numbers import read_number
from command_agent.core.patterns import lazy_compile
from command_agent.core.request import Request, Span
from command_agent.core.schemas import types_of
from command_agent.core.values import Json, as_text
from command_agent.language.text import TEXT
from command_agent.language.vocabulary import PREPOSITIONS

_DIGITS = lazy_compile(r"-?[\d.]+")
_DATE_HINT = lazy_compile(r"\d|day|morrow|week|month|year|night", re.IGNORECASE)
_STANDARD_FORMS = {
    "date": ("%Y-%m-%d",),
    "time": ("%H:%M", "%H:%M:%S"),
    "date-time": ("%Y-%m-%d %H:%M", "%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M", "%Y-%m-%dT%H:%M:%S"),
}


class Number(Kind):
    name = "number"

    def parse(self, text: str, schema: Json, now: datetime) -> Reading:
        return None if (number := read_number(text)) is None else Value(number)

    def read(self, capture: Capture, slot: Slot, request: Request) -> Reading:
        text, number = capture.text, read_number(capture.text)
        if slot.inferred and capture.quoted:
            return Value(text)
        if number is None:
            return None
        if slot.inferred:
            # Steps that have only met digits could make nothing of "two hundred" or "$1,200".
            in_digits = all(map(_DIGITS.fullmatch, slot.examples))
            return Value(as_text(number) if in_digits and not _DIGITS.fullmatch(text) else text)
        # 007 is a code, and 2.5 is no count of rows.
        whole_only = types_of(slot.schema) & {"number", "integer"} == {"integer"}
        return (
            None if re.match(r"0\d", text) or (whole_only and not isinstance(number, int)) else Value(number)
        )

    def check(self, value: Any, capture: Capture, slot: Slot, facts: Facts) -> Value | Uncertain:
        """Doubt an hour such as "at 3": steps that take a plain number would read it as early morning."""
        words, days = facts.request.words, {span.start for span in facts.request.spans if span.kind == "date"}
        names = f"{slot.name} {slot.schema.get('description', '')} {[use.argument for use in slot.uses]}"
        is_hour = days or re.search(r"(?i)hour|time|clock", names)
        if is_hour and capture.text not in slot.known and read_number(capture.text) in range(1, 13):
            for before, word, after in zip(words, words[1:], [*words[2:], None], strict=False):
                has_unit = after and not (after.filler or after.key in PREPOSITIONS or after.start in days)
                if (before.said, word.said) == ("at", capture.text.casefold()) and not has_unit:
                    return Uncertain(f"'at {capture.text}' may be a time in the morning or after noon", value)
        return Value(value)

    def fits(self, examples: Sequence[str], now: datetime) -> bool:
        return all(read_number(example) is not None for example in examples)


class Formatted(Kind):
    """A kind whose value depends on the input's schema, so it is only looked for on behalf of an input."""

    def __init__(self, name: str) -> None:
        self.name = name

    def readings(self, text: str, schema: Json, now: datetime) -> list[Any]:
        return readings(text, schema | {"format": self.name}, now.date())

    def parse(self, text: str, schema: Json, now: datetime) -> Reading:
        found = self.readings(text, schema, now)
        if len(found) > 1:
            return Uncertain(f"{text!r} could be {' or '.join(map(as_text, found[:2]))}", found[0])
        return Value(found[0]) if found else None

    def find(self, request: Request) -> Iterable[Span]:
        return ()

    def candidates(self, schema: Json, request: Request) -> list[Span]:
        read = ((s, self.parse(s.quoted or s.text, schema, request.task.now)) for s in request.stretches)
        spans = [Span(s.start, s.end, s.text, self.name, reading.value) for s, reading in read if reading]
        return sorted(spans, key=lambda span: (span.start, -span.end))

    def read(self, capture: Capture, slot: Slot, request: Request) -> Reading:
        """The value. An input of plain text gets the words, unless its examples share a standard form."""
        if not slot.inferred:
            return self.parse(capture.text, slot.schema, request.task.now)
        if capture.quoted:
            return Value(capture.text)
        for form in _STANDARD_FORMS.get(self.name, ()):
            if all(is_converted(example, {"format": self.name, "x-as": form}) for example in slot.examples):
                return self.parse(capture.text, {"x-as": form}, request.task.now)
        reading = self.parse(capture.text, {}, request.task.now)
        return replace(reading, value=capture.text) if reading else None

    def fits(self, examples: Sequence[str], now: datetime) -> bool:
        return all(re.search(r"\d|@", example) and self.parse(example, {}, now) for example in examples)


class Day(Formatted):
    def find(self, request: Request) -> Iterable[Span]:
        for stretch in request.stretches:
            text = stretch.text if stretch.quoted is None else stretch.quoted
            if _DATE_HINT.search(text) and (day := parse_date(text, request.task.now.date())):
                yield Span(stretch.start, stretch.end, stretch.text, self.name, day.isoformat())

    def check(self, value: Any, capture: Capture, slot: Slot, facts: Facts) -> Value | Uncertain:
        if lacks_year(capture.text) and facts.request.tables:
            return Uncertain(f"{capture.text!r} has no year, and the table's dates may be of another", value)
        return Value(value)

    def fits(self, examples: Sequence[str], now: datetime) -> bool:
        return all(re.search(r"\d|today|morrow|yesterday", e) and parse_date(e, now.date()) for e in examples)


class Choice(Formatted):
    """One of a schema's `enum`, or yes or no. `x-words` holds what else people say for each."""

    def readings(self, text: str, schema: Json, now: datetime) -> list[Any]:
        return choices_named(text, schema)

    def fits(self, examples: Sequence[str], now: datetime) -> bool:
        return False


class Pattern(Kind):
    """Text of one shape, which a regular expression describes: `Pattern("ticket", r"[A-Z]+-\\d+")`."""

    def __init__(self, name: str, shape: str) -> None:
        self.name, self.shape = name, shape

    def parse(self, text: str, schema: Json, now: datetime) -> Reading:
        return Value(text) if re.fullmatch(self.shape, text) else None

    def read(self, capture: Capture, slot: Slot, request: Request) -> Reading:
        return Value(capture.text) if capture.quoted else super().read(capture, slot, request)

    def fits(self, examples: Sequence[str], now: datetime) -> bool:
        return all(re.fullmatch(self.shape, example) for example in examples)

    def span_kinds(self, schema: Json) -> tuple[str, ...]:
        return self.name, "quoted"


class WebAddress(Pattern):
    """A web address. Schemas call it `uri`, and people `url`."""

    def find(self, request: Request) -> Iterable[Span]:
        whole = (span for span in super().find(request) if span.value[-1] not in ".,;:!?)")
        return (Span(span.start, span.end, span.text, "url", span.value) for span in whole)

    def span_kinds(self, schema: Json) -> tuple[str, ...]:
        return "url", "quoted"

    def input_name(self, schema: Json) -> str:
        return "url"


GENERAL_KINDS = (
    TEXT,
    WebAddress("uri", r"https?://\S+"),
    Formatted("email"),
    Number(),
    Day("date"),
    *map(Formatted, ("time", "date-time", "duration", "period")),
    Choice("choice"),
)


def with_words(entry: Json, value: Any, words: str) -> Json:
    """An input with more words for one of its choices. Words that already name a choice are not added."""
    if isinstance(entry.get("items"), dict):
        return entry | {"items": with_words(entry["items"], value, words)}
    known, words = entry.get("x-words", {}), " ".join(words.split())
    if not words or value not in entry.get("enum", (True, False)) or choices_named(words, entry):
        return entry
    return entry | {"x-words": known | {as_text(value): [*known.get(as_text(value), ()), words]}}


def stated_kind(schema: Json, kinds: Mapping[str, Kind]) -> Kind | None:
    """The kind that a schema asks for. None when it takes any text."""
    types = types_of(schema)
    if "enum" in schema or types - {"null"} == {"boolean"}:
        return kinds["choice"]
    if types & {"number", "integer"} and "string" not in types and "x-as" not in schema:
        return kinds["number"]
    return kinds.get(str(schema.get("format")))


def inferred_kind(examples: Sequence[str], kinds: Mapping[str, Kind], now: datetime) -> Kind | None:
    """The kind that all these values have, if any."""
    return next((kind for kind in kinds.values() if examples and kind.fits(examples, now)), None)
