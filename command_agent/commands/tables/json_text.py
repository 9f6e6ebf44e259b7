"""Tables in JSON and JSON Lines, parsed so that they can be written back in their own layout."""

import json
import re
from collections.abc import Callable
from itertools import islice, pairwise
from typing import Any, Literal, NamedTuple

from command_agent.commands.files.content import SavedText, split_lines
from command_agent.commands.tables.frame import Frame, check_size, is_blank
from command_agent.commands.tables.layout import FoundTable, Hints, find_table
from command_agent.commands.tables.numbers import is_clean_number
from command_agent.core.errors import Failed
from command_agent.core.patterns import lazy_compile
from command_agent.core.values import Digits

JSON_ENDINGS = {".json": False, ".jsonl": True, ".ndjson": True}  # whether it has one value a line

_SPACE = lazy_compile(r"\s*")
_BETWEEN = lazy_compile(r"\s*[,:]?\s*")


class Member(NamedTuple):
    """A member of an object: its name, and the three parts of its text."""

    name: str
    key: str
    colon: str
    value: str


class Container:
    """The text of a JSON array or object, cut into its items and what stands between them."""

    def __init__(self, text: str) -> None:
        self._text, self._values = text, list[tuple[int, int]]()
        at = _skip(_SPACE, text, 1)
        while text[at] not in "]}":
            self._values.append((at, end := _DECODER.raw_decode(text, at)[1]))
            at = _skip(_BETWEEN, text, end)
        keys, values = self._values[::2], self._values[1::2]
        self._pairs = list(zip(keys, values, strict=True)) if text[0] == "{" else []
        self._spans = [(key[0], value[1]) for key, value in self._pairs] or self._values

    @property
    def items(self) -> list[str]:
        return [self._text[start:end] for start, end in self._spans]

    def members(self) -> list[Member]:
        text = self._text
        return [
            Member(_DECODER.decode(text[a:b]), text[a:b], text[b:c], text[c:d])
            for (a, b), (c, d) in self._pairs
        ]

    def span_of(self, name: str) -> tuple[int, int]:
        return {m.name: value for m, (_, value) in zip(self.members(), self._pairs, strict=True)}[name]

    def with_items(self, items: list[str]) -> str:
        """The same container with other items, laid out as the old ones were."""
        text, spans = self._text, self._spans
        if not spans or not items:
            return text if not (spans or items) else text[0] + ", ".join(items) + text[-1]
        opening = text[: spans[0][0]]
        commas = [text[end:start] for (_, end), (start, _) in pairwise(spans)] or ["," + (opening[1:] or " ")]
        rest = (commas[min(n, len(commas) - 1)] + item for n, item in enumerate(items[1:]))
        return opening + items[0] + "".join(rest) + text[spans[-1][1] :]


