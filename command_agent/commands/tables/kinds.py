"""The kinds of the table pack: columns, cells and sheets, held against the tables that a request names."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from typing import Any

from command_agent.commands.files.kinds import TABLE_SUFFIXES, path_kind, suffix_of
from command_agent.commands.tables.reading import peek
from command_agent.core.definition import Step, walk
from command_agent.core.errors import AgentError
from command_agent.core.kinds import Capture, Facts, Kind, Reading, Slot, Uncertain, Value
from command_agent.core.request import Request, Span
from command_agent.core.system import expand_home
from command_agent.core.values import Json, Table, as_decimal, as_text
from command_agent.language.text import Text, doubt_text
from command_agent.language.tokens import fold
from command_agent.plans.walking import arguments_of, substitute, upstream, variables_read

PEEKED_TABLES = 8
PEEKED_ROWS = 2000
SEARCHED_ROWS = 200_000
_PARTIAL_TESTS = ("contain", "start", "end", "match", "like")


class ColumnKind(Kind):
    name = "column"
    refers_to = "field"
    order = 4

    def parse(self, text: str, schema: Json, now: datetime) -> Reading:
        return Value(text)

    def load(self, request: Request) -> Request:
        """Peek at the tables that the request or its inputs name. An earlier step's rows are `STEP.rows`."""
        task = request.task
        files = [span.value for span in request.spans if span.kind == "file"]
        files += [
            v for v in task.inputs.values() if isinstance(v, str) and path_kind(v, task.folder) == "file"
        ]
        tables, unreadable = {}, []
        names = [name for name in dict.fromkeys(files) if suffix_of(name) in TABLE_SUFFIXES]
        for name in names[:PEEKED_TABLES]:
            try:
                tables[name] = peek(task.folder / expand_home(name), PEEKED_ROWS)
            except AgentError as error:
                unreadable.append(str(error))
        for step in task.done:
            output = task.variables.get(step.id)
            for key, rows in output.items() if isinstance(output, dict) else ():
                if isinstance(rows, Table) or (isinstance(rows, list) and rows and isinstance(rows[0], dict)):
                    columns = rows.columns if isinstance(rows, Table) and rows.columns else rows[0]
                    first = (row for row in rows[:PEEKED_ROWS] if isinstance(row, dict))
                    tables[f"{step.id}.{key}"] = Table(first, columns)
        return replace(request, tables=tables, unreadable=tuple(unreadable))

    def find(self, request: Request) -> Iterable[Span]:
        for name, table in request.tables.items():
            yield from _spans(request, self.name, name, ((column, None) for column in table.columns))

    def check(self, value: Any, capture: Capture, slot: Slot, facts: Facts) -> Value | Uncertain:
        tables = [table for use in slot.uses for _, table in _sources(use.step, facts)]
        tables += [] if slot.uses else facts.request.tables.values()  # It is used in a formula.
        if not any(table.columns for table in tables):
            return doubt_text(capture, slot, facts.request) or Value(value)
        columns = list(dict.fromkeys(column for table in tables for column in table.columns))
        if found := _spelled(value, self.name, columns, facts):
            return Value(found)
        return Uncertain(
            f"the table has no column {value!r} (it has {', '.join(columns)[:300]})", value, True
        )

    def check_command(self, facts: Facts) -> Uncertain | None:
        """Columns that the steps name must be there. Only a table straight from its file can show that."""
        steps = {step.id: step for step in walk(facts.definition.steps)}
        for step in steps.values():
            feeding = [steps[name] for name in variables_read(step) if name in steps]
            if len(feeding) != 1 or variables_read(feeding[0]) & steps.keys():
                continue
            fixed = [
                value for value in _columns_named(step, facts) if isinstance(value, str) and "{{" not in value
            ]
            for name, table in _sources(step, facts) if fixed else ():
                missing = [c for c in fixed if fold(c) not in map(fold, table.columns)]
                if missing and table.columns:
                    return Uncertain(f"{name} has no column {missing[0]!r}")
        return None

    def noun(self, schema: Json) -> str | None:
        return "column"


class CellKind(Kind):
    name = "cell"
    refers_to = "content"
    order = 5
    yields_to = ("number", "date")  # a threshold, which no row need hold

    def parse(self, text: str, schema: Json, now: datetime) -> Reading:
        return Value(text)

    def find(self, request: Request) -> Iterable[Span]:
        for name, table in request.tables.items():
            texts = ((cell, c) for c in table.columns for row in table if isinstance(cell := row.get(c), str))
            cells = (
                pair for pair in dict.fromkeys(texts) if len(pair[0]) < 100 and as_decimal(pair[0]) is None
            )
            yield from _spans(request, self.name, name, cells)

    def check(self, value: Any, capture: Capture, slot: Slot, facts: Facts) -> Value | Uncertain:
        """Quoted text is taken as it is, though no row may have it."""
        for limit in (PEEKED_ROWS, SEARCHED_ROWS):
            cells, complete = _cells(slot, facts, limit)
            if found := _spelled(value, self.name, cells, facts):
                return Value(found)
            if complete or capture.quoted:
                break
        if doubt := doubt_text(capture, slot, facts.request):
            return doubt
        tests = (as_text(leaf) for use in slot.uses for leaf in use.step.arguments.values())
        if cells and not capture.quoted and not any(test.startswith(_PARTIAL_TESTS) for test in tests):
            return Uncertain(f"{value!r} is not a value in that column", value)
        return Value(value)

    def span_kinds(self, schema: Json) -> tuple[str, ...]:
        return "cell", "quoted"

    def input_name(self, schema: Json) -> str:
        return "value"


