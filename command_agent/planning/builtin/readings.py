"""The values that a mark can take at each place in a request."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from command_agent.core.dates import parse_period
from command_agent.core.schemas import types_of
from command_agent.core.task import MARK, Task
from command_agent.core.values import Json, Table, as_text, leaves
from command_agent.planning.builtin import vocabulary
from command_agent.planning.builtin.phrasing import ARTICLES, Matcher, parse, words_in
from command_agent.recall.grounding import LONGEST_SPAN, Span, fold, ground, path_kind
from command_agent.recall.numbers import read_number

SEARCHED_BYTES = 500_000
SEARCHED_FILES = 20

_DATE = re.compile(
    r"\d{4}-\d\d-\d\d|\d\d?[/.-]\d\d?[/.-]\d{2,4}$|\d\d? [A-Za-z]{3,9},? \d{4}|[A-Za-z]{3,9} \d\d?, \d{4}"
)
_YES, _NO = ("yes", "true", "y"), ("no", "false", "n")

# The kinds of reading that each kind of mark accepts.
_ACCEPTS = {
    "file": ("file", "written"),
    "path": ("file", "new_path", "folder"),
    "new": ("new_path",),
    "data": ("file", "previous"),
    "text": ("file", "previous", "quoted", "word"),
    "words": ("previous", "quoted", "word"),
    "name": ("quoted", "word", "name"),
    "seen": ("quoted", "seen"),
    "number": ("number", "previous"),
    "date": ("date", "previous"),
    "column": ("column", "computed"),
    "operand": ("column", "number"),
    "cell": ("cell", "quoted", "number", "date", "period"),
}


class Reading(NamedTuple):
    """Attributes:
    beside: The column of a cell, or the folder of a pattern.
    variable: The input that holds the value.
    """

    kind: str
    value: Any
    beside: str | None = None
    variable: str | None = None


def data_kind(name: str, schema: Json) -> str | None:
    """Which of an earlier step's results an argument or output holds."""
    if schema.get("format") in ("table", "lines"):
        return str(schema["format"])
    if schema.get("items", {}).get("format") == "path":
        return "paths"
    return "text" if name == "text" else None


def mark_kind(name: str, schema: Json, example: str) -> str:
    """What a mark takes: by its argument's schema, else by the look of its example."""
    shape, data = schema.get("format"), data_kind(name, schema)
    tests = {
        "quoted": example.startswith('"'),
        "option": "enum" in schema,
        "several": schema.get("items", {}).get("format") == "column" and " and " in example,
        "columns": schema.get("items", {}).get("format") == "column",
        "cells": shape == "cell" and " or " in example,
        "column": shape == "column",
        "cell": shape == "cell",
        "date": shape == "date" or (not schema and bool(re.fullmatch(r"\d{4}-\d\d-\d\d", example))),
        "url": shape == "uri",
        "folder": schema.get("x-exists") == "folder",
        "file": "x-exists" in schema,
        "pattern": example.startswith("*"),
        "ending": bool(re.fullmatch(r"\.[a-z]+", example)),
        "path": shape == "path" or bool(re.fullmatch(r"\S+\.[a-z]{2,4}", example)),
        "text" if data == "text" else "data": data is not None,
        "number": bool(types_of(schema) & {"number", "integer"})
        or (not types_of(schema) and read_number(example) is not None),
    }
    return next((kind for kind, fits in tests.items() if fits), "words")


def columns_of(table: Table) -> dict[str, str]:
    def holds(column: str) -> str:
        cells = [
            text
            for row in table[:50]
            if (cell := row.get(column)) is not None and (text := str(cell).strip())
        ]
        if sum(bool(_DATE.match(cell)) for cell in cells) > len(cells) / 2:
            return "dates"
        amounts = sum(read_number(c) is not None or bool(re.fullmatch(r"\W*\d[\d., ]*\W*", c)) for c in cells)
        return "numbers" if amounts >= len(cells) / 2 else "text"

    return {column: holds(column) for column in table.columns}


@cache
def reserved_words() -> frozenset[str]:
    """Words that mean something to the planner, and so are no value unless they are quoted."""
    patterns = [*vocabulary.CLASSES.values(), *(text for _, text in vocabulary.ROLES)]
    return vocabulary.DESCRIPTIVE.union(*(words_in(parse(text).pattern) for text in patterns))


