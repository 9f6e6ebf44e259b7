"""CSV and its relatives."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from types import SimpleNamespace

from command_agent.commands.files.content import MAX_BYTES
from command_agent.commands.tables.layout import tabulate
from command_agent.commands.tables.lines import SAMPLE_LINES
from command_agent.commands.tables.numbers import read_amount
from command_agent.commands.tables.sheet import Sheet
from command_agent.core.errors import Failed

_SAMPLE_CHARACTERS = 65_536
_DECLARATION = re.compile(r'"?sep=([,;\t|])"?[,;\t]*(?=[\r\n])', re.IGNORECASE)  # Excel's first line
_DECIMAL_COMMA = re.compile(r"-?[\d.]+,\d\d?")
_FORMULA_STARTS = ("=", "+", "-", "@")
_ESCAPE = re.compile(r"'[=+\-@]")


def read_delimited(text: str, notes: list[str], limit: int | None) -> Sheet:
    csv.field_size_limit(MAX_BYTES)
    delimiter = find_delimiter(text)
    if declaration := _DECLARATION.match(text):
        text = text[declaration.end() :]
    lines = _lines(text, delimiter, strict=limit is None)
    sheet = tabulate(map(_restored, lines) if _ESCAPE.search(text) else lines, notes, limit)
    start = (cell for row in sheet[:SAMPLE_LINES] for cell in row.values())
    # Where 1.234 is a thousand, spreadsheets separate cells with semicolons.
    if delimiter == "," and len(sheet.columns) > 1 and not any(map(_DECIMAL_COMMA.fullmatch, start)):
        sheet.decimal = "."
    return sheet


def find_delimiter(text: str) -> str:
    """The separator that gives most lines one width. Titles and decimal commas mislead `csv.Sniffer`."""
    if declaration := _DECLARATION.match(text):
        return declaration[1]
    # A tie goes to the earlier one, since commas also turn up in names and amounts.
    scores = {delimiter: _regular_lines(text[:_SAMPLE_CHARACTERS], delimiter) for delimiter in "\t;,|"}
    return max(scores, key=scores.__getitem__) if any(scores.values()) else ","


def write_delimited(sheet: Sheet, delimiter: str, line_end: str) -> str:
    if not sheet.columns:
        return ""
    columns = [map(_defused, [column, *sheet.texts(column)]) for column in sheet.columns]
    lines: list[str] = []
    # The writer quotes only the line breaks in its own terminator, so it keeps the one that has both.
    csv.writer(SimpleNamespace(write=lines.append), delimiter=delimiter).writerows(zip(*columns, strict=True))
    return "".join(line.removesuffix("\r\n") + line_end for line in lines)


def _defused(text: str) -> str:
    """The text, marked as such if a spreadsheet would take it for a formula."""
    return f"'{text}" if text.startswith(_FORMULA_STARTS) and not read_amount(text).readings else text


def _restored(line: list[str]) -> list[str]:
    """The cells without the marks that writing adds. Any other apostrophe is part of its cell."""
    if "'" not in "".join(line):
        return line
    return [cell[1:] if _ESCAPE.match(cell) and _defused(cell[1:]) == cell else cell for cell in line]


def _regular_lines(sample: str, delimiter: str) -> int:
    """How many lines share a width above one."""
    widths: Counter[int] = Counter()
    with suppress(csv.Error):
        lines = csv.reader(io.StringIO(sample, newline=""), delimiter=delimiter, skipinitialspace=True)
        widths.update(map(len, islice(filter(None, lines), SAMPLE_LINES)))
    times, width = max(((times, width) for width, times in widths.items() if width > 1), default=(0, 0))
    stray = times < widths[1] and width == 2
    return 0 if stray else times


def _lines(text: str, delimiter: str, strict: bool) -> Iterator[list[str]]:
    start = [line for line in text[:_SAMPLE_CHARACTERS].splitlines()[:SAMPLE_LINES] if delimiter in line]
    padded = bool(start) and all(f"{delimiter} " in line for line in start)
    reader = csv.reader(
        io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=padded, strict=strict
    )
    try:
        yield from reader
    except csv.Error as error:
        raise Failed(
            f"A quotation mark at or before line {reader.line_num} is not closed properly ({error}). "
            'Inside a quoted cell, write it twice: "".'
        ) from None
