"""The values that a mark can take at each place in a request."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache, cached_property
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from command_agent.commands.files.kinds import path_kind
from command_agent.core.dates import parse_period
from command_agent.core.patterns import lazy_compile
from command_agent.core.request import Span
from command_agent.core.task import MARK, Task
from command_agent.core.values import as_text
from command_agent.language.request import LONGEST_SPAN
from command_agent.language.text import stands_alone
from command_agent.language.tokens import fold
from command_agent.language.vocabulary import ARTICLES
from command_agent.planning.builtin.contents import Contents, flags, is_key, row_names, short_names
from command_agent.planning.builtin.phrasing import (
    CLASSES,
    JOINTS,
    OPTIONS,
    ROLES,
    WORDS,
    PatternMatcher,
    Placeholder,
    lone_words,
    parse,
)
from command_agent.registry.registry import CommandRegistry

# The kinds of term that a kind of mark accepts, where that is more than its own.
_ACCEPTS = {
    "file": ("file", "written"),
    "path": ("file", "new_path", "folder"),
    "new": ("new_path",),
    "data": ("file", "written", "previous"),
    "text": ("file", "written", "previous", "quoted", "word"),
    "words": ("previous", "quoted", "word"),
    "name": ("quoted", "word", "name"),
    "seen": ("quoted", "seen"),
    "sought": ("quoted", "alone"),
    "number": ("number", "previous"),
    "date": ("date", "previous"),
    "column": ("column", "computed"),
    "header": ("column",),
    "operand": ("column", "number"),
    "cell": ("cell", "quoted", "number", "date", "period"),
    "quoted": ("quoted", "code"),
    "known": ("cell",),
    "day": ("date",),
}
_BARE_TEXT = lazy_compile(r"[\w$€£](?:[\w\s:@/'’$€£-]|\.(?=\w))*(?<=\w)")
_CODE = lazy_compile(r"[A-Z]+-?\d\d+[A-Z]*")
_FLAG = lazy_compile(r"(?<=\s)-[A-Za-z]\b")
_ENDING = lazy_compile(rf"\.([a-z0-9]{{1,5}})|({'|'.join(WORDS['endings'])})")


class Term(NamedTuple):
    """A value. `beside` is a cell's column or a pattern's folder, and `variable` the input that holds it."""

    kind: str
    value: Any
    beside: str | None = None
    variable: str | None = None


Found = tuple[int, Term]  # with the token after it


@cache
def _reserved() -> frozenset[str]:
    """Words that mean something to the planner, and so are no value unless they are quoted."""
    patterns = [*CLASSES.values(), *(text for _, text in ROLES)]
    known = WORDS["descriptive"].union(*(lone_words(parse(text).pattern) for text in patterns))
    return known - WORDS["greetings"]


def _plain_verb(word: str) -> str:
    stem = word.removesuffix("ing")
    return next((v for v in (stem, f"{stem}e", stem[:-1]) if v in WORDS["verbs"] and stem != word), word)


class Terms:
    """Every value that some words of a request can stand for, by the token where they start."""

    def __init__(self, task: Task, registry: CommandRegistry) -> None:
        self.request = request = registry.read(task)
        self._registry = registry
        self.task, self.tokens, self.tables = task, request.tokens, request.tables
        self.words = [token.word for token in self.tokens]
        if "mind" in self.words:  # "Would you mind sorting it" asks to sort it.
            self.words = [_plain_verb(word) for word in self.words]
        self._at: defaultdict[int, list[Found]] = defaultdict(list)
        starts = {token.start: index for index, token in enumerate(self.tokens)}
        ends = {token.end: index + 1 for index, token in enumerate(self.tokens)}
        for span in request.spans:
            self._add(starts[span.start], ((ends[span.end], term) for term in self._of_span(span)))
        articles = {at for at, word in enumerate(self.words) if word in ARTICLES and not self.of("known", at)}
        self.matcher = PatternMatcher(self.words, articles)
        for table in self.tables.values():
            self.add_columns(pair for pair in short_names(table) if pair[0] not in _reserved())
        for at in range(len(self.words)):
            self._add(at, self._inputs(at))
        yes_no = [pair for table in self.tables.values() for pair in flags(table)]
        for at in range(len(self.words)):
            self._add(at, [*self._flags(at, yes_no), *self._references(at), *self._unquoted(at)])

    def text(self, start: int, end: int) -> str:
        return self.task.request[self.tokens[start].start : self.tokens[end - 1].end]

    def is_verb(self, at: int) -> bool:
        return self.words[at] in WORDS["verbs"] and self.words[max(at - 2, 0) : at] != ["with", "the"]

    def ends(self, pattern: str, at: int) -> list[int]:
        """Where a pattern with no marks can end that starts here."""
        possible = self.matcher.possible(parse(pattern).pattern)
        return [end for end, _ in self.matcher.ways(possible, at, lambda *_: ()) if end > at]

    def of(self, kind: str, at: int) -> list[Found]:
        """The terms that a mark of this kind can take at a token, each with the token after it."""
        if kind in ("columns", "several", "cells"):
            lists = self._lists("cell" if kind == "cells" else "column", at)
            return [(end, term) for end, term in lists if kind == "columns" or len(term.value) > 1]
        if kind == "quantity":  # "How many invoices" does not add up the column `invoice`.
            return [
                (end, term._replace(kind="plural") if self._is_plural(at, end, term.value) else term)
                for end, term in self.of("header", at)
            ]
        if kind == "stray":  # a word that stands for nothing in the files
            meant = any(term.kind not in ("word", "new_folder") for _, term in self._at[at])
            return [] if meant else [found for found in self.of("word", at) if found[0] == at + 1]
        if kind == "text" and (files := self.of("file", at)):  # A name in quotes is still the file.
            return files
        accepted = _ACCEPTS.get(kind, (kind,))
        return [(end, term) for end, term in self._at[at] if term.kind in accepted]

    def by_name(self, mark: Placeholder, at: int) -> list[Found]:
        """The terms for a mark of the vocabulary, whose name is its kind. Three kinds are places."""
        places = {
            "start": range(at, 1),
            "end": range(len(self.words), at + 1),
            "anything": range(at, len(self.words)),
        }.get(mark.name, ())
        return [*self.of(mark.name, at), *((end, Term(mark.name, None)) for end in places)]

    def everywhere(self, kind: str) -> list[Term]:
        return [term for at in range(len(self.words)) for _, term in self._at[at] if term.kind == kind]

    def options(self, values: list[Any], at: int) -> Iterator[Found]:
        for value in values:
            said = OPTIONS.get(str(value), str(value).replace("_", " "))
            yield from ((end, Term("option", value)) for end in self.ends(said, at))
        yield from ((end, term) for end, term in self.of("quoted", at) if term.value in values)

    def add_columns(self, names: Iterable[tuple[str, str]]) -> None:
        """Let other words stand for columns."""
        columns = {fold(words): column for words, column in names}
        for at, token in enumerate(self.tokens):
            for end in range(at + 1, min(at + 3, len(self.words)) + 1):
                said = fold(token.quoted if token.quoted and end == at + 1 else self.text(at, end))
                if column := columns.get(said) or columns.get(said.removesuffix("s")):
                    self._add(at, [(end, Term("column", column))])

    def rule_out(self, at: int, wrong: list[Found]) -> None:
        self._at[at] = [found for found in self._at[at] if found not in wrong]

    def _add(self, at: int, found: Iterable[Found]) -> None:
        self._at[at] = list(dict.fromkeys([*self._at[at], *found]))

    def _lists(self, kind: str, at: int) -> Iterator[Found]:
        """Columns such as "a, b and c", or cells of one column such as "a or b"."""
        pending = [
            (end, term._replace(value=(term.value,)))
            for end, term in self._at[at]
            if term.kind == kind and not term.variable
        ]
        for end, sofar in islice(pending, 200):
            yield end, sofar
            pending += [
                (after, sofar._replace(value=(*sofar.value, term.value)))
                for joint in self.ends(JOINTS[kind], end)
                for after, term in self._at[joint]
                if (term.kind, term.beside, term.variable) == (kind, sofar.beside, None)
                and term.value not in sofar.value
            ]

    def _of_span(self, span: Span) -> Iterator[Term]:
        """The terms for a value that a kind found in the request."""
        if span.kind == "pattern":
            folder, _, names = span.value.rpartition("/")
            yield Term("pattern", names, folder or None)
        elif span.kind == "number" and self.task.request.endswith(("head -", "tail -"), 0, span.start + 1):
            yield Term("number", -span.value)
        elif span.kind == "date" or (span.kind == "number" and re.fullmatch(r"0\d+", span.text)):
            # As typed: "yesterday" must not become a constant, nor 007 become 7.
            yield Term(span.kind, span.text.strip("\"'“”‘’`"))
        elif span.kind != "cell" or span.text == span.value or span.text.lower() not in WORDS["not_cells"]:
            yield Term(span.kind, span.value, span.column)
        if span.kind == "column" and is_key(self.tables[span.table or ""], span.value):
            yield Term("key", span.value)
        if span.kind == "new_path" and span.value in self.task.request[: span.start]:
            yield Term("written", span.value)

    def _inputs(self, at: int) -> Iterator[Found]:
        """The terms for an input, marked or by its bare name. It is read as its value would be."""
        mark = MARK.fullmatch(self.tokens[at].text)
        if (name := mark[2] if mark else self.tokens[at].text) not in self.task.inputs:
            return
        text = as_text(self.task.inputs[name])[:1000]
        yield at + 1, Term("quoted", text, variable=name)
        for span in self._registry.read(replace(self.task, request=f'"{text}"')).spans:
            if len(span.text) == len(text) + 2 and span.kind != "pattern":
                yield at + 1, Term(span.kind, span.value, span.column, name)
        if any(text in table.columns for table in self.tables.values()):
            yield at + 1, Term("column", text, variable=name)

    def _flags(self, at: int, columns: list[tuple[str, dict[bool, str]]]) -> Iterator[Found]:
        """The cells of yes-or-no columns that a word stands for: "paid" and "true" both mean yes."""
        for column, cells in columns:
            meant = [(end, True) for end, term in self._at[at] if term == Term("column", column)]
            meant += (
                [(at + 1, self.words[at] in WORDS["yes"])]
                if self.words[at] in WORDS["yes"] | WORDS["no"]
                else []
            )
            yield from ((end, Term("cell", cells[yes], column)) for end, yes in meant if yes in cells)

    def _is_plural(self, start: int, end: int, column: str) -> bool:
        return fold(self.text(start, end)).endswith("s") and not re.search(r"s\b", fold(column))

    def _references(self, at: int) -> Iterator[Found]:
        """Words for the last result, and for a column that a summary makes: "sort by the total amount"."""
        yield from ((end, Term("previous", None)) for end in self.ends("<it>|them", at))
        figures = self.ends("<figure>", at)  # "The number of rows" is a new one.
        yield from ((end, Term("previous", None)) for end in figures if self.words[end : end + 1] != ["of"])
        for function in ("sum", "average", "median", "count"):
            names = OPTIONS.get(function, "count|counts|number|tally|frequency")
            for end in self.ends(f"(that|this|those|their|its|) ({names})", at):
                afters = [end, *(after for after, term in self._at[end] if term.kind == "column")]
                yield from ((after, Term("computed", function)) for after in afters)

    def _unquoted(self, at: int) -> Iterator[Found]:
        """The terms for bare words. They are a value only if the file has them, or as one word or a name."""
        if ending := _ENDING.fullmatch(self.words[at]):
            yield at + 1, Term("ending", f".{ending[1] or ending[2]}")
        if _FLAG.match(self.task.request, self.tokens[at].start):
            yield at + 2, Term("flag", None)
        if _CODE.fullmatch(self.tokens[at].text):
            yield at + 1, Term("code", self.tokens[at].text)
        if self.words[at] in WORDS["column_names"]:
            yield at + 1, Term("name", self.tokens[at].text)
        for end in range(at + 1, min(at + LONGEST_SPAN, len(self.words)) + 1):
            if not _BARE_TEXT.fullmatch(text := self.text(at, end)):
                return
            dated = self.tables and re.search(r"\D\d{4}$|^\d{4}-|^(this|last|past) ", text)
            if dated and parse_period(text, self.task.now.date()):
                yield end, Term("period", text)
            if self._is_free(at) and self._is_free(end - 1) and path_kind(text, self.task.folder) != "file":
                if end == at + 1 or not any(token.text[0].islower() for token in self.tokens[at:end]):
                    yield end, Term("word", text)
                    yield end, Term("new_folder", f"{text}/")
                # "Change the vendor to Taxigo" is not about the word in the header.
                if (end, "column") in ((after, term.kind) for after, term in self._at[at]):
                    continue
                if spelling := self.contents.spelling(text) or (end == at + 1 and text.isupper() and text):
                    yield end, Term("seen", spelling)
                    alone = not self.tables and stands_alone(spelling, self.contents.text)
                    yield from [(end, Term("alone", spelling))] if alone else []

    def _is_free(self, at: int) -> bool:
        text = self.tokens[at].text
        shouted = text.isupper() and text not in WORDS["stressed"]
        return self.words[at] not in _reserved() or (shouted and not self.task.request.isupper())

    @cached_property
    def row_nouns(self) -> str:
        """A pattern for what the rows may be called, such as "tickets" in tickets_q1.json."""
        names = [Path(file.value).stem for file in self.everywhere("file")]
        names += [name for table in self.tables.values() for name in row_names(table)]
        nouns = {word.removesuffix("s") for name in names for word in re.findall(r"[a-z]{3,}", name.lower())}
        return "|".join(noun + ending for noun in sorted(nouns) for ending in ("", "s", "es"))

    @cached_property
    def contents(self) -> Contents:
        folders = [folder.value for folder in self.everywhere("folder")]
        folders += [pattern.beside or "" for pattern in self.everywhere("pattern")]
        return Contents(self.task, [file.value for file in self.everywhere("file")], folders)