class Readings:
    """Every typed reading of a request, by the token it starts at."""

    def __init__(self, task: Task) -> None:
        grounding = ground(task)
        self.task, self.tokens, self.tables = task, grounding.tokens, grounding.tables
        self.words = [token.word for token in self.tokens]
        self._at: defaultdict[int, list[tuple[int, Reading]]] = defaultdict(list)
        starts = {token.start: index for index, token in enumerate(self.tokens)}
        ends = {token.end: index + 1 for index, token in enumerate(self.tokens)}
        for span in grounding.spans:
            self._add_span(starts[span.start], ends[span.end], span)
        self.cells = {at for at in range(len(self.words)) if any(r.kind == "cell" for _, r in self._at[at])}
        articles = {at for at, word in enumerate(self.words) if word in ARTICLES}
        self.matcher = Matcher(self.words, articles - self.cells)
        for table in self.tables.values():
            self.add_columns(_short_names(table.columns))
            self._add_flags(table)
        for at in range(len(self.words)):
            self._at[at] += [*self._inputs(at), *self._references(at), *self._unquoted(at)]

    def add_columns(self, names: dict[str, str]) -> None:
        """Let other words stand for columns."""
        for at, token in enumerate(self.tokens):
            for end in range(at + 1, min(at + 3, len(self.words)) + 1):
                said = fold(token.quoted or "" if token.quoted and end == at + 1 else self.text(at, end))
                if column := names.get(said) or names.get(said.removesuffix("s")):
                    self._at[at].append((end, Reading("column", column)))

    def text(self, start: int, end: int) -> str:
        return self.task.request[self.tokens[start].start : self.tokens[end - 1].end]

    def ends(self, pattern: str, at: int) -> list[int]:
        possible = self.matcher.possible(parse(pattern).pattern)
        return [end for end, _ in self.matcher.ways(possible, at, lambda *_: ()) if end > at]

    def of(self, kind: str, at: int) -> list[tuple[int, Reading]]:
        """The values of this kind that start here, each with its end."""
        if kind in ("columns", "several", "cells"):
            lists = self._lists("cell" if kind == "cells" else "column", at)
            return [(end, reading) for end, reading in lists if kind == "columns" or len(reading.value) > 1]
        accepted = _ACCEPTS.get(kind, (kind,))
        return [(end, reading) for end, reading in self._at[at] if reading.kind in accepted]

    def options(self, values: list[Any], at: int) -> Iterator[tuple[int, Reading]]:
        for value in values:
            said = vocabulary.OPTIONS.get(str(value), str(value).replace("_", " "))
            yield from ((end, Reading("option", value)) for end in self.ends(said, at))
        yield from ((end, r) for end, r in self.of("quoted", at) if r.value in values)

    def _lists(self, kind: str, at: int) -> Iterator[tuple[int, Reading]]:
        """Columns such as "a, b and c", or cells of one column such as "a or b"."""
        joint = "(,|and|, and|&|+|/|plus) (its|their|the|)" if kind == "column" else ",|or|and|, or|, and|/"
        pending = [(end, r._replace(value=(r.value,))) for end, r in self._at[at] if r.kind == kind]
        while pending:
            end, sofar = pending.pop()
            if sofar.variable is None:
                yield end, sofar
            following = {pair for after in self.ends(joint, end) for pair in self.of(kind, after)}
            pending += [
                (after, sofar._replace(value=(*sofar.value, r.value)))
                for after, r in following
                if (r.kind, r.beside, r.variable) == (kind, sofar.beside, None) and r.value not in sofar.value
            ]

    def _add_span(self, at: int, end: int, span: Span) -> None:
        reading = Reading(span.kind, span.value, span.column)
        if (
            span.kind == "cell"
            and span.text != span.value
            and span.text.lower() in (*ARTICLES, "i", "in", "me")
        ):
            return
        if span.kind == "pattern":
            folder, _, names = span.value.rpartition("/")
            reading = Reading("pattern", names, folder or None)
        elif span.kind == "date" or (span.kind == "number" and re.match(r"0\d", span.text)):
            # As typed: "yesterday" must not become a constant, nor 007 become 7.
            reading = Reading(span.kind, span.text.strip("\"'"))
        elif span.kind == "new_path" and span.text in self.task.request[: span.start]:
            self._at[at].append((end, Reading("written", span.value)))
        if (end, reading) not in self._at[at]:
            self._at[at].append((end, reading))

    def _add_flags(self, table: Table) -> None:
        """In a column of yes and no, "paid" stands for its yes, and "true" for the same."""
        for column in table.columns:
            cells = {as_text(row.get(column)) for row in table[:50]} - {"", "null"}
            meant = {cell.lower() in _YES: cell for cell in cells}
            if not cells or not {cell.lower() for cell in cells} <= {*_YES, *_NO}:
                continue
            for at, word in enumerate(self.words):
                named = [(end, True) for end, r in self._at[at] if r == Reading("column", column)]
                for end, yes in named + [(at + 1, word in _YES)] * (word in _YES + _NO):
                    self._at[at] += [(end, Reading("cell", meant[yes], column))] if yes in meant else []

    def _inputs(self, at: int) -> Iterator[tuple[int, Reading]]:
        mark = MARK.fullmatch(self.tokens[at].text)
        name = mark[2] if mark else self.tokens[at].text
        if name not in self.task.inputs:
            return
        value = self.task.inputs[name]
        text = as_text(value)[:1000]
        yield at + 1, Reading("quoted", text, variable=name)
        alone = ground(replace(self.task, request=f'"{text}"'))
        for span in alone.spans:
            if len(span.text) == len(text) + 2:
                yield at + 1, Reading(span.kind, span.value, span.column, name)
        if any(text in table.columns for table in self.tables.values()):
            yield at + 1, Reading("column", text, variable=name)

    def _references(self, at: int) -> Iterator[tuple[int, Reading]]:
        """Words for the last result, and for a column that a step makes: "sort by the total amount"."""
        said = "<it>|them|the (total|sum|count|number|average|answer|product)"
        yield from ((end, Reading("previous", None)) for end in self.ends(said, at))
        for function in ("sum", "average", "median", "count"):
            names = vocabulary.OPTIONS.get(function, "count|counts|number|tally|frequency")
            for end in self.ends(f"(that|this|those|their|its|) ({names})", at):
                afters = [end, *(after for after, r in self._at[end] if r.kind == "column")]
                yield from ((after, Reading("computed", function)) for after in afters)

    def _unquoted(self, at: int) -> Iterator[tuple[int, Reading]]:
        """Bare words count as a value only with evidence: they are in the file, or stand out as a name."""
        if ending := re.fullmatch(
            r"\.([a-z0-9]{1,5})|(txt|csv|tsv|json|md|pdf|png|jpg|xlsx)", self.words[at]
        ):
            yield at + 1, Reading("ending", f".{ending[1] or ending[2]}")
        if self.words[at] in ("total", "sum", "value", "average", "difference", "result", "time", "count"):
            yield at + 1, Reading("name", self.tokens[at].text)
        for end in range(at + 1, min(at + LONGEST_SPAN, len(self.words)) + 1):
            text, run = self.text(at, end), self.tokens[at:end]
            if not re.fullmatch(r"[\w$€£][\w\s.:@/'’$€£-]*(?<=\w)", text) or any(t.text == "." for t in run):
                return
            if self.tables and re.search(r"\b\d{4}\b|^(this|last|past) ", text) and not text.isdigit():
                yield from [(end, Reading("period", text))] * bool(parse_period(text, self.task.now.date()))
            if (
                not (self._is_free(at) and self._is_free(end - 1))
                or path_kind(text, self.task.folder) == "file"
            ):
                continue
            if len(run) == 1 or all(token.text[0].isupper() or token.text.isdigit() for token in run):
                yield end, Reading("word", text)
            if spelling := self._spelling(text) or (len(run) == 1 and text.isupper() and text):
                yield end, Reading("seen", spelling)

    def _is_free(self, at: int) -> bool:
        text = self.tokens[at].text
        shouted = text.isupper() and text not in ("I", "A", "NOT", "OR", "AND", "ALL", "ONLY")
        return self.words[at] not in reserved_words() or (shouted and not self.task.request.isupper())

    def _spelling(self, text: str) -> str | None:
        """The text as the named files spell it, if they hold it in just one way or in this way."""
        if text.lower() not in self._contents[1]:
            return None
        found = set(re.findall(rf"(?<!\w){re.escape(text)}(?!\w)", self._contents[0], re.IGNORECASE))
        return text if text in found else found.pop() if len(found) == 1 else None

    @cached_property
    def _contents(self) -> tuple[str, str]:
        texts = [leaf for leaf in islice(leaves(self.task.variables), 20_000) if isinstance(leaf, str)]
        named = [r for found in self._at.values() for _, r in found]
        files = [Path(r.value) for r in named if r.kind == "file"] + [
            Path(v)
            for v in self.task.inputs.values()
            if isinstance(v, str) and path_kind(v, self.task.folder)
        ]
        for folder in {
            r.value if r.kind == "folder" else r.beside for r in named if r.kind in ("folder", "pattern")
        }:
            files += islice((self.task.folder / (folder or "")).glob("*"), SEARCHED_FILES)
        for file in (self.task.folder / file.expanduser() for file in files[:SEARCHED_FILES]):
            with suppress(OSError):
                if file.is_file():
                    with file.open(encoding="utf-8", errors="replace") as stream:
                        texts.append(stream.read(SEARCHED_BYTES))
        text = "\n".join(text[:SEARCHED_BYTES] for text in texts)
        return text, text.lower()


def _short_names(columns: list[str]) -> dict[str, str]:
    """ "Weight" for `weight_kg` and "price" for `Unit Price`, where no other column has that word."""
    parts = {column: re.findall(r"[^\W_]+", column.casefold()) for column in columns}
    names = {}
    for column, words in parts.items():
        bare = words[:-1] if len(words) > 1 and words[-1] in vocabulary.UNITS else words
        for short in (bare, bare[-1:]):
            shared = any(set(short) <= set(other) for name, other in parts.items() if name != column)
            if short and short != words and not shared and " ".join(short) not in reserved_words():
                names[" ".join(short)] = column
    return names
