"""JSON and JSON Lines."""

import json
from itertools import islice
from typing import Any

from command_agent.commands.files.content import split_lines
from command_agent.commands.tables.layout import check_size, tabulate
from command_agent.commands.tables.numbers import is_clean_number
from command_agent.commands.tables.sheet import Sheet, is_blank
from command_agent.core.errors import Failed
from command_agent.core.values import Digits


def read_json(text: str, notes: list[str], limit: int | None) -> Sheet:
    try:
        document = _parse(text.strip() or "[]", 1 + text[: len(text) - len(text.lstrip())].count("\n"))
    except _MoreFollows:
        return read_json_lines(text, notes, limit)
    return _tabulate(_records(document)[:limit], notes)


def read_json_lines(text: str, notes: list[str], limit: int | None) -> Sheet:
    lines = ((number, line) for number, line in enumerate(split_lines(text), 1) if line.strip())
    return _tabulate([_parse(line, number) for number, line in islice(lines, limit)], notes)


def write_json(sheet: Sheet) -> str:
    rows = ",\n".join(f"  {row}" for row in _encoded_rows(sheet))
    return f"[\n{rows}\n]\n" if sheet else "[]\n"


def write_json_lines(sheet: Sheet) -> str:
    return "".join(f"{row}\n" for row in _encoded_rows(sheet))


def keep_text(sheet: Sheet) -> Sheet:
    """Mark the columns that a write would otherwise turn into numbers, such as postcodes."""
    for column in number_columns(sheet):
        for row in sheet:
            if isinstance(row.get(column), str):
                row[column] = Digits(row[column])
    return sheet


def number_columns(sheet: Sheet) -> set[str]:
    """The columns of text in which every cell is a clean number. One 007 keeps its whole column text."""
    texts = {
        c: [cell for cell in sheet.cells(c) if isinstance(cell, str) and cell.strip()] for c in sheet.columns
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


def _records(document: Any) -> list[Any]:
    if isinstance(document, list):
        return document
    if not isinstance(document, dict):
        raise Failed("The JSON is a single value. A table is a list of objects.")
    lists = {key: part for key, part in document.items() if isinstance(part, list)}
    tables = [key for key, part in lists.items() if part and isinstance(part[0], dict)]
    if len(tables) > 1:
        raise Failed(f"The JSON holds several tables: {', '.join(tables)}. Save the one you want by itself.")
    if tables:
        return lists[tables[0]]
    return [] if list(lists.values()) == [[]] else [document]


def _tabulate(records: list[Any], notes: list[str]) -> Sheet:
    if records and all(isinstance(record, list) for record in records):
        sheet = tabulate(records, notes)
    elif any(isinstance(record, dict) for record in records):
        sheet = Sheet.of(records)
    else:
        sheet = Sheet(({"value": record} for record in records), ["value"] if records else [])
    check_size(len(sheet), len(sheet.columns))
    return keep_text(sheet)


def _encoded_rows(sheet: Sheet) -> list[str]:
    numeric = number_columns(sheet)
    keys = {column: _encode(column) for column in sheet.columns}

    def encoded(column: str, cell: Any) -> str:
        if column in numeric and isinstance(cell, str):
            return "null" if is_blank(cell) else cell.strip()  # as it stands, so 12.50 keeps its zero
        return _encode(cell)

    return [
        "{" + ", ".join(f"{keys[c]}: {encoded(c, row[c])}" for c in keys if c in row) + "}" for row in sheet
    ]
