"""What sort of value each input of a stored command takes, from its schema, its uses and its examples."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property, lru_cache
from typing import Literal

from command_agent.core.dates import parse_date
from command_agent.core.definition import Definition, Step, walk
from command_agent.core.expressions import sole_expression
from command_agent.core.schemas import types_of
from command_agent.core.secrets import is_secret
from command_agent.core.values import Json
from command_agent.recall.numbers import read_number
from command_agent.recall.phrasing import NO_EXAMPLE, unmark
from command_agent.recall.procedure import arguments_of, flatten
from command_agent.registry.registry import CommandRegistry

Sort = Literal["number", "date", "choice", "path", "column", "cell", "shaped", "numeral", "day", "text"]

# Text whose examples all have one of these shapes takes only values of that shape.
SHAPES = {
    "a web address": re.compile(r"https?://\S+"),
    "an email address": re.compile(r"[^\s@]+@[^\s@]+\.\w+"),
    "a file extension": re.compile(r"\.\w+"),
    "a file pattern": re.compile(r"\S*\*\S*"),
    "a file name": re.compile(r"\S*\w\.[A-Za-z]\w{0,7}"),
}


@dataclass(frozen=True)
class Use:
    """An argument that is exactly one input."""

    step: Step
    argument: str
    schema: Json


@dataclass(frozen=True, kw_only=True)
class Slot:
    """An input as recall sees it. For a list (`many`), `sort` and `schema` are those of its items.

    A numeral and a day are text that reads as a number or a date, and is passed on as text.
    """

    name: str
    sort: Sort
    schema: Json
    examples: tuple[str, ...]
    uses: tuple[Use, ...]
    many: bool
    secret: bool

    @cached_property
    def known(self) -> frozenset[str]:
        return frozenset(example.casefold() for example in self.examples)

    @cached_property
    def shape(self) -> str | None:
        return _shape(self.schema, self.examples)


def slots_of(definition: Definition, registry: CommandRegistry, today: date) -> dict[str, Slot]:
    uses: dict[str, list[Use]] = {name: [] for name in definition.inputs}
    for step in walk(definition.steps):
        for path, value, schema in arguments_of(step, registry):
            if (expression := sole_expression(value)) and expression.source in uses:
                uses[expression.source].append(Use(step, str(path[0]), schema))
    examples = _examples(definition.phrasings, frozenset(definition.inputs))
    return {
        # In `[the page's title](title)` the words describe a value, and are no example of one.
        name: _slot(
            name,
            flatten(entry),
            uses[name],
            [e for e in examples[name] if e != entry.get("description")],
            today,
        )
        for name, entry in definition.inputs.items()
    }


@lru_cache(maxsize=256)
def _examples(phrasings: tuple[str, ...], inputs: frozenset[str]) -> dict[str, list[str]]:
    examples: dict[str, list[str]] = {name: [] for name in inputs}
    for phrasing in phrasings:
        text, marks = unmark(phrasing, inputs)
        for mark in marks:
            if (example := text[mark.start : mark.end]) != NO_EXAMPLE:
                examples[mark.name].append(example)
    return examples


def split_list(text: str) -> list[str]:
    """The items of "a, b and c"."""
    return [item for item in re.split(r"\s*,\s+(?:and\s+)?|\s+and\s+|(?<=\D),|,(?=\D)", text) if item]


def _slot(name: str, entry: Json, uses: list[Use], examples: list[str], today: date) -> Slot:
    # The first use decides whether a file must exist: a later step may read what this one writes.
    fed = uses[0].schema if uses else {}
    schema = {k: v for k, v in fed.items() if k in ("format", "x-exists", "enum", "items")} | entry
    types = types_of(entry) or types_of(fed)
    if many := "array" in types and "string" not in types:
        schema = flatten(fed.get("items")) | flatten(schema.get("items"))
        types, examples = types_of(schema), [item for example in examples for item in split_list(example)]
    secret = is_secret(name, entry)
    stated, seen = _stated_sort(schema, types), _seen_sort(schema, examples, today)
    is_threshold = stated == "cell" and seen in ("numeral", "day")  # which no row need hold
    sort = "text" if secret else seen if is_threshold else stated or seen
    return Slot(
        name=name, sort=sort, schema=schema, examples=(*examples,), uses=(*uses,), many=many, secret=secret
    )


def _stated_sort(schema: Json, types: set[str]) -> Sort | None:
    if "enum" in schema or types - {"null"} == {"boolean"}:
        return "choice"
    if types & {"number", "integer"} and "string" not in types:
        return "number"
    sorts: dict[str, Sort] = {"date": "date", "path": "path", "column": "column", "cell": "cell"}
    return sorts.get(str(schema.get("format")))


def _seen_sort(schema: Json, examples: Sequence[str], today: date) -> Sort:
    if _shape(schema, examples):
        return "shaped"
    if examples and all(read_number(example) is not None for example in examples):
        return "numeral"
    if examples and all(
        re.search(r"\d|today|morrow|yesterday", e) and parse_date(e, today) for e in examples
    ):
        return "day"
    return "text"


def _shape(schema: Json, examples: Sequence[str]) -> str | None:
    stated = {"uri": "a web address", "email": "an email address"}.get(str(schema.get("format")))
    fitting = (name for name, shape in SHAPES.items() if examples and all(map(shape.fullmatch, examples)))
    return stated or next(fitting, None)