class JsonText:
    """A JSON text as a list of records: the items of its one list, or its lines."""

    def __init__(self, text: str, by_line: bool, limit: int | None = None) -> None:
        self._text, self._by_line = text, (by_line and not re.match(r"\s*\[\s*\{", text)) or not text.strip()
        self._key: str | None = None
        self._is_single = False
        if not self._by_line:
            try:
                first_line = 1 + text[: len(text) - len(text.lstrip())].count("\n")
                self._values = self._list_in(_parse(text.strip(), first_line))[:limit]
            except _MoreFollows:
                self._by_line = True
        if self._by_line:
            lines = ((number, line) for number, line in enumerate(split_lines(text), 1) if line.strip())
            self._values = [_parse(line, number) for number, line in islice(lines, limit)]

    @property
    def shape(self) -> Literal["grid", "objects", "values"]:
        if self._values and all(isinstance(value, list) for value in self._values):
            return "grid"
        return "objects" if not self._values or any(isinstance(v, dict) for v in self._values) else "values"

    @property
    def has_rows(self) -> bool:
        return bool(self._values) and not self._is_single

    def find_table(self, notes: list[str], limit: int | None, hints: Hints) -> FoundTable:
        if self.shape == "grid":
            found = find_table(self._values, notes, limit, hints)
        else:
            rows = self._values if self.shape == "objects" else [{"value": value} for value in self._values]
            found = FoundTable(Frame.of(rows), rows=list(range(len(rows))))
        check_size(len(found.table), len(found.table.columns))
        mark_digits(found.table)
        return found

    def records(self) -> list[str]:
        start, end = self._span()
        if self._by_line:
            return [line.strip() for line in split_lines(self._text) if line.strip()]
        return [self._text[start:end]] if self._is_single else Container(self._text[start:end]).items

    def with_items(self, records: list[str]) -> str:
        """The same text with other records."""
        text, (start, end) = self._text, self._span()
        if self._by_line:
            gaps = re.findall(r"(?<=\S)[ \t]*+[\r\n]\s*", text[start:end])
            gaps += [SavedText(text).line_end] * len(records)
            inner = "".join(gap + record for gap, record in zip(["", *gaps], records, strict=False))
            return text[:start] + inner + text[end:] if records else ""
        if self._is_single and len(records) != 1:
            raise Failed("it holds one object, and not a list of rows")
        inner = records[0] if self._is_single else Container(text[start:end]).with_items(records)
        return text[:start] + inner + text[end:]

    def _span(self) -> tuple[int, int]:
        """Where the records lie."""
        start, end = len(self._text) - len(self._text.lstrip()), len(self._text.rstrip())
        if self._key is None:
            return start, end
        inner = Container(self._text[start:end]).span_of(self._key)
        return start + inner[0], start + inner[1]

    def _list_in(self, document: Any) -> list[Any]:
        if isinstance(document, list):
            return document
        if not isinstance(document, dict):
            raise Failed("The JSON is a single value. A table is a list of objects.")
        lists = {key: part for key, part in document.items() if isinstance(part, list)}
        tables = [key for key, part in lists.items() if part and isinstance(part[0], dict)]
        if len(tables) > 1:
            raise Failed(
                f"The JSON holds several tables: {', '.join(tables)}. Save the one you want by itself."
            )
        if not tables and list(lists.values()) != [[]]:
            self._is_single = True
            return [document]
        self._key = (tables or list(lists))[0]
        return lists[self._key]


def _skip(pattern: re.Pattern[str], text: str, at: int) -> int:
    return found.end() if (found := pattern.match(text, at)) else at


def write_json(table: Frame) -> str:
    rows = ",\n".join(f"  {row}" for row in _encoded_rows(table))
    return f"[\n{rows}\n]\n" if table else "[]\n"


def write_json_lines(table: Frame) -> str:
    return "".join(f"{row}\n" for row in _encoded_rows(table))


def mark_digits(table: Frame) -> Frame:
    """Mark the columns that a write would otherwise turn into numbers, such as postcodes."""
    for column in number_columns(table):
        for row in table:
            if isinstance(row.get(column), str):
                row[column] = Digits(row[column])
    return table


def number_columns(table: Frame) -> set[str]:
    """The columns of text in which every cell is a clean number. One 007 keeps its whole column text."""
    texts = {
        c: [cell for cell in table.cells(c) if isinstance(cell, str) and cell.strip()] for c in table.columns
    }
    return {
        column
        for column, cells in texts.items()
        if cells and all(is_clean_number(cell) and not isinstance(cell, Digits) for cell in cells)
    }


class _MoreFollows(Failed):
    """The text goes on after one whole JSON value."""


_DECODER = json.JSONDecoder(parse_constant=str, strict=False)
_encode = json.JSONEncoder(ensure_ascii=False).encode


def _parse(text: str, first_line: int) -> Any:
    try:
        return _DECODER.decode(text)
    except json.JSONDecodeError as error:
        fault = _MoreFollows if error.msg == "Extra data" else Failed
        line = first_line + error.lineno - 1
        raise fault(
            f"Line {line} is not valid JSON: {error.msg} at character {error.colno}. Correct it."
        ) from None
    except (RecursionError, ValueError):
        raise Failed("The JSON is nested too deeply or holds a huge number. Simplify it.") from None


def cell_encoder(table: Frame) -> Callable[[str, Any], str]:
    """A function that writes a cell of one of the table's columns as JSON."""
    numeric = number_columns(table)

    def encoded(column: str, cell: Any) -> str:
        if column in numeric and isinstance(cell, str):
            return "null" if is_blank(cell) else cell.strip()  # as it stands, so 12.50 keeps its zero
        return _encode(cell)

    return encoded


def _encoded_rows(table: Frame) -> list[str]:
    keys, encoded = {column: _encode(column) for column in table.columns}, cell_encoder(table)
    return [
        "{" + ", ".join(f"{keys[c]}: {encoded(c, row[c])}" for c in keys if c in row) + "}" for row in table
    ]