class SheetKind(Text):
    name = "sheet"
    order = 3

    def find(self, request: Request) -> Iterable[Span]:
        return ()  # Opening every named workbook for its sheets would slow each request down.

    def check(self, value: Any, capture: Capture, slot: Slot, facts: Facts) -> Value | Uncertain:
        """A sheet that is read must be in its workbook."""
        from command_agent.commands.tables.workbook.reading import sheet_names

        for name in (name for use in slot.uses for name in _files_read(use.step, facts)):
            with suppress(AgentError):
                if sheets := sheet_names(facts.request.task.folder / expand_home(name)):
                    found = _spelled(value, self.name, sheets, facts)
                    return Value(found) if found else Uncertain(f"{name} has no sheet {value!r}", value, True)
        return super().check(value, capture, slot, facts)

    def noun(self, schema: Json) -> str | None:
        return "sheet"


KINDS = (SheetKind(), ColumnKind(), CellKind())


def _spans(
    request: Request, kind: str, table: str, names: Iterable[tuple[str, str | None]]
) -> Iterator[Span]:
    """Where the request says one of these names, each of which comes with its column."""
    folded: dict[str, list[tuple[str, str | None]]] = {}
    for name, column in names:
        folded.setdefault(fold(name), []).append((name, column))
    for stretch in request.stretches:
        forms = _forms(fold(stretch.quoted or stretch.text))
        for name, column in next((folded[form] for form in forms if form in folded), ()):
            yield Span(stretch.start, stretch.end, stretch.text, kind, name, column, table)


def _forms(words: str) -> list[str]:
    """The words themselves, then their singulars: "the amounts" are the column `amount`."""
    endings = (("'s", ""), ("s", ""), ("es", ""), ("ies", "y")) if len(words) > 3 else ()
    singulars = [words.removesuffix(plural) + single for plural, single in endings if words.endswith(plural)]
    return [words, *singulars] if words else []


def _spelled(text: str, kind: str, choices: list[str], facts: Facts) -> str | None:
    """The choice that the text names, as the table spells it."""
    if text in choices:
        return text
    if text.startswith("-"):
        return None  # It may mean "not", and `fold` would drop it.
    forms = [text, *(span.value for span in facts.request.spans if span.kind == kind and span.text == text)]
    return next((choice for form in forms for choice in choices if fold(choice) == fold(form)), None)


def _cells(slot: Slot, facts: Facts, limit: int) -> tuple[list[str], bool]:
    """The distinct cells of the columns that the input is compared with, and whether those are all."""
    cells: dict[str, None] = {}
    complete = True
    for table in () if slot.uses else facts.request.tables.values():  # It is used in an expression.
        cells |= dict.fromkeys(cell for row in table for cell in row.values() if isinstance(cell, str))
    for use in slot.uses:
        named = {fold(as_text(substitute(value, facts.values))) for value in _columns_named(use.step, facts)}
        for _, table in _sources(use.step, facts, limit):
            complete &= len(table) < limit
            for column in (c for c in table.columns if fold(c) in named or not named):
                cells |= dict.fromkeys(as_text(row[column]) for row in table if row.get(column))
    return list(cells), complete


def _columns_named(step: Step, facts: Facts) -> list[Any]:
    return [
        value for _, value, schema in arguments_of(step, facts.commands) if schema.get("format") == "column"
    ]


def _sources(step: Step, facts: Facts, limit: int = PEEKED_ROWS) -> Iterator[tuple[str, Table]]:
    """The table files that feed a step."""
    for source in upstream(step, facts.definition):
        sheets = (
            v for _, v, schema in arguments_of(source, facts.commands) if schema.get("format") == "sheet"
        )
        sheet = substitute(next(sheets, None), facts.values)
        for name in _files_read(source, facts):
            table = facts.request.tables.get(name) if limit == PEEKED_ROWS and not sheet else None
            path = facts.request.task.folder / expand_home(name)
            with suppress(AgentError):  # The step that reads it will say what is wrong.
                yield name, table or peek(path, limit, sheet and as_text(sheet))


def _files_read(step: Step, facts: Facts) -> list[str]:
    arguments = arguments_of(step, facts.commands)
    names = (substitute(value, facts.values) for _, value, schema in arguments if schema.get("x-exists"))
    return [name for name in names if isinstance(name, str) and suffix_of(name) in TABLE_SUFFIXES]
