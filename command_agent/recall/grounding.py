"""What each stretch of a request could be: a file that exists, a column of it, a number, a date."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from command_agent.core.dates import parse_date
from command_agent.core.errors import AgentError
from command_agent.core.task import Task
from command_agent.core.values import Table, as_decimal
from command_agent.recall.numbers import read_number
from command_agent.recall.tokens import Token, tokenize

Kind = Literal["file", "folder", "new_path", "pattern", "url", "column", "cell", "quoted", "number", "date"]

PEEKED_ROWS = 2000
PEEKED_TABLES = 8
LONGEST_SPAN = 6  # in tokens
TABLE_SUFFIXES = (".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".xlsx")

_PATH = re.compile(r"(?!(?:e\.g|i\.e|a\.m|p\.m|w/o?)$)(?:[^@\n]*[^\s@]\.[A-Za-z][A-Za-z0-9]{0,7}|[^@\n]+/)")
_NESTED_PATH = re.compile(r"(?!and/or$)\S*[^\W\d]\S*/\S+|[~.]*/\S+")
_DATE_HINT = re.compile(r"\d|day|morrow|week|month|year|night", re.IGNORECASE)


@dataclass(frozen=True)
class Span:
    """One reading of `request[start:end]`. For a column or a cell, `value` is spelled as in `table`."""

    start: int
    end: int
    text: str
    kind: Kind
    value: Any
    column: str | None = None
    table: str | None = None


@dataclass(frozen=True)
class Grounding:
    """Spans overlap where the same words have several readings. `tables` hold only their first rows.

    `unreadable` has the fault of each named table that could not be read.
    """

    tokens: list[Token]
    spans: list[Span]
    tables: dict[str, Table]
    unreadable: list[str]


_latest: list[tuple[Task, Grounding]] = []


def ground(task: Task) -> Grounding:
    """Recall and the planner ask about the same task in turn, so the latest answer is kept."""
    for known, grounding in _latest[:]:
        if known is task:
            return grounding
    tokens = tokenize(task.request)
    stretches = list(_stretches(task.request, tokens))
    spans = [
        Span(stretch.start, stretch.end, stretch.text, kind, value)
        for stretch in stretches
        for kind, value in _readings(stretch, task)
    ]
    tables, unreadable = _tables(task, [span.value for span in spans if span.kind == "file"])
    for name, table in tables.items():
        spans += _table_spans(stretches, name, table)
    grounding = Grounding(tokens, sorted(spans, key=lambda span: (span.start, -span.end)), tables, unreadable)
    _latest[:] = [(task, grounding)]
    return grounding


def fold(name: str) -> str:
    """A column's name or a cell as it is compared: `Unit_Price` and "unit price" are the same."""
    return " ".join(name.casefold().replace("_", " ").replace("-", " ").replace("’", "'").split())


def path_kind(text: str, folder: Path) -> Kind | None:
    """Whether the text names a file, a folder, a pattern or a path that is not there yet."""
    if not text.strip() or len(text) > 1000 or "\0" in text or "://" in text:
        return None
    path = os.path.join(folder, os.path.expanduser(text))  # noqa: PTH111, PTH118  These never raise.
    if os.path.exists(path):  # noqa: PTH110
        return "folder" if Path(path).is_dir() else "file"
    if _PATH.fullmatch(text) or _NESTED_PATH.fullmatch(text):
        return "pattern" if "*" in text else "new_path"
    return None


def _stretches(request: str, tokens: Sequence[Token]) -> Iterator[Token]:
    """Each token, and each short run of tokens with no quotation in it."""
    for index, first in enumerate(tokens):
        yield first
        if not first.text[0].isalnum():
            continue
        for last in tokens[index + 1 : index + LONGEST_SPAN]:
            if last.quoted is not None:
                break
            yield Token(request[first.start : last.end], first.start, last.end)


def _readings(stretch: Token, task: Task) -> Iterator[tuple[Kind, Any]]:
    text = stretch.text if stretch.quoted is None else stretch.quoted
    if stretch.quoted is not None:
        yield "quoted", text
    if re.fullmatch(r"https?://\S*[^\s.,;:!?)]", text):
        yield "url", text
    elif (number := read_number(text)) is not None:
        yield "number", number
    elif _DATE_HINT.search(text) and len(text) < 50 and (day := parse_date(text, task.now.date())):
        yield "date", day.isoformat()
    bare = stretch.quoted is None
    if bare and not (text[-1].isalnum() or (text[-1] in "/*" and len(text) > 1)):
        return
    text = re.sub(r"(?<=\.\w{3})['’]s$", "", text)
    kind = path_kind(text, task.folder)
    # Without quotes, only the disk can tell that several words are one path.
    if kind in ("file", "folder") or (kind and not (bare and len(tokenize(text)) > 1)):
        yield kind, text


def _tables(task: Task, files: list[str]) -> tuple[dict[str, Table], list[str]]:
    """The tables that the request or its inputs name, and those of earlier steps, as `STEP.rows`."""
    given = [v for v in task.inputs.values() if isinstance(v, str) and path_kind(v, task.folder) == "file"]
    names = [name for name in dict.fromkeys(files + given) if name.lower().endswith(TABLE_SUFFIXES)]
    tables, unreadable = {}, []
    for name in names[:PEEKED_TABLES]:
        from command_agent.commands.tables import peek

        try:
            tables[name] = peek(task.folder / Path(name).expanduser(), PEEKED_ROWS)
        except AgentError as error:
            unreadable.append(str(error))
    for step in task.done:
        output = task.variables.get(step.id)
        for key, rows in output.items() if isinstance(output, dict) else ():
            if isinstance(rows, Table) or (isinstance(rows, list) and rows and isinstance(rows[0], dict)):
                columns = rows.columns if isinstance(rows, Table) and rows.columns else rows[0]
                first = (row for row in rows[:PEEKED_ROWS] if isinstance(row, dict))
                tables[f"{step.id}.{key}"] = Table(first, columns)
    return tables, unreadable


def _table_spans(stretches: Sequence[Token], name: str, table: Table) -> Iterator[Span]:
    columns: dict[str, list[str]] = {}
    cells: dict[str, list[tuple[str, str]]] = {}
    for column in table.columns:
        columns.setdefault(fold(column), []).append(column)
        for cell in dict.fromkeys(cell for row in table if isinstance(cell := row.get(column), str)):
            if 0 < len(cell) < 100 and as_decimal(cell) is None:
                cells.setdefault(fold(cell), []).append((column, cell))
    for stretch in stretches:
        forms = _forms(fold(stretch.quoted or stretch.text))
        place = stretch.start, stretch.end, stretch.text
        for column in next((columns[form] for form in forms if form in columns), ()):
            yield Span(*place, "column", column, table=name)
        for column, cell in next((cells[form] for form in forms if form in cells), ()):
            yield Span(*place, "cell", cell, column, name)


def _forms(words: str) -> list[str]:
    """The words themselves, then their singulars: "the amounts" are the column `amount`."""
    endings = (("'s", ""), ("s", ""), ("es", ""), ("ies", "y")) if len(words) > 3 else ()
    singulars = [words.removesuffix(plural) + single for plural, single in endings if words.endswith(plural)]
    return [words, *singulars] if words else []
