"""The kinds that belong to no pack, and finding the kind that a schema asks for."""

import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any

from command_agent.core.dates import lacks_year, parse_date
from command_agent.core.kinds import Capture, Kind, Reading, Scope, Slot, Uncertain, Value
from command_agent.core.request import Request, Span
from command_agent.core.schemas import types_of
from command_agent.core.values import Json, as_text
from command_agent.language.numbers import read_number
from command_agent.language.text import TEXT

_DIGITS = re.compile(r"-?[\d.]+")
_DATE_HINT = re.compile(r"\d|day|morrow|week|month|year|night", re.IGNORECASE)
_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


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

    def fits(self, examples: Sequence[str], now: datetime) -> bool:
        return all(read_number(example) is not None for example in examples)


class Day(Kind):
    name = "date"

    def parse(self, text: str, schema: Json, now: datetime) -> Reading:
        day = parse_date(text, now.date()) if _DATE_HINT.search(text) else None
        return Value(day.isoformat()) if day else None

    def read(self, capture: Capture, slot: Slot, request: Request) -> Reading:
        reading = super().read(capture, slot, request)
        as_iso = not slot.inferred or all(re.fullmatch(r"\d{4}-\d\d-\d\d", e) for e in slot.examples)
        return reading if as_iso or reading is None else Value(capture.text)

    def check(self, value: Any, capture: Capture, slot: Slot, scope: Scope) -> Value | Uncertain:
        if lacks_year(capture.text) and scope.request.tables:
            return Uncertain(f"{capture.text!r} has no year, and the table's dates may be of another", value)
        return Value(value)

    def fits(self, examples: Sequence[str], now: datetime) -> bool:
        return all(re.search(r"\d|today|morrow|yesterday", e) and self.parse(e, {}, now) for e in examples)


class Choice(Kind):
    """One of a schema's `enum`, or yes or no."""

    name = "choice"

    def parse(self, text: str, schema: Json, now: datetime) -> Reading:
        choices = {as_text(choice).casefold(): choice for choice in schema.get("enum", ())}
        value = (choices or _BOOLEANS).get(text.casefold())
        return None if value is None else Value(value)

    def find(self, request: Request) -> Iterable[Span]:
        return ()  # Only an input's schema says what the choices are.

    def span_kinds(self, schema: Json) -> tuple[str, ...]:
        return ("quoted",)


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


class Address(Pattern):
    """A web address. Schemas call it `uri`, and people `url`."""

    def find(self, request: Request) -> Iterable[Span]:
        whole = (span for span in super().find(request) if span.value[-1] not in ".,;:!?)")
        return (Span(span.start, span.end, span.text, "url", span.value) for span in whole)

    def span_kinds(self, schema: Json) -> tuple[str, ...]:
        return "url", "quoted"

    def input_name(self, schema: Json) -> str:
        return "url"


class Email(Pattern):
    def find(self, request: Request) -> Iterable[Span]:
        return ()


GENERAL_KINDS = (
    TEXT,
    Address("uri", r"https?://\S+"),
    Email("email", r"[^\s@]+@[^\s@]+\.\w+"),
    Number(),
    Day(),
    Choice(),
)


def stated_kind(schema: Json, kinds: Mapping[str, Kind]) -> Kind | None:
    """The kind that a schema asks for. None when it takes any text."""
    types = types_of(schema)
    if "enum" in schema or types - {"null"} == {"boolean"}:
        return kinds["choice"]
    if types & {"number", "integer"} and "string" not in types:
        return kinds["number"]
    return kinds.get(str(schema.get("format")))


def inferred_kind(examples: Sequence[str], kinds: Mapping[str, Kind], now: datetime) -> Kind | None:
    """The kind that all these values have, if any."""
    return next((kind for kind in kinds.values() if examples and kind.fits(examples, now)), None)
